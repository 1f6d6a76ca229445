"""What-ifs: the same draws of the parameters settle today's city and the changed one."""

from dataclasses import replace
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from dust_engine.analysis import Progress
from dust_engine.errors import InputError
from dust_engine.models.land_use import fitted
from dust_engine.models.land_use.city import EXOGENOUS, FLOORSPACE, TRANSPORTABLE, City, Region
from dust_engine.models.land_use.dynamics import LandUseDynamics
from dust_engine.models.land_use.rents import Market, clear_rents
from dust_engine.models.land_use.shadow_prices import fit_shadow_prices
from dust_engine.models.land_use.solver import solve
from dust_engine.randomness import generator
from dust_engine.what_if import LEVERS, Futures, Outcome, Proposal

TRIPS_AT_ONCE = 5_000_000  # pairs of zones, over draws, between two reports of progress


class CityPlanner:
    levers = LEVERS
    example: ClassVar[dict[str, Any]] = {"travel": 0.7}

    def __init__(self, model: LandUseDynamics, region: Region | None, seed: int) -> None:
        self._model, self._region, self._seed = model, region, seed
        self._city = region.city if region else model.base
        self.names, self.places, self.placed = self._city.zones, self._city.places, self._city.placed

    def futures(self, proposal: Proposal, draws: int, progress: Progress) -> Futures:
        city, elastic = self._city, self._model.floorspace == "elastic"
        if elastic and proposal.floorspace != 1:
            raise InputError(
                "Elastic floorspace already follows demand. Set model.floorspace=fixed to add some."
            )
        if proposal.floorspace != 1 and FLOORSPACE not in city.kinds:
            raise InputError("This city has no floorspace sector to add to.")
        numbers, shadow, observed, notes = self._calibrated(draws, progress)
        size, pairs = max(TRIPS_AT_ONCE // len(city.zones) ** 2, 1), []
        for start in range(0, draws, size):
            progress(start, draws, "Settling both cities")
            pairs.append(self._compare(proposal, numbers[start : start + size], shadow, observed, progress))
        before, after = (
            Market(*map(np.concatenate, zip(*side, strict=True))) for side in zip(*pairs, strict=True)
        )
        if after.vacant.any():
            share = after.vacant[:, city.kinds == FLOORSPACE].mean()
            notes.insert(
                0, f"Some floorspace stands empty at almost no rent, in {share:.0%} of cells and draws."
            )
        notes.append(
            "Floorspace follows demand, at today's rents."
            if elastic
            else "Floorspace is fixed, and rents clear it."
        )
        varied = f"the doubt in the model's {len(city.parameters)} parameters"
        return Futures(self._outcomes(before, after, proposal), varied, notes)

    def _calibrated(
        self, draws: int, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
        """[draw, coefficient], then shadow prices and observed production by [sector, zone], and notes."""
        city = self._city
        centres = fitted.from_text(self._model.fitted, city)
        numbers = city.coefficients_at(fitted.draw(city, centres, draws, generator(self._seed, "what-if")))
        shadow, observed = np.zeros(city.rent.shape), np.full(city.rent.shape, np.nan)
        if self._region is None:
            return numbers, shadow, observed, [f"Simulated data: synthetic city {self._model.city}."]
        notes, observed = list(self._region.notes), self._region.surveys[0].observed
        if not np.isnan(observed).all():
            centre = city.coefficients_at(np.where(np.isnan(centres), city.nominal, centres)[None])[0]
            fit = fit_shadow_prices(city, observed, centre, progress)
            numbers, shadow = (
                numbers * np.divide(fit.coefficients, centre, np.ones(len(centre)), where=centre > 0),
                fit.shadow,
            )
            notes.insert(0, "The baseline is the base year's observed production, met by shadow prices.")
        return numbers, shadow, observed, notes

    def _compare(
        self,
        proposal: Proposal,
        numbers: np.ndarray,
        shadow: np.ndarray,
        observed: np.ndarray,
        progress: Progress,
    ) -> tuple[Market, Market]:
        city, changed = self._city, _changed(self._city, proposal)
        before = _at_given_rents(city, numbers, shadow)
        # A draw misses the observed city a little, so it is scaled to it, in both futures alike.
        scale = np.where(np.isnan(observed), 1, observed / np.maximum(before.production, 1e-300))
        if self._model.floorspace == "elastic":
            after = _at_given_rents(changed, numbers, shadow)
        else:
            supply = np.where((city.kinds == FLOORSPACE)[:, None], before.production, np.nan)
            if city.supply is not None and not np.isnan(city.supply).all():
                supply = np.where(np.isnan(city.supply), supply, city.supply / scale)
                before = clear_rents(city, numbers, supply, shadow, progress)
            supply = supply * np.where(proposal.zones, proposal.floorspace, 1)
            after = clear_rents(changed, numbers, supply, shadow, progress)
        return before._replace(production=before.production * scale), after._replace(
            production=after.production * scale
        )

    def _outcomes(self, before: Market, after: Market, proposal: Proposal) -> list[Outcome]:
        city, built = self._city, self._city.kinds == FLOORSPACE
        made = before.production + city.exogenous, after.production + _changed(city, proposal).exogenous
        order = np.lexsort((-made[0].sum(axis=(0, 2)), built, city.kinds == EXOGENOUS))
        outcomes = [Outcome(city.sectors[sector], made[0][:, sector], made[1][:, sector]) for sector in order]
        if built.any() and self._model.floorspace == "fixed":
            # Both are weighted by the baseline's floorspace, so that a change of mix is not a change of rent.
            space = np.maximum(before.production[:, built], 1e-300)
            rents = [np.average(one.prices[:, built], 1, space) for one in (before, after)]
            outcomes.insert(1, Outcome("rent", rents[0], rents[1], adds_up=False))
        if 1 < (homes := _housed(city)).sum() < (city.kinds == TRANSPORTABLE).sum():
            for label, sectors in ("jobs", (city.kinds != FLOORSPACE) & ~homes), ("households", homes):
                outcomes.insert(
                    0, Outcome(label, made[0][:, sectors].sum(axis=1), made[1][:, sectors].sum(axis=1))
                )
        return outcomes


def _housed(city: City) -> np.ndarray:
    """[sector] households: those whom exogenous sectors employ, and who choose among kinds of floorspace."""
    consumers, inputs, groups = city.demands.T
    everyone = np.arange(len(city.sectors))
    return np.isin(everyone, inputs[city.kinds[consumers] == EXOGENOUS]) & np.isin(
        everyone, consumers[groups >= 0]
    )


def _at_given_rents(city: City, numbers: np.ndarray, shadow: np.ndarray) -> Market:
    solution = solve(city, numbers, shadow=shadow, prices=True)
    return Market(solution.production, solution.prices, np.zeros(solution.prices.shape, bool))


def _changed(city: City, proposal: Proposal) -> City:
    times = city.disutility * np.where(proposal.zones[:, None] | proposal.zones, proposal.travel, 1)
    if proposal.link:
        times = np.array([_with_line(matrix, list(proposal.link), proposal.link_time) for matrix in times])
    exogenous = city.exogenous * np.where(proposal.zones, proposal.jobs, 1)
    return replace(city, disutility=times, exogenous=exogenous)


def _with_line(times: np.ndarray, stops: list[int], share: float) -> np.ndarray:
    """Each trip takes the line, between whichever two stops suit it, if that is quicker."""
    ride = np.full((len(stops),) * 2, np.inf)
    for first, last in combinations(range(len(stops)), 2):
        leg = stops[first : last + 1]
        ride[first, last] = share * times[leg[:-1], leg[1:]].sum()
        ride[last, first] = share * times[leg[1:], leg[:-1]].sum()
    access = times * ~np.eye(len(times), dtype=bool)  # a stop's own zone is already there
    arriving, quickest = (access[:, stops, None] + ride).min(axis=1), times
    for place, stop in enumerate(stops):
        quickest = np.minimum(quickest, arriving[:, place, None] + access[stop])
    return np.where(np.eye(len(times), dtype=bool), times, quickest)
