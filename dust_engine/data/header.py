"""Finding the header of a table, and the wanted columns in it."""

import csv
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dust_engine.data.units import split_unit
from dust_engine.data.wording import quoted
from dust_engine.errors import InputError

HEAD_BYTES = 200_000  # searched for the header
MAX_HEADER_LINE = 100
MAX_HEADING_LENGTH = 200
SNIFF_LENGTH = 1000  # the sniffer's time grows faster than its sample
SEPARATORS = "\t;|,"  # the comma is last because headings hold one most often


@dataclass(frozen=True)
class Column:
    """A column that a reader wants."""

    names: tuple[str, ...]  # accepted headings, best first
    setting: str = ""  # the key with which a person names another heading
    required: bool = True
    numeric: bool = False  # lets a clean file be parsed straight to floats


@dataclass(frozen=True)
class Header:
    title: str  # whatever stands above the header
    start: int  # lines above the header
    end: int  # lines above the first row
    size: int  # bytes above the first row
    separator: str
    headings: list[str]

    def places(self, column: Column) -> list[int]:
        """Where the best of the column's names stands, with or without a unit after it."""
        written = [_plain(heading) for heading in self.headings]
        unitless = [_plain(split_unit(heading[:MAX_HEADING_LENGTH])[0]) for heading in self.headings]
        for name in column.names:
            for headings in (written, unitless):
                if places := [place for place, heading in enumerate(headings) if heading == _plain(name)]:
                    return places
        return []


def find_header(name: str, content: bytes, columns: Mapping[str, Column]) -> Header:
    """The first line that has every required column; failing that, the one that comes closest."""
    required = [column for column in columns.values() if column.required]
    near_misses = []
    for header in _candidates(content):
        found = sum(bool(header.places(column)) for column in required)
        if found == len(required):
            return header
        near_misses.append((found, header))
    if not near_misses:
        raise InputError(
            f"{name} has no header: a line of column names separated by commas, semicolons, tabs or bars."
        )
    return max(near_misses, key=lambda miss: miss[0])[1]


def locate_columns(name: str, header: Header, columns: Mapping[str, Column]) -> dict[str, int]:
    """The place of each wanted column that is there."""
    where = f"{name}, line {header.start + 1}"
    located: dict[str, int] = {}
    missing = []
    for key, column in columns.items():
        places = header.places(column)
        if len(places) > 1:
            numbers = " and ".join(str(place + 1) for place in places[:2])
            advice = f", or name one in full with {column.setting}" if column.setting else ""
            raise InputError(f"{where}: columns {numbers} could both be {key}. Rename one{advice}.")
        if places and places[0] in located.values():
            other = next(other for other, place in located.items() if place == places[0])
            raise InputError(
                f"{where}: column {quoted(header.headings[places[0]])} cannot be both {other} and {key}."
            )
        if places:
            located[key] = places[0]
        elif column.required:
            missing.append(column)
    if missing:
        wanted = " or ".join(quoted(column.names[0]) for column in missing)
        shown = ", ".join(map(quoted, header.headings[:20])) + (", …" if header.headings[20:] else "")
        settings = ", ".join(column.setting for column in missing if column.setting)
        advice = f" Set {settings} to the name that the file's header uses." if settings else ""
        raise InputError(f"{name} has no column {wanted}. Line {header.start + 1} has {shown}.{advice}")
    return located


def _candidates(content: bytes) -> Iterator[Header]:
    """Each line is sniffed alone, since titles above and decimal commas below mislead a sniffer."""
    head = content[:HEAD_BYTES].splitlines(keepends=True)
    lines = [
        line.decode(errors="ignore") for line in head[: 2 * MAX_HEADER_LINE]
    ]  # the cut may split a letter
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    for start, line in enumerate(lines[:MAX_HEADER_LINE]):
        try:
            separator = sniffer.sniff(line.strip("\r\n")[:SNIFF_LENGTH], SEPARATORS).delimiter
            rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
            headings = [" ".join(cell.split()) for cell in next(rows)]
        except csv.Error:
            continue
        end = start + rows.line_num
        yield Header("".join(lines[:start]), start, end, sum(map(len, head[:end])), separator, headings)


def _plain(heading: str) -> str:
    """Case, underscores and the '#' that NumPy puts before a header do not tell headings apart."""
    return " ".join(heading.casefold().replace("_", " ").lstrip("# ").split())
