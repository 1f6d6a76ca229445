"""The station's settings. The defaults are the opening scene."""

from functools import cached_property
from pathlib import Path

from dust_engine.model import Model
from dust_engine.models.station.arrivals import PATTERNS
from dust_engine.models.station.hall import (
    LONGEST_SIDE,
    MOST_GATES,
    Hall,
    classic_hall,
    concourse,
    open_hall,
    read_hall,
)
from dust_engine.settings import choice, file, flag, integer, number


class StationSettings(Model):
    __abstract = True

    agents = integer(
        250, 0, 2_000_000, "People in all; with trains, about how many are in the hall at once.",
        label="People", fixed=True, slider=(0, 1000, 1),
    )  # fmt: skip
    layout = choice(
        "concourse", ("classic", "concourse", "open"),
        "classic: left wall to right. concourse: platforms to street doors. open: the whole edge is a gate.",
        fixed=True,
    )  # fmt: skip
    width = number(
        90, 0, LONGEST_SIDE, "Width of the hall. 0 takes it from the file's extent.", "m", fixed=True
    )
    height = number(
        60, 0, LONGEST_SIDE, "Depth of the hall. 0 takes it from the file's extent.", "m", fixed=True
    )
    entrances = integer(4, 1, MOST_GATES, "Number of entrances.", fixed=True)
    exits = integer(5, 1, MOST_GATES, "Number of exits.", fixed=True)
    hall = file("A JSON file of the hall's size and gates, in place of the five settings above.", fixed=True)

    arrivals = choice(
        "trains", PATTERNS,
        "burst: everyone in the first few ticks. steady: at a fixed rate. trains: in waves, for ever.",
        fixed=True,
    )  # fmt: skip
    rate = number(
        0, 0, 100_000, "Arrivals a second. 0 is enough to keep the hall as full as People says.", "1/s"
    )
    train_interval = number(16, 1, 3600, "Time between trains.", "s", fixed=True)

    tick = number(0.2, 0.01, 10, "Length of a tick.", "s", fixed=True)
    speed_mean = number(1.3, 0.05, 20, "Mean of people's top speeds.", "m/s", label="Mean speed")
    speed_spread = number(0.3, 0, 20, "Standard deviation of people's top speeds.", "m/s")
    speed_min = number(0.4, 0, 10, "No one walks slower; they step aside.", "m/s", label="Slowest speed")
    separation = number(0.5, 0, 20, "Distance that people keep from those ahead.", "m")
    exit_radius = number(1, 0.05, 20, "People leave when this close to their exit.", "m")
    wander = number(0, 0, 10, "Standard deviation of a random drift in velocity, as real people have.", "m/s")
    wander_time = number(8, 0.1, 10_000, "How long such a drift lasts.", "s")

    knows_entry = flag(True, "The ensemble knows when and where each person comes in.", fixed=True)
    knows_speed = flag(False, "The ensemble knows each person's top speed.", fixed=True)
    knows_exit = flag(False, "The ensemble knows each person's exit.", fixed=True)
    rate_spread = number(
        0, 0, 1, "Uncertainty of the arrival rate, as a standard deviation of its log.", fixed=True
    )
    share_spread = number(
        0, 0, 3, "Uncertainty of each exit's share, as a standard deviation of its log.", fixed=True
    )

    @cached_property
    def floor(self) -> Hall:
        if self.hall:
            return self._hall_file[0]
        if self.layout == "open":
            return open_hall(float(self.width), float(self.height))
        build = classic_hall if self.layout == "classic" else concourse
        return build(float(self.width), float(self.height), self.entrances, self.exits)

    @cached_property
    def _hall_file(self) -> tuple[Hall, tuple[str, ...]]:
        return read_hall(Path(self.hall))
