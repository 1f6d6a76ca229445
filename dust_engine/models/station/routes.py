"""The shortest way to each piece of each gate: straight from corner to corner (a visibility graph).

A table holds the first turning point from each cell's centre. By a wall, where a centre may see what a
person cannot, the answers of the cells around are checked from where the person really stands.
"""

from typing import Any, NamedTuple

import numpy as np
import shapely
lazy from scipy.sparse.csgraph import dijkstra

from dust_engine.compiled import inline, kernel, lean_kernel
from dust_engine.models.station.walls import (
    CLEAR,
    TIGHT,
    Walls,
    cell_of,
    centre_of,
    clearance,
    length_of,
    way,
)

OFFSETS = (0.45, 0.3, 0.15, 0.06, 0.02, 0.005)  # of a turning point from its corner: the widest that fits
SQUEEZE = 0.6  # metres of detour that people prefer to brushing a corner
NEAR = 3  # cells
THERE = 0.004  # metres from a node, which covers float32's rounding
NOWHERE = -1


class Routes(NamedTuple):
    nodes: np.ndarray  # [node, (x, y)] the middle of each piece, and then the turning points
    remaining: np.ndarray  # [piece, node] metres still to go
    onward: np.ndarray  # [piece, node] the next node
    first: np.ndarray  # [piece, cell] the node to make for, or NOWHERE


def turning_points(floor: Any) -> np.ndarray:
    """[corner, (x, y)] a point off each corner that juts into an anticlockwise floor."""
    rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(floor)]
    corners = np.concatenate(rings)
    before = _unit(corners - np.concatenate([np.roll(ring, 1, axis=0) for ring in rings]))
    after = _unit(np.concatenate([np.roll(ring, -1, axis=0) for ring in rings]) - corners)
    juts = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0] < -1e-9
    corners, outwards = corners[juts], _unit((before - after)[juts])
    points, edge = corners + OFFSETS[-1] * outwards, floor.boundary
    shapely.prepare(edge)
    for offset in OFFSETS[-2::-1]:
        wider = corners + offset * outwards
        fits = shapely.contains_xy(floor, wider) & ~shapely.dwithin(edge, shapely.points(wider), 0.9 * offset)
        points[fits] = wider[fits]
    return points


def find_routes(walls: Walls, turns: np.ndarray, pieces: np.ndarray) -> Routes:
    nodes = np.concatenate([(pieces[:, :2] + pieces[:, 2:]) / 2, turns])
    legs = _legs(walls, nodes)
    remaining, onward = dijkstra(legs, directed=False, indices=range(len(pieces)), return_predecessors=True)
    first = _first_nodes(walls, nodes, np.ascontiguousarray(remaining.T))
    return Routes(nodes, remaining, np.maximum(onward, NOWHERE), first)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)


@inline
def _penalty(outcome: int) -> float:
    return 1e-6 if outcome == CLEAR else SQUEEZE if outcome == TIGHT else np.inf


@inline
def _leg(walls: Walls, x: float, y: float, to_x: float, to_y: float) -> float:
    return length_of(to_x - x, to_y - y) + _penalty(way(walls, x, y, to_x, to_y))


@kernel
def _legs(walls: Walls, nodes: np.ndarray) -> np.ndarray:
    legs = np.zeros((len(nodes), len(nodes)))  # to Dijkstra, both 0 and infinity are no way
    for one in range(len(nodes)):
        for other in range(one):
            legs[one, other] = _leg(walls, nodes[one, 0], nodes[one, 1], nodes[other, 0], nodes[other, 1])
    return legs


@kernel
def _first_nodes(walls: Walls, nodes: np.ndarray, remaining: np.ndarray) -> np.ndarray:
    """`remaining` is [node, piece] here."""
    pieces = remaining.shape[1]
    first, least = np.empty((pieces, len(walls.room)), np.int16), np.empty(pieces)
    for cell in range(len(walls.room)):
        x, y = centre_of(walls, cell)
        for piece in range(pieces):
            first[piece, cell], least[piece] = NOWHERE, np.inf
        for node in range(len(nodes) if walls.room[cell] > 0 else 0):
            leg, looked = length_of(nodes[node, 0] - x, nodes[node, 1] - y), False
            for piece in range(pieces):
                # Only a node that would be the best so far is worth looking for.
                if not looked and leg + remaining[node, piece] < least[piece]:
                    leg, looked = _leg(walls, x, y, nodes[node, 0], nodes[node, 1]), True
                    if leg == np.inf:
                        break
                if leg + remaining[node, piece] < least[piece]:
                    first[piece, cell], least[piece] = node, leg + remaining[node, piece]
    return first


@inline
def waypoint(
    walls: Walls, routes: Routes, piece: int, x: float, y: float, aim_x: float, aim_y: float, careful: bool
) -> tuple[float, float]:
    """Where someone heads for next. Their aim is a point of the piece.

    The table's answers can, rarely, lead in a small circle. A `careful` answer near a wall weighs every
    node from where the person stands, so it always leads closer.
    """
    cell = cell_of(walls, x, y)
    node, careful = int(np.int64(routes.first[piece, cell])), careful and walls.room[cell] < 2 * walls.cell
    if (
        careful
        or node == NOWHERE
        or clearance(walls, cell) <= 0
        or _has_passed(walls, routes, piece, node, x, y)
    ):
        return _checked(walls, routes, piece, node, x, y, aim_x, aim_y, careful)
    return _place(routes, piece, node, aim_x, aim_y)


@inline
def _place(routes: Routes, piece: int, node: int, aim_x: float, aim_y: float) -> tuple[float, float]:
    return (aim_x, aim_y) if node == piece else (routes.nodes[node, 0], routes.nodes[node, 1])


@inline
def _has_passed(walls: Walls, routes: Routes, piece: int, node: int, x: float, y: float) -> bool:
    """Whether someone is at a node or just beyond it, where their cell's centre may still be short of it."""
    nodes = routes.nodes
    east, north = x - nodes[node, 0], y - nodes[node, 1]
    squared = east * east + north * north
    if node == piece or squared > (NEAR * walls.cell) ** 2:
        return False
    onward = routes.onward[piece, node]
    ahead = east * (nodes[onward, 0] - nodes[node, 0]) + north * (nodes[onward, 1] - nodes[node, 1])
    return ahead > 0 or squared < THERE**2


@lean_kernel
def _checked(
    walls: Walls,
    routes: Routes,
    piece: int,
    node: int,
    x: float,
    y: float,
    aim_x: float,
    aim_y: float,
    careful: bool,
) -> tuple[float, float]:
    """The cell's own answer will do if its first stretch is open. Otherwise, look around."""
    cell, nodes = cell_of(walls, x, y), routes.nodes
    centre_x, centre_y = centre_of(walls, cell)
    if not careful and node != NOWHERE and way(walls, x, y, centre_x, centre_y) <= TIGHT:
        sight = NEAR * walls.cell
        while _has_passed(walls, routes, piece, node, x, y):
            node, sight = int(np.int64(routes.onward[piece, node])), np.inf
        to_x, to_y = _place(routes, piece, node, aim_x, aim_y)
        share = min(sight / (length_of(to_x - x, to_y - y) + 1e-30), 1.0)
        if way(walls, x, y, x + share * (to_x - x), y + share * (to_y - y)) <= TIGHT:
            return to_x, to_y

    to_x, to_y, nearest, outcome = aim_x, aim_y, np.inf, way(walls, x, y, aim_x, aim_y)
    least = length_of(nodes[piece, 0] - x, nodes[piece, 1] - y) + _penalty(outcome)
    # Routes end at the piece's middle, which must not draw back someone who has all but arrived.
    if outcome == CLEAR or least < length_of(nodes[piece, 0] - aim_x, nodes[piece, 1] - aim_y) + 3 * SQUEEZE:
        return aim_x, aim_y
    # The nodes of nine cells, and three more after each. Then, if need be, every node.
    for candidate in range(-36, len(nodes)):
        if candidate == 0 and least < np.inf and not careful:
            break
        if candidate >= 0:
            node = candidate
        elif candidate % 4 == 0:
            around = -candidate // 4 - 1
            near = cell + (around // 3 - 1) * walls.columns + around % 3 - 1
            node = int(np.int64(routes.first[piece, min(max(near, 0), len(walls.room) - 1)]))
        elif node != NOWHERE:
            node = int(np.int64(routes.onward[piece, node]))
        if node == NOWHERE:
            continue
        distance, remaining = length_of(nodes[node, 0] - x, nodes[node, 1] - y), routes.remaining[piece, node]
        if distance > THERE and distance + remaining < least - 1e-5:
            cost = _leg(walls, x, y, nodes[node, 0], nodes[node, 1]) + remaining
            if cost < least or (least == np.inf and distance < nearest):  # in a crevice, feel the way out
                to_x, to_y, least, nearest = nodes[node, 0], nodes[node, 1], cost, distance
    return to_x, to_y
