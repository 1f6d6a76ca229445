"""What a study scores: one meaning in every cell, with the baselines that share its cases."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dust_engine.errors import InputError
from dust_engine.scenario import Scenario
from dust_engine.scores import Score, TwinJudge
from dust_engine.settings import suggest
from dust_engine.studies.judges import LastReadingJudge
from dust_engine.twin import Twin

USUAL = "error.analysis"
ANY_SENSOR = "crowd.occupancy.analysis"  # tracks, detections and counts of a crowd can all be scored by it


class Measure(NamedTuple):
    name: str
    title: str
    unit: str
    beside: dict[str, str]  # the names of other scores, by their column in a study's table

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


class _Unstarted(Twin):
    """Enough of a twin to say how it would be scored. Drawing its truth might have to compile."""

    def __init__(self, scenario: Scenario) -> None:
        self.model = scenario.model
        self.retune(scenario)


def twin_scores(scenario: Scenario) -> dict[str, Score]:
    judges = _Unstarted(scenario).judges()
    if any(isinstance(judge, TwinJudge) for judge in judges):
        judges.append(LastReadingJudge(scenario.model))
    return {name: score for judge in judges for name, score in judge.scores.items()}


def shared_measure(name: str, cells: Sequence[Mapping[str, Score]], replay: bool) -> Measure:
    """`cells` holds each cell's scores. Refuse one that some lack, or that means different things."""
    known = {other: score for scores in cells for other, score in scores.items() if score.unit != "%"}
    if name not in known:
        raise InputError(f"The score cannot be {name!r}. {suggest(name, known)}")
    meanings = {scores.get(name) for scores in cells}
    if len(meanings) > 1:
        said = sorted(f"{one.title.lower()} ({one.unit})" if one else "nothing" for one in meanings)
        shared = [other for other in known if len({scores.get(other) for scores in cells}) == 1]
        advice = f" They share: {', '.join(shared)}." if shared else ""
        raise InputError(
            f"Cells cannot be compared by {name}: it is {' in some, and '.join(said)} in others.{advice}"
        )
    group, _, stage = name.rpartition(".")
    beside = {"no_data": f"{name}_free_run"}
    if stage in ("analysis", "forecast"):
        rows = "_withheld" if replay and name == USUAL else ""
        beside = {"no_data": f"{group}.free_run{rows}", "data_alone": f"{group}.observations{rows}"}
    if stage == "analysis" and not replay:
        beside |= {"error_observed": f"{group}.analysis_observed", "error_before": f"{group}.forecast"}
    if stage == "forecast" and not replay:
        del beside["data_alone"]  # it has seen the reading that a forecast has not
        if group in ("error", "last_reading"):
            beside |= {"data_alone": "last_reading.observations", "error_observed": "last_reading.forecast"}
    if name == USUAL and replay:
        beside["error_same_rows"] = "same_rows.analysis"
    beside = {column: other for column, other in beside.items() if other in known}
    return Measure(name, known[name].title, known[name].unit, beside)
