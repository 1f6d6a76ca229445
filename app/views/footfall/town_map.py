"""The map: how many are at each place, who is moving between them, and where the cameras are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh.events import Tap
from bokeh.models import DataRange1d, HoverTool

from dust_app import palette
from dust_app.plots import Updates, plot, round_up, source, strokes, xy
from dust_app.scene import Scene
from dust_app.view import Pane
from dust_app.views.footfall.hours import Hour
from dust_engine.models.footfall.town import Town

MOST_LABELS = 12
LETTER, LINE = 0.024, 0.1  # the rough size of a label, as shares of the map
MOST_WALKERS = 260
STREETS_EACH = 3
GOLDEN = 0.6180339887


class TownMap:
    def __init__(self, town: Town, pane: Pane, small: bool) -> None:
        self._pane, self._names, self._points = pane, np.array(town.names, object), _laid_out(town.places)
        self._ids = np.empty(0, int)
        self._widest = float(np.clip(650 / len(town.names), 12, 54)) * (0.5 if small else 1)  # pixels
        self._most_labels = 1 if small or len(town.names) > MOST_LABELS else MOST_LABELS
        ranges = {name: DataRange1d(range_padding=0.05) for name in ("x_range", "y_range")}
        borders = {"min_border_left": 0, "min_border_right": 0}
        self.figure = figure = plot(zoom=True, match_aspect=True, name=pane.named("town"), **ranges | borders)
        figure.axis.visible = figure.grid.visible = False
        low, high = self._points.min(axis=0), self._points.max(axis=0)
        self._extent = max(float((high - low).max()), 100.0)
        corners = np.array([low, high]) + self._extent * np.array([[-0.12, -0.14], [0.12, 0.09]])
        for axis_range in ranges.values():
            axis_range.renderers = [figure.scatter(*corners.T, alpha=0)]

        self._streets = _streets(self._points)
        ends = self._points[self._streets]
        figure.line(**strokes(ends[:, :, 0], ends[:, :, 1]), color=palette.GRID, width=7, line_cap="round")
        self._walkers = source(pane.named("walkers"), "x", "y")
        self._places = source(pane.named("places"), "x", "y", "size", "true_size", "people", "name")
        self._cameras, self._surprise = (
            source(pane.named(name), "x", "y") for name in ("cameras", "surprise")
        )
        self._labels = source(pane.named("place names"), "x", "y", "text", "colour", "below")
        figure.scatter(
            source=self._surprise, size=self._widest + 16, color=palette.ALARM, fill_alpha=0.12, line_width=2
        )
        figure.scatter(source=self._walkers, size=3.5, fill_color=pane.colour, line_color=None, alpha=0.7)
        discs = figure.scatter(source=self._places, size="size", color=pane.colour, alpha=0.35, line_alpha=0)
        figure.scatter(source=self._places, size="true_size", fill_color=None, line_color=palette.TRUTH)
        figure.scatter(source=self._cameras, marker="x", size=8, color=palette.DATA, line_width=2.5)
        figure.text(
            source=self._labels, text_color="colour", text_font={"value": palette.FONT},
            text_font_size="12px", text_align="center", text_baseline="top", y_offset="below",
            background_fill_color=palette.CARD, background_fill_alpha=0.75,
        )  # fmt: skip
        figure.add_tools(HoverTool(renderers=[discs], tooltips="@name: @people{0,0} people", visible=False))
        figure.on_event(Tap, self._on_tap)

    def draw(self, scene: Scene, hours: Sequence[Hour], chosen: int, surprise: int | None) -> Updates:
        state = scene.ensemble
        slots = (state.ids >= 0).nonzero()[0]
        self._ids, ids = state.ids.copy(), state.ids[slots]
        people = state["people"][slots] @ state.weights
        true = scene.truth["people"][slots, 0] if scene.truth is not None else np.full(len(slots), np.nan)
        # The scale follows the last days' peak, and not this hour's, so that nights look empty.
        full = round_up(
            max(scene.model.town.arrivals.max(initial=0), people.max(initial=0), *(h.fullest for h in hours))
        )
        size, true_size = (self._widest * np.sqrt(number / full) for number in (people, true))
        named = self._labelled(chosen)
        below = np.full(len(self._names), 6.0)
        below[ids] = np.maximum(size / 2 + 1, 6).round()
        return {
            self._places: xy(self._points[ids])
            | {"size": size, "true_size": true_size, "people": people, "name": self._names[ids].tolist()},
            self._cameras: xy(self._points[state.ids[scene.sightings[0]]]),
            self._surprise: xy(self._points[[] if surprise is None else [surprise]]),
            self._walkers: xy(self._walking(scene, full)),
            self._labels: xy(self._points[named])
            | {
                "below": below[named],
                "text": [_short(name) for name in self._names[named]],
                "colour": [palette.INK if place == chosen else palette.MUTED for place in named],
            },
        }

    def _labelled(self, chosen: int) -> np.ndarray:
        """The chosen place, and others whose names have room."""
        named = [chosen]
        for place in range(len(self._names) if self._most_labels > 1 else 0):
            across, up = np.abs(self._points[named] - self._points[place]).T / self._extent
            lengths = np.array([len(_short(self._names[one])) for one in (place, *named)])
            if ((across > LETTER * (lengths[0] + lengths[1:]) / 2) | (up > LINE)).all():
                named.append(place)
        return np.array(named)

    def _walking(self, scene: Scene, full: float) -> np.ndarray:
        """[walker, axis] dots along each street, in proportion to the moves between its ends."""
        by_slot, moves = scene.model.moves(scene.ensemble), np.zeros((len(self._names),) * 2)
        ids = self._ids[: len(by_slot)]
        moves[np.ix_(ids, ids)] = by_slot
        starts, ends = np.concatenate([self._streets, self._streets[:, ::-1]]).T
        flows = moves[ends, starts]
        dots = (flows / max(full / 200, flows.sum() / MOST_WALKERS)).round().astype(int)
        street = np.repeat(np.arange(len(dots)), dots)
        turn = np.arange(len(street)) - np.repeat(dots.cumsum() - dots, dots)
        along = ((turn + 0.37 * street) * GOLDEN + 0.08 * scene.time) % 1
        start, step = self._points[starts[street]], self._points[ends[street]] - self._points[starts[street]]
        side = step[:, ::-1] * [1, -1] / (np.linalg.norm(step, axis=1, keepdims=True) + 1e-9)
        return start + along[:, None] * step + 0.006 * self._extent * side

    def _on_tap(self, event: Any) -> None:
        distances = np.hypot(*(self._points - (event.x, event.y)).T)
        slots = ((self._ids == distances.argmin()) & (distances.min() < 0.1 * self._extent)).nonzero()[0]
        self._pane.select(int(slots[0]) if len(slots) else None)


def _laid_out(places: np.ndarray) -> np.ndarray:
    """Places with no coordinates stand in a ring around the others."""
    unknown, points = np.isnan(places[:, 0]), places.copy()
    known = places[~unknown] if not unknown.all() else np.zeros((1, 2))
    radius = max(0.7 * float(np.ptp(known, axis=0).max()), 100)
    angles = 2 * np.pi * (np.arange(unknown.sum()) + 0.25) / max(unknown.sum(), 1)
    points[unknown] = known.mean(axis=0) + radius * np.column_stack([np.sin(angles), np.cos(angles)])
    return points


def _streets(points: np.ndarray) -> np.ndarray:
    """[street, end] each place joined to its nearest few."""
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    np.fill_diagonal(distances, -1)
    nearest = distances.argsort(axis=1)[:, 1 : STREETS_EACH + 1]
    pairs = np.column_stack([np.repeat(np.arange(len(points)), nearest.shape[1]), nearest.ravel()])
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _short(name: str) -> str:
    return name if len(name) <= 22 else f"{name[:10]}…{name[-10:]}"
