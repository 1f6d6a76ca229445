"""Many runs from the base year, summed up by tract and by block."""

from typing import NamedTuple

import numpy as np

from dust_engine.analysis import Progress, quietly
from dust_engine.errors import InputError
from dust_engine.models.growth.region import Region
from dust_engine.models.growth.simulation import Simulator
from dust_engine.randomness import generator, stream_key

MOST_HOUSEHOLD_YEARS = 2e10  # over all runs: a few minutes
MOST_KEPT = 5e7  # numbers


class Outlook(NamedTuple):
    """Years count from the base year, which comes first."""

    tracts: np.ndarray  # [year, tract] mean households
    runs: np.ndarray  # [run, year, tract] households, with the doubt that hidden appeal adds
    blocks: np.ndarray  # [year, part, block] means of each segment's households, dwellings and the log price
    unplaced: np.ndarray  # [year]
    declining: float  # the share of tracts that end smaller, in a usual run


def check_work(region: Region, runs: int, years: int, growth: float) -> None:
    households = min(region.control(region.year + years, growth).sum(), region.capacity.sum())
    work = runs * years * (float(households) + 20 * len(region.blocks))
    kept = years * (runs * len(region.tracts) + len(region.blocks) * (len(region.segments) + 2))
    if work > MOST_HOUSEHOLD_YEARS or kept > MOST_KEPT:
        raise InputError(
            f"{runs:,} runs of {years} years are past the limit for a region this large. Ask for fewer."
        )


def look_ahead(
    simulator: Simulator, years: int, runs: int, appeal_spread: float, seed: int, progress: Progress = quietly
) -> Outlook:
    """The forecast gives no tract any appeal of its own. As many runs again, which do, give its bands."""
    region = simulator.region
    check_work(region, 2 * runs, years, simulator.growth)
    tracts = np.tile(1.0 * region.tract_households(region.stock), (2, runs, years + 1, 1))
    blocks, unplaced = (
        np.zeros((years + 1, len(region.segments) + 2, len(region.blocks))),
        np.zeros(years + 1),
    )
    blocks[0] = np.vstack(region.stock)
    for run in range(runs):
        progress(run, runs, "Running the years")
        appeal = appeal_spread * generator(seed, "appeal", run).standard_normal(len(region.tracts))
        for doubted in 0, 1:
            future = simulator.years(years, stream_key(seed, "outlook", run), doubted * appeal)
            for year, (stock, homeless) in enumerate(future, 1):
                tracts[doubted, run, year] = region.tract_households(stock)
                if not doubted:
                    blocks[year] += np.vstack(stock) / runs
                    unplaced[year] += homeless / runs
    mean, doubted_mean = tracts.mean(axis=1)
    scaled = np.divide(mean * tracts[1], doubted_mean, out=tracts[0].copy(), where=doubted_mean > 0)
    return Outlook(mean, scaled, blocks, unplaced, float((tracts[0, :, -1] < tracts[0, :, 0]).mean()))
