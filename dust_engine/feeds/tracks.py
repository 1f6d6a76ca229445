"""A feed of tracks or detections."""

import numpy as np
import pandas as pd

from dust_engine.data.track_file import Reading, TrackFile, find_layout, read_track_text
from dust_engine.feeds.feed import Rows
from dust_engine.feeds.lines import UNREADABLE, Lines, Reader
from dust_engine.recording import Recording


class TrackRows(Rows):
    wait = 1.0

    def __init__(self, name: str, how: Reading) -> None:
        super().__init__()
        self._name, self._how = name, how
        self._ids: dict[str, int] = {}
        self._first: TrackFile | None = None
        self.lines = Lines(self._begin, self.set_aside)

    def numbered(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        assert self._first
        rows = rows.assign(id=0).sort_values(["time", "who"])
        if self._first.people is not None:
            new = [label for label in rows["who"].unique() if label not in self._ids]
            self._ids.update(zip(new, range(len(self.labels), len(self.labels) + len(new)), strict=True))
            self.labels += new
            rows = rows.assign(id=[self._ids[label] for label in rows["who"]]).sort_values(["time", "id"])
        return rows["time"].to_numpy(), rows["id"].to_numpy(), rows[["x", "y"]].to_numpy().copy()

    def recording(self, times: np.ndarray, ids: np.ndarray, values: np.ndarray) -> Recording:
        assert self._first
        what = "anonymous detections" if self._first.people is None else "tracks"
        report = (f"Following {what} in {self._name}.", *self._first.notes)
        return Recording(times, ids, values, np.array(self.labels, object), report, clock=self._first.clock)

    def _begin(self, start: bytes) -> tuple[int, Reader]:
        layout = find_layout(self._name, start, self._how)

        def read(content: bytes) -> pd.DataFrame:
            file = read_track_text(self._name, content, layout, self._how)
            self._first = self._first or file
            self.set_aside[UNREADABLE] += file.incomplete
            who = list(zip(file.x, file.y, strict=True)) if file.people is None else file.people.tolist()
            return pd.DataFrame(
                {"time": file.times, "who": pd.Series(who, dtype=object), "x": file.x, "y": file.y}
            )

        return layout.header.size, read
