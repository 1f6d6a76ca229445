"""The live page: one run, playing."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

import panel as pn
from bokeh.document import Document
from bokeh.models import CustomJS, Row

from dust_app.event_loop import when_closed
from dust_app.feed_view import feed_status
from dust_app.fragment import Fragment
from dust_app.links import linked_scenario
from dust_app.live.board import Board, shape_of
from dust_app.live.extras import Extras
from dust_app.live.form import OWN_SCENE, Form
from dust_app.live.headline import Sentence, readouts, sentence
from dust_app.live.kept import earlier_run, keep
from dust_app.live.link import Link
from dust_app.live.player import Player
from dust_app.live.run import STAGES, Run
from dust_app.live.transport import Transport
from dust_app.markup import render
from dust_app.pages import Opening, framed
from dust_app.plots import Updates, column
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario

SPEEDS = {"0.25": "¼×", "0.5": "½×", "1": "1×", "2": "2×", "4": "4×", "10": "10×", "1000": "Max"}
# BokehJS frees models only after 30 seconds with no change, which never comes while a run plays.
_DROP_OLD_PLOTS = "setTimeout(() => cb_obj.document._recompute_all_models?.())"


def build(opening: Opening) -> pn.Template:
    assert pn.state.curdoc
    problem = ""
    try:
        if linked := linked_scenario(opening.scenario, pn.state.session_args):
            opening = opening._replace(scenario=linked, preset=None)
    except InputError as refusal:
        problem = f"This link cannot be opened. {refusal}"
    link = pn.state.session_args.get("run", [b""])[-1].decode(errors="replace")
    page = LivePage(opening, pn.state.curdoc, link)
    page.problem = problem
    return page.template


class LivePage:
    """`_on_input` and `waiting` run on the event loop. The rest runs in the player's jobs."""

    resumes = True  # a reload carries on with the same run
    module = "live"

    def __init__(self, opening: Opening, document: Document, link: str = "") -> None:
        self._opening, self._scene = opening, opening.preset or OWN_SCENE
        self._run, self._link = Run(opening.scenario), Link(document, self.resumes)
        self._player = Player(self._run, self._link, self)
        self._transport = Transport(self._run, self._player, opening.scenario, self._on_open)
        self.problem = ""
        self._board: Board | None = None
        self._form: Form | None = None
        self._form_of: object = None
        self._edits = 0
        self._words: dict[str, Any] = {}
        self._tools: dict[str, Any] = {}
        self._toolbar, self._sidebar = Fragment(self._on_input), Fragment(self._on_input)
        self._headline = Fragment(
            self._on_input, self._headline_html(Sentence("Setting up the run.", "busy"))
        )
        self._main = column()
        self._main.js_on_change("children", CustomJS(code=_DROP_OLD_PLOTS))
        self._extras = Extras(self._link, self._player.request, lambda: (self._run, self._main))
        sidebar = self._extras.under(self._sidebar)
        regions = {"toolbar": self._toolbar, "sidebar": sidebar, "headline": self._headline}
        main = pn.pane.Bokeh(self._main, sizing_mode="stretch_both", margin=0)
        hidden = pn.pane.Bokeh(Row(children=list(self._link.models)))
        self.template = framed(self.module, regions | {"main": main, "hidden": hidden})
        self._player.request(partial(self._begin, link))
        task = asyncio.get_running_loop().create_task(self._play())
        when_closed(document, task.cancel)

    async def _play(self) -> None:
        if earlier := await earlier_run(self._link):
            self._run, self._scene = earlier
            self.problem = ""
            self._player.take_over(self._run)
            self._transport.run = self._run
            self._player.request(self._resume)
        playing = asyncio.create_task(self._player.play())

        async def hand_over() -> tuple[Run, str]:
            playing.cancel()
            await self._player.finish()
            return self._run, self._scene

        try:
            await (keep(self._link, hand_over) if self.resumes else self._link.closed.wait())
        finally:
            playing.cancel()

    def draw(self, everything: bool) -> Updates:
        run, updates = self._run, {}
        if not run.lanes:
            return {}
        if everything and (self._board is None or self._board.shape != shape_of(run)):
            self._board = Board(run, self._request_change, self._request_selection, self._player.redraw)
            updates[self._main, "children"] = [self._board.layout]
        return updates | self._board.draw(run, everything) if self._board and not run.failed else updates

    def draw_words(self) -> Updates:
        run, updates = self._run, {}
        if self._form_of != (form_of := (run.current, run.rival, self._edits)):
            self._form, self._form_of = Form(run, self._scene, not self._opening.preset), form_of
            report = run.experiment.source.report if run.lanes else ()
            updates[self._sidebar, "html"] = render("controls", form=self._form, report=report)
            updates[self._sidebar, "revision"] = self._edits
        said = Sentence("This scene could not start. Change a setting, or choose another.")
        self._words = {}
        if run.lanes:
            said = sentence(run)
            updates |= self._extras.draw(run)
            status, outage = feed_status(run.experiment)
            credit = "" if outage else status or run.view.credit(run.scenario)
            self._words = {"groups": list(readouts(run)), "credit": credit}
        updates[self._headline, "html"] = self._headline_html(said)
        self._tools = {
            "run": run, "playing": (run.playing and not run.finished) or run.target is not None,
            "speeds": SPEEDS, "stages": STAGES, "transport": self._transport,
            "clock": run.view.clock(run.experiment) if run.lanes else "",
        }  # fmt: skip
        updates[self._toolbar, "html"] = self._toolbar_html(**self._tools)
        return updates

    def waiting(self, reason: str) -> Updates:
        updates: Updates = {(self._headline, "html"): self._headline_html(Sentence(reason, "busy"))}
        if self._tools.get("playing") and not self._run.playing and self._run.target is None:
            updates[self._toolbar, "html"] = self._toolbar_html(**self._tools | {"playing": False})
        return updates

    def _begin(self, link: str) -> None:
        if link:
            self._transport.open_link(link)
        else:
            self._run.open(self._opening.scenario)

    def _resume(self) -> None:
        if self._scene == OWN_SCENE:
            self._on_open()
        self._transport.catch_up()

    def _on_open(self) -> None:
        """A link, a scenario file or a story has opened a run, which "As opened" now means."""
        self._opening = self._opening._replace(scenario=self._run.opening, preset=None)
        self._scene, self._edits, self.problem = OWN_SCENE, self._edits + 1, ""

    def _toolbar_html(self, **values: object) -> str:
        return render("toolbar", **values)

    def _headline_html(self, said: Sentence) -> str:
        return render("headline", sentence=said, problem=self.problem, **self._words)

    def _on_input(self, name: str, value: str) -> None:
        if name in ("pause", "step", "stage"):
            self._run.playing = False  # at once, so that no further step begins
        self._player.request(partial(self._act, name, value))

    def _request_change(self, settings: Mapping[str, Any]) -> None:
        self._player.request(partial(self._change, settings))

    def _request_selection(self, slot: int | None) -> None:
        self._player.request(partial(self._run.select, slot))

    def _act(self, name: str, value: str) -> None:
        run = self._run
        if self._transport.act(name, value):
            return
        match name:
            case "play":
                if run.finished:
                    run.reset()
                run.playing = True
            case "pause":
                run.playing = False
            case "step" | "stage":
                run.playing = False
                if not run.finished:
                    self._player.advance(partial(run.advance, 1) if name == "step" else run.next_stage)
            case "reset":
                self.problem = ""
                run.reset()
            case "speed":
                run.speed = float(value) if value in SPEEDS else run.speed
            case "fan":
                run.fan = not run.fan
            case "dismiss":
                self.problem = ""
            case _:
                self._set(name, value)
                self._transport.catch_up()

    def _set(self, key: str, value: str) -> None:
        run = self._run
        self._edits, self.problem = self._edits + 1, ""
        assert self._form
        self._form.check(key, value)
        if key in ("scene", "model.name"):
            run.open(self._opening.scenario if value == OWN_SCENE else Scenario.load(value))
            self._scene = value
        elif key.startswith("rival."):
            run.compare({key.replace("rival.", "filter."): value})
        elif key == "sensor2.name" and not value:
            run.change({key: None})
        else:
            run.change(run.view.implied(run.current, key) | {key: value})

    def _change(self, settings: Mapping[str, Any]) -> None:
        self.problem, self._transport.offer = "", None
        self._run.change(settings)
        self._transport.catch_up()
