"""What a model offers so that its parameters can be screened and fitted.

A model need offer nothing: a problem is then made from its settings. It may instead be `Calibratable`, and
pose its own `Problem`, or `SelfCalibrating`, and do the whole fit its own way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from dust_engine.errors import InputError

if TYPE_CHECKING:
    from dust_engine.analysis import Progress
    from dust_engine.report import Plot, Report, Table, ZoneMap
    from dust_engine.scenario import Scenario


class NoConvergenceError(InputError):
    """A solver stopped short. What it had reached is never a result."""


class Parameter(NamedTuple):
    name: str  # with no comma or equals sign, since people type lists of these
    nominal: float  # the unfitted value
    low: float
    high: float
    unit: str = ""


@dataclass
class Cells:
    """Observed numbers, and the model's prediction of them."""

    observed: np.ndarray  # [cell]; NaN is missing, and on a log scale so is 0
    # [set, parameter] to [set, cell], for up to a thousand sets at once, on as many threads as it likes.
    # A set that has no solution gives a row of NaN.
    predict: Callable[[np.ndarray], np.ndarray]
    names: Sequence[str] = ()  # [cell]
    # The error term is an independent Gaussian process in each group, over these coordinates. Held-out
    # cells get its prediction at their own group and coordinates.
    coordinates: np.ndarray | None = None  # [cell, axis], standardised
    groups: np.ndarray | None = None  # [cell] integers
    # For a stochastic model: like `predict`, but each set meets the chances of its own key in [set] keys.
    simulate: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    scales: np.ndarray | None = None  # [cell] what misses are divided by, where cells differ in kind


@dataclass
class Baseline:
    """What the field's usual method predicts."""

    name: str
    fitting: np.ndarray  # [cell]
    held_out: np.ndarray | None
    parts: list[Table | Plot | ZoneMap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)


@dataclass(kw_only=True)
class Problem:
    """Subclass it to override the methods."""

    parameters: Sequence[Parameter]
    fitting: Cells
    held_out: Cells | None = None  # no fit ever sees these
    held_out_words: str = ""  # what they are, in a sentence
    log_scale: bool = False  # errors multiply
    truth: np.ndarray | None = None  # [parameter] in a twin; shown beside the fit, and used for nothing else
    from_files: bool = False  # set by whoever poses it
    notes: list[str] = field(default_factory=list)  # how the data were made or read
    baseline_name: str = ""  # of the method in `baseline`, if there is one
    methods: tuple[str, ...] = ("likelihood", "least-squares", "cross-entropy")  # the first is the usual one

    def baseline(self, progress: Progress) -> Baseline:
        """If it raises `NoConvergenceError`, the report says so, and gives no figure for this method."""
        raise NotImplementedError

    def explain_failure(self, values: np.ndarray) -> str:
        """Why [parameter] values gave NaN, in a sentence."""
        return "The model did not converge."

    def settings_for(self, values: np.ndarray) -> dict[str, Any]:
        """Scenario settings that make the live model use [parameter] values, and leave a twin's truth be."""
        return {}

    def parts_for(self, values: np.ndarray, corrected: np.ndarray | None) -> list[Table | Plot | ZoneMap]:
        """More to show of a fit, such as maps. `corrected` is [cell], with the error term added."""
        return []

    def files_for(self, values: np.ndarray) -> dict[str, bytes]:
        """More to save of a fit, such as the model's own tables with the fitted values in them."""
        return {}

    @property
    def nominal(self) -> np.ndarray:
        return np.array([parameter.nominal for parameter in self.parameters], float)

    @property
    def ranges(self) -> np.ndarray:
        """[(low, high), parameter]"""
        return np.array([(parameter.low, parameter.high) for parameter in self.parameters], float).T


@runtime_checkable
class Calibratable(Protocol):
    def calibration_problem(self, scenario: Scenario, files: Sequence[Path]) -> Problem:
        """With no files, on a twin whose truth follows from `scenario.truth` and `scenario.run.seed`."""


@runtime_checkable
class SelfCalibrating(Protocol):
    def calibration_report(self, scenario: Scenario, files: Sequence[Path], progress: Progress) -> Report:
        """All that `dustlab calibrate` shows. Such a model is not screened, unless it is `Calibratable`."""
