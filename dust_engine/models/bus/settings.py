"""The settings of a bus route, and what its simulated and its real form have in common."""

from typing import NamedTuple

import numpy as np

from dust_engine.model import Model
from dust_engine.recording import DataSettings
from dust_engine.settings import choice, flag, integer, number, text
from dust_engine.state import State

LEAST_DEMAND = 0.5  # people a minute


class Arrivals(NamedTuple):
    """[stop] when one bus is expected, with a 90% interval. NaN for stops passed or too far off."""

    early: np.ndarray
    expected: np.ndarray
    late: np.ndarray


class BusFileSettings(DataSettings):
    route = text("", "Routes to replay, by id or short name, separated by commas. Empty replays them all.")
    timezone = text("", "The timetable's time zone, such as Europe/London, if GTFS does not give it.")
    date_order = choice(
        "auto",
        ("auto", "day-first", "month-first"),
        "How to read a date such as 02/06/14 if the file leaves it open.",
    )
    time = text("", "Heading of the positions' column of times, if it is not a usual one.")
    vehicle = text("", "Heading of the column that says which bus is which.")
    latitude = text("", "Heading of the column of latitudes.")
    longitude = text("", "Heading of the column of longitudes.")
    trip = text("", "Heading of the column of trip ids.")
    route_column = text("", "Heading of the column of route ids.")
    direction = text("", "Heading of the column of directions.")

    def headings(self) -> dict[str, str]:
        keys = ("time", "vehicle", "latitude", "longitude", "trip", "direction")
        return {key: getattr(self, key) for key in keys} | {"route": self.route_column}


class BusSettings(Model):
    __abstract = True

    quantities = ("distance",)
    unit = "m"
    agent_words = ("bus", "buses")
    data_settings = BusFileSettings

    max_demand = number(
        2, LEAST_DEMAND, 30, "Each stop's arrival rate is drawn between 0.5 and this.", "people/min",
        label="Highest demand", slider=(0.5, 6, 0.5),
    )  # fmt: skip
    drift = number(
        7, -50, 50, "How much slower the traffic, and higher the demand, become. Only the truth drifts.", "%",
        label="Drift", slider=(0, 20, 1),
    )  # fmt: skip
    drift_time = number(6000, 10, 1e7, "When the drift is complete.", "s")

    stops = integer(20, 3, 200, "Number of stops.", fixed=True)
    spacing = number(2000, 300, 20_000, "Distance between stops.", "m", fixed=True)
    headway = number(
        300, 30, 7200, "Time between departures.", "s", label="Headway", fixed=True, slider=(120, 900, 30)
    )
    capacity = integer(100, 1, 500, "People that a bus holds.")
    tick = number(10, 1, 30, "Length of a tick.", "s", fixed=True)
    traffic_speed = number(
        14, 1, 40, "Speed of the traffic at the start. In a replay, a first guess if there is no timetable.",
        "m/s", label="Traffic speed", slider=(6, 20, 0.5),
    )  # fmt: skip
    acceleration = number(0.3, 0.05, 5, "How fast a bus gains speed.", "m/s²")

    knows_stops = flag(True, "The ensemble knows which stops are busy, and where people get off.", fixed=True)
    traffic_wander = number(
        0.04, 0, 0.5, "The change in traffic speed that the ensemble allows for in an hour, as a share."
    )

    def arrivals(self, state: State, slots: np.ndarray) -> list[Arrivals]:
        """When each of these buses will reach each stop of its line."""
        raise NotImplementedError
