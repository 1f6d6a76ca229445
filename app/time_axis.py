"""Ticks as people read them: on a plot's axis, and on the clock."""

from typing import Any

import numpy as np
from bokeh.models import DatetimeTickFormatter

from dust_app.plots import plot
from dust_engine.experiment import Experiment

# A model that counts in seconds is shown in the first of these that its tick fills a fair part of.
_LONGER_UNITS = (("h", 3600, 600), ("min", 60, 5))


class TimeAxis:
    """Dates if the data has them, and otherwise the time since the start."""

    def __init__(self, experiment: Experiment) -> None:
        model, recording = experiment.model, getattr(experiment.source, "recording", None)
        self._clock = recording.clock if recording and recording.clock.dated else None
        self._start, self._tick = experiment.source.clock(0), model.tick_length
        self._unit, self._length = model.time_unit, 1
        if self._unit == "s":
            longer = ((unit, length) for unit, length, least in _LONGER_UNITS if self._tick >= least)
            self._unit, self._length = next(longer, ("s", 1))

    def at(self, ticks: Any) -> Any:
        """Places on the axis, for one tick or an array."""
        elapsed = np.asarray(ticks, float) * self._tick
        return 1000 * self._clock.local(self._start + elapsed) if self._clock else elapsed / self._length

    def shown(self, ticks: float) -> str:
        if self._clock:
            return str(self._clock.shown(self._start + ticks * self._tick, with_seconds=self._tick < 60))
        step = self._tick / self._length
        return f"{self.at(ticks):,.{0 if step % 1 == 0 else 1 if step >= 0.1 else 2}f} {self._unit}".rstrip()

    def plot(self, y_label: str = "", **options: Any) -> Any:
        """`plots.plot`, with time along the bottom."""
        if not self._clock:
            return plot(f"Time ({self._unit})" if self._unit else "Time", y_label, **options)
        figure = plot("", y_label, x_axis_type="datetime", **options)
        figure.xaxis.ticker.desired_num_ticks = 4
        figure.xaxis.formatter = DatetimeTickFormatter(
            seconds="%T", minsec="%T", minutes="%H:%M", hourmin="%H:%M", hours="%H:%M", days="%d %b"
        )
        return figure
