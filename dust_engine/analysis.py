"""An analysis turns a scenario, or a person's tables, into a report. Its command and page come with it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Protocol

from dust_engine.settings import Settings

if TYPE_CHECKING:
    from dust_engine.report import Report
    from dust_engine.scenario import Scenario


class Progress(Protocol):
    def __call__(self, done: float, total: float, doing: str) -> None:
        """Say how far one stage has got. It raises if the work was cancelled, so call it often."""


def quietly(done: float, total: float, doing: str) -> None:
    """The progress of work that nobody watches."""


class Inputs(NamedTuple):
    scenario: Scenario | None = None  # if the analysis takes one; see `Analysis.replays`
    files: Sequence[Path] = ()  # with none, an analysis works on simulated data, and says so


class Analysis(Settings):
    """A file or folder in `analyses/`, whose docstring opens with "Title: summary".

    Each setting is an option of `dustlab NAME`, and a control on its page. The hint `advanced=True`
    folds a control away.
    """

    __abstract = True

    usual_scenario: ClassVar[str] = ""  # none: it takes no scenario, and its files are positional
    files_help: ClassVar[str] = ""  # the tables that it reads, in a line
    page: ClassVar[Literal["calibrate", "assess", "plan"]]
    order: ClassVar[int] = 5  # on its page, which opens at the lowest

    @classmethod
    def suits(cls, model: type) -> bool:
        """Whether its page offers this model's presets."""
        return True

    @classmethod
    def replays(cls, model: type) -> bool:
        """Whether, for this model, the scenario is loaded to replay the files, as `dustlab run` loads it."""
        return False

    def run(self, inputs: Inputs, progress: Progress = quietly) -> Report:
        """Raises `InputError`, naming the cause, where there is no honest result."""
        raise NotImplementedError
