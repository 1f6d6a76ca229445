"""The Lorenz table, and whole runs timed beside DAPPER's on the same set-ups.

    python benchmarks/filters.py                 # accuracy, then speed
    python benchmarks/filters.py --only speed

DAPPER is installed from PyPI into an environment of its own in the
user's cache. Both sides simulate the truth and the readings, assimilate and score, on one thread.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from peers import peer_python

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

DAPPER = "dapper==1.8.1"
CYCLES, REPEATS, SEEDS = 1000, 3, range(1, 6)


class Row(NamedTuple):
    title: str
    preset: str
    settings: dict[str, Any]
    stated: float
    dapper: str = ""  # the same filter in DAPPER, for the rows that are timed


def enkf(method: str, members: int, inflation: float) -> dict[str, Any]:
    return {"filter.method": method, "filter.members": members, "filter.inflation": inflation}


ROWS = (
    Row("63, EnKF perturbed, 100", "lorenz63", enkf("perturbed", 100, 1.01), 0.56),
    Row("63, EnKF square root, 10", "lorenz63", enkf("square-root", 10, 1.02), 0.60),
    Row("63, particle filter, 800", "lorenz63-pf", {}, 0.28, "PartFilt(N=800, reg=0.9, NER=0.2)"),
    Row(
        "96, EnKF perturbed, 40",
        "lorenz96",
        enkf("perturbed", 40, 1.06),
        0.22,
        "EnKF('PertObs', N=40, infl=1.06)",
    ),
    Row(
        "96, EnKF square root, 24",
        "lorenz96",
        enkf("square-root", 24, 1.013),
        0.18,
        "EnKF('Sqrt', N=24, infl=1.013, rot=True)",
    ),
    Row("96, LETKF, 7", "lorenz96-letkf", {}, 0.22, "LETKF(N=7, infl=1.04, rot=True, loc_rad=4)"),
    Row("96, no localisation, 7 (fails)", "lorenz96-unlocalised", {}, 4.7),
    Row("96, particle filter, 100 (fails)", "lorenz96-pf", {}, 5.3),
)

DAPPER_RUN = """
import json, time
import dapper, dapper.da_methods as methods, dapper.tools.progressbar as progress
from dapper.mods.{module} import HMM
progress.disable_progbar = True
HMM.tseq.Ko = {cycles} - 1
dapper.set_seed({seed})
started = time.process_time()
experiment = methods.{method}
experiment.assimilate(HMM, *HMM.simulate(), liveplots=False)
experiment.stats.average_in_time()
print(json.dumps([time.process_time() - started, experiment.avrgs.err.rms.a.val]))
"""


def ours(row: Row, cycles: int, seed: int) -> tuple[float, dict[str, Any]]:
    scenario = Scenario.load(row.preset, row.settings | {"run.seed": seed, "run.threads": 1})
    scenario = scenario.changed({"run.ticks": cycles * scenario.sensors["sensor"].interval})
    started = time.process_time()
    summary = Experiment(scenario).run()
    return time.process_time() - started, summary


def theirs(python: Path, row: Row, seed: int) -> list[float]:
    module = "Lorenz63.sakov2012" if "63" in row.preset else "Lorenz96.sakov2008"
    script = DAPPER_RUN.format(module=module, cycles=CYCLES, seed=seed, method=row.dapper)
    environment = os.environ | {"MPLBACKEND": "agg", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [python, "-Wignore", "-c", script], env=environment, stdin=subprocess.DEVNULL, text=True
    )
    return json.loads(output.splitlines()[-1])


def accuracy() -> None:
    print("| Lorenz model, filter, members | Stated | Median error | Range over 5 seeds | Spread |")
    print("|---|---|---|---|---|")
    for row in ROWS:
        runs = [ours(row, 4 * CYCLES, seed)[1] for seed in SEEDS]
        errors = [run["error"]["analysis"] for run in runs]
        spread = statistics.median(run["spread"] for run in runs)
        figures = f"{statistics.median(errors):.3f} | {min(errors):.3f}–{max(errors):.3f} | {spread:.2f}"
        print(f"| {row.title} | {row.stated:.2f} | {figures} |", flush=True)
    print()


def speed(python: Path) -> None:
    print(
        "| Lorenz model, filter, members | DAPPER, s | DustLab, s | Times as fast | Their error | Our error |"
    )
    print("|---|---|---|---|---|---|")
    for row in (row for row in ROWS if row.dapper):
        ours(row, 50, 1)  # compile
        pairs = [(theirs(python, row, seed), ours(row, CYCLES, seed)) for seed in SEEDS[:REPEATS]]
        runs = [(slow, fast, error, run["error"]["analysis"]) for (slow, error), (fast, run) in pairs]
        slow, fast, their_error, our_error = map(statistics.median, zip(*runs, strict=True))
        figures = f"{slow:.2f} | {fast:.3f} | {slow / fast:.1f} | {their_error:.2f} | {our_error:.2f}"
        print(f"| {row.title} | {figures} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=("accuracy", "speed"))
    parser.add_argument("--python", default=sys.executable, help="the Python for DAPPER's environment")
    arguments = parser.parse_args()
    if arguments.only != "speed":
        accuracy()
    if arguments.only != "accuracy":
        speed(peer_python(arguments.python, DAPPER))
