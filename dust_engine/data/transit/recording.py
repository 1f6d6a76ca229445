"""Positions and route files in, a recording of distances along lines out."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from dust_engine.clock import Clock
from dust_engine.data.dates import DAY
from dust_engine.data.transit.columns import ROUTE_FILES, listed_names, position_columns
from dust_engine.data.transit.files import Inventory
from dust_engine.data.transit.line import Line
from dust_engine.data.transit.network import DEGREES, Network
from dust_engine.data.transit.placing import ENDED, JUMP, OFF_ROUTE, WAITING, Follower, Place
from dust_engine.data.transit.positions import read_positions, tidied
from dust_engine.data.wording import counted, quoted
from dust_engine.errors import InputError
from dust_engine.recording import Recording

REASONS = {
    WAITING: "before a trip was seen to start",
    ENDED: "after a trip's last stop",
    OFF_ROUTE: "off the route",
    JUMP: "backwards or impossibly far ahead",
}
NO_LINE = "of a trip or route that the route files do not describe"


class Run(NamedTuple):
    """One bus going once along one line."""

    line: int
    trip: str
    timetable: np.ndarray | None  # [stop] on the recording's clock


@dataclass(frozen=True)
class BusRecording(Recording):
    """Ids are runs, labelled with their vehicle. Values are metres along the run's line."""

    lines: tuple[Line, ...] = ()
    runs: tuple[Run, ...] = ()
    set_aside: tuple[tuple[str, int], ...] = ()  # (reason, rows)


def read_buses(
    paths: Sequence[Path],
    headings: Mapping[str, str] | None = None,
    routes: str = "",
    zone: str = "",
    date_order: str = "auto",
) -> BusRecording:
    """`headings` names the position files' own columns, and `routes` lists the routes to keep."""
    columns = position_columns(headings or {})
    with tempfile.TemporaryDirectory() as scratch:
        found = Inventory(paths, {"positions": columns, **ROUTE_FILES}, Path(scratch))
        tables, feeds = found.files["positions"], found.files["feed"]
        doubts = "".join(f" {note}" for note in found.notes if note.startswith("Not used"))
        if not tables and not feeds:
            if lists := [path.name for path in found.files["stops"] if path.name != "stops.txt"]:
                doubts += (
                    f" {listed_names(lists)} was taken for a list of stops. If it holds positions, check "
                    "data.time, and any other heading that you set, against its header."
                )
            raise InputError(
                "There are no bus positions in the data. Add them with --data: GTFS-realtime snapshots, or a "
                f"table with timestamp, vehicle_id, latitude and longitude.{doubts}"
            )
        fixes, clock, notes, understood = read_positions(tables, feeds, columns, date_order)
        names = listed_names(path.name for path in (*tables, *feeds))
        if not found.files["stops"]:
            raise InputError(
                f"Read {counted(len(fixes), 'position')} from {names}, but no route to put them on. Add the "
                "agency's GTFS folder or zip, or a list of stops (stop_id, stop_lat, stop_lon), with another "
                f"--data.{' A replay also needs a series of snapshots.' * (len(feeds) == 1)}{doubts}"
            )
        network = Network(found.files)
    total = len(fixes)
    fixes, set_aside = tidied(fixes)
    if routes:
        wanted = on_routes(fixes, network, routes)
        fixes, set_aside["of other routes"] = fixes[wanted], int((~wanted).sum())
    clock = in_zone(clock, zone or network.zone, fixes["time"].to_numpy())
    placed = Placed(network, clock)
    rows = placed.take(fixes)
    set_aside = {reason: count for reason, count in (set_aside | placed.set_aside).items() if count}
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in set_aside.items())
    if not len(rows):
        raise InputError(
            f"No bus in {names} is seen to move along a route. Of {counted(total, 'position')}: {reasons}. "
            "A replay needs several positions of each bus, and the route files that go with them."
            + "".join(f" {fault}" for fault in network.faults)
        )
    times, ids, distances = rows.T
    report = [
        f"Read {counted(total, 'position')} from {names}, and used {len(times):,}: "
        f"{counted(len(placed.runs), 'run')} on {counted(len(placed.lines), 'line')}, "
        f"from {clock.shown(times[0])} to {clock.shown(times[-1])}.",
        *([f"Set aside {counted(total - len(times), 'position')}: {reasons}."] if set_aside else []),
        *_remarks(placed),
        f"Stops are from {listed_names(path.name for path in found.files['stops'])}.",
        *notes,
        *network.faults,
        *network.notes,
        *found.notes,
    ]
    return BusRecording(
        times.copy(), ids.astype(np.int64), distances[:, None].copy(), np.array(placed.labels, object),
        tuple(report), tuple(placed.lines), tuple(placed.runs), tuple(set_aside.items()), clock=clock,
        columns=understood,
    )  # fmt: skip


class Placed:
    """Goes through the fixes in order of time, numbering lines and runs as they first appear."""

    def __init__(self, network: Network, clock: Clock) -> None:
        self._network, self._clock = network, clock
        self.runs: list[Run] = []
        self.labels: list[str] = []
        self.lines: dict[Line, int] = {}
        self.set_aside: Counter[str] = Counter()
        self._followers: dict[tuple[str, str], Follower] = defaultdict(Follower)
        self._ids: dict[tuple[str, str, int], int] = {}

    def take(self, fixes: pd.DataFrame) -> np.ndarray:
        """[row, (time, run, distance)] for these fixes, which follow any taken before."""
        network, clock, ids, placed = self._network, self._clock, self._ids, []
        rows = (fixes[key].tolist() for key in ("time", "vehicle", "trip"))
        for time, vehicle, trip, places in zip(*rows, _possible_places(fixes, network), strict=True):
            if places is None:
                self.set_aside[NO_LINE] += 1
                continue
            follower = self._followers[vehicle, trip]
            outcome, place = follower.take(time, places)
            if place is None:
                self.set_aside[REASONS[outcome]] += 1
                continue
            run = ids.setdefault((vehicle, trip, follower.runs), len(ids))
            if run == len(self.runs):
                if (timetable := network.timetable(trip)) is not None:
                    # The service day is the one that puts the bus nearest its time: 25:10 is yesterday's.
                    late = clock.local(time) - np.interp(place.along, place.line.stops, timetable)
                    timetable = timetable + round(late / DAY) * DAY - (clock.local(time) - time)
                self.runs.append(Run(self.lines.setdefault(place.line, len(self.lines)), trip, timetable))
                self.labels.append(vehicle)
            placed.append((time, run, place.along))
        return np.array(sorted(placed)).reshape(-1, 3)


def _possible_places(fixes: pd.DataFrame, network: Network) -> list[list[Place] | None]:
    """[fix] where it may be; None if there is no line to look on."""
    choices, degrees = cache(network.choices), fixes[DEGREES].to_numpy()
    places: list[list[Place] | None] = []
    rows_of: dict[Line, list[int]] = defaultdict(list)
    for row, key in enumerate(
        zip(*(fixes[key].tolist() for key in ("trip", "route", "direction")), strict=True)
    ):
        places.append([] if choices(*key) else None)
        for line in choices(*key):
            rows_of[line].append(row)
    for line, rows in rows_of.items():
        for fix, *place in zip(*(column.tolist() for column in line.places(degrees[rows])), strict=True):
            places[rows[fix]].append(Place(line, *place))  # type: ignore[union-attr]
    return places


def on_routes(fixes: pd.DataFrame, network: Network, routes: str, must_occur: bool = True) -> pd.Series:
    of_trip = fixes["trip"].map(network.route_of)
    own = of_trip.where(of_trip != "", fixes["route"])
    spellings = {route: {route.casefold(), network.route_name(route).casefold()} for route in own.unique()}
    wanted = {route.strip().casefold() for route in routes.split(",")} - {""}
    if must_occur and (unknown := wanted.difference(*spellings.values())):
        present = listed_names(sorted(network.route_name(route) for route in spellings if route), 30)
        raise InputError(
            f"data.route: no position is of route {quoted(min(unknown))}. "
            + (f"The data has {present}." if present else "The data names no routes.")
        )
    return own.isin([route for route, names in spellings.items() if names & wanted])


def in_zone(clock: Clock, zone: str, times: np.ndarray) -> Clock:
    if zone and zone not in available_timezones():
        raise InputError(
            f"{quoted(zone)} is not a time zone. Set data.timezone to one such as Europe/London."
        )
    return clock.in_zone(zone, times) if zone and clock.offsets and len(times) else clock


def _remarks(placed: Placed) -> list[str]:
    remarks = []
    if straight := sum(not line.has_shape for line in placed.lines):
        remarks.append(
            f"No shape was given for {counted(straight, 'line')}: stops are joined by straight lines."
        )
    if untimed := sum(run.timetable is None for run in placed.runs):
        remarks.append(f"No timetable was found for {counted(untimed, 'run')}, so they have no baseline.")
    return remarks
