"""The rows below a header, split into cells, each with the line that it starts on."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dust_engine.data.header import Header
from dust_engine.data.wording import counted, quoted
from dust_engine.errors import InputError

MISSING = ("", "NaN", "nan", "NAN", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None")


def split_rows(
    name: str, content: bytes, header: Header, numeric: Mapping[int, bool]
) -> tuple[pa.Table, pd.Index, list[str]]:
    """Cells (null if missing), the line of each row, and notes on what was unusual.

    `numeric` says, for the place of each wanted column, whether it should hold numbers.
    """
    cells = _parse_clean(content, header, numeric)
    if cells is None:
        cells, lines, notes = _split_as_text(name, content[header.size :] or b"\n", header)
    else:
        lines, notes = pd.RangeIndex(header.end + 1, header.end + 1 + len(cells)), []
    if all(column.null_count for column in cells.columns):
        filled = reduce(pc.or_, map(pc.is_valid, cells.columns)).to_numpy()
        if not filled.all():
            notes.append(f"{name}: skipped {counted(int((~filled).sum()), 'empty row')}.")
            cells, lines = cells.filter(filled), lines[filled]
    return cells, lines, notes


def _parse_clean(content: bytes, header: Header, numeric: Mapping[int, bool]) -> pa.Table | None:
    """The fast way, on all cores. None unless each line is one row and every number is plainly written."""
    quotes = content.find(b'"', header.size) >= 0
    types = {str(place): pa.large_string() for place in range(len(header.headings))}
    for place, is_numeric in numeric.items():
        types[str(place)] = pa.float64() if is_numeric else pa.dictionary(pa.int32(), pa.large_string())
    try:
        cells = csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[header.size :]),
            csv.ReadOptions(column_names=list(types), block_size=4 << 20),
            csv.ParseOptions(delimiter=header.separator, quote_char=quotes and '"', ignore_empty_lines=False),
            _conversion(types),
        )
    except pa.ArrowInvalid:
        return None
    if quotes:  # a quoted line break, or a quotation mark left open, makes fewer rows than lines
        lines = content.count(b"\n", header.size) + (not content.endswith(b"\n"))
        if len(cells) != lines or content.count(b'"', content.rfind(b"\n", 0, -1)) % 2:
            return None
    return cells


def _split_as_text(name: str, body: bytes, header: Header) -> tuple[pa.Table, pd.Index, list[str]]:
    cells, blank_rows = _parse_text(name, body, header)
    breaks = _line_breaks(cells) if b'"' in body else np.zeros(len(cells), dtype=np.int32)
    lines = np.arange(len(cells) + len(blank_rows)) + header.end + 1
    lines = np.delete(lines, [row.number - 1 for row in blank_rows])
    notes = []
    if blank_rows:
        notes.append(f"{name}: skipped {counted(len(blank_rows), 'line')} of only spaces or separators.")
    if breaks.any():
        lines += np.cumsum(breaks) - breaks
        spanning = lines[breaks > 0]
        # An open quotation mark in the last column swallows the rows below it and leaves the width right.
        if body.count(b'"') % 2:
            raise InputError(f"{name}, line {spanning[-1]}: a quotation mark is never closed.")
        notes.append(
            f"{name}: a quoted cell runs over several lines in {counted(len(spanning), 'row')}, "
            f"first on line {spanning[0]}."
        )
    return cells, pd.Index(lines), notes


def _parse_text(name: str, body: bytes, header: Header) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """Rows of the header's width, and the blank rows of any other width."""
    odd_rows: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        odd_rows.append(row)
        return "skip" if _is_blank(row, header) else "error"

    places = [str(place) for place in range(len(header.headings))]
    try:
        cells = csv.read_csv(
            pa.BufferReader(body),
            # Arrow numbers the odd rows only when it reads on one thread.
            csv.ReadOptions(column_names=places, use_threads=False),
            csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=b'"' in body,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            _conversion(dict.fromkeys(places, pa.large_string())),
        )
    except pa.ArrowInvalid:
        if odd_rows and not _is_blank(odd_rows[-1], header):
            raise _wrong_width(name, body, header, odd_rows[-1]) from None
        raise InputError(f"{name} has a row longer than 1 MB. Is a quotation mark left open?") from None
    return cells, odd_rows


def _conversion(types: Mapping[str, pa.DataType]) -> csv.ConvertOptions:
    nulls = [word for word in MISSING if word != "None"]  # a survey's answer; `Table.text` blanks it later
    return csv.ConvertOptions(
        column_types=types, null_values=nulls, strings_can_be_null=True, check_utf8=False
    )


def _wrong_width(name: str, body: bytes, header: Header, row: csv.InvalidRow) -> InputError:
    # Arrow counts rows, which quoted line breaks make fewer than lines, so the row is found by its text.
    text = row.text.splitlines()[0].encode()
    lines = enumerate(body.splitlines(), start=1)
    line = next((at for at, found in lines if at >= row.number and found == text), row.number)
    advice = " Is a quotation mark left open?" if row.text.count('"') % 2 else ""
    return InputError(
        f"{name}, line {header.end + line}: {quoted(row.text)} has {counted(row.actual_columns, 'cell')}, "
        f"but the header has {row.expected_columns}.{advice}"
    )


def _is_blank(row: csv.InvalidRow, header: Header) -> bool:
    return not row.text.replace(header.separator, "").strip()


def _line_breaks(cells: pa.Table) -> np.ndarray:
    return reduce(
        pc.add, (pc.count_substring(column, "\n").fill_null(0) for column in cells.columns)
    ).to_numpy()
