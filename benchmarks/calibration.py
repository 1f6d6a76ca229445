"""Screening beside SALib on the plain NumPy model, then the fits over five synthetic cities.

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


if __name__ == "__main__":
    first = int(sys.argv[1]) if sys.argv[1:] else 1
    screening(first)
    fits(range(first, first + 5))
