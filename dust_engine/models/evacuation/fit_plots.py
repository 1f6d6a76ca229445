"""The plots of a fit to a survey."""

import numpy as np
import pandas as pd

from dust_engine.choice.fit import Z95
from dust_engine.models.evacuation import kernel
from dust_engine.models.evacuation.behaviour import KIND_OF
from dust_engine.models.evacuation.estimation import Estimate
from dust_engine.models.evacuation.fit_checks import NOWHERE
from dust_engine.models.evacuation.interventions import DRAWS, interval
from dust_engine.randomness import generator
from dust_engine.report import Plot, Series

EFFECTS = ("Congestion: leave late", "Map: flood zone", "Drill: stay home", "Congestion: crowded")
LAGS = np.arange(6)


def _own_effects(estimate: Estimate, number: int) -> tuple[np.ndarray, np.ndarray]:
    places = [estimate.fit.names.index(f"{name}[{number + 1}]") for name in KIND_OF]
    errors = estimate.fit.errors[places]
    return np.where(np.isnan(errors), np.nan, estimate.fit.values[places]), Z95 * errors


def effects_plot(best: Estimate, pooled: Estimate) -> Plot:
    series = []
    for number, share in enumerate(best.fit.shares):
        values, margins = _own_effects(best, number)
        label = f"Class {number + 1} ({share:.0%})"
        series.append(Series(label, EFFECTS, values, "bars", "result", values - margins, values + margins))
    if best.classes > 1:
        values, margins = _own_effects(pooled, 0)
        series.append(
            Series("Pooled", EFFECTS, values, "bars", "baseline", values - margins, values + margins)
        )
    explanation = (
        "What fresh information adds to a choice's utility, with 95% intervals. A pooled fit hides "
        "opposite reactions."
    )
    return Plot("How each class reacts", "", "Utility", series, explanation)


def paths_plot(paths: pd.DataFrame) -> Plot:
    names = [
        f"Wave {wave}: " + ("stays at home" if hours == NOWHERE else f"{shelter}, {hours} h before")
        for wave, hours, shelter in zip(paths.wave, paths.depart_hours, paths.shelter, strict=True)
    ]
    predicted, observed = (100 * paths[f"{name}_share"].to_numpy() for name in ("predicted", "observed"))
    return Plot(
        "Observed and predicted paths", "Predicted (%)", "Observed (%)",
        [Series("A path in a wave", predicted, observed, "points", names=names)],
        "The share who give each answer in each wave. A good fit lies along the line.", diagonal=True,
    )  # fmt: skip


def decay_plots(best: Estimate, seed: int) -> list[Plot]:
    def curves(values: np.ndarray) -> np.ndarray:
        return values[..., kernel.LATE : kernel.MEMORY, None] * values[..., kernel.MEMORY, None, None] ** LAGS

    fitted, plots = curves(best.behaviour.values), []
    low, high = interval(
        curves(np.array([one.values for one in best.draws(DRAWS, generator(seed, "draws"))]))
    )
    for number in range(best.classes):
        known = np.flatnonzero(np.isfinite(_own_effects(best, number)[0]))
        if len(known) and f"memory[{number + 1}]" not in best.fit.unidentified:
            series = [
                Series(EFFECTS[one], LAGS, fitted[number, one], low=low[number, one], high=high[number, one])
                for one in known
            ]
            series.append(Series("No effect", LAGS, 0 * LAGS, role="guide"))
            kept = best.behaviour.values[number, kernel.MEMORY]
            explanation = (
                f"Each effect keeps {kept:.0%} of its strength from one wave to the next. Bands hold 95%."
            )
            plots.append(
                Plot(f"How class {number + 1} forgets", "Waves later", "Utility", series, explanation)
            )
    return plots
