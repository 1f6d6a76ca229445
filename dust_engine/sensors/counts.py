"""Counts: how many people each camera sees, or how many leave by each gate."""

import math
import re
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from dust_engine.crowd import Crowd, grid_shape
from dust_engine.crowd_scores import OccupancyJudge
from dust_engine.errors import InputError
from dust_engine.headcounts import GateCounts, Headcounts, ZoneCounts
from dust_engine.model import Model
from dust_engine.randomness import generator, normals, stream_key
from dust_engine.scores import Judge
from dust_engine.sensor import Observation, Sensor
from dust_engine.settings import choice, integer, number, text
from dust_engine.state import State

MOST_CAMERAS = 200


class Counts(Sensor):
    """On a model whose agents are sites that count people, each chosen site gives its own count."""

    at = choice("zones", ("zones", "gates"), "Count who is under each camera, or who has left by each gate.")
    cameras = text(
        "",
        "Cameras as 'x,y,radius; …', or gates or sites by number as '1; 4; …', or 'none'. "
        "Empty spreads them out to cover the density.",
        live=True,
    )
    grid = integer(12, 1, MOST_CAMERAS, "About how many cameras share the density, unless they are listed.")
    undercount = number(0, 0, 1, "Share of people whom a camera misses, unknown to the filter.", live=True)

    def check(self, model: Model) -> None:
        if not isinstance(model, Crowd) and model.quantities != ("count",):
            raise InputError("counts needs people on a floor, or sites that each have a count. Use tracks.")
        if not isinstance(model, Crowd):
            self._numbers(math.inf)  # a file's sites are not known yet
        elif self.at == "gates":
            self._numbers(len(model.gate_lines))
        else:
            self.zones(model)

    def names_agents(self, model: Model) -> bool:
        return not isinstance(model, Crowd)

    def identifies(self, model: Model) -> bool:
        return self.names_agents(model)

    def judges(self, model: Model, leads: bool) -> list[Judge]:
        return [] if self.names_agents(model) else [OccupancyJudge(model, leads)]

    def zones(self, model: Any) -> np.ndarray:
        """[camera, (x, y, radius)] the cameras in force."""
        if self._listed is None:
            return _even_cameras(model.floor_size, self.grid, self.density)
        for row in self._listed:
            if len(row) != 3 or row[2] <= 0:
                typed = ",".join(f"{value:g}" for value in row)
                raise InputError(f"sensor.cameras: {typed!r} must be x,y,radius, with a radius above 0.")
        return np.array(self._listed).reshape(-1, 3)

    def chosen(self, ids: np.ndarray, key: int) -> np.ndarray:
        if self._listed is None:
            return super().chosen(ids, key)
        return np.isin(ids + 1, self._numbers(math.inf))

    def observe(self, model: Model, truth: State, key: int) -> Observation:
        if not isinstance(model, Crowd):
            self._numbers(model.slots)
            slots = model.present_slots(truth)
            read = self.chosen(
                truth.ids[slots], stream_key(key, int(truth.time)) if model.intermittent else key
            )
            return self.sight(model, truth, slots[read], key, 1 - self.undercount)
        counts, names = self._blank_counts(model, truth, key)
        exact = counts.predict(model, truth)[:, :, 0]
        if self.undercount:
            for row, name in enumerate(names.tolist()):
                rng = generator(key, int(truth.time), name)
                exact[row] = rng.binomial(int(exact[row, 0]), 1 - self.undercount)
        counts.values = exact + self.noise * normals(key, int(truth.time), names, 1)
        return counts

    def _blank_counts(self, model: Crowd, truth: State, key: int) -> tuple[Headcounts, np.ndarray]:
        """Readings with no values yet, and a name for each that no other camera changes."""
        if self.at == "zones":
            circles = self.zones(model)
            names = (np.round(circles[:, :2] * 100) @ (1, 2**24)).astype(np.int64)
            return ZoneCounts(np.zeros((len(names), 1)), np.full(len(names), self.noise), circles), names
        lines = model.gate_lines
        gates = self.chosen(np.arange(len(lines)), key).nonzero()[0]
        starts, ends = lines[gates, :2], lines[gates, 2:]
        circles = np.column_stack([(starts + ends) / 2, np.linalg.norm(ends - starts, axis=1) / 2 + 1])
        blank = np.zeros((len(gates), 1)), np.full(len(gates), self.noise)
        return GateCounts(*blank, circles, gates, truth.time - self.interval), gates

    def _numbers(self, highest: float) -> list[float]:
        numbers = [cell for row in self._listed or () for cell in row]
        for wrong in (cell for cell in numbers if not (cell.is_integer() and 1 <= cell <= highest)):
            raise InputError(f"sensor.cameras: there is no gate or site number {wrong:g}. They count from 1.")
        return numbers

    @cached_property
    def _listed(self) -> list[list[float]] | None:
        typed = self.cameras.strip().lower()
        if typed in ("", "none"):
            return [] if typed else None
        entries = [entry.strip() for entry in typed.split(";") if entry.strip()]
        if len(entries) > MOST_CAMERAS:
            raise InputError(f"sensor.cameras lists more than the limit of {MOST_CAMERAS} cameras.")
        for entry in entries:
            if not re.fullmatch(r"(-?\d{1,6}(\.\d+)?(\s*,\s*(?!$)|$))+", entry):
                raise InputError(f"sensor.cameras: {entry[:40]!r} must be numbers with commas between them.")
        return [[float(cell) for cell in entry.split(",")] for entry in entries]


@lru_cache(maxsize=64)
def _even_cameras(size: tuple[float, float], count: int, share: float) -> np.ndarray:
    """A camera in the middle of each cell of a grid, each just wide enough to see this share of its cell."""
    if not share:
        return np.empty((0, 3))
    columns, rows = grid_shape(size, count)
    width, height = size[0] / columns, size[1] / rows
    steps = (np.arange(400) + 0.5) / 800
    distances = np.hypot(width * steps, height * steps[:, None])
    radius = np.quantile(distances, share) if share < 1 else math.hypot(width, height) / 2
    x, y = np.meshgrid(width * (np.arange(columns) + 0.5), height * (np.arange(rows) + 0.5))
    return np.column_stack([x.ravel(), y.ravel(), np.full(x.size, radius)])
