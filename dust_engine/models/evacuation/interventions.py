"""What a survey's people would do after each information campaign, class by class, with its uncertainty."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from dust_engine.analysis import Progress
from dust_engine.choice.fit import NEVER_VARIES
from dust_engine.models.evacuation import kernel
from dust_engine.models.evacuation.behaviour import KIND_OF, Behaviour
from dust_engine.models.evacuation.estimation import Estimate
from dust_engine.models.evacuation.kernel import STAYS, Residents
from dust_engine.models.evacuation.survey import Survey
from dust_engine.randomness import generator

DRAWS = 400
SAMPLED = 200  # people on whom each draw is tried; the estimate itself uses everyone
NOTICEABLE = 0.005  # a smaller change in a share rounds to none
MESSAGES = ("Drill", "Hazard map", "Congestion news")
NOTHING = "No campaign"
# [kind] which information each sends
CAMPAIGNS = {
    " + ".join(MESSAGES[kind] for kind in kinds) or NOTHING: np.isin(range(3), kinds) * 1.0
    for size in range(4)
    for kinds in combinations(range(3), size)
}
OUTCOMES = {
    "at-home": "stay at home",
    "in-danger": "end up where it floods",
    "late": "are still at home 12 h before the flood",
    "crowded": "go to a crowded shelter",
}


class Trial(NamedTuple):
    """Shares of people. The last group is everyone. NaN is what the survey cannot say."""

    best_guess: np.ndarray  # [group, campaign, outcome]
    draws: np.ndarray  # [draw, group, campaign, outcome]
    shares: np.ndarray  # [draw, class]


def group_names(estimate: Estimate) -> list[str]:
    return [*(f"Class {number + 1}" for number in range(estimate.classes)), "Everyone"]


def outcomes(values: np.ndarray, people: Residents, held: np.ndarray) -> np.ndarray:
    """[outcome, person] the chances for one class, if everyone holds [kind] this much information."""
    when, picks = kernel.chances(values, people, np.tile(held, (len(people.elderly), 1)))
    stays = when[:, STAYS]
    flooded, crowded = np.add.reduceat(
        picks * (people.in_flood_zone, people.crowded), people.first[:-1], axis=1
    )
    danger = stays * people.home_floods + (1 - stays) * flooded
    return np.array([stays, danger, 1 - when[:, 0] - when[:, 1], (1 - stays) * crowded])


def knowable(estimate: Estimate, sent: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """[class, campaign] whether the survey identifies all that each campaign's effect rests on."""
    unidentified, known = estimate.fit.unidentified, np.ones((estimate.classes, len(sent)), bool)
    for number, row in enumerate(known):
        for kind in range(3):
            reasons = [unidentified.get(f"{name}[{number + 1}]") for name in KIND_OF if KIND_OF[name] == kind]
            # An effect that nothing bears on, such as crowding where no shelter is crowded, does no harm
            # beside one that shows how the same news was taken.
            if set(reasons) == {NEVER_VARIES} or set(reasons) - {None, NEVER_VARIES}:
                row &= sent[:, kind] == 0
        if f"memory[{number + 1}]" in unidentified:
            row &= (lags == 0) | ~sent.any(axis=1)
    return known


def try_campaigns(
    estimate: Estimate, survey: Survey, sent: np.ndarray, lags: np.ndarray, seed: int, progress: Progress
) -> Trial:
    """`sent` is [campaign, kind], and `lags` [campaign] the waves for which it has faded.

    Every campaign meets the same draws and the same people, so their differences are paired.
    """

    def shares(behaviour: Behaviour, people: Residents) -> np.ndarray:
        faded = [(values, sent * values[kernel.MEMORY] ** lags[:, None]) for values in behaviour.values]
        return np.array([[outcomes(one, people, held).mean(axis=1) for held in rows] for one, rows in faded])

    fitted, few = estimate.behaviour, survey.sample(SAMPLED).residents
    best_guess = shares(fitted, survey.residents)
    best_guess[~knowable(estimate, sent, lags)] = np.nan
    correction, draws = best_guess - shares(fitted, few), []
    behaviours = estimate.draws(DRAWS, generator(seed, "draws"))
    for done, behaviour in enumerate(behaviours):
        progress(done, DRAWS, "Trying the campaigns")
        draws.append(_with_everyone((shares(behaviour, few) + correction).clip(0, 1), behaviour.shares))
    return Trial(
        _with_everyone(best_guess, fitted.shares),
        np.array(draws),
        np.array([one.shares for one in behaviours]),
    )


def interval(draws: np.ndarray) -> np.ndarray:
    """[(low, high), ...] the central 95% over the first axis."""
    return np.quantile(draws, [0.025, 0.975], axis=0)


def _with_everyone(by_class: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.concatenate([by_class, np.einsum("c,c...->...", shares, by_class)[None]])
