"""From the files, folders and zips that a person gave to the role of each file in them."""

import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from dust_engine.data.header import HEAD_BYTES, Column, Header, find_header
from dust_engine.data.table import WORKBOOKS, read_head
from dust_engine.data.transit.columns import listed_names
from dust_engine.data.transit.feed import is_feed
from dust_engine.errors import InputError

MOST_INFLATED_BYTES = 1_000_000_000  # of all zips together
MOST_FILES = 100_000
DEEPEST_ZIP = 2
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
        self._roles, self._scratch = roles, scratch
        self._inflated = self._count = 0
        seen, unused = set(), []
        for given in sorted(set(paths)):
            for path in self._expanded(given, 0):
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

    def _expanded(self, path: Path, depth: int) -> Iterator[Path]:
        if path.is_dir():
            for inner in sorted(self._counted(path.rglob("*"))):
                if inner.is_file() and not _is_hidden(inner.relative_to(path).parts):
                    yield from self._expanded(inner, depth)
        elif path.is_file() and _is_archive(path):
            if depth == DEEPEST_ZIP:
                raise InputError(f"{path.name} lies inside {DEEPEST_ZIP} other zips. Unpack it first.")
            for inner in self._unpacked(path):
                yield from self._expanded(inner, depth + 1)
        else:
            yield path

    def _counted(self, entries: Iterator) -> Iterator:
        for entry in entries:
            self._count += 1
            if self._count > MOST_FILES:
                raise InputError(f"The data holds more than the limit of {MOST_FILES:,} files. Give fewer.")
            yield entry

    def _unpacked(self, path: Path) -> list[Path]:
        try:
            with zipfile.ZipFile(path) as archive:
                members = [
                    member
                    for member in self._counted(iter(archive.infolist()))
                    if not member.is_dir() and not _is_hidden(PurePosixPath(member.filename).parts)
                ]
                # zipfile stops reading a member at its declared size, so the declared sizes bound the work.
                self._inflated += sum(member.file_size for member in members)
                if self._inflated > MOST_INFLATED_BYTES:
                    raise InputError(
                        f"{path.name} unpacks to more than the limit of {MOST_INFLATED_BYTES / 1e9:g} GB. "
                        "Keep fewer routes or a shorter period."
                    )
                # Only these two can be inflated a piece at a time.
                if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                    raise InputError(
                        f"{path.name} uses an unusual compression. Unpack it and give the folder."
                    )
                folder = tempfile.mkdtemp(dir=self._scratch)
                return sorted({Path(archive.extract(member, folder)) for member in members})
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise InputError(f"{path.name} cannot be unpacked: it is damaged, locked or no zip.") from error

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


def _is_archive(path: Path) -> bool:
    """A download may have no suffix, and a spreadsheet is a zip that is not to be unpacked."""
    suffix = path.suffix.casefold()
    return suffix == ".zip" or (suffix not in WORKBOOKS and zipfile.is_zipfile(path))


def _is_hidden(parts: Sequence[str]) -> bool:
    return any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in parts)
