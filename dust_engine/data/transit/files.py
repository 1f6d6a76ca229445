"""From the files, folders and zips that a person gave to the role of each file in them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from dust_engine.data.archives import Unpacker
from dust_engine.data.header import HEAD_BYTES, Column, Header, find_header
from dust_engine.data.table import read_head
from dust_engine.data.transit.columns import listed_names
from dust_engine.data.transit.feed import is_feed
from dust_engine.errors import InputError

# Parts of GTFS that a replay does without. Some have columns that look like another part's.
UNUSED = (
    "attributions", "calendar", "calendar_dates", "fare_attributes", "fare_rules", "feed_info", "frequencies",
    "levels", "pathways", "timepoints", "transfers", "translations",
)  # fmt: skip

Roles = Mapping[str, Mapping[str, Column]]


class Inventory:
    """Files by role. Zips are unpacked into `scratch`, which the caller removes."""

    def __init__(self, paths: Sequence[Path], roles: Roles, scratch: Path) -> None:
        self.files: dict[str, list[Path]] = defaultdict(list)
        self.notes: list[str] = []
        self._roles = roles
        unpacker = Unpacker(scratch, "Keep fewer routes or a shorter period.")
        seen, unused = set(), []
        for given in sorted(set(paths)):
            for path in unpacker.expanded(given):
                if path in seen:
                    continue
                seen.add(path)
                try:
                    found = [] if path.stem.casefold() in UNUSED else self._roles_of(path)
                except InputError as error:
                    if path == given:
                        raise
                    self.notes.append(f"Not used: {error}")
                    continue
                for role in found:
                    self.files[role].append(path)
                if not found:
                    unused.append(path.name)
        if unused:
            self.notes.append(f"Not needed, so not read: {listed_names(unused)}.")

    def _roles_of(self, path: Path) -> list[str]:
        if is_feed(path):
            return ["feed"]
        content = read_head(path)
        # Looking further down for a header that is not there is slow, so the first line is tried first.
        found = self._matches(path.name, b"".join(content[:HEAD_BYTES].splitlines()[:1]))
        if not (found := found or self._matches(path.name, content)):
            columns = self._roles["positions"]
            header = find_header(path.name, content, columns)
            lacking = " or ".join(f"{one.names[0]} ({one.setting})" for one in _missing(header, columns))
            raise InputError(
                f"{path.name} is neither bus positions, a list of stops, a timetable nor a part of GTFS. "
                f"As positions, it has no column {lacking}. It has {listed_names(header.headings, 20)}."
            )
        # A flattened timetable may hold its stops too. Otherwise the roles come most specific first.
        return found if found == ["timetable", "stops"] else found[:1]

    def _matches(self, name: str, content: bytes) -> list[str]:
        try:
            headers = {role: find_header(name, content, columns) for role, columns in self._roles.items()}
        except InputError:
            return []
        return [role for role, header in headers.items() if not _missing(header, self._roles[role])]


def _missing(header: Header, columns: Mapping[str, Column]) -> list[Column]:
    return [column for column in columns.values() if column.required and not header.places(column)]
