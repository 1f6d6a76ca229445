"""Footfall on real counts: accuracy, switched-off cameras and replay rates; and the twin over five seeds.

python benchmarks/footfall.py [FOLDER of the Leeds files]
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from dust_engine.experiment import Experiment
from dust_engine.scenario import Change, Scenario

LEEDS = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared/data/footfall"
ONE_THREAD = {"run.threads": 1}


def scenarios():
    if LEEDS.is_dir():
        for path in sorted(LEEDS.glob("leeds_2*.csv")):
            yield path.name, Scenario.load("footfall", ONE_THREAD, [path])
        yield "Leeds, all files", Scenario.load("footfall", ONE_THREAD, sorted(LEEDS.glob("leeds_*.csv")))
    yield "Auckland 2024", Scenario.load("footfall-auckland", ONE_THREAD)


def fitted_once(recording, split):
    """The baseline again, written apart from the product's: fitted to the rows before `split` and frozen."""
    rows = pd.DataFrame(
        {"hour": recording.times // 3600, "id": recording.ids, "count": recording.values[:, 0]}
    )
    counts = rows.pivot(index="hour", columns="id", values="count")
    counts = counts.reindex(np.arange(counts.index[0], counts.index[-1] + 1))
    early = counts.index < split // 3600
    means = counts[early].groupby(counts.index[early] % 168).mean()
    residuals = counts - means.loc[counts.index % 168].to_numpy()
    before = residuals.shift().fillna(0)
    share = (residuals * before)[early].sum() / (before**2)[early].sum()
    return ((residuals - share * before)[~early] ** 2).mean().pow(0.5).mean()


def show(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(row) + " |")
    print()


def against(error, baseline):
    return [f"{error:.1f}", f"{baseline:.1f}", f"{1 - error / baseline:.1%}"]


def real_counts():
    accuracy, switched_off, rates = [], [], []
    Experiment(Scenario.load("footfall-auckland", ONE_THREAD | {"run.ticks": 30})).run()  # compiles
    for name, scenario in scenarios():
        started = time.process_time()
        experiment = Experiment(scenario)
        summary = experiment.run()
        seconds, recording = time.process_time() - started, experiment.source.recording
        error, split = summary["error"], recording.times[3 * len(recording.times) // 4]
        last, hours = error["last_quarter"], summary["ticks"] + 1
        accuracy.append(
            [name, *against(last["forecast"], last["baseline"]), f"{fitted_once(recording, split):.1f}",
             *against(error["forecast"], error["baseline"]), f"{summary['coverage90']:.0%}"]
        )  # fmt: skip
        rates.append(
            [name, f"{hours:,}", f"{len(recording.times):,}", f"{seconds:.1f}", f"{hours / seconds:,.0f}"]
        )
        switch = Change((split - recording.times[0]) / 3600 - 1, "sensor.density", 0.5)
        error = Experiment(scenario.changed({}, [switch]), recording).run()["error"]
        switched_off.append([name, *against(error["analysis"], error["baseline_withheld"])])
    show(
        ["Counts", "Last 25%: forecast", "Baseline", "Gain", "Baseline fitted once", "All rows: forecast",
         "Baseline", "Gain", "Inside 90%"],
        accuracy,
    )  # fmt: skip
    show(["Half the cameras off", "Filter", "Baseline", "Gain"], switched_off)
    show(["Replay", "Hours", "Counts", "CPU seconds", "Hours a second"], rates)


def twin():
    runs = [Experiment(Scenario.load("footfall", ONE_THREAD | {"run.seed": seed})) for seed in range(1, 6)]
    for run in runs:
        run.run()
    rows = []
    for name, score in runs[0].described_scores().items():
        values, digits = [run.scores()[name] for run in runs], 2 if score.unit == "%" else 0
        rows.append(
            [
                score.title,
                f"{np.mean(values):.{digits}f}",
                f"{min(values):.{digits}f}–{max(values):.{digits}f}",
            ]
        )
    show(["Twin, seeds 1 to 5", "Mean", "Range"], rows)


if __name__ == "__main__":
    real_counts()
    twin()
