"""Real readings, as every reader hands them to a replay."""

from dataclasses import dataclass

import numpy as np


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
