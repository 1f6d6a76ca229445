"""Steps an ensemble of crowds: blocks of members on threads, and eight members to a vector register.

Members that agree on roughly where everyone is share one search for neighbours. When they have spread
too far for that to pay, the same code steps them one at a time. Results are identical either way.
"""

from typing import Any

import numpy as np

from dust_engine.compiled import inline, kernel, lean_kernel
from dust_engine.lanes import (
    any_lane,
    count_lanes,
    fill,
    lane_numbers,
    load,
    prefetch,
    smaller,
    smallest,
    store,
    where,
)
from dust_engine.models.station.fields import AIM_X, AIM_Y, DRIFT_X, DRIFT_Y, GONE, LEFT, SINCE, SPEED, X, Y
from dust_engine.models.station.neighbours import (
    LONGEST_SPAN,
    LOOK_AHEAD,
    build_grid,
    count_candidates,
    list_neighbours,
    widen,
    worthwhile_span,
)
from dust_engine.models.station.rule import (
    Rules,
    blocked_by_neighbour,
    blocked_by_walls,
    circle_round_stride,
    fastest_free_speed,
    has_arrived,
    land,
    rounding,
    set_course,
    sidestep,
    wander,
    within,
)
from dust_engine.randomness import mix
from dust_engine.threads import share_out

EIGHT_LANES, ONE_LANE = (0,) * 8, (0,)
BLOCK_MEMBERS = 128
STEPS_WORTH_A_THREAD = 50_000

# A block works on its own copy, [person, group of lanes, field, lane], with these fields added.
START_X, START_Y, FIELDS = range(8, 11)
# The walker whose turn it is has a plan for each group, laid out alike.
PLACE, HEADING, STRIDE, CENTRE, RADIUS_SQUARED = 0, 2, 4, 5, 7
SIDESTEP_DRAW, DRIFT_X_DRAW, DRIFT_Y_DRAW = range(3)


def walk(
    agents: np.ndarray, rules: Rules, key: int, tick: int, ticks: int, ends_tick: bool, threads: int
) -> int:
    """Step `agents` in place from `tick`, and count the steps of active people.

    A step that covers only the start of a tick has `ends_tick` false, and lets no one new appear.
    """
    _, slots, members = agents.shape

    def walk_members(block: range) -> int:
        done = steps = 0
        arguments = (rules, key, tick + ticks, ends_tick)
        if len(block) > 1:
            done, steps = _walk_block(EIGHT_LANES, agents, block.start, len(block), tick, *arguments)
        if done < ticks:
            steps += _walk_singly(agents, block.start, block.stop, tick + done, *arguments)
        return steps

    if slots * members * ticks < STEPS_WORTH_A_THREAD:
        threads = 1
    return sum(share_out(walk_members, _blocks(members, threads), threads))


def _blocks(members: int, threads: int) -> list[range]:
    """Near-equal blocks of whole registers; a few members go one to a block."""
    if members <= 4:
        return [range(member, member + 1) for member in range(members)]
    registers = -(-members // 8)
    count = max(-(-members // BLOCK_MEMBERS), min(registers, threads))
    edges = [min(8 * (registers * index // count), members) for index in range(count + 1)]
    return [range(edges[index], edges[index + 1]) for index in range(count)]


@kernel
def _walk_singly(
    agents: np.ndarray, first: int, stop: int, tick: int, rules: Rules, key: int, end: int, ends_tick: bool
) -> int:
    steps = 0
    for member in range(first, stop):
        steps += _walk_block(ONE_LANE, agents, member, np.int64(1), tick, rules, key, end, ends_tick)[1]
    return steps


@kernel
def _walk_block(
    lanes: tuple,
    agents: np.ndarray,
    first: int,
    members: int,
    start: int,
    rules: Rules,
    key: int,
    end: int,
    ends_tick: bool,
) -> tuple[int, int]:
    """Returns the ticks done, fewer than asked if the members have spread out, and the steps taken."""
    slots = _slots_in_play(agents, first, members, end)
    groups = -(-members // len(lanes))
    crowd = _copy_in(lanes, agents, slots, first, members, groups)
    scratch = np.empty(groups * FIELDS * len(lanes), np.float32), np.empty(groups * len(lanes), np.int32)
    steps, tick = 0, start
    while tick < end:
        # A wanderer's stride changes with every tick, so no search outlasts one.
        last = min(tick + (1 if rules.drift_kick > 0 else LONGEST_SPAN), end)
        people, boxes, strides = _box_everyone(lanes, crowd, groups, len(slots), last, rules)
        span = min(worthwhile_span(boxes, strides, groups, rules.separation), last - tick)
        widen(boxes, strides, span, rules.separation + span * rounding(rules))
        grid = build_grid(boxes, people, rules.width, rules.height)
        candidates = count_candidates(grid, boxes)
        if len(lanes) > 1 and not _sharing_pays(candidates, len(people), members, span):
            break
        lists = list_neighbours(grid, boxes, people, candidates)
        for _ in range(span):
            moment = (tick, tick + 1 if ends_tick else tick, mix(key, tick), first)
            steps += _move_everyone(lanes, crowd, groups, slots, people, lists, scratch, moment, rules)
            tick += 1
    _copy_out(lanes, agents, slots, first, members, groups, crowd)
    return tick - start, steps


@inline
def _sharing_pays(candidates: int, people: int, members: int, span: int) -> bool:
    """Rough costs in nanoseconds of a shared search, against stepping each member alone."""
    return candidates * (1.5 / span + 0.08 * members) <= 40 * people * members


@kernel
def _slots_in_play(agents: np.ndarray, first: int, members: int, end: int) -> np.ndarray:
    slots, count = np.empty(agents.shape[1], np.int64), 0
    for slot in range(agents.shape[1]):
        due = False
        for member in range(np.uint64(first), np.uint64(first + members)):
            due |= agents[SINCE, slot, member] <= np.float32(end)
        slots[count] = slot
        count += due
    return slots[:count]


@inline
def _at(lanes: tuple, groups: int, person: int, group: int) -> int:
    return (int(np.int64(person)) * groups + group) * FIELDS * len(lanes)


@inline
def _get(lanes: tuple, crowd: np.ndarray, at: int, field: int) -> Any:
    return load(lanes, crowd, at + field * len(lanes))


@inline
def _put(lanes: tuple, crowd: np.ndarray, at: int, field: int, value: Any) -> None:
    store(crowd, at + field * len(lanes), value)


@inline
def _pair(lanes: tuple, crowd: np.ndarray, at: int, field: int) -> tuple:
    return _get(lanes, crowd, at, field), _get(lanes, crowd, at, field + 1)


@inline
def _walker(lanes: tuple, plans: np.ndarray, at: int) -> tuple:
    return (
        *_pair(lanes, plans, at, PLACE),
        *_pair(lanes, plans, at, HEADING),
        _get(lanes, plans, at, STRIDE),
    )


@kernel
def _copy_in(
    lanes: tuple, agents: np.ndarray, slots: np.ndarray, first: int, members: int, groups: int
) -> np.ndarray:
    width, whole = len(lanes), members // len(lanes)
    unaligned = np.empty(len(slots) * groups * FIELDS * width + 16, np.float32)
    crowd = unaligned[(64 - np.int64(unaligned.ctypes.data) % 64) % 64 // 4 :]
    for person, slot in enumerate(slots):
        for field in range(agents.shape[0]):
            source = (field * agents.shape[1] + slot) * agents.shape[2] + first
            for group in range(whole):
                value = load(lanes, agents, source + group * width)
                _put(lanes, crowd, _at(lanes, groups, person, group), field, value)
            if whole < groups:
                at = _at(lanes, groups, person, whole)
                _put(lanes, crowd, at, field, fill(lanes, GONE if field == SINCE else np.float32(0)))
                for member in range(whole * width, members):
                    crowd[at + field * width + member % width] = agents[field, slot, first + member]
    return crowd


@kernel
def _copy_out(
    lanes: tuple,
    agents: np.ndarray,
    slots: np.ndarray,
    first: int,
    members: int,
    groups: int,
    crowd: np.ndarray,
) -> None:
    width, whole = len(lanes), members // len(lanes)
    for person, slot in enumerate(slots):
        for field in (X, Y, SINCE, DRIFT_X, DRIFT_Y):
            if field >= agents.shape[0]:
                break
            target = (field * agents.shape[1] + slot) * agents.shape[2] + first
            for group in range(whole):
                value = _get(lanes, crowd, _at(lanes, groups, person, group), field)
                store(agents, target + group * width, value)
            at = _at(lanes, groups, person, whole) + field * width
            for member in range(whole * width, members):
                agents[field, slot, first + member] = crowd[at + member % width]


@inline
def _course(lanes: tuple, crowd: np.ndarray, at: int, rules: Rules) -> tuple:
    # A branch in a function that is handed an array makes numba count references, in the hottest loop.
    place, aim = _pair(lanes, crowd, at, X), _pair(lanes, crowd, at, AIM_X)
    return set_course(place, aim, _get(lanes, crowd, at, SPEED), _pair(lanes, crowd, at, DRIFT_X), rules)


@kernel
def _box_everyone(lanes: tuple, crowd: np.ndarray, groups: int, size: int, by: int, rules: Rules) -> tuple:
    """Who is in the hall by a tick in any member, a box round where they stand, and their longest stride."""
    people, strides = np.empty(size, np.uint32), np.empty(size, np.float32)
    boxes, count = np.empty((size, 8), np.float32), np.uint64(0)
    for person in range(size):
        left = bottom = right = top = fastest = fill(lanes, GONE)
        for group in range(groups):
            at = _at(lanes, groups, person, group)
            x, y = _get(lanes, crowd, at, X), _get(lanes, crowd, at, Y)
            absent = where(_get(lanes, crowd, at, SINCE) <= by, fill(lanes, np.float32(0)), GONE)
            left, bottom = smaller(left, absent + x), smaller(bottom, absent + y)
            right, top = smaller(right, absent - x), smaller(top, absent - y)
            stride = _get(lanes, crowd, at, SPEED) * rules.seconds
            if rules.drift_kick > 0:
                stride = _course(lanes, crowd, at, rules)[4]
            fastest = smaller(fastest, absent - stride)
        boxes[count, 0], boxes[count, 1] = smallest(left), smallest(bottom)
        boxes[count, 2], boxes[count, 3] = smallest(right), smallest(top)
        people[count], strides[count] = person, -smallest(fastest)
        count += np.uint64(any_lane(left < GONE))
    return people[:count], boxes[:count], strides[:count]


@inline
def _random_bits(lanes: tuple, tick_key: int, slot: int, draw: int, first_member: int) -> Any:
    """32 bits for each member, by Wellons' lowbias32 hash."""
    seed = fill(lanes, np.int32(mix(tick_key, 4 * slot + draw)))
    bits = seed + (lane_numbers(seed) + first_member) * 0x9E3779B9
    bits = (bits ^ (bits >> 16)) * 0x7FEB352D
    bits = (bits ^ (bits >> 15)) * 0x846CA68B
    return bits ^ (bits >> 16)


@lean_kernel
def _move_everyone(
    lanes: tuple,
    crowd: np.ndarray,
    groups: int,
    slots: np.ndarray,
    people: np.ndarray,
    lists: tuple,
    scratch: tuple,
    moment: tuple,
    rules: Rules,
) -> int:
    """One tick. Each stage runs over all groups of lanes, which keeps the processor's pipelines full."""
    tick, after, key, first = moment
    now, later = np.float32(tick), np.float32(after)
    groups = groups if len(lanes) > 1 else 1
    (starts, neighbours), (plans, blocked) = lists, scratch
    steps = 0
    for index, person in enumerate(people):
        for group in range(groups):
            at, plan = _at(lanes, groups, person, group), _at(lanes, groups, 0, group)
            walker = _course(lanes, crowd, at, rules)
            _put(lanes, crowd, at, START_X, walker[0])
            _put(lanes, crowd, at, START_Y, walker[1])
            walking = _get(lanes, crowd, at, SINCE) <= now
            for field, value in enumerate(walker + circle_round_stride(walker, walking, rules)):
                _put(lanes, plans, plan, field, value)
            _put(lanes, blocked, 0, group, fill(lanes, np.int32(0)))

        for entry in range(starts[index], starts[index + 1]):
            # Those earlier in the order have had their turn, and may just have appeared.
            neighbour = neighbours[entry]
            moved = neighbour < person
            if len(lanes) == 1:
                prefetch(crowd, _at(lanes, groups, neighbours[entry + np.uint64(LOOK_AHEAD)], 0))
            for group in range(groups):
                other, plan = _at(lanes, groups, neighbour, group), _at(lanes, groups, 0, group)
                began = _pair(lanes, crowd, other, START_X * moved)
                centre = _pair(lanes, plans, plan, CENTRE)
                if any_lane(within(centre, _get(lanes, plans, plan, RADIUS_SQUARED), began)):
                    present = _get(lanes, crowd, other, SINCE) <= (later if moved else now)
                    walker, current = _walker(lanes, plans, plan), _pair(lanes, crowd, other, X)
                    rungs = blocked_by_neighbour(walker, began, current, present, rules)
                    _put(lanes, blocked, 0, group, _get(lanes, blocked, 0, group) | rungs)

        for group in range(groups):
            at, member = _at(lanes, groups, person, group), first + group * len(lanes)
            x, y, _, _, top = walker = _walker(lanes, plans, _at(lanes, groups, 0, group))
            since = _get(lanes, crowd, at, SINCE)
            walking = since <= now
            steps += count_lanes(walking)
            rungs = blocked_by_walls(walker, _get(lanes, blocked, 0, group), rules)
            speed, stuck = fastest_free_speed(top, rungs, rules)

            sideways = fill(lanes, np.float32(0))
            if any_lane(stuck & walking):
                bits = _random_bits(lanes, key, slots[person], SIDESTEP_DRAW, member)
                sideways = where(stuck, sidestep(top, bits, rules), 0)
            new_x, new_y = land(walker, where(stuck, 0, speed), sideways, rules)
            _put(lanes, crowd, at, X, where(walking, new_x, x))
            _put(lanes, crowd, at, Y, where(walking, new_y, y))
            aim_x, aim_y = _get(lanes, crowd, at, AIM_X), _get(lanes, crowd, at, AIM_Y)
            leaving = walking & has_arrived(new_x, new_y, aim_x, aim_y, rules)
            _put(lanes, crowd, at, SINCE, where(leaving, LEFT * (now + np.float32(1)), since))
            if rules.drift_kick > 0:
                for field, draw in ((DRIFT_X, DRIFT_X_DRAW), (DRIFT_Y, DRIFT_Y_DRAW)):
                    drift = _get(lanes, crowd, at, field)
                    bits = _random_bits(lanes, key, slots[person], draw, member)
                    _put(lanes, crowd, at, field, where(walking, wander(drift, bits, rules), drift))
    return steps
