"""Walking on a plan. The walking rule is the empty hall's, with a pass before and after each tick.

Before, each aim is swapped for a far point in the direction of the route. After, each move is checked
against the walls, whatever caused it, and the aim is put back.
"""

import numpy as np

from dust_engine.compiled import inline, lean_kernel
from dust_engine.lanes import any_lane, fill
from dust_engine.models.station.fields import AIM_X, AIM_Y, LEFT, SINCE, X, Y
from dust_engine.models.station.kernel import ONE_LANE, walk
from dust_engine.models.station.plan import Plan
from dust_engine.models.station.routes import Routes, waypoint
from dust_engine.models.station.rule import Rules, has_arrived
from dust_engine.models.station.walls import (
    INSET,
    PIECES_FROM,
    TIGHT,
    WALLS_FROM,
    Walls,
    cell_of,
    clearance,
    direction,
    length_of,
    nearest_point,
    way,
)

FAR = 1e4  # metres; no one arrives there in a tick
SHORTENINGS = 4
CAREFUL_TICKS, CAREFUL_TURNS = 8, 24  # people take turns at the costly search that cannot circle


def walk_on_plan(
    plan: Plan,
    agents: np.ndarray,
    rules: Rules,
    key: int,
    tick: int,
    ticks: int,
    ends_tick: bool,
    threads: int,
) -> int:
    """As `walk`."""
    kept = np.empty((*agents.shape[1:], 6), np.float32)  # where each began, their aim and their waypoint
    steps = 0
    for now in range(tick, tick + ticks):
        _steer(agents, kept, plan.walls, plan.routes, plan.hall.pieces, now)
        steps += walk(agents, rules, key, now, 1, ends_tick, threads)
        _keep_off_walls(agents, kept, plan.walls, rules, now)
    return steps


@inline
def piece_under(walls: Walls, pieces: np.ndarray, x: float, y: float) -> tuple[int, float]:
    """The nearest piece of a gate among those that the point's cell lists, and its squared distance."""
    cell, found, least = cell_of(walls, x, y), 0, np.inf
    for entry in range(walls.cells[cell, PIECES_FROM], walls.cells[cell + 1, WALLS_FROM]):
        near_x, near_y = nearest_point(pieces, walls.listed[entry], x, y)
        squared = (near_x - x) ** 2 + (near_y - y) ** 2
        if squared < least:
            found, least = int(np.int64(walls.listed[entry])), squared
        if least < 1e-8:
            break
    return found, least


@lean_kernel
def _steer(
    agents: np.ndarray, kept: np.ndarray, walls: Walls, routes: Routes, pieces: np.ndarray, tick: int
) -> None:
    for slot in range(agents.shape[1]):
        careful = (tick // CAREFUL_TICKS + slot) % CAREFUL_TURNS == 0
        for member in range(agents.shape[2]):
            if agents[SINCE, slot, member] > tick:
                continue
            x, y = np.float64(agents[X, slot, member]), np.float64(agents[Y, slot, member])
            aim_x, aim_y = np.float64(agents[AIM_X, slot, member]), np.float64(agents[AIM_Y, slot, member])
            piece = piece_under(walls, pieces, aim_x, aim_y)[0]
            to_x, to_y = waypoint(walls, routes, piece, x, y, aim_x, aim_y, careful)
            for index, value in enumerate((x, y, aim_x, aim_y, to_x, to_y)):
                kept[slot, member, index] = value
            stretch = FAR / (length_of(to_x - x, to_y - y) + 1e-30)
            agents[AIM_X, slot, member] = x + stretch * (to_x - x) + 1e-3 * FAR * (to_x == x and to_y == y)
            agents[AIM_Y, slot, member] = y + stretch * (to_y - y)


@lean_kernel
def _keep_off_walls(agents: np.ndarray, kept: np.ndarray, walls: Walls, rules: Rules, tick: int) -> None:
    for slot in range(agents.shape[1]):
        for member in range(agents.shape[2]):
            if agents[SINCE, slot, member] > tick:
                continue
            x, y = np.float64(kept[slot, member, 0]), np.float64(kept[slot, member, 1])
            aim_x, aim_y = kept[slot, member, 2], kept[slot, member, 3]
            to_x, to_y = np.float64(kept[slot, member, 4]), np.float64(kept[slot, member, 5])
            new_x, new_y = np.float64(agents[X, slot, member]), np.float64(agents[Y, slot, member])
            # Someone who could stride past their waypoint might go to and fro over it for ever.
            if (new_x - to_x) * (to_x - x) + (new_y - to_y) * (to_y - y) > 0:
                new_x, new_y = to_x, to_y
            room = clearance(walls, cell_of(walls, x, y))
            if room <= 0 or (new_x - x) ** 2 + (new_y - y) ** 2 >= room * room:
                new_x, new_y = _squeeze_past(walls, x, y, new_x, new_y, to_x, to_y, rules)
                new_x, new_y = _slide(walls, x, y, new_x, new_y)
            agents[X, slot, member], agents[Y, slot, member] = new_x, new_y
            agents[AIM_X, slot, member], agents[AIM_Y, slot, member] = aim_x, aim_y
            place = fill(ONE_LANE, np.float32(new_x)), fill(ONE_LANE, np.float32(new_y))
            near = any_lane(has_arrived(place[0], place[1], aim_x, aim_y, rules))
            if near and way(walls, new_x, new_y, np.float64(aim_x), np.float64(aim_y)) <= TIGHT:
                agents[SINCE, slot, member] = LEFT * np.float32(tick + 1)


@inline
def _squeeze_past(
    walls: Walls, x: float, y: float, new_x: float, new_y: float, to_x: float, to_y: float, rules: Rules
) -> tuple[float, float]:
    """With no room to step aside, someone shuffles on instead, or two who meet would stand for ever."""
    distance = length_of(to_x - x, to_y - y) + 1e-30
    east, north, aside = (to_x - x) / distance, (to_y - y) / distance, 1.2 * rules.separation
    if (new_x == x and new_y == y) or abs((new_x - x) * east + (new_y - y) * north) > 0.2 * rules.rung:
        return new_x, new_y
    for side in (-aside, aside):
        if way(walls, x, y, x - side * north, y + side * east) <= TIGHT:
            return new_x, new_y
    return x + min(rules.rung, distance) * east, y + min(rules.rung, distance) * north


@inline
def _slide(walls: Walls, x: float, y: float, new_x: float, new_y: float) -> tuple[float, float]:
    """A move that meets a wall goes along it instead. If that meets another, a shorter move is tried."""
    move_x, move_y = new_x - x, new_y - y
    for attempt in range(2 * SHORTENINGS):
        new_x, new_y = np.float64(np.float32(new_x)), np.float64(np.float32(new_y))  # as it will be stored
        wall = way(walls, x, y, new_x, new_y)
        if wall <= TIGHT:
            return new_x, new_y
        if attempt % 2:
            move_x, move_y = move_x / 3, move_y / 3
            new_x, new_y = x + move_x, y + move_y
        else:
            east, north = direction(walls.lines, wall)
            along = move_x * east + move_y * north
            new_x, new_y = x + along * east - INSET * north, y + along * north + INSET * east
    return x, y
