"""Which scores may be compared: those of the same cases."""

from typing import NamedTuple

from dust_engine.experiment import Experiment


class Contest(NamedTuple):
    """Scores by their dotted names. Any that the experiment lacks are left out."""

    cases: str  # what all of them are measured on
    filter: str
    free: str = ""  # the model with no data
    data: str = ""  # data alone
    baseline: str = ""  # a model's own yardstick
    baseline_label: str = "Baseline"
    spread: str = ""  # the error that the filter expects of itself
    before: str = ""  # the filter's error just before each update


def usual_contests(experiment: Experiment) -> list[Contest]:
    if experiment.scenario.files:
        return [
            Contest(
                "the next reading", "error.forecast", "error.free_run", "error.observations",
                "error.baseline", spread="spread",
            ),
            Contest(
                "withheld rows", "error.analysis", "error.free_run_withheld", "error.observations_withheld"
            ),
        ]  # fmt: skip
    agents = experiment.model.agent_words[1]
    return [
        Contest(
            f"all {agents}", "error.analysis", "error.free_run", spread="spread", before="error.forecast"
        ),
        Contest(f"observed {agents}", "error.analysis_observed", data="error.observations"),
    ]
