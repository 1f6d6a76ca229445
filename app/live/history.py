"""The recent past of a run, in bounded memory."""

from collections.abc import Mapping

import numpy as np

KEPT = 600  # rows


class History:
    """Named rows of numbers by time. A name may be missing at any time."""

    def __init__(self) -> None:
        self._times = np.empty(2 * KEPT)
        self._columns: dict[str, np.ndarray] = {}
        self._end = 0

    def add(self, time: float, values: Mapping[str, tuple[float, ...]]) -> None:
        if self._end == len(self._times):
            for column in self._times, *self._columns.values():
                column[:KEPT], column[KEPT:] = column[KEPT:], np.nan
            self._end = KEPT
        self._times[self._end] = time
        for name, numbers in values.items():
            if name not in self._columns:
                self._columns[name] = np.full((2 * KEPT, len(numbers)), np.nan)
            self._columns[name][self._end] = numbers
        self._end += 1

    def pool(self, time: float, marks: Mapping[str, tuple[float, float]], span: float) -> None:
        """Add (value, weight) marks, as one weighted mean with any others of the same stretch of time."""
        pooled = dict(marks)
        if span and self._end and -self._times[self._end - 1] // span == -time // span:
            self._end -= 1
            for name in marks.keys() & self._columns.keys():
                (value, weight), (earlier, held) = marks[name], self._columns[name][self._end]
                if held > 0:
                    pooled[name] = ((value * weight + earlier * held) / (weight + held), weight + held)
        self.add(time, pooled)

    @property
    def start(self) -> float:
        """The time since which nothing has been forgotten."""
        return float(self._times[self._end - KEPT]) if self._end >= KEPT else 0.0

    def series(self, name: str, width: int = 2) -> tuple[np.ndarray, np.ndarray]:
        """[row] times and [row, number] values."""
        if name not in self._columns:
            return np.empty(0), np.empty((0, width))
        kept = slice(max(self._end - KEPT, 0), self._end)
        values = self._columns[name][kept]
        given = ~np.isnan(values[:, 0])
        return self._times[kept][given], values[given]

    def mean(self, name: str, since: float) -> float | None:
        """The weighted mean of (value, weight) rows from a time on."""
        times, rows = self.series(name)
        values, weights = rows[times >= since].T
        return float(values @ weights / weights.sum()) if weights.sum() else None
