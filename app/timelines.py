"""A few of a model's numbers over time: truth, readings, no data, and the estimate with its band."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dust_app import palette
from dust_app.plots import Key, Updates, column, round_range, source
from dust_app.scene import Scene, band
from dust_app.time_axis import TimeAxis
from dust_app.view import Pane
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.sensor import Observation, Sighting
from dust_engine.state import NOBODY, State

COLUMNS = ("x", "low", "mean", "high", "free", "truth", "reading")
TIME, LOW, MEAN, HIGH, FREE, TRUTH, READING = range(len(COLUMNS))
FAN_SHARE = 0.25  # of the time in sight


def timeline_keys(pane: Pane) -> list[Key]:
    return [
        ("line", palette.TRUTH, "truth"),
        ("cross", palette.DATA, "reading"),
        ("line", palette.FREE, "no data"),
        ("cloud", pane.colour, "estimate, 90%"),
    ]


def timeline_row(
    experiment: Experiment, moment: Moment, count: int, readings: Sequence[Observation] | None = None
) -> np.ndarray:
    """[timeline, column] one moment of the first `count` (agent, quantity) pairs. Gaps are NaN."""
    model = experiment.model
    slots, quantities = _pairs(experiment, count)
    row = np.full((count, len(COLUMNS)), np.nan)
    row[:, TIME] = moment.time
    row[:, LOW : HIGH + 1] = band(_members(experiment, moment.ensemble, count), moment.ensemble.weights).T
    row[:, FREE] = _members(experiment, moment.free_run, count).mean(axis=1)
    sightings = [
        o for o in (moment.observations if readings is None else readings) if isinstance(o, Sighting)
    ]
    cases = [(TRUTH, *moment.actual), *((READING, one.slots, one.values) for one in sightings)]
    for place, their_slots, values in cases:
        lines, found = (slots[:, None] == their_slots).nonzero()
        row[lines, place] = values[found, quantities[lines]] + model.origin[quantities[lines]]
    return row


def timeline_past(scene: Scene, count: int) -> np.ndarray:
    """[timeline, column, time] a `Scene.memory` of `timeline_row`s, and the present."""
    experiment, rows = scene.experiment, list(scene.memory)
    if scene.moment and (experiment.observed or not rows or scene.moment.time > rows[-1][0, TIME]):
        rows.append(
            timeline_row(experiment, scene.moment, count, scene.readings if experiment.observed else [])
        )
    return np.array(rows).transpose(1, 2, 0) if rows else np.empty((count, len(COLUMNS), 0))


class Timelines:
    """A plot for each label, which shows at least `span` ticks."""

    def __init__(self, experiment: Experiment, pane: Pane, labels: Sequence[str], span: float) -> None:
        self._time, self._span = TimeAxis(experiment), span
        self._plots: list[Any] = []
        self._pasts, self._fans = [], []
        for index, label in enumerate(labels):
            figure = self._time.plot(label, min_border_left=56)
            if index < len(labels) - 1:
                figure.xaxis.visible = False
            past = source(pane.named(f"timeline {index}"), *COLUMNS)
            fan = source(pane.named(f"fan {index}"), *COLUMNS[:FREE])
            figure.varea("x", "low", "high", source=past, color=pane.colour, alpha=0.22)
            figure.varea("x", "low", "high", source=fan, color=pane.colour, alpha=0.12)
            figure.line("x", "free", source=past, color=palette.FREE, width=2)
            figure.line("x", "mean", source=past, color=pane.colour, width=3, line_join="round")
            figure.line("x", "mean", source=fan, color=pane.colour, width=2, line_dash=[5, 3])
            figure.line("x", "truth", source=past, color=palette.TRUTH, width=1.5, line_join="round")
            figure.scatter("x", "reading", source=past, marker="x", size=7, color=palette.DATA, line_width=2)
            self._plots.append(figure)
            self._pasts.append(past)
            self._fans.append(fan)
        self.x_range = self._plots[0].x_range
        # The last plot also holds the time axis.
        self.layout = column(*map(column, self._plots[:-1]), column(self._plots[-1], share=1.3))

    def draw(self, scene: Scene, past: np.ndarray) -> Updates:
        """`past` is from `timeline_past`."""
        experiment, count = scene.experiment, len(self._plots)
        start = past[0, TIME, 0] if past.size else 0
        span = max(scene.time - start, self._span)
        future = np.empty((count, FREE, 0))
        if scene.fan:
            stops = [
                np.insert(band(_members(experiment, one, count), one.weights), 0, one.time, axis=0)
                for one in scene.forecast(int(FAN_SHARE * span) + 1, 20)
            ]
            future = np.transpose(stops, (2, 1, 0))
        end = start + span * (1.01 + FAN_SHARE * scene.fan)
        updates: Updates = {}
        for index, figure in enumerate(self._plots):
            for lines, data in (self._pasts[index], past[index]), (self._fans[index], future[index]):
                updates[lines] = dict(zip(COLUMNS, data, strict=False)) | {"x": self._time.at(data[TIME])}
            updates[figure.y_range] = round_range(past[index, LOW:], future[index, LOW:])
            updates[figure.x_range] = self._time.at([start, end])
        return updates


def _pairs(experiment: Experiment, count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.divmod(np.arange(count), len(experiment.model.quantities))


def _members(experiment: Experiment, state: State, count: int) -> np.ndarray:
    """[timeline, member] NaN for a slot that holds no one, as in a replay before its first rows."""
    model, (slots, quantities) = experiment.model, _pairs(experiment, count)
    held = slots < len(state.ids)
    held[held] = state.ids[slots[held]] != NOBODY
    values = np.full((count, state.members), np.nan)
    values[held] = state.agents[model.quantity_fields[quantities[held]], slots[held]]
    return values + model.origin[quantities, None]
