"""Your data: upload files, check what was understood, correct it, and play."""

import asyncio
import logging
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ClassVar

import panel as pn
import param

from dust_app.event_loop import when_closed
from dust_app.fragment import Fragment
from dust_app.live.form import Control
from dust_app.markup import asset, render
from dust_app.pages import Opening, framed
from dust_app.pages.live import LivePage
from dust_app.upload.desk import MOST_BYTES, Desk
from dust_app.upload.dropzone import Dropzone
from dust_app.upload.preview import SKETCH, Preview, preview_of, scenario_of
from dust_engine import catalogue
from dust_engine.data.examples import EXAMPLES, fetch_example
from dust_engine.errors import InputError
from dust_engine.parts import Entry

MODELS = {
    "station": "People's tracks",
    "footfall": "Hourly counts",
    "bus": "Bus positions",
    "evacuation": "Shelter arrivals",
    "land-use": "Land-use tables",
    "growth": "Blocks and tract counts",
}

# Apart from the frames' pool, so that no one's large file holds up anyone's run.
_readers = ThreadPoolExecutor(2, thread_name_prefix="dust-upload")
_log = logging.getLogger(__name__)


def build(opening: Opening) -> pn.Template:
    document, desk = pn.state.curdoc, Desk.of(pn.state.cookies)
    assert document
    when_closed(document, desk.leave)
    if "play" in pn.state.session_args and desk.whole:
        with suppress(InputError):  # the preview then gives the cause
            scenario = scenario_of(list(desk.whole.values()), desk.settings)
            return UploadedRun(Opening(scenario, None), document).template
    page = UploadPage(desk)
    when_closed(document, page.dropzone.abandon)
    return page.template


class UploadedRun(LivePage):
    resumes = False  # a run that was kept would outlive its files, or stand in for corrected ones


class UploadSheet(Fragment):
    _stylesheets: ClassVar[list[Any]] = [*Fragment._stylesheets, asset("upload.css")]


class UploadPage:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._preview = desk, Preview()
        self._busy = self._refusal = ""
        self._stale = False
        self._task: asyncio.Task | None = None
        self._sidebar, self._headline, self._main = (UploadSheet(self._on_input) for _ in range(3))
        self.dropzone = Dropzone(desk, self._changed)
        side = pn.Column(self.dropzone, self._sidebar, margin=0, sizing_mode="stretch_width")
        regions = {"sidebar": side, "headline": self._headline, "main": self._main}
        self.template = framed("upload", regions | {"toolbar": pn.Spacer(), "hidden": pn.Spacer()})
        self._changed()

    def _on_input(self, name: str, value: str) -> None:
        desk = self._desk
        if name == "example":
            if value in EXAMPLES and not self._busy:
                self._start(f"Fetching {EXAMPLES[value].title}.", self._fetch(value))
            return
        try:
            if name == "remove":
                desk.remove(value)
            elif name == "model.name" and value in MODELS:
                desk.settings = {name: value}
            elif name in (control.key for control in self._controls()[1:]):
                setting = name.removeprefix("data.")
                checked = self._data_settings().from_values("data", {setting: value[:500]} if value else {})
                desk.settings = desk.settings | {"model.name": self._preview.model}
                desk.settings[name] = getattr(checked, setting)
        except InputError as refusal:
            self._refusal = str(refusal)
            self._show()
        else:
            self._changed()

    def _changed(self, refusal: str = "") -> None:
        self._refusal, self._stale = refusal, True
        if not self._busy:
            self._start("Reading." if self._desk.whole else "", self._read())

    def _start(self, reason: str, work: Coroutine[Any, Any, None]) -> None:
        self._busy = reason
        self._show()
        self._task = asyncio.get_running_loop().create_task(work)

    async def _fetch(self, name: str) -> None:
        try:
            path = await asyncio.to_thread(fetch_example, name)
        except InputError as refusal:
            self._refusal = str(refusal)
        else:
            if all(upload.example for upload in self._desk.uploads.values()):
                self._desk.take_example(name, path)
                self._refusal, self._stale = "", True
        await self._read()

    async def _read(self) -> None:
        """One reading at a time, and again if anything changed meanwhile."""
        while self._stale:
            self._stale, uploads = False, list(self._desk.whole.values())
            if not uploads:
                self._preview = Preview()
                continue
            try:
                job = _readers.submit(preview_of, uploads, dict(self._desk.settings))
                self._preview = await asyncio.wrap_future(job)
            except Exception:
                _log.exception("A file could not be read")  # the details may name paths on the server
                self._preview = Preview(
                    problem="These files could not be read. The terminal has the details."
                )
        self._busy = ""
        self._show()

    def _data_settings(self) -> Any:
        return catalogue.load("model", self._preview.model).data_settings

    def _controls(self) -> list[Control]:
        kinds = {name: Entry(title, "") for name, title in MODELS.items()}
        controls = [
            Control("model.name", "Read as", "What the files hold.", self._preview.model, options=kinds)
        ]
        for name, setting in self._data_settings().declared().items():
            if name == "forget" or setting.metadata.get("live") or setting.metadata.get("file"):
                continue  # these are of the run, and the live page has them
            value = self._desk.settings.get(f"data.{name}", setting.default)
            control = Control(f"data.{name}", setting.label, setting.doc, value, setting.metadata["unit"])
            if isinstance(setting, param.Selector):
                control.options = {option: Entry(option, "") for option in setting.objects}
            elif value == setting.default:
                role = name.removesuffix("_column") if setting.doc.startswith("Heading") else ""
                found = (column.heading for column in self._preview.columns if column.role == role)
                control.value, control.placeholder = "", next(found, "auto")
            controls.append(control)
        return controls

    def _show(self) -> None:
        uploads = self._desk.whole
        values = {
            "uploads": uploads, "preview": self._preview, "busy": self._busy, "refusal": self._refusal,
            "controls": self._controls() if uploads else [], "examples": EXAMPLES, "sketch": SKETCH,
            "megabytes": MOST_BYTES // 1_000_000,
        }  # fmt: skip
        for part, fragment in ("side", self._sidebar), ("headline", self._headline), ("main", self._main):
            fragment.param.update(html=render("upload", part=part, **values), revision=fragment.revision + 1)
