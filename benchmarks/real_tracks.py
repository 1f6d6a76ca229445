"""Forecasts of real people seen every 2 s, beside a tuned constant-velocity Kalman filter.

python benchmarks/real_tracks.py [FOLDER]   # the track files; default ../shared/data/tracks
"""

import sys
import tempfile
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

SCENES = ("grand_central.csv", "crowds_zara01.txt", "students003.txt")
UCY_FRAME_RATE = 25


class Outcome(NamedTuple):
    forecast: float
    constant_velocity: float
    last_seen: float
    free_run: float
    coverage: float


def as_csv(path: Path, folder: Path) -> Path:
    if path.suffix == ".csv":
        return path
    rows = pd.read_csv(path, sep="\t", names=["time", "id", "x", "y"])
    rows.assign(time=rows.time / UCY_FRAME_RATE).to_csv(folder / f"{path.stem}.csv", index=False)
    return folder / f"{path.stem}.csv"


def constant_velocity_error(frames: list[tuple[float, np.ndarray, np.ndarray]]) -> float:
    """The least mean forecast error over a grid of tunings, chosen on these very frames.

    Only ratios of variances matter, so a reading's is 1. Velocity changes all the time, or only at readings.
    """
    grid = product(np.logspace(-2, 5, 22), np.logspace(-1, 6, 15), (False, True))
    acceleration, first_velocity, stepwise = np.array(list(grid)).T
    tracks, total, cases = {}, 0, 0
    for time, ids, places in frames:
        for person, place in zip(ids, places[:, :, None], strict=True):
            if person not in tracks:
                tracks[person] = time, place, 0.0, 1.0, 0.0, first_velocity
                continue
            last, position, velocity, pp, pv, vv = tracks[person]
            gap = time - last
            position = position + gap * velocity
            pp = pp + 2 * gap * pv + gap**2 * vv + acceleration * gap**3 / np.where(stepwise, 1, 3)
            pv = pv + gap * vv + acceleration * gap**2 / np.where(stepwise, 1, 2)
            vv = vv + acceleration * gap
            miss = place - position
            total, cases = total + np.linalg.norm(miss, axis=0), cases + 1
            position, velocity = position + pp / (pp + 1) * miss, velocity + pv / (pp + 1) * miss
            tracks[person] = time, position, velocity, pp / (pp + 1), pv / (pp + 1), vv - pv**2 / (pp + 1)
    return float(np.min(total) / cases)


def replay(path: Path, settings: dict | None = None) -> Outcome:
    """Both filters are given, and scored on, the same rows."""
    experiment = Experiment(Scenario.load("station", {"data.every": 2, **(settings or {})}, [path]))
    frames = []
    for moment in experiment:
        if moment.updates and moment.newcomers:
            for rows in (*moment.observations, moment.newcomers):
                frames.append((moment.clock, moment.ensemble.ids[rows.slots], rows.values))
    scores = experiment.scores()
    others = (scores[name] for name in ("error.observations", "error.free_run", "coverage90"))
    return Outcome(scores["error.forecast"], constant_velocity_error(frames), *others)


def main(folder: str = "../shared/data/tracks") -> None:
    print("| Scene | Forecast | Constant velocity | Gain | Last seen | No data | Coverage |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for scene in SCENES:
            ours, rival, last_seen, free_run, coverage = replay(as_csv(Path(folder, scene), Path(scratch)))
            errors = f"{ours:.3f} m | {rival:.3f} m | {1 - ours / rival:.0%} | {last_seen:.2f} m"
            print(f"| `{scene}` | {errors} | {free_run:.2f} m | {coverage:.0%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
