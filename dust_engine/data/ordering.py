"""Putting millions of readings in the order that a recording promises."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

BLOCK_ROWS = 65_536


def number_ids(named: pd.Categorical, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ids in order of first appearance, ties by label, and the label of each."""
    labels = named.categories.to_numpy(dtype=object)
    first_seen = np.full(len(labels), np.inf)
    np.minimum.at(first_seen, named.codes, times)
    by_label = named.categories.argsort()
    order = by_label[np.argsort(first_seen[by_label], kind="stable")]
    return np.argsort(order).astype(named.codes.dtype)[named.codes], labels[order]


def sort_rows(times: np.ndarray, ids: np.ndarray, id_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The stable order by time and id, and the places in it that repeat the pair before them."""
    if (times[1:] >= times[:-1]).all():  # the usual file, whose times can be ranked without hashing
        starts = np.flatnonzero(times[1:] != times[:-1]) + 1
        keys = (np.arange(len(starts) + 1) * id_count).repeat(np.diff(starts, prepend=0, append=len(times)))
    else:
        codes, distinct = pd.factorize(times, size_hint=BLOCK_ROWS)
        keys = (distinct.argsort().argsort() * id_count).take(codes, out=codes, mode="clip")
    keys += ids
    row_bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + row_bits < 64:
        # Sorting keys that carry their row in the low bits is five times faster than argsort.
        keys <<= row_bits
        keys |= np.arange(len(keys), dtype=np.int32)
        keys.sort()
        order = keys & ((1 << row_bits) - 1)
        keys >>= row_bits
    else:
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
    return order, np.flatnonzero(keys[1:] == keys[:-1]) + 1


def take_rows(
    order: np.ndarray, times: np.ndarray, ids: np.ndarray, quantities: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A recording's times, ids and values. Filling them block by block avoids full-size temporaries."""
    new_times, new_ids = np.empty(len(order)), np.empty(len(order), dtype=np.int64)
    values = np.empty((len(order), len(quantities)), order="F")  # by column, for a quick extent

    def fill(start: int) -> None:
        block = slice(start, start + BLOCK_ROWS)
        for target, source in zip((new_times, new_ids, *values.T), (times, ids, *quantities), strict=True):
            target[block] = source.take(order[block])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, range(0, len(order), BLOCK_ROWS)))
    return new_times, new_ids, values
