"""Screening beside SALib on the plain NumPy model, then fits and live runs over five cities and seeds.

Usage: python benchmarks/calibration.py [first city]
"""

import sys
import time

import land_use_numpy
import numpy as np
import pandas as pd
from SALib.analyze import sobol as analysis
from SALib.sample import sobol as sampling

import dustlab
from dust_engine.analyses.sensitivity import Sensitivity
from dust_engine.calibration import posing

SAMPLES, TIMED_SOLVES = 256, 1500


def screening(number):
    search = posing.pose(dustlab.Scenario.load("land-use", {"model.city": number}), ())
    Sensitivity(samples=16).screen(search)
    started = time.perf_counter()
    Sensitivity(samples=SAMPLES).screen(search)
    ours = time.perf_counter() - started

    city, observed = search.problem.base.city, search.cells.observed
    problem = {"num_vars": len(search), "names": list(city.parameters), "bounds": city.bounds.T.tolist()}
    started = time.perf_counter()
    sets = sampling.sample(problem, SAMPLES, calc_second_order=False, seed=1)
    sampled = time.perf_counter()
    timed = sets[np.linspace(0, len(sets) - 1, TIMED_SOLVES).astype(int)]
    misfits = [np.linalg.norm(land_use_numpy.solve(city, one)[0][city.cells] - observed) for one in timed]
    solved = time.perf_counter()
    analysis.analyze(problem, np.resize(misfits, len(sets)), calc_second_order=False, seed=1)
    theirs = time.perf_counter() - started + (solved - sampled) * (len(sets) / TIMED_SOLVES - 1)
    print(
        f"Screening, {len(sets):,} solves: DustLab {ours:.2f} s, SALib and NumPy {theirs:.1f} s "
        f"(scaled up from {TIMED_SOLVES:,} solves): {theirs / ours:.1f} times as fast"
    )


def fits(cities):
    rows = {}
    for number in cities:
        started = time.perf_counter()
        found = dustlab.analyse("calibrate", "land-use", {"model.city": number, "run.seed": number}).summary
        rows[number] = {method: errors["held_out"] for method, errors in found["error"].items()}
        rows[number]["seconds"] = time.perf_counter() - started
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print("Held-out error by city", table.round(4), sep="\n")


def live(cities):
    print("| Density | No data | Filter | Data alone | Filter, same cases | Coverage |\n" + "|---" * 6 + "|")
    for density in 0.2, 1:
        runs = [
            dustlab.run("land-use", {"model.city": n, "run.seed": n, "sensor.density": density}).summary
            for n in cities
        ]
        keys = "free_run", "analysis", "observations", "analysis_observed"
        errors = " | ".join(f"{np.mean([run['error'][key] for run in runs]):.3f}" for key in keys)
        covered = [run["coverage90"] for run in runs]
        print(f"| {density} | {errors} | {min(covered):.0%}–{max(covered):.0%} |")


def recovery(seeds):
    print(
        "| Model | Parameter | Unfitted miss | Fitted miss | Truth in the 90% interval |\n" + "|---" * 5 + "|"
    )
    for model in "station", "bus":
        fits = [
            dustlab.analyse("calibrate", model, {"run.seed": seed}).summary["parameters"] for seed in seeds
        ]
        for name in fits[0]:
            rows = pd.DataFrame(fit[name] for fit in fits)
            misses = " | ".join(
                f"{(rows[key] - rows.truth).abs().mean():.2g}" for key in ("unfitted", "fitted")
            )
            held = rows.truth.between(rows.low, rows.high).sum()
            print(f"| {model} | `{name}` | {misses} | {held} of {len(rows)} |")


if __name__ == "__main__":
    first = int(sys.argv[1]) if sys.argv[1:] else 1
    screening(first)
    for measure in fits, live, recovery:
        measure(range(first, first + 5))
