"""A made-up town centre for twins: its places, and when people come to each."""

from typing import NamedTuple

import numpy as np

from dust_engine.models.footfall.kernel import DAY_STARTS

WEEK = 168
WALK = 250.0  # metres over which a place's pull falls by a factor of e
WORK, SHOPS, NIGHT = range(3)
# name, metres east and north, arrivals in the busiest hour, and what draws them
NAMED = (
    ("Market Square", 0, 0, 1500, SHOPS),
    ("Station", -330, -270, 1600, WORK),
    ("High Street", 20, 170, 1300, SHOPS),
    ("Riverside", 130, -290, 700, NIGHT),
    ("Bus Station", 400, -30, 900, WORK),
    ("Arcade", 200, 90, 900, SHOPS),
    ("Town Hall", -270, 150, 600, WORK),
    ("Theatre", 260, 290, 600, NIGHT),
    ("Bridge Street", -110, -170, 800, SHOPS),
    ("College", -170, 330, 700, WORK),
    ("Old Quarter", 290, -180, 600, NIGHT),
    ("Library", -390, -20, 400, SHOPS),
)
# For each draw: peaks as (hour, width in hours, height), and their strength from Monday to Sunday.
RHYTHMS = {
    WORK: (((8, 1.1, 1), (12.5, 2.2, 0.45), (17, 1.4, 0.85)), (1, 1, 1, 1, 0.95, 0.5, 0.3)),
    SHOPS: (((12.5, 2.2, 0.8), (16, 2.2, 0.45)), (0.75, 0.75, 0.8, 0.85, 0.95, 1.25, 0.7)),
    NIGHT: (((13, 2, 0.35), (19.5, 2.2, 0.8)), (0.5, 0.55, 0.65, 0.8, 1.2, 1.3, 0.5)),
}


class Town(NamedTuple):
    names: list[str]
    places: np.ndarray  # [place, 2] metres east and north
    arrivals: np.ndarray  # [hour of the week from Monday 00:00, place]


def made_up_town(size: int) -> Town:
    rows = list(NAMED[:size])
    for place in range(len(rows), size):  # further streets spiral outwards, evenly spaced
        radius, angle = 135 * np.sqrt(place + 1), 2.39996 * place
        rows.append((f"Street {place + 1}", radius * np.cos(angle), radius * np.sin(angle), 500, place % 3))
    names, east, north, peaks, draws = zip(*rows, strict=True)
    rhythms = np.array([weekly_rhythm(draw) for draw in RHYTHMS])
    return Town(
        list(names), np.column_stack([east, north]).astype(float), rhythms[list(draws)].T.copy() * peaks
    )


def weekly_rhythm(draw: int) -> np.ndarray:
    """[hour of the week] about 1 at its busiest."""
    peaks, days = RHYTHMS[draw]
    hours = np.arange(24) + DAY_STARTS
    day = 0.02 + sum(height * np.exp(-0.5 * ((hours - hour) / width) ** 2) for hour, width, height in peaks)
    return np.roll(np.outer(days, day).ravel(), DAY_STARTS)


def nearness(places: np.ndarray) -> np.ndarray:
    """[to, from] how readily people walk between two places. One with no coordinates is a short walk away."""
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    return (np.exp(-np.nan_to_num(distances, nan=WALK) / WALK) + 1e-9) * (1 - np.eye(len(places)))
