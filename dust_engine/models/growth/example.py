"""The made-up region as a person would have it: records of its past, and what then happened."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd

from dust_engine.models.growth.dynamics import GrowthDynamics
from dust_engine.models.growth.made_up import made_up
from dust_engine.models.growth.region import Records, Year
from dust_engine.models.growth.simulation import Simulator
from dust_engine.randomness import generator, stream_key

YEARS = 10


def made_up_records(truth: GrowthDynamics, seed: int, years: int = YEARS) -> Records:
    """After the base year each tract has a hidden appeal, which no forecaster is told."""
    region, past = made_up(truth.households, truth.region, tuple(truth.typed_coefficients.items()))
    ahead = range(region.year + 1, region.year + years + 1)
    simulator = Simulator(region, truth.behaviour, truth.growth, truth.vacancy)
    key = stream_key(seed, "truth")
    appeal = truth.appeal_spread * generator(key, "appeal").standard_normal(len(region.tracts))
    future = simulator.years(years, key, appeal)
    observed = {
        year: 1.0 * region.tract_households(stock) for year, (stock, _) in zip(ahead, future, strict=True)
    }
    controls = {year: region.control(year, truth.growth) for year in (region.year, *ahead)}
    moves, projects = np.sum([(len(year.moves), len(year.projects)) for year in past], axis=0)
    note = (
        f"The region is simulated: {len(region.blocks):,} blocks, with {moves:,} moves "
        f"and {projects:,} building projects in the {len(past)} years to {region.year}."
    )
    return Records(replace(region, controls=controls), past, True, observed=observed, notes=[note])


def block_tables(records: Records) -> dict[str, pd.DataFrame]:
    region, stock = records.region, records.region.stock
    blocks = {"block": region.blocks, "tract": region.tracts[region.tract_of], "year": region.year}
    blocks |= {"x": region.places[:, 0], "y": region.places[:, 1], "units": stock.dwellings}
    blocks |= {"capacity": region.capacity, "price": np.exp(stock.log_price), **region.covariates}
    homes = zip(region.segments, stock.households, strict=True)
    parts = {
        "blocks": [blocks],
        "households": [{"block": region.blocks, "segment": name, "count": counts} for name, counts in homes],
        "controls": [
            {"year": year, "segment": region.segments, "total": totals}
            for year, totals in region.controls.items()
        ],
        "moves": [_moves(year, records) for year in records.past],
        "projects": [
            {
                "year": year.number, "order": np.arange(len(year.projects)) + 1,
                "block": region.blocks[year.projects[:, 0]], "units": year.projects[:, 1],
            }
            for year in records.past
        ],
        "prices": [
            {"year": year.number - 1, "block": region.blocks, "price": np.exp(year.start.log_price)}
            for year in records.past
        ],
        "observations": [
            {"year": year, "tract": region.tracts, "households": counts.astype(int)}
            for year, counts in records.observed.items()
        ],
    }  # fmt: skip
    return {name: pd.concat(map(pd.DataFrame, rows)).round(6) for name, rows in parts.items()}


def zone_table(truth: GrowthDynamics, seed: int) -> pd.DataFrame:
    """Tract totals at three dates, ten years apart, with covariates."""
    records = made_up_records(truth, seed, 2 * YEARS)
    region, sizes = records.region, np.bincount(records.region.tract_of)
    totals = {region.year: region.tract_households(region.stock), **records.observed}
    return pd.DataFrame({
        "zone": region.tracts, "x": region.tract_places[:, 0], "y": region.tract_places[:, 1],
        **{f"households{year}": totals[year].astype(int) for year in list(totals)[::YEARS]},
        "capacity": region.by_tract(region.capacity),
        **{name: region.by_tract(values) / sizes for name, values in region.covariates.items()},
    }).round(6)  # fmt: skip


def example_files(truth: GrowthDynamics, seed: int) -> dict[str, bytes]:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        for name, table in block_tables(made_up_records(truth, seed)).items():
            files.writestr(f"{name}.csv", table.to_csv(index=False))
    zones = zone_table(truth, seed).to_csv(index=False).encode()
    return {"example-blocks.zip": archive.getvalue(), "example-zones.csv": zones}


def _moves(year: Year, records: Records) -> dict[str, object]:
    """Seekers of one segment are alike, so any of them may be given any of the homes that were left."""
    names, rng = np.append(records.region.blocks, ""), generator("origins", year.number)
    rows = np.column_stack([year.moves[:, 0], np.full(len(year.moves), -1), year.moves[:, 1]])
    for segment, (vacated, removed) in enumerate(zip(year.vacated, year.removed, strict=True)):
        movers, leavers = (np.repeat(np.arange(len(vacated)), counts) for counts in (vacated, removed))
        placed = rng.permutation(np.flatnonzero(year.moves[:, 0] == segment))[: len(movers)]
        rows[placed, 1], leavers = movers[: len(placed)], np.append(leavers, movers[len(placed) :])
        rows = np.vstack([rows, np.column_stack(np.broadcast_arrays(segment, leavers, -1))])
    return {
        "year": year.number, "order": np.arange(len(rows)) + 1,
        "segment": np.array(records.region.segments)[rows[:, 0]],
        "from_block": names[rows[:, 1]], "to_block": names[rows[:, 2]],
    }  # fmt: skip
