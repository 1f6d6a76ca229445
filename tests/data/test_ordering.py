import numpy as np
import pytest

from dust_engine.data.ordering import BLOCK_ROWS, sort_rows, take_rows


@pytest.mark.parametrize("id_count", [3, 2**60])  # the larger leaves no room to pack the row into the key
def test_rows_sort_by_time_then_id_and_repeats_follow_their_original(id_count):
    order, repeats = sort_rows(np.array([0.5, -0.0, 0.5, 0.0, 0.5]), np.array([2, 1, 0, 1, 2]), id_count)
    assert order.tolist() == [1, 3, 2, 0, 4]
    assert repeats.tolist() == [1, 4]


def test_rows_are_taken_across_blocks():
    rows = np.arange(2 * BLOCK_ROWS + 1)
    order = rows[::-1]
    times, ids, values = take_rows(order, rows / 2, rows % 7, [rows, -rows])
    np.testing.assert_array_equal(times, order / 2)
    np.testing.assert_array_equal(ids, order % 7)
    np.testing.assert_array_equal(values, np.column_stack([order, -order]))
