"""Turning weighted members into equal ones. Every scheme copies a member N × weight times on average.

Douc, Cappé and Moulines (2005) compare the four.
"""

from typing import Any

import numpy as np

from dust_engine.compiled import kernel
from dust_engine.randomness import new_key, uniform
from dust_engine.settings import choice

SCHEMES = ("systematic", "stratified", "residual", "multinomial")
SYSTEMATIC, STRATIFIED, RESIDUAL, MULTINOMIAL = range(4)


def scheme_setting() -> Any:
    return choice("systematic", SCHEMES, "How members are picked for copying.")


def resample(weights: np.ndarray, scheme: str, rng: np.random.Generator) -> np.ndarray:
    """[member] the parent of each new member. Survivors keep their place; copies fill the gaps."""
    return choose_parents(weights, SCHEMES.index(scheme), new_key(rng))


@kernel
def normalised(log_weights: np.ndarray) -> np.ndarray:
    """Log weights that sum to 1. Measuring from the largest keeps them from all underflowing."""
    shifted = log_weights - log_weights.max()
    return shifted - np.log(np.exp(shifted).sum())


def effective_size(weights: np.ndarray) -> float:
    return float(1 / (weights @ weights))


@kernel
def choose_parents(weights: np.ndarray, scheme: int, key: int) -> np.ndarray:
    members = len(weights)
    copies, shares, draws = np.zeros(members, np.int64), weights * members, members
    if scheme == RESIDUAL:
        for member in range(members):
            copies[member] = int(shares[member])
            shares[member] -= copies[member]
            draws -= copies[member]
    points = np.empty(draws)
    if scheme in (SYSTEMATIC, STRATIFIED):
        for draw in range(draws):
            points[draw] = draw + uniform(key, draw if scheme == STRATIFIED else 0)
    else:
        # Running sums of exponentials are independent uniform draws, already in order.
        total = 0.0
        for draw in range(draws):
            total -= np.log(uniform(key, draw))
            points[draw] = total
        points *= draws / (total - np.log(uniform(key, draws)))

    # Rounding can leave the running total just short, so stop at the last member who has any weight.
    last = members - 1
    while last and shares[last] <= 0:
        last -= 1
    member, reached = 0, shares[0]
    for point in points:
        while point >= reached and member < last:
            member += 1
            reached += shares[member]
        copies[member] += 1

    parents, donor = np.arange(members), 0
    for member in range(members):
        if copies[member] == 0:
            while copies[donor] < 2:
                donor += 1
            parents[member] = donor
            copies[donor] -= 1
    return parents
