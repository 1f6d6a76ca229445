"""Who could be in whose way: a grid of boxes.

Each person has a box round where they stand in a block of members, and one round everywhere that a
blocker of theirs could stand. The second is widened so that one search lasts several ticks. With one member
in the block this is an ordinary Verlet list.
"""

from typing import NamedTuple

import numpy as np

from dust_engine.compiled import inline, kernel

# A box is (left, bottom, −right, −top), so that each side is a minimum.
STANDING, REACH = 0, 4
LONGEST_SPAN = 10  # ticks
LOOK_AHEAD = 12  # entries of a list, which has as many to spare


class Grid(NamedTuple):
    per_metre: np.float32
    columns: int
    rows: int
    starts: np.ndarray  # [cell + 1] where each cell's entries begin
    people: np.ndarray  # [entry]
    boxes: np.ndarray  # [entry, 4] standing boxes, copied so that a row of cells is read in one sweep


@inline
def cell_span(boxes: np.ndarray, person: int, which: int, per_metre: float, columns: int, rows: int) -> tuple:
    """First column, first row, last column and last row under a box."""
    return (
        min(max(int(boxes[person, which] * per_metre), 0), columns - 1),
        min(max(int(boxes[person, which + 1] * per_metre), 0), rows - 1),
        min(max(int(-boxes[person, which + 2] * per_metre), 0), columns - 1),
        min(max(int(-boxes[person, which + 3] * per_metre), 0), rows - 1),
    )


@inline
def worthwhile_span(boxes: np.ndarray, strides: np.ndarray, groups: int, separation: float) -> int:
    """Ticks between searches. Longer lists cost every group of lanes, and a search is shared among them."""
    sides = 0.0
    for person in range(len(boxes)):
        sides += (
            2 * separation - (boxes[person, 0] + boxes[person, 1] + boxes[person, 2] + boxes[person, 3]) / 2
        )
    travel = max(len(boxes), 1) * _longest(strides)
    return int(min(max(6 * sides / travel / (groups + 1) + 0.5, 1.0), LONGEST_SPAN))


@inline
def widen(boxes: np.ndarray, strides: np.ndarray, span: int, margin: float) -> None:
    """Set each reach: as far as the walker can land, and then as far as anyone can come to meet them."""
    margin += (span - 1) * _longest(strides)
    for person in range(len(boxes)):
        for side in range(4):
            boxes[person, REACH + side] = boxes[person, STANDING + side] - span * strides[person] - margin


@inline
def _longest(strides: np.ndarray) -> float:
    longest = np.float32(1e-9)
    for stride in strides:
        longest = max(longest, stride)
    return float(longest)


@kernel
def build_grid(boxes: np.ndarray, people: np.ndarray, width: float, height: float) -> Grid:
    """Sort standing boxes into every cell that they touch. Cells and entries grow linearly with people."""
    squared_sides = 0.0
    for person in range(len(boxes)):
        left, bottom = boxes[person, REACH], boxes[person, REACH + 1]
        squared_sides += min(boxes[person, REACH + 2] + left, boxes[person, REACH + 3] + bottom) ** 2
    count = max(len(boxes), 1)
    cell = max(np.sqrt(squared_sides / count), np.sqrt(width * height / (4 * count)))
    cell = max(cell, max(width, height) / (4 * count))
    per_metre, columns, rows = np.float32(1 / cell), int(width / cell) + 1, int(height / cell) + 1

    starts = np.zeros(columns * rows + 1, np.uint32)
    for person in range(len(boxes)):
        left, bottom, right, top = cell_span(boxes, person, STANDING, per_metre, columns, rows)
        for row in range(bottom, top + 1):
            for column in range(left, right + 1):
                starts[np.uint64(row * columns + column)] += 1
    total = np.uint32(0)
    for index in range(len(starts)):
        total += starts[index]
        starts[index] = total
    entries, entry_boxes = np.empty(total, np.uint32), np.empty((total, 4), np.float32)
    for person in range(len(boxes)):
        left, bottom, right, top = cell_span(boxes, person, STANDING, per_metre, columns, rows)
        for row in range(bottom, top + 1):
            for column in range(left, right + 1):
                place = np.uint64(row * columns + column)
                starts[place] -= 1
                entries[starts[place]] = people[person]
                for side in range(4):
                    entry_boxes[starts[place], side] = boxes[person, STANDING + side]
    return Grid(per_metre, columns, rows, starts, entries, entry_boxes)


@kernel
def count_candidates(grid: Grid, boxes: np.ndarray) -> int:
    """How many boxes a search for everyone's neighbours would have to look at."""
    total = np.int64(0)
    for person in range(len(boxes)):
        left, bottom, right, top = cell_span(boxes, person, REACH, grid.per_metre, grid.columns, grid.rows)
        for row in range(bottom, top + 1):
            total += np.int64(grid.starts[row * grid.columns + right + 1])
            total -= np.int64(grid.starts[row * grid.columns + left])
    return int(total)


@kernel
def list_neighbours(grid: Grid, boxes: np.ndarray, people: np.ndarray, candidates: int) -> tuple:
    """[box + 1] where each list starts, and the lists: the `people` who stand within reach, each once."""
    starts, lists = np.zeros(len(boxes) + 1, np.uint64), np.empty(candidates + 1 + LOOK_AHEAD, np.uint32)
    straddling = len(grid.people) > len(boxes)
    seen_by = np.full(people[-1] + 1 if straddling else 0, len(boxes), np.uint32)
    listed = np.uint64(0)
    for person in range(len(boxes)):
        left, bottom, right, top = cell_span(boxes, person, REACH, grid.per_metre, grid.columns, grid.rows)
        west, south = -boxes[person, REACH], -boxes[person, REACH + 1]
        east, north = -boxes[person, REACH + 2], -boxes[person, REACH + 3]
        own = people[person]
        for row in range(bottom, top + 1):
            first = np.uint64(row * grid.columns + left)
            for entry in range(grid.starts[first], grid.starts[first + np.uint64(right + 1 - left)]):
                lists[listed] = other = grid.people[entry]
                listed += np.uint64(
                    (grid.boxes[entry, 0] <= east)
                    & (grid.boxes[entry, 1] <= north)
                    & (grid.boxes[entry, 2] <= west)
                    & (grid.boxes[entry, 3] <= south)
                    & (other != own)
                )
        if straddling:  # a box that lies in several cells was found in each
            found, listed = listed, starts[person]
            for index in range(listed, found):
                lists[listed] = other = lists[index]
                listed += np.uint64(seen_by[other] != person)
                seen_by[other] = person
        starts[person + 1] = listed
    return starts, lists
