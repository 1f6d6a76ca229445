"""The bus model against BusSim, the filter against no data, and real arrivals against the timetable.

Usage: python benchmarks/bus.py [FOLDER OF REAL DATA]
"""

import csv
import sys
import time
from pathlib import Path

import numpy as np

from dust_engine.experiment import Experiment
from dust_engine.models.bus import Bus
from dust_engine.scenario import Scenario

DATA = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared" / "data"
ROUTES = {"WMATA D40": ("wmata", "D40"), "WMATA D96": ("wmata", "D96"), "CapMetro 801": ("capmetro", "")}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*headings: str) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def journeys(model: Bus, redrawn: bool) -> tuple[float, float]:
    """Over 40 runs of the first ten buses: seconds to 30 km, and the headways' sd at 20 km."""
    results, rng = [], np.random.default_rng(1)
    for key in range(40):
        truth = model.truth(key)
        for tick in range(1, 751):
            if redrawn:
                truth.shared[: model.stops - 1, 0] = rng.uniform(0.5, model.max_demand, model.stops - 1)
            model.step(truth, tick)
        seconds = truth["served_16"][:10, 0] - model.headway * np.arange(10)
        results.append((seconds.mean(), np.diff(np.sort(truth["served_11"][:10, 0])).std()))
    return tuple(np.mean(results, axis=0))


def against_bussim() -> None:
    header("`max_demand`", "Drift", "Journey", "BusSim", "Headway sd", "With rates redrawn", "BusSim")
    with (DATA / "reference" / "bussim.csv").open() as file:
        for demand, drift, _, journey, _, spread, _ in (
            map(float, line) for line in list(csv.reader(file))[1:]
        ):
            model = Bus(max_demand=demand, drift=drift)
            ours, redrawn = journeys(model, False), journeys(model, True)
            own = f"{ours[0]:,.0f} s ({ours[0] / journey - 1:+.1%})"
            spreads = (f"{value:.0f} s" for value in (ours[1], redrawn[1], spread))
            row(f"{demand:g}", f"{drift:g}%", own, f"{journey:,.0f} s", *spreads)


def twins() -> None:
    header("`max_demand`", "No data", "Forecast", "Ratio (worst seed)", "GPS alone", "Analysis", "Coverage")
    for demand in 0.5, 2, 4.5:
        results = []
        for seed in range(1, 11):
            scenario = Scenario.load("bus", {"model.max_demand": demand, "run.seed": seed, "run.threads": 1})
            summary = Experiment(scenario).run()
            errors = [summary["error"][name] for name in ("free_run", "forecast", "observations", "analysis")]
            results.append([*errors, summary["coverage90"]])
        free, forecast, alone, analysis, coverage = np.mean(results, axis=0)
        ratio = f"{forecast / free:.3f} ({max(one[1] / one[0] for one in results):.3f})"
        row(
            demand,
            f"{free:.0f} m",
            f"{forecast:.1f} m",
            ratio,
            f"{alone:.1f} m",
            f"{analysis:.1f} m",
            f"{coverage:.0%}",
        )


def replays() -> None:
    header(
        "Route",
        "Cases",
        "Timetable + delay",
        "Forecast",
        "Gain",
        "Coverage",
        "Hours",
        "Read",
        "Replay",
        "Fixes/s",
    )
    for name, (folder, route) in ROUTES.items():
        scenario = Scenario.load("bus", {"data.route": route, "run.threads": 1}, [DATA / "bus" / folder])
        list(Experiment(scenario).advance(60))  # so that compiling and importing are not timed
        started = time.process_time()
        experiment = Experiment(scenario)
        read = time.process_time()
        summary = experiment.run()
        seconds, error = time.process_time() - read, summary["error"]
        row(
            name, f"{summary['arrival_cases']:,}", f"{error['baseline']:.1f} s", f"{error['arrival']:.1f} s",
            f"{1 - error['arrival'] / error['baseline']:.1%}", f"{summary['arrival_coverage90']:.0%}",
            f"{summary['ticks'] * experiment.model.tick_length / 3600:.1f}", f"{read - started:.1f} s",
            f"{seconds:.1f} s", f"{summary['readings'] / seconds:,.0f}",
        )  # fmt: skip


if __name__ == "__main__":
    twins()
    if DATA.is_dir():
        against_bussim()
        replays()
    else:
        print(f"\nThe other tables need the real data, which is not in {DATA}.")
