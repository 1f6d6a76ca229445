"""Paints one layer of a Bokeh plot: a glyph, with the columns of its data source."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from bokeh.core.property.vectorization import Field, Value
from matplotlib.colors import to_rgba_array

from dust_app.export.canvas import Box, Canvas, Ink, text_width
from dust_engine.errors import InputError

Scale = Callable[[Any], np.ndarray]  # from the data's units to pixels
X_NAMES, Y_NAMES = ("x", "x0", "x1", "left", "right"), ("y", "y0", "y1", "y2", "top", "bottom")


class Layer:
    def __init__(self, renderer: Any) -> None:
        self.kind, self.source = type(renderer.glyph).__name__, renderer.data_source
        self.properties = _properties(renderer.glyph)
        self.rows = len(next(iter(self.source.data.values()), ()))

    def __getitem__(self, name: str) -> Any:
        """A property's column, or its one value."""
        spec = self.properties.get(name)
        if isinstance(spec, Field):
            return self.source.data[spec.field]
        return spec.value if isinstance(spec, Value) else spec

    def numbers(self, name: str) -> np.ndarray:
        return np.broadcast_to(np.asarray(self[name], float), self.rows)

    def each(self, name: str) -> list[Any]:
        return list(self[name]) if isinstance(self.properties.get(name), Field) else [self[name]] * self.rows

    def extent(self, names: tuple[str, ...]) -> np.ndarray:
        """All its coordinates along one axis."""
        return np.concatenate([[], *(self.numbers(name) for name in names if name in self.properties)])

    def ink(self) -> Ink:
        names = ("fill_color", "line_color", "line_width", "fill_alpha", "line_alpha", "line_dash")
        if any(isinstance(self.properties.get(name), Field) for name in names):
            raise _undrawable(f"a {self.kind} with a style for each row")
        fill, line, width, fill_alpha, line_alpha, dash = map(self.__getitem__, names)
        alphas = (1 if alpha is None else alpha for alpha in (fill_alpha, line_alpha))
        return Ink(fill, line, width or 0, *alphas, dash or (), self["line_cap"])  # type: ignore[call-arg]


def paint_layer(canvas: Canvas, layer: Layer, across: Scale, up: Scale, frame: Box) -> None:
    if not layer.rows:
        return

    def x(name: str = "x") -> np.ndarray:
        return across(layer.numbers(name))

    def y(name: str = "y") -> np.ndarray:
        return up(layer.numbers(name))

    def shapes(xs: list[Any], ys: list[Any]) -> None:
        """One for each row, from its corners."""
        gap = np.full(layer.rows, np.nan)
        canvas.path(*(np.column_stack(np.broadcast_arrays(*v, gap)).ravel() for v in (xs, ys)), layer.ink())

    def boxes(left: Any, right: Any, low: Any, high: Any) -> None:
        left, right = (np.where(np.isnan(low + high), np.nan, edge) for edge in (left, right))
        shapes([left, right, right, left, left], [low, low, high, high, low])

    match layer.kind:
        case "Line" | "Patch":
            canvas.path(x(), y(), layer.ink())
        case "Step":
            xs, ys = x().repeat(2), y().repeat(2)
            canvas.path(*((xs[1:], ys[:-1]) if layer["mode"] == "after" else (xs[:-1], ys[1:])), layer.ink())
        case "VArea":
            known = np.isfinite(x() + y("y1") + y("y2"))
            xs, low, high = x()[known], y("y1")[known], y("y2")[known]
            canvas.path(np.append(xs, xs[::-1]), np.append(low, high[::-1]), layer.ink())
        case "Scatter":
            canvas.markers(x(), y(), layer.numbers("size"), layer["marker"], layer.ink())
        case "Circle":
            radii = across(layer.numbers("x") + layer.numbers("radius")) - x()
            canvas.markers(x(), y(), 2 * radii, "circle", layer.ink())
        case "Segment":
            shapes([x("x0"), x("x1")], [y("y0"), y("y1")])
        case "VSpan":
            shapes([x(), x()], [frame.top, frame.bottom])
        case "HSpan":
            shapes([frame.left, frame.right], [y(), y()])
        case "Quad":
            boxes(x("left"), x("right"), y("bottom"), y("top"))
        case "VBar":
            middle, half = layer.numbers("x"), layer.numbers("width") / 2
            boxes(across(middle - half), across(middle + half), y("bottom"), y("top"))
        case "MultiLine" | "Patches":
            for xs, ys in zip(layer["xs"], layer["ys"], strict=True):
                canvas.path(across(xs), up(ys), layer.ink())
        case "MultiPolygons":
            for xs, ys in zip(layer["xs"], layer["ys"], strict=True):
                for polygon in zip(xs, ys, strict=True):
                    rings = _wound(*polygon)
                    canvas.path(across(rings[0]), up(rings[1]), layer.ink())
        case "Image":
            right = across(layer.numbers("x") + layer.numbers("dw"))
            top = up(layer.numbers("y") + layer.numbers("dh"))
            for cells, *place in zip(layer["image"], x(), top, right - x(), y() - top, strict=True):
                _image(canvas, Box(*place), np.asarray(cells), layer["color_mapper"])
        case "Text":
            _labels(canvas, layer, x() + layer.numbers("x_offset"), y() + layer.numbers("y_offset"))
        case _:
            raise _undrawable(f"a {layer.kind} glyph")


def _undrawable(what: str) -> InputError:
    return InputError(f"This view has {what}, which only the HTML export can draw.")


def _wound(xs: list[Any], ys: list[Any]) -> np.ndarray:
    """[axis, point] a polygon's rings, with holes turning against the outline so that they stay empty."""
    rings = []
    for index, ring in enumerate(np.array(pair, float) for pair in zip(xs, ys, strict=True)):
        clockwise = ring[0] @ np.roll(ring[1], -1) < ring[1] @ np.roll(ring[0], -1)
        rings += [ring if clockwise == bool(index) else ring[:, ::-1], np.full((2, 1), np.nan)]
    return np.hstack(rings)


def _image(canvas: Canvas, box: Box, cells: np.ndarray, mapper: Any) -> None:
    if cells.size and box.width > 0:
        low = np.nanmin(cells) if mapper.low is None else mapper.low
        high = np.nanmax(cells) if mapper.high is None else mapper.high
        shares = np.clip(np.nan_to_num((cells - np.float32(low)) / (high - low or 1)), 0, 1)
        canvas.picture(box, np.rint(255 * shares).astype(np.uint8), _shades(tuple(mapper.palette)))


def _labels(canvas: Canvas, layer: Layer, xs: np.ndarray, ys: np.ndarray) -> None:
    size, bold = float(layer["text_font_size"].removesuffix("px")), layer["text_font_style"] == "bold"
    centred = layer["anchor"] == "center"
    align = 0.5 if centred else {"left": 0, "center": 0.5, "right": 1}[layer["text_align"]]
    drop = 0 if centred else {"top": 0.6, "middle": 0}.get(layer["text_baseline"], -0.6) * size
    for x, y, words, colour in zip(xs, ys + drop, layer.each("text"), layer.each("text_color"), strict=True):
        if behind := layer["background_fill_color"]:
            width = text_width(words, size, bold)
            canvas.rectangle(
                Box(x - align * width - 4, y - 0.7 * size, width + 8, 1.4 * size), Ink(behind), 5
            )
        canvas.text(x, y, words, size, colour, bold=bold, align=align)


@lru_cache(maxsize=16)
def _shades(colours: tuple[str, ...]) -> np.ndarray:
    """[256, RGBA]"""
    return np.rint(255 * to_rgba_array(colours)).astype(np.uint8)[np.arange(256) * len(colours) // 256]


@lru_cache(maxsize=256)
def _properties(glyph: Any) -> dict[str, Any]:
    return dict(glyph.properties_with_values(include_defaults=True))
