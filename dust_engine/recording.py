"""Real readings, as every reader hands them to a replay."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from dust_engine.clock import Clock
from dust_engine.settings import Settings, number


class DataSettings(Settings):
    """How a file is replayed. Each model adds what its own files need."""

    every = number(
        0, 0, 1e7, "Time between the rows that are used; 0 uses all. The rest score the run.", "s",
        label="Use a row every", live=True, slider=(0, 10, 0.2),
    )  # fmt: skip
    forget = number(
        120, 0.1, 1e9, "Someone unseen for this long is dropped, and counts as new if seen again.", "s"
    )


class Understood(NamedTuple):
    """What one column of a file was taken to be."""

    file: str
    role: str
    heading: str
    unit: str


class Frame(NamedTuple):
    """The rows of one time."""

    time: float
    ids: np.ndarray
    values: np.ndarray
    next_place: int


class Frames(Protocol):
    """What a replay reads: a whole recording, or a feed that is still growing."""

    def frame(self, place: int) -> Frame | None:
        """None if there is none there, or none yet."""

    def label(self, ids: np.ndarray) -> np.ndarray: ...

    def refit(self, model: Any, states: Sequence[Any]) -> None:
        """Tell a fitted model of any layout that has come to light since."""


@dataclass(frozen=True)
class Recording:
    """Rows in order of time, then of id, with at most one row per id and time.

    Ids are numbered in order of first appearance (ties by label), so cutting a file short or
    shuffling its rows renumbers no one.
    """

    times: np.ndarray  # [row] float64 seconds, on the data's own clock
    ids: np.ndarray  # [row] int64 index into `labels`
    values: np.ndarray  # [row, quantity] float64, finite, lengths in metres
    labels: np.ndarray  # [id] each id as the data spells it; empty if the rows are anonymous
    report: tuple[str, ...] = ()  # plain sentences: what was read, and every row that was set aside
    clock: Clock = field(default_factory=Clock, kw_only=True)  # how the data spells its times
    columns: tuple[Understood, ...] = field(default=(), kw_only=True)
    feed: Frames | None = field(default=None, kw_only=True)  # if live, the rows above are its first frame
    first_place: int = field(default=0, kw_only=True)

    @property
    def anonymous(self) -> bool:
        return not len(self.labels)

    def frame(self, place: int) -> Frame | None:
        if place == len(self.times):
            return None
        time = float(self.times[place])
        end = int(self.times.searchsorted(time, "right"))
        return Frame(time, self.ids[place:end], self.values[place:end], end)

    def label(self, ids: np.ndarray) -> np.ndarray:
        return self.labels[ids]

    def refit(self, model: Any, states: Sequence[Any]) -> None:
        """A file's layout is all known from the start."""
