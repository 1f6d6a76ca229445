"""What a zone is like at a date: density, room to build, access, growth nearby and its covariates."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from dust_engine.analyses.forecast.zone_table import UNDATED, Zones
from dust_engine.models.growth.covariates import flattened

NEIGHBOURS = 8
REACHES = {"local access": 3, "regional access": 10}  # in usual gaps between neighbouring zones
BUILT_UP = 0.75  # the quantile of density at which a zone has no room left
NEARBY = "growth nearby"
BATCH = 2_000_000  # distances held at once


class ZoneVariables:
    """It is given the totals up to the base year, and learns its scales from the year `start`."""

    def __init__(self, zones: Zones, start: int) -> None:
        self.zones, self.start, first = zones, start, zones.totals[start]
        self.small = first.mean() / 40  # added before a logarithm, so that near-empty zones do not rule
        self.places = np.full((len(first), 2), np.nan)
        if zones.places is not None:
            self.places = flattened(zones.places, zones.degrees)
        self.located = ~np.isnan(self.places).any(axis=1)
        distinct = np.unique(self.places[self.located], axis=0)
        self.area = np.ones(len(first))
        if len(distinct) <= 2 * NEIGHBOURS:
            self.located[:] = False
        else:
            gaps = KDTree(distinct).query(self.places[self.located], [2, 3, 4])[0]
            self.gap = np.median(gaps[:, 0])
            self.area[:] = np.median(gaps.mean(axis=1)) ** 2
            self.area[self.located] = gaps.mean(axis=1) ** 2
        if zones.area is not None and (measured := zones.area > 0).any():
            self.area = np.where(measured, zones.area, np.median(zones.area[measured]))
        lived_in = first > 0
        self.capacity = self.area * np.quantile(first[lived_in] / self.area[lived_in], BUILT_UP)
        if zones.capacity is not None:
            self.capacity = np.where(np.isnan(zones.capacity), self.capacity, zones.capacity)
        self.covariates = [name for name, dates in zones.covariates.items() if min(dates) <= start]
        self._counts = [name for name in self.covariates if self._is_a_count(name)]

    def room(self, totals: np.ndarray) -> np.ndarray:
        return np.maximum(self.capacity - totals, 0)

    def at(self, year: int, totals: np.ndarray) -> dict[str, np.ndarray]:
        """[zone] each variable, with NaN where it is unknown. Nothing dated after `year` is used."""
        found = {"density": np.log((totals + self.small / 100) / self.area)}
        if self.area.std() > 0:
            found["size"] = np.log(totals + self.small)
        if self.located.any():
            found |= self._access(totals)
        return found | {self._title(name): self._covariate(name, year) for name in self.covariates}

    def nearby(self, before: np.ndarray, after: np.ndarray, known: np.ndarray) -> dict[str, np.ndarray]:
        """The growth of each zone's nearest `known` neighbours. A zone's own never counts."""
        if not self.located.any():
            return {}
        sources, here = np.flatnonzero(known & self.located), np.flatnonzero(self.located)
        count = min(NEIGHBOURS + 1, len(sources))
        near = sources[KDTree(self.places[sources]).query(self.places[here], np.arange(1, count + 1))[1]]
        ranks = np.cumsum(others := near != here[:, None], axis=1)
        weights = others * (ranks <= NEIGHBOURS) / (1 + ranks)
        growth, found = np.log((after + self.small) / (before + self.small)), np.full(len(before), np.nan)
        found[here] = np.average(growth[near], axis=1, weights=weights)
        return {NEARBY: found}

    def folds(self) -> np.ndarray:
        """[zone] 16 compact groups, so that a held-out zone's neighbours are mostly held out with it."""
        first = self.zones.totals[self.start]
        folds = np.argsort(np.lexsort((self.zones.names.astype(str), first))) % 16
        groups = [np.flatnonzero(self.located)] if self.located.any() else []
        for axis in (0, 1, 0, 1):
            ordered = (
                one[np.lexsort((self.places[one, 1 - axis], self.places[one, axis]))] for one in groups
            )
            groups = [half for one in ordered for half in np.array_split(one, 2)]
        for fold, group in enumerate(groups):
            folds[group] = fold
        return folds

    def _access(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        here, found = np.flatnonzero(self.located), {name: np.full(len(totals), np.nan) for name in REACHES}
        for part in np.array_split(here, len(here) ** 2 // BATCH + 1):
            gaps = cdist(self.places[part], self.places[here]) / self.gap
            for name, reach in REACHES.items():
                found[name][part] = np.log(np.exp(gaps / -reach) @ totals[here] + self.small / 100)
        return found

    def _title(self, name: str) -> str:
        if name in self._counts:
            return f"{name} per {self.zones.variable}"
        return f"{name} (given)" if name in ("density", "size", NEARBY, *REACHES) else name

    def _dated(self, name: str, year: int) -> tuple[np.ndarray, np.ndarray]:
        """A covariate's latest values, and the totals of their time."""
        date = max(date for date in self.zones.covariates[name] if date <= year)
        then = self.start if date == UNDATED else date
        nearest = min(self.zones.totals, key=lambda other: abs(other - then))
        return self.zones.covariates[name][date], self.zones.totals[nearest]

    def _is_a_count(self, name: str) -> bool:
        """Whether it grows with a zone's size, so that only its ratio to the total says anything."""
        values, totals = self._dated(name, self.start)
        usable = (values > 0) & (totals > 0)
        signed = any((dated < 0).any() for dated in self.zones.covariates[name].values())
        if signed or usable.sum() < 10 or not np.ptp(totals[usable]):
            return False
        return bool(np.polyfit(np.log(totals[usable]), np.log(values[usable]), 1)[0] > 0.5)

    def _covariate(self, name: str, year: int) -> np.ndarray:
        values, totals = self._dated(name, year)
        if name in self._counts:
            values = np.log((values + np.nanmean(values) / 1000) / (totals + self.small / 100))
        return np.clip(values, *np.nanquantile(values, [0.01, 0.99]))
