"""Real lines cut into short stretches, and the time that a bus is expected to take over each.

That time starts as the timetable's and is learnt from the buses that have gone before. It is then
adjusted for this bus: its vehicle's pace so far, how early or late it is, and its gap to the bus ahead.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from dust_engine.compiled import inline, kernel
from dust_engine.randomness import mix

STRETCH_METRES = 100.0
TIMETABLE_WEIGHT = 0.5  # in buses
GUESS_WEIGHT = 0.2  # the same for a bare speed, where there is no timetable
QUICK_DOUBT = 0.5  # how much of a first quick time is put down to luck, such as a green light
STRETCH_MEMORY = 4.5 * 3600
# One long wait, such as a change of driver, says little about the next bus. A time counts as at most this
# much over its stretch's mean, so a wait that every bus makes is still learnt.
LONGEST_EXTRA = 50.0
PACE_WEIGHT = 2200.0  # seconds of ordinary driving that a vehicle is credited with
PACE_MEMORY = 2 * 3600.0
PACE_CLIP = 20.0  # seconds that one stretch can add to or take from a vehicle's record
PACE_DISCOUNT = 2.0  # times the pull, taken off that record: time lost to being early does not last
CATCH_UP, CATCH_UP_MEMORY = 0.28, 200.0  # share of the time just lost or gained that is given back; seconds
EARLY_SLOWING, LATE_HURRY, FULL_DELAY = 0.35, 0.02, 480.0  # shares of the time, reached at this delay
ON_TIME = -80.0  # drivers slow down only when earlier than this
NO_DELAY_PAST = 2700.0  # such a delay means another clock or a frequency-based timetable
GAP_EFFECT = 0.1  # on the time, of the log of the gap to the bus ahead over the timetable's gap
LONGEST_LEARNT = 300.0  # seconds between two fixes; past this, no one knows where the time went
ROUGHNESS, ROUGHNESS_WEIGHT, ROUGHNESS_SPAN = 4.0, 10.0, 400.0  # s/√s at first; in spans; seconds a span
SURGE, SURGE_SECONDS = 1.4, 14.0  # stop-and-go: the spread of speed as a share, and how long it lasts
# The mean of max(0, 1 + SURGE × a standard normal)
MEAN_SURGE = NormalDist().cdf(1 / SURGE) + SURGE * NormalDist().pdf(1 / SURGE)

DISTANCE, SURGING = range(2)
METRES, LINK, SHARE, STRETCH = range(4)  # of an edge: its place on the line, and the stretch that follows
FIRST, LAST, TIMES, VEHICLE, TIMED = range(5)  # of a run: its edges, and where its timetable starts
WEIGHT, TOTAL, PASSED, DUE = range(4)  # learnt of a stretch; PASSED and DUE are the last bus's times
EXCESS, DRIVEN = range(2)  # learnt of a vehicle
SEEN, REACHED, ENTERED, GAP, JUST_LOST, SPAN_MISS, SPAN = range(7)  # learnt of a run


class Road(NamedTuple):
    edges: np.ndarray  # [edge, 4] of every line in turn
    runs: np.ndarray  # [run, 5]
    timetables: np.ndarray  # of every run in turn, by stop


class Learnt(NamedTuple):
    stretches: np.ndarray  # [stretch, 4]
    vehicles: np.ndarray  # [vehicle, 2]
    runs: np.ndarray  # [run, 7]
    misses: np.ndarray  # [2] the sum of |miss| / √time over finished spans, and their number

    @property
    def roughness(self) -> float:
        """The standard deviation of a travel time over its square root."""
        total = ROUGHNESS * ROUGHNESS_WEIGHT + math.sqrt(math.pi / 2) * self.misses[0]
        return float(total / (ROUGHNESS_WEIGHT + self.misses[1]))


@inline
def _edge_before(road: Road, run: int, distance: float) -> int:
    low, high = road.runs[run, FIRST], road.runs[run, LAST] + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if road.edges[middle, METRES] <= distance else (low, middle)
    return low


@inline
def _due(road: Road, run: int, edge: int) -> float:
    stop, share = road.runs[run, TIMES] + int(road.edges[edge, LINK]), road.edges[edge, SHARE]
    return road.timetables[stop] + share * (road.timetables[stop + 1] - road.timetables[stop])


@inline
def _usual_seconds(road: Road, learnt: Learnt, run: int, edge: int) -> float:
    stretch = int(road.edges[edge, STRETCH])
    weight = TIMETABLE_WEIGHT if road.runs[run, TIMED] else GUESS_WEIGHT
    planned = _due(road, run, edge + 1) - _due(road, run, edge)
    buses = learnt.stretches[stretch, WEIGHT]
    seconds = (learnt.stretches[stretch, TOTAL] + weight * planned) / (buses + weight)
    return seconds + QUICK_DOUBT * road.runs[run, TIMED] * max(planned - seconds, 0.0) / (buses + 1)


@inline
def _pace(road: Road, learnt: Learnt, run: int) -> float:
    vehicle = road.runs[run, VEHICLE]
    return learnt.vehicles[vehicle, EXCESS] / (learnt.vehicles[vehicle, DRIVEN] + PACE_WEIGHT)


@inline
def _pull(road: Road, learnt: Learnt, run: int, edge: int, now: float) -> float:
    """The share of extra time that a bus takes because of its delay and its gap."""
    delay = now - _due(road, run, edge) - ON_TIME
    if not road.runs[run, TIMED] or abs(delay) > NO_DELAY_PAST:
        delay = 0.0
    slowing = (EARLY_SLOWING if delay < 0 else -LATE_HURRY) * min(abs(delay) / FULL_DELAY, 1.0)
    return slowing + GAP_EFFECT * learnt.runs[run, GAP]


@inline
def _seconds_a_metre(road: Road, learnt: Learnt, run: int, edge: int, now: float) -> float:
    factor = max(1 + _pace(road, learnt, run) + _pull(road, learnt, run, edge, now), 0.5)
    metres = road.edges[edge + 1, METRES] - road.edges[edge, METRES]
    return max(factor * _usual_seconds(road, learnt, run, edge) / metres, 1 / 40)


@inline
def _nudge(key: int, member: int) -> float:
    """Nearly normal, as the sum of a hash's four quarters, and far cheaper."""
    bits, total = np.int64(mix(key, member)), np.int64(0)
    for shift in (0, 16, 32, 48):
        total += (bits >> shift) & 0xFFFF
    return (total / 0xFFFF - 2) * math.sqrt(3)


@kernel
def travel(
    agents: np.ndarray, ids: np.ndarray, road: Road, learnt: Learnt, now: float, seconds: float, key: int
) -> int:
    """Move every bus on by at most a tick. Returns the number of buses."""
    kept, buses = math.exp(-seconds / SURGE_SECONDS), 0
    fresh = math.sqrt(1 - kept**2)
    for slot in range(len(ids)):
        run = ids[slot]
        if run < 0:
            continue
        own_key, last = mix(mix(key, int(now * 1000)), run), road.runs[run, LAST]
        known_edge, slowness = road.runs[run, FIRST], -1.0  # members are often on one stretch
        buses += 1
        for member in range(agents.shape[2]):
            distance, before = agents[DISTANCE, slot, member], agents[SURGING, slot, member]
            if distance >= road.edges[last, METRES]:
                continue
            surge = agents[SURGING, slot, member] = kept * before + fresh * _nudge(own_key, member)
            left = seconds * max(1 + SURGE * surge, 0.0) / MEAN_SURGE
            edge = known_edge
            if not road.edges[edge, METRES] <= distance < road.edges[edge + 1, METRES]:
                edge = _edge_before(road, run, distance)
            while left > 0 and edge < last:
                if edge != known_edge or slowness < 0:
                    known_edge, slowness = edge, _seconds_a_metre(road, learnt, run, edge, now)
                needed = (road.edges[edge + 1, METRES] - distance) * slowness
                distance = road.edges[edge + 1, METRES] if needed <= left else distance + left / slowness
                left, edge = left - needed, edge + 1
            agents[DISTANCE, slot, member] = distance
    return buses


@kernel
def passing_times(
    road: Road, learnt: Learnt, run: int, distance: float, now: float, stops: int
) -> np.ndarray:
    """[stop] when a bus that is here now is expected; NaN for the stops behind it."""
    times, owed = np.full(stops, np.nan), CATCH_UP * learnt.runs[run, JUST_LOST]
    for edge in range(_edge_before(road, run, distance), road.runs[run, LAST]):
        end = road.edges[edge + 1, METRES]
        seconds = (end - distance) * _seconds_a_metre(road, learnt, run, edge, now)
        caught_up = min(max(owed, -seconds / 3), seconds / 3)
        now, distance, owed = now + seconds - caught_up, end, owed - caught_up
        if road.edges[edge + 1, SHARE] == 1:
            times[int(road.edges[edge + 1, LINK]) + 1] = now
    return times


@kernel
def learn(road: Road, learnt: Learnt, runs: np.ndarray, distances: np.ndarray, now: float) -> None:
    """Time the stretches that these buses have finished since their last fixes."""
    for row in range(len(runs)):
        run, own = runs[row], learnt.runs[runs[row]]
        then, before, distance = own[SEEN], own[REACHED], max(distances[row], own[REACHED])
        own[SEEN], own[REACHED] = now, distance
        if now - then > LONGEST_LEARNT:
            own[ENTERED] = 0.0
            continue
        for edge in range(_edge_before(road, run, before), _edge_before(road, run, distance)):
            left = then + (now - then) * (road.edges[edge + 1, METRES] - before) / (distance - before)
            if own[ENTERED]:
                _learn_stretch(road, learnt, run, edge, own[ENTERED], left)
            own[ENTERED] = left


@inline
def _learn_stretch(road: Road, learnt: Learnt, run: int, edge: int, entered: float, left: float) -> None:
    own, vehicle = learnt.runs[run], learnt.vehicles[road.runs[run, VEHICLE]]
    stretch, due = learnt.stretches[int(road.edges[edge, STRETCH])], _due(road, run, edge + 1)
    taken, usual = left - entered, _usual_seconds(road, learnt, run, edge)
    pace, pull = _pace(road, learnt, run), _pull(road, learnt, run, edge, entered)

    own[SPAN_MISS] += taken - usual * (1 + pace + pull)
    own[SPAN] += usual
    if own[SPAN] >= ROUGHNESS_SPAN:
        learnt.misses[0] += abs(own[SPAN_MISS]) / math.sqrt(own[SPAN])
        learnt.misses[1] += 1
        own[SPAN_MISS] = own[SPAN] = 0.0

    kept = math.exp(-taken / PACE_MEMORY)
    lost = min(max(taken - usual * (1 + PACE_DISCOUNT * pull), -PACE_CLIP), PACE_CLIP)
    vehicle[EXCESS], vehicle[DRIVEN] = kept * vehicle[EXCESS] + lost, kept * vehicle[DRIVEN] + usual
    own[JUST_LOST] = math.exp(-usual / CATCH_UP_MEMORY) * own[JUST_LOST] + lost

    mean = stretch[TOTAL] / stretch[WEIGHT] if stretch[WEIGHT] else usual
    taken = min(taken, mean + LONGEST_EXTRA) / max(1 + pace + GAP_EFFECT * own[GAP], 0.5)
    if stretch[WEIGHT] and road.runs[run, TIMED] and stretch[DUE]:
        ratio = (abs(left - stretch[PASSED]) + 60) / (abs(due - stretch[DUE]) + 60)
        own[GAP] = math.log(min(max(ratio, 0.3), 1.8))
    kept = math.exp(-abs(left - stretch[PASSED]) / STRETCH_MEMORY)
    stretch[WEIGHT], stretch[TOTAL] = kept * stretch[WEIGHT] + 1, kept * stretch[TOTAL] + taken
    stretch[PASSED], stretch[DUE] = left, due * road.runs[run, TIMED]
