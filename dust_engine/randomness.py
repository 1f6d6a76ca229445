"""Random numbers that depend on what they are for, never on when they were asked for.

A key names a stream. Kernels hash a key with a tick, an agent and a member, so thread count, batching
of ticks, pausing and other sensors change no draw.
"""

import hashlib

import numpy as np

from dust_engine.compiled import inline, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def stream_key(*parts: object) -> int:
    """The key of the stream with this name, such as (seed, "sensor", 0)."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), "little") >> 1


def generator(*parts: object) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(stream_key(*parts)))


def new_key(rng: np.random.Generator) -> int:
    return int(rng.bit_generator.random_raw()) >> 1


@inline
def mix(key: int, counter: int) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood 2014): the stream's value at a counter, itself a key."""
    bits = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(key: int, counter: int) -> float:
    """A draw strictly between 0 and 1."""
    return (np.int64(mix(key, counter) >> np.uint64(12)) + 0.5) / 2.0**52


@inline
def normal(key: int, counter: int) -> float:
    radius = np.sqrt(-2.0 * np.log(uniform(key, 2 * counter)))
    return radius * np.cos(2.0 * np.pi * uniform(key, 2 * counter + 1))


@kernel
def normals(key: int, tick: int, ids: np.ndarray, width: int) -> np.ndarray:
    """[id, width] standard normal draws. Each id gets the same ones whoever else is asked for."""
    draws = np.empty((len(ids), width))
    for row in range(len(ids)):
        own_key = mix(mix(key, tick), ids[row])
        for column in range(width):
            draws[row, column] = normal(own_key, column)
    return draws


def in_share(key: int, ids: np.ndarray, share: float) -> np.ndarray:
    """Which ids belong to a random share of everyone.

    Steps of the golden ratio keep the share close to exact in a small crowd, and a larger share
    holds everyone who was in a smaller one.
    """
    return (key / 2.0**63 + ids * 0.6180339887498949) % 1.0 < share
