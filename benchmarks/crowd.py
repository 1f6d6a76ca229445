"""The station's kernel inside real runs, beside JuPedSim's collision-free speed model.

python benchmarks/crowd.py [PYTHON]     # JuPedSim has no build for 3.15, so the default is python3.14
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from peers import peer_python

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

ROUNDS = 3
JUPEDSIM = "jupedsim==1.4.2"
RUNS = [
    ("station-paper", {"filter.members": 1000}),
    ("station-1000", {}),
    ("station-10k", {"run.ticks": 200}),
    ("station-100k", {"run.ticks": 40, "filter.name": "none", "filter.members": 1}),
]


def compare_rates(python: Path) -> None:
    print("| Run | Members | DustLab | JuPedSim | Ratio | `coverage90` |\n|---|---|---|---|---|---|")
    for preset, settings in RUNS:
        scenario = Scenario.load(preset, {"run.threads": 1, **settings})
        command = [python, Path(__file__).with_name("jupedsim_crowd.py"), str(scenario.model.agents)]
        ours, theirs = [], []
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
            for _ in range(ROUNDS):
                print(file=peer.stdin, flush=True)
                theirs.append(float(peer.stdout.readline()))
                summary = Experiment(scenario).run()
                ours.append(summary["agent_steps"] / summary["seconds"]["step"])
        rates = f"{max(ours) / 1e6:.0f} | {max(theirs) / 1e6:.2f} | {max(ours) / max(theirs):.0f}×"
        coverage = f"{summary['coverage90']:.0%}" if scenario.filter.assimilates else "no filter"
        print(f"| `{preset}` | {scenario.filter.members:,} | {rates} | {coverage} |", flush=True)
    print(f"\nMillion active agent-steps per CPU second, the best of {ROUNDS} alternating rounds.\n")


def compare_threads() -> None:
    """Wall time of the filtered ensemble's own steps, from each reading to the next."""
    print("| Run | Two threads against one | Identical |\n|---|---|---|")
    for preset, settings in RUNS[:2]:
        experiment = Experiment(Scenario.load(preset, settings))
        interval, seconds, identical = experiment.scenario.sensors["sensor"].interval, {1: 0.0, 2: 0.0}, True
        for moment in experiment:
            ends = {}
            for threads in seconds:
                times = []
                for _ in range(ROUNDS):
                    ends[threads] = state = moment.ensemble.copy()
                    started = time.perf_counter()
                    experiment.model.step(state, moment.time + interval, threads)
                    times.append(time.perf_counter() - started)
                seconds[threads] += min(times)
            identical &= np.array_equal(ends[1].agents, ends[2].agents)
        print(f"| `{preset}` | {seconds[1] / seconds[2]:.2f}× | {'yes' if identical else 'NO'} |")


if __name__ == "__main__":
    compare_rates(peer_python(sys.argv[1] if sys.argv[1:] else "python3.14", JUPEDSIM))
    compare_threads()
