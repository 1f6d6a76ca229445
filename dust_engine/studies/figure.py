"""A study's charts as an image."""

import io
import textwrap
from typing import Any

import numpy as np
lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Circle

from dust_engine.studies.charts import (
    BASELINES,
    COLOURS,
    Charts,
    Curves,
    Heat,
    Map,
    error_ticks,
    spaced_ticks,
)
from dust_engine.studies.wording import figure as figure_text

MOST_LABELLED = 150  # cells of a heat map


def image(caption: str, charts: Charts, kind: str = "png") -> bytes:
    """The arguments suit a `Job`, so that a server can leave the drawing to a worker."""
    columns = max(len(charts.curves), len(charts.heats)) + bool(charts.map)
    rows = bool(charts.curves) + bool(charts.heats)
    shape = (1, 2) if (rows, columns) == (2, 1) else (rows, columns)
    with rc_context(
        {"font.size": 9, "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure(figsize=(max(5.2 * shape[1], 7), 3.7 * shape[0] + 0.5), layout="constrained")
        places = iter(figure.subplots(*shape, squeeze=False).ravel())
        for heat in charts.heats:
            _heat(next(places), heat, charts)
        if charts.map:
            _map(next(places), charts.map)
        for curves in charts.curves:
            _curves(next(places), curves, charts)
        figure.suptitle(textwrap.fill(f"{caption} {charts.remark}", int(13 * figure.get_figwidth())), size=10)
        figure.savefig(content := io.BytesIO(), format=kind, dpi=150)
    return content.getvalue()


def _curves(axes: Any, curves: Curves, charts: Charts) -> None:
    low, high = charts.error_range(baselines=True)
    for series in curves.series:
        x, colour, error = series.x, series.colour, np.maximum(series.column("error"), low)
        axes.plot(x, error, "o-" if series.joined else "o", color=colour, markersize=4, label=series.label)
        axes.vlines(x, np.maximum(series.column("low"), low), series.column("high"), colour, alpha=0.45, lw=2)
    for name, (label, colour) in BASELINES.items():
        for index, series in enumerate(one for one in curves.series if one.joined or not curves.x.ordered):
            if np.isfinite(values := series.column(name)).any():
                style = "--" if series.joined else "_"
                axes.plot(series.x, values, style, color=colour, lw=1, label=None if index else label)
    if charts.target:
        axes.axhline(charts.target, color="#5d6879", linestyle=":", label="Target")
    axes.set(title=curves.title, xlabel=curves.x.title, yscale="log", ylim=(low, high))
    axes.set_ylabel(textwrap.fill(charts.error_title, 48))
    axes.set_xticks(*zip(*spaced_ticks(curves.x), strict=True))
    axes.set_yticks(ticks := error_ticks(low, high), [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.legend(fontsize=7.5, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3)


def _heat(axes: Any, heat: Heat, charts: Charts) -> None:
    errors = np.array([row.error for row in heat.rows], float).reshape(len(heat.y.ticks), -1)
    shades = charts.shades(errors)
    axes.imshow(shades, "viridis_r", vmin=0, vmax=1, origin="lower", aspect="auto")
    for (y, x), error in np.ndenumerate(errors):
        if errors.size <= MOST_LABELLED and np.isfinite(error):
            weight = "bold" if charts.target and error <= charts.target else None
            colour = "white" if shades[y, x] > 0.45 else "black"
            axes.text(x, y, figure_text(error, 2), ha="center", va="center", color=colour, weight=weight)
    note = f"{charts.error_title}{', bold where it meets the target' if charts.target else ''}"
    axes.set(xlabel=heat.x.title, ylabel=heat.y.title)
    axes.set_title(f"{heat.title}\n{textwrap.fill(note, 64)}".strip(), size=9)
    axes.set_xticks(*zip(*spaced_ticks(heat.x), strict=True))
    axes.set_yticks(*zip(*spaced_ticks(heat.y, 20), strict=True))


def _map(axes: Any, sites: Map) -> None:
    left, bottom, right, top = sites.extent
    axes.set(title=sites.title, xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.spines[:].set_visible(True)
    axes.plot(
        *sites.candidates.T, ".", color="#aab3c2", markersize=2 if sites.radius else 8, label="Candidates"
    )
    axes.plot(*sites.grid.T, "+", color=COLOURS[1], markersize=12, label="Regular grid")
    axes.plot(sites.gates[:, ::2].T, sites.gates[:, 1::2].T, color="#1b2433", lw=4, clip_on=False)
    for wall in sites.walls:
        axes.plot(*wall.T, color="#5d6879", lw=1)
    for rank, place in enumerate(sites.chosen, 1):
        axes.add_patch(Circle(place, sites.radius or (right - left) / 35, color=COLOURS[0], alpha=0.3))
        axes.text(*place, str(rank), ha="center", va="center", weight="bold")
    axes.legend(fontsize=7.5, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2)
