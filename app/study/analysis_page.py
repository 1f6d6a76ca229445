"""The page of some analyses: a form, uploads, progress, and the report with its downloads and next steps."""

import logging
import re
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import panel as pn
from bokeh.document import Document

from dust_app.event_loop import when_closed
from dust_app.limits import allowed, check_room
from dust_app.links import check_public, live_link
from dust_app.markup import render
from dust_app.pages import Opening
from dust_app.pages.upload import UploadedRun, UploadSheet
from dust_app.plots import Updates
from dust_app.reports.cards import Card, cards
from dust_app.reports.document import report_html
from dust_app.reports.grid import grid
from dust_app.sharing import LONGEST_LINK
from dust_app.study.analysis_form import AnalysisForm
from dust_app.study.analysis_work import Finished, analysed
from dust_app.study.page import WorkPage
from dust_app.study.work import Work
from dust_app.upload.desk import Desk
from dust_app.upload.dropzone import Dropzone
from dust_engine.errors import InputError
from dust_engine.report import Offer
from dust_engine.request import LIVE, Request
from dust_engine.scenario import Scenario
from dust_engine.studies.inputs import file_keys
from dust_engine.studies.job import Job


def build(page: str, opening: Opening) -> pn.Template:
    document, desk = pn.state.curdoc, Desk.of(pn.state.cookies)
    assert document
    when_closed(document, desk.leave)
    query = {key: values[-1].decode(errors="replace") for key, values in pn.state.session_args.items()}
    if scenario := desk.offered.get(query.get("play", "")):
        return UploadedRun(Opening(scenario, None), document).template
    shown = AnalysisPage(page, opening, document, desk)
    when_closed(document, shown.dropzone.abandon)
    for name in "analysis", "scene":
        if name in query:
            shown.on_input(name, query[name])
    return shown.template


class AnalysisPage(WorkPage):
    waits: ClassVar = {"run": "Setting up.", "offer": "Setting up."}

    def __init__(self, page: str, opening: Opening, document: Document, desk: Desk) -> None:
        super().__init__(document)
        self._page, self._opening, self._desk = page, opening, desk
        self._asked: Request | None = None  # what the work, and then its report, is of
        self._finished: Finished | None = None
        self._offers: list[tuple[str, str]] = []
        self._drawn: object = False
        self._files = UploadSheet(self.on_input)
        self.dropzone = Dropzone(desk, self._on_upload, keeps_names=True)
        self._paths: list[Path] = []
        self._uploads: dict[str, Any] = {}
        self._refusal = ""
        self._note_uploads()
        side = pn.Column(self.dropzone, self._files, self.sidebar, margin=0, sizing_mode="stretch_width")
        self.template = self.framed(page, side)

    @cached_property
    def form(self) -> AnalysisForm:
        form = AnalysisForm(self._page, self._opening.scenario, self._opening.preset)
        try:
            form.use_files(self._paths)
        except InputError as refusal:
            self.problem = str(refusal)
        return form

    def on_input(self, name: str, value: str) -> None:
        if name == "remove":
            self._desk.remove(value)
        if name in ("remove", "uploaded", "run"):  # another tab may have changed them too
            self._note_uploads()
        super().on_input(name, value)

    def act(self, name: str, value: str) -> Updates:
        if name in ("remove", "uploaded"):
            self.problem, self._refusal = self._refusal, ""
            self.form.use_files(self._paths)
        elif name == "download":
            return self._offer_file(value)
        elif name not in ("run", "offer"):
            self.form.set(name, value)
            if name == "analysis":
                self.form.use_files(self._paths)
        elif not self.busy:
            if name == "offer":
                self.form.take(self._offered(value))
            self._start()
        return {}

    def controls(self) -> Updates:
        files_help = self.form.request.kind.files_help
        return {
            (self.sidebar, "html"): render("controls", form=self.form, report=()),
            (self._files, "html"): render("analysis_files", files_help=files_help, uploads=self._uploads),
            (self.dropzone, "visible"): bool(files_help),
        }

    def draw(self, running: bool) -> tuple[Updates, str, str]:
        work, finished, updates = self.work, None if running else self._finished, {}
        if self._drawn is not finished:
            self._drawn, self._offers = finished, []
            try:
                updates[self.main, "children"] = [grid(self._cards(finished))]
            except Exception:
                logging.getLogger(__name__).exception("A report could not be drawn")
                self.problem = "The report could not be drawn. The server's log has the cause."
        remark = "Cancelled" if work and work.job.cancelled and not finished else ""
        if finished and self._asked != self.form.request:
            remark = "Settings changed since this result"
        values = {
            "stage": work and work.job.stage,
            "offers": self._offers,
            "files": finished and finished.files,
        }
        toolbar = render("analysis_toolbar", running=running, remark=remark, **values)
        said: Updates = {**updates, (self.toolbar, "html"): toolbar}
        if finished:
            return said, finished.report.sentence, ""
        if work and work.problem and not running and self._asked == self.form.request:
            return said, self._without_paths(work.problem), "alarm"
        summary = self.form.entries[(self._asked if running and self._asked else self.form.request).analysis]
        return said, summary.summary + " Press Run." * (not running), "busy"

    def _on_upload(self, refusal: str) -> None:
        self._refusal = refusal
        self.on_input("uploaded", "")

    def _note_uploads(self) -> None:
        """A copy for the thread, since the desk is the event loop's."""
        self._uploads = self._desk.whole
        self._paths = [upload.path for upload in self._uploads.values()]

    def _start(self) -> None:
        if self.form.request.kind.files_help and list(self.form.request.files) != self._paths:
            self.form.use_files(self._paths)
        request = self.form.request
        analysis, inputs = request.prepared()
        if inputs.scenario:
            check_room([inputs.scenario])

        def work(job: Job) -> None:
            finished = analysed(job, request.analysis, analysis, inputs, 1 if allowed.cores else None)
            if not job.cancelled:
                self._finished = finished

        self._asked, self._finished = request, None
        self.begin(Work(work))

    def _cards(self, finished: Finished | None) -> list[Card]:
        if not finished:
            return [Card(render("analysis_intro", entries=self.form.entries.values()), wide=True)]
        report = finished.report
        self._offers = [
            (one.label, self._address(one) if one.analysis == LIVE else "") for one in report.offers
        ]
        notes = [Card(render("report_notes", report=report), wide=True)] * bool(report.notes)
        return [*notes, *cards(report), Card(render("report_command", command=self._command()), wide=True)]

    def _offered(self, number: str) -> Request:
        offers = {
            str(place): one
            for place, one in enumerate(self._finished.report.offers if self._finished else ())
        }
        if not self._asked or number not in offers:
            raise InputError("That offer has gone. Run again.")
        return self._asked.after(offers[number])

    def _address(self, offer: Offer) -> str:
        """A link that anyone can open; or, for a run on this visitor's files, one that only they can."""
        assert self._asked
        request = self._asked.after(offer)
        scenario = request.scenario()
        if isinstance(request.scene, str) and not (request.files and scenario.files):
            try:
                check_public(scenario, request.settings)
                if len(link := live_link(request.scene, request.settings)) <= LONGEST_LINK:
                    return link
            except InputError:
                pass
        return f"?play={self._desk.offer(scenario)}"

    def _offer_file(self, name: str) -> Updates:
        if not (finished := self._finished):
            return {}
        if name == "report.html":
            return self.download.offer(name, report_html(finished.report, self._command()))
        if name not in finished.files:
            return {}
        content = finished.files[name]
        if name.endswith((".toml", ".json")):
            content = self._without_paths(content.decode()).encode()
        return self.download.offer(Path(name).name, content)

    def _command(self) -> str:
        assert self._asked
        return self._without_paths(self._asked.spelled_out().command())

    def _without_paths(self, words: str) -> str:
        """Files by their names alone, as the visitor knows them."""
        opened: Scenario = self._opening.scenario
        named = [Path(path) for key in file_keys(opened) if (path := opened.values.get(key))]
        for path in *(self._asked.files if self._asked else ()), *opened.files, *named:
            words = re.sub(
                r"[\\/]+".join(map(re.escape, re.split(r"[\\/]", str(path.parent)))) + r"[\\/]+", "", words
            )
        return words
