"""One year of the region, household by household, in time that grows only as fast as the region."""

import math

import numpy as np

from dust_engine.compiled import inline, kernel
from dust_engine.randomness import mix, uniform

FAINTEST = -200.0  # a utility this far below the best still has a weight, so that its vacancies can fill


@inline
def _index(stock: np.ndarray, weights: np.ndarray, totals: np.ndarray, guide: np.ndarray) -> None:
    """Running totals of stock × weight, and where to start looking in them (Chen and Asau's guide table)."""
    blocks, total = len(stock), 0.0
    for block in range(blocks):
        total += stock[block] * weights[block]
        totals[block] = total
    block, stride = 0, total / blocks
    for part in range(blocks):
        while totals[block] <= part * stride and block < blocks - 1:
            block += 1
        guide[part] = block


@kernel
def take(stock: np.ndarray, weights: np.ndarray, wanted: np.ndarray, key: int, log: np.ndarray) -> np.ndarray:
    """Each of `wanted`[kind], in random order, takes one of `stock`[block] with odds stock × weight.

    Returns [kind, block] how many were taken, and writes (kind, block) in `log` while it has rows.
    A block is proposed by the stock as it last was indexed, and accepted by the share that is left. That
    is exact, and takes constant time where a tree of running totals would take a logarithm.
    """
    kinds, blocks = weights.shape
    taken, waiting = np.zeros((kinds, blocks), np.int64), wanted.copy()
    totals, guide = np.empty((kinds, blocks)), np.empty((kinds, blocks), np.int32)
    indexed, refusals = np.empty((kinds, blocks), np.int32), np.full(kinds, blocks + 9)
    everyone = available = 0
    for kind in range(kinds):
        everyone += waiting[kind]
    for block in range(blocks):
        available += stock[block]
    for turn in range(min(everyone, available)):
        own = mix(key, turn)
        kind, ticket = 0, int(uniform(own, 0) * (everyone - turn))
        while ticket >= waiting[kind]:
            ticket -= waiting[kind]
            kind += 1
        attempt = 1
        while True:
            if refusals[kind] > blocks // 4 + 8:
                _index(stock, weights[kind], totals[kind], guide[kind])
                for block in range(blocks):
                    indexed[kind, block] = stock[block]
                refusals[kind] = 0
            share = uniform(own, attempt)
            block, target = guide[kind, int(share * blocks)], share * totals[kind, blocks - 1]
            while totals[kind, block] <= target and block < blocks - 1:
                block += 1
            if uniform(own, attempt + 1) * indexed[kind, block] < stock[block]:
                break
            attempt += 2
            refusals[kind] += 1
        stock[block] -= 1
        waiting[kind] -= 1
        taken[kind, block] += 1
        if turn < len(log):
            log[turn, 0], log[turn, 1] = kind, block
    return taken


@kernel
def vacate(households: np.ndarray, rates: np.ndarray, key: int) -> np.ndarray:
    """[segment, block] Binomial(households, rate), by skipping from one mover to the next."""
    leaving = np.zeros(households.shape, np.int64)
    for segment in range(len(rates)):
        if rates[segment] > 0:
            own, scale, drawn = mix(key, segment), 1 / math.log1p(-rates[segment]), 1
            stayers = np.floor(scale * math.log(uniform(own, 0)))
            for block in range(households.shape[1]):
                stayers -= households[segment, block]
                while stayers < 0:
                    leaving[segment, block] += 1
                    stayers += 1 + np.floor(scale * math.log(uniform(own, drawn)))
                    drawn += 1
    return leaving
