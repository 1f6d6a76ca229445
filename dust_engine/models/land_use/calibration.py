"""The land-use model as a problem to screen and fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dust_engine.analysis import Progress
from dust_engine.calibration.problem import Baseline, Cells, NoConvergenceError, Parameter, Problem
from dust_engine.cores import CORES
from dust_engine.errors import InputError
from dust_engine.models.land_use import fit_parts, fitted, synthetic
from dust_engine.models.land_use.city import City, Region, Survey
from dust_engine.models.land_use.dynamics import LandUseDynamics
from dust_engine.models.land_use.shadow_prices import fit_shadow_prices
from dust_engine.models.land_use.solver import solve
from dust_engine.models.land_use.writing import as_zip
from dust_engine.randomness import generator, stream_key
from dust_engine.report import Plot, Table, ZoneMap

if TYPE_CHECKING:
    from dust_engine.scenario import Scenario

TRADITIONAL = "Traditional shadow prices"


@dataclass(kw_only=True)
class CityProblem(Problem):
    region: Region
    base: Survey
    later: list[Survey]
    files: Sequence[Path]

    def baseline(self, progress: Progress) -> Baseline:
        fit = fit_shadow_prices(self.base.city, self.base.observed, progress=progress)
        ahead = [
            solve(survey.city, fit.coefficients, shadow=fit.shadow).production[0][_counted(survey)]
            for survey in self.later
        ]
        shown = fit_parts.of_shadow_prices(self.base, fit, self.region.published_prices)
        return Baseline(
            TRADITIONAL, fit.production[_counted(self.base)], np.concatenate(ahead) if ahead else None, *shown
        )

    def explain_failure(self, values: np.ndarray) -> str:
        try:
            for survey in (self.base, *self.later):
                solve(survey.city, survey.city.coefficients_at(values[None]))
        except NoConvergenceError as cause:
            return str(cause)
        return super().explain_failure(values)

    def settings_for(self, values: np.ndarray) -> dict[str, Any]:
        if len(self.files) > 1:  # `model.tables` is one path
            return {}
        named = zip(self.parameters, values.tolist(), strict=True)
        tables = {"model.tables": str(self.files[0].resolve())} if self.files else {}
        return tables | {
            "model.fitted": fitted.as_text({one.name: value for one, value in named if value != one.nominal})
        }

    def parts_for(self, values: np.ndarray, corrected: np.ndarray | None) -> list[Table | Plot | ZoneMap]:
        return fit_parts.of_parameters(self.base, values, corrected)

    def files_for(self, values: np.ndarray) -> dict[str, bytes]:
        example = {} if self.truth is None else {"example-tables.zip": as_zip(self.region)}
        return example | {"fitted-tables.zip": as_zip(self.region, values)}


def pose(scenario: Scenario, files: Sequence[Path]) -> CityProblem:
    model, truth = scenario.model, None
    assert isinstance(model, LandUseDynamics)
    region = model.own_region(files)
    if region is None:
        region, truth = simulated_region(scenario)
        words = "The same city with half as many jobs again in the west, and travel 30% faster."
    surveys = [survey for survey in region.surveys if _counted(survey).any()]
    if not surveys:
        raise InputError("There is nothing to fit: the zone_sector table has no observed production.")
    base, later, threads = surveys[0], surveys[1:], scenario.run.threads or CORES
    if truth is None:
        words = (
            f"Production observed after the base year, {base.year}, with those years' jobs, rents and travel."
        )
    city, near = base.city, synthetic.features(base.city)
    notes = list(region.notes)
    if len(files) > 1:
        notes.append("To play the fitted city live, give its tables as one zip, folder or workbook.")
    if not city.placed:
        notes.append("The zones have no coordinates, so they are laid out by the travel between them.")
    return CityProblem(
        parameters=[
            Parameter(name, nominal, *span)
            for (name, span), nominal in zip(city.parameters.items(), city.nominal.tolist(), strict=True)
        ],
        fitting=_cells([base], near, threads), held_out=_cells(later, near, threads) if later else None,
        held_out_words=words if later else "", log_scale=True, truth=truth, notes=notes,
        baseline_name=TRADITIONAL, region=region, base=base, later=later, files=files,
    )  # fmt: skip


def simulated_region(scenario: Scenario) -> tuple[Region, np.ndarray]:
    """Surveys of the live twin's own truth, and its [parameter] values."""
    world, seed = scenario.truth, scenario.run.seed
    assert isinstance(world, LandUseDynamics)
    truth = world.truth(stream_key(seed, "truth")).shared[: len(world.base.parameters), 0]
    region = synthetic.surveyed(
        world.base, truth, world.survey_bias, world.survey_noise, generator(seed, "survey")
    )
    region.notes.append(
        f"Simulated data: synthetic city {world.city}, with a smooth bias of {world.survey_bias:.0%} that "
        f"the model cannot express, and noise of {world.survey_noise:.0%}."
    )
    return region, truth


def _counted(survey: Survey) -> np.ndarray:
    return ~np.isnan(survey.observed)


def _cells(surveys: list[Survey], near: np.ndarray, threads: int) -> Cells:
    sectors, zones = np.concatenate([np.argwhere(_counted(survey)) for survey in surveys]).T
    names = [
        name + f", {survey.year}" * (len(surveys) > 1)
        for survey in surveys
        for name in survey.city.cell_names(_counted(survey))
    ]
    wanted = [(survey.city, np.flatnonzero(_counted(survey))) for survey in surveys]
    observed = np.concatenate([survey.observed[_counted(survey)] for survey in surveys])
    return Cells(observed, partial(_predict, wanted, threads), names, near[zones], sectors)


def _predict(wanted: list[tuple[City, np.ndarray]], threads: int, values: np.ndarray) -> np.ndarray:
    numbers = wanted[0][0].coefficients_at(values)
    made = [
        solve(city, numbers, threads=threads, strict=False).production.reshape(len(values), -1).take(cells, 1)
        for city, cells in wanted
    ]
    return made[0] if len(made) == 1 else np.hstack(made)
