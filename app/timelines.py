"""A few of a model's numbers over time: truth, readings, no data, and the estimate with its band."""

from collections.abc import Sequence

import numpy as np

from dust_app import palette
from dust_app.plots import Key, Updates, column, round_range, source, text
from dust_app.scene import Scene, band
from dust_app.time_axis import TimeAxis
from dust_app.view import Pane
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.sensor import Observation, Sighting
from dust_engine.state import NOBODY, State

MOST_TIMELINES = 4
COLUMNS = ("x", "low", "mean", "high", "free", "truth", "reading")


def timeline_keys(pane: Pane) -> list[Key]:
    return [
        ("line", palette.TRUTH, "truth"),
        ("cross", palette.DATA, "reading"),
        ("line", palette.FREE, "no data"),
        ("cloud", pane.colour, "estimate, 90%"),
    ]


def timeline_row(
    experiment: Experiment, moment: Moment, readings: Sequence[Observation] | None = None
) -> np.ndarray:
    """[timeline, column] one moment of the first few (agent, quantity) pairs. Gaps are NaN."""
    model = experiment.model
    slots, quantities = _pairs(experiment)
    row = np.full((len(slots), len(COLUMNS)), np.nan)
    row[:, 0] = moment.time
    row[:, 1:4] = _bands(experiment, moment.ensemble)
    row[:, 4] = _bands(experiment, moment.free_run)[:, 1]
    readings = moment.observations if readings is None else readings
    cases = [(5, *moment.actual), *((6, o.slots, o.values) for o in readings if isinstance(o, Sighting))]
    for place, their_slots, values in cases if model.identities else ():
        lines, found = (slots[:, None] == their_slots).nonzero()
        row[lines, place] = values[found, quantities[lines]]
    row[:, 1:] += model.origin[quantities, None]
    return row


class Timelines:
    """Draws a `Scene.memory` of `timeline_row`s."""

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        model, (slots, quantities) = experiment.model, _pairs(experiment)
        self._plots, self._pasts, self._fans = [], [], []
        self._time = TimeAxis(experiment)
        for index, (slot, quantity) in enumerate(zip(slots, quantities, strict=True)):
            name = model.quantities[quantity]
            label = f"{name}, {model.agent_words[0]} {slot + 1}" if slots.any() else name
            shared = {"x_range": self._plots[0].x_range} if index else {}
            figure = self._time.plot(
                f"{label} ({model.unit})" if model.unit else label, min_border_left=56, **shared
            )
            figure.xaxis.visible = index == len(slots) - 1
            past = source(pane.named(f"timeline {index}"), *COLUMNS)
            fan = source(pane.named(f"fan {index}"), *COLUMNS[:4])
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
        self.layout = column(*self._plots or [text()])

    def draw(self, scene: Scene) -> Updates:
        experiment, rows = scene.experiment, list(scene.memory)
        if scene.moment and (experiment.observed or not rows or scene.moment.time > rows[-1][0, 0]):
            rows.append(timeline_row(experiment, scene.moment, scene.readings if experiment.observed else []))
        past = np.stack(rows, axis=2) if rows else np.empty((len(self._plots), len(COLUMNS), 0))
        start = past[0, 0, 0] if past.size else 0
        span = max(scene.time - start, 20 * experiment.current.sensors["sensor"].interval)
        future = np.empty((len(self._plots), 4, 0))
        if scene.fan:
            origin = scene.model.origin[_pairs(experiment)[1], None]
            stops = [
                (one.time, _bands(experiment, one) + origin) for one in scene.forecast(int(span / 4), 20)
            ]
            future = np.stack([np.insert(bands, 0, time, axis=1) for time, bands in stops], axis=2)
        end = start + span * (1.26 if scene.fan else 1.01)
        updates: Updates = {}
        for index, figure in enumerate(self._plots):
            for lines, data in (self._pasts[index], past[index]), (self._fans[index], future[index]):
                updates[lines] = dict(zip(COLUMNS, data, strict=False)) | {"x": self._time.at(data[0])}
            updates[figure.y_range] = round_range(past[index, 1:], future[index, 1:])
            updates[figure.x_range] = self._time.at([start, end])
        return updates


def _pairs(experiment: Experiment) -> tuple[np.ndarray, np.ndarray]:
    """[timeline] slots and quantities. A replay has no slots until its agents are seen."""
    width = len(experiment.model.quantities)
    recording = getattr(experiment.source, "recording", None)
    agents = len(recording.labels) if recording else experiment.model.slots
    return np.divmod(np.arange(min(max(agents, 1) * width, MOST_TIMELINES)), width)


def _bands(experiment: Experiment, state: State) -> np.ndarray:
    """[timeline, (low, mean, high)]"""
    slots, quantities = _pairs(experiment)
    held = slots < len(state.ids)
    held[held] = state.ids[slots[held]] != NOBODY
    bands = np.full((len(slots), 3), np.nan)
    values = state.agents[experiment.model.quantity_fields[quantities[held]], slots[held]]
    bands[held] = band(values, state.weights).T
    return bands
