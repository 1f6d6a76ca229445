"""A region's blocks, what stands on them, and how its people behave."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dust_engine.errors import InputError
from dust_engine.settings import suggest

PROJECT = 10  # dwellings
ACCESS = ("access", "acc", "accessibility")  # the covariate that a new transport link changes
PRICE, RICH, OCCUPANCY, CONSTANT = "log price", "rich share", "occupancy", "constant"


class Stock(NamedTuple):
    """What changes from year to year."""

    households: np.ndarray  # [segment, block] integers
    dwellings: np.ndarray  # [block] integers
    log_price: np.ndarray  # [block]

    def copy(self) -> Stock:
        return Stock(*(part.copy() for part in self))


@dataclass(frozen=True)
class Behaviour:
    """Coefficients by the name of a covariate, `PRICE` or `RICH`. One that is left out is zero."""

    rates: np.ndarray  # [segment] the share who move in a year
    location: tuple[dict[str, float], ...]  # [segment]
    building: dict[str, float]
    price: dict[str, float]  # the hedonic log price, which also has `OCCUPANCY` and `CONSTANT`
    adjustment: float = 0.3  # the share of the way to that price that is gone in a year

    def named(self, segments: Sequence[str]) -> dict[str, float]:
        """Every number by one name, such as "location low: access"."""
        groups = {f"location {segment}": row for segment, row in zip(segments, self.location, strict=True)}
        groups |= {"building": self.building, "price": self.price | {"adjustment": self.adjustment}}
        groups["moving rate"] = dict(zip(segments, self.rates.tolist(), strict=True))
        return {f"{group}: {name}": value for group, row in groups.items() for name, value in row.items()}

    def changed(self, region: Region, values: Mapping[str, float]) -> Behaviour:
        return self.from_named(region, self.named(region.segments) | dict(values))

    @classmethod
    def from_named(cls, region: Region, values: Mapping[str, float]) -> Behaviour:
        def built(values: Mapping[str, float]) -> Behaviour:
            def row(group: str, names: Iterable[str]) -> dict[str, float]:
                return {name: float(values.get(f"{group}: {name}", 0.0)) for name in names}

            names = list(region.variables(region.stock))
            return cls(
                np.array(list(row("moving rate", region.segments).values())),
                tuple(row(f"location {segment}", names) for segment in region.segments),
                row("building", names),
                row("price", [*(name for name in names if name != PRICE), OCCUPANCY, CONSTANT]),
                values.get("price: adjustment", cls.adjustment),
            )

        known = built({}).named(region.segments)
        for name, value in values.items():
            if name not in known:
                raise InputError(f"There is no coefficient {name[:60]!r}. {suggest(name, known)}")
            low, high = (0, 1) if name.startswith(("moving rate", "price: adjustment")) else (-1e9, 1e9)
            if not low <= value <= high:
                raise InputError(f"The coefficient {name!r} must be from {low:g} to {high:g}, not {value:g}.")
        return built(values)


@dataclass(frozen=True)
class Region:
    blocks: np.ndarray  # [block] names
    tracts: np.ndarray  # [tract] names
    tract_of: np.ndarray  # [block]
    places: np.ndarray  # [block, (x, y)]
    capacity: np.ndarray  # [block] the most dwellings that zoning allows
    covariates: dict[str, np.ndarray]
    segments: tuple[str, ...]
    stock: Stock  # in the base year
    year: int
    controls: dict[int, np.ndarray] = field(default_factory=dict)  # [segment] households, by year
    jobs: np.ndarray | None = None  # [block]
    degrees: bool = False

    @cached_property
    def rich_segment(self) -> int:
        """The segment whose name says so, or else the last."""
        words = ("high", "rich", "top", "upper")
        named = [i for i, name in enumerate(self.segments) if name.casefold().startswith(words)]
        return named[0] if named else len(self.segments) - 1

    @cached_property
    def tract_places(self) -> np.ndarray:
        return (self.by_tract(self.places.T) / np.bincount(self.tract_of)).T

    @cached_property
    def _sorting(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.tract_of, kind="stable")
        return order, np.searchsorted(self.tract_of[order], np.arange(len(self.tracts)))

    @cached_property
    def rank_in_tract(self) -> np.ndarray:
        order, starts = self._sorting
        return np.argsort(order) - starts[self.tract_of]

    def by_tract(self, values: np.ndarray) -> np.ndarray:
        """Sum [..., block] to [..., tract]."""
        order, starts = self._sorting
        return np.add.reduceat(values.take(order, axis=-1), starts, axis=-1)

    def tract_households(self, stock: Stock) -> np.ndarray:
        return self.by_tract(stock.households.sum(axis=-2))

    def variables(self, stock: Stock) -> dict[str, np.ndarray]:
        """[block] all that a choice may depend on. None of it names a place."""
        homes = stock.households.sum(axis=0)
        rich = {RICH: stock.households[self.rich_segment] / np.maximum(homes, 1)}
        return {**self.covariates, PRICE: stock.log_price, **(rich if len(self.segments) > 1 else {})}

    def control(self, year: int, growth: float) -> np.ndarray:
        """[segment] households: between stated years on a line, and past the last at the rate `growth`."""
        stated = {self.year: self.stock.households.sum(axis=1)}
        stated |= {when: self.controls[when] for when in sorted(self.controls) if when > self.year}
        totals = [np.interp(year, list(stated), column) for column in np.transpose(list(stated.values()))]
        beyond = max(year - max(stated), 0)
        return np.rint(np.multiply(totals, np.exp(min(beyond * np.log1p(growth), 10)))).astype(np.int64)


class Year(NamedTuple):
    """One year of the past, as far as estimating needs it."""

    number: int
    start: Stock
    removed: np.ndarray  # [segment, block] households who left the region
    vacated: np.ndarray  # [segment, block] households who set out to move within it
    projects: np.ndarray  # [project, (block, dwellings)] in order
    moves: np.ndarray  # [move, (segment, block)] in order


@dataclass
class Records:
    """All that is known of a region, from a person's tables or from a made-up one."""

    region: Region
    past: list[Year] = field(default_factory=list)  # up to the base year
    prices_known: bool = False  # if not, each past year has the base year's
    rates: np.ndarray | None = None  # [segment]
    coefficients: dict[str, float] = field(default_factory=dict)  # given, so not to be estimated
    observed: dict[int, np.ndarray] = field(default_factory=dict)  # [tract] households by year, or NaN
    noise: dict[int, np.ndarray] = field(default_factory=dict)  # [tract] their standard deviations, or NaN
    notes: list[str] = field(default_factory=list)
