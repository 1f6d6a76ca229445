"""A city as the tables that `tables.py` reads."""

import io
import zipfile

import numpy as np
import pandas as pd

from dust_engine.models.land_use.city import (
    FLOORSPACE,
    KINDS,
    OF_DEMANDS,
    OF_SECTORS,
    TRANSPORTABLE,
    Region,
    Survey,
)
from dust_engine.report_text import table_csv


def as_tables(region: Region, values: np.ndarray | None = None) -> dict[str, pd.DataFrame]:
    """With [parameter] `values` in place of the nominal ones."""
    city = region.city
    numbers = city.coefficients if values is None else city.coefficients_at(values[None])[0]
    sectors, (consumers, inputs, groups) = np.array(city.sectors), city.demands.T
    places = dict(zip("xy", city.places.T, strict=True)) if city.placed else {"name": city.zones}
    tables: dict[str, dict] = {
        "zones": {"zone": city.zones, **places},
        "sectors": {"sector": sectors, "kind": np.array(KINDS)[city.kinds]}
        | {role: city.part(role, numbers) for role in OF_SECTORS},
        "demand": {"consumer": sectors[consumers], "input": sectors[inputs]}
        | {role: city.part(role, numbers) for role in OF_DEMANDS}
        | {"substitute_group": [f"group {group + 1}" * int(group >= 0) for group in groups]},
        "uncertain": {"parameter": list(city.parameters), "low": city.bounds[0], "high": city.bounds[1]},
    }
    before = [None, *region.surveys]
    moved = [
        now for now, then in zip(region.surveys, before, strict=False) if not then or _retimed(now, then)
    ]
    return {name: pd.DataFrame(columns) for name, columns in tables.items()} | {
        "zone_sector": pd.concat(map(_zone_sector, region.surveys), ignore_index=True).dropna(
            axis=1, how="all"
        ),
        "travel": pd.concat(map(_travel, moved), ignore_index=True),
    }


def as_zip(region: Region, values: np.ndarray | None = None) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, rows in as_tables(region, values).items():
            archive.writestr(zipfile.ZipInfo(f"{name}.csv"), table_csv(rows), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _retimed(now: Survey, then: Survey) -> bool:
    return bool(
        (now.city.disutility != then.city.disutility).any() or (now.city.cost != then.city.cost).any()
    )


def _zone_sector(survey: Survey) -> pd.DataFrame:
    city = survey.city
    built = (city.kinds == FLOORSPACE)[:, None]
    columns = {
        "exogenous": city.exogenous,
        "observed": survey.observed,
        "rent": np.where(built, city.rent, np.nan),
        "attractor": city.attractor,
        "value_added": city.value_added,
        "exogenous_demand": city.exogenous_demand,
    } | ({} if city.supply is None else {"supply": city.supply})
    cells = {
        "zone": np.tile(city.zones, len(city.sectors)),
        "sector": np.repeat(city.sectors, len(city.zones)),
    }
    return pd.DataFrame(cells | {"year": survey.year} | {key: one.ravel() for key, one in columns.items()})


def _travel(survey: Survey) -> pd.DataFrame:
    city, count = survey.city, len(survey.city.zones)
    owners = [0] if len(city.disutility) == 1 else (city.kinds == TRANSPORTABLE).nonzero()[0].tolist()
    rows = {
        "origin": np.tile(np.repeat(city.zones, count), len(owners)),
        "destination": np.tile(city.zones, count * len(owners)),
        "year": survey.year,
        "disutility": city.disutility[city.matrices[owners]].ravel(),
        "cost": city.cost[city.matrices[owners]].ravel(),
    }
    if len(city.disutility) > 1:
        rows["sector"] = np.array(city.sectors)[owners].repeat(count**2)
    return pd.DataFrame(rows)
