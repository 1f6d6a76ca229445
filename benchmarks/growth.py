"""City growth: cost against size, recovery and forecasts over ten regions, the live filter and Kansas City.

python benchmarks/growth.py [FILE of Kansas City's zones]
"""

import sys
import time
from pathlib import Path

import numpy as np

from dust_engine.analyses.forecast import GrowthForecast
from dust_engine.analysis import Inputs, quietly
from dust_engine.choice.fit import Z95
from dust_engine.experiment import Experiment
from dust_engine.models.growth import Growth
from dust_engine.models.growth.block_report import block_report
from dust_engine.models.growth.estimation import behaviour_of
from dust_engine.models.growth.example import made_up_records
from dust_engine.scenario import Scenario

USUAL = Path(__file__).resolve().parents[2] / "shared/data/census/kansas_city_zones.csv"
KANSAS_CITY = Path(sys.argv[1]) if sys.argv[1:] else USUAL


def scaling():
    print("| Households | Blocks | Ten years, CPU ms | Against 100,000 |\n|---|---|---|---|")
    models = [Growth(households=count) for count in (100_000, 1_000_000)]
    seconds = np.empty((15, len(models)))
    for repeat, size in np.ndindex(seconds.shape):
        state, started = models[size].prior(1, repeat, {}), time.process_time()
        models[size].step(state, 10)
        seconds[repeat, size] = time.process_time() - started
    medians = np.median(seconds, axis=0)
    for model, median in zip(models, medians, strict=True):
        print(
            f"| {model.households:,} | {len(model.city.blocks):,} | {1000 * median:.1f} | "
            f"{median / medians[0]:.1f} |"
        )


def score_rows(all_figures):
    print("| Forecast | Level r | Change r | RMSE |\n|---|---|---|---|")
    for name in "model", "no_change", "proportional":
        each = [figures["baselines"].get(name, figures) for figures in all_figures]
        level, change, rmse = (
            np.array([one[key] for one in each], float).mean() for key in ("level_r", "change_r", "rmse")
        )
        print(
            f"| {name} | {level:.3f} | {'undefined' if np.isnan(change) else f'{change:.3f}'} | {rmse:,.0f} |"
        )


def ten_regions():
    inside, forecasts, prices = [], [], []
    for seed in range(1, 11):
        model = Growth(region=seed)
        records, true = made_up_records(model, seed), model.behaviour.named(model.city.segments)
        behaviour, found = behaviour_of(records, model.price_only)
        chosen = [name for name in true if name.startswith(("location", "building")) and name in found.errors]
        inside += [abs(found.values[name] - true[name]) <= Z95 * found.errors[name] for name in chosen]
        prices.append(found.values["location high: log price"])
        forecasts.append(block_report(records, behaviour, found, model, seed, quietly).figures)
    print(f"\n95% intervals hold {np.mean(inside):.1%} of {len(inside)} true coefficients of choice.")
    print(f"The high-income price coefficient averages {np.mean(prices):.2f}; it is -0.5.")
    for key in "declining_observed", "declining", "coverage90":
        print(f"{key}: {np.mean([figures[key] for figures in forecasts]):.0%}")
    score_rows(forecasts)


def live():
    print(
        "\n| Density | Filter | No data | Filter where read | Data alone | r of appeal | Coverage |\n|"
        + "---|" * 7
    )
    for density in 0.25, 1:
        rows = []
        for seed in range(1, 6):
            run = Experiment(
                Scenario.load("growth", {"run.seed": seed, "model.region": seed, "sensor.density": density})
            )
            summary = run.run()
            appeal = np.corrcoef(run.ensemble["appeal"].mean(axis=1), run.source.truth["appeal"][:, 0])[0, 1]
            errors = [
                summary["error"][key] for key in ("analysis", "free_run", "analysis_observed", "observations")
            ]
            rows.append([*errors, appeal, summary["coverage90"]])
        *errors, appeal, _ = np.mean(rows, axis=0)
        coverage = f"{np.min(rows, axis=0)[-1]:.0%} to {np.max(rows, axis=0)[-1]:.0%}"
        print(f"| {density} | {' | '.join(f'{error:.1f}' for error in errors)} | {appeal:.2f} | {coverage} |")


def kansas_city():
    figures = GrowthForecast().run(Inputs(files=[KANSAS_CITY])).figures
    for title, scored in ("2000 to 2010, held out", figures["cross_validation"]), ("2010 to 2020", figures):
        print(f"\nKansas City, {title}")
        score_rows([scored])


if __name__ == "__main__":
    scaling()
    ten_regions()
    live()
    if KANSAS_CITY.is_file():
        kansas_city()
