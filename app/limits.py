"""What one visitor may ask of the server. A classroom tightens these before any page is imported."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import psutil

from dust_engine.errors import InputError

if TYPE_CHECKING:
    from dust_engine.scenario import Scenario

BYTES_EACH = 100  # for an agent in a member, the free run and scratch space included
REPLAY_AGENTS = 200  # a file's crowd is not known until it has played


@dataclass
class Allowance:
    frames: int = 30  # a second
    cores: int | None = None  # that this process may keep busy; None is all of them
    agent_members: int | None = None  # in all panes of a run; None leaves it to the engine's limit
    tabs: int = 200
    cloud_cells: int = 30_000  # a byte each in every frame, and most of what a class's Wi-Fi carries
    study_cells: int = 400
    study_runs: int = 20_000
    upload_bytes: int = 250_000_000
    all_upload_bytes: int = 2_000_000_000
    all_checkpoint_bytes: int = 400_000_000

    def for_classroom(self, processes: int, cores: int) -> None:
        self.frames, self.cores, self.tabs = 10, max(cores // processes, 1), 4
        self.agent_members, self.study_cells, self.study_runs = 1_000_000, 50, 1_000
        self.upload_bytes, self.all_upload_bytes = 25_000_000, self.all_upload_bytes // processes
        self.all_checkpoint_bytes, self.cloud_cells = 200_000_000 // processes, 14_000

    def make_room_for(self, scenario: Scenario) -> None:
        """Everyone may play what the server was started with, and put a second filter beside it."""
        if self.agent_members:
            self.agent_members = max(self.agent_members, 2 * size_of(scenario))


allowed = Allowance()


def size_of(scenario: Scenario) -> int:
    return (REPLAY_AGENTS if scenario.files else scenario.model.slots) * scenario.filter.members


def check_room(scenarios: Sequence[Scenario]) -> None:
    """Refuse a run that is too large for a visitor's share, or for the memory that is free."""
    size, advice = sum(map(size_of, scenarios)), "Lower the members or the crowd, or choose a smaller scene."
    if allowed.agent_members and size > allowed.agent_members:
        raise InputError(
            f"This run needs {size:,} agents over all its members, and in this classroom each visitor's "
            f"limit is {allowed.agent_members:,}. {advice}"
        )
    if (needed := BYTES_EACH * size) > (free := psutil.virtual_memory().available):
        raise InputError(
            f"This run needs about {needed / 1e6:,.0f} MB, and only {free / 1e6:,.0f} MB is free. {advice}"
        )
