"""Evacuation: how well a fit recovers a simulated survey, and how good the live forecast is.

Usage: python benchmarks/evacuation.py [recovery | live]
"""

import sys
import time

import numpy as np

from dust_engine.choice.fit import Z95
from dust_engine.experiment import Experiment
from dust_engine.models.evacuation import Evacuation, kernel
from dust_engine.models.evacuation.estimation import estimate_classes
from dust_engine.models.evacuation.survey import simulated_survey
from dust_engine.randomness import generator
from dust_engine.scenario import Scenario

ONE_CLASS = "1, -1, -1.5, -1.5, -2, 0.9"


def fits(truth, people, surveys):
    for seed in range(1, surveys + 1):
        survey = simulated_survey(truth, people, generator(seed, "survey"))
        started = time.process_time()
        best, tried = estimate_classes(survey, seed=seed)
        yield survey, best, tried, time.process_time() - started


def recovery():
    truth = Evacuation().behaviour
    true = np.array(
        [*truth.values[0, : kernel.DISCOUNT], *truth.values[:, kernel.LATE :].ravel(), np.log(4 / 6)]
    )
    print("| People | Surveys | Shared | Effects | Memory | Share | Classified | Covered | BIC: 2 | CPU s |")
    print("|---|---|---|---|---|---|---|---|---|---|")
    for people, surveys in (2000, 10), (252, 20):
        runs = list(fits(truth, people, surveys))
        two = [tried[1] for _, _, tried, _ in runs]
        misses = np.sqrt(np.mean([(one.behaviour.values - truth.values) ** 2 for one in two], axis=0))
        parts = misses[0, : kernel.DISCOUNT], misses[:, kernel.LATE : kernel.MEMORY], misses[:, kernel.MEMORY]
        share = np.sqrt(np.mean([(one.fit.shares[0] - truth.shares[0]) ** 2 for one in two]))
        right = [
            one.fit.memberships.argmax(axis=1) == run[0].classes for one, run in zip(two, runs, strict=True)
        ]
        scores = np.abs([(one.fit.values - true) / one.fit.errors for one in two])
        ranges = " | ".join(f"{part.min():.2f}–{part.max():.2f}" for part in parts)
        print(
            f"| {people:,} | {surveys} | {ranges} | "
            f"{share:.2f} | {np.mean(right):.0%} | {np.mean(scores[np.isfinite(scores)] < Z95):.0%} | "
            f"{sum(run[1].classes == 2 for run in runs)} | {np.median([run[3] for run in runs]):.1f} |"
        )
    alike = Evacuation(classes=ONE_CLASS).behaviour
    picked = [best.classes for people in (252, 2000) for _, best, _, _ in fits(alike, people, 4)]
    print(f"\nClasses that BIC finds in surveys of one class: {picked}")


def live(events=50):
    print("| Density | No data | After 24 h | After 36 h | Final number in 90% band | Arrivals in 90% band |")
    print("|---|---|---|---|---|---|")
    for density in 1, 0.5, 0.1:
        errors, summaries = [], []
        for seed in range(1, events + 1):
            run = Experiment(Scenario.load("evacuation", {"sensor.density": density, "run.seed": seed}))
            marks = [(one.score("error.at_home_free_run"), one.score("error.at_home")) for one in run]
            errors.append((marks[23][0], marks[23][1], marks[35][1]))
            summaries.append(run.summary())
        rmse = " | ".join(f"{value:.0f}" for value in np.sqrt(np.mean(np.square(errors), axis=0)))
        final, hourly = (
            np.mean([one[name] for one in summaries]) for name in ("coverage90_at_home", "coverage90")
        )
        print(f"| {density} | {rmse} | {final:.0%} | {hourly:.0%} |")
        if density == 1:
            names = "analysis", "free_run", "observations"
            arrivals = {
                name: round(float(np.mean([one["error"][name] for one in summaries])), 2) for name in names
            }
            covered = [one["coverage90"] for one in summaries]
    print(f"\nArrivals at density 1: {arrivals}; coverage of a run {min(covered):.0%}–{max(covered):.0%}")


if __name__ == "__main__":
    {"recovery": recovery, "live": live}[sys.argv[1] if sys.argv[1:] else "recovery"]()
