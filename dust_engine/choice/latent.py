"""Latent classes, fitted by EM (Dempster, Laird and Rubin 1977). Each person keeps one class throughout."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, minimize
from scipy.special import log_softmax, softmax

from dust_engine.analysis import Progress, quietly
from dust_engine.choice.fit import SEPARATED, Z95, Directions, Fit, tangled
from dust_engine.choice.logit import Choices
from dust_engine.errors import InputError

# At most so many iterations, and until no coefficient is this many standard errors from the top.
M_STEP, LAST_CLIMB = (8, 1.0), (1000, 1e-3)
EM_SETTLED = 1e-3  # gain a person, below which EM crawls and a direct climb finishes far sooner
MOST_EM_STEPS = 200
SHARE_LIMIT = 15.0  # on the log of a class's size against the first's
FLAT = 1e-6  # of the information at the start; differences of slopes are not exact enough to ask less


class LatentClass(NamedTuple):
    """A name that two classes both list is one coefficient, which they share."""

    names: tuple[str, ...]
    # From those coefficients: [person] log likelihoods, and [coefficient, person] their slopes.
    scores: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass
class LatentFit(Fit):
    """The last coefficients, `share[2]` onwards, are the logs of each class's size over the first's."""

    memberships: np.ndarray  # [person, class] given each person's choices
    trace: list[float]  # the log likelihood at the start, after each EM step, and at the end

    @property
    def shares(self) -> np.ndarray:
        return shares_of(self.values, self.memberships.shape[1])


def shares_of(values: np.ndarray, classes: int) -> np.ndarray:
    return softmax(_share_logs(values, classes))


def logit_class(
    choices: Choices, people: ArrayLike, uses: Sequence[str] | Mapping[str, str | float]
) -> LatentClass:
    """A class that chooses by a logit. `people` is [situation] who chose, kept in order of appearance.

    `uses` lists the features that it heeds, or maps each to its coefficient's name or to a fixed value.
    """
    uses = uses if isinstance(uses, Mapping) else {name: name for name in uses}
    person = pd.factorize(np.asarray(people).ravel())[0]
    if len(person) != len(choices.totals) or person.min() < 0:
        raise InputError("people must say who chose in each situation.")
    for unknown in uses.keys() - set(choices.names):
        raise InputError(f"There is no feature {unknown}. Choose from: {', '.join(choices.names)}.")
    names = tuple(dict.fromkeys(use for use in uses.values() if isinstance(use, str)))
    used = [uses.get(feature, 0.0) for feature in choices.names]
    fixed = np.array([0.0 if isinstance(use, str) else use for use in used])
    links = np.array([[use == name for use in used] for name in names], float).reshape(-1, len(used))

    def scores(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logs, slopes = choices.scores(fixed + values @ links)
        return np.bincount(person, logs), links @ np.array([np.bincount(person, row) for row in slopes])

    if names:
        return LatentClass(names, scores)
    constant = scores(np.empty(0))
    return LatentClass(names, lambda _: constant)


class Mixture:
    """Classes and their coefficients. `bounds` holds a (low, high) for any of these."""

    def __init__(
        self, classes: Sequence[LatentClass], bounds: Mapping[str, tuple[float, float]] | None = None
    ) -> None:
        self.classes = classes
        self.own = tuple(dict.fromkeys(name for one in classes for name in one.names))
        self.names = (*self.own, *(f"share[{number}]" for number in range(2, len(classes) + 1)))
        self._places = [np.array([self.own.index(name) for name in one.names], int) for one in classes]
        limits = [(bounds or {}).get(name, (-math.inf, math.inf)) for name in self.own]
        self._bounds = np.array(limits + [(-SHARE_LIMIT, SHARE_LIMIT)] * (len(classes) - 1)).reshape(-1, 2)
        self._latest: dict[int, tuple[bytes, np.ndarray, np.ndarray]] = {}

    def fit(
        self, starts: Sequence[Mapping[str, float]] | int = 3, seed: int = 0, progress: Progress = quietly
    ) -> LatentFit:
        """The best of some starts, or of so many random ones. What a start leaves out begins at zero."""
        zeros = np.zeros(len(self.names))
        if isinstance(starts, int):
            sizes = self._sizes(zeros) / math.sqrt(len(self._expect(zeros)[1].T))
            draws = np.random.default_rng(seed).standard_normal((starts, len(self.own)))
            starts = [dict(zip(self.own, draw / sizes[: len(draw)], strict=True)) for draw in draws]
        climbs = []
        for number, start in enumerate(starts):
            values = np.array([start.get(name, 0.0) for name in self.names]).clip(*self._bounds.T)
            doing = f"Fitting {len(self.classes)} class{'es' * (len(self.classes) > 1)}"
            report = lambda: progress(number, len(starts), doing)  # noqa: B023, E731
            climbs.append((*self._climb(values, report), values))
        values, trace, converged, start_values = max(climbs, key=lambda climb: climb[1][-1])
        covariance, unidentified = self._uncertainty(values, start_values)
        log_likelihood, weights = self._expect(values)
        return LatentFit(
            self.names, values, covariance, log_likelihood, self._expect(zeros)[0], weights.shape[1],
            unidentified, converged, len(trace) - 2, weights.T, trace,
        )  # fmt: skip

    def _climb(self, values: np.ndarray, report: Callable[[], None]) -> tuple[np.ndarray, list[float], bool]:
        log_likelihood, weights = self._expect(values)
        trace, sizes = [log_likelihood], self._sizes(values)
        for _ in range(MOST_EM_STEPS if len(self.classes) > 1 else 0):
            values = self._maximise(values, weights, sizes, report)
            log_likelihood, weights = self._expect(values)
            trace.append(log_likelihood)
            if trace[-1] - trace[-2] < EM_SETTLED * weights.shape[1]:
                break
        sizes = np.maximum(self._sizes(values), sizes / 100)
        found = self._ascend(self._slope, values, sizes, LAST_CLIMB, report)
        return found.x, [*trace, -found.fun], found.nit < LAST_CLIMB[0]

    def _expect(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The E step: the log likelihood, and [class, person] the chance that each is in each class."""
        joint = self._scores(values)[0] + log_softmax(_share_logs(values, len(self.classes)))[:, None]
        highest = joint.max(axis=0)
        weights = np.exp(joint - highest)
        sums = weights.sum(axis=0)
        return float(highest.sum() + np.log(sums).sum()), weights / sums

    def _maximise(
        self, values: np.ndarray, weights: np.ndarray, sizes: np.ndarray, report: Callable[[], None]
    ) -> np.ndarray:
        """The M step: shares from the weights, and a rise in the weighted log likelihood."""

        def weighted(trial: np.ndarray) -> tuple[float, np.ndarray]:
            return float(np.vdot(weights, self._scores(trial)[0])), self._weighted_slope(trial, weights)

        values = self._ascend(weighted, values, sizes, M_STEP, report).x
        logs = np.log(weights.sum(axis=1) + 1e-300)
        values[len(self.own) :] = (logs[1:] - logs[0]).clip(-SHARE_LIMIT, SHARE_LIMIT)
        return values

    def _slope(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        log_likelihood, weights = self._expect(values)
        slope = self._weighted_slope(values, weights)
        expected = weights.shape[1] * shares_of(values, len(self.classes))
        slope[len(self.own) :] = (weights.sum(axis=1) - expected)[1:]
        return log_likelihood, slope

    def _weighted_slope(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        slope = np.zeros(len(values))
        for places, slopes, weight in zip(self._places, self._scores(values)[1], weights, strict=True):
            slope[places] += slopes @ weight
        return slope

    def _scores(self, values: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """A class is worked out again only if its own coefficients have moved."""
        for number, (one, places) in enumerate(zip(self.classes, self._places, strict=True)):
            key = values[places].tobytes()
            if number not in self._latest or self._latest[number][0] != key:
                self._latest[number] = (key, *one.scores(values[places]))
        _, logs, slopes = zip(*self._latest.values(), strict=True)
        return np.array(logs), list(slopes)

    def _known_class_information(self, values: np.ndarray) -> np.ndarray:
        """What the data would say if everyone's class were known, by outer products of slopes."""
        information, weights = np.zeros((len(values), len(values))), self._expect(values)[1]
        for places, slopes, weight in zip(self._places, self._scores(values)[1], weights, strict=True):
            information[np.ix_(places, places)] += slopes * weight @ slopes.T
        shares = np.arange(len(self.own), len(values))
        information[shares, shares] = weights.shape[1] / len(self.classes) / 2
        return information

    def _sizes(self, values: np.ndarray) -> np.ndarray:
        """[coefficient] about one over its standard error, which puts all of them in the same units."""
        sizes = np.sqrt(self._known_class_information(values).diagonal())
        return np.where(sizes > 0, sizes, 1.0)

    def _ascend(
        self,
        height: Callable[[np.ndarray], tuple[float, np.ndarray]],
        values: np.ndarray,
        sizes: np.ndarray,
        effort: tuple[int, float],
        report: Callable[[], None],
    ) -> OptimizeResult:
        sizes = np.exp2(np.round(np.log2(sizes)))  # exact to divide by, so a value on a bound stays on it

        def depth(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            report()
            value, slope = height(scaled / sizes)
            return -value, -slope / sizes

        options = {"maxiter": effort[0], "ftol": 1e-13, "gtol": effort[1], "maxcor": 30}
        bounds = self._bounds * sizes[:, None]
        found = minimize(depth, values * sizes, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        found.x = found.x / sizes
        return found

    def _uncertainty(self, values: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, dict[str, str]]:
        """From the curvature of the whole likelihood, so that doubt about classes is counted."""
        reference = self._known_class_information(start) + self._known_class_information(values)
        directions = Directions(self.names, reference)
        nudges = np.diag(1e-3 / np.sqrt(np.where(reference.diagonal() > 0, reference.diagonal(), 1)))
        rows = [(self._slope(values - by)[1] - self._slope(values + by)[1]) / (2 * by.max()) for by in nudges]
        information = (np.array(rows) + np.array(rows).T) / 2
        # On a bound the slope need not be zero, so the curvature may have either sign. There, the spread of
        # the slopes stands in for it.
        if (values == self._bounds.T).any() and directions.invert(information, 0)[1].size:
            information = self._slope_products(values)
        covariance, gone = directions.invert(information, FLAT)
        unidentified, best = tangled(self.names, gone, least=0.05), self._expect(values)[0]
        unidentified |= {
            name: SEPARATED for place, name in enumerate(self.own) if self._runs_away(values, place, best)
        }
        errors = np.sqrt(np.abs(covariance.diagonal()))
        for place in np.flatnonzero(2 * Z95 * errors > np.ptp(self._bounds, axis=1)):
            low, high = self._bounds[place]
            vague = (
                f"with a standard error of {errors[place]:.3g}, its 95% interval is wider than all that "
                f"it may be, {low:g} to {high:g}"
            )
            unidentified.setdefault(self.names[place], vague)
        unidentified |= directions.unidentified
        return covariance, {name: unidentified[name] for name in self.names if name in unidentified}

    def _slope_products(self, values: np.ndarray) -> np.ndarray:
        weights = self._expect(values)[1]
        slopes = np.zeros((len(values), weights.shape[1]))
        for places, own, weight in zip(self._places, self._scores(values)[1], weights, strict=True):
            slopes[places] += own * weight
        slopes[len(self.own) :] = (weights - shares_of(values, len(self.classes))[:, None])[1:]
        return slopes @ slopes.T

    def _runs_away(self, values: np.ndarray, place: int, best: float) -> bool:
        """Whether the fit is clearly worse without this coefficient, and no worse with twice as much."""
        if self._bounds[place, 0] != -self._bounds[place, 1]:  # a rate or a share, and not a taste
            return False
        change = np.where(np.arange(len(values)) == place, values, 0)
        return (
            self._expect(values + change)[0] > best - 1e-6 and self._expect(values - change)[0] < best - 0.5
        )


def _share_logs(values: np.ndarray, classes: int) -> np.ndarray:
    return np.append(0.0, values[len(values) - classes + 1 :])
