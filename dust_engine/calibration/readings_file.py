"""A table of readings, for a model with no reader of its own: time, id, and a column for each quantity."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dust_engine.calibration.free_runs import (
    LEAST_FRAMES,
    MOST_FRAMES,
    MOST_SLOTS,
    fixed_agents,
    series_problem,
)
from dust_engine.calibration.from_settings import SettingsProblem, Tunable
from dust_engine.data.header import Column
from dust_engine.data.table import read_table
from dust_engine.errors import InputError

MOST_TICKS = 100_000


def readings_problem(tunable: Tunable, files: Sequence[Path]) -> SettingsProblem:
    """Time is the model's own, from 0 at its start. Ids number its agents, from 0 or from 1."""
    model, noise = tunable.scenario.model, tunable.scenario.sensors["sensor"].noise
    if len(files) > 1:
        raise InputError(f"This model is fitted to one table, of time, id and {', '.join(model.quantities)}.")
    if model.slots > MOST_SLOTS:
        raise InputError(f"{model.slots:,} agents is past calibration's limit of {MOST_SLOTS:,}.")
    columns = {
        "time": Column(("time", "t"), numeric=True),
        "id": Column(("id", "agent"), required=model.slots > 1, numeric=True),
    }
    table = read_table(
        files[0], columns | {f"#{name}": Column((name,), numeric=True) for name in model.quantities}
    )
    times, *quantities = table.numbers("time", *(f"#{name}" for name in model.quantities))
    ids = table.numbers("id")[0] if "id" in table.cells else np.zeros(len(times))
    table.refuse("time", ~(times >= 0), "must be a time from 0, the model's start.")
    ticks = np.round(times / model.tick_length)
    table.refuse(
        "time", ticks > MOST_TICKS, f"is past the limit of {MOST_TICKS:,} ticks from the model's start."
    )
    off_tick = np.abs(times / model.tick_length - ticks) > 0.01
    table.refuse("time", off_tick, f"is not a whole number of the model's ticks of {model.tick_length:g}.")
    slots = ids - (first := int((ids == model.slots).any()))
    if "id" in table.cells:
        strange = ~np.isin(slots, np.arange(model.slots))
        table.refuse("id", strange, f"is not an agent's number, from {first} to {model.slots - 1 + first}.")
    table.refuse(
        "time", pd.DataFrame({"t": ticks, "id": slots}).duplicated(), "is given twice for one agent."
    )

    all_ticks, frames = np.unique(ticks.astype(int), return_inverse=True)
    if len(all_ticks) < LEAST_FRAMES:
        raise InputError(
            f"{table.name} has {len(all_ticks)} times. Calibration needs {LEAST_FRAMES} or more."
        )
    ticks, used = all_ticks[:MOST_FRAMES], frames < MOST_FRAMES
    data = np.full((len(ticks), model.slots, len(quantities)), np.nan)
    data[frames[used], slots[used].astype(int)] = np.column_stack(quantities)[used]
    data[np.isnan(data).any(axis=2)] = np.nan
    if np.isnan(data).all():
        raise InputError(f"{table.name} has no readings.")
    problem = series_problem(
        tunable, fixed_agents(tunable, ticks, ~np.isnan(data), noise, {}), data, ticks, None, {}
    )
    problem.notes += [
        f"{table.name}: the first {len(ticks):,} of {len(all_ticks):,} times were used. "
        f"Ids count from {first}.",
        *(
            [f"Readings are taken to have an error of {noise:g} (sensor.noise)."]
            if problem.fitting.simulate
            else []
        ),
        *table.notes,
    ]
    return problem
