"""A forecast by tract, beside what there was at its start and what was observed at its end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass
class Forecast:
    tracts: Sequence[str] | np.ndarray
    base: np.ndarray
    observed: np.ndarray
    runs: np.ndarray  # [run, tract], or [tract] for one run
    x: np.ndarray | None = None  # NaN where a tract has no coordinates
    y: np.ndarray | None = None
    degrees: bool = False  # x and y are longitude and latitude

    def __post_init__(self) -> None:
        self.tracts = np.asarray(self.tracts, object)
        self.base, self.observed = np.asarray(self.base, float), np.asarray(self.observed, float)
        self.runs = np.atleast_2d(np.asarray(self.runs, float))

    def as_table(self) -> pd.DataFrame:
        """As `dustlab assess` reads it."""
        columns = {"tract": self.tracts, "base": self.base, "observed": self.observed}
        if self.x is not None and self.y is not None:
            columns |= dict(zip(("lon", "lat") if self.degrees else "xy", (self.x, self.y), strict=True))
        rows = pd.DataFrame({name: np.tile(column, len(self.runs)) for name, column in columns.items()})
        rows.insert(3, "predicted", self.runs.ravel())
        rows.insert(4, "run", np.arange(len(self.runs)).repeat(len(self.base)) + 1)
        return rows


def example(seed: int = 1, side: int = 14, runs: int = 20) -> Forecast:
    """A made-up region that grows at its edge, and a forecaster who knows that but not each tract's luck."""
    random = np.random.default_rng(seed)
    y, x = np.indices((side, side)).reshape(2, -1) - (side - 1) / 2
    outward = np.hypot(x, y) / side
    base = np.round(1500 * np.exp(-1.5 * outward + 0.4 * random.standard_normal(side**2)))
    observed, *forecasts = np.round(
        base * np.exp(0.6 * outward - 0.14 + random.normal(0, 0.07, (runs + 1, side**2)))
    )
    return Forecast(
        [f"{tract + 1:04}" for tract in range(side**2)], base, observed, np.array(forecasts), x, y
    )
