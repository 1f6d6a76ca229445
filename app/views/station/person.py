"""The person who was clicked: their own cloud, and the exits that the ensemble expects them to take."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dust_app import palette
from dust_app.plots import Updates, source, xy
from dust_app.scene import Scene

MOST_MEMBERS = 1_000
LEAST_CHANCE = 0.05  # of an exit that gets a label


class Person:
    def __init__(self, figure: Any, model: Any, colour: str, named: Callable[[str], str]) -> None:
        self._origin, size = model.origin, np.array(model.floor_size)
        middles = model.gate_lines.reshape(-1, 2, 2).mean(axis=1)
        self._label_places = np.clip(middles, 0.06 * size, 0.94 * size) + self._origin
        self._veil = source(named("veil"), "left", "bottom", "right", "top")
        self._hall = dict(
            zip(self._veil.data, np.append(self._origin, self._origin + size)[:, None], strict=True)
        )
        self._members, self._truth = (
            source(named("person"), "x", "y", "size"),
            source(named("clicked"), "x", "y"),
        )
        self._exits, self._route = source(named("exits"), "x", "y", "text"), source(named("route"), "x", "y")
        figure.quad(source=self._veil, fill_color=palette.FLOOR, fill_alpha=0.7, line_color=None)
        figure.line("x", "y", source=self._route, color=palette.TRUTH, width=1.5, line_dash=[5, 3])
        figure.scatter(source=self._members, size="size", fill_color=colour, fill_alpha=0.55, line_color=None)
        figure.scatter(source=self._truth, size=9, fill_color=palette.TRUTH, line_color=palette.CARD)
        figure.text(
            "x", "y", "text", source=self._exits, text_color=palette.CARD, background_fill_color=colour,
            padding=(3, 6), border_radius=6, anchor="center", text_font={"value": palette.FONT},
            text_font_size="14px", text_font_style="bold",
        )  # fmt: skip

    def draw(self, scene: Scene) -> Updates:
        sources = (self._veil, self._members, self._truth, self._exits, self._route)
        updates: Updates = {one: {name: [] for name in one.data} for one in sources}
        if (slot := scene.selected) is None:
            return updates
        state, weights = scene.ensemble, scene.ensemble.weights
        some = slice(None, None, (state.members - 1) // MOST_MEMBERS + 1)
        places = np.column_stack([state["x"][slot, some], state["y"][slot, some]]) + self._origin
        sizes = np.clip(5 * np.sqrt(weights[some] * state.members), 1.5, 16)
        gates = scene.model.floor.exit_numbers(state["aim_x"][slot], state["aim_y"][slot])
        chances = np.bincount(gates, weights, len(self._label_places))
        likely = chances >= LEAST_CHANCE
        updates[self._veil], updates[self._members] = self._hall, xy(places) | {"size": sizes}
        updates[self._exits] = xy(self._label_places[likely]) | {
            "text": [f"{p:.0%}" for p in chances[likely]]
        }
        if scene.moment:
            slots, values = scene.moment.actual
            updates[self._truth] = xy(values[slots == slot] + self._origin)
        if truth := scene.truth:
            ends = [[truth[name][slot, 0] for name in pair] for pair in ("xy", ("aim_x", "aim_y"))]
            updates[self._route] = xy(np.array(ends) + self._origin)
        return updates
