"""A report's map of zones as a Bokeh figure."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, DataRange1d, HoverTool, LinearColorMapper, WheelZoomTool
from bokeh.models.annotations.legends import ColorBar
from bokeh.palettes import Viridis256, interp_palette

from dust_app import palette
from dust_app.plots import plot
from dust_engine.report import ZoneMap
from dust_engine.report_text import number_text

HEIGHT = 320
MOST_ZONES = 100_000
# Both themes show its grey middle. It holds no colour of the palette, which the dark theme would swap.
DIVERGING = interp_palette(("#0a5a96", "#4d9fd1", "#c3c8d0", "#e8953a", "#b53c16"), 255)


def zone_map(part: ZoneMap) -> tuple[Any, str]:
    """The figure, and a remark on how to read it."""
    x, y, values = (np.asarray(column, float) for column in (part.x, part.y, part.values))
    placed = np.flatnonzero(np.isfinite(x + y))
    kept = placed[:: -(-len(placed) // MOST_ZONES) or 1]
    kept = kept[np.argsort(np.abs(values[kept]), kind="stable")]  # the largest lie on top
    x, y, values = x[kept], y[kept], np.where(np.isfinite(values), values, np.nan)[kept]
    if part.degrees and len(kept):
        x = x * np.cos(np.radians(y.mean()))
    sure = np.ones(len(kept), bool) if part.sure is None else np.asarray(part.sure, bool)[kept]
    low, high = _limits(values[~np.isnan(values)], part.signed)
    shades = LinearColorMapper(palette=DIVERGING if part.signed else Viridis256, low=low, high=high)
    columns: dict[str, Any] = {"x": x, "y": y, "value": values, "alpha": np.where(sure, 0.95, 0.25)}
    columns["name"] = np.array(list(map(str, part.names)), object)[kept]
    ranges = {"x_range": DataRange1d(range_padding=0.1), "y_range": DataRange1d(range_padding=0.1)}
    made = plot(
        zoom=True, name=part.title, height=HEIGHT, sizing_mode="stretch_width", match_aspect=True, **ranges
    )
    made.select_one(WheelZoomTool).modifiers = "ctrl"  # the wheel alone scrolls the report
    made.axis.visible = made.grid.visible = False
    made.min_border_left = 8
    style: dict[str, Any] = {
        "source": ColumnDataSource(columns, name=f"{part.title}: zones"),
        "line_color": None,
    }
    style |= {"fill_color": {"field": "value", "transform": shades}, "fill_alpha": "alpha"}
    if side := _grid_side(x, y):
        marks = made.rect("x", "y", 0.96 * side, 0.96 * side, **style)
    else:
        marks = made.scatter("x", "y", size=float(np.clip(150 / np.sqrt(len(kept) or 1), 2, 30)), **style)
    made.add_tools(HoverTool(renderers=[marks], tooltips=[("Zone", "@name"), ("Value", "@value")], limit=3))
    scale = ColorBar(color_mapper=shades, width=10, background_fill_color=None, major_tick_line_color=None)
    scale.update(major_label_text_color=palette.MUTED, major_label_text_font=palette.FONT, padding=4)
    made.add_layout(scale, "right")
    remark = " Faint zones could be chance." * bool(
        not sure.all() and "faint" not in part.explanation.lower()
    )
    if ((values < low) | (values > high)).any():
        extent = f"{number_text(np.nanmin(values), 3)} to {number_text(np.nanmax(values), 3)}"
        remark += f" Values run from {extent}, past the ends of the scale."
    return made, remark + f" {len(kept):,} of {len(placed):,} zones are drawn." * (len(kept) < len(placed))


def _limits(values: np.ndarray, signed: bool) -> tuple[float, float]:
    """A few extreme zones may not wash out the rest."""
    if not values.any():
        return -1.0 * signed, 1.0
    if signed:
        reach = np.quantile(np.abs(values), 0.98, method="higher") or np.abs(values).max()
        return -float(reach), float(reach)
    low, high = float(values.min()), float(np.quantile(values, 0.99, method="higher"))
    return low, high if high > low else max(float(values.max()), low + abs(low) * 0.01)


def _grid_side(x: np.ndarray, y: np.ndarray) -> float:
    """The spacing of zones that fill most of a square grid; otherwise 0."""
    across, up = np.unique(x), np.unique(y)
    steps = np.concatenate([np.diff(across), np.diff(up)])
    regular = len(x) > 3 and len(steps) and np.ptp(steps) < 0.01 * steps.min()
    return float(steps.min()) if regular and len(across) * len(up) < 2 * len(x) else 0.0
