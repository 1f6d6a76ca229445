"""One hour in town: people arrive, move between places, and leave."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from dust_engine.compiled import summing_kernel
from dust_engine.randomness import mix

COUNT, PEOPLE, BUSY, SURGE = range(4)  # per place
TOWN_BUSY, SUNDAY_LIKE, LEAVING = range(3)  # shared

DAY_STARTS = 4  # the small hours belong to the evening before
QUIET = 10.0  # people an hour; keeps an empty street's noise above zero
# What is left after an hour of each departure from the usual.
TOWN_KEPT, PLACE_KEPT, SURGE_KEPT, SUNDAY_KEPT, SUNDAY_KEPT_OVERNIGHT = 0.95, 0.985, 0.6, 0.985, 0.25
# Of the variance of an hour's noise, what lingers as a surge and what is gone at once.
LINGERING, PASSING = 0.6, 0.45

# Looking a normal draw up gives three for the price of one hash.
_BITS = 12
NORMALS = ndtri((np.arange(1 << _BITS) + 0.5) / (1 << _BITS))


class Outlook(NamedTuple):
    """What is expected of one hour at each place."""

    usual: np.ndarray  # people an hour, which being busy multiplies
    sunday: np.ndarray  # how many more there would be on a Sunday
    extra: np.ndarray  # added to the arrivals, however busy it is
    noise: np.ndarray  # standard deviation, over the root of the usual count
    carry: np.ndarray  # multiplies SURGE_KEPT
    push: np.ndarray  # added to the surge
    mixing: np.ndarray  # [place, place] lower triangular root of the surges' correlation
    routes: np.ndarray  # [to, from] where those who move go


@summing_kernel
def routes(nearness: np.ndarray, ids: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """[to, from] by slot. Those who move favour places that are near and busy."""
    shares = np.empty((len(usual), len(usual)))
    for start in range(len(usual)):
        total = 1e-300
        for end in range(len(usual)):
            shares[end, start] = nearness[ids[end], ids[start]] * usual[end]
            total += shares[end, start]
        for end in range(len(usual)):
            shares[end, start] /= total
    return shares


@summing_kernel
def pass_hour(
    agents: np.ndarray,
    shared: np.ndarray,
    key: int,
    tick: int,
    new_day: bool,
    spreads: tuple[float, float, float],
    moving: float,
    usual: np.ndarray,
    sunday: np.ndarray,
    extra: np.ndarray,
    noise: np.ndarray,
    carry: np.ndarray,
    push: np.ndarray,
    mixing: np.ndarray,
    routes: np.ndarray,
    normals: np.ndarray,
) -> None:
    places, members = len(usual), shared.shape[1]
    town_spread, place_spread, sunday_spread = spreads
    draws, hour_key = np.empty((3, places + 1, members)), mix(key, tick)
    for row in range(places + 1):
        row_key = mix(hour_key, row)
        for member in range(members):
            bits = mix(row_key, member)
            for part in range(3):
                draws[part, row, member] = normals[
                    (bits >> np.uint64(_BITS * part)) & np.uint64((1 << _BITS) - 1)
                ]

    town, sunday_like, leaving = shared[TOWN_BUSY], shared[SUNDAY_LIKE], shared[LEAVING]
    sunday_kept = SUNDAY_KEPT_OVERNIGHT if new_day else SUNDAY_KEPT
    sunday_step = sunday_spread * (1.0 if new_day else 0.3)
    stays, arrivals_stay = np.empty(members), np.empty(members)
    for member in range(members):
        town[member] = (
            TOWN_KEPT * town[member] + town_spread * math.sqrt(1 - TOWN_KEPT**2) * draws[0, 0, member]
        )
        sunday_like[member] = sunday_kept * sunday_like[member] + sunday_step * draws[1, 0, member]
        stays[member] = math.exp(-leaving[member])
        arrivals_stay[member] = (1 - stays[member]) / leaving[member]

    # Every place's movers are found before any place's people change.
    movers, shocks = np.zeros((places, members)), np.zeros((places, members))
    for place in range(places):
        for other in range(places):
            share = moving * routes[place, other]
            for member in range(members):
                movers[place, member] += share * agents[PEOPLE, other, member]
        for other in range(place + 1):
            weight = mixing[place, other]
            for member in range(members):
                shocks[place, member] += weight * draws[0, other + 1, member]

    staying_put = 1 - moving if places > 1 else 1.0
    place_step = place_spread * math.sqrt(1 - PLACE_KEPT**2)
    for place in range(places):
        mean, on_sunday, more, scale = (
            usual[place],
            sunday[place],
            extra[place],
            math.sqrt(usual[place] + QUIET),
        )
        kept, pushed = SURGE_KEPT * carry[place], push[place]
        lingering, passing = noise[place] * math.sqrt(LINGERING), noise[place] * math.sqrt(PASSING)
        for member in range(members):
            busy = PLACE_KEPT * agents[BUSY, place, member] + place_step * draws[1, place + 1, member]
            surge = kept * agents[SURGE, place, member] + pushed + lingering * shocks[place, member]
            moved = stays[member] * movers[place, member]
            arrivals = mean * (1 + town[member] + busy) + sunday_like[member] * on_sunday + more
            arrivals = max(arrivals + scale * (surge + passing * draws[2, place + 1, member]), -moved)
            still_here = staying_put * stays[member] * agents[PEOPLE, place, member]
            agents[COUNT, place, member] = arrivals + moved
            agents[PEOPLE, place, member] = still_here + moved + arrivals * arrivals_stay[member]
            agents[BUSY, place, member], agents[SURGE, place, member] = busy, surge
