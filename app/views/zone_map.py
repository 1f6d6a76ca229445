"""One live map of zones, each coloured over the ground that is nearest to it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bokeh.events import Tap
from bokeh.models import DataRange1d, HoverTool, LinearColorMapper
from scipy.spatial import KDTree

from dust_app import palette
from dust_app.plots import Updates, column, plot, source, text, xy

FEW_ZONES = 150  # up to here, zones have gaps between them, and need fewer pixels
CLEAR = "#00000000"


class Ground:
    """Which zone each pixel shows. One small image is far cheaper to paint than many shapes."""

    def __init__(self, places: np.ndarray) -> None:
        self.places, self._placed = places, np.isfinite(places).all(axis=1).nonzero()[0]
        known = places[self._placed] if len(self._placed) else np.zeros((1, 2))
        self._tree, few = KDTree(known), len(known) <= FEW_ZONES
        apart = self._tree.query(known, [2])[0][:, 0]
        usable = np.isfinite(apart) & (apart > 0)
        usual = float(np.median(apart[usable])) if usable.any() else 1.0
        self._reach = 1.2 * np.maximum(np.where(usable, apart, usual), usual)
        self.corner = known.min(axis=0) - usual / 2
        self.size = known.max(axis=0) + usual / 2 - self.corner
        counts = np.ceil((140 if few else 220) * self.size / self.size.max()).astype(int)
        steps = ((np.arange(count) + 0.5) / count for count in counts)
        self.zones = self.zone_at(self.corner + self.size * np.dstack(np.meshgrid(*steps)))
        if few:
            edges = np.diff(self.zones, axis=0, append=self.zones[-1:]) != 0
            self.zones[edges | (np.diff(self.zones, axis=1, append=self.zones[:, -1:]) != 0)] = -1

    def zone_at(self, points: Any) -> np.ndarray:
        """−1 where none is near."""
        distances, nearest = self._tree.query(points)
        return np.where(distances <= self._reach[nearest], np.append(self._placed, -1)[nearest], -1)


class ZoneMap:
    def __init__(
        self,
        name: str,
        ground: Ground,
        names: Sequence[str],
        shades: Sequence[str],
        choose: Callable[[int], None],
    ) -> None:
        """`shades` has 255 colours. `choose` is told of the zone that is clicked."""
        self._ground, self._names = ground, list(names)
        ranges = {axis: DataRange1d(range_padding=0.02) for axis in ("x_range", "y_range")}
        borders = {f"min_border_{side}": 4 for side in ("left", "right", "top")}
        self.figure = figure = plot(zoom=True, match_aspect=True, name=name, **ranges | borders)
        figure.axis.visible = figure.grid.visible = False
        self._image, self._zones = (
            source(f"{name} image", "image"),
            source(f"{name} zones", "x", "y", "words"),
        )
        self._read, self._chosen = (source(f"{name} {part}", "x", "y") for part in ("readings", "chosen"))
        frame = figure.scatter(*np.array([ground.corner, ground.corner + ground.size]).T, alpha=0)
        for axis_range in ranges.values():
            axis_range.renderers = [frame]
        mapper = LinearColorMapper(palette=[CLEAR, *shades], low=0, high=255)
        figure.image("image", *ground.corner, *ground.size, source=self._image, color_mapper=mapper)
        size = float(np.clip(45 / np.sqrt(len(names)), 3, 9))
        figure.scatter(source=self._read, marker="x", size=size, color=palette.DATA, line_width=size / 3.5)
        figure.scatter(
            source=self._chosen, size=2 * size + 4, fill_color=None, line_color=palette.INK, line_width=2
        )
        targets = figure.scatter(source=self._zones, size=3.5 * size, alpha=0)
        figure.add_tools(HoverTool(renderers=[targets], tooltips="@words", visible=False, limit=1))

        def on_tap(event: Any) -> None:
            if (zone := int(ground.zone_at((event.x, event.y)))) >= 0:
                choose(zone)

        figure.on_event(Tap, on_tap)
        self.title = text(name=f"{name} title")
        self.layout = column(self.title, figure)

    def draw(self, shares: np.ndarray, read: np.ndarray, chosen: int) -> Updates:
        """[zone] `shares` of the scale, from 0 to 1 or NaN, and which zones were `read`."""
        shades = np.nan_to_num(1.5 + 254 * np.clip(shares, 0, 1)).astype(np.uint8)
        return {
            self._image: {"image": [np.append(shades, np.uint8(0))[self._ground.zones]]},
            self._read: xy(self._ground.places[read]),
            self._chosen: xy(self._ground.places[[chosen]]),
        }

    def describe(self, values: np.ndarray, spelling: str) -> Updates:
        """What hovering shows."""
        words = [
            f"{name}: {spelling.format(value)}" if np.isfinite(value) else name
            for name, value in zip(self._names, values.tolist(), strict=True)
        ]
        return {self._zones: xy(self._ground.places) | {"words": words}}
