"""Real readings, as every reader hands them to a replay."""

from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class Recording:
    """Rows in order of time, then of id, with at most one row per id and time.

    Ids are numbered in order of first appearance (ties by label), so cutting a file short or
    shuffling its rows renumbers no one.
    """

    times: np.ndarray  # [row] float64 seconds, on the data's own clock
    ids: np.ndarray  # [row] int64 index into `labels`
    values: np.ndarray  # [row, quantity] float64, finite, lengths in metres
    labels: np.ndarray  # [id] each id as the data spells it
    report: tuple[str, ...] = ()  # plain sentences: what was read, and every row that was set aside
    clock: Clock = field(default_factory=Clock, kw_only=True)  # how the data spells its times
