"""The walking rule of StationSim (Malleson et al. 2020), for one walker in several members at once.

A walker tries a ladder of speeds, top, top − Δ, top − 2Δ, …, and takes the first whose landing point
is free. Each neighbour blocks one stretch of the walker's line, and so one run of rungs: a few bits of
a mask. Speeds here are distances in one tick, and every argument but `rules` is lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from dust_engine.compiled import inline
from dust_engine.lanes import (
    any_lane,
    ceil,
    float_bits,
    larger,
    multiply_add,
    smaller,
    sqrt,
    to_float,
    truncate,
    where,
)

RUNGS = 30  # the most speeds that anyone tries; a mask has 31 usable bits
TINY = np.float32(1e-12)


class Rules(NamedTuple):
    width: np.float32
    height: np.float32
    separation: np.float32
    exit_radius: np.float32
    seconds: np.float32  # the length of this step
    slowest: np.float32
    rung: np.float32  # Δ
    sidestep: np.float32
    drift_kept: np.float32  # the share of a wanderer's drift that outlasts this step
    drift_kick: np.float32  # the standard deviation of what is added to it


@inline
def unit_vector(x: Any, y: Any) -> tuple[Any, Any, Any]:
    """Direction and length. Nowhere at all becomes along x."""
    x = where(multiply_add(x, x, y * y) > TINY, x, 1e-6)
    length = sqrt(multiply_add(x, x, y * y))
    inverse = 1 / length
    return x * inverse, y * inverse, length


@inline
def set_course(place: Any, aim: Any, speed: Any, drift: Any, rules: Rules) -> tuple:
    """A walker: their place, their heading and their longest stride."""
    heading_x, heading_y, _ = unit_vector(aim[0] - place[0], aim[1] - place[1])
    if rules.drift_kick > 0:
        heading_x, heading_y, speed = unit_vector(
            multiply_add(speed, heading_x, drift[0]), multiply_add(speed, heading_y, drift[1])
        )
    return place[0], place[1], heading_x, heading_y, speed * rules.seconds


@inline
def rungs_between(near: Any, far: Any, top: Any, rules: Rules) -> Any:
    """The mask of the rungs that land between two distances along the walker's line."""
    per_rung = np.float32(1) / rules.rung
    first = truncate(ceil(smaller(larger((top - far) * per_rung, 0), RUNGS)))
    beyond = truncate(smaller(larger(multiply_add(top - near, per_rung, 1), 0), RUNGS))
    return (-1 << first) & ~(-1 << beyond)


@inline
def rounding(rules: Rules) -> np.float32:
    """More than float32 can lose from a distance in one step."""
    return np.float32(1e-3) * rules.separation + np.float32(1e-6) * (rules.width + rules.height)


@inline
def circle_round_stride(walker: Any, walking: Any, rules: Rules) -> tuple[Any, Any, Any]:
    """Centre and squared radius. No one who began the tick outside it can block the walker."""
    x, y, heading_x, heading_y, top = walker
    half = top * 0.5
    radius = half + (rules.separation + rounding(rules))
    centre_x, centre_y = multiply_add(half, heading_x, x), multiply_add(half, heading_y, y)
    return centre_x, centre_y, where(walking, radius * radius, -1)


@inline
def within(centre: Any, radius_squared: Any, place: Any) -> Any:
    east, north = place[0] - centre[0], place[1] - centre[1]
    return multiply_add(east, east, north * north) <= radius_squared


@inline
def blocked_by_neighbour(walker: Any, start: Any, current: Any, present: Any, rules: Rules) -> Any:
    """Rungs that land within `separation` of where a neighbour began the tick, and not past them now."""
    x, y, heading_x, heading_y, top = walker
    east, north = start[0] - x, start[1] - y
    along = multiply_add(east, heading_x, north * heading_y)
    aside = east * heading_y - north * heading_x
    half_chord_squared = rules.separation * rules.separation - aside * aside
    half_chord = sqrt(larger(half_chord_squared, 0))
    ahead = multiply_add(current[0] - x, heading_x, (current[1] - y) * heading_y)
    rungs = rungs_between(along - half_chord, smaller(along + half_chord, ahead), top, rules)
    return where(present & (half_chord_squared >= 0), rungs, 0)


@inline
def blocked_by_walls(walker: Any, blocked: Any, rules: Rules) -> Any:
    """Add the rungs that land outside the hall."""
    x, y, heading_x, heading_y, top = walker
    end_x, end_y = multiply_add(top, heading_x, x), multiply_add(top, heading_y, y)
    out_x, out_y = (end_x < 0) | (end_x > rules.width), (end_y < 0) | (end_y > rules.height)
    if not any_lane(out_x | out_y):
        return blocked
    room_x = where(out_x, where(heading_x > 0, rules.width - x, 0 - x) / heading_x, top)
    room_y = where(out_y, where(heading_y > 0, rules.height - y, 0 - y) / heading_y, top)
    outside = rungs_between(smaller(room_x, room_y), top, top, rules)
    return blocked | where(out_x | out_y, outside, 0)


@inline
def fastest_free_speed(top: Any, blocked: Any, rules: Rules) -> tuple[Any, Any]:
    """The speed taken, and whether every speed is blocked."""
    lowest_free_bit = ~blocked & (blocked + 1)
    rung = (float_bits(to_float(lowest_free_bit)) >> 23) - 127  # its exponent is its position
    speed = top - to_float(rung) * rules.rung
    return speed, (rung > 0) & ((speed <= rules.slowest) | (rung == RUNGS))


@inline
def land(walker: Any, forwards: Any, sideways: Any, rules: Rules) -> tuple[Any, Any]:
    x, y, heading_x, heading_y, _ = walker
    x = multiply_add(forwards, heading_x, x) - sideways * heading_y
    y = multiply_add(forwards, heading_y, multiply_add(sideways, heading_x, y))
    return smaller(larger(x, 0), rules.width), smaller(larger(y, 0), rules.height)


@inline
def sidestep(top: Any, random_bits: Any, rules: Rules) -> Any:
    """One step to the left, none, or one to the right."""
    return smaller(top, rules.sidestep) * to_float((((random_bits >> 8) * 3) >> 24) - 1)


@inline
def has_arrived(x: Any, y: Any, aim_x: Any, aim_y: Any, rules: Rules) -> Any:
    east, north = aim_x - x, aim_y - y
    return multiply_add(east, east, north * north) < rules.exit_radius * rules.exit_radius


@inline
def wander(drift: Any, random_bits: Any, rules: Rules) -> Any:
    """One step of a mean-reverting drift in velocity. The kick is triangular, with unit variance."""
    kick = to_float((random_bits >> 16) - (random_bits & 0xFFFF)) * (6**0.5 / 65536)
    return multiply_add(kick, rules.drift_kick, drift * rules.drift_kept)
