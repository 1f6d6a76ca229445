"""A whole town's departures: how likely someone at home is to reach each shelter in each hour."""

import math
from collections.abc import Iterator

import numpy as np

from dust_engine.models.evacuation import kernel
from dust_engine.models.evacuation.behaviour import HOURS_BEFORE, Behaviour, remembered
from dust_engine.models.evacuation.kernel import STAGES, STAYS
from dust_engine.models.evacuation.survey import Survey

HOURS = HOURS_BEFORE[0]
WINDOWS = -np.diff((*HOURS_BEFORE, 0))
STAGE_OF_HOUR = np.repeat(np.arange(STAGES), WINDOWS)
# [hour, stage] straight lines through the middles of the stages, carried on past the first and the last
_MIDDLES = WINDOWS.cumsum() - WINDOWS / 2
_BEFORE = (np.searchsorted(_MIDDLES, np.arange(HOURS) + 0.5) - 1).clip(0, STAGES - 2)
_ALONG = ((np.arange(HOURS) + 0.5 - _MIDDLES[_BEFORE]) / np.diff(_MIDDLES)[_BEFORE])[:, None]
BETWEEN_STAGES = (1 - _ALONG) * np.eye(STAGES)[_BEFORE] + _ALONG * np.eye(STAGES)[_BEFORE + 1]
MOST_PROFILES = 1000  # kinds of person who stand for everyone
BLOCK_CELLS = 64_000
LEAST_PICK = 1e-3  # shared among all shelters, so that one which no profile lists can still fill


class Town:
    """Its people are like those of a survey, remembering what they did at its last wave.

    The hidden constants multiply each path's odds, which at a discount of 1 is adding them to the utility.
    """

    def __init__(self, survey: Survey, behaviour: Behaviour, crowding: float = 1) -> None:
        """`crowding` is how many times more shelters there are than the coefficients were meant for."""
        self.shelters = survey.shelters
        survey = survey.sample(MOST_PROFILES // len(behaviour.shares))
        people, count, whens, picks = survey.residents, len(survey.people), [], []
        for values in behaviour.values.copy():
            values[:STAGES] -= math.log(crowding)
            held = remembered(survey.news, values[kernel.MEMORY])[:, -1].copy()
            when, chances = kernel.chances(values, people, held)
            whens.append(when)
            picks.append(np.full((count, len(self.shelters)), LEAST_PICK / len(self.shelters)))
            picks[-1][survey.owners, people.shelter] += (1 - LEAST_PICK) * chances
        self._when, self._picks = np.concatenate(whens) + 1e-12, np.concatenate(picks)
        self._weights = np.repeat(behaviour.shares / count, count)
        paths = np.einsum("p,pt,ps->tsp", self._weights, self._when[:, :STAGES], self._picks)
        self._paths = paths.reshape(-1, len(self._weights))
        classes = np.repeat(np.arange(len(whens)), count)
        elderly, floods = (np.tile(flags, len(whens)) > 0 for flags in (people.elderly, people.home_floods))
        self.groups = {"Home floods": floods, "Elderly": elderly}
        self.groups |= {f"Class {one + 1}": classes == one for one in range(len(whens)) if len(whens) > 1}

    def hazards(
        self, urgency: np.ndarray, lateness: np.ndarray, appeal: np.ndarray, smoothness: np.ndarray
    ) -> Hazards:
        stage_odds, shelter_odds = _odds(urgency, lateness, appeal)
        paths = np.hstack([self._paths @ part for part in self._normalisers(stage_odds, shelter_odds)])
        return Hazards(paths.reshape(STAGES, *appeal.shape) * stage_odds[:, None] * shelter_odds, smoothness)

    def stayers(self, urgency: np.ndarray, lateness: np.ndarray, appeal: np.ndarray) -> np.ndarray:
        """[group, member] each group's share of those who never leave."""
        staying = (
            np.array([np.ones(len(self._weights)), *self.groups.values()])
            * self._weights
            * self._when[:, STAYS]
        )
        sums = np.hstack([staying @ part for part in self._normalisers(*_odds(urgency, lateness, appeal))])
        return sums[1:] / sums[0]

    def _normalisers(self, stage_odds: np.ndarray, shelter_odds: np.ndarray) -> Iterator[np.ndarray]:
        """[profile, member] one over the sum of the odds of all paths, a few members at a time."""
        size = BLOCK_CELLS // len(self._weights)
        for start in range(0, stage_odds.shape[1], size):
            sums = self._when[:, :STAGES] @ stage_odds[:, start : start + size]
            sums *= self._picks @ shelter_odds[:, start : start + size]
            sums += self._when[:, STAYS:]
            yield np.reciprocal(sums, out=sums)


class Hazards:
    """Departures are spread evenly over each stage's hours, and travel takes no time."""

    def __init__(self, paths: np.ndarray, smoothness: np.ndarray) -> None:
        """`paths` is [stage, shelter, member] shares of everyone. At a `smoothness` of 1, as many leave in
        all, but their rate glides from one stage to the next."""
        totals = paths.sum(axis=1)
        self.where = paths / totals[:, None]  # [stage, shelter, member] of those who leave
        rates = totals / WINDOWS[:, None]
        hourly = rates[STAGE_OF_HOUR]
        if smoothness.any():
            hourly = np.exp((1 - smoothness) * np.log(hourly) + smoothness * (BETWEEN_STAGES @ np.log(rates)))
            hourly *= totals.sum(axis=0) / hourly.sum(axis=0)
        # [hour, member] the share of those at home who leave
        self.leaving = np.minimum(hourly / np.maximum(1 - hourly.cumsum(axis=0) + hourly, 1e-12), 1)


def _odds(urgency: np.ndarray, lateness: np.ndarray, appeal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.exp(urgency + lateness * np.arange(STAGES)[:, None] / (STAGES - 1)), np.exp(appeal)
