import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def made_up_counts():
    """Four weeks at three cameras, long, with a weekly shape and busy spells that the cameras share."""
    rng, times = np.random.default_rng(5), pd.date_range("2021-03-01", periods=4 * 168, freq="h")
    shape = 0.05 + np.exp(-0.5 * ((times.hour.to_numpy() - 13) / 3.5) ** 2) * np.where(
        times.day_of_week < 5, 1, 0.6
    )
    busy = np.convolve(rng.standard_normal(len(times)), 0.08 * 0.9 ** np.arange(60))[: len(times)]
    counts = rng.poisson(np.outer(shape * np.exp(busy), [400, 900, 1500]))
    table = pd.DataFrame(
        counts, pd.Index(times, name="time"), pd.Index(["Bridge", "Mall", "Quay"], name="camera")
    )
    return table.stack().rename("count").reset_index()
