"""The layouts of pedestrian research, which are rows of numbers under comments or under nothing."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dust_engine.data.header import HEAD_BYTES, MAX_HEADER_LINE, Column, Header
from dust_engine.data.table import NUMBER
from dust_engine.errors import InputError

PETRACK, ETH_UCY = "PeTrack", "ETH/UCY"
BY_WIDTH = {
    4: (ETH_UCY, "frame id x y"),
    5: (PETRACK, "id frame x y z"),
    8: (ETH_UCY, "frame id x z y vx vz vy"),
}


class Layout(NamedTuple):
    header: Header
    family: str = ""  # PETRACK, ETH_UCY or neither
    note: str = ""


def layout_of_numbers(name: str, content: bytes, columns: Mapping[str, Column], names: str) -> Layout | None:
    """None if no row of plain numbers comes near the top. `names` is the person's own list of columns."""
    head = content[:HEAD_BYTES].splitlines(keepends=True)
    lines = [line.decode(errors="ignore").strip() for line in head]
    first = next((at for at, line in enumerate(lines[:MAX_HEADER_LINE]) if _separator(line)), None)
    if first is None:
        return None
    separator, above = _separator(lines[first]), lines[:first]
    width = len(_split(lines[first], separator))

    def header(headings: list[str]) -> Header:
        spare = [""] * (width - len(headings))
        if separator != " ":  # a row may end with its separator
            spare = [""] * (head[first].count(separator.encode()) + 1 - len(headings))
        return Header("\n".join(above), 0, first, sum(map(len, head[:first])), separator, headings + spare)

    if names:
        if len(headings := re.split(r"[\s,;]+", names.strip())) > width:
            raise InputError(f"data.columns names {len(headings)} columns, but {name} has {width}.")
        return Layout(header(headings), family_of(header(headings)))
    for line in reversed(above):
        # A unit in brackets belongs to the name before it.
        found = header(re.findall(r"[^\s,;#\"]+(?: [(\[]\w+[)\]])?", line))
        if found.places(columns["x"]) and found.places(columns["y"]) and len(found.headings) <= width + 1:
            return Layout(found, family_of(found))
    if any(len(_split(line, separator)) == width and not line.startswith("#") for line in above[-1:]):
        return None  # a header with other names
    family, usual = BY_WIDTH.get(width, ("", ""))
    if re.search("(?i)petrack|framerate", "".join(above)) and width > 3:
        family, usual = PETRACK, "id frame x y"
    if not family:
        raise InputError(
            f"{name} has {width} columns of numbers and no header. "
            "Name them in order with data.columns, such as 'time id x y'."
        )
    headings = usual.split()
    rows = [_split(line, separator) for line in lines[first:-1] or lines[first:] if _separator(line, 0)]
    numbers = np.array([[c.replace(",", ".") for c in row] for row in rows if len(row) == width], float)
    numbers = numbers.reshape(-1, width)
    if (numbers[:, :2] % 1).any():
        raise InputError(
            f"{name} has no header, and its first two columns are not frames and ids. "
            "Name them in order with data.columns, such as 'time id x y'."
        )
    places = numbers[:, [2, headings.index("y")]]
    person = headings.index("id")
    if 3 * _stride(numbers[:, 1 - person], places) < _stride(numbers[:, person], places) < np.inf:
        family, headings[:2] = PETRACK if person else "", headings[1::-1]
    note = f"{name} has no header. Its columns were read as: {' '.join(headings)} (data.columns)."
    return Layout(header(headings), family, note)


def family_of(header: Header) -> str:
    """PeTrack writes comments, and then the id before the frame."""
    commented = header.title.lstrip().startswith("#") or header.headings[0].startswith("#")
    return PETRACK if commented and header.headings[1].casefold() in ("frame", "fr") else ""


def has_plain_rows(content: bytes, header: Header) -> bool:
    """Whether the rows are separated as the header is. A comment that names the columns may not be."""
    rows = content[header.size : header.size + 2000].split(maxsplit=0)
    row = rows[0].splitlines()[0].decode(errors="ignore").strip() if rows else ""
    if row.count(header.separator) == len(header.headings) - 1:
        return True
    return not row.startswith("#") and _separator(row, 0) in ("", header.separator)


def regular_rows(content: bytes, header: Header) -> bytes:
    """The content with comments among the rows blanked, and with one space between numbers if spaces part
    them. Lines keep their numbers."""
    comments = header.title.lstrip().startswith("#") and content.find(b"\n#", header.size) >= 0
    if header.separator != " " and not comments:
        return content
    body = content[header.size :]
    if comments:
        body = re.sub(rb"\n#[^\r\n]*", b"\n", body)
    if header.separator == " ":
        letters = np.frombuffer(b"\n" + body.replace(b"\t", b" ") + b"\n", np.uint8)
        letters = letters[np.append(True, (letters[1:] != 32) | (letters[:-1] > 32))]
        body = letters[1:-1][(letters[1:-1] != 32) | (letters[2:] > 32)].tobytes()
    return content[: header.size] + body


def _separator(line: str, faults: int = 1) -> str:
    """What parts a row of three or more numbers; empty for any other line.

    One faulty cell still makes a row, to be counted or refused, and not a title to be skipped.
    """
    if line.startswith("#"):
        return ""
    for allowed in range(faults + 1):
        for separator in "\t;, ":
            cells = _split(line[:1000], separator)
            numbers = sum(bool(re.fullmatch(NUMBER, cell)) for cell in cells)
            if numbers > 2 and len(cells) - numbers <= allowed:
                return separator
    return ""


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return [cell.strip(' "') for cell in line.rstrip(separator).split(separator)]


def _stride(people: np.ndarray, places: np.ndarray) -> float:
    """The usual distance between two rows of one person, which is small only if these are the ids."""
    order = np.argsort(people, kind="stable")
    steps = np.linalg.norm(np.diff(places[order], axis=0), axis=1)[np.diff(people[order]) == 0]
    return float(np.median(steps)) if len(steps) > 20 else np.inf
