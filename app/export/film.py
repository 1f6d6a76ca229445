"""Plays a run with no browser, and leaves each frame on the live page's own plots."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from bokeh.models import Plot, PointDrawTool
from bokeh.models.widgets import Select

from dust_app.live.board import Board
from dust_app.live.headline import Readout, Sentence, readouts, sentence
from dust_app.live.link import prepared
from dust_app.live.run import Run
from dust_app.plots import Updates
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario


@dataclass(frozen=True)
class Shot:
    """What to film. It pickles, so a worker can film it."""

    scenario: Scenario  # with its mid-run changes
    rival: Mapping[str, Any] | None = None  # the second pane's filter; None is the view's own choice
    start: int = 0
    until: int | None = None  # None is the scenario's end
    frames: int = 150
    fps: int = 10
    width: int = 1280
    fan: bool = False
    selected: int | None = None  # the slot that is followed in the last frame
    choices: Mapping[str, str] = field(default_factory=dict)  # of the plots' own menus, by name


class Frame(NamedTuple):
    tick: int
    clock: str
    sentence: Sentence
    groups: list[tuple[str, list[Readout]]]
    updates: Updates  # by (model, property); the board already shows them


class Film:
    def __init__(self, shot: Shot) -> None:
        self.shot = shot
        self.run = run = Run(shot.scenario)
        run.open(shot.scenario, None if shot.rival is None else dict(shot.rival))
        run.fan = shot.fan
        until = int(run.experiment.source.ticks if shot.until is None else shot.until)
        if not 0 <= shot.start <= until:
            raise InputError(f"--start must be a tick from 0 to the run's end, {until:,}, not {shot.start}.")
        # Even steps, counted back from the end, so that motion is smooth and the last frame is the end.
        step = max(-(-(until - shot.start) // max(shot.frames - 1, 1)), 1)
        self.ticks = np.arange(until, shot.start - 1, -step)[: shot.frames][::-1].tolist()
        self._board = Board(run, lambda _: None, lambda _: None, lambda: None)
        self.layout: Any = self._board.layout
        self.credit = run.view.credit(shot.scenario)
        self._make_still()

    @property
    def caption(self) -> str:
        """The set-up in a line. It names no file."""
        scenario = self.shot.scenario
        names, sensor = scenario.names, scenario.sensors["sensor"]
        changes = sum(change.tick <= self.ticks[-1] for change in scenario.timeline)
        return (
            f"{names['model']} with {names['filter']}, {scenario.filter.members:,} members; "
            f"{names['sensor']} at density {sensor.density:g} and noise {sensor.noise:.3g}"
            f"{' at first' if changes else ''}; seed {scenario.run.seed}"
        )

    def __iter__(self) -> Iterator[Frame]:
        run = self.run
        for tick in self.ticks:
            if ahead := tick - int(run.experiment.time):
                run.advance(ahead)
            if tick == self.ticks[-1] and self.shot.selected is not None:
                run.select(self.shot.selected)
            updates = prepared(self._board.draw(run, True))
            for (model, name), value in updates.items():
                setattr(model, name, value)
            said = sentence(run)
            said = said._replace(text=said.text.removesuffix(" Play starts it again."))
            yield Frame(tick, run.view.clock(run.experiment), said, list(readouts(run)), updates)

    def _make_still(self) -> None:
        """Take away what would need a server."""
        parts = list(parts_of(self.layout, hidden_too=True))
        # In reading order, a bus line is chosen before one of its stops.
        for menu in (part for part in parts if isinstance(part, Select)):
            menu.update(disabled=True, value=self.shot.choices.get(menu.name or "", menu.value))
        plots: list[Any] = [part for part in parts if isinstance(part, Plot)]
        for plot in plots:
            if plot.match_aspect:
                plot.xaxis.axis_label = None  # a map's tip on what to click
            plot.toolbar.active_drag = "auto"
            plot.tools = [tool for tool in plot.tools if not isinstance(tool, PointDrawTool)]


def menu_choices(layout: Any) -> dict[str, str]:
    """For `Shot.choices`."""
    menus = (part for part in parts_of(layout) if isinstance(part, Select))
    return {menu.name: menu.value for menu in menus if menu.name and menu.value}


def parts_of(layout: Any, hidden_too: bool = False) -> Iterator[Any]:
    """In reading order, with each row or column before what it holds."""
    if layout.visible or hidden_too:
        yield layout
        for child in getattr(layout, "children", ()):
            yield from parts_of(child, hidden_too)
