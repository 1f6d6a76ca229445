"""How long 5 million rows take to be ready to replay, beside pandas' own read_csv."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from dust_engine.replay import Replay
from dust_engine.scenario import Scenario

ROWS, PRESENT, STAY, REPEATS = 5_000_000, 500, 200, 3


def walkers() -> pd.DataFrame:
    """500 people at a time, 5 frames a second, each staying for 40 s."""
    frame, seat = np.divmod(np.arange(ROWS), PRESENT)
    turn, age = np.divmod(frame + seat, STAY)
    ids = turn * PRESENT + seat
    starts = np.random.default_rng(1).uniform(0, 50, (ids.max() + 1, 2))
    x, y = (starts[ids] + 0.18 * age[:, None]).round(3).T
    return pd.DataFrame({"time": frame / 5, "id": ids, "x": x, "y": y})


def seconds(job: Callable[[], object]) -> tuple[float, float]:
    """The least wall time and CPU time."""
    taken = []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        taken.append((time.perf_counter() - wall, time.process_time() - cpu))
    return tuple(np.min(taken, axis=0))


def load(path: Path) -> Replay:
    scenario = Scenario.load(data=[path])
    return Replay(scenario, scenario.model.read(scenario.files, scenario.data))


def main() -> None:
    rows = walkers()
    tables = {
        "CSV in order of time": rows,
        "CSV in order of id": rows.sort_values("id", kind="stable"),
        "CSV with quoted ids": rows.assign(id="p" + rows["id"].astype("str")),
        "CSV of detections": rows.drop(columns="id"),
    }
    print("| File | DustLab, s (CPU) | read_csv, s (CPU) | Ratio (CPU) |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tracks.csv")
        for name, table in tables.items():
            plain = csv.WriteOptions(quoting_header="none")
            csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, plain)
            ours, theirs = seconds(partial(load, path)), seconds(partial(pd.read_csv, path))
            ratios = np.divide(ours, theirs)
            print(f"| {name} | " + " | ".join(f"{a:.2f} ({b:.2f})" for a, b in (ours, theirs, ratios)) + " |")
        rows.to_parquet(path := path.with_suffix(".parquet"))
        print("| Parquet | {:.2f} ({:.2f}) | | |".format(*seconds(partial(load, path))))


if __name__ == "__main__":
    main()
