"""A scenario's survey, the person's own or a simulated one, and its fit."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from dust_engine.analysis import Progress
from dust_engine.models.evacuation.estimation import Estimate, estimate_classes
from dust_engine.models.evacuation.survey import Survey, simulated_survey
from dust_engine.models.evacuation.tables import read_survey, survey_tables
from dust_engine.models.evacuation.town import HOURS
from dust_engine.randomness import generator, stream_key

if TYPE_CHECKING:
    from dust_engine.scenario import Scenario

CAUTION = (
    "These are stated intentions, not behaviour. Where people chose whether to take a drill, its effect is "
    "not evidence of cause. Waves are taken to be equally far apart."
)


class Fitted(NamedTuple):
    survey: Survey
    best: Estimate
    tried: list[Estimate]  # from one class upwards
    notes: list[str]


def fit_survey(scenario: Scenario, files: Sequence[Path], progress: Progress) -> Fitted:
    model: Any = scenario.model
    world: Any = scenario.truth
    progress(0, 1, "Reading the survey")
    if files:
        survey = read_survey(files)
        notes = list(survey.notes)
    else:
        rng = generator(scenario.run.seed, "survey")
        survey = simulated_survey(world.behaviour, world.respondents, rng, world.shelters)
        notes = ["The survey is simulated. Its tables are among the files, as a pattern for your own."]
    discount = None if model.fit_discount else model.discount
    best, tried = estimate_classes(survey, discount, model.fit_classes, scenario.run.seed, progress)
    return Fitted(survey, best, tried, [*best.fit.warnings, *notes])


def example_files(scenario: Scenario, survey: Survey) -> dict[str, bytes]:
    """A simulated survey's tables, and the arrivals of the scenario's own twin."""
    world: Any = scenario.truth
    truth, counts = world.truth(stream_key(scenario.run.seed, "truth")), []
    for hour in range(1, HOURS + 1):
        world.step(truth, hour)
        counts.append(truth["count"][:, 0].astype(int))
    hours, shelters = np.indices(np.shape(counts)).reshape(2, -1)
    arrivals = pd.DataFrame(
        {"hour": hours + 1, "shelter": survey.shelters[shelters], "count": np.ravel(counts)}
    )
    tables = survey_tables(survey) | {"arrivals": arrivals}
    return {f"{name}.csv": rows.to_csv(index=False).encode() for name, rows in tables.items()}
