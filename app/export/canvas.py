"""Shapes and text on Matplotlib's raster, in a page's pixels with y down.

Figures and axes would cost several times as much for each frame.
"""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox
from PIL import Image

from dust_app import palette

LONGEST_TEXT = 300  # letters; no line has room for more


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def inset(self, left: float = 0, top: float = 0, right: float = 0, bottom: float = 0) -> Box:
        size = max(self.width - left - right, 1), max(self.height - top - bottom, 1)
        return Box(self.left + left, self.top + top, *size)


class Ink(NamedTuple):
    fill: str | None = None
    line: str | None = None
    width: float = 1
    fill_alpha: float = 1
    line_alpha: float = 1
    dash: Sequence[float] = ()
    cap: str = "butt"


def _strokes(*ends: tuple[float, float]) -> Path:
    return Path(ends, [Path.MOVETO, Path.LINETO] * (len(ends) // 2))


_MARKERS = {  # of radius 1; any other is drawn as a circle
    "x": _strokes((-0.7, -0.7), (0.7, 0.7), (-0.7, 0.7), (0.7, -0.7)),
    "cross": _strokes((-1, 0), (1, 0), (0, 1), (0, -1)),
    "dash": _strokes((-1, 0), (1, 0)),
    "square": Path([(-1, -1), (1, -1), (1, 1), (-1, 1), (0, 0)], closed=True),
    "triangle": Path.unit_regular_polygon(3),
}


class Canvas:
    def __init__(self, width: float, height: float, scale: float, colour: str) -> None:
        self.box, self._scale = Box(0, 0, width, height), scale
        self.size = 2 * round(width * scale / 2), 2 * round(height * scale / 2)  # video needs even sides
        self._raster: Any = RendererAgg(*self.size, 72 * scale)
        self._pixels = Affine2D().scale(scale, -scale).translate(0, self.size[1])
        self.clip: Box | None = None
        np.asarray(self._raster.buffer_rgba())[:] = np.rint(np.multiply(to_rgba(colour), 255))

    def image(self) -> Image.Image:
        return Image.frombuffer("RGBA", self.size, self._raster.buffer_rgba()).convert("RGB")

    def path(self, x: Any, y: Any, ink: Ink) -> None:
        """A NaN breaks it into separate lines or shapes."""
        if len(x):
            self._draw(Path(np.column_stack([x, y])), self._pixels, ink)

    def rectangle(self, box: Box, ink: Ink, radius: float = 0) -> None:
        angles = np.linspace([0, 1, 2, 3], [1, 2, 3, 4], 6).T * np.pi / 2
        inner = box.inset(radius, radius, radius, radius)
        x = np.array([[inner.right], [inner.left], [inner.left], [inner.right]]) + radius * np.cos(angles)
        y = np.array([[inner.bottom], [inner.bottom], [inner.top], [inner.top]]) + radius * np.sin(angles)
        self.path(np.append(x, x[0, 0]), np.append(y, y[0, 0]), ink)

    def markers(self, x: np.ndarray, y: np.ndarray, sizes: Any, shape: str, ink: Ink) -> None:
        sizes = np.broadcast_to(np.round(np.multiply(sizes, 4)) / 4, x.shape)
        marker, points = _MARKERS.get(shape, Path.unit_circle()), np.column_stack([x, y])
        pen, fill = self._pen(ink)
        for size in np.unique(sizes[sizes > 0]):
            scaled = Affine2D().scale(size * self._scale / 2)
            self._raster.draw_markers(pen, marker, scaled, Path(points[sizes == size]), self._pixels, fill)

    def picture(self, box: Box, levels: np.ndarray, colours: np.ndarray) -> None:
        """`levels` index the [level, RGBA] `colours`, and their first row is the lowest."""
        size = max(round(box.width * self._scale), 1), max(round(box.height * self._scale), 1)
        spread = np.asarray(Image.fromarray(levels).resize(size, Image.Resampling.BILINEAR))
        corner = self._pixels.transform((box.left, box.bottom)).round().astype(int).tolist()
        self._raster.draw_image(self._pen(Ink())[0], *corner, colours.take(spread, axis=0))

    def text(
        self, x: float, y: float, words: str, size: float, colour: str = palette.INK, *,
        bold: bool = False, align: float = 0, upright: bool = False,
    ) -> float:  # fmt: skip
        """`y` is the middle of the line, and `align` is 0 for left to 1 for right. Returns the width."""
        outline, width = _outline(words[:LONGEST_TEXT], bold)
        if outline is not None:
            place = Affine2D().translate(-align * width, -0.35).scale(size, -size)
            place.rotate_deg(-90 * upright).translate(x, y)
            self._draw(outline, place + self._pixels, Ink(colour))
        return width * size

    def _draw(self, path: Path, transform: Any, ink: Ink) -> None:
        pen, fill = self._pen(ink)
        self._raster.draw_path(pen, path, transform, fill)

    def _pen(self, ink: Ink) -> tuple[Any, Any]:
        pen = self._raster.new_gc()
        pen.set_snap(False)
        pen.set_linewidth(ink.width if ink.line else 0)
        pen.set_foreground(_rgba(ink.line or "none", ink.line_alpha), isRGBA=True)
        pen.set_capstyle("round" if ink.cap == "round" else "butt")
        if ink.dash:
            pen.set_dashes(0, list(ink.dash))
        if box := self.clip:
            corners = self._pixels.transform([(box.left, box.bottom), (box.right, box.top)])
            pen.set_clip_rectangle(Bbox(corners))
        return pen, _rgba(ink.fill, ink.fill_alpha) if ink.fill else None


def text_width(words: str, size: float, bold: bool = False) -> float:
    return _outline(words[:LONGEST_TEXT], bold)[1] * size


@lru_cache(maxsize=1024)
def _rgba(colour: str, alpha: float) -> tuple[float, ...]:
    *rgb, own = to_rgba(colour)
    return (*rgb, own * alpha)


@lru_cache(maxsize=4096)
def _outline(words: str, bold: bool) -> tuple[Path | None, float]:
    """At size 1. Dollar signs are never read as mathematics."""
    words = " ".join(words.split())
    if not words:
        return None, 0.0
    font = FontProperties(
        family="DejaVu Sans", weight="bold" if bold else "normal", size=text_to_path.FONT_SCALE
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a missing letter shows as a box
        points, codes = text_to_path.get_text_path(font, words, ismath=False)
    corners = np.reshape(points, (-1, 2)) / text_to_path.FONT_SCALE
    return Path(corners, codes), float(corners[:, 0].max(initial=0))
