"""One line and its buses, as every part of the view sees them in a twin or a replay."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dust_app.scene import Scene
from dust_engine.models.bus.settings import Arrivals


class Kept(NamedTuple):
    """What the view remembers of one moment."""

    tick: float
    buses: np.ndarray  # [bus, (tick, bus, actual, no data, estimate)]
    traffic: list[float]  # in a twin


def stops_of(model: Any, line: int) -> tuple[np.ndarray, list[str]]:
    """[stop] metres along the line, and names."""
    if hasattr(model, "lines"):
        return model.lines[line].stops, model.lines[line].stop_names
    return model.stop_distances, [f"Stop {stop + 1}" for stop in range(model.stops)]


class Route:
    def __init__(self, scene: Scene, line: int) -> None:
        self.scene, self.line, self.model, self.state = scene, line, scene.model, scene.ensemble
        self.real = bool(scene.experiment.scenario.files)
        self.stops, self.stop_names = stops_of(self.model, line)
        self.now = float(scene.experiment.source.clock(scene.time))
        # [bus] those that the ensemble takes to be on the road
        self.everywhere = (self.model.present(self.state) @ self.state.weights >= 0.5).nonzero()[0]
        self.slots = self.everywhere[self.holds(self.state.ids[self.everywhere])]
        self.distances = scene.estimate(self.slots).mean[:, 0]

    def holds(self, ids: np.ndarray) -> np.ndarray:
        """Which of these buses are on this line."""
        return self.model.run_lines[ids] == self.line if self.real else np.ones(len(ids), bool)

    def name(self, slot: int) -> str:
        bus = self.state.ids[slot]
        return str(self.scene.experiment.source.label(bus) if self.real else bus + 1)

    @cached_property
    def arrivals(self) -> list[Arrivals]:
        return self.model.arrivals(self.state, self.slots)

    @cached_property
    def past(self) -> np.ndarray:
        """[row, (tick, bus, actual, no data, estimate)] on this line, by bus and then by time."""
        rows = np.concatenate([np.empty((0, 5)), *(kept.buses for kept in self.scene.memory)])
        rows = rows[self.holds(rows[:, 1].astype(int))]
        return rows[np.argsort(rows[:, 1], kind="stable")]
