"""The error of each method, on the fitting data and on data that no fit saw."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from dust_engine.analysis import Progress
from dust_engine.calibration.problem import Baseline, Cells, NoConvergenceError
from dust_engine.calibration.search import Fit, Search, l2_error
from dust_engine.report import Plot, Series, Table

REPLICATES = 20
MOST_POINTS = 2000


class Row(NamedTuple):
    title: str
    predicted: list[np.ndarray | None]  # for the fitting cells, and then the held-out ones
    errors: list[float | None]


class Comparison:
    def __init__(self, search: Search, fit: Fit, progress: Progress) -> None:
        self.problem = problem = search.problem
        self.sets = [problem.fitting, *([problem.held_out] if problem.held_out else [])]
        self.rows: dict[str, Row] = {}
        self.notes: list[str] = []
        self.baseline: Baseline | None = None
        fitted = search.values(fit.point)
        progress(0, 2, "Comparing the methods")
        self.sets = [_rescaled(cells, fitted) for cells in self.sets]
        self._add_values("unfitted", "Unfitted", problem.nominal)
        self._add_values("fitted", "Fitted", fitted)
        search.require_solved(fit.point[None], np.array([self.rows["fitted"].errors[0]], float))
        if not problem.held_out:
            self.notes.append("No data were held out, so a low error may only mean that a method can bend.")
        if fit.correct:
            plain = zip(self.sets, self.rows["fitted"].predicted, strict=True)
            self._add(
                "corrected", "Fitted and corrected", [x if x is None else fit.correct(c, x) for c, x in plain]
            )
        if problem.baseline_name:
            try:
                self.baseline = baseline = problem.baseline(progress)
                self._add("baseline", baseline.name, [baseline.fitting, baseline.held_out][: len(self.sets)])
                self.notes += baseline.notes
            except NoConvergenceError as failure:
                self._add("baseline", f"{problem.baseline_name}: no convergence", [None] * len(self.sets))
                self.notes.append(f"{problem.baseline_name} has no result. {failure}")
        progress(1, 2, "Comparing the methods")
        if problem.truth is not None:
            self._add_values("truth", "True values", problem.truth)

    @property
    def best(self) -> Row:
        """The error term can follow any fitting data, so it leads only where held-out data test it."""
        return self.rows["corrected" if "corrected" in self.rows and self.problem.held_out else "fitted"]

    @property
    def last(self) -> int:
        """The held-out set, unless there is none or the fit has no solution there."""
        return len(self.sets) - 1 if self.best.errors[-1] is not None else 0

    @property
    def scored_on(self) -> str:
        return ("fitting", "held-out")[self.last]

    @property
    def figures(self) -> dict[str, dict[str, float | None]]:
        return {
            key: dict(zip(("fitting", "held_out"), [*row.errors, None], strict=False))
            for key, row in self.rows.items()
        }

    def table(self) -> Table:
        headings = ["Error on the fitting data", "Error on held-out data"][: len(self.sets)]
        rows = pd.DataFrame([row.errors for row in self.rows.values()], columns=headings, dtype=float)
        rows.insert(0, "Method", [row.title for row in self.rows.values()])
        held_out = f"Held out: {self.problem.held_out_words}" if self.problem.held_out else ""
        return Table("Error of each method", "errors", rows, f"{self._measure} {held_out}".strip())

    def plot(self) -> Plot:
        last = self.last
        cells = self.sets[last]
        which = self.scored_on
        shown = np.isfinite(cells.observed).nonzero()[0]
        shown = shown[:: len(shown) // MOST_POINTS + 1]
        names, series = [cells.names[cell] for cell in shown.tolist()] if len(cells.names) else None, []
        for row in self.rows["unfitted"], self.best:
            if (predicted := row.predicted[last]) is not None:
                x, y = cells.observed[shown], predicted[shown]
                if cells.simulate and cells.scales is not None:
                    x, y = np.arange(1, len(shown) + 1), (y - x) / cells.scales[shown]
                series.append(
                    Series(
                        row.title, x, y, "points", "result" if row is self.best else "baseline", names=names
                    )
                )
        if cells.simulate:
            return Plot(
                f"Misses of the {which} summaries", "Summary", "Miss, in standard deviations", series,
                "Each point is one summary of the readings. Chance alone keeps most within 2 of zero.",
            )  # fmt: skip
        explanation = "A perfect prediction lies on the line."
        return Plot(
            f"Predictions of the {which} data", "Observed", "Predicted", series, explanation, diagonal=True
        )

    @property
    def _measure(self) -> str:
        if self.problem.fitting.simulate:
            return "L2 error of the readings' summaries, in standard deviations between runs: 1 is chance."
        if self.problem.fitting.scales is not None:
            return "Root mean square error, in the readings' own unit."
        return "L2 error as a share of the observations: ‖predicted − observed‖ / ‖observed‖."

    def _add_values(self, key: str, title: str, values: np.ndarray) -> None:
        self._add(key, title, [_expected(cells, values) for cells in self.sets])
        if None in self.rows[key].errors:
            self.notes.append(f"{title}: where an error is blank, the model has no solution.")

    def _add(self, key: str, title: str, predicted: list[np.ndarray | None]) -> None:
        errors = [
            np.nan if x is None else l2_error(cells, x) for cells, x in zip(self.sets, predicted, strict=True)
        ]
        self.rows[key] = Row(
            title,
            [x if np.isfinite(error) else None for x, error in zip(predicted, errors, strict=True)],
            [float(error) if np.isfinite(error) else None for error in errors],
        )


def _expected(cells: Cells, values: np.ndarray) -> np.ndarray:
    if not cells.simulate:
        return cells.predict(values[None])[0]
    return _replicates(cells, values).mean(axis=0).filled(np.nan)


def _rescaled(cells: Cells, fitted: np.ndarray) -> Cells:
    """Summaries on the scale of chance in the fitted model, which may be far from the unfitted one's."""
    if not cells.simulate or cells.scales is None:
        return cells
    spread = _replicates(cells, fitted).std(axis=0, ddof=1).filled(np.nan)
    return replace(cells, scales=np.fmax(spread, cells.scales / 4))


def _replicates(cells: Cells, values: np.ndarray) -> np.ma.MaskedArray:
    assert cells.simulate
    keys = 1000 * np.arange(1, REPLICATES + 1)
    return np.ma.masked_invalid(cells.simulate(np.tile(values, (REPLICATES, 1)), keys))
