"""What a model offers so that `what-if` can compare a change with the baseline, zone by zone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from dust_engine.analysis import Progress

if TYPE_CHECKING:
    from dust_engine.scenario import Scenario

LEVERS = ("travel", "link", "jobs", "floorspace")


@dataclass(frozen=True)
class Proposal:
    """A change to a city. A factor of 1 changes nothing."""

    zones: np.ndarray  # [zone] bool: where `travel`, `jobs` and `floorspace` apply
    travel: float = 1  # factor on the time of trips that start or end in those zones
    jobs: float = 1  # factor on the jobs that come from outside the model
    floorspace: float = 1  # factor on the floorspace supplied, or on what zoning allows
    link: tuple[int, ...] = ()  # the zones that a new transport line stops at, in order
    link_time: float = 0.4  # time along the line, as a share of today's
    years: int = 10  # how far ahead, for a model that runs in time


@dataclass
class Outcome:
    """One measure in both futures. A draw has the same parameters and the same luck in each."""

    label: str  # in lower case, such as "households"
    baseline: np.ndarray  # [draw, zone]
    changed: np.ndarray  # [draw, zone]
    adds_up: bool = True  # whether zones sum to a total, as people do and prices do not


@dataclass
class Futures:
    outcomes: list[Outcome]  # the first leads, and the first four are mapped
    varied: str  # what differs between draws, to follow "90% intervals cover ..."
    notes: list[str] = field(default_factory=list)


class Planner(Protocol):
    """A city, ready to be changed. The attributes may be plain ones or properties."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def places(self) -> np.ndarray:
        """[zone, (x, y)]. Set `degrees = True` for longitude and latitude; `placed = False` for neither."""

    @property
    def levers(self) -> Sequence[str]:
        """Those of `LEVERS` that it responds to."""

    @property
    def example(self) -> Mapping[str, Any]:
        """Settings of `what-if` to use when a person asks for no change, such as {"travel": 0.7}."""

    def futures(self, proposal: Proposal, draws: int, progress: Progress) -> Futures:
        """Raises `InputError`, naming the cause, where either future has no honest result."""


@runtime_checkable
class Plannable(Protocol):
    """A model that `what-if` can work on."""

    def planner(self, scenario: Scenario, files: Sequence[Path]) -> Planner:
        """The city in a person's files or, with none, the scenario's simulated one."""
