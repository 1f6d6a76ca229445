"""Rows wait a little for any that are late, and then go on in order of time."""

import math
from collections import Counter

import numpy as np
import pandas as pd

REMEMBERED = 200_000  # rows, for telling a repeat from a late row
RECENT = 5  # the feed's time is the median of this many rows in a row, so one wrong clock cannot move it
FAR_AHEAD = 3600.0  # seconds
MOST_WAITING = 2_000_000


class Waiting:
    """The data's own times decide what is late, so the speed of the line and of this machine do not."""

    def __init__(self, seconds: float, set_aside: Counter[str]) -> None:
        self.newest = -math.inf  # the feed's time
        self.rows = 0  # that came in time
        self._seconds, self._set_aside = seconds, set_aside
        self._held = pd.DataFrame({"time": []})
        self._recent = np.empty(0)
        self._seen: list[set[tuple]] = [set(), set()]

    def take(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows have a `time` and a `who`. Gives back those whose wait is over."""
        older, newer = self._seen
        fresh = np.zeros(len(rows), bool)
        for row, key in enumerate(zip(rows["time"].tolist(), rows["who"].tolist(), strict=True)):
            fresh[row] = key not in newer and key not in older
            newer.add(key)
        if len(newer) > REMEMBERED:
            self._seen = [newer, set()]
        self._set_aside["repeated"] += int((~fresh).sum())
        rows = rows[fresh]
        late = rows["time"].to_numpy() < self.newest - self._seconds
        self._set_aside["late"] += int(late.sum())
        rows = rows[~late]
        self.rows += len(rows)

        times = np.append(self._recent, rows["time"])
        if len(times) >= RECENT:
            medians = np.median(np.lib.stride_tricks.sliding_window_view(times, RECENT), axis=1)
            self.newest = max(self.newest, float(medians.max()))
        self._recent = times[1 - RECENT :]
        held = pd.concat([self._held, rows]) if len(self._held) else rows
        due = held["time"].to_numpy() < self.newest - self._seconds
        self._held = held[~due].iloc[:MOST_WAITING]
        self._set_aside["past the limit of waiting rows"] += int((~due).sum()) - len(self._held)
        return held[due]

    def rest(self) -> pd.DataFrame:
        """All that still waits, once the feed has ended."""
        held, self._held = self._held, self._held.iloc[:0]
        wild = (held["time"] > self.newest + FAR_AHEAD) & (self.newest > -math.inf)
        self._set_aside["far in the future"] += int(wild.sum())
        return held[~wild]
