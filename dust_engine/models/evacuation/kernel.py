"""The recursive logit of when and where to go, with a fading memory of information (after Masuda and Hato).

At each of four stages a person at home waits or leaves for a shelter. No term depends on both stage and
shelter, so the shelters enter each stage through one log sum.
"""

import math
from typing import NamedTuple

import numpy as np

from dust_engine.compiled import inline, kernel

STAGES = 4
STAYS, NO_ANSWER = STAGES, -1  # in place of a stage
DRILL, MAP, CONGESTION = range(3)
# Places in a vector of one class's coefficients, after a constant for each stage.
DISTANCE, ELDERLY, RISK, DISCOUNT, LATE, ZONE, STAYING, CROWDED, MEMORY = range(STAGES, STAGES + 9)


class Residents(NamedTuple):
    """Each person's options are the rows from `first[person]` up to `first[person + 1]`."""

    elderly: np.ndarray  # [person] 0 or 1
    home_floods: np.ndarray
    first: np.ndarray  # [person + 1]
    shelter: np.ndarray  # [option] its number
    km: np.ndarray
    in_flood_zone: np.ndarray
    crowded: np.ndarray


@inline
def _decide(
    values: np.ndarray, people: Residents, person: int, held: np.ndarray, picks: np.ndarray, steps: np.ndarray
) -> float:
    """Fill in the chance of each option once leaving, and for each stage: the utility of going, that of
    waiting, the value of being at home, and the chance of going. Returns the shelters' log sum."""
    options, best, total = range(people.first[person], people.first[person + 1]), -math.inf, 0.0
    for option in options:
        picks[option] = _appeal(values, people, option, held)
        best = max(best, picks[option])
    for option in options:
        picks[option] = 1.0 if picks[option] == best else math.exp(picks[option] - best)
        total += picks[option]
    for option in options:
        picks[option] /= total
    log_sum = best + math.log(total)
    wait = values[RISK] * people.home_floods[person] + values[STAYING] * held[DRILL]
    for stage in range(STAGES - 1, -1, -1):
        go = values[stage] + log_sum
        go += values[ELDERLY] * people.elderly[person] if stage < 2 else values[LATE] * held[CONGESTION]
        odds = math.exp(-abs(go - wait))
        worth = max(go, wait) + math.log(1 + odds)
        steps[stage, 0], steps[stage, 1], steps[stage, 2] = go, wait, worth
        steps[stage, 3] = (1 if go > wait else odds) / (1 + odds)
        wait = values[DISCOUNT] * worth
    return log_sum


@inline
def _appeal(values: np.ndarray, people: Residents, option: int, held: np.ndarray) -> float:
    return (
        values[DISTANCE] * people.km[option]
        + values[ZONE] * held[MAP] * people.in_flood_zone[option]
        + values[CROWDED] * held[CONGESTION] * people.crowded[option]
    )


@kernel
def chances(values: np.ndarray, people: Residents, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[person, stage or STAYS] when each leaves, and [option] where to, if they do.

    `held` is [person, kind] how much of each kind of information they remember.
    """
    when, picks, steps = np.empty((len(held), STAGES + 1)), np.empty(len(people.km)), np.empty((STAGES, 4))
    for person in range(len(held)):
        _decide(values, people, person, held[person], picks, steps)
        at_home = 1.0
        for stage in range(STAGES):
            when[person, stage] = at_home * steps[stage, 3]
            at_home *= 1 - steps[stage, 3]
        when[person, STAYS] = at_home
    return when, picks


@kernel
def scores(
    values: np.ndarray, people: Residents, news: np.ndarray, stages: np.ndarray, options: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[person] the log likelihood of all their answers, and [person, coefficient] its slopes."""
    logs, slopes = np.zeros(len(news)), np.zeros((len(news), len(values)))
    picks, steps = np.empty(len(people.km)), np.empty((STAGES, 4))
    held, fading = np.empty(3), np.empty(3)  # `fading` is the slope of `held` in the memory rate
    for person in range(len(news)):
        held[:], fading[:] = 0.0, 0.0
        for wave in range(news.shape[1]):
            for kind in range(3):
                fading[kind] = held[kind] + values[MEMORY] * fading[kind]
                held[kind] = values[MEMORY] * held[kind] + news[person, wave, kind]
            left, chosen = stages[person, wave], options[person, wave]
            if left == NO_ANSWER:
                continue
            log_sum = _decide(values, people, person, held, picks, steps)

            # Each `by_` is the slope of the log likelihood in that utility, carried through the recursion.
            by_worth = by_wait = by_log_sum = by_late = 0.0
            for stage in range(STAGES):
                going, surprise = steps[stage, 3], 0.0
                if stage <= left:
                    logs[person] += steps[stage, 0 if stage == left else 1] - steps[stage, 2]
                    surprise = (stage == left) - going
                if stage:
                    slopes[person, DISCOUNT] += by_wait * steps[stage, 2]
                by_go, by_wait = surprise + by_worth * going, by_worth * (1 - going) - surprise
                by_worth = values[DISCOUNT] * by_wait
                by_log_sum += by_go
                slopes[person, stage] += by_go
                if stage < 2:
                    slopes[person, ELDERLY] += by_go * people.elderly[person]
                else:
                    by_late += by_go
            km = zone = crowded = 0.0
            if left != STAYS:
                logs[person] += _appeal(values, people, chosen, held) - log_sum
            for option in range(people.first[person], people.first[person + 1]):
                by_option = (option == chosen) + (by_log_sum - (left != STAYS)) * picks[option]
                km += by_option * people.km[option]
                zone += by_option * people.in_flood_zone[option]
                crowded += by_option * people.crowded[option]
            slopes[person, DISTANCE] += km
            slopes[person, RISK] += by_wait * people.home_floods[person]
            for place, kind, slope in (
                (LATE, CONGESTION, by_late),
                (ZONE, MAP, zone),
                (STAYING, DRILL, by_wait),
                (CROWDED, CONGESTION, crowded),
            ):
                slopes[person, place] += slope * held[kind]
                slopes[person, MEMORY] += slope * values[place] * fading[kind]
    return logs, slopes
