"""A report's plots as Bokeh figures."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from bokeh.models import (
    BasicTickFormatter,
    ColumnDataSource,
    DataRange1d,
    FixedTicker,
    HoverTool,
    PlainText,
    Range1d,
)
from bokeh.models.annotations.geometry import Slope

from dust_app import palette
from dust_app.plots import Key, plot
from dust_engine.report import Plot, Series

HEIGHT, ROW_HEIGHT = 270, 20
MOST_POINTS = 20_000  # of a series; more would only slow the browser
MOST_CATEGORIES, LONGEST_LABEL = 120, 32
LETTERS_ACROSS = 40  # of the labels under a plot; with more, it lies on its side
COLOURS = {
    "result": (palette.FILTER, palette.RIVAL, palette.ALARM, "#8b74d6", palette.TRUTH, "#3fb0c9", "#a39a1e"),
    "baseline": (palette.FREE, palette.BASELINE, palette.WALL, palette.MUTED),
    "observed": (palette.DATA, palette.TRUTH),
    "guide": (palette.MUTED, palette.WALL),
}
_SHAPES = {"line": "line", "points": "dot", "bars": "bar"}

Colours = dict[tuple[str, str], str]  # by role and label


def colours_of(plots: Iterable[Plot]) -> Colours:
    """One for each label in all these plots, for the roles that have enough."""
    named = dict.fromkeys((series.role, series.label) for one in plots for series in one.series)
    found: Colours = {}
    for role, colours in COLOURS.items():
        if len(keys := [key for key in named if key[0] == role]) <= len(colours):
            found |= zip(keys, colours, strict=False)
    return found


def chart(part: Plot, shared: Colours) -> tuple[Any, list[Key], str]:
    """The figure, its legend, and a remark on anything left out."""
    every = list(dict.fromkeys(str(x) for one in part.series if _is_named(one) for x in one.x))
    names = every[:MOST_CATEGORIES]
    crowded = len(names) * max(map(len, names), default=0) > LETTERS_ACROSS
    sideways = crowded and all(one.mark != "line" or one.role == "guide" for one in part.series)
    bars = [one for one in part.series if one.mark == "bars"]
    made = _figure(part, names, sideways, len(bars))
    if crowded and not sideways:
        made.xaxis.major_label_orientation = 0.7
    spare = {role: cycle(colours) for role, colours in COLOURS.items()}
    colours, keys = dict(shared), {}
    # Bars that share no place stand in the middle of theirs.
    places = [x for one in bars for x in one.x]
    beside = bars if len(set(places)) < len(places) else []
    if names and not bars and len(part.series) > 1:
        beside = [one for one in part.series if one.mark == "points" and one.low is not None]
    for series in part.series:
        if (series.role, series.label) not in colours:
            colours[series.role, series.label] = next(spare[series.role])
        colour = colours[series.role, series.label]
        columns = _columns(series, names)
        width = 0.8 * (1 if names or not bars else _step(np.array(places, float))) / max(len(beside), 1)
        for place, other in enumerate(beside):
            if other is series:
                columns["at"] = columns["at"] + (place - (len(beside) - 1) / 2) * width
        _draw(made, series, columns, colour, width, sideways, _floor(part))
        shape = "dash" if series.mark == "line" and series.role == "guide" else _SHAPES[series.mark]
        keys[series.label] = (shape, colour, series.label)
    remark = f" The first {len(names)} of {len(every):,} are drawn." * (len(every) > len(names))
    if any(len(one.y) > MOST_POINTS for one in part.series):
        remark += f" At most {MOST_POINTS:,} points of a series are drawn, taken evenly."
    return made, [key for label, key in keys.items() if label], remark


def _figure(part: Plot, names: list[str], sideways: bool, bars: int) -> Any:
    along, across = ("y", "x") if sideways else ("x", "y")
    options: dict[str, Any] = {
        f"{along}_range": DataRange1d(range_padding=0.06),
        f"{across}_range": DataRange1d(range_padding=0.1),
        f"{across}_axis_type": "log" if part.log_y else "linear",
        "height": max(HEIGHT, 50 + len(names) * max(ROW_HEIGHT, 9 * bars)) if sideways else HEIGHT,
    }
    if names:
        start, end = (len(names) - 0.4, -0.6) if sideways else (-0.6, len(names) - 0.4)
        options[f"{along}_range"] = Range1d(start=start, end=end)
    made = plot(name=part.title, sizing_mode="stretch_width", match_aspect=part.diagonal, **options)
    axes = {"x": made.xaxis[0], "y": made.yaxis[0]}
    for axis, title in (axes[along], part.x_title), (axes[across], part.y_title):
        axis.axis_label = PlainText(text=title) if title else None  # a plain string would be read for TeX
    for axis in axes.values():
        if isinstance(axis.formatter, BasicTickFormatter):
            axis.formatter.update(power_limit_low=-6, power_limit_high=8)
    made.xaxis.ticker.desired_num_ticks = 5
    if names:
        short = [name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…" for name in names]
        axes[along].ticker = FixedTicker(ticks=list(range(len(names))))
        axes[along].major_label_overrides = {at: PlainText(text=name) for at, name in enumerate(short)}
    elif all((np.asarray(one.x, float) % 1 == 0).all() for one in part.series):
        axes[along].ticker.min_interval = 1  # years, and the like
    if sideways:
        made.ygrid.visible = False
        made.xgrid.update(visible=True, grid_line_color=palette.GRID)
    if part.diagonal:
        made.add_layout(Slope(gradient=1, y_intercept=0, line_color=palette.MUTED, line_dash="dashed"))
    return made


def _columns(series: Series, names: list[str]) -> dict[str, Any]:
    labels = np.array([str(x) for x in series.x], object) if _is_named(series) else None
    places = {name: place for place, name in enumerate(names)}
    at = np.asarray(series.x if labels is None else [places.get(x, np.nan) for x in labels], float)
    given = {"at": at, "value": series.y, "low": series.low, "high": series.high}
    columns = {key: np.asarray(column, float) for key, column in given.items() if column is not None}
    columns = {key: np.where(np.isfinite(column), column, np.nan) for key, column in columns.items()}
    columns["x"] = at if labels is None else labels
    if series.names is not None:
        columns["name"] = np.array(list(map(str, series.names)), object)
    step = -(-len(at) // MOST_POINTS) or 1
    return {key: column[::step] for key, column in columns.items()}


def _draw(
    made: Any,
    series: Series,
    columns: dict[str, Any],
    colour: str,
    width: float,
    sideways: bool,
    floor: float,
) -> None:
    source = ColumnDataSource(columns, name=f"{made.name}: {series.label}")
    style: dict[str, Any] = {"source": source, "color": colour}
    banded = "low" in columns and "high" in columns

    def point(value: str) -> tuple[str, str]:
        return (value, "at") if sideways else ("at", value)

    if series.mark == "line":
        if banded and not sideways:
            made.varea("at", "low", "high", alpha=0.2, **style)
        dash = "dashed" if series.role == "guide" else "solid"
        marks = made.line(*point("value"), line_width=2, line_dash=dash, **style)
    elif series.mark == "bars":
        marks = (made.hbar if sideways else made.vbar)("at", width, "value", floor, line_width=0, **style)
    else:
        many = len(columns["at"]) > 60
        alpha = 1 if not many else 0.65 if series.role == "result" else 0.4
        marks = made.scatter(*point("value"), size=5 if many else 8, alpha=alpha, line_width=0, **style)
    if banded and series.mark != "line":
        whiskers = style | {"color": palette.INK} if series.mark == "bars" else style | {"alpha": 0.6}
        made.segment(*point("low"), *point("high"), line_width=1.5, **whiskers)
    tips = [("", "@name")] * ("name" in columns) + [("At", "@x"), ("Value", "@value")]
    tips += [("Interval", "@low to @high")] * banded
    made.add_tools(HoverTool(renderers=[marks], tooltips=tips, limit=3))


def _is_named(series: Series) -> bool:
    return len(series.x) > 0 and isinstance(next(iter(series.x)), str)


def _step(places: np.ndarray) -> float:
    gaps = np.diff(np.unique(places[np.isfinite(places)]))
    return float(gaps.min()) if len(gaps) else 1.0


def _floor(part: Plot) -> float:
    """Where bars start. A logarithmic axis has no zero."""
    if not part.log_y:
        return 0.0
    values = np.concatenate([np.asarray(one.y, float) for one in part.series])
    return float(10 ** np.floor(np.log10(values[values > 0].min(initial=np.finfo(float).max)) - 0.1))
