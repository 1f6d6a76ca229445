"""Who comes, when and where, how fast they walk and which exit they want.

Each of a person's three facts has a random stream. An ensemble that knows a fact is given the truth's
stream for it, and draws the same in every member. Otherwise each member draws its own.
"""

from typing import NamedTuple

import numpy as np

from dust_engine.compiled import inline, kernel
from dust_engine.models.station.fields import AIM_X, AIM_Y, DRIFT_X, SINCE, SPEED, X, Y
from dust_engine.models.station.hall import Hall, floor_point, gate_point, piece_at
from dust_engine.models.station.walls import nearest_point
from dust_engine.randomness import mix, normal, uniform

FACTS = ("entry", "speed", "exit")
ENTRY_FACT, SPEED_FACT, EXIT_FACT, DRIFT_FACT = range(4)
PATTERNS = ("burst", "steady", "trains")
BURST, STEADY, TRAINS = range(3)

# People are given slots this many ticks ahead, so that the kernel can take long steps between.
WINDOW = 25
UNLOADING_SHARE = 0.5  # of the time between trains
PLATFORM_TURNS = 4  # a platform has a train once in this many arrivals


class Population(NamedTuple):
    pattern: int
    people: int  # in all, or in the hall at the start if trains keep coming
    tick_length: float
    train_ticks: int
    speed_mean: float
    speed_spread: float
    speed_min: float
    wander: float


class Streams(NamedTuple):
    keys: np.ndarray  # [fact]
    known: np.ndarray  # [fact]


@inline
def _key(streams: Streams, fact: int, person: int, member: int) -> np.uint64:
    return mix(mix(streams.keys[fact], person), 0 if streams.known[fact] else member)


@inline
def _draw_speed(population: Population, key: int) -> float:
    speed, attempt = 0.0, 0
    while speed <= population.speed_min:
        speed = population.speed_mean + population.speed_spread * normal(key, attempt)
        attempt += 1
    return speed


@inline
def _stands_at(pieces: np.ndarray, start: float, end: float, x: float, y: float) -> bool:
    found = False
    for piece in range(piece_at(pieces, start), piece_at(pieces, end) + 1):
        near_x, near_y = nearest_point(pieces, piece, x, y)
        found |= abs(near_x - x) + abs(near_y - y) < 0.01
    return found


@inline
def _draw_aim(hall: Hall, share_edges: np.ndarray, key: int, x: float, y: float) -> tuple[float, float]:
    """A point of an exit, in another wall than the one that the person stands at if there is one.

    On a plan, any gate but their own will do.
    """
    for attempt in range(100 if len(hall.pieces) else 8):
        gate = min(np.searchsorted(share_edges, uniform(key, 2 * attempt)), len(share_edges) - 1)
        start, end = hall.exits[gate, 0], hall.exits[gate, 1]
        aim_x, aim_y = gate_point(hall, start + (end - start) * uniform(key, 2 * attempt + 1))
        if len(hall.pieces):
            if not _stands_at(hall.pieces, start, end, x, y):
                break
            continue
        if abs(aim_x - x) > 1e-3 and abs(aim_y - y) > 1e-3:
            break
        if abs(aim_x - x) == hall.width or abs(aim_y - y) == hall.height:
            break
    return aim_x, aim_y


@kernel
def _add_person(
    agents: np.ndarray,
    hall: Hall,
    population: Population,
    streams: Streams,
    share_edges: np.ndarray,
    person: int,
    member: int,
    since: int,
) -> None:
    slot, key = person % agents.shape[1], _key(streams, ENTRY_FACT, person, member)
    if population.pattern == TRAINS and since == 0:
        x, y = floor_point(hall, uniform(key, 0), uniform(key, 1))
    else:
        gates = len(hall.entrances)
        gate = int(gates * uniform(key, 0))
        if population.pattern == TRAINS:
            turns = min(gates, PLATFORM_TURNS)
            turn = (since - 1) // population.train_ticks * (turns - 1) % turns
            gate = turn + turns * int((gates - turn + turns - 1) // turns * uniform(key, 0))
        start, end = hall.entrances[gate, 0], hall.entrances[gate, 1]
        x, y = gate_point(hall, start + (end - start) * uniform(key, 1))
    if population.pattern == BURST:
        since = int(-np.log(uniform(key, 2))) + 2  # the end of the first tick later than the draw
    agents[X, slot, member], agents[Y, slot, member], agents[SINCE, slot, member] = x, y, since
    agents[SPEED, slot, member] = _draw_speed(population, _key(streams, SPEED_FACT, person, member))
    aim = _draw_aim(hall, share_edges, _key(streams, EXIT_FACT, person, member), x, y)
    agents[AIM_X, slot, member], agents[AIM_Y, slot, member] = aim
    for field in range(DRIFT_X, agents.shape[0]):
        agents[field, slot, member] = population.wander * normal(
            _key(streams, DRIFT_FACT, person, member), field
        )


@kernel
def add_first_people(
    agents: np.ndarray,
    ids: np.ndarray,
    counts: np.ndarray,
    hall: Hall,
    population: Population,
    streams: Streams,
    share_edges: np.ndarray,
) -> None:
    """A burst at the entrances, or a crowd already in the hall. `share_edges` is [member, exit]."""
    for person in range(int(counts.max())):
        ids[person % len(ids)] = person
        for member in range(agents.shape[2]):
            if person < int(counts[member]):
                _add_person(
                    agents, hall, population, streams, share_edges[member], person, member, np.int64(0)
                )


@kernel
def add_next_people(
    agents: np.ndarray,
    ids: np.ndarray,
    arrived: np.ndarray,
    rates: np.ndarray,
    hall: Hall,
    population: Population,
    streams: Streams,
    share_edges: np.ndarray,
    now: int,
) -> None:
    """Give slots to those due in the next window. With trains, the oldest slot is taken over."""
    unloading = max(int(UNLOADING_SHARE * population.train_ticks), 1)
    for tick in range(now, now + WINDOW):
        pace = population.tick_length
        if population.pattern == TRAINS:
            pace *= population.train_ticks / unloading if tick % population.train_ticks < unloading else 0.0
        for member in range(agents.shape[2]):
            first = int(arrived[member])
            arrived[member] += rates[member] * pace
            if population.pattern == STEADY:
                arrived[member] = min(arrived[member], population.people)
            for person in range(first, int(arrived[member])):
                ids[person % len(ids)] = max(person, ids[person % len(ids)])
                _add_person(agents, hall, population, streams, share_edges[member], person, member, tick + 1)


@kernel
def redraw_facts(
    agents: np.ndarray,
    slots: np.ndarray,
    members: np.ndarray,
    speeds: np.ndarray,
    exits: np.ndarray,
    hall: Hall,
    population: Population,
    share_edges: np.ndarray,
    key: int,
) -> None:
    """Fresh draws for pairs of slot and member. `speeds` and `exits` say which facts of each."""
    for pair in range(len(slots)):
        slot, member = slots[pair], members[pair]
        if speeds[pair]:
            agents[SPEED, slot, member] = _draw_speed(population, mix(key, 2 * pair))
        if exits[pair]:
            x, y = agents[X, slot, member], agents[Y, slot, member]
            aim = _draw_aim(hall, share_edges[member], mix(key, 2 * pair + 1), x, y)
            agents[AIM_X, slot, member], agents[AIM_Y, slot, member] = aim
