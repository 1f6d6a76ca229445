"""A hall and its gates.

A gate is a stretch of the perimeter, measured anticlockwise from the bottom left corner. On a plan of
another shape, the gates' straight pieces laid end to end stand in for the perimeter.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dust_engine.compiled import inline, kernel
from dust_engine.errors import InputError
from dust_engine.models.station.walls import nearest_point

LONGEST_SIDE = 20_000  # metres; float32 still resolves 2 mm here
MOST_GATES = 5_000
START, LENGTH, EXIT = range(4, 7)


class Hall(NamedTuple):
    width: float
    height: float
    entrances: np.ndarray  # [gate, (start, end)]
    exits: np.ndarray  # the same, in order round the perimeter
    # A plan's [piece, (x0, y0, x1, y1, START, LENGTH, EXIT number or -1)]. A rectangle has none.
    pieces: np.ndarray = np.empty((0, 7))
    triangles: np.ndarray = np.empty((0, 7))  # a plan's floor: three corners, and the share of it so far

    def segments(self, gates: np.ndarray) -> np.ndarray:
        """[gate, (x0, y0, x1, y1)]"""
        return _points(self, gates.ravel()).reshape(-1, 4)

    def exit_numbers(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The exit nearest to each point on the perimeter."""
        return (_exit_numbers_on_plan if len(self.pieces) else _exit_numbers)(
            self, x.ravel(), y.ravel()
        ).reshape(x.shape)


def classic_hall(width: float, height: float, entrances: int, exits: int) -> Hall:
    """Entrances 2 m wide on the left wall, and exits that are points on the right."""
    left = 2 * (width + height) - height * np.arange(1, entrances + 1) / (entrances + 1)
    half = min(1.0, height / (entrances + 1))
    right = width + height * np.arange(1, exits + 1) / (exits + 1)
    return Hall(width, height, np.column_stack([left - half, left + half]), np.column_stack([right, right]))


def concourse(width: float, height: float, entrances: int, exits: int) -> Hall:
    """Platforms along the bottom wall, and doors to the street in the other three."""
    at_each_side = round(exits * height / (2 * height + width) - 0.2)
    doors = [
        _evenly(width + 0.2 * height, 0.8 * height, at_each_side, 0.15),
        _evenly(width + height, width, exits - 2 * at_each_side, 0.15),
        _evenly(2 * width + height, 0.8 * height, at_each_side, 0.15),
    ]
    return Hall(width, height, _evenly(0, width, entrances, 0.5), np.concatenate(doors))


def open_hall(width: float, height: float) -> Hall:
    """Any point on the edge is a way in or out. Each wall counts as three gates."""
    walls = zip(np.cumsum([0, width, height, width]), [width, height, width, height], strict=True)
    gates = np.concatenate([_evenly(start, length, 3, 1) for start, length in walls])
    return Hall(width, height, gates, gates)


def rectangular_hall(name: str, plan: Any) -> Hall:
    """From JSON with a `size` and `gates`, each with a `centre` and a `width`."""
    try:
        width, height = map(float, plan["size"])
        gates = [(*map(float, gate["centre"]), float(gate["width"])) for gate in plan["gates"]]
        stretches = [_stretch(width, height, x, y, span) for x, y, span in gates]
    except (KeyError, TypeError, ValueError) as error:
        shape = '{"size": [W, H], "gates": [{"centre": [x, y], "width": w}]}'
        raise InputError(f"model.hall: {name} must be GeoJSON, or have the form {shape}.") from error
    if not (0 < width <= LONGEST_SIDE and 0 < height <= LONGEST_SIDE):
        raise InputError(f"model.hall: the size in {name} must be above 0 and up to {LONGEST_SIDE:,} m.")
    if not 1 <= len(gates) <= MOST_GATES:
        raise InputError(f"model.hall: {name} must have from 1 to {MOST_GATES:,} gates.")
    if None in stretches:
        number = stretches.index(None) + 1
        raise InputError(f"model.hall: gate {number} in {name} must be on a wall, with a width of 0 or more.")
    ordered = np.array(sorted(stretches))  # type: ignore[type-var]
    return Hall(width, height, ordered, ordered)


def _stretch(width: float, height: float, x: float, y: float, span: float) -> tuple[float, float] | None:
    walls = [  # distance off the wall, distance along it, where it starts, its length
        (abs(y), x, 0, width),
        (abs(x - width), y, width, height),
        (abs(y - height), width - x, width + height, width),
        (abs(x), height - y, 2 * width + height, height),
    ]
    off, along, start, length = min(walls)
    if not (off <= 0.02 * min(width, height) and 0 <= along <= length and span >= 0):
        return None
    return start + max(along - span / 2, 0), start + min(along + span / 2, length)


def _evenly(start: float, length: float, count: int, open_share: float) -> np.ndarray:
    spacing = length / max(count, 1)
    centres = start + spacing * (np.arange(count) + 0.5)
    return np.column_stack([centres - open_share * spacing / 2, centres + open_share * spacing / 2])


@inline
def point_at(width: float, height: float, distance: float) -> tuple[float, float]:
    if distance < width:
        return max(distance, 0.0), 0.0
    if distance < width + height:
        return width, distance - width
    if distance < 2 * width + height:
        return 2 * width + height - distance, height
    return 0.0, max(2 * (width + height) - distance, 0.0)


@inline
def piece_at(pieces: np.ndarray, distance: float) -> int:
    piece = 0
    while piece + 1 < len(pieces) and pieces[piece + 1, START] <= distance:
        piece += 1
    return piece


@inline
def gate_point(hall: Hall, distance: float) -> tuple[float, float]:
    pieces = hall.pieces
    if not len(pieces):
        return point_at(hall.width, hall.height, distance)
    piece = piece_at(pieces, distance)
    share, x, y = (
        (distance - pieces[piece, START]) / pieces[piece, LENGTH],
        pieces[piece, 0],
        pieces[piece, 1],
    )
    return x + share * (pieces[piece, 2] - x), y + share * (pieces[piece, 3] - y)


@inline
def floor_point(hall: Hall, across: float, up: float) -> tuple[float, float]:
    """Two uniform draws make a point that is as likely to be anywhere on the floor."""
    triangles = hall.triangles
    if not len(triangles):
        return hall.width * across, hall.height * up
    at, below = 0, 0.0
    while triangles[at, 6] < across:
        at, below = at + 1, triangles[at, 6]
    out = math.sqrt((across - below) / (triangles[at, 6] - below))
    first, second, third = 1 - out, out * (1 - up), out * up
    return (
        first * triangles[at, 0] + second * triangles[at, 2] + third * triangles[at, 4],
        first * triangles[at, 1] + second * triangles[at, 3] + third * triangles[at, 5],
    )


@inline
def wall_ahead(width: float, height: float, x: float, y: float, east: float, north: float) -> float:
    """Where on the perimeter a ray from inside the hall meets it."""
    to_side = ((width if east > 0 else 0.0) - x) / east if east else math.inf
    to_end = ((height if north > 0 else 0.0) - y) / north if north else math.inf
    if to_side < to_end:
        y += to_side * north
        return width + y if east > 0 else 2 * (width + height) - y
    x += to_end * east if north else 0.0
    return 2 * width + height - x if north > 0 else x


@inline
def nearest_exit(exits: np.ndarray, perimeter: float, distance: float) -> tuple[int, float]:
    """The exit nearest to a point of the perimeter, and the nearest point of that exit."""
    low, high = 0, len(exits)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if exits[middle, 0] <= distance else (low, middle)
    before, after = (low or len(exits)) - 1, low if low < len(exits) else 0
    past = distance - exits[before, 1] + (0.0 if low else perimeter)
    short = exits[after, 0] - distance + (0.0 if low < len(exits) else perimeter)
    if past <= 0:
        return before, distance
    return (before, exits[before, 1]) if past < short else (after, exits[after, 0])


@kernel
def _points(hall: Hall, distances: np.ndarray) -> np.ndarray:
    points = np.empty((len(distances), 2))
    for index, distance in enumerate(distances):
        points[index, 0], points[index, 1] = gate_point(hall, distance)
    return points


@kernel
def _exit_numbers(hall: Hall, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    width, height, exits = hall.width, hall.height, hall.exits
    numbers = np.empty(len(x), np.int64)
    for index in range(len(x)):
        east, north = x[index] - width / 2, y[index] - height / 2
        distance = wall_ahead(width, height, width / 2, height / 2, east, north)
        numbers[index] = nearest_exit(exits, 2 * (width + height), distance)[0]
    return numbers


@kernel
def _exit_numbers_on_plan(hall: Hall, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    pieces, numbers = hall.pieces, np.empty(len(x), np.int64)
    for index in range(len(x)):
        least = np.inf
        for piece in range(len(pieces)):
            near_x, near_y = nearest_point(pieces, piece, x[index], y[index])
            squared = (near_x - x[index]) ** 2 + (near_y - y[index]) ** 2
            if squared < least and pieces[piece, EXIT] >= 0:
                least, numbers[index] = squared, pieces[piece, EXIT]
    return numbers
