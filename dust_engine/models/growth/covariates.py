"""Telling a covariate, which describes a place, from an identifier, which only names it."""

import re

import numpy as np

from dust_engine.data.table import Table
from dust_engine.data.table_set import amounts
from dust_engine.errors import InputError

WHY_NOT = "A constant for each place hides the model's errors and cannot respond to a policy."
_PLACE = (
    "block|blockgroup|bg|tract|zone|taz|count(?:y|ie)|state|cit(?:y|ie)|town|place|district|region|ward|"
    "borough|municipalit(?:y|ie)|neighbou?rhood|parcel|zip|zcta|puma|[lm]soa|lad|msa|cbsa"
)
_NAMES_A_PLACE = re.compile(
    rf"(?:(?:n|num|is|in|dummy) )?(?:{_PLACE})s? ?(?:id|code|no|num|number|name|fp|ce|dummy)? ?\d*"
    r"|(?:.* )?(?:id|code|fips|geoid|gisjoin|postcode|objectid|fid) ?\d*|index|unnamed.*"
)
KM_PER_DEGREE = 111.2


def names_a_place(heading: str) -> bool:
    return bool(_NAMES_A_PLACE.fullmatch(" ".join(re.findall(r"[^\W_]+", heading.casefold()))))


def covariate(table: Table, key: str, groups: np.ndarray, blanks: bool = False) -> np.ndarray | None:
    """[row] a column's numbers, or None if it identifies places. `groups` is [row] its tract or zone."""
    if names_a_place(table.headings[key]):
        return None
    try:
        values = amounts(table, key, signed=True, blanks=blanks)
    except InputError:
        words = table.text(key).categories
        if len(words) and words.str.contains(r"[^\W\d_]").mean() > 0.8:
            return None
        raise
    levels, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(levels) == 2 and len(np.unique(groups[inverse == counts.argmin()])) == 1:
        return None  # a dummy for one place
    places = len(np.unique(groups))
    return None if len(levels) in (places, len(values)) and len(levels) > 9 and _run_on(levels) else values


def _run_on(levels: np.ndarray) -> bool:
    """Whether they only number the places."""
    return bool((np.diff(levels) == 1).all())


def flattened(places: np.ndarray, degrees: bool, like: np.ndarray | None = None) -> np.ndarray:
    """[place, (x, y)] in which distances are true: km, if given as longitude and latitude."""
    if not degrees:
        return places
    latitude = np.nanmean((places if like is None else like)[:, 1])
    return KM_PER_DEGREE * places * (np.cos(np.radians(latitude)), 1)
