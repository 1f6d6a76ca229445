"""A feed of bus positions: GTFS-realtime snapshots, or a table."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dust_engine.data.header import find_header
from dust_engine.data.table import table_of_text
from dust_engine.data.transit.columns import ROUTE_FILES, position_columns
from dust_engine.data.transit.feed import parse_feed
from dust_engine.data.transit.files import Inventory
from dust_engine.data.transit.network import Network
from dust_engine.data.transit.positions import UTC, fixes_of_feed, fixes_of_table, tidied
from dust_engine.data.transit.recording import BusRecording, Placed, in_zone, on_routes
from dust_engine.errors import InputError
from dust_engine.feeds.feed import Rows
from dust_engine.feeds.lines import Lines, Reader

YEAR_AHEAD = np.arange(0, 366 * 48) * 1800.0  # every time at which the clocks may change


class BusRows(Rows):
    wait = 60.0  # agencies publish a fix some tens of seconds after it is taken

    def __init__(self, name: str, route_files: Sequence[Path], data: Any) -> None:
        """`name` is empty for snapshots."""
        super().__init__()
        self._name, self._data, self._columns = name, data, position_columns(data.headings())
        with tempfile.TemporaryDirectory() as scratch:
            found = Inventory(route_files, {"positions": self._columns, **ROUTE_FILES}, Path(scratch))
            if not found.files["stops"] or found.files["positions"] or found.files["feed"]:
                raise InputError(
                    "A feed of buses needs its routes, and no other positions. Give the agency's GTFS folder "
                    "or zip, or a list of stops, with --data."
                )
            self._network = Network(found.files)
        self._clock, self._zone = UTC, data.timezone or self._network.zone
        in_zone(UTC, self._zone, np.empty(0))  # refuses an unknown zone now
        self._placed: Placed | None = None
        if name:
            self.lines = Lines(self._begin, self.set_aside)

    def snapshot(self, content: bytes) -> pd.DataFrame:
        return self._usable(fixes_of_feed(parse_feed("The feed", content)[0]))

    def numbered(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._placed is None:
            self._clock = in_zone(self._clock, self._zone, rows["time"].min() // 1800 * 1800 + YEAR_AHEAD)
            self._placed = Placed(self._network, self._clock)
            self._placed.labels, self._placed.set_aside = self.labels, self.set_aside
        times, ids, distances = self._placed.take(rows.sort_values(["time", "vehicle"])).T
        return times.copy(), ids.astype(np.int64), distances[:, None].copy()

    def recording(self, times: np.ndarray, ids: np.ndarray, values: np.ndarray) -> BusRecording:
        assert self._placed
        report = (f"Following buses in {self._name or 'a GTFS-realtime feed'}.", *self._network.notes)
        layout = (tuple(self._placed.lines), tuple(self._placed.runs))
        return BusRecording(
            times, ids, values, np.array(self.labels, object), report, *layout, clock=self._clock
        )

    def refit(self, model: Any, states: Sequence[Any]) -> None:
        assert self._placed
        if len(model.runs) < len(self._placed.runs):
            model.take_up(tuple(self._placed.lines), tuple(self._placed.runs), self.labels, states)

    def _usable(self, fixes: pd.DataFrame) -> pd.DataFrame:
        fixes, set_aside = tidied(fixes)
        self.set_aside.update(set_aside)
        if self._data.route:
            wanted = on_routes(fixes, self._network, self._data.route, must_occur=False)
            self.set_aside["of other routes"] += int((~wanted).sum())
            fixes = fixes[wanted]
        return fixes.assign(who=fixes["vehicle"])

    def _begin(self, start: bytes) -> tuple[int, Reader]:
        header = find_header(self._name, start, self._columns)

        def read(content: bytes) -> pd.DataFrame:
            table = table_of_text(self._name, content, header, self._columns)
            fixes, clock = fixes_of_table(table, self._data.date_order)
            if self._placed is None:
                self._clock = clock
            return self._usable(fixes)

        return header.size, read
