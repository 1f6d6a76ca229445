"""From a reader's arrays to a city that the solver can trust, or the inconsistency by name."""

from dataclasses import replace

import numpy as np

from dust_engine.data.wording import counted, listed, quoted
from dust_engine.errors import InputError
from dust_engine.models.land_use.city import (
    EXOGENOUS,
    FLOORSPACE,
    TRANSPORTABLE,
    City,
    Region,
    Survey,
    as_word,
)
from dust_engine.models.land_use.solver import spectral_radius

MOST_ZONES, MOST_SECTORS, MOST_YEARS = 1_000, 100, 200
MOST_TRIPS = 50_000_000  # pairs of zones, over transportable sectors and years of travel


def inconsistent(cause: str) -> InputError:
    return InputError(f"Inconsistent tables: {cause}")


def check_size(zones: int, sectors: int, matrices: int = 1) -> None:
    for count, most, what in (zones, MOST_ZONES, "zones"), (sectors, MOST_SECTORS, "sectors"):
        if count > most:
            raise InputError(f"The city has {count:,} {what}, past the limit of {most:,}. Merge some.")
    if matrices * zones**2 > MOST_TRIPS:
        raise InputError(
            f"{matrices:,} travel matrices of {zones:,} zones are past the limit of {MOST_TRIPS:,} trips."
        )


def in_groups(demands: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Demands with substitutes side by side, as the kernel wants them, and their [role, demand] terms."""
    order = np.lexsort((demands[:, 2], demands[:, 0]))
    return demands[order].astype(np.int64), terms[:, order].ravel()


def layout(disutility: np.ndarray) -> np.ndarray:
    """[zone, (x, y)] for zones with no coordinates: classical scaling of the travel between them."""
    apart = (disutility + disutility.mT).mean(axis=0) / 2
    squares = (apart * ~np.eye(len(apart), dtype=bool)) ** 2
    squares = squares - squares.mean(axis=0)
    strengths, axes = np.linalg.eigh(-(squares - squares.mean(axis=1, keepdims=True)) / 2)
    places = (axes * np.sqrt(np.maximum(strengths, 0)))[:, ::-1][:, :2]
    places = places * np.where(places[0] > 0, -1, 1)  # an eigenvector's sign is arbitrary
    return np.pad(places, ((0, 0), (0, 2 - places.shape[1])))


def checked(region: Region) -> Region:
    """With zeros, which have no logarithm, masked."""
    _check_sectors(region.city)
    surveys, zeros = [], 0
    for survey in region.surveys:
        _check_year(survey, f" in {survey.year}" * (len(region.surveys) > 1))
        zeros += int(((survey.observed == 0) & survey.city.cells).sum())
        surveys.append(survey._replace(observed=np.where(survey.observed > 0, survey.observed, np.nan)))
    left_out = f"Left out {counted(zeros, 'observed zero')}: the model always places some production there."
    return replace(region, surveys=surveys, notes=region.notes + [left_out] * bool(zeros))


def _check_sectors(city: City) -> None:
    if len({as_word(sector) for sector in city.sectors}) < len(city.sectors):
        raise inconsistent("two sectors have the same name but for spaces or punctuation. Rename one.")
    for (consumer, used, group), span in zip(city.demands, city.part("span"), strict=True):
        pair = f"{quoted(city.sectors[consumer])} consumes {quoted(city.sectors[used])}"
        if city.kinds[used] == EXOGENOUS:
            raise inconsistent(f"{pair}, which is exogenous. An input must be transportable or floorspace.")
        if city.kinds[consumer] == FLOORSPACE:
            raise inconsistent(f"{pair}, but floorspace has a given rent and consumes nothing.")
        if city.kinds[used] == TRANSPORTABLE and (span > 0 or group >= 0):
            raise inconsistent(f"{pair} elastically or as a substitute, which only floorspace can be.")
    if (radius := spectral_radius(city)) >= 1:
        raise inconsistent(
            "the transportable sectors demand more of each other than they produce (spectral radius "
            f"{radius:.3f}, which must be below 1). Lower their demand for each other."
        )


def _check_year(survey: Survey, when: str) -> None:
    city = survey.city
    if not (city.exogenous.any() or city.exogenous_demand.any()):
        raise inconsistent(f"there is no exogenous production or demand{when}, so the city is empty.")
    if not city.cells.any():
        raise inconsistent(f"no sector that is present{when} demands anything.")
    for sector in ((city.kinds == TRANSPORTABLE) & ~(city.attractor > 0).any(axis=1)).nonzero()[0]:
        raise inconsistent(f"{quoted(city.sectors[sector])} has an attractor of 0 in every zone{when}.")
    present = city.cells | (city.exogenous > 0)
    for group in np.unique(city.demands[city.demands[:, 2] >= 0, 2]):
        consumers, inputs, _ = city.demands[city.demands[:, 2] == group].T
        for zone in (present[consumers[0]] & ~(city.attractor[inputs] > 0).any(axis=0)).nonzero()[0]:
            raise inconsistent(
                f"{quoted(city.sectors[consumers[0]])} can settle in zone {quoted(city.zones[zone])}{when}, "
                "where each of its substitutes has an attractor of 0."
            )
    if (stray := (survey.observed > 0) & ~city.cells).any():
        raise inconsistent(
            f"production is observed{when} for {listed(city.cell_names(stray))}, where the model can place "
            "none: the sector is exogenous, nothing demands it there, or its attractor is 0."
        )
    if city.supply is not None and (short := (city.supply == 0) & city.cells).any():
        raise inconsistent(
            f"there is no supply{when} of {listed(city.cell_names(short))}, yet it is in demand there. "
            "Give it, or those who need it, an attractor of 0."
        )
