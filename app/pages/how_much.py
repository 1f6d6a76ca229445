"""The "How much data?" page: a sweep, or a choice of camera sites, that fills in as its runs come."""

import asyncio
import base64
import logging
import time
from collections import deque
from contextlib import suppress

import panel as pn
from bokeh.document import Document
from bokeh.models import CustomJS, Row, Spacer

from dust_app.fragment import Fragment
from dust_app.links import live_link
from dust_app.live.link import Link, prepared
from dust_app.markup import render
from dust_app.pages import Opening, framed
from dust_app.plots import Updates, column
from dust_app.study.question import Question
from dust_app.study.results import Results
from dust_app.study.work import LIMITS, Work
from dust_engine.errors import InputError
from dust_engine.studies.charts import charts_of
from dust_engine.studies.job import time_text
from dust_engine.studies.placement import Placement
from dust_engine.studies.plan import Plan
from dust_engine.studies.sweep import Sweep
from dust_engine.studies.wording import table_cells

REDRAW_SECONDS = 0.5
DRAWING_SHARE = 0.05  # of the server's time; the rest is for the live pages
MOST_REQUESTS = 50
_DOWNLOAD = """
const [, name, content] = cb_obj.tags
const bytes = Uint8Array.from(atob(content), (one) => one.charCodeAt(0))
const href = URL.createObjectURL(new Blob([bytes]))
Object.assign(document.createElement("a"), { href, download: name }).click()
setTimeout(() => URL.revokeObjectURL(href), 60000)
"""


def build(opening: Opening) -> pn.Template:
    assert pn.state.curdoc
    return StudyPage(opening, pn.state.curdoc).template


class StudyPage:
    """`_on_input` and `_serve` run on the event loop, and `_refresh` on a thread."""

    def __init__(self, opening: Opening, document: Document) -> None:
        self._opening, self._link = opening, Link(document)
        self._question: Question | None = None
        self._work: Work | None = None
        self._results: Results | None = None
        self._requests: deque[tuple[str, str]] = deque(maxlen=MOST_REQUESTS)
        self._woken, self._closed = asyncio.Event(), False
        self._problem, self._answered, self._sentence = "", 0, ""
        self._drawn: object = None
        self._toolbar, self._sidebar = Fragment(self._on_input), Fragment(self._on_input)
        self._headline = Fragment(self._on_input, self._headline_html("Setting up.", "busy"))
        self._main, self._download = column(), Spacer(visible=False)
        self._download.js_on_change("tags", CustomJS(code=_DOWNLOAD))
        regions = {"toolbar": self._toolbar, "sidebar": self._sidebar, "headline": self._headline}
        main = pn.pane.Bokeh(self._main, sizing_mode="stretch_both", margin=0)
        hidden = pn.pane.Bokeh(Row(children=[*self._link.models, self._download]))
        self.template = framed("how_much", regions | {"main": main, "hidden": hidden})
        self._task = asyncio.get_running_loop().create_task(self._serve_until_closed())

    async def _serve_until_closed(self) -> None:
        serving = asyncio.create_task(self._serve())
        await self._link.closed.wait()
        self._closed = True
        serving.cancel()
        if self._work:
            self._work.job.cancel()

    def _on_input(self, name: str, value: str) -> None:
        if name == "cancel" and self._work:
            self._work.job.cancel()
        self._requests.append((name, value))
        self._woken.set()

    async def _serve(self) -> None:
        while True:
            await self._link.until_clear()
            self._woken.clear()
            for name, _ in list(self._requests):
                if name in ("run", "figure"):
                    waiting = "Setting up the study." if name == "run" else "Drawing the figure."
                    await self._link.show({(self._headline, "html"): self._headline_html(waiting, "busy")})
            updates, running, cost = await asyncio.to_thread(self._refresh)
            await self._link.send(updates, (self._work.job.done if self._work else 0, self._answered))
            pause = min(max(REDRAW_SECONDS, cost / DRAWING_SHARE), 5) if running else None
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), pause)

    def _refresh(self) -> tuple[Updates, bool, float]:
        """Answer the requests and draw. Also says whether there will be more, and what drawing cost."""
        self._question = self._question or Question(self._opening.scenario, self._opening.preset)
        updates: Updates = {}
        while self._requests:
            try:
                self._problem, self._answered = "", self._answered + 1
                updates |= self._act(self._question, *self._requests.popleft())
            except InputError as refusal:
                self._problem = str(refusal)
            except Exception:
                logging.getLogger(__name__).exception("A request failed")
                self._problem = "That failed. The server's log has the cause."
            updates[self._sidebar, "revision"] = self._answered
        if updates or not self._answered:
            updates[self._sidebar, "html"] = render("controls", form=self._question, report=())
        work, started = self._work, time.thread_time()
        running = bool(work and work.running)  # read first, so that the last results are always drawn
        if (
            work
            and self._results
            and self._drawn != (drawn := (work, work.job.done, work.job.total, running))
        ):
            self._drawn = drawn
            updates |= self._draw(work, self._results)
            self._problem = self._problem or work.problem
        left = work and work.job.seconds_left
        updates[self._toolbar, "html"] = render(
            "study_toolbar", work=work, running=running, left=time_text(left) if left is not None else ""
        )
        sentence = self._sentence or f"{self._question.summary} Press Run."
        updates[self._headline, "html"] = self._headline_html(sentence, "busy" if running or not work else "")
        return prepared(updates), running, time.thread_time() - started

    def _act(self, question: Question, name: str, value: str) -> Updates:
        work = self._work
        if name == "run":
            return {} if work and work.running and not work.job.cancelled else self._start(question)
        if name == "figure" and work and value in ("png", "svg"):
            return self._offer(f"figure.{value}", work.figure(value))
        if name == "table" and work and value in (tables := work.study.tables()):
            return self._offer(value, tables[value])
        if name not in ("cancel", "dismiss"):
            question.set(name, value)
        return {}

    def _start(self, question: Question) -> Updates:
        typed = question.study()
        asked = question.on_server(typed)
        study: Sweep | Placement
        if question.placing:
            cameras, radius = question.number("cameras", int), question.number("radius", float)
            study = Placement(asked, cameras, radius, limits=LIMITS)
            command = study.command(question.without_paths(asked))
            added = study.settings()
        else:
            study, added = Sweep(Plan(asked, LIMITS)), {}
            command = question.without_paths(asked).command()

        def link(cell: dict) -> str:
            return live_link(str(typed.scenario), typed.settings_of(added | cell))

        self._results = Results(charts_of(study), study.plan.measure.unit, link)
        self._work = Work(study, command, link)
        if self._closed:
            self._work.job.cancel()
        return {(self._main, "children"): [self._results.layout]}

    def _draw(self, work: Work, results: Results) -> Updates:
        study = work.study
        answer, charts, (labels, rows) = study.answer(), charts_of(study), study.listing()
        self._sentence = answer.sentence
        headings, *lines = table_cells(rows, labels) if rows else [[]]
        listed = [(line, row.problem, work.link(row.settings)) for line, row in zip(lines, rows, strict=True)]
        table = {"measure": study.plan.measure, "headings": headings, "lines": listed}
        details = render("study_details", answer=answer, remark=charts.remark, command=work.command, **table)
        return results.draw(charts) | {results.details: details}

    def _offer(self, name: str, content: bytes) -> Updates:
        return {(self._download, "tags"): [self._answered, name, base64.b64encode(content).decode()]}

    def _headline_html(self, text: str, tone: str) -> str:
        return render("headline", sentence={"text": text, "tone": tone}, problem=self._problem)
