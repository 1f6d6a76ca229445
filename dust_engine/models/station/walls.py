"""Exact questions about walls, made cheap by a grid: is this way clear, and is this point on the floor?

The grid only says which walls to look at, so a wall thinner than a cell still stops everyone.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import shapely
lazy from scipy.ndimage import distance_transform_edt

from dust_engine.compiled import inline, lean_kernel

INSET = 0.02  # metres inside a wall that someone is put, well above float32's rounding
BERTH = 0.2  # a way that passes a corner closer than this is tight
FINEST_CELL = 0.4
MOST_CELLS = 100_000
MOST_SIGHT_LINES = 20_000_000  # from cells to corners and gates; a plan with many gets larger cells
CLEAR, TIGHT = -2, -1  # otherwise a way is blocked, by the wall of that number
_ODD = 1.0003713  # keeps the cells' centres off walls that are drawn at round numbers
WALLS_FROM, PIECES_FROM, NEAREST, REFUGE = range(4)


class Walls(NamedTuple):
    lines: np.ndarray  # [wall, (x0, y0, x1, y1)] with the floor on the left
    cell: float
    per_metre: float
    columns: int
    rows: int
    room: np.ndarray  # [cell] from its centre to the nearest wall; negative off the floor
    # [cell + 1, 4] where its walls and then its pieces of gate start in `listed`, its nearest wall, and
    # the nearest cell whose centre is on the floor
    cells: np.ndarray
    listed: np.ndarray


def ring_segments(lines: Any) -> np.ndarray:
    """[segment, (x0, y0, x1, y1)] of some lines or rings."""
    points, line = shapely.get_coordinates(lines, return_index=True)
    return np.hstack([points[:-1], points[1:]])[(line[:-1] == line[1:]) & np.diff(points, axis=0).any(axis=1)]


def index_walls(floor: Any, width: float, height: float, pieces: np.ndarray, targets: int) -> Walls:
    most = min(MOST_CELLS, MOST_SIGHT_LINES / targets)
    cell = _ODD * max(min(FINEST_CELL, math.sqrt(floor.area) / 40), math.sqrt(width * height / most))
    columns, rows = int(width / cell) + 1, int(height / cell) + 1
    y, x = (np.indices((rows, columns)).reshape(2, -1) + 0.5) * cell
    centres, lines = shapely.points(x, y), ring_segments(shapely.get_rings(floor))
    walls = shapely.linestrings(lines.reshape(-1, 2, 2))
    nearest, distances = shapely.STRtree(walls).query_nearest(
        centres, return_distance=True, all_matches=False
    )
    room = np.where(shapely.contains_xy(floor, x, y), distances, -distances)

    # A way is sampled once a cell, so a cell lists the walls that matter within half a cell of it.
    reach, tree = BERTH + 1.21 * cell, shapely.STRtree(centres)
    gates = shapely.convex_hull(shapely.multipoints(pieces.reshape(-1, 2, 2)))
    near = tree.query(walls, "dwithin", reach), tree.query(gates, "dwithin", cell)
    order = np.concatenate([2 * near[0][1], 2 * near[1][1] + 1])
    listed = np.concatenate([near[0][0], near[1][0]])[np.argsort(order, kind="stable")]
    cells = np.zeros((len(room) + 1, 4), np.int32)
    cells[:, :2] = np.searchsorted(np.sort(order), np.arange(2 * len(cells))).reshape(-1, 2)
    cells[:-1, NEAREST] = nearest[1]
    row, column = distance_transform_edt(room.reshape(rows, -1) < INSET, return_indices=True)[1]
    cells[:-1, REFUGE] = (row * columns + column).ravel()
    return Walls(
        lines, cell, 1 / cell, columns, rows, room.astype(np.float32), cells, listed.astype(np.int32)
    )


@inline
def cell_of(walls: Walls, x: float, y: float) -> int:
    column = int(min(max(x * walls.per_metre, 0.0), walls.columns - 1.0))
    return int(min(max(y * walls.per_metre, 0.0), walls.rows - 1.0)) * walls.columns + column


@inline
def centre_of(walls: Walls, cell: int) -> tuple[float, float]:
    return (cell % walls.columns + 0.5) * walls.cell, (cell // walls.columns + 0.5) * walls.cell


@inline
def clearance(walls: Walls, cell: int) -> float:
    """Every point of the cell is at least this far inside the floor."""
    return walls.room[cell] - 0.71 * walls.cell


@inline
def length_of(east: float, north: float) -> float:
    return math.sqrt(east * east + north * north)


@inline
def nearest_point(lines: np.ndarray, line: int, x: float, y: float) -> tuple[float, float]:
    x0, y0 = lines[line, 0], lines[line, 1]
    east, north = lines[line, 2] - x0, lines[line, 3] - y0
    share = min(max(((x - x0) * east + (y - y0) * north) / (east * east + north * north + 1e-30), 0.0), 1.0)
    return x0 + share * east, y0 + share * north


@inline
def _crosses(lines: np.ndarray, wall: int, x: float, y: float, east: float, north: float) -> bool:
    """Touching counts."""
    x0, y0, x1, y1 = lines[wall, 0] - x, lines[wall, 1] - y, lines[wall, 2] - x, lines[wall, 3] - y
    if (x0 * north - y0 * east) * (x1 * north - y1 * east) > 0:
        return False
    before, after = x0 * y1 - y0 * x1, (x0 - east) * (y1 - north) - (y0 - north) * (x1 - east)
    return before * after <= 0 and before != after


@lean_kernel
def way(walls: Walls, x: float, y: float, to_x: float, to_y: float) -> int:
    """CLEAR, TIGHT, or a wall that the straight way between two points meets."""
    east, north, lines = to_x - x, to_y - y, walls.lines
    length, gone, outcome = length_of(east, north) + 1e-30, 0.0, CLEAR
    unit_x, unit_y = east / length, north / length
    while True:
        cell = cell_of(walls, x + gone * unit_x, y + gone * unit_y)
        for entry in range(walls.cells[cell, WALLS_FROM], walls.cells[cell, PIECES_FROM]):
            wall = int(np.int64(walls.listed[entry]))
            if _crosses(lines, wall, x, y, east, north):
                return wall
            corner_x, corner_y = lines[wall, 0] - x, lines[wall, 1] - y
            along = corner_x * unit_x + corner_y * unit_y
            # Near either end the berth narrows, or no way to a place by a corner could be clear.
            if abs(corner_x * unit_y - corner_y * unit_x) < min(BERTH, along / 2, (length - along) / 2):
                outcome = TIGHT
        if gone == length:
            return outcome
        gone = min(gone + max(clearance(walls, cell) - BERTH, walls.cell), length)


@inline
def _on_floor(walls: Walls, x: float, y: float) -> bool:
    """Each wall between the point and its cell's centre swaps the centre's answer."""
    if not (0 < x < walls.columns * walls.cell and 0 < y < walls.rows * walls.cell):
        return False
    cell = cell_of(walls, x, y)
    centre_x, centre_y = centre_of(walls, cell)
    inside = walls.room[cell] > 0
    for entry in range(walls.cells[cell, WALLS_FROM], walls.cells[cell, PIECES_FROM]):
        near_x, near_y = nearest_point(walls.lines, walls.listed[entry], x, y)
        if length_of(near_x - x, near_y - y) < 1e-9:
            return False
        inside ^= _crosses(walls.lines, walls.listed[entry], x, y, centre_x - x, centre_y - y)
    return inside


@lean_kernel
def onto_floor(walls: Walls, x: float, y: float) -> tuple[float, float]:
    """The point itself if it is on the floor, or else the nearest that is. Both can be held in float32."""
    cell = cell_of(walls, x, y)
    to_x, to_y = x, y
    for _ in range(3):  # in a corner, leaving one wall may not be enough
        if _on_floor(walls, to_x, to_y):
            return to_x, to_y
        cell = cell_of(walls, to_x, to_y)
        first, least, east, north = walls.cells[cell, WALLS_FROM], np.inf, 0.0, 0.0
        for entry in range(first - 1, walls.cells[cell, PIECES_FROM]):
            wall = walls.listed[entry] if entry >= first else walls.cells[cell, NEAREST]
            near_x, near_y = nearest_point(walls.lines, wall, to_x, to_y)
            distance = length_of(near_x - to_x, near_y - to_y)
            if distance < least:
                along_x, along_y = direction(walls.lines, wall)
                least, east, north = distance, near_x - INSET * along_y, near_y + INSET * along_x
        to_x, to_y = np.float64(np.float32(east)), np.float64(np.float32(north))
    return centre_of(walls, walls.cells[cell, REFUGE])


@inline
def direction(lines: np.ndarray, line: int) -> tuple[float, float]:
    east, north = lines[line, 2] - lines[line, 0], lines[line, 3] - lines[line, 1]
    length = length_of(east, north)
    return east / length, north / length
