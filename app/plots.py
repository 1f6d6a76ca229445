"""The pieces that views and charts are built from, in the page's style."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from bokeh.events import RangesUpdate
from bokeh.models import Column, ColumnDataSource, CustomJS, PanTool, Range1d, Row, WheelZoomTool
from bokeh.models.widgets import Button, Div
from bokeh.plotting import figure

from dust_app import palette
from dust_app.markup import asset, render

# What a frame changes. A data source takes its columns, a `text` its HTML, a Range1d (start, end), and
# a pair of any Bokeh model and a property's name takes that property's value.
Updates = dict[Any, Any]
Key = tuple[str, str, str]  # a legend's entry: shape (dot, ring, cross, cloud, line, dash), colour, label

_STACKED = """@media (max-width: 700px) {
  :host { flex: none !important; flex-direction: column !important; height: auto !important; }
}"""

# Panes may share their ranges, so one button resets them all.
_ZOOM_OUT = """
const tagged = (tag) => [...button.document.all_models].filter((model) => model.tags.includes(tag))
tagged("zooms").forEach((figure) => figure.reset.emit())
// A reset is itself a change of range, whose callbacks show the buttons.
setTimeout(() => {
  tagged("zoomed").forEach((other) => (other.visible = false))
  window.lastZoom = null
}, 50)
"""
_ZOOMED = """
button.visible = true
window.lastZoom = { place: figure.tags[1], x0: cb_obj.x0, x1: cb_obj.x1, y0: cb_obj.y0, y1: cb_obj.y1 }
"""
# Whenever its size changes, a plot of the same place takes up the last zoom. See `keep_zoom`.
_ZOOM_AGAIN = """
const zoom = window.lastZoom
if (!figure.match_aspect || !zoom?.place || zoom.place !== figure.tags[1]) return
setTimeout(() => {
  const middle = (zoom.y0 + zoom.y1) / 2
  const half = ((zoom.x1 - zoom.x0) * figure.inner_height) / figure.inner_width / 2
  const view = Bokeh.index.find_one(figure)
  view?.update_range({
    xrs: new Map([[figure.x_range, { start: zoom.x0, end: zoom.x1 }]]),
    yrs: new Map([[figure.y_range, { start: middle - half, end: middle + half }]]),
  })
  view?.trigger_ranges_update_event()
}, 50)
"""


def plot(x_label: str = "", y_label: str = "", zoom: bool = False, **options: Any) -> Any:
    """A figure that fills its place. Its ranges are fixed unless `options` gives others."""
    defaults: dict[str, Any] = {"x_range": Range1d(), "y_range": Range1d(), "sizing_mode": "stretch_both"}
    borders = {"min_border_left": 44, "min_border_right": 12, "min_border_top": 9, "min_border_bottom": 4}
    colours = {"background_fill_color": None, "border_fill_color": None, "outline_line_color": None}
    defaults |= borders | colours | {"tools": [], "toolbar_location": None}
    defaults["styles"] = {"min-height": f"var(--{'map' if zoom else 'plot'}-height, 0)"}
    made: Any = figure(**defaults | options)
    if zoom:
        wheel = WheelZoomTool(zoom_on_axis=False)
        made.add_tools(PanTool(), wheel)
        made.toolbar.active_scroll = wheel
        made.elements.append(_zoom_out_button(made))
    for axis, label in (made.xaxis[0], x_label), (made.yaxis[0], y_label):
        axis.update(
            axis_label=label or None, axis_label_standoff=2, axis_label_text_font_style="normal",
            axis_line_color=None, major_tick_line_color=None, minor_tick_line_color=None, major_tick_out=0,
        )  # fmt: skip
        for part in "axis_label", "major_label":
            style = {"font": palette.FONT, "font_size": "13px", "color": palette.MUTED}
            axis.update(**{f"{part}_text_{name}": value for name, value in style.items()})
    made.yaxis.ticker.desired_num_ticks = 4
    made.xgrid.visible, made.ygrid.grid_line_color = False, palette.GRID
    return made


def _zoom_out_button(figure: Any) -> Button:
    """It shows only while zoomed. Bokeh's toolbar would cover a strip of the plot, and take its clicks."""
    corner = {"position": "absolute", "top": "10px", "right": "10px", "z-index": "1"}
    button = Button(label="Show all", visible=False, styles=dict(corner), tags=["zoomed"])
    figure.tags = ["zooms"]
    figure.js_on_event(RangesUpdate, CustomJS(args={"button": button, "figure": figure}, code=_ZOOMED))
    for side in "inner_width", "inner_height":
        figure.js_on_change(side, CustomJS(args={"figure": figure}, code=_ZOOM_AGAIN))
    button.js_on_click(CustomJS(args={"button": button}, code=_ZOOM_OUT))
    return button


def keep_zoom(layout: Any, place: str) -> None:
    """Maps in this layout open at the zoom of the last map of the same place."""
    for made in layout.select({"tags": "zooms"}):
        made.tags = ["zooms", place]


def source(name: str, *columns: str) -> ColumnDataSource:
    """An empty data source. Tests find it by its name."""
    return ColumnDataSource({column: np.empty(0, np.float32) for column in columns}, name=name)


def xy(points: np.ndarray) -> dict[str, np.ndarray]:
    return {"x": points[:, 0], "y": points[:, 1]}


def strokes(x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """[stroke, point] as the columns of one broken line, which is far cheaper to paint than many lines."""
    gaps = np.full((len(x), 1), np.nan, np.float32)
    return {"x": np.hstack([x, gaps]).ravel(), "y": np.hstack([y, gaps]).ravel()}


def text(html: str = "", **options: Any) -> Div:
    """A place for HTML from `heading` or `table`. Escape any text that you put in by other means."""
    defaults: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": 0, "disable_math": True}
    return Div(text=html, stylesheets=[asset("marks.css")], **defaults | options)


def heading(title: str, keys: Iterable[Key] = (), colour: str = palette.INK, note: str = "") -> str:
    """A plot's title and legend."""
    return render("heading", title=title, keys=keys, colour=colour, note=note)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return render("table", headings=headings, rows=rows)


def row(*children: Any, share: float = 1, **options: Any) -> Row:
    return _flex(Row, children, share, options)


def column(*children: Any, share: float = 1, **options: Any) -> Column:
    """`share` is its part of the room in the row or column that holds it."""
    return _flex(Column, children, share, options)


def card(*children: Any, share: float = 1, **options: Any) -> Column:
    made: Any = column(*children, share=share, **options)
    made.styles |= {"background": "var(--card)", "border-radius": "12px", "padding": "8px 6px 4px"}
    return made


def _flex(kind: Any, children: Sequence[Any], share: float, options: dict[str, Any]) -> Any:
    styles = {"flex": f"{share} 1 0", "min-width": "0", "min-height": "0"}
    options = {"stylesheets": [_STACKED]} | options
    return kind(children=list(children), sizing_mode="stretch_both", styles=styles, **options)


def round_up(value: float) -> float:
    """The next round number, so that an axis that follows the data seldom moves."""
    if not 0 < value < np.inf:
        return 1.0
    power = 10.0 ** np.floor(np.log10(value))
    return float(next(step * power for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15) if step * power >= value))


def round_range(*values: np.ndarray) -> tuple[float, float]:
    """Round limits that hold all the finite values."""
    finite = np.concatenate([np.ravel(part) for part in values])
    finite = finite[np.isfinite(finite)]
    if not len(finite):
        return 0.0, 1.0
    low, high = float(finite.min()), float(finite.max())
    step = round_up(max(high - low, 0.01 * abs(high)) / 4)
    return float(np.floor(low / step - 0.1) * step), float(np.ceil(high / step + 0.1) * step)
