"""A fit in words, tables and plots."""

from typing import Any

import numpy as np
import pandas as pd

from dust_engine.calibration.comparison import Comparison
from dust_engine.calibration.search import Fit, Search
from dust_engine.data.wording import counted
from dust_engine.report import Offer, Plot, Report, Series, Table, ZoneMap

LOOSE = 0.6  # of the range; with no data at all, a 90% interval covers 0.9 of it
AT_BOUND = 0.01
MOST_NAMED = 4
MOST_POSTERIORS = 6
BINS = 24


def describe(search: Search, fit: Fit, comparison: Comparison, method: str, title: str) -> Report:
    problem, values = search.problem, search.values(fit.point)
    rows = _parameters(search, fit)
    parts: list[Table | Plot | ZoneMap] = [comparison.table(), _table(rows), *_posteriors(search, fit, rows)]
    if len(search) > MOST_POSTERIORS or not fit.posterior:
        parts.append(_ranges_plot(search, fit))
    parts.append(comparison.plot())
    corrected = comparison.rows["corrected"].predicted[0] if fit.correct else None
    parts += problem.parts_for(values, corrected) + (comparison.baseline.parts if comparison.baseline else [])
    rounds = Series(title, np.arange(1, len(fit.trace) + 1), np.array(fit.trace))
    parts.append(
        Plot("Convergence", "Round", fit.trace_title, [rounds], "The fit stops when this levels off.")
    )
    figures = {
        "method": method,
        "parameters": rows,
        "error": comparison.figures,
        "rounds": len(fit.trace),
        "runs": search.runs,
    }
    if comparison.baseline and comparison.baseline.figures:
        figures["baseline"] = comparison.baseline.figures
    report = Report(
        f"Calibration by {title}", _sentence(rows, comparison), parts,
        [*_cautions(rows), *comparison.notes, *fit.notes, *problem.notes], figures | fit.figures,
        problem.files_for(values),
    )  # fmt: skip
    if settings := problem.settings_for(values):
        report.offers.append(Offer("Open live with the fitted values", "live", settings))
    return report


def listed(names: list[str]) -> str:
    if len(names) > MOST_NAMED + 1:
        names = [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _parameters(search: Search, fit: Fit) -> dict[str, dict[str, Any]]:
    truth, rows = search.problem.truth, {}
    fitted, low, high = search.low + search.width * np.vstack([fit.point, fit.interval]).clip(0, 1)
    for place, parameter in enumerate(search.parameters):
        start, end = fit.interval[:, place]
        # A posterior's mean stays clear of a bound that its draws are piled against.
        piled_up = fit.posterior and end - start < LOOSE and min(start, 1 - end) < (end - start) / 15
        rows[parameter.name] = {
            "unfitted": parameter.nominal,
            "fitted": float(fitted[place]),
            "low": float(low[place]),
            "high": float(high[place]),
            "truth": None if truth is None else float(truth[search.chosen[place]]),
            "range": [parameter.low, parameter.high],
            "unit": parameter.unit,
            "pinned": bool(end - start < LOOSE),
            "at_bound": bool(piled_up or min(fit.point[place], 1 - fit.point[place]) < AT_BOUND),
        }
    return rows


def _table(rows: dict[str, dict[str, Any]]) -> Table:
    table = pd.DataFrame(
        {
            "Parameter": name, "Unit": row["unit"] or None, "Unfitted": row["unfitted"],
            "Fitted": row["fitted"], "90% from": row["low"], "90% to": row["high"], "True": row["truth"],
            "Range": "{:.4g} to {:.4g}".format(*row["range"]),
            "Caution": ", ".join(
                ["not pinned down"] * (not row["pinned"]) + ["at a bound"] * row["at_bound"]
            ),
        }
        for name, row in rows.items()
    )  # fmt: skip
    explanation = f"A parameter is not pinned down if its interval is wider than {LOOSE:.0%} of its range."
    return Table("Parameters", "parameters", table.dropna(axis=1, how="all").fillna(""), explanation)


def _sentence(rows: dict[str, dict[str, Any]], comparison: Comparison) -> str:
    pinned = {name: row for name, row in rows.items() if row["pinned"]}
    if len(rows) <= MOST_NAMED and pinned:
        values = [f"{name} = {row['fitted']:.3g} {row['unit']}".strip() for name, row in pinned.items()]
        loose = [name for name in rows if name not in pinned]
        found = f"The fit gives {listed(values)}" + (
            f"; the data do not pin down {listed(loose)}." if loose else "."
        )
    else:
        found = f"The data pin down {len(pinned) or 'none'} of the {counted(len(rows), 'parameter')} fitted."
    last, data = comparison.last, comparison.scored_on
    others = [
        f"{row.errors[last]:.3g} {words}"
        for key, words in (("unfitted", "unfitted"), ("baseline", "for {}"))
        if (row := comparison.rows.get(key)) and row.errors[last] is not None
        for words in [words.format(f"“{row.title}”")]
    ]
    against = f", against {' and '.join(others)}" if others else ""
    return f"{found} The error on the {data} data is {comparison.best.errors[last]:.3g}{against}."


def _cautions(rows: dict[str, dict[str, Any]]) -> list[str]:
    notes = []
    if loose := [name for name, row in rows.items() if not row["pinned"]]:
        notes.append(f"Not pinned down by these data, so do not quote the fitted value: {listed(loose)}.")
    if bound := [name for name, row in rows.items() if row["at_bound"]]:
        notes.append(f"At an end of the range, so the best value may lie beyond it: {listed(bound)}.")
    return notes


def _posteriors(search: Search, fit: Fit, rows: dict[str, dict[str, Any]]) -> list[Plot]:
    if not fit.posterior:
        return []
    (draws, weights), plots = fit.posterior, []
    for place, (name, row) in enumerate(list(rows.items())[:MOST_POSTERIORS]):
        values = search.low[place] + search.width[place] * draws[:, place]
        shares, edges = np.histogram(values, BINS, weights=weights)
        outline = np.repeat(edges, 2), np.r_[0, np.repeat(shares, 2), 0]
        series = [Series("Posterior", *outline)]
        height = np.array([0, shares.max()])
        series.append(Series("Unfitted", np.full(2, row["unfitted"]), height, role="baseline"))
        if row["truth"] is not None:
            series.append(Series("True", np.full(2, row["truth"]), height, role="observed"))
        label = f"{name} ({row['unit']})" if row["unit"] else name
        explanation = (
            "Values that the data allow. Before them, all from {:.4g} to {:.4g} were equally likely."
        )
        plots.append(
            Plot(f"Posterior of {name}", label, "Probability", series, explanation.format(*row["range"]))
        )
    return plots


def _ranges_plot(search: Search, fit: Fit, most: int = 20) -> Plot:
    order = np.argsort(np.diff(fit.interval, axis=0)[0], kind="stable")[:most]
    names, (low, high) = [search.parameters[place].name for place in order], fit.interval[:, order].clip(0, 1)
    series = [
        Series("Unfitted", names, search.start[order], "points", "baseline"),
        Series("Fitted", names, fit.point[order], "points", low=low, high=high),
    ]
    if (truth := search.problem.truth) is not None:
        true = (truth[search.chosen] - search.low) / search.width
        series.append(Series("True", names, true[order], "points", "observed"))
    title = "Fitted values" if len(search) <= most else f"The {most} parameters that are best pinned down"
    return Plot(
        title,
        "",
        "Place in its range",
        series,
        "0 and 1 are the ends of each range. Whiskers are 90% intervals.",
    )
