"""Makes people possible again on a plan: out of the walls, and aiming at an exit. See `repair.py`."""

import numpy as np

from dust_engine.compiled import inline, kernel, lean_kernel
from dust_engine.models.station.detours import piece_under
from dust_engine.models.station.fields import AIM_X, AIM_Y, DRIFT_X, DRIFT_Y, SPEED, X, Y
from dust_engine.models.station.hall import EXIT
from dust_engine.models.station.routes import NOWHERE, Routes, waypoint
from dust_engine.models.station.walls import Walls, cell_of, clearance, length_of, onto_floor

# A reading says much about the direction of someone's aim, and little about how far off it is.
RANGE_WEIGHT = 0.02
LOYALTY = 1e-4  # among exits that lie the same way, someone keeps to the one nearest to their old aim


@lean_kernel
def repair_on_plan(
    agents: np.ndarray,
    slots: np.ndarray,
    walls: Walls,
    routes: Routes,
    pieces: np.ndarray,
    slowest: float,
    fastest: float,
    fickle: bool,
) -> None:
    wanders = agents.shape[0] > DRIFT_X
    for slot in slots:
        for member in range(agents.shape[2]):
            x, y = np.float64(agents[X, slot, member]), np.float64(agents[Y, slot, member])
            x, y = _standing(walls, x, y)
            agents[X, slot, member], agents[Y, slot, member] = x, y
            speed = np.float64(agents[SPEED, slot, member])
            was_x, was_y = np.float64(agents[AIM_X, slot, member]), np.float64(agents[AIM_Y, slot, member])
            (piece, squared), aim_x, aim_y = piece_under(walls, pieces, was_x, was_y), was_x, was_y
            if squared > 1e-8 or pieces[piece, EXIT] < 0:
                piece, aim_x, aim_y = _exit_towards(walls, routes, pieces, x, y, was_x, was_y, 0.0, 0.0)
            possible = min(max(speed, slowest), fastest)
            if wanders:
                to_x, to_y = waypoint(walls, routes, piece, x, y, aim_x, aim_y, np.bool_(0))
                to_x, to_y = (was_x, was_y) if to_x == aim_x and to_y == aim_y else (to_x, to_y)
                pace = min(speed, fastest) / max(length_of(to_x - x, to_y - y), 1e-9)
                east = pace * (to_x - x) + agents[DRIFT_X, slot, member]
                north = pace * (to_y - y) + agents[DRIFT_Y, slot, member]
                if fickle:
                    possible = min(max(length_of(east, north), slowest), fastest)
                    piece, aim_x, aim_y = _exit_towards(
                        walls, routes, pieces, x, y, aim_x, aim_y, east, north
                    )
                to_x, to_y = waypoint(walls, routes, piece, x, y, aim_x, aim_y, np.bool_(0))
                pace = possible / max(length_of(to_x - x, to_y - y), 1e-9)
                agents[DRIFT_X, slot, member] = east - pace * (to_x - x)
                agents[DRIFT_Y, slot, member] = north - pace * (to_y - y)
            agents[SPEED, slot, member] = possible
            agents[AIM_X, slot, member], agents[AIM_Y, slot, member] = aim_x, aim_y


@kernel
def aim_along(
    walls: Walls, routes: Routes, pieces: np.ndarray, places: np.ndarray, velocities: np.ndarray
) -> np.ndarray:
    """[row, (x, y)] the point of an exit whose route sets off most nearly each way."""
    aims = np.empty((len(places), 2))
    for row in range(len(places)):
        x, y = _standing(walls, places[row, 0], places[row, 1])
        east, north = velocities[row, 0], velocities[row, 1]
        found = _exit_towards(walls, routes, pieces, x, y, x + 10 * east, y + 10 * north, east, north)
        aims[row, 0], aims[row, 1] = found[1], found[2]
    return aims


@lean_kernel
def all_onto_floor(walls: Walls, places: np.ndarray) -> None:
    for row in range(len(places)):
        places[row, 0], places[row, 1] = _standing(walls, places[row, 0], places[row, 1])


@inline
def _standing(walls: Walls, x: float, y: float) -> tuple[float, float]:
    on_grid = 0 < x < walls.columns * walls.cell and 0 < y < walls.rows * walls.cell
    return (x, y) if on_grid and clearance(walls, cell_of(walls, x, y)) > 0 else onto_floor(walls, x, y)


@lean_kernel
def _exit_towards(
    walls: Walls,
    routes: Routes,
    pieces: np.ndarray,
    x: float,
    y: float,
    aim_x: float,
    aim_y: float,
    east: float,
    north: float,
) -> tuple[int, float, float]:
    """The piece and point of an exit that lies most nearly towards an aim.

    Given a velocity, it is instead the exit whose route sets off most nearly that way.
    """
    by_route, reach = east != 0 or north != 0, length_of(aim_x - x, aim_y - y) + 1e-9
    east, north = (east, north) if by_route else (aim_x - x, aim_y - y)
    length, weight = length_of(east, north) + 1e-30, LOYALTY if by_route else RANGE_WEIGHT
    east, north, cell = east / length, north / length, cell_of(walls, x, y)
    least, found, found_x, found_y = np.inf, 0, 0.0, 0.0
    for piece in range(len(pieces)):
        if pieces[piece, EXIT] < 0:
            continue
        x0, y0, x1, y1 = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2], pieces[piece, 3]
        aside0, aside1 = (x0 - x) * north - (y0 - y) * east, (x1 - x) * north - (y1 - y) * east
        share = 0.0 if abs(aside0) < abs(aside1) else 1.0
        if aside0 * aside1 < 0:
            share = aside0 / (aside0 - aside1)
        point_x, point_y = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
        to_x, to_y = point_x - x, point_y - y
        node = routes.first[piece, cell] if by_route else piece
        if node != piece and node != NOWHERE:
            to_x, to_y = routes.nodes[node, 0] - x, routes.nodes[node, 1] - y
        cost = weight * ((point_x - aim_x) ** 2 + (point_y - aim_y) ** 2) / (reach * reach + 100)
        if cost < least:
            cost += 1 - (to_x * east + to_y * north) / (length_of(to_x, to_y) + 1e-30)
            if cost < least:
                least, found, found_x, found_y = cost, piece, point_x, point_y
    return found, found_x, found_y
