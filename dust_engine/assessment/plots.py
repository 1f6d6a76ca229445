"""An assessment's plots: levels, changes, their distributions, and where the errors are."""

import numpy as np
from scipy.stats import gaussian_kde

from dust_engine.assessment.forecast import Forecast
from dust_engine.assessment.scores import baselines, is_constant
from dust_engine.report import Plot, Role, Series, ZoneMap

EDGES = (-0.1, -0.02, 0.02, 0.1, 0.25)
BINS = ("below −10%", "−10% to −2%", "−2% to 2%", "2% to 10%", "10% to 25%", "25% or more")
MOST_SMOOTHED = 5000


def plots(forecast: Forecast) -> list[Plot | ZoneMap]:
    base, observed, predicted = forecast.base, forecast.observed, forecast.runs.mean(axis=0)
    proportional, names = baselines(base, observed)["proportional"], list(forecast.tracts)
    levels = [
        Series("No change", observed, base, "points", "baseline", names=names),
        Series("Forecast", observed, predicted, "points", names=names),
    ]
    changes = [
        Series(
            "Proportional growth", observed - base, proportional - base, "points", "baseline", names=names
        ),
        Series("Forecast", observed - base, predicted - base, "points", names=names),
    ]
    ends: list[tuple[str, Role, np.ndarray]] = [
        ("Observed", "observed", observed),
        ("Forecast", "result", predicted),
        ("Proportional growth", "baseline", proportional),
    ]
    bars = [Series(label, BINS, _binned(base, end), "bars", role) for label, role, end in ends]
    found: list[Plot | ZoneMap] = [
        Plot(
            "Levels", "Observed", "Predicted", levels, diagonal=True,
            explanation="Large tracts stay large, so even no change lies near the 45° line.",
        ),
        Plot(
            "Changes", "Observed change", "Predicted change", changes, diagonal=True,
            explanation="The harder test: did the tracts that were said to grow or shrink do so?",
        ),
        Plot(
            "Decline, stability and growth", "Change", "Tracts", bars,
            "A model that cannot show decline has no bars for it.",
        ),
    ]  # fmt: skip
    if densities := _densities([one for one in ends if not is_constant(one[2] - base, one[2])], base):
        explanation = "Smoothed shares of tracts. A narrower peak than the observed one is too cautious."
        found.append(Plot("Density of change", "Change", "Density", densities, explanation))
    if forecast.x is not None and forecast.y is not None:
        explanation = (
            "Predicted less observed. Patches of one colour point to something that the model lacks."
        )
        found.append(
            ZoneMap(
                "Errors", forecast.x, forecast.y, predicted - observed, names,
                explanation=explanation, signed=True, degrees=forecast.degrees,
            )
        )  # fmt: skip
    return found


def _binned(base: np.ndarray, end: np.ndarray) -> np.ndarray:
    shares = np.divide(end - base, base, out=np.sign(end), where=base > 0)
    return np.bincount(np.digitize(shares.round(9), EDGES), minlength=len(BINS))


def _densities(ends: list[tuple[str, Role, np.ndarray]], base: np.ndarray) -> list[Series]:
    if not ends:
        return []
    reaches = [np.quantile(end - base, [0.005, 0.5, 0.995]) for _, _, end in ends]
    margin = 0.15 * np.ptp(reaches) or 1.0
    wide = np.linspace(np.min(reaches) - margin, np.max(reaches) + margin, 200)
    found = []
    for label, role, end in ends:
        # Evenly spaced ranks stand for a long table, since smoothing costs rows times points.
        changes = np.sort(end - base)[:: -(-len(base) // MOST_SMOOTHED)]
        if np.ptp(changes):
            near = (
                np.linspace(-4, 4, 80) * changes.std() + changes.mean()
            )  # a narrow peak is not stepped over
            at = np.union1d(wide, near[(near > wide[0]) & (near < wide[-1])])
            found.append(Series(label, at, gaussian_kde(changes)(at), role=role))
    return found
