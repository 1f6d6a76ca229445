"""Coefficients from a region's past: logits of where people moved and built, and a regression of prices."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from dust_engine.analysis import Progress, quietly
from dust_engine.calibration.problem import NoConvergenceError
from dust_engine.choice.fit import Z95, Directions
from dust_engine.choice.logit import Choices, fit_logit
from dust_engine.errors import InputError
from dust_engine.models.growth.region import (
    CONSTANT,
    OCCUPANCY,
    PRICE,
    PROJECT,
    RICH,
    Behaviour,
    Records,
    Stock,
)
from dust_engine.randomness import generator

CELLS = 500_000  # choices × alternatives in one logit, above which alternatives are sampled
FEWEST_ALTERNATIVES, MOST_CHOICES = 30, 100_000
ADJUSTMENT = "price: adjustment"


@dataclass
class Estimates:
    values: dict[str, float] = field(default_factory=dict)  # by the names of `Behaviour.named`
    errors: dict[str, float] = field(default_factory=dict)  # where estimated and identified
    unidentified: dict[str, str] = field(default_factory=dict)  # why
    notes: list[str] = field(default_factory=list)
    covariances: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)  # of each logit

    def drawn(self, rng: np.random.Generator) -> dict[str, float]:
        """Other coefficients of choice that the data would allow."""
        values: dict[str, float] = {}
        for names, covariance in self.covariances.items():
            draws = rng.multivariate_normal([self.values[name] for name in names], covariance, method="eigh")
            values |= dict(zip(names, draws.tolist(), strict=True))
        return values

    def add(self, group: str, names: Iterable[str], values: np.ndarray, errors: np.ndarray) -> None:
        for name, value, error in zip(names, values.tolist(), errors.tolist(), strict=True):
            self.values[f"{group}: {name}"] = value
            if np.isfinite(error):
                self.errors[f"{group}: {name}"] = error

    def name_unidentified(self, group: str, reasons: dict[str, str]) -> None:
        self.unidentified |= {f"{group}: {name}": why for name, why in reasons.items()}

    @property
    def warnings(self) -> list[str]:
        return [f"The data cannot identify '{name}': {why}." for name, why in self.unidentified.items()]

    def table(self) -> pd.DataFrame:
        values, errors = np.array(
            [(value, self.errors.get(name, np.nan)) for name, value in self.values.items()]
        ).T
        return pd.DataFrame({
            "coefficient": list(self.values), "estimate": values, "standard_error": errors,
            "low95": values - Z95 * errors, "high95": values + Z95 * errors,
            "warning": [self.unidentified.get(name, "") for name in self.values],
        })  # fmt: skip


def estimate(records: Records, price_only: str = "cost", progress: Progress = quietly) -> Estimates:
    """`price_only` lists covariates that are kept out of choices. Without one, price is nearly collinear."""
    region, found = records.region, Estimates()
    left_out = {name.strip().casefold() for name in price_only.split(",")}
    names = [name for name in region.variables(region.stock) if name.casefold() not in left_out]
    _rates(records, found)
    for segment, title in enumerate(region.segments):
        progress(segment, len(region.segments) + 1, "Estimating")
        _location(records, segment, f"location {title}", names, found)
    _building(records, [name for name in names if name != RICH], found)
    _price(records, found)
    if not any(len(year.moves) for year in records.past):
        found.notes.append(
            "With no moves, location choice is estimated from where households live now. That understates "
            "every preference when few dwellings are empty."
        )
    return found


def behaviour_of(
    records: Records, price_only: str, progress: Progress = quietly
) -> tuple[Behaviour, Estimates]:
    """From the coefficients table if there is one, and otherwise estimated."""
    found = Estimates(dict(records.coefficients), notes=["The coefficients are the table's; any other is 0."])
    if not records.coefficients:
        found = estimate(records, price_only, progress)
    elif records.rates is not None or not any(name.startswith("moving rate") for name in found.values):
        _rates(records, found)
    return Behaviour.from_named(records.region, found.values), found


def _rates(records: Records, found: Estimates) -> None:
    segments = records.region.segments
    if records.rates is not None:
        found.add("moving rate", segments, records.rates, np.full(len(segments), np.nan))
        return
    if not any(year.vacated.any() for year in records.past):
        raise InputError("Give a rates table (segment, rate), or a moves table to estimate the rates from.")
    movers = np.sum([year.vacated for year in records.past], axis=(0, 2))
    exposed = np.sum([year.start.households - year.removed for year in records.past], axis=(0, 2)).clip(1)
    rates = movers / exposed
    found.add("moving rate", segments, rates, np.sqrt(rates * (1 - rates) / exposed))


def _location(records: Records, segment: int, group: str, names: list[str], found: Estimates) -> None:
    region = records.region
    if not any(len(year.moves) for year in records.past):
        # The rich share is the outcome here, and cannot explain itself.
        variables, stock = region.variables(region.stock), region.stock
        features, homes = {name: variables[name] for name in names if name != RICH}, stock.households[segment]
        _fit(
            group,
            names,
            Choices(features, homes[None], offsets=_log(stock.dwellings)) if homes.any() else None,
            found,
        )
        return
    turns = []
    for year in records.past:
        staying = (year.start.households - year.removed - year.vacated).sum(axis=0)
        vacant = (
            year.start.dwellings
            + np.bincount(year.projects[:, 0], year.projects[:, 1], len(staying))
            - staying
        )
        blocks = year.moves[:, 1]
        turns.append((year.start, vacant, blocks, np.ones(len(blocks)), year.moves[:, 0] == segment))
    _fit(group, names, _choices(records, group, names, turns, lambda vacant: vacant), found)


def _building(records: Records, names: list[str], found: Estimates) -> None:
    capacity, turns = records.region.capacity, []
    for year in records.past:
        blocks, sizes = year.projects.T
        turns.append((year.start, capacity - year.start.dwellings, blocks, sizes, np.ones(len(blocks), bool)))
    all_usual = all((year.projects[:, 1] == PROJECT).all() for year in records.past)
    choices = _choices(records, "building", names, turns, lambda room: room // PROJECT if all_usual else room)
    _fit("building", names, choices, found)


def _choices(
    records: Records,
    group: str,
    names: list[str],
    turns: list[tuple[Stock, np.ndarray, np.ndarray, np.ndarray, np.ndarray]],
    size: Callable[[np.ndarray], np.ndarray],
) -> Choices | None:
    """Each year gives its start, [block] room, and [event] blocks, room taken and whether it counts here.

    The offset is the log of what was left at the moment of choice. Where the blocks are too many, each choice
    is set against some drawn by their room, with McFadden's (1978) correction.
    """
    count, blocks = sum(int(turn[-1].sum()) for turn in turns), len(records.region.blocks)
    if not count:
        return None
    rng, rows = generator("alternatives", group), []
    drawn = max(CELLS // count, FEWEST_ALTERNATIVES)
    for start, room, chosen, taken, counts in turns:
        events = np.flatnonzero(counts)
        events = events[rng.random(len(events)) < MOST_CHOICES / count]
        if not len(events):
            continue
        if blocks <= drawn:
            others, correction = (chosen[events, None] + np.arange(1, blocks)) % blocks, np.zeros(blocks)
        else:
            others = rng.choice(blocks, (len(events), drawn), p=room / room.sum())
            correction = np.log(np.maximum(room, 1))
        options = np.column_stack([chosen[events], others])
        order = np.argsort(keys := chosen * len(chosen) + np.arange(len(chosen)))
        running, firsts = np.append(0, taken[order].cumsum()), np.arange(blocks) * len(chosen)
        before = running[keys[order].searchsorted(firsts[options] + events[:, None])]
        gone = before - running[keys[order].searchsorted(firsts)][options]
        variables = records.region.variables(start)
        offsets = _log(size(room[options] - gone)) - correction[options]
        rows.append([offsets, *(variables[name][options] for name in names)])
    offsets, *features = map(np.concatenate, zip(*rows, strict=True))
    return Choices(dict(zip(names, features, strict=True)), np.zeros(len(offsets)), offsets=offsets)


def _fit(group: str, names: list[str], choices: Choices | None, found: Estimates) -> None:
    if choices is None:
        found.add(group, names, np.zeros(len(names)), np.full(len(names), np.nan))
        found.name_unidentified(
            group, dict.fromkeys(names, "no such choice is on record, so it is taken as 0")
        )
        return
    fit = fit_logit(choices)
    if not fit.converged and not fit.unidentified:
        raise NoConvergenceError(f"The logit for {group} had not converged after {fit.iterations} steps.")
    found.add(group, fit.names, fit.values, fit.errors)
    found.name_unidentified(group, fit.unidentified)
    found.covariances[tuple(f"{group}: {name}" for name in fit.names)] = fit.covariance


def _price(records: Records, found: Estimates) -> None:
    """Regress each year's change in price, or with one year's prices, their level."""
    region, yearly = records.region, records.prices_known
    stocks = [*(year.start for year in records.past), region.stock] if yearly else [region.stock] * 2
    rows = []
    for start, end in pairwise(stocks):
        row = region.variables(start) | {OCCUPANCY: end.households.sum(axis=0) / np.maximum(end.dwellings, 1)}
        price = row.pop(PRICE)
        row |= {CONSTANT: np.ones(len(price))} | ({"adjustment": -price} if yearly else {})
        rows.append(np.column_stack([*row.values(), end.log_price - yearly * price]))
    design, outcome = np.vstack(rows)[:, :-1], np.vstack(rows)[:, -1]
    directions = Directions(list(row), design.T @ design)
    inverse = directions.basis @ directions.basis.T
    values = inverse @ (design.T @ outcome)
    covariance = inverse * np.sum((outcome - design @ values) ** 2) / max(len(outcome) - len(values), 1)
    found.name_unidentified("price", directions.unidentified)
    if yearly and not 1e-6 < values[-1] <= 1:
        found.add("price", ["adjustment"], np.zeros(1), np.full(1, np.nan))
        found.unidentified[ADJUSTMENT] = (
            "prices did not move towards any hedonic value, so they are held still"
        )
        return
    if yearly:  # the regression gives each coefficient times the adjustment; the delta method divides it out
        slopes = np.diag(np.append(np.full(len(values) - 1, 1 / values[-1]), 1))
        slopes[:-1, -1] = -values[:-1] / values[-1] ** 2
        values, covariance = np.append(values[:-1] / values[-1], values[-1]), slopes @ covariance @ slopes.T
    identified = [name not in directions.unidentified for name in row]
    found.add("price", row, values, np.where(identified, np.sqrt(np.abs(covariance.diagonal())), np.nan))
    if not yearly:
        found.values[ADJUSTMENT] = Behaviour.adjustment
        found.unidentified[ADJUSTMENT] = f"that needs yearly prices, so it is taken as {Behaviour.adjustment}"


def _log(sizes: np.ndarray) -> np.ndarray:
    return np.log(sizes, out=np.full(sizes.shape, -np.inf), where=sizes > 0)
