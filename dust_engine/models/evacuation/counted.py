"""Real shelter arrivals: their table, and the model that replays it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dust_engine.clock import Clock
from dust_engine.data.table_set import amounts, ids, matched, read_tables, refuse_duplicates
from dust_engine.data.wording import counted
from dust_engine.errors import InputError
from dust_engine.models.evacuation.dynamics import MOST_SHELTERS, UNIT, EvacuationDynamics
from dust_engine.models.evacuation.judge import AtHomeJudge
from dust_engine.models.evacuation.survey import Survey, unasked_survey
from dust_engine.models.evacuation.tables import ARRIVALS, SURVEY, survey_of
from dust_engine.models.evacuation.town import HOURS, Town
from dust_engine.randomness import generator
from dust_engine.recording import Recording
from dust_engine.scores import Judge
from dust_engine.sensor import Observation, Sighting
from dust_engine.state import State

HOUR = 3600
SURPRISE = 1.0  # standard deviations


@dataclass(frozen=True)
class Arrivals(Recording):
    """It opens at hour 0 with a count of 0 at every shelter, which starts the clock and names them all."""

    survey: Survey | None = field(default=None, kw_only=True)  # of the town's people, if one was given


def read_arrivals(files: Sequence[Path], people: int) -> Arrivals:
    optional = {name: replace(wanted, required=False) for name, wanted in SURVEY.items()}
    tables = read_tables(files, {"arrivals": ARRIVALS} | optional)
    table, survey, notes = tables["arrivals"], None, []
    if tables.keys() >= SURVEY.keys():
        survey = survey_of(tables)
        shelter, names = matched(table, "shelter", survey.shelters, tables["options"].name), survey.shelters
    else:
        shelter, names = pd.factorize(ids(table, "shelter"), sort=True)
        if len(tables) > 1:
            notes.append(
                f"The survey was not used: it lacks {', '.join(sorted(SURVEY.keys() - tables.keys()))}."
            )
    if len(names) > MOST_SHELTERS:
        raise InputError(f"There are {len(names):,} shelters, past the limit of {MOST_SHELTERS}.")
    hours, counts = amounts(table, "hour", whole=True), amounts(table, "count", whole=True, blanks=True)
    table.refuse("hour", hours > HOURS, f"is after the flood. Number the hours before it from 1 to {HOURS}.")
    table.cells["hour"] = hours.astype(int).astype(str)
    refuse_duplicates(table, "hour", "shelter")
    if not (read := ~np.isnan(counts)).any():
        raise InputError(f"{table.name} has no counts: every cell is blank.")
    if hours.min() == 0 and hours.max() < HOURS:
        hours = hours + 1
        notes.append(f"{table.name} counts its hours from 0, so each was read as an hour's start.")
    table.refuse(
        "count", (hours == 0) & (counts > 0), f"is at hour 0, and the table runs to {HOURS}: one too many."
    )
    read &= hours > 0
    if (total := counts[read].sum()) > people:
        raise InputError(
            f"{table.name} counts {total:,.0f} arrivals, and the town has {people:,} people. Set "
            "model.people "
            "to its population. Each count must be that hour's arrivals, and not the total so far."
        )
    times = np.append(np.zeros(len(names)), HOUR * hours[read])
    shelter, counts = (
        np.append(np.arange(len(names)), shelter[read]),
        np.append(np.zeros(len(names)), counts[read]),
    )
    order = np.lexsort((shelter, times))
    summary = f"{table.name}: {total:,.0f} arrivals at {counted(len(names), 'shelter')}."
    return Arrivals(
        times[order], shelter[order], counts[order, None], names, (summary, *notes, *tables.notes),
        clock=Clock(per_second=1 / HOUR), columns=table.understood({"hour": "h", "count": UNIT}),
        survey=survey,
    )  # fmt: skip


class CountedEvacuation(EvacuationDynamics):
    """It keeps the shelters' names and the survey, and none of the counts."""

    time_unit = "s"

    def __init__(self, arrivals: Arrivals, **settings: Any) -> None:
        super().__init__(**settings)
        self._names, self._survey = arrivals.labels, arrivals.survey

    @property
    def tick_length(self) -> float:
        return HOUR

    @property
    def slots(self) -> int:
        return 0

    @cached_property
    def town(self) -> Town:
        if self._survey:
            return Town(self._survey, self.behaviour)
        made_up = unasked_survey(2000, len(self._names), generator("town"))
        return Town(replace(made_up, shelters=self._names), self.behaviour, len(self._names) / 2)

    @property
    def remarks(self) -> tuple[str, ...]:
        like = "like those in the survey" if self._survey else "made up, since no survey was given"
        return (
            f"The forecast assumes {self.people:,} people (model.people), who are {like}. They choose by the "
            "scenario's coefficients; `dustlab calibrate evacuation` fits those to a survey.",
        )

    def admit(
        self, state: State, slots: np.ndarray, values: np.ndarray, noise: float, rng: np.random.Generator
    ) -> None:
        state["appeal"][slots] = self.appeal_spread * rng.standard_normal((len(slots), state.members))

    def notice(self, state: State, observation: Observation, rng: np.random.Generator) -> None:
        """Rushes and lulls are heavy-tailed, so what is far from the forecast is put down to one.

        Otherwise a quiet first day would be taken for a town that will never leave.
        """
        if not (self.surge_spread and isinstance(observation, Sighting)):
            return
        logs = np.log1p(state["count"][observation.slots].sum(axis=0))
        mean = logs @ state.weights
        usual = SURPRISE * np.sqrt((logs - mean) ** 2 @ state.weights)
        miss = np.log1p(observation.values.sum()) - mean
        excess = miss - np.clip(miss, -usual, usual)
        state["surge"][:] += excess
        state["sheltered"][:] += np.expm1(excess) * state["count"]
        state["count"][:] *= np.exp(excess)

    def judges(self, recording: Recording | None) -> list[Judge]:
        """Only a table with every shelter's every hour says how many stayed."""
        assert recording
        whole = len(recording.times) == (HOURS + 1) * len(self._names)
        return [AtHomeJudge(self, self.people - float(recording.values.sum()))] if whole else []
