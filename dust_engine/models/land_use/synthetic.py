"""A made-up city on a square grid, and surveys of it that the model cannot fit exactly."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

from dust_engine.models.land_use.city import EXOGENOUS, FLOORSPACE, TRANSPORTABLE, City, Region, Survey
from dust_engine.models.land_use.solver import solve
from dust_engine.randomness import generator

SPACING, OWN_ZONE, DISUTILITY_A_KM = 3.0, 1.0, 0.15
HOUSEHOLDS, HOUSING = ("H1", "H2", "H3", "H4"), ("flat", "terrace", "detached")
SECTORS = ("industry", "government", "retail", "services", *HOUSEHOLDS, *HOUSING, "commercial")
BETA = (0, 0, 2, 1.5, 1.6, 1.4, 1.2, 1, 0, 0, 0, 0)
HOUSEHOLDS_A_JOB = {
    "industry": (0.3, 0.25, 0.15, 0.05),
    "government": (0.1, 0.2, 0.25, 0.2),
    "retail": (0.35, 0.25, 0.1, 0.05),
    "services": (0.1, 0.2, 0.25, 0.2),
}
JOBS_A_HOUSEHOLD = {"retail": (0.2, 0.25, 0.3, 0.35), "services": (0.2, 0.3, 0.4, 0.5)}
SPACE_A_JOB = {"industry": 0.3, "government": 0.15, "retail": 0.2, "services": 0.15}
HOME_SIZES, HOME_PENALTIES = (0.4, 0.55, 0.7), (1, 0.8, 0.6)  # by type of housing
HOUSEHOLD_SIZES, HOUSEHOLD_THRIFT = (0.8, 1, 1.2, 1.4), (1, 0.8, 0.6, 0.4)
BIAS_LENGTH = 1.5
LATER_JOBS, LATER_TRAVEL, YEARS = 1.5, 0.7, (2020, 2030)


@lru_cache(maxsize=8)
def synthetic_city(number: int = 1, side: int = 5) -> City:
    steps = SPACING * (np.arange(side) - (side - 1) / 2)
    places = np.column_stack([np.tile(steps, side), steps[::-1].repeat(side)])
    zones = tuple(f"{chr(ord('A') + column)}{row + 1}" for row in range(side) for column in range(side))
    scale = side / 5  # a larger city has the same shape and density
    to_centre, to_works = np.hypot(*places.T) / scale, np.hypot(*(places / scale - (3, -3)).T)
    kinds = np.repeat([EXOGENOUS, TRANSPORTABLE, FLOORSPACE], [2, 6, 4])
    luck = np.exp(0.25 * generator("synthetic city", number).standard_normal((3, len(SECTORS), len(zones))))
    exogenous = np.zeros(luck[0].shape)
    for sector, (total, falls) in enumerate([(12_000, to_works / 4), (8_000, to_centre / 3)]):
        weights = luck[0, sector] * np.exp(-falls)
        exogenous[sector] = total * scale**2 * weights / weights.sum()
    disutility = DISUTILITY_A_KM * np.maximum(cdist(places, places), OWN_ZONE)[None]
    demands = np.array(_demands())
    sigma = [2.0 * (sector in HOUSEHOLDS) for sector in SECTORS]
    coefficients = np.concatenate(
        [BETA, kinds == TRANSPORTABLE, np.ones(len(SECTORS)), sigma, *demands.T[3:]]
    )
    built = (kinds == FLOORSPACE)[:, None]
    city = City(
        zones, places, SECTORS, kinds, demands[:, :3].astype(np.int64), coefficients, exogenous,
        exogenous_demand=np.zeros(exogenous.shape), rent=built * (0.6 + np.exp(-to_centre / 4)) * luck[1],
        attractor=luck[2], value_added=0.2 * ~built * np.ones(len(zones)), disutility=disutility,
        cost=0.5 * disutility, matrices=np.zeros(len(SECTORS), np.int64),
    )  # fmt: skip
    known = ("alpha.retail", "alpha.services")
    return replace(city, ranges={name: span for name, span in city.parameters.items() if name not in known})


def surveyed(city: City, truth: np.ndarray, bias: float, noise: float, rng: np.random.Generator) -> Region:
    """Counts now and in the held-out future, with the same bias in both. `truth` is [parameter]."""
    lasting, surveys = smooth_bias(city, bias, rng), []
    for year, then in zip(YEARS, (city, later(city)), strict=True):
        exact = solve(then, then.coefficients_at(truth[None])).production[0]
        counted = exact * np.exp(lasting + noise * rng.standard_normal(exact.shape))
        surveys.append(Survey(year, then, np.where(then.cells, counted, np.nan)))
    return Region(surveys, [])


def later(city: City) -> City:
    """The held-out future: more jobs in the west, and faster travel."""
    west = city.places[:, 0] < np.median(city.places[:, 0])
    exogenous = city.exogenous * np.where(west, LATER_JOBS, 1)
    return replace(city, exogenous=exogenous, disutility=LATER_TRAVEL * city.disutility)


def features(city: City) -> np.ndarray:
    """[zone, feature] standardised x, y and log jobs: zones that are near in these err alike."""
    jobs = city.exogenous.sum(axis=0)
    fewest = jobs[jobs > 0].min() if jobs.any() else 1
    raw = np.column_stack([city.places, np.log(np.maximum(jobs, fewest))])
    return (raw - raw.mean(axis=0)) / np.where(np.ptp(raw, axis=0) > 0, raw.std(axis=0), 1)


def smooth_bias(city: City, size: float, rng: np.random.Generator) -> np.ndarray:
    """[sector, zone] a lasting error in log production, from a Gaussian process."""
    near = features(city)
    covariance = np.exp(-cdist(near, near, "sqeuclidean") / (2 * BIAS_LENGTH**2)) + 1e-9 * np.eye(len(near))
    return size * rng.standard_normal(city.exogenous.shape) @ np.linalg.cholesky(covariance).T


def _demands() -> list[tuple[float, ...]]:
    """Rows of consumer, input, group, min, span, delta and omega."""
    at = SECTORS.index
    rows: list[tuple[float, ...]] = []
    for job, amounts in HOUSEHOLDS_A_JOB.items():
        rows += [(at(job), at(home), -1, one, 0, 0, 1) for home, one in zip(HOUSEHOLDS, amounts, strict=True)]
        rows.append((at(job), at("commercial"), -1, SPACE_A_JOB[job], SPACE_A_JOB[job], 0.7, 1))
    for group, home in enumerate(HOUSEHOLDS):
        rows += [
            (at(home), at(job), -1, amounts[group], 0, 0, 1) for job, amounts in JOBS_A_HOUSEHOLD.items()
        ]
        for housing, size, penalty in zip(HOUSING, HOME_SIZES, HOME_PENALTIES, strict=True):
            least = size * HOUSEHOLD_SIZES[group]
            rows.append((at(home), at(housing), group, least, least, HOUSEHOLD_THRIFT[group], penalty))
    return rows
