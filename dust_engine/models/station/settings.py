"""The station's settings. The defaults are the opening scene."""

from functools import cached_property
from importlib import resources
from pathlib import Path

from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.models.station.arrivals import PATTERNS
from dust_engine.models.station.hall import (
    LONGEST_SIDE,
    MOST_GATES,
    Hall,
    classic_hall,
    concourse,
    open_hall,
)
from dust_engine.models.station.plan import Plan
from dust_engine.models.station.plan_files import Floor, read_floor
from dust_engine.settings import choice, file, flag, integer, number, text

PLANS = ("grand-central", "high-street")


class StationSettings(Model):
    __abstract = True

    agents = integer(
        250, 0, 2_000_000, "People in all; with trains, about how many are in the hall at once.",
        label="People", fixed=True, slider=(0, 1000, 1),
    )  # fmt: skip
    layout = choice(
        "concourse", ("classic", "concourse", "open", *PLANS),
        "classic: left wall to right. concourse: platforms to street doors. open: the whole edge is a gate. "
        "The others are floor plans, with a size and gates of their own.",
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
    hall = file("A floor plan in GeoJSON, WKT or JSON, in place of the five settings above.", fixed=True)
    gates = text("", "More gates for a floor plan, as WKT: 'MULTILINESTRING ((0 1, 0 3), …)'.", fixed=True)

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

    @property
    def floor(self) -> Hall:
        return self._floor.hall

    @property
    def plan(self) -> Plan | None:
        """None in an empty rectangle."""
        return self._floor.plan

    @property
    def _drawn(self) -> bool:
        return bool(self.hall) or self.layout in PLANS

    @cached_property
    def _floor(self) -> Floor:
        if self._drawn:
            packaged = resources.files("dust_assets") / "plans" / f"{self.layout}.geojson"
            return read_floor(Path(self.hall or str(packaged)), self.gates)
        if self.gates:
            raise InputError("model.gates adds gates to a floor plan. Set model.hall too.")
        if self.layout == "open":
            return Floor(open_hall(float(self.width), float(self.height)))
        build = classic_hall if self.layout == "classic" else concourse
        return Floor(build(float(self.width), float(self.height), self.entrances, self.exits))
