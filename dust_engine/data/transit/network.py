"""Lines and timetables, from GTFS or from a plain list of stops."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dust_engine.data.dates import DAY, times_of_day
from dust_engine.data.table import read_table
from dust_engine.data.transit.columns import ROUTE_FILES, coordinates_in, frame_of, names_in
from dust_engine.data.transit.line import MOST_STOPS, Line
from dust_engine.data.transit.stop_order import travel_order
from dust_engine.data.wording import counted, quoted
from dust_engine.errors import InputError

MOST_CHOICES = 24  # lines among which a bus with no known trip is looked for
DEGREES = ["longitude", "latitude"]


class Pattern(NamedTuple):
    route: str
    direction: str
    shape: str
    stops: tuple[str, ...]


class Network:
    """A line is built only when a bus needs it, so a city's GTFS costs little more than its reading."""

    def __init__(self, files: Mapping[str, Sequence[Path]]) -> None:
        self.notes: list[str] = []
        self.faults: dict[str, None] = {}  # why lines were left out, each once and in order
        tables = {role: self._read(role, files[role]) for role in ROUTE_FILES if files.get(role)}
        self._listed = tables["stops"]
        self._stops = self._by_id(self._listed, "stop", DEGREES)
        self._lines: dict[Pattern, Line] = {}
        self._trips: dict[str, tuple[Pattern, np.ndarray]] = {}
        self._shapes = (
            tables["shapes"].sort_values("sequence").groupby("shape") if "shapes" in tables else None
        )
        self.zone: str = tables["agency"]["zone"].iloc[0] if "agency" in tables else ""
        routes: Any = tables.get("routes", {"route": [], "name": []})
        self._route_names = dict(zip(routes["route"], routes["name"], strict=True))
        if "timetable" in tables:
            self._take_timetable(tables["timetable"], tables.get("trips"))

    def route_name(self, route: str) -> str:
        return self._route_names.get(route) or route

    def route_of(self, trip: str) -> str:
        return self._trips[trip][0].route if trip in self._trips else ""

    def timetable(self, trip: str) -> np.ndarray | None:
        """[stop] seconds after the service day's midnight, filled in by distance where there are blanks."""
        if trip not in self._trips:
            return None
        pattern, times = self._trips[trip]
        given, stops = ~np.isnan(times), self._line(pattern).stops
        if given.sum() < 2 or np.ptp(times[given]) <= 0:
            return None
        return np.maximum.accumulate(np.interp(stops, stops[given], times[given]))

    def choices(self, trip: str, route: str, direction: str) -> list[Line]:
        """The lines that a bus may be on."""
        if trip in self._trips:
            return self._usable([self._trips[trip][0]])
        patterns = [
            one
            for one in self._usual_patterns
            if not (route and one.route) or route in (one.route, self.route_name(one.route))
        ]
        patterns = [one for one in patterns if direction and one.direction == direction] or patterns
        return self._usable(patterns) if len(patterns) <= MOST_CHOICES else []

    def _usable(self, patterns: list[Pattern]) -> list[Line]:
        """One faulty line does not stop the replay of the others."""
        lines = []
        for pattern in patterns:
            try:
                lines.append(self._line(pattern))
            except InputError as error:
                self.faults[str(error)] = None
        return lines

    def _read(self, role: str, paths: Sequence[Path]) -> pd.DataFrame:
        parts: list[pd.DataFrame] = []
        for path in paths:
            table = read_table(path, ROUTE_FILES[role])
            cells = coordinates_in(table) if "latitude" in table.cells else {}
            for key in ROUTE_FILES[role].keys() - cells.keys():
                if key == "sequence":
                    cells[key] = (
                        table.numbers(key)[0] if key in table.cells else np.full(len(table.cells), np.nan)
                    )
                else:
                    cells[key] = times_of_day(table, key) if key == "time" else names_in(table, key)
            if role == "stops":
                places = np.array([f"{path.stem} {line}" for line in range(1, len(table.cells) + 1)], object)
                cells["name"] = np.where(cells["name"] != "", cells["name"], cells["stop"])
                cells["name"] = np.where(cells["name"] != "", cells["name"], places)
                # Stops on two sides of a street may share a name.
                unnamed = [f"{x} {y}" for x, y in zip(cells["longitude"], cells["latitude"], strict=True)]
                cells["stop"] = np.where(cells["stop"] != "", cells["stop"], np.array(unnamed, object))
                cells["file"] = np.full(len(places), len(parts))
            frame = frame_of(cells)
            if "latitude" in frame and (blank := frame[DEGREES].isna().any(axis=1)).any():
                table.notes.append(
                    f"{table.name}: skipped {counted(int(blank.sum()), 'row')} with no position."
                )
                frame = frame[~blank]
            parts.append(frame)
            self.notes += table.notes
        return pd.concat(parts, ignore_index=True)

    @staticmethod
    def _by_id(rows: pd.DataFrame, key: str, facts: list[str]) -> pd.DataFrame:
        rows = rows.drop_duplicates([key, *facts])
        if len(twice := rows[key][rows[key].duplicated()]):
            raise InputError(
                f"The {key} {quoted(twice.iloc[0])} is described twice, differently. "
                "Give one agency's route files, of one date."
            )
        return rows.set_index(key)

    def _take_timetable(self, calls: pd.DataFrame, trips: pd.DataFrame | None) -> None:
        distinct = calls.drop_duplicates()
        usable = distinct["stop"].isin(self._stops.index) & (distinct["trip"] != "")
        usable &= distinct["sequence"].notna() | distinct["time"].notna()
        if not usable.any():
            raise InputError(
                "The timetable's stops are not in the list of stops. Check their stop_id columns."
            )
        if skipped := len(calls) - int(usable.sum()):
            self.notes.append(
                f"Timetable: skipped {counted(skipped, 'row')} repeated, or with no known stop or order."
            )
        calls = distinct[usable]
        described = {}
        if trips is not None:
            facts = ["route", "direction", "shape"]
            described = {row[0]: row[1:] for row in self._by_id(trips, "trip", facts)[facts].itertuples()}
        stops, routes, times, sequence = (
            calls[key].to_numpy() for key in ("stop", "route", "time", "sequence")
        )
        for trip, rows in calls.groupby("trip").indices.items():
            own = times[rows]
            # A timetable that is not GTFS may write 00:10 after 23:55.
            if np.fmax.reduce(own) - np.fmin.reduce(own) > 0.75 * DAY and np.fmax.reduce(own) < DAY:
                own = own + DAY * (own < DAY / 2)
            order = np.lexsort((own, sequence[rows]))
            if len(rows) > 1:
                facts_of_trip = described.get(trip, (routes[rows[0]], "", ""))
                self._trips[str(trip)] = (Pattern(*facts_of_trip, tuple(stops[rows[order]])), own[order])  # type: ignore[call-arg]

    @cached_property
    def _usual_patterns(self) -> list[Pattern]:
        """For buses whose trip is unknown: the commonest pattern of each route and direction."""
        if not self._trips:
            return self._listed_patterns()
        usual: dict[tuple, Pattern] = {}
        for one, _ in Counter(pattern for pattern, _ in self._trips.values()).most_common():
            usual.setdefault((one.route, one.direction or one.stops[-1]), one)
        return list(usual.values())

    def _listed_patterns(self) -> list[Pattern]:
        patterns = []
        for _, listed in self._listed.groupby(["file", "route", "direction"], sort=False):
            if not 2 <= len(listed) <= MOST_STOPS:
                raise InputError(
                    f"A list of stops must hold 2 to {MOST_STOPS:,} for each line, not {len(listed):,}. "
                    "Add the timetable (stop_times.txt), or list one route's stops."
                )
            if listed["sequence"].notna().all():
                listed = listed.sort_values("sequence", kind="stable")
            elif (order := travel_order(listed[DEGREES].to_numpy())) is not None:
                listed = listed.iloc[order]
                self.notes.append(
                    "The stops are not listed in the order of travel, so they were joined by a short path. "
                    "Add a stop_sequence column or a timetable to give the order."
                )
            route, direction, stops = (
                listed["route"].iloc[0],
                listed["direction"].iloc[0],
                tuple(listed["stop"]),
            )
            patterns.append(Pattern(route, direction, "", stops))
            if not direction:
                patterns.append(Pattern(route, "", "", stops[::-1]))
        return patterns

    def _line(self, pattern: Pattern) -> Line:
        if pattern not in self._lines:
            stops, shape = self._stops.loc[list(pattern.stops)], None
            if self._shapes is not None and len(self._shapes.indices.get(pattern.shape, ())) > 1:
                shape = self._shapes.get_group(pattern.shape)[DEGREES].to_numpy()
                shape = shape[np.append(True, np.diff(shape, axis=0).any(axis=1))]
            names = stops["name"].tolist()
            name = f"{self.route_name(pattern.route)} to {names[-1]}" if pattern.route else f"To {names[-1]}"
            if any(line.name == name for line in self._lines.values()):
                name += f" (line {len(self._lines) + 1})"
            self._lines[pattern] = Line(name, list(pattern.stops), names, stops[DEGREES].to_numpy(), shape)
        return self._lines[pattern]
