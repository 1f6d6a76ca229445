"""Growth from zone totals alone: the homes that stand fill or empty, and some of the room is built on.

    later = total · exp(a · variables) + room · logistic(b · variables)

No zone has a constant or a trend of its own. The second term cannot pass a zone's room, so one that has
just filled up stops growing, which is where extrapolation goes most wrong.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

from dust_engine.analyses.forecast.zone_table import Zones
from dust_engine.analyses.forecast.zone_variables import ZoneVariables
from dust_engine.analysis import Progress, quietly
from dust_engine.choice.fit import NEVER_VARIES, Directions

PENALTIES = (2.0, 4.0, 8.0, 16.0, 64.0)  # of the ridge; cross-validation chooses one
STEADIER = 5.0  # how much harder the first term is penalised: homes that stand change little
FURTHEST = 3.0  # standard deviations, past which a variable is not followed


class Outlook(NamedTuple):
    mean: np.ndarray  # [zone]
    low: np.ndarray  # the 90% band
    high: np.ndarray


class ZoneModel:
    """Fitted to the change from `start` to `base`. Totals after `base` are dropped before anything else."""

    def __init__(self, zones: Zones, start: int, base: int, progress: Progress = quietly) -> None:
        zones = replace(zones, totals={year: totals for year, totals in zones.totals.items() if year <= base})
        self.start, self.base, self.before, self.after = start, base, zones.totals[start], zones.totals[base]
        self.variables = variables = ZoneVariables(zones, start)
        everywhere = np.ones(len(self.before), bool)
        self._nearby = variables.nearby(self.before, self.after, everywhere)
        then = variables.at(start, self.before)
        varied = {name: one for name, one in (then | self._nearby).items() if _varies(one)}
        self._scales = {name: (np.nanmean(one), np.nanstd(one)) for name, one in varied.items()}
        self.names = list(varied)
        self.proportional = _scaled(self.before, self.after.sum())
        usual_miss = max(0.4 * rmse(self.proportional, self.after), 1e-6 * self.before.mean())
        self._weights = 1 / (usual_miss * np.sqrt(self.before / self.before.mean() + 0.1))

        folds = variables.folds()
        held_out = np.empty((len(PENALTIES), len(folds)))
        for fold in np.unique(folds):
            progress(fold, folds.max() + 1, "Cross-validating")
            known = folds != fold
            design = self._design(then | variables.nearby(self.before, self.after, known))
            for row, penalty in enumerate(PENALTIES):
                fitted = self._fit(design, known, penalty)
                held_out[row, ~known] = self._terms(fitted, design, self.before).sum(axis=0)[~known]
        held_out = _scaled(held_out, self.after.sum())
        best = int(np.argmin([rmse(row, self.after) for row in held_out]))
        self.penalty, self.held_out = PENALTIES[best], held_out[best]
        design = self._design(then | self._nearby)
        self.coefficients = self._fit(design, everywhere, self.penalty)
        self.unidentified = {name: NEVER_VARIES for name in then if name not in varied}
        self.unidentified |= Directions(["constant", *self.names], design.T @ design).unidentified

    @property
    def has_skill(self) -> bool:
        """Whether it beat proportional growth on zones that it had not seen."""
        return rmse(self.held_out, self.after) < rmse(self.proportional, self.after)

    def forecast(self, year: int, total: float, carry_over: float) -> Outlook:
        """Cross-validation shows what carries from place to place, not from one period to the next.

        So each period keeps only `carry_over` of the last one's departure from proportional growth.
        """
        periods, totals = (year - self.base) / (self.base - self.start), self.after
        steps, carry_over = math.ceil(periods), carry_over * self.has_skill
        for step in range(1, steps + 1):
            design = self._design(self.variables.at(self.base, totals) | self._nearby)
            reached = self.after.sum() + (total - self.after.sum()) * step / steps
            modelled = _scaled(self._terms(self.coefficients, design, totals).sum(axis=0), reached)
            share = carry_over**step * periods / steps
            totals = share * modelled + (1 - share) * _scaled(totals, reached)
        return Outlook(totals, *self._band(totals, carry_over, periods))

    def _band(self, forecast: np.ndarray, carry_over: float, periods: float) -> np.ndarray:
        """From the held-out errors of zones that were expected to grow about as fast."""
        small, tried = self.variables.small, carry_over * self.held_out + (1 - carry_over) * self.proportional
        errors = (self.after - tried) / (tried + small)
        classes = min(max(len(errors) // 60, 1), 5)
        then, now = (
            np.argsort(np.argsort((later + small) / (earlier + small))) * classes // len(errors)
            for earlier, later in ((self.before, tried), (self.after, forecast))
        )
        limits = np.array([np.quantile(errors[then == one], [0.05, 0.95]) for one in range(classes)])
        limits = np.clip(limits, (-np.inf, 0), (0, np.inf))
        return np.maximum(forecast + math.sqrt(periods) * limits[now].T * (forecast + small), 0)

    def _design(self, variables: dict[str, np.ndarray]) -> np.ndarray:
        standard = [(variables[name] - mean) / spread for name, (mean, spread) in self._scales.items()]
        design = np.column_stack([np.ones(len(self.before)), *standard])
        return np.nan_to_num(design.clip(-FURTHEST, FURTHEST))

    def _terms(self, coefficients: np.ndarray, design: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """[(staying, built), zone]"""
        stay, build = coefficients @ design.T
        return np.array([totals * np.exp(stay.clip(-9, 9)), self.variables.room(totals) * expit(build - 2)])

    def _fit(self, design: np.ndarray, known: np.ndarray, penalty: float) -> np.ndarray:
        """[(staying, built), variable] by ridge least squares, which allows large zones larger misses."""
        ridge = np.outer([STEADIER * penalty, penalty], np.ones(design.shape[1]))
        ridge[:, 0] = 0, 0.1
        weights, room = self._weights * known, np.maximum(self.variables.room(self.before), 1e-300)

        def misses(flat: np.ndarray) -> np.ndarray:
            later = self._terms(flat.reshape(2, -1), design, self.before).sum(axis=0)
            return np.concatenate([weights * (later - self.after), ridge.ravel() * flat])

        def slopes(flat: np.ndarray) -> np.ndarray:
            staying, built = self._terms(flat.reshape(2, -1), design, self.before)
            parts = [(weights * term)[:, None] * design for term in (staying, built * (1 - built / room))]
            return np.vstack([np.hstack(parts), np.diag(ridge.ravel())])

        return least_squares(misses, np.zeros(ridge.size), slopes, method="lm", ftol=1e-7).x.reshape(2, -1)


def rmse(forecast: np.ndarray, observed: np.ndarray) -> float:
    return math.sqrt(np.mean((forecast - observed) ** 2))


def _scaled(totals: np.ndarray, total: float) -> np.ndarray:
    return totals * (total / totals.sum(axis=-1, keepdims=True))


def _varies(values: np.ndarray) -> bool:
    return bool(np.nanstd(values) > 1e-9 * np.nanmax(np.abs(values)))
