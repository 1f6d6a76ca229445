"""The lessons page: a lesson's steps beside the live board."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

import panel as pn
from bokeh.document import Document
from bokeh.models import CustomJS, GlobalInlineStyleSheet, Row, Spacer

from dust_app.download import Download
from dust_app.event_loop import when_closed
from dust_app.fragment import Fragment
from dust_app.lessons.bayes import Bayes
from dust_app.lessons.bayes_chart import BayesChart, bayes_words
from dust_app.lessons.desk import Desk
from dust_app.lessons.notebook import LONGEST_ANSWER, LONGEST_NAME, checked_words
from dust_app.lessons.reading import own_lessons
from dust_app.lessons.sheets import answers_html, sidebar_html
from dust_app.live.board import Board, shape_of
from dust_app.live.headline import Sentence, readouts, sentence
from dust_app.live.link import Link
from dust_app.live.player import Player
from dust_app.live.run import STAGES, Run
from dust_app.markup import asset, render
from dust_app.pages import Opening, framed
from dust_app.plots import Updates, column

SPEEDS = {"0.25": "¼×", "1": "1×", "4": "4×", "1000": "Max"}
_DROP_OLD_PLOTS = "setTimeout(() => cb_obj.document._recompute_all_models?.())"
# The copy belongs to the tab, so the next student at a shared computer does not get it.
_KEEP = "try { sessionStorage.setItem('dustlab-notebook', cb_obj.tags[0]) } catch {}"
_RETURN = "try { to.tags = [sessionStorage.getItem('dustlab-notebook') ?? ''] } catch { to.tags = [''] }"


def build(opening: Opening) -> pn.Template:
    assert pn.state.curdoc
    return LessonPage(opening, pn.state.curdoc).template


class LessonPage:
    """The `_on_` methods and `waiting` run on the event loop. The rest runs in the player's jobs."""

    def __init__(self, opening: Opening, document: Document) -> None:
        self._lessons, self.problem = opening.lessons, ""
        self._run, self._link = Run(opening.scenario), Link(document)
        self._player = Player(self._run, self._link, self)
        self._desk: Desk | None = None
        self._board: Any = None
        self._shape: object = None
        self._sidebar_of: object = None
        self._edits, self._speed = 0, "1"
        self._files: Updates = {}
        self._toolbar, self._sidebar = Fragment(self._on_input), Fragment(self._on_input)
        self._sidebar.stylesheets = [asset("lesson.css")]
        self._headline = Fragment(self._on_input, self._headline_html(Sentence("Setting up.", "busy")))
        self._main, self._download = column(), Download()
        self._main.js_on_change("children", CustomJS(code=_DROP_OLD_PLOTS))
        self._copy, returned = Spacer(visible=False), Spacer(visible=False)
        self._copy.js_on_change("tags", CustomJS(code=_KEEP))
        document.js_on_event("document_ready", CustomJS(args={"to": returned}, code=_RETURN))
        returned.on_change("tags", self._on_copy)
        unseen = Row(children=[*self._link.models, self._download.model, self._copy, returned])
        unseen.stylesheets = [GlobalInlineStyleSheet(css=asset("lesson_page.css"))]
        regions = {"toolbar": self._toolbar, "sidebar": self._sidebar, "headline": self._headline}
        main = pn.pane.Bokeh(self._main, sizing_mode="stretch_both", margin=0)
        self.template = framed("lessons", regions | {"main": main, "hidden": pn.pane.Bokeh(unseen)})
        task = asyncio.get_running_loop().create_task(self._play())
        when_closed(document, task.cancel)

    async def _play(self) -> None:
        playing = asyncio.create_task(self._player.play())
        try:
            await self._link.closed.wait()
        finally:
            playing.cancel()

    def draw(self, everything: bool) -> Updates:
        run, desk, updates = self._run, self._desk, {}
        if desk is None:
            return {}
        shape = (desk.lesson.name, shape_of(run) if run.lanes else None)
        if shape != self._shape:
            self._shape, everything = shape, True
            if run.lanes:
                self._board = Board(run, self._on_drag, self._on_select, self._player.redraw)
            else:
                self._board = BayesChart(self._on_drag)
            updates[self._main, "children"] = [self._board.layout]
        if isinstance(desk.setup, Bayes):
            return updates | self._board.draw(desk.setup, bool(desk.entry.prediction))
        return updates if run.failed else updates | self._board.draw(run, everything)

    def draw_words(self) -> Updates:
        run, desk = self._run, self._desk
        if desk is None:
            return {(self._headline, "html"): self._headline_html(Sentence("The lessons are not open."))}
        if run.lanes and desk.attempt is None:
            desk.mark()
        updates, self._files = self._files, {}
        if self._sidebar_of != (sidebar_of := (self._edits, desk.attempt)):
            self._sidebar_of = sidebar_of
            updates[self._sidebar, "html"], updates[self._sidebar, "revision"] = (
                sidebar_html(desk),
                self._edits,
            )
            updates[self._copy, "tags"] = [desk.notebook.copy()]
        updates[self._headline, "html"] = self._headline_html(*self._said(desk))
        updates[self._toolbar, "html"] = render(
            "lesson_toolbar", run=run, playing=run.playing and not run.finished, speed=self._speed,
            speeds=SPEEDS, stages=STAGES, clock=run.view.clock(run.experiment) if run.lanes else "",
        )  # fmt: skip
        return updates

    def waiting(self, reason: str) -> Updates:
        return {(self._headline, "html"): self._headline_html(Sentence(reason, "busy"))}

    def _said(self, desk: Desk) -> tuple[Sentence, Any]:
        if not desk.entry.prediction:
            return Sentence("Read the lesson, and make your prediction."), ()
        if isinstance(desk.setup, Bayes):
            return bayes_words(desk.setup)
        return sentence(self._run), list(readouts(self._run))

    def _headline_html(self, said: Sentence, groups: Any = ()) -> str:
        return render("headline", sentence=said, groups=groups, problem=self.problem)

    def _on_copy(self, attr: str, old: Any, new: Any) -> None:
        self._player.request(partial(self._begin, str(new[0]) if new else ""))

    def _on_input(self, name: str, value: str) -> None:
        if name in ("pause", "stage"):
            self._run.playing = False  # at once, so that no further step begins
        self._player.request(partial(self._act, name, value))

    def _on_drag(self, settings: Mapping[str, Any]) -> None:
        self._player.request(partial(self._drag, settings))

    def _on_select(self, slot: int | None) -> None:
        self._player.request(lambda: self._run.select(slot) if self._run.lanes else None)

    def _begin(self, copy: str) -> None:
        if self._desk is None:
            desk = Desk(self._lessons or own_lessons(), self._run)
            desk.notebook.restore(copy)
            desk.open(desk.notebook.open)
            self._desk = desk

    def _drag(self, settings: Mapping[str, Any]) -> None:
        assert self._desk
        self._edits, self.problem = self._edits + 1, ""
        self._desk.change(self._desk.lesson.snapped(settings))

    def _act(self, name: str, value: str) -> None:
        run, desk = self._run, self._desk
        if desk is None:
            return
        self._edits, self.problem = self._edits + 1, ""
        match name:
            case "lesson":
                desk.open(value)
            case "predict":
                desk.predict(value)
            case "explanation":
                desk.entry.explanation = checked_words(value, LONGEST_ANSWER)
            case "student":
                desk.notebook.student = checked_words(value, LONGEST_NAME)
            case "answers":
                self._files = self._download.offer(
                    "dustlab-answers.html", answers_html(desk).encode(errors="replace")
                )
            case "play":
                desk.require_prediction()
                if run.finished:
                    desk.restart()
                run.playing, run.speed = True, float(self._speed)
            case "check":
                desk.require_prediction()
                if run.failed:
                    desk.restart()
                run.playing, run.speed = True, max(map(float, SPEEDS))
                desk.mark()
            case "stage":
                desk.require_prediction()
                if not run.finished:
                    self._player.advance(run.next_stage)
            case "speed" if value in SPEEDS:
                self._speed, run.speed = value, float(value)
            case "reset":
                desk.restart()
            case "pause" | "dismiss":
                run.playing = run.playing and name == "dismiss"
            case _:
                desk.change({name: value})
