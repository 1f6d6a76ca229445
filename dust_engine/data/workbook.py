"""A spreadsheet's table as tab-separated text, so that it is read like any other."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dust_engine.data.header import MAX_HEADER_LINE
from dust_engine.data.wording import listed, quoted
from dust_engine.errors import InputError

MOST_INFLATED_BYTES = 300_000_000
MOST_CELLS = 30_000_000  # in the rectangle round a sheet's filled cells, all of which are held in memory
MOST_TEXT = 300_000_000  # one long text may be shared by every cell
ADVICE = "Save the table as CSV or Parquet."


def workbook_text(path: Path) -> tuple[bytes, tuple[str, ...]]:
    """The largest visible sheet, and notes on the others. Lines are the sheet's rows."""
    status = path.stat()
    return _converted(path, status.st_mtime_ns, status.st_size)


def sheet_texts(path: Path) -> dict[str, bytes]:
    """Every visible sheet that holds anything, by name."""
    texts: dict[str, bytes] = {}
    with _opened(path) as book:
        for sheet in _filled_sheets(book):
            texts[sheet.name] = _as_text(path.name, sheet, MOST_TEXT - sum(map(len, texts.values())))
    if not texts:
        raise InputError(f"{path.name} is empty.")
    return texts


@lru_cache(maxsize=2)  # a reader looks at the header before it reads the rows
def _converted(path: Path, modified: int, size: int) -> tuple[bytes, tuple[str, ...]]:
    with _opened(path) as book:
        sheet, others = _main_sheet(path.name, book)
        text = _as_text(path.name, sheet, MOST_TEXT)
    note = f"{path.name}: read the largest sheet, {quoted(sheet.name)}, and not {listed(others)}."
    return text, (note,) if others else ()


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        _check_size(path, path.stat().st_size)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(f"{path.name} is damaged, locked or no spreadsheet. {ADVICE}") from error


def _check_size(path: Path, size: int) -> None:
    members = []
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    if max(size, sum(member.file_size for member in members)) > MOST_INFLATED_BYTES:
        raise InputError(
            f"{path.name} unpacks to more than the limit of {MOST_INFLATED_BYTES / 1e6:g} MB. {ADVICE}"
        )
    if not members:
        return
    # The extent of their sheets cannot be checked before it is in memory.
    if {member.filename.casefold() for member in members} & {"content.xml", "xl/workbook.bin"}:
        raise InputError(f"{path.name} is an OpenDocument or binary workbook. Save it as .xlsx or CSV.")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise zipfile.BadZipFile
    with zipfile.ZipFile(path) as archive:
        for member in members:
            # Reading stops at the declared size, and the checksum then exposes a size that was false.
            with archive.open(member) as part:
                _check_extent(path.name, part.read(member.file_size + 1))


def _check_extent(name: str, sheet: bytes) -> None:
    """One filled cell in the far corner would make the sheet take 500 GB."""
    filled = rb"""["'][^>/]*>"""
    letters = set(re.findall(rb""" r=["']([A-Z]{2,})\d+""" + filled, sheet)) or {b"Z"}
    last = max(letters, key=lambda column: (len(column), column))[:5]
    rows = MOST_CELLS // sum(26**place * (letter - 64) for place, letter in enumerate(reversed(last)))
    far = re.finditer(rb""" r=["'][A-Z]+(\d{%d,})""" % len(str(rows)) + filled, sheet)
    if any(int(cell[1][:12]) > rows for cell in far):
        raise InputError(
            f"{name} has a sheet that spans more than the limit of {MOST_CELLS:,} cells. "
            "Delete stray cells far from the table."
        )


def _filled_sheets(book: CalamineWorkbook) -> Iterator[Any]:
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.height:
                yield sheet


def _main_sheet(name: str, book: CalamineWorkbook) -> tuple[Any, list[str]]:
    largest, headers = None, {}
    for sheet in _filled_sheets(book):
        rows = sheet.to_python(nrows=MAX_HEADER_LINE)
        headers[sheet.name] = max(([cell for cell in row if cell != ""] for row in rows), key=len)
        if largest is None or sheet.height * sheet.width > largest.height * largest.width:
            largest = sheet
    if largest is None:
        raise InputError(f"{name} is empty.")
    header = headers.pop(largest.name)
    if alike := [other for other in headers if headers[other] == header]:
        raise InputError(
            f"{name} has the same columns in the sheets {listed([largest.name, *alike])}. "
            "Save each sheet that you want as a file of its own."
        )
    return largest, list(headers)


def _as_text(name: str, sheet: Any, room: int) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for row in sheet.iter_rows():
        writer.writerow(map(_spelled, row))
        if text.tell() > room:
            raise InputError(f"{name} holds more than the limit of {MOST_TEXT / 1e6:g} MB of text. {ADVICE}")
    return text.getvalue().encode()


def _spelled(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    if isinstance(cell, timedelta):  # a timetable's 25:10:00
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell
