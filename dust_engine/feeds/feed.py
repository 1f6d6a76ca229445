"""A feed: one thread that reads, and the latest frames for any number of runs."""

import logging
import statistics
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dust_engine.data.wording import counted
from dust_engine.errors import InputError
from dust_engine.feeds.inlets import Fault, Inlet
from dust_engine.feeds.lines import Lines
from dust_engine.feeds.waiting import Waiting
from dust_engine.recording import Frame, Recording

KEPT_ROWS = 500_000
SHORTEST_OUTAGE = 2.0  # seconds

_log = logging.getLogger(__name__)


class Rows:
    """How one kind of data is read. Its tables have a `time` and a `who`."""

    wait: float  # seconds that a row may be late, unless the person says otherwise
    lines: Lines | None = None  # None if each chunk is a whole snapshot

    def __init__(self) -> None:
        self.set_aside: Counter[str] = Counter()
        self.labels: list[str] = []

    def snapshot(self, content: bytes) -> pd.DataFrame:
        raise NotImplementedError

    def numbered(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Times, ids and values, in a recording's order, for rows that follow all earlier ones."""
        raise NotImplementedError

    def recording(self, times: np.ndarray, ids: np.ndarray, values: np.ndarray) -> Recording:
        raise NotImplementedError

    def refit(self, model: Any, states: Sequence[Any]) -> None:
        """See `Frames`."""


class Status(NamedTuple):
    outage: float  # seconds with no new rows, if that is unusually long; otherwise 0
    text: str


class Feed:
    def __init__(self, inlet: Callable[[threading.Event], Inlet], rows: Rows, wait: float | None) -> None:
        self.ended, self.outages, self.refusal = False, 0, ""
        self.waiting = Waiting(rows.wait if wait is None else wait, rows.set_aside)
        self.one_reader = False  # then no frame is dropped unread: the feed waits for the reader
        self.usual_gap = 0.0  # seconds between arrivals, if known beforehand
        self.give_up: float | None = None  # seconds of silence that end it
        self._inlet, self._rows, self._fault, self._reading = inlet, rows, "", False
        self._frames: dict[int, Frame] = {}
        self._first = self._kept = 0
        self._heard_at, self._gaps = time.monotonic(), deque[float](maxlen=9)
        self._stop, self._changed = threading.Event(), threading.Condition()

    def start(self) -> None:
        self._heard_at = time.monotonic()
        threading.Thread(target=self._listen, name="dust-feed", daemon=True).start()
        if self.give_up:
            threading.Thread(target=self._end_in_silence, args=[self.give_up], daemon=True).start()

    def end(self) -> None:
        """Stop listening, and release the rows that were waiting."""
        self._stop.set()
        with self._changed:
            if not self.ended:
                self._publish(self.waiting.rest())
                self.ended = True
            self._changed.notify_all()

    def pause(self, seconds: float) -> None:
        """Wait for more frames, or this long."""
        with self._changed:
            if not self.ended:
                self._changed.wait(seconds)

    @property
    def silence(self) -> float:
        return time.monotonic() - self._heard_at

    @property
    def latest(self) -> Frame | None:
        with self._changed:
            return self._frames.get(self._first + len(self._frames) - 1)

    def status(self) -> Status:
        outage = self._outage()
        rows = counted(self.waiting.rows, "row")
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.set_aside.items())
        tally = f"{rows} in time" + f"; set aside: {reasons}" * bool(reasons)
        tally += f"; {counted(self.outages, 'outage')} so far." if self.outages else "."
        if self.ended:
            return Status(0, f"The feed has ended. {self.refusal or tally}")
        if outage or self._fault:
            cause = f" ({self._fault})" * bool(self._fault)
            return Status(outage, f"No new rows for {self.silence:,.0f} s{cause}. {tally}")
        return Status(0, f"Live: {tally}")

    @property
    def set_aside(self) -> dict[str, int]:
        return {reason: count for reason, count in dict(self._rows.set_aside).items() if count}

    def recording(self, seconds_back: float = np.inf) -> Recording:
        """What a run starts from: the oldest frame kept, or the first of the last few seconds."""
        with self._changed:
            latest = self.latest
            assert latest
            frame = next(one for one in self._frames.values() if one.time >= latest.time - seconds_back)
            first = self._rows.recording(np.full(len(frame.ids), frame.time), frame.ids, frame.values)
        return replace(first, feed=self, first_place=frame.next_place - 1)

    def frame(self, place: int) -> Frame | None:
        with self._changed:
            while self.one_reader and self._first < min(place, self._first + len(self._frames) - 1):
                self._drop_first()
            return self._frames.get(max(place, self._first))

    def label(self, ids: np.ndarray) -> np.ndarray:
        return np.array([self._rows.labels[one] for one in np.ravel(ids)], object).reshape(np.shape(ids))

    def refit(self, model: Any, states: Sequence[Any]) -> None:
        with self._changed:
            self._rows.refit(model, states)

    def _outage(self) -> float:
        usual = max(statistics.median([*self._gaps] or [0]), self.usual_gap)
        return self.silence * (self.silence > max(SHORTEST_OUTAGE, 3 * usual))

    def _end_in_silence(self, seconds: float) -> None:
        while not self._stop.wait(0.1):
            with self._changed:
                if self.silence > seconds and not self._reading:
                    self.end()

    def _listen(self) -> None:
        lines = self._rows.lines
        try:
            for item in self._inlet(self._stop):
                self._reading = True
                if isinstance(item, Fault):
                    self._fault = item.reason
                elif not lines:
                    self._take_snapshot(item or b"")
                elif item is None:
                    lines.restart()
                else:
                    self._take(lines.take(item))
                self._reading = False
            if lines and not self._stop.is_set():
                self._take(lines.take(b"", last=True))
        except InputError as refusal:
            self.refusal = str(refusal)
        except Exception as error:
            _log.error("The feed failed with %s", type(error).__name__)  # its message may hold the address
            self.refusal = f"It could not be read ({type(error).__name__})."
        self.end()

    def _take_snapshot(self, content: bytes) -> None:
        try:
            rows = self._rows.snapshot(content)
        except InputError:
            self._fault = "the answer is damaged, or is not GTFS-realtime"
        else:
            self._take([rows])

    def _take(self, tables: list[pd.DataFrame]) -> None:
        self._fault, tables = "", [table for table in tables if len(table)]
        with self._changed:
            if self.ended or not tables:
                return
            before = self.waiting.rows
            self._publish(self.waiting.take(pd.concat(tables, ignore_index=True)))
            if self.waiting.rows > before:
                self.outages += bool(before and self._outage())
                self._gaps.append(self.silence)
                self._heard_at = time.monotonic()
            while self.one_reader and self._kept > KEPT_ROWS and len(self._frames) > 2 and not self.ended:
                self._changed.wait(0.1)
                self._heard_at = time.monotonic()

    def _publish(self, rows: pd.DataFrame) -> None:
        if not len(rows):
            return
        times, ids, values = self._rows.numbered(rows)
        block, row = Recording(times, ids, values, np.empty(0)), 0
        while frame := block.frame(row):
            row, place = frame.next_place, self._first + len(self._frames)
            self._frames[place] = frame._replace(next_place=place + 1)
        self._kept += len(times)
        while not self.one_reader and self._kept > KEPT_ROWS and len(self._frames) > 1:
            self._drop_first()
        self._changed.notify_all()

    def _drop_first(self) -> None:
        self._kept -= len(self._frames.pop(self._first).ids)
        self._first += 1
