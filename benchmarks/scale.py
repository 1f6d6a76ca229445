"""Time and memory of a whole tick (truth, both ensembles, update and scores) as the crowd grows.

python benchmarks/scale.py     # Linux or macOS
"""

import multiprocessing
import resource
import sys
import time

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

ALIKE = {"filter.name": "enkf", "filter.members": 16, "run.ticks": 50}
RUNS = [
    ("station-10k", ALIKE),
    ("station-100k", ALIKE),
    ("station-10k", {"run.ticks": 50}),
    ("station-million", {"run.ticks": 20}),
]


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(preset: str, settings: dict) -> str:
    scenario = Scenario.load(preset, settings)
    Experiment(scenario.changed({"model.agents": 500, "run.ticks": 30})).run()  # loads the kernels
    before, experiment = peak_bytes(), Experiment(scenario)
    cpu, wall, ticks = time.process_time(), time.perf_counter(), scenario.run.ticks
    coverage = experiment.run()["coverage90"]
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    people, members = scenario.model.agents, scenario.filter.members
    size = f"{people:,} | {members} | `{scenario.names['filter']}`"
    sizes = (peak_bytes() - before, peak_bytes(), 500e6 + 100 * people * members)
    memory = " | ".join(f"{size / 1e6:,.0f}" for size in sizes)
    return f"| {size} | {1000 * cpu / ticks:,.0f} | {ticks / wall:.1f} | {memory} | {coverage:.0%} |"


if __name__ == "__main__":
    print("| People | Members | Filter | CPU ms a tick | Ticks/s | MB added | Peak | Allowed | Coverage |")
    print("|---" * 9 + "|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh_processes:
        for run in RUNS:
            print(fresh_processes.apply(measure, run), flush=True)
