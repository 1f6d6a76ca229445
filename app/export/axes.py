"""Paints a Bokeh plot: its ranges, grid, ticks and layers."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from bokeh import models
from bokeh.models.renderers import GlyphRenderer
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.ticker import MaxNLocator

from dust_app import palette
from dust_app.export.canvas import Box, Canvas, Ink, text_width
from dust_app.export.layers import X_NAMES, Y_NAMES, Layer, paint_layer

SIZE = 12  # of an axis's text
DAY = 86_400_000  # milliseconds


def paint_plot(canvas: Canvas, plot: Any, box: Box) -> None:
    below, left = plot.xaxis[0], plot.yaxis[0]
    foot = (20 + 16 * bool(below.axis_label)) if below.visible else 4
    side = max(plot.min_border_left or 0, (42 + 16 * bool(left.axis_label)) * left.visible)
    frame = box.inset(side, 9, 14, foot)
    (x0, x1), (y0, y1) = _limits(plot, frame)

    def across(values: Any) -> np.ndarray:
        return frame.left + (np.asarray(values, float) - x0) * (frame.width / (x1 - x0))

    def up(values: Any) -> np.ndarray:
        return frame.bottom - (np.asarray(values, float) - y0) * (frame.height / (y1 - y0))

    for value, label in _ticks(left, y0, y1, frame.height / 28):
        height = float(up(value))
        if plot.ygrid[0].visible:
            canvas.path([frame.left, frame.right], [height, height], Ink(line=palette.GRID))
        if left.visible:
            canvas.text(frame.left - 5, height, label, SIZE, palette.MUTED, align=1)
    for value, label in _ticks(below, x0, x1, frame.width / 60) if below.visible else ():
        middle = min(float(across(value)), box.right - text_width(label, SIZE) / 2)
        canvas.text(middle, frame.bottom + 11, label, SIZE, palette.MUTED, align=0.5)
    if below.visible and (label := below.axis_label):
        size = min(SIZE, SIZE * box.width / max(text_width(label, SIZE), 1))
        middle = min(frame.left + frame.width / 2, box.right - text_width(label, size) / 2)
        canvas.text(middle, frame.bottom + 27, label, size, palette.MUTED, align=0.5)
    if left.visible and (label := left.axis_label):
        middle = frame.top + frame.height / 2
        canvas.text(box.left + 9, middle, label, SIZE, palette.MUTED, align=0.5, upright=True)
    canvas.clip = frame
    for layer in layers_of(plot):
        paint_layer(canvas, layer, across, up, frame)
    canvas.clip = None


def layers_of(plot: Any) -> list[Layer]:
    return [Layer(one) for one in plot.renderers if one.visible and isinstance(one, GlyphRenderer)]


def date_of(milliseconds: float) -> datetime:
    """A dated axis already holds local times."""
    return datetime(1970, 1, 1) + timedelta(milliseconds=round(milliseconds))


def _limits(plot: Any, frame: Box) -> np.ndarray:
    """[axis, (start, end)]"""
    limits = np.array([_range(plot, plot.x_range, X_NAMES), _range(plot, plot.y_range, Y_NAMES)])
    if plot.match_aspect:
        pixels = np.array([frame.width, frame.height])
        halves = pixels * (np.diff(limits)[:, 0] / pixels).max() / 2
        limits = limits.mean(axis=1, keepdims=True) + np.outer(halves, [-1, 1])
    return limits


def _range(plot: Any, axis_range: Any, names: tuple[str, ...]) -> tuple[float, float]:
    start, end = axis_range.start, axis_range.end
    if isinstance(axis_range, models.DataRange1d):
        chosen = axis_range.renderers
        padding: Any = axis_range.range_padding
        layers = list(map(Layer, chosen)) if chosen and chosen != "auto" else layers_of(plot)
        values = np.concatenate([[], *(layer.extent(names) for layer in layers)])
        values = values[np.isfinite(values)]
        start, end = (values.min(), values.max()) if len(values) else (0, 1)
        margin = padding * (end - start) / 2
        start, end = start - margin, end + margin
    return (start, end) if start != end and np.isfinite(end - start) else (0, 1)


def _ticks(axis: Any, start: float, end: float, room: float) -> list[tuple[float, str]]:
    ticker, low, high = axis.ticker, min(start, end), max(start, end)
    if isinstance(axis, models.DatetimeAxis):
        locator = AutoDateLocator(UTC, minticks=2, maxticks=max(int(room), 5))
        days = locator.tick_values(*(date_of(one).replace(tzinfo=UTC) for one in (low, high)))
        spelling = "%d %b" if not np.any(np.mod(days, 1)) else "%H:%M" if high - low > 3e5 else "%H:%M:%S"
        return [
            (day * DAY, num2date(day, UTC).strftime(spelling)) for day in days if low <= day * DAY <= high
        ]
    if isinstance(ticker, models.FixedTicker):
        values = list(ticker.ticks)
    else:
        count = max(min(ticker.desired_num_ticks + 1, int(room)), 2)
        whole = isinstance(ticker, models.SingleIntervalTicker)
        values = list(MaxNLocator(count, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
    slack, own = 1e-9 * (high - low), axis.major_label_overrides
    shown = (value for value in values if low - slack <= value <= high + slack)
    return [(value, own.get(value) or _spelt(round(value, 12) + 0.0, axis.formatter)) for value in shown]


def _spelt(value: float, formatter: Any) -> str:
    if isinstance(formatter, models.PrintfTickFormatter):
        return str(formatter.format % value)
    if isinstance(formatter, models.NumeralTickFormatter):
        if formatter.format.endswith("%"):
            return f"{100 * value:g}%"
        if abs(value) >= 1000:
            return f"{value / 1e6:g}m" if abs(value) >= 1e6 else f"{value / 1000:g}k"
    return f"{value:.10g}"
