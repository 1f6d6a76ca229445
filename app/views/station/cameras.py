"""Counting cameras on the map. A visitor drags one, and double-clicks to add or remove one."""

from typing import Any

import numpy as np
from bokeh.events import DoubleTap
from bokeh.models import PointDrawTool

from dust_app import palette
from dust_app.plots import Updates, source, xy
from dust_app.scene import Scene
from dust_app.view import Pane
from dust_engine.scenario import Scenario


def zone_sections(scenario: Scenario) -> list[str]:
    """The sensors whose cameras watch zones of the floor."""
    return [name for name, sensor in scenario.sensors.items() if getattr(sensor, "at", "") == "zones"]


class Cameras:
    def __init__(self, figure: Any, scenario: Scenario, model: Any, pane: Pane) -> None:
        self._pane, self._size = pane, model.floor_size
        self._origin = model.origin  # the settings measure from here, and the map does not
        self._sections = zone_sections(scenario)
        # `placed` is where the run has each camera, so a difference from x and y is a drag.
        self._zones = source(pane.named("cameras"), "x", "y", "radius", "placed_x", "placed_y", "sensor")
        self._counts = source(pane.named("counts"), "x", "y", "text")
        zones = figure.circle(
            "x", "y", "radius", source=self._zones, color=palette.DATA, fill_alpha=0.1, line_width=2
        )
        zones.nonselection_glyph = None
        figure.text(
            "x", "y", "text", source=self._counts, text_color=palette.INK, anchor="center",
            background_fill_color=palette.DATA_TINT, padding=(2, 4), border_radius=5, text_font_style="bold",
            text_font={"value": palette.FONT}, text_font_size="13px",
        )  # fmt: skip
        if self._sections:
            figure.add_tools(drag := PointDrawTool(renderers=[zones], add=False, description="Move cameras"))
            figure.toolbar.active_drag = drag
            figure.on_event(DoubleTap, self._on_double_tap)
            self._zones.on_change("data", self._on_data)
        self._drawn = np.empty((0, 4))  # [camera, (x, y, radius, sensor)]

    def draw(self, scene: Scene) -> Updates:
        sensors: Any = scene.experiment.current.sensors
        placed = [sensors[section].zones(scene.model) for section in self._sections]
        numbered = [np.insert(circles, 3, index, axis=1) for index, circles in enumerate(placed)]
        self._drawn = np.concatenate([np.empty((0, 4)), *numbered])
        x, y, radius, sensor = self._drawn.T
        places, counts = [], []
        for reading in scene.readings:
            if footprints := reading.footprints():
                for centre, count in zip(footprints[0], reading.values[:, 0], strict=True):
                    # The count of a camera that has since moved is of somewhere else.
                    if hasattr(reading, "gates") or ((x == centre[0]) & (y == centre[1])).any():
                        places.append(centre)
                        counts.append(str(max(round(count), 0)))
        x, y = x + self._origin[0], y + self._origin[1]
        return {
            self._zones: {"x": x, "y": y, "radius": radius, "placed_x": x, "placed_y": y, "sensor": sensor},
            self._counts: xy(np.reshape(places, (-1, 2)) + self._origin) | {"text": counts},
        }

    def _on_data(self, attr: str, old: Any, new: Any) -> None:
        names = ("x", "y", "radius", "sensor", "placed_x", "placed_y")
        cameras = np.array([new.get(name, []) for name in names], float).T
        if (cameras[:, :2] != cameras[:, 4:]).any():
            cameras[:, :2] -= self._origin
            self._place(cameras[:, :4])

    def _on_double_tap(self, event: Any) -> None:
        cameras, (x, y) = self._drawn, (event.x, event.y) - self._origin
        distances = np.hypot(cameras[:, 0] - x, cameras[:, 1] - y)
        if (distances <= cameras[:, 2]).any():
            self._place(np.delete(cameras, np.argmin(distances / cameras[:, 2]), axis=0))
        else:
            radius = np.median(cameras[:, 2]) if len(cameras) else min(self._size) / 10
            self._place(np.vstack([cameras, (x, y, radius, 0)]))

    def _place(self, cameras: np.ndarray) -> None:
        cameras = np.column_stack([np.clip(cameras[:, :2], 0, self._size), cameras[:, 2:]]).round(2)
        settings = {}
        for index, section in enumerate(self._sections):
            own = [f"{x:g},{y:g},{max(radius, 0.01):g}" for x, y, radius, i in cameras if i == index]
            settings[f"{section}.cameras"] = "; ".join(own) or "none"
        self._pane.change(settings)
