"""The "How much data?" page: a sweep, or a choice of camera sites, that fills in as its runs come."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import panel as pn
from bokeh.document import Document

from dust_app.links import live_link
from dust_app.markup import render
from dust_app.pages import Opening
from dust_app.plots import Updates
from dust_app.study.page import WorkPage
from dust_app.study.question import Question
from dust_app.study.results import Results
from dust_app.study.work import LIMITS, Work, new_job
from dust_engine.errors import InputError
from dust_engine.studies.charts import charts_of
from dust_engine.studies.figure import image
from dust_engine.studies.job import time_text
from dust_engine.studies.placement import Placement
from dust_engine.studies.plan import Plan
from dust_engine.studies.sweep import Sweep
from dust_engine.studies.wording import table_cells


def build(opening: Opening) -> pn.Template:
    assert pn.state.curdoc
    return StudyPage(opening, pn.state.curdoc).template


class _Asked(NamedTuple):
    study: Sweep | Placement
    command: str
    link: Callable[[dict], str]  # the address that opens a cell live, from its settings


class StudyPage(WorkPage):
    problem: str
    waits: ClassVar = {"run": "Setting up the study.", "figure": "Drawing the figure."}

    def __init__(self, opening: Opening, document: Document) -> None:
        super().__init__(document)
        self._opening, self._sentence = opening, ""
        self._asked: _Asked | None = None
        self._results: Results | None = None
        self._drawn: object = None
        self.template = self.framed("how_much")

    @cached_property
    def _question(self) -> Question:
        return Question(self._opening.scenario, self._opening.preset)

    def act(self, name: str, value: str) -> Updates:
        if name == "run":
            return {} if self.busy else self._start(self._question)
        if name == "figure" and self._asked and value in ("png", "svg"):
            return self.download.offer(f"figure.{value}", _figure(self._asked.study, value))
        if name == "table" and self._asked and value in (tables := self._asked.study.tables()):
            return self.download.offer(value, tables[value])
        self._question.set(name, value)
        return {}

    def controls(self) -> Updates:
        return {(self.sidebar, "html"): render("controls", form=self._question, report=())}

    def draw(self, running: bool) -> tuple[Updates, str, str]:
        work, asked = self.work, self._asked
        updates: Updates = {}
        drawn = work and (work, work.job.done, work.job.total, running)
        if work and asked and self._results and self._drawn != drawn:
            self._drawn, updates = drawn, self._draw(asked, self._results)
            self.problem = self.problem or work.problem
        left = work.job.seconds_left if work else None
        values = {"left": "" if left is None else time_text(left), "tables": asked and asked.study.TABLES}
        updates[self.toolbar, "html"] = render("study_toolbar", work=work, running=running, **values)
        sentence = self._sentence or f"{self._question.summary} Press Run."
        return updates, sentence, "busy" if running or not work else ""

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
        self._asked = _Asked(study, command, link)
        self.begin(Work(study.run))
        return {(self.main, "children"): [self._results.layout]}

    def _draw(self, asked: _Asked, results: Results) -> Updates:
        study = asked.study
        answer, charts, (labels, rows) = study.answer(), charts_of(study), study.listing()
        self._sentence = answer.sentence
        headings, *lines = table_cells(rows, labels) if rows else [[]]
        listed = [
            (line, row.problem, asked.link(row.settings)) for line, row in zip(lines, rows, strict=True)
        ]
        table = {"measure": study.plan.measure, "headings": headings, "lines": listed}
        details = render("study_details", answer=answer, remark=charts.remark, command=asked.command, **table)
        return results.draw(charts) | {results.details: details}


def _figure(study: Sweep | Placement, kind: str) -> bytes:
    ((_, outcome),) = new_job().map(partial(image, kind=kind), study.answer().sentence, [charts_of(study)])
    if outcome.problem:
        raise InputError(f"The figure could not be drawn. {outcome.problem}")
    return outcome.value
