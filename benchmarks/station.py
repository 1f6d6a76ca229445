"""How well the filters follow simulated crowds.

python benchmarks/station.py
"""

import numpy as np

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

ERRORS = ("error.free_run", "error.analysis", "error.observations", "error.analysis_observed")
UNSEEN = ("crowd.unseen.free_run", "crowd.unseen.analysis", *ERRORS[2:])
GLOBAL = {"filter.name": "pf", "filter.members": 10_000}
RUNS = [  # preset, settings, seeds, scores
    ("station-paper", {}, 10, ERRORS),
    *(
        ("station-paper", GLOBAL | {"filter.jitter": jitter}, 10, ERRORS)
        for jitter in (0, 0.3, 0.6, 0.9, 1.3, 2)
    ),
    ("station", {}, 3, ERRORS),
    ("station-1000", {}, 3, ERRORS),
    ("station-1000", {"filter.name": "enkf"}, 3, ERRORS),
    ("station-detections", {"run.ticks": 600}, 3, ERRORS),
    ("station-counts", {}, 5, UNSEEN),
]


def scores(preset: str, settings: dict) -> dict:
    experiment = Experiment(Scenario.load(preset, settings))
    experiment.run()
    return experiment.scores()


if __name__ == "__main__":
    print("| Preset | Settings | Seeds | No data | Filter | Data alone | Filter, same cases | `coverage90` |")
    print("|---" * 8 + "|")
    for preset, settings, seeds, names in RUNS:
        runs = [scores(preset, settings | {"run.seed": seed + 1}) for seed in range(seeds)]
        *errors, coverage = np.median(
            [[run[name] for name in (*names, "coverage90")] for run in runs], axis=0
        )
        changed = ", ".join(f"{key.partition('.')[2]} {value}" for key, value in settings.items())
        figures = " | ".join(f"{error:.2f}" for error in errors)
        print(f"| `{preset}` | {changed} | {seeds} | {figures} | {coverage:.0%} |", flush=True)
