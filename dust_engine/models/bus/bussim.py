"""BusSim's rules (Kieu, Malleson and Heppenstall), for every bus of every member."""

import math
from typing import NamedTuple

import numpy as np

from dust_engine.compiled import inline, kernel
from dust_engine.randomness import mix, normal, uniform

# A bus carries the times at which it served each stop, from SERVED on. So a filter that resamples
# one bus alone leaves the queues consistent with it.
DISTANCE, TRAFFIC, SPEED, DWELL, LOAD, NEXT_STOP, SERVED = range(7)
NEVER = -1.0

CATCHMENT = 145.0  # metres
DOOR_SECONDS, BOARDING_SECONDS, ALIGHTING_SECONDS = 3.0, 3.0, 1.0
LONGEST_QUEUE = 500
SHARING_SECONDS = 600.0  # how soon what one bus has shown of the traffic reaches the others


class Rules(NamedTuple):
    tick: float
    spacing: float
    headway: float
    capacity: float
    traffic_speed: float
    acceleration: float
    drift: float  # as a share; 0 in an ensemble
    drift_time: float
    wander: float  # of the log of the traffic speed in one tick; 0 in a truth


@inline
def _drifted(rules: Rules, now: float) -> float:
    return rules.drift * min(now / rules.drift_time, 1.0)


@inline
def _queue(
    agents: np.ndarray, rate: float, stop: int, member: int, now: float, rules: Rules, key: int
) -> int:
    """People waiting: a Poisson process since the last bus, so a later look finds them and more."""
    last = NEVER
    for slot in range(agents.shape[1]):
        last = max(last, agents[SERVED + stop, slot, member])
    waited = rules.headway if last == NEVER else now - last
    own_key = mix(mix(mix(key, member), stop), int(last + 1))
    threshold = math.exp(-min(rate / 60 * (1 + _drifted(rules, now)) * waited, LONGEST_QUEUE))
    people, product = 0, uniform(own_key, 0)
    while product > threshold:
        people += 1
        product *= uniform(own_key, people)
    return people


@kernel
def queues(agents: np.ndarray, rates: np.ndarray, now: float, rules: Rules, key: int) -> np.ndarray:
    """[stop, member]"""
    waiting = np.empty(rates.shape)
    for stop in range(len(rates)):
        for member in range(rates.shape[1]):
            waiting[stop, member] = _queue(agents, rates[stop, member], stop, member, now, rules, key)
    return waiting


@kernel
def drive(
    agents: np.ndarray, ids: np.ndarray, shared: np.ndarray, rules: Rules, key: int, first: int, last: int
) -> int:
    """Run the ticks that end at `first` to `last`. `shared` holds the stops' rates, then their shares."""
    stops, slots, members = len(shared) // 2, len(ids), agents.shape[2]
    steps, traffic_key = 0, mix(key, -2)
    for tick in range(first, last + 1):
        now = tick * rules.tick
        newest = int(now / rules.headway)
        for bus in range(ids.max() + 1, newest + 1):
            _dispatch(agents, bus % slots, (bus - 1) % slots, stops)
            ids[bus % slots] = bus
        for member in range(members):
            _change_traffic(agents, member, stops, newest % slots, now, rules, mix(traffic_key, tick))
            for bus in range(max(newest + 1 - slots, 0), newest + 1):
                slot = bus % slots
                stop = int(agents[NEXT_STOP, slot, member])
                if stop == stops:
                    continue
                steps += 1
                if stop:
                    _move(agents, slot, member, stop * rules.spacing + CATCHMENT, rules)
                if agents[DISTANCE, slot, member] >= stop * rules.spacing - CATCHMENT:
                    waiting = _queue(agents, shared[stop, member], stop, member, now, rules, key)
                    _serve(agents, slot, member, waiting, shared[stops + stop, member], rules)
                    agents[SERVED + stop, slot, member], agents[NEXT_STOP, slot, member] = now, stop + 1
    return steps


@inline
def _dispatch(agents: np.ndarray, slot: int, ahead: int, stops: int) -> None:
    for member in range(agents.shape[2]):
        for field in range(SERVED + stops):
            if field != TRAFFIC:
                agents[field, slot, member] = 0.0 if field < SERVED else NEVER
        agents[TRAFFIC, slot, member] = agents[TRAFFIC, ahead, member]


@inline
def _change_traffic(
    agents: np.ndarray, member: int, stops: int, newest: int, now: float, rules: Rules, key: int
) -> None:
    """Each bus holds the traffic speed, so that a filter that treats buses one by one can infer it."""
    total = count = 0.0
    for slot in range(agents.shape[1]):
        if agents[NEXT_STOP, slot, member] < stops:
            total, count = total + agents[TRAFFIC, slot, member], count + 1
    change = (1 - _drifted(rules, now)) / (1 - _drifted(rules, max(now - rules.tick, 0.0)))
    if rules.wander:
        change *= math.exp(rules.wander * normal(key, member) - rules.wander**2 / 2)
    for slot in range(agents.shape[1]):
        own = agents[TRAFFIC, slot, member]
        if agents[NEXT_STOP, slot, member] < stops:
            agents[TRAFFIC, slot, member] = change * (
                own + (total / count - own) * rules.tick / SHARING_SECONDS
            )
        elif slot == newest:
            agents[TRAFFIC, slot, member] = change * own


@inline
def _move(agents: np.ndarray, slot: int, member: int, furthest: float, rules: Rules) -> None:
    dwell = agents[DWELL, slot, member]
    seconds = max(rules.tick - dwell, 0.0)
    gain = rules.acceleration * rules.tick if seconds else 0.0
    speed = min(agents[SPEED, slot, member] + gain, agents[TRAFFIC, slot, member])
    agents[DWELL, slot, member], agents[SPEED, slot, member] = max(dwell - rules.tick, 0.0), speed
    distance = agents[DISTANCE, slot, member]
    agents[DISTANCE, slot, member] = min(distance + speed * seconds, max(furthest, distance))


@inline
def _serve(agents: np.ndarray, slot: int, member: int, waiting: int, share: float, rules: Rules) -> None:
    load = agents[LOAD, slot, member]
    alighting = math.floor(load * share)
    boarding = min(waiting, rules.capacity - load + alighting)
    agents[LOAD, slot, member] = load - alighting + boarding
    if alighting + boarding > 0:
        agents[SPEED, slot, member] = 0.0
        agents[DWELL, slot, member] = (
            DOOR_SECONDS + BOARDING_SECONDS * boarding + ALIGHTING_SECONDS * alighting
        )


@kernel
def mend(agents: np.ndarray, slots: np.ndarray, now: float, rules: Rules) -> None:
    """Make each bus's progress through the stops agree with the distance that a filter gave it."""
    stops, slack = len(agents) - SERVED, 30.0
    for slot in slots:
        for member in range(agents.shape[2]):
            distance = min(max(agents[DISTANCE, slot, member], 0.0), (stops - 1) * rules.spacing + CATCHMENT)
            traffic = min(
                max(agents[TRAFFIC, slot, member], rules.traffic_speed / 4), rules.traffic_speed * 4
            )
            stop = was = int(agents[NEXT_STOP, slot, member])
            while distance < (stop - 1) * rules.spacing - CATCHMENT - slack:
                stop -= 1
                agents[SERVED + stop, slot, member] = NEVER
            while distance > stop * rules.spacing + CATCHMENT:
                agents[SERVED + stop, slot, member] = now
                stop += 1
            if stop != was or distance > (stop - 1) * rules.spacing + CATCHMENT + slack:
                if stop != was or agents[DWELL, slot, member] > 0:
                    agents[SPEED, slot, member] = traffic
                agents[DWELL, slot, member] = 0.0
            agents[DISTANCE, slot, member], agents[TRAFFIC, slot, member] = distance, traffic
            agents[NEXT_STOP, slot, member] = stop
