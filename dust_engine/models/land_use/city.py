"""A city as the solver takes it: zones, sectors, who consumes what, and which numbers are in doubt."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

EXOGENOUS, TRANSPORTABLE, FLOORSPACE = range(3)
KINDS = ("exogenous", "transportable", "floorspace")
OF_SECTORS = ("beta", "lambda", "alpha", "sigma")
OF_DEMANDS = ("min", "span", "delta", "omega")
USUAL_DOUBT = 0.2  # a parameter's range either side of its value, unless a table gives one


@dataclass(frozen=True, eq=False)
class City:
    zones: tuple[str, ...]
    places: np.ndarray  # [zone, (x, y)]
    sectors: tuple[str, ...]
    kinds: np.ndarray  # [sector]
    demands: np.ndarray  # [demand, (consumer, input, group)]; substitutes share a group, and others have −1
    coefficients: np.ndarray  # each of OF_SECTORS for every sector, then each of OF_DEMANDS for every demand
    exogenous: np.ndarray  # [sector, zone] production that is given, as are the next four
    exogenous_demand: np.ndarray
    rent: np.ndarray
    attractor: np.ndarray
    value_added: np.ndarray
    disutility: np.ndarray  # [matrix, consuming zone, producing zone]
    cost: np.ndarray
    matrices: np.ndarray  # [sector] which matrix its trips use
    supply: np.ndarray | None = None  # [sector, zone] floorspace; NaN where it follows demand
    placed: bool = True  # if not, `places` is only a layout for maps
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # empty for the usual ones

    @cached_property
    def coefficient_names(self) -> list[str]:
        words = [as_word(sector) for sector in self.sectors]
        pairs = [f"{words[consumer]}.{words[used]}" for consumer, used, _ in self.demands]
        of_sectors = [f"{role}.{sector}" for role in OF_SECTORS for sector in words]
        return of_sectors + [f"{role}.{pair}" for role in OF_DEMANDS for pair in pairs]

    def part(self, role: str, coefficients: np.ndarray | None = None) -> np.ndarray:
        """A view of one kind of coefficient, by sector or by demand on the last axis."""
        coefficients = self.coefficients if coefficients is None else coefficients
        sectors, demands = len(self.sectors), len(self.demands)
        if role in OF_SECTORS:
            return coefficients[..., OF_SECTORS.index(role) * sectors :][..., :sectors]
        return coefficients[..., len(OF_SECTORS) * sectors + OF_DEMANDS.index(role) * demands :][
            ..., :demands
        ]

    @cached_property
    def parameters(self) -> dict[str, tuple[float, float]]:
        """The range of each coefficient that is in doubt."""
        if self.ranges:
            return self.ranges
        named = zip(self.coefficient_names, self.coefficients.tolist(), self._influential(), strict=True)
        return {
            name: (value * (1 - USUAL_DOUBT), value * (1 + USUAL_DOUBT))
            for name, value, matters in named
            if matters and value > 0
        }

    @cached_property
    def uncertain(self) -> np.ndarray:
        """[parameter] its place among the coefficients."""
        places = {name: place for place, name in enumerate(self.coefficient_names)}
        return np.array([places[name] for name in self.parameters], np.int64)

    @cached_property
    def bounds(self) -> np.ndarray:
        """[(low, high), parameter]"""
        return np.array(list(self.parameters.values())).reshape(-1, 2).T

    @property
    def nominal(self) -> np.ndarray:
        return self.coefficients[self.uncertain]

    def coefficients_at(self, values: np.ndarray) -> np.ndarray:
        """[solve, coefficient] from [solve, parameter]."""
        coefficients = np.tile(self.coefficients, (len(values), 1))
        coefficients[:, self.uncertain] = values
        return coefficients

    @cached_property
    def cells(self) -> np.ndarray:
        """[sector, zone] where the model can place production."""
        consumers, inputs, groups = self.demands.T
        moved, open_to = (self.kinds == TRANSPORTABLE)[:, None], self.attractor > 0
        used = self.part("min") + self.part("span") > 0
        cells = np.zeros(self.exogenous.shape, bool)
        for _ in self.sectors:  # each round follows the chain of demand one link further
            wanted = self.exogenous_demand > 0
            present = (cells | (self.exogenous > 0))[consumers] & (open_to[inputs] | (groups < 0)[:, None])
            np.logical_or.at(wanted, inputs[used], present[used])
            cells = np.where(moved, open_to & wanted.any(axis=1, keepdims=True), wanted)
        return cells & (self.kinds != EXOGENOUS)[:, None]

    def cell_names(self, cells: np.ndarray) -> list[str]:
        """For a [sector, zone] mask."""
        return [f"{self.sectors[sector]} in {self.zones[zone]}" for sector, zone in np.argwhere(cells)]

    def _influential(self) -> np.ndarray:
        """[coefficient] whether production depends on it."""
        consumers, inputs, groups = self.demands.T
        matters = np.zeros(len(self.coefficients), bool)
        moved = self.kinds == TRANSPORTABLE
        self.part("beta", matters)[:] = self.part("lambda", matters)[:] = moved
        self.part("alpha", matters)[:] = moved & (np.ptp(self.attractor, axis=1) > 0)
        self.part("sigma", matters)[consumers[groups >= 0]] = True
        self.part("min", matters)[:] = True
        self.part("span", matters)[:] = self.kinds[inputs] == FLOORSPACE
        self.part("delta", matters)[:] = (self.kinds[inputs] == FLOORSPACE) & (self.part("span") > 0)
        # Only ratios within a group count beside sigma, so the first of each stays as it is.
        self.part("omega", matters)[1:] = (groups[1:] >= 0) & (groups[1:] == groups[:-1])
        return matters


class Survey(NamedTuple):
    """A year: the city as it was given then, and what was counted in it."""

    year: int
    city: City
    observed: np.ndarray  # [sector, zone] induced production; NaN where there is none to fit


@dataclass(frozen=True)
class Region:
    """All that a person's files hold."""

    surveys: list[Survey]  # in order of time; the first is the base year
    notes: list[str]
    published_prices: np.ndarray | None = None  # [sector, zone] from TRANUS's own calibration

    @property
    def city(self) -> City:
        return self.surveys[0].city


def as_word(sector: str) -> str:
    """A sector's name as it stands in a parameter's, where people type it in lists."""
    return re.sub(r"[\s.,;=]+", "_", sector)
