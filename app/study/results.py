"""A study's plots and table. HoloViews draws the marks once, and results then fill their data sources."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bokeh.document import Document
from bokeh.models import (
    Column,
    CustomJS,
    DataRange1d,
    FixedTicker,
    HoverTool,
    PrintfTickFormatter,
    Row,
    TapTool,
)
from bokeh.palettes import Viridis256
lazy import holoviews as hv
lazy from holoviews.plotting.bokeh import BokehRenderer

from dust_app import palette
from dust_app.plots import Updates, card, heading, plot, text, xy
from dust_engine.studies import table
from dust_engine.studies.charts import (
    BASELINES,
    COLOURS,
    Charts,
    Curves,
    Heat,
    Map,
    Scale,
    error_ticks,
    spaced_ticks,
)
from dust_engine.studies.figure import MOST_LABELLED
from dust_engine.studies.wording import error_text, figure

PANELS_ACROSS = 3
_OPEN_LIVE = """
const [row] = source.selected.indices
source.selected.indices = []
if (source.data.link[row]) window.open(source.data.link[row], "_blank")
"""
_rendering = threading.Lock()  # HoloViews keeps its options in one store


class Results:
    def __init__(self, charts: Charts, unit: str, link: Callable[[dict], str]) -> None:
        self._unit, self._link = unit, link
        with _rendering:
            self._heats = [_HeatMap(heat, charts, index) for index, heat in enumerate(charts.heats)]
            self._curves = [_CurvePlot(curves, charts, index) for index, curves in enumerate(charts.curves)]
            self._map = _SiteMap(charts.map) if charts.map else None
        first = [one.card for one in (*self._heats, self._map) if one]
        second = [one.card for one in self._curves]
        groups = [first + second] if len(first + second) <= 2 else [first, second]
        self.details = text(name="details")
        rows = [
            Row(
                children=group[start : start + PANELS_ACROSS],
                height=370 if len(groups) == 1 else 272,
                sizing_mode="stretch_width",
                spacing=10,
            )
            for group in groups
            for start in range(0, len(group), PANELS_ACROSS)
        ]
        scrolls = {"overflow": "hidden auto", "min-height": "0", "flex": "1 1 0"}
        self.layout = Column(
            children=[*rows, self.details], sizing_mode="stretch_both", spacing=10, styles=dict(scrolls)
        )

    def draw(self, charts: Charts) -> Updates:
        updates: Updates = {}
        for heat_map, heat in zip(self._heats, charts.heats, strict=True):
            updates |= heat_map.draw(heat, charts, self._about)
        for curve_plot, curves in zip(self._curves, charts.curves, strict=True):
            updates |= curve_plot.draw(curves, charts, self._about)
        return updates | (self._map.draw(charts.map) if self._map and charts.map else {})

    def _about(self, rows: Sequence[table.Row]) -> dict[str, list[str]]:
        """The columns for hovering over a cell, and for clicking on it."""
        tips = [
            row.problem or ("No score." if row.readings is not None else "Not run.")
            if row.error is None
            else f"{error_text(row, self._unit)}. Click to open it live."
            for row in rows
        ]
        return {"tip": tips, "link": [self._link(row.settings) for row in rows]}


def _marks(figure: Any, name: str, **kinds: tuple[str, dict[str, Any]]) -> dict[str, Any]:
    """Add HoloViews elements, each by its type and style, to a figure. Returns their renderers."""
    painter, elements = BokehRenderer.instance(), []  # its import registers the styles used below
    for kind, style in kinds.values():
        element, values = getattr(hv, kind), [*(["text"] * (kind == "Labels")), "shade"]
        point = (0.0,) * (4 if kind in ("Segments", "Rectangles") else 2)
        style = {"text_color" if kind == "Labels" else "color": "shade"} | style
        # Two shades, since HoloViews would make a constant of one. Results replace these rows.
        rows = [(*point, *[shade] * len(values)) for shade in ("black", "white")]
        elements.append(element(rows, vdims=values).opts(backend="bokeh", **style))
    drawn = painter.get_plot(hv.Overlay(elements), doc=Document())
    renderers = dict(zip(kinds, drawn.state.renderers, strict=True))
    for layer, renderer in renderers.items():
        renderer.update(nonselection_glyph=None, selection_glyph=None)
        renderer.data_source.update(
            name=f"{name} {layer}", data={column: [] for column in renderer.data_source.data}
        )
        figure.renderers.append(renderer)
    return renderers


def _clickable(figure: Any, renderer: Any) -> None:
    tip = '<div style="max-width: 18rem">@tip</div>'
    figure.add_tools(
        HoverTool(renderers=[renderer], tooltips=tip, attachment="vertical"), TapTool(renderers=[renderer])
    )
    figure.select_one(TapTool).callback = CustomJS(args={"source": renderer.data_source}, code=_OPEN_LIVE)


def _label(axis: Any, span: Any, scale: Scale, margin: float, most: int = 9) -> None:
    ticks = spaced_ticks(scale, most)
    axis.update(ticker=FixedTicker(ticks=[at for at, _ in ticks]), major_label_overrides=dict(ticks))
    span.update(start=scale.ticks[0][0] - margin, end=scale.ticks[-1][0] + margin)


def _segments(x0: Any, y0: Any, x1: Any, y1: Any, colour: str) -> dict[str, Any]:
    ends = np.array(np.broadcast_arrays(x0, y0, x1, y1), float).reshape(4, -1)
    ends = ends[:, np.isfinite(ends).all(axis=0)]
    return dict(zip(("x0", "y0", "x1", "y1"), ends, strict=True)) | {"color": np.full(ends.shape[1], colour)}


def _joined(parts: Sequence[dict[str, Any]]) -> dict[str, np.ndarray]:
    return {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}


class _HeatMap:
    def __init__(self, heat: Heat, charts: Charts, index: int) -> None:
        self._figure = made = plot(heat.x.title, heat.y.title, name=f"heat {index}")
        made.ygrid.visible = False
        _label(made.xaxis[0], made.x_range, heat.x, 0.5)
        _label(made.yaxis[0], made.y_range, heat.y, 0.5, 12)
        self._marks = _marks(
            made, made.name,
            cells=("Rectangles", {"line_color": palette.CARD}),
            met=("Rectangles", {"fill_alpha": 0, "line_color": "black", "line_width": 2}),
            labels=("Labels", {"text_font_size": "13px"}),
        )  # fmt: skip
        _clickable(made, self._marks["cells"])
        keys = [("box", palette.INK, "meets the target")] if charts.target else []
        self.card = card(text(heading(heat.title or "Error", keys)), made)

    def draw(self, heat: Heat, charts: Charts, about: Callable[..., dict]) -> Updates:
        errors = np.array([row.error for row in heat.rows], float)
        y, x = np.divmod(np.arange(len(errors)), len(heat.x.ticks))
        shades, known = charts.shades(errors), np.isfinite(errors)
        fills = np.array(Viridis256)[(255 * (1 - np.nan_to_num(shades))).astype(int)]

        def boxes(half: float, chosen: Any) -> dict[str, np.ndarray]:
            sides = {"left": x - half, "right": x + half, "bottom": y - half, "top": y + half}
            return {
                name: one[chosen]
                for name, one in (sides | {"color": np.where(known, fills, palette.GRID)}).items()
            }

        labels = [
            "×" if row.problem else "" if row.error is None else figure(row.error, 2) for row in heat.rows
        ]
        sound = np.array([not row.problem for row in heat.rows])
        sources = {name: renderer.data_source for name, renderer in self._marks.items()}
        return {
            sources["cells"]: boxes(0.5, slice(None)) | about(heat.rows),
            sources["met"]: boxes(0.44, sound & (errors <= (charts.target or -1))),
            sources["labels"]: {
                "x": x, "y": y, "text": labels if len(labels) <= MOST_LABELLED else [""] * len(labels),
                "text_color": np.where(known, np.where(shades > 0.45, "white", "black"), palette.INK),
            },
        }  # fmt: skip


class _CurvePlot:
    def __init__(self, curves: Curves, charts: Charts, index: int) -> None:
        self._figure = made = plot(
            curves.x.title, name=f"curves {index}", y_axis_type="log", y_range=(0.1, 10)
        )
        width = curves.x.ticks[-1][0] - curves.x.ticks[0][0]
        _label(made.xaxis[0], made.x_range, curves.x, 0.05 * width if curves.x.ordered and width else 0.5)
        self._ticker = FixedTicker()
        made.yaxis[0].update(ticker=self._ticker, formatter=PrintfTickFormatter(format="%g"))
        made.ygrid.ticker = self._ticker
        self._marks = _marks(
            made, made.name,
            baselines=("Segments", {"line_dash": "dashed", "line_width": 1.5}),
            intervals=("Segments", {"line_width": 6, "alpha": 0.3}),
            lines=("Segments", {"line_width": 2}),
            points=("Points", {"size": 9}),
        )  # fmt: skip
        _clickable(made, self._marks["points"])
        keys = [("dot", series.colour, series.label) for series in curves.series]
        keys += [("dash", colour, label) for name, (label, colour) in BASELINES.items()]
        keys += [("dash", palette.MUTED, "Target")] if charts.target else []
        self.card = card(text(heading(curves.title or "Error and 90% interval", keys)), made)

    def draw(self, curves: Curves, charts: Charts, about: Callable[..., dict]) -> Updates:
        (low, high), span = charts.error_range(baselines=True), self._figure.x_range
        layers: dict[str, list[dict[str, Any]]] = {name: [] for name in self._marks}
        layers["baselines"].append(
            _segments(span.start, charts.target, span.end, charts.target, palette.MUTED)
        )
        for series in curves.series:
            x, error, colour = np.array(series.x), np.maximum(series.column("error"), low), series.colour
            layers["intervals"].append(
                _segments(x, np.maximum(series.column("low"), low), x, series.column("high"), colour)
            )
            joins = slice(None if series.joined else 0)
            layers["lines"].append(
                _segments(x[:-1][joins], error[:-1][joins], x[1:][joins], error[1:][joins], colour)
            )
            layers["points"].append(
                {"x": x, "y": error, "color": np.full(len(x), colour)} | about(series.rows)
            )
            for name, (_, shade) in BASELINES.items():
                y = np.maximum(series.column(name), low)
                if series.joined:
                    layers["baselines"].append(_segments(x[:-1], y[:-1], x[1:], y[1:], shade))
                elif not curves.x.ordered:
                    layers["baselines"].append(_segments(x - 0.3, y, x + 0.3, y, shade))
        updates: Updates = {self._marks[name].data_source: _joined(parts) for name, parts in layers.items()}
        return updates | {self._figure.y_range: (low, high), (self._ticker, "ticks"): error_ticks(low, high)}


class _SiteMap:
    def __init__(self, sites: Map) -> None:
        ranges = {"x_range": DataRange1d(range_padding=0.04), "y_range": DataRange1d(range_padding=0.04)}
        made = plot(name="sites", match_aspect=True, **ranges)
        made.ygrid.visible = False
        left, bottom, right, top = sites.extent
        made.quad(left, right, top, bottom, fill_color=palette.FLOOR, line_color=palette.WALL)
        made.multi_line(*([wall[:, axis] for wall in sites.walls] for axis in (0, 1)), color=palette.MUTED)
        made.segment(*sites.gates.T, color=palette.INK, line_width=5)
        self._marks = _marks(
            made, "sites",
            candidates=("Points", {"size": 2 if sites.radius else 9}),
            grid=("Points", {"size": 14, "marker": "x", "line_width": 2}),
            chosen=("Labels", {"text_font_size": "15px", "text_font_style": "bold"}),
        )  # fmt: skip
        circles, radius = self._marks["chosen"].data_source, sites.radius or (right - left) / 35
        made.circle("x", "y", radius, source=circles, color=COLOURS[0], fill_alpha=0.2, line_width=2)
        keys = [("ring", COLOURS[0], "Chosen, best first"), ("cross", COLOURS[1], "Regular grid")]
        self.card = card(text(heading("Sites", keys)), made)

    def draw(self, sites: Map) -> Updates:
        sources, count = {name: one.data_source for name, one in self._marks.items()}, len(sites.chosen)
        ranks = {"text": [str(rank + 1) for rank in range(count)], "text_color": [palette.INK] * count}
        return {
            sources["candidates"]: xy(sites.candidates) | {"color": [palette.WALL] * len(sites.candidates)},
            sources["grid"]: xy(sites.grid) | {"color": [COLOURS[1]] * len(sites.grid)},
            sources["chosen"]: xy(sites.chosen) | ranks,
        }
