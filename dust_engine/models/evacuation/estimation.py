"""Fitting a survey: latent classes by EM, with their number chosen by BIC."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from dust_engine.analysis import Progress, quietly
from dust_engine.calibration.problem import NoConvergenceError
from dust_engine.choice.latent import LatentClass, LatentFit, Mixture, shares_of
from dust_engine.errors import InputError
from dust_engine.models.evacuation import kernel
from dust_engine.models.evacuation.behaviour import KIND_OF, LIMIT, MOST_CLASSES, OWN, SHARED, Behaviour
from dust_engine.models.evacuation.survey import Survey
from dust_engine.randomness import generator

STARTS = 3
FIRST_MEMORY = 0.7
FEWEST_PEOPLE = 10


@dataclass(frozen=True)
class Estimate:
    fit: LatentFit
    discount: float | None  # as it was fixed; None if it was fitted

    @property
    def classes(self) -> int:
        return len(self.fit.shares)

    @property
    def behaviour(self) -> Behaviour:
        return self.behaviour_at(self.fit.values)

    def behaviour_at(self, values: np.ndarray) -> Behaviour:
        known = {"discount": self.discount} | dict(zip(self.fit.names, values, strict=True))
        rows = [[known[name] for name in names_of(number)] for number in range(self.classes)]
        return Behaviour(np.array(rows, float), shares_of(values, self.classes))

    def draws(self, count: int, rng: np.random.Generator) -> list[Behaviour]:
        """Coefficients that the survey would also allow, from the normal approximation to the likelihood."""
        values = rng.multivariate_normal(
            self.fit.values, self.fit.covariance, count, check_valid="ignore", method="eigh"
        )
        low, high = np.array([_bounds(name) for name in self.fit.names]).T
        return [self.behaviour_at(row) for row in values.clip(low, high)]


def names_of(number: int) -> tuple[str, ...]:
    """A class's coefficients, in the kernel's order."""
    return (*SHARED, *(f"{name}[{number + 1}]" for name in OWN))


def estimate_classes(
    survey: Survey,
    discount: float | None = 1.0,
    classes: int = 0,
    seed: int = 0,
    progress: Progress = quietly,
) -> tuple[Estimate, list[Estimate]]:
    """The best fit, and all that were tried. With `classes` at 0, they are added until BIC stops falling."""
    if len(survey.people) < FEWEST_PEOPLE:
        raise InputError(
            f"A fit needs answers from at least {FEWEST_PEOPLE} people, not {len(survey.people)}."
        )
    tried = [_fit(survey, discount, 1, [_first_guess(survey, 1)], progress)]
    shared = {name: tried[0].fit[name] for name in SHARED if name in tried[0].fit.names}
    for count in range(2, MOST_CLASSES + 1) if not classes else range(max(classes, 2), classes + 1):
        rng = generator(seed, "starts", count)
        starts = [_first_guess(survey, count, rng) | shared for _ in range(STARTS)]
        tried.append(_in_order(_fit(survey, discount, count, starts, progress), survey, progress))
        if tried[-1].fit.bic >= tried[-2].fit.bic:
            break
    best = tried[-1] if classes else min(tried, key=lambda one: one.fit.bic)
    if not best.fit.converged:
        raise NoConvergenceError(
            f"The fit of {best.classes} classes did not converge. Set model.fit_classes lower."
        )
    return best, tried


def estimate_without_learning(
    survey: Survey, discount: float | None, progress: Progress = quietly
) -> Estimate:
    """The baseline in which information changes nothing."""
    blind = replace(survey, news=np.zeros_like(survey.news))
    return _fit(blind, discount, 1, [_first_guess(blind, 1)], progress)


def log_likelihoods(behaviour: Behaviour, survey: Survey) -> np.ndarray:
    """[person]"""
    logs = [_scores(values, survey)[0] for values in behaviour.values]
    return logsumexp(logs, axis=0, b=behaviour.shares[:, None])


def _scores(values: np.ndarray, survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    return kernel.scores(values, survey.residents, survey.news, survey.stages, survey.options)


def _bounds(name: str) -> tuple[float, float]:
    return (0.0, 1.0) if name.startswith(("memory", "discount")) else (-LIMIT, LIMIT)


def _first_guess(survey: Survey, classes: int, rng: np.random.Generator | None = None) -> dict[str, float]:
    """An effect that no answer bears on starts at zero, and so stays there."""
    values = np.zeros(len(SHARED) + len(OWN))
    values[[kernel.DISCOUNT, kernel.MEMORY]] = 1, FIRST_MEMORY
    borne = np.count_nonzero(_scores(values, survey)[1][:, len(SHARED) : -1], axis=0)
    guess = {"discount": 1.0}
    for number in range(classes):
        effects = np.where(borne, rng.standard_normal(len(KIND_OF)) if rng else 0.0, 0.0)
        guess |= dict(zip(names_of(number)[len(SHARED) :], (*effects, FIRST_MEMORY), strict=True))
    return guess


def _fit(
    survey: Survey, discount: float | None, classes: int, starts: list[dict[str, float]], progress: Progress
) -> Estimate:
    free = np.array([discount is None or name != "discount" for name in names_of(0)])

    def scores(own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.full(len(free), discount or 0.0, float)
        values[free] = own
        logs, slopes = _scores(values, survey)
        return logs, slopes.T[free]

    kinds = [LatentClass(tuple(np.array(names_of(one))[free].tolist()), scores) for one in range(classes)]
    fit = Mixture(kinds, {name: _bounds(name) for one in kinds for name in one.names}).fit(
        starts, 0, progress
    )
    return Estimate(replace(fit, null_log_likelihood=float(survey.equal_chance_logs.sum())), discount)


def _in_order(estimate: Estimate, survey: Survey, progress: Progress) -> Estimate:
    """Classes in order of the drill's effect on staying, and then of the other effects."""
    values, shares = estimate.behaviour
    order = np.lexsort(values[:, [kernel.ZONE, kernel.LATE, kernel.CROWDED, kernel.STAYING]].T)
    if (np.diff(order) == 1).all():
        return estimate
    start: dict[str, float] = {}
    for number, old in enumerate(order):
        start |= dict(zip(names_of(number), values[old], strict=True))
        start[f"share[{number + 1}]"] = np.log(shares[old] / shares[order[0]])
    again = _fit(survey, estimate.discount, estimate.classes, [start], progress)
    history = {"trace": estimate.fit.trace + again.fit.trace[-1:], "iterations": estimate.fit.iterations}
    return replace(again, fit=replace(again.fit, **history))  # type: ignore[arg-type]
