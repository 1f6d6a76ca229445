"""What a calibration report shows of a city: maps, tables of cells, and the shadow prices' trace."""

from typing import Any

import numpy as np
import pandas as pd

from dust_engine.models.land_use.city import TRANSPORTABLE, City, Survey
from dust_engine.models.land_use.shadow_prices import TOLERANCE, ShadowFit
from dust_engine.models.land_use.solver import solve
from dust_engine.report import Plot, Series, Table, ZoneMap

Parts = list[Table | Plot | ZoneMap]


def of_parameters(survey: Survey, values: np.ndarray, corrected: np.ndarray | None) -> Parts:
    city, observed = survey.city, survey.observed
    solution = solve(city, city.coefficients_at(values[None]), prices=True)
    made, prices, lead = solution.production[0], solution.prices[0], _leading(survey)
    columns = {"observed": observed, "fitted": made, "price": prices}
    if corrected is not None:
        columns["corrected"] = np.full(made.shape, np.nan)
        columns["corrected"][~np.isnan(observed)] = corrected
    name, misses = city.sectors[lead], 100 * (observed / np.maximum(made, 1e-300) - 1)
    return [
        _map(city, f"Fitted production of {name}", made[lead], "Where the largest sector settles."),
        _map(city, f"Fitted price of {name}", prices[lead], "The cost of all that a unit of it consumes."),
        _map(
            city, f"Residual of {name}", misses[lead],
            "How far observed production lies above the fit, before any correction.", unit="%", signed=True,
        ),
        Table("Every sector and zone", "cells", _by_cell(city, city.cells, columns), "At the fitted values."),
    ]  # fmt: skip


def of_shadow_prices(
    survey: Survey, fit: ShadowFit, published: np.ndarray | None
) -> tuple[Parts, list[str], dict[str, Any]]:
    city, lead, rounds = survey.city, _leading(survey), len(fit.misses)
    shadow = fit.shadow[lead] - (fit.shadow[lead].mean() if city.kinds[lead] == TRANSPORTABLE else 0)
    columns = {"observed": survey.observed, "production": fit.production, "price": fit.prices}
    columns["shadow price"] = fit.shadow
    trace = Series("Worst cell", np.arange(1, rounds + 1), np.maximum(fit.misses, 1e-16), role="baseline")
    parts: Parts = [
        _map(
            city, f"Shadow price of {city.sectors[lead]}", shadow,
            "The traditional method's constants. Above zero, it must push production away.", signed=True,
        ),
        Plot(
            "Convergence of the shadow prices", "Round", "Relative miss", [trace],
            f"They move until every cell is within {TOLERANCE:.3%} of its observed production.", log_y=True,
        ),
        Table(
            "Shadow prices", "shadow-prices", _by_cell(city, city.cells, columns),
            "The base year, as the traditional method has it.",
        ),
    ]  # fmt: skip
    figures: dict[str, Any] = {"rounds": rounds, "damping": fit.damping, "worst_miss": float(fit.misses[-1])}
    if published is None or not (compared := published > 0).any():
        return parts, [], figures
    gaps = fit.prices / np.where(compared, published, np.nan) - 1
    rows = _by_cell(
        city, compared, {"DustLab": fit.prices, "TRANUS": published, "difference (%)": 100 * gaps}
    )
    parts.insert(
        0, Table("Prices beside TRANUS's own", "tranus-prices", rows, "After fitting shadow prices.")
    )
    low, high = float(np.nanmin(gaps)), float(np.nanmax(gaps))
    note = f"With shadow prices, prices lie from {low:+.1%} to {high:+.1%} of those in TRANUS's own result."
    if max(-low, high) > 0.01:
        note += (
            " Once production is met, a price depends on how far its inputs travel, so check that the result "
            "was made with this L1E file's dispersion parameters and logit scale."
        )
    return parts, [note], figures | {"tranus_price_gap": {"lowest": low, "highest": high}}


def _leading(survey: Survey) -> int:
    """The largest transportable sector that was observed, or else the largest."""
    totals = np.nansum(survey.observed, axis=1)
    moved = totals * (survey.city.kinds == TRANSPORTABLE)
    return int((moved if moved.any() else totals).argmax())


def _map(city: City, title: str, values: np.ndarray, explanation: str, **options: Any) -> ZoneMap:
    x, y = city.places.T
    return ZoneMap(title, x, y, values, city.zones, explanation=explanation, **options)


def _by_cell(city: City, cells: np.ndarray, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    sectors, zones = cells.nonzero()
    names = {"sector": np.array(city.sectors)[sectors], "zone": np.array(city.zones)[zones]}
    return pd.DataFrame(names | {key: values[cells] for key, values in columns.items()})
