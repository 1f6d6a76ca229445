"""From a scenario, files and the parameters that a person named, to a search."""

import math
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from dust_engine.calibration.free_runs import twin_problem
from dust_engine.calibration.from_settings import Ranges, Tunable
from dust_engine.calibration.problem import Calibratable, Problem, SelfCalibrating
from dust_engine.calibration.readings_file import readings_problem
from dust_engine.calibration.replays import replay_problem
from dust_engine.calibration.search import Search
from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.scenario import Scenario
from dust_engine.settings import suggest

FILES_HELP = "Tracks, counts or bus positions as for a replay; the model's own tables; or time, id and value."
PARAMETERS_HELP = "Which parameters, as 'a, b' or with ranges, 'a=1:3'. Empty takes the model's usual ones."


def replays(model: type) -> bool:
    """Whether files are read as a replay reads them."""
    own = hasattr(model, "calibration_problem") or hasattr(model, "calibration_report")
    return not own and getattr(model, "read", Model.read) is not Model.read


def pose(scenario: Scenario, files: Sequence[Path], typed: str = "") -> Search:
    model, named = scenario.model, parse(typed)
    if isinstance(model, Calibratable):
        return _narrowed(model.calibration_problem(scenario, files or scenario.files), named)
    if isinstance(model, SelfCalibrating):
        raise InputError(
            "This model has an estimator of its own, which gives standard errors, and no ranges to screen. "
            "Use calibrate."
        )
    if scenario.files:
        problem = replay_problem(scenario, named)
    elif files:
        problem = readings_problem(Tunable(scenario, named), files)
    else:
        problem = twin_problem(Tunable(scenario, named))
    problem.from_files = bool(files or scenario.files)
    return _narrowed(problem, named)


def as_read(scenario: Scenario, files: Sequence[Path]) -> Scenario:
    """The scenario that replays the files, if its model can, keeping what was changed from its preset."""
    if not files or tuple(files) == scenario.files or not replays(type(scenario.model)):
        return scenario
    name = scenario.names["model"]
    usual = Scenario.load(name, data=scenario.files).values
    changed = {key: value for key, value in scenario.values.items() if usual.get(key) != value}
    return Scenario.load(name, changed, files)


def parse(typed: str) -> Ranges:
    named: dict[str, tuple[float, float] | None] = {}
    for entry in filter(None, map(str.strip, typed.split(","))):
        name, ranged, span = (part.strip() for part in entry.partition("="))
        try:
            low, high = map(float, span.split(":")) if ranged else (0, 1)
        except ValueError:
            low = high = math.nan
        if not -math.inf < low < high < math.inf:
            raise InputError(f"parameters: {entry[:60]!r} must be name=low:high, with low below high.")
        named[name.removeprefix("model.")] = (low, high) if ranged else None
    return named


def spelled(search: Search, places: Sequence[int], typed: str) -> str:
    """Some of a search's parameters as a person would type them, with any range that they gave."""
    ranged = [pattern for pattern, span in parse(typed).items() if span]
    return ",".join(
        f"{name}={low!r}:{high!r}" if any(_matches(name, pattern) for pattern in ranged) else name
        for name, _, low, high, _ in (search.parameters[place] for place in places)
    )


def _narrowed(problem: Problem, named: Ranges) -> Search:
    parameters, chosen = list(problem.parameters), set()
    names = [parameter.name for parameter in parameters]
    for pattern, span in named.items():
        if not (places := [place for place, name in enumerate(names) if _matches(name, pattern)]):
            raise InputError(f"There is no parameter called {pattern[:60]}. {suggest(pattern, names)}")
        chosen.update(places)
        for place in places if span else ():
            parameters[place] = parameters[place]._replace(low=span[0], high=span[1])  # type: ignore[index]
    problem.parameters = parameters
    free = [
        place
        for place in sorted(chosen or range(len(names)))
        if parameters[place].low < parameters[place].high
    ]
    if not free:
        raise InputError("No parameter has a range to search. Give one, as in name=low:high.")
    return Search(problem, free)


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or ("*" in pattern and fnmatchcase(name, pattern.replace("[", "[[]")))
