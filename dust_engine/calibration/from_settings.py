"""A model's settings as parameters, for models that pose no problem of their own.

A model may say which to fit, and over what ranges, in the class attributes `fit_ranges` and, with a file,
`replay_fit_ranges`. Otherwise they are its `estimable` settings, or all its numbers that are not `fixed`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import param

from dust_engine.analysis import Progress
from dust_engine.calibration.problem import Baseline, Parameter, Problem
from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.randomness import generator
from dust_engine.scenario import Scenario
from dust_engine.settings import suggest

Ranges = Mapping[str, tuple[float, float] | None]
USUAL_REACH = 0.4  # a range goes this share of a setting's value either side of it
HIDDEN = (0.15, 0.85)  # the part of its range from which a hidden truth is drawn


class Tunable:
    """A scenario with some numbers left open."""

    def __init__(self, scenario: Scenario, named: Ranges, sections: Sequence[str] = ("model",)) -> None:
        self.scenario = scenario
        usual = _usual_ranges(scenario.model, bool(scenario.files))
        self.usual = [name for name in usual if _key(name).partition(".")[0] in sections]
        ranges = {name: usual[name] for name in self.usual}
        ranges |= {name: given or usual.get(name) for name, given in named.items()}
        self.parameters = [self._parameter(name, span, sections) for name, span in ranges.items()]
        if not self.parameters:
            raise InputError("This model has no number to fit. Declare one with number(...), not fixed.")
        self._whole = [isinstance(scenario.declaration(_key(name)), param.Integer) for name in ranges]
        self._model_values = scenario.model.as_values()

    @property
    def nominal(self) -> np.ndarray:
        return np.array([parameter.nominal for parameter in self.parameters])

    def settings(self, values: np.ndarray) -> dict[str, Any]:
        """By dotted key."""
        return {
            _key(parameter.name): round(value) if whole else value
            for parameter, value, whole in zip(self.parameters, values.tolist(), self._whole, strict=True)
        }

    def model(self, values: np.ndarray) -> Model:
        own = {key.removeprefix("model."): value for key, value in self.settings(values).items()}
        return type(self.scenario.model)(**self._model_values | own)

    def truth(self) -> tuple[np.ndarray, bool]:
        """[parameter] a twin's true values, and whether they were drawn because `truth.*` sets none."""
        scenario, names = self.scenario, [parameter.name for parameter in self.parameters]
        if any(f"truth.{name}" in scenario.values for name in names):
            return np.array([getattr(scenario.truth, name) for name in names], float), False
        drawn = [
            low + (high - low) * generator(scenario.run.seed, "hidden truth", name).uniform(*HIDDEN)
            for name, _, low, high, _ in self.parameters
        ]
        return np.array([float(f"{value:.4g}") for value in self.settings(np.array(drawn)).values()]), True

    def _parameter(self, name: str, span: tuple[float, float] | None, sections: Sequence[str]) -> Parameter:
        key, values = _key(name), self.scenario.values
        numbers = [
            other.removeprefix("model.")
            for other, value in values.items()
            if other.partition(".")[0] in sections and type(value) in (int, float)
        ]
        if name not in numbers:
            raise InputError(f"There is no number called {name} to fit. {suggest(name, numbers)}")
        setting = self.scenario.declaration(key)
        if setting.metadata.get("fixed"):
            raise InputError(f"{key} shapes the model's state, so it cannot be fitted.")
        least, most = setting.bounds
        low, high = span or _range_about(values[key], least, most, setting.metadata.get("slider"))
        if low < least or high > most:
            raise InputError(f"The range of {name} must lie within {least:g} to {most:g}.")
        return Parameter(name, float(values[key]), float(low), float(high), setting.metadata["unit"])


@dataclass(kw_only=True)
class SettingsProblem(Problem):
    tunable: Tunable
    refusals: list[str] = field(default_factory=list)  # the latest cause of a run with no result
    plain: Baseline | None = None

    def baseline(self, progress: Progress) -> Baseline:
        assert self.plain
        return self.plain

    def explain_failure(self, values: np.ndarray) -> str:
        self.refusals.clear()
        self.fitting.predict(values[None])
        cause = (
            self.refusals[0] if self.refusals else "It gives too few readings, or ones that are not finite."
        )
        return f"{cause} Narrow the ranges, as in name=low:high."

    def settings_for(self, values: np.ndarray) -> dict[str, Any]:
        rounded = np.array([float(f"{value:.5g}") for value in values])
        truth = {} if self.truth is None else self.tunable.settings(self.truth)
        return self.tunable.settings(rounded) | {f"truth.{key[6:]}": value for key, value in truth.items()}


def each(run: Callable[..., np.ndarray], cells: int, refusals: list[str]) -> Callable[..., np.ndarray]:
    """A batched form of one run, which gives NaN where the model refuses the values."""

    def batched(*columns: np.ndarray) -> np.ndarray:
        outcomes = np.full((len(columns[0]), cells), np.nan)
        for row, arguments in enumerate(zip(*columns, strict=True)):
            try:
                outcomes[row] = run(*arguments)
            except InputError as refusal:
                refusals[:] = [str(refusal)]
        return outcomes

    return batched


def _key(name: str) -> str:
    return name if "." in name else f"model.{name}"


def _usual_ranges(model: Model, replaying: bool) -> Ranges:
    hinted = getattr(model, "fit_ranges", None)
    if hinted := getattr(model, "replay_fit_ranges", hinted) if replaying else hinted:
        return hinted
    free = [
        name
        for name, setting in model.declared().items()
        if isinstance(setting, param.Number) and not isinstance(setting, param.Integer)
        if not setting.metadata.get("fixed")
    ]
    return dict.fromkeys(getattr(model, "estimable", ()) or free)


def _range_about(value: float, least: float, most: float, slider: Any) -> tuple[float, float]:
    """A value near its upper bound, such as a persistence of 0.98, is known to within a few of that gap."""
    if not value:
        return slider[:2] if slider else (max(least, -1), min(most, 1))
    reach = min(USUAL_REACH * abs(value), 4 * (most - value) or np.inf)
    return max(least, value - reach), min(most, value + reach)
