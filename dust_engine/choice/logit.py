"""The conditional logit (McFadden 1974), fitted by Newton's method."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dust_engine.analysis import Progress, quietly
from dust_engine.choice.fit import SEPARATED, Directions, Fit, involved
from dust_engine.errors import InputError

BLOCK_CELLS = 100_000  # numbers worked on at once, so that they stay in the processor's cache
KEPT_CELLS = 8_000_000  # past this, blocks are built afresh at each step, to save memory
MOST_STEPS = 100
SETTLED = 1e-12  # the gain that one more step promises, as a share of the weight of all choices


class _Block(NamedTuple):
    situations: slice
    features: np.ndarray  # [coefficient, alternative, situation]
    offsets: np.ndarray  # [alternative, situation], −∞ where unavailable


class Choices:
    """Situations in which one of several alternatives was chosen.

    Each feature, `offsets` and `available` is [situation, alternative], or anything that broadcasts to it.
    What is the same in every situation is given once, and never spread out in memory. An offset is added
    to the utility as it is, such as the log of a zone's size; −∞ makes an alternative unavailable.

    `chosen` is [situation] the index of each choice, or [situation, alternative] how many chose each.
    `weights` is [situation] how many times each counts.
    """

    def __init__(
        self,
        features: Mapping[str, ArrayLike],
        chosen: ArrayLike,
        *,
        available: ArrayLike = True,
        offsets: ArrayLike = 0.0,
        weights: ArrayLike = 1.0,
    ) -> None:
        self.names, chosen = tuple(features), _numbers("chosen", chosen)
        if not self.names or not chosen.size or not chosen.ndim:
            raise InputError("A logit needs at least one feature and one choice.")
        given = {name: _across(name, values) for name, values in features.items()}
        fixed = {"available": _across("available", available), "offsets": _across("offsets", offsets)}
        counted = chosen.ndim == 2
        alternatives = chosen.shape[1] if counted else max(map(len, [*given.values(), *fixed.values()]))
        self.shape = (alternatives, len(chosen))
        for name, values in (*given.items(), *fixed.items()):
            if any(size not in (1, wanted) for size, wanted in zip(values.shape, self.shape, strict=True)):
                raise InputError(
                    f"{name} has the shape {values.shape[::-1]}, which does not fit {len(chosen):,} "
                    f"situations by {alternatives:,} alternatives."
                )
        if np.isnan(fixed["available"]).any():
            raise InputError("available holds a missing value.")
        self._offsets = np.where(fixed["available"] != 0, fixed["offsets"], -np.inf)
        if not (self._offsets < np.inf).all():
            raise InputError("offsets holds a missing or infinite value for an available alternative.")
        self._features = [self._finite(name, values) for name, values in given.items()]
        self._situation, self._alternative, self._weight = self._picks(chosen, weights)
        self.totals = np.bincount(self._situation, self._weight, len(chosen))
        # Measured from an alternative that was chosen, a feature that never varies is exactly zero, and
        # the slope stays exact where a choice is all but certain.
        reference = np.broadcast_to(self._offsets.argmax(axis=0), len(chosen)).copy()
        reference[self._situation] = self._alternative
        self._origins = self._at(reference, np.arange(len(chosen)))
        self._chosen = self._at(self._alternative, self._situation) - self._origins[:, self._situation]
        self._chosen_offsets = np.broadcast_to(self._offsets, self.shape)[self._alternative, self._situation]
        if np.isinf(self._chosen_offsets).any():
            first = self._situation[np.isinf(self._chosen_offsets)][0]
            raise InputError(
                f"In situation {first} (counting from 0), the chosen alternative is unavailable."
            )
        self._kept = list(self._build()) if len(given) * alternatives * len(chosen) <= KEPT_CELLS else None

    @property
    def all_alike(self) -> bool:
        return self.shape[1] > 1 and all(part.shape[1] == 1 for part in (*self._features, self._offsets))

    def pooled(self) -> Choices:
        """Situations that are all alike, as one with counts."""
        counts = np.bincount(self._alternative, self._weight, self.shape[0])
        features = {name: values.T for name, values in zip(self.names, self._features, strict=True)}
        return Choices(features, counts[None], offsets=self._offsets.T)

    def probabilities(self, values: ArrayLike) -> np.ndarray:
        """[situation, alternative]"""
        return np.concatenate([_shares(block, np.asarray(values))[0].T for block in self._blocks()])

    def scores(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[situation] log likelihoods, and [coefficient, situation] their slopes."""
        count = self.shape[1]
        logs = np.bincount(
            self._situation, self._weight * (values @ self._chosen + self._chosen_offsets), count
        )
        slopes = np.array([np.bincount(self._situation, self._weight * row, count) for row in self._chosen])
        for block in self._blocks():
            (shares, log_sums), totals = _shares(block, values), self.totals[block.situations]
            logs[block.situations] -= totals * log_sums
            slopes[:, block.situations] -= totals * np.einsum("kas,as->ks", block.features, shares)
        return logs, slopes

    def derivatives(self, values: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log likelihood, its slope, and the information matrix."""
        slope, information = self._chosen @ self._weight, np.zeros((len(values), len(values)))
        log_likelihood = values @ slope + self._chosen_offsets @ self._weight
        for block in self._blocks():
            (shares, log_sums), totals = _shares(block, values), self.totals[block.situations]
            means = np.einsum("kas,as->ks", block.features, shares)
            log_likelihood -= totals @ log_sums
            slope -= means @ totals
            spread = block.features - means[:, None]
            spread *= np.sqrt(shares * totals)
            flat = spread.reshape(len(values), -1)
            information += flat @ flat.T
        return float(log_likelihood), slope, information

    def _finite(self, name: str, values: np.ndarray) -> np.ndarray:
        if (finite := np.isfinite(values)).all():
            return values
        if (~finite & (self._offsets > -np.inf)).any():
            raise InputError(f"{name} holds a missing or infinite value for an available alternative.")
        return np.where(finite, values, 0.0)

    def _picks(self, chosen: np.ndarray, weights: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weights = _numbers("weights", weights)
        if weights.shape not in ((), (len(chosen),)) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError("weights must be one number for each situation, none negative or missing.")
        if chosen.ndim == 2:
            if not (np.isfinite(chosen) & (chosen >= 0)).all():
                raise InputError("chosen holds a negative or missing count.")
            situation, alternative = chosen.nonzero()
            counts = chosen[situation, alternative]
        else:
            if not ((chosen >= 0) & (chosen < self.shape[0]) & (chosen == np.floor(chosen))).all():
                raise InputError(f"chosen must number the alternatives from 0 to {self.shape[0] - 1}.")
            situation, alternative, counts = np.arange(len(chosen)), chosen.astype(int), np.ones(len(chosen))
        counts *= np.broadcast_to(weights, len(chosen))[situation]
        if not (counted := counts > 0).any():
            raise InputError("There are no choices to fit: every count or weight is zero.")
        return situation[counted], alternative[counted], counts[counted]

    def _at(self, alternatives: np.ndarray, situations: np.ndarray) -> np.ndarray:
        return np.array(
            [np.broadcast_to(one, self.shape)[alternatives, situations] for one in self._features]
        )

    def _blocks(self) -> Iterator[_Block]:
        return iter(self._kept) if self._kept else self._build()

    def _build(self) -> Iterator[_Block]:
        alternatives, situations = self.shape
        size = max(BLOCK_CELLS // (alternatives * len(self.names)), 1)
        spread = [np.broadcast_to(values, self.shape) for values in (*self._features, self._offsets)]
        for start in range(0, situations, size):
            part = slice(start, min(start + size, situations))
            features = np.empty((len(self.names), alternatives, part.stop - start))
            for values, origins, out in zip(spread, self._origins, features, strict=False):
                np.subtract(values[:, part], origins[part], out=out)
            yield _Block(part, features, np.ascontiguousarray(spread[-1][:, part]))


def fit_logit(choices: Choices, progress: Progress = quietly) -> Fit:
    """Maximum likelihood. Coefficients that are constant, collinear or separated are named, not hidden."""
    choices = choices.pooled() if choices.all_alike else choices
    values, cases = np.zeros(len(choices.names)), float(choices.totals.sum())
    null, slope, information = choices.derivatives(values)
    directions, best, converged = Directions(choices.names, information), null, False
    for steps in range(MOST_STEPS):
        progress(steps, max(steps + 1, 8), "Fitting the logit")
        step = directions.invert(information, least=1e-14)[0] @ slope
        if converged := bool(step @ slope <= SETTLED * cases):
            break
        # A long step can land where every choice is certain and no slope leads back.
        step *= min(1, 10 * np.sqrt(cases / (step @ slope)))
        while not (trial := choices.derivatives(values + step))[0] >= best - SETTLED * cases:
            step /= 2
        values, (best, slope, information) = values + step, trial
    covariance, gone = directions.invert(information)
    unidentified = dict.fromkeys(involved(choices.names, gone), SEPARATED) | directions.unidentified
    return Fit(choices.names, values, covariance, best, null, cases, unidentified, converged, steps)


def _shares(block: _Block, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[alternative, situation] probabilities, and [situation] the log of their denominator."""
    shares = (values @ block.features.reshape(len(values), -1)).reshape(block.offsets.shape)
    shares += block.offsets
    highest = np.maximum(shares.max(axis=0), -1e300)  # finite even where nothing is available
    shares -= highest
    sums = np.maximum(np.exp(shares, out=shares).sum(axis=0), 1)
    shares /= sums
    return shares, highest + np.log(sums)


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        numbers = np.asarray(values, float)
    except TypeError, ValueError:
        raise InputError(f"{name} must be an array of numbers.") from None
    if numbers.ndim > 2:
        raise InputError(f"{name} has {numbers.ndim} axes. The most is two: situations, then alternatives.")
    return numbers


def _across(name: str, values: ArrayLike) -> np.ndarray:
    """[alternative, situation], so that sums over a few alternatives run along long rows."""
    return np.atleast_2d(_numbers(name, values)).T
