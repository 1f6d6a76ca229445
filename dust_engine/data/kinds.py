"""Which model replays some files, from their columns."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from dust_engine.data.count_file import HEADINGS as COUNTS
from dust_engine.data.header import Column, find_header
from dust_engine.data.table import read_head
from dust_engine.data.track_file import HEADINGS as TRACKS
from dust_engine.data.track_file import Reading, find_layout
from dust_engine.data.track_layouts import PETRACK
from dust_engine.data.transit.columns import POSITIONS
from dust_engine.data.transit.feed import is_feed
from dust_engine.errors import InputError

_COUNTS = {key: tuple(names.split(", ")) for key, names in COUNTS.items()}
_OF_A_TOWN = tuple(name for name in _COUNTS["date"] if name not in ("time", "timestamp"))
_OF_A_BUS = tuple(name for name in (*POSITIONS["vehicle"], *POSITIONS["trip"]) if name != "id")
# A file is of the first kind whose columns it has.
SIGNS = (
    ("evacuation", (("hour",), ("shelter", "shelter id"))),
    ("station", (TRACKS["x"], TRACKS["y"])),
    ("bus", (_OF_A_BUS, POSITIONS["latitude"])),
    ("footfall", (_COUNTS["date"], _COUNTS["count"])),
    ("bus", (POSITIONS["time"], POSITIONS["latitude"], POSITIONS["longitude"])),
    ("bus", (("stop_id", "trip_id", "shape_id", "route_id", "stop_lat"),)),
    ("station", (("time", "t", "timestamp", "seconds", "frame"), TRACKS["id"])),
    ("footfall", (_OF_A_TOWN,)),
)
TABLE_SETS = {
    "land-use": ("zone_sector",),
    "growth": ("blocks", "households"),
}  # known by their tables' names
LINES_TRIED = (1, 12)  # a search for a header that is not there is slow


def model_for(files: Iterable[Path]) -> str | None:
    """None if no file says. Reading them as tracks then names what is missing."""
    files = list(files)
    tables = {name.casefold() for path in files for name in _names_in(path)}
    for model, names in TABLE_SETS.items():
        if tables.issuperset(names):
            return model
    for path in files:
        if kind := _kind(path):
            return kind
    return None


def layout_defaults(path: Path) -> dict[str, float]:
    """Settings that suit a file's layout better than the model's own do."""
    with suppress(InputError):
        head = read_head(path)
        if head.lstrip().startswith(b"#") and find_layout(path.name, head, Reading()).family == PETRACK:
            return {"sensor.noise": 0.01}  # experiments track marked caps from overhead
    return {}


def _names_in(path: Path) -> list[str]:
    if path.suffix.casefold() == ".zip":
        with suppress(OSError, BadZipFile), ZipFile(path) as archive:  # the reader will give the cause
            return [Path(name).stem for name in archive.namelist()]
    return [one.stem for one in (path.iterdir() if path.is_dir() else [path])]


def _kind(path: Path) -> str | None:
    if path.is_dir() or is_feed(path) or path.suffix.casefold() == ".zip":
        return "bus"
    with suppress(InputError):  # the reader will give the cause
        lines = read_head(path).splitlines(keepends=True)
        for count in LINES_TRIED:
            for model, sign in SIGNS:
                columns = {names[0]: Column(names) for names in sign}
                with suppress(InputError):
                    header = find_header(path.name, b"".join(lines[:count]), columns)
                    if all(map(header.places, columns.values())):
                        return model
        if re.match(rb"(?i)\W*time(stamp)?\W.*\s+\W*\d+[/.-]\d+[/.-]\d+", b"".join(lines[:2])):
            return "footfall"  # a column for each camera, beside dates
    return None
