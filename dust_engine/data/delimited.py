"""The rows below a header, split into cells, each with the line that it starts on."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dust_engine.data.header import Header
from dust_engine.data.wording import counted, quoted
from dust_engine.errors import InputError


def split_rows(name: str, body: bytes, header: Header) -> tuple[pa.Table, np.ndarray, list[str]]:
    """Cells as text (null if blank), the line of each row, and notes on what was unusual."""
    cells, blank_rows = _parse(name, body, header)
    breaks = _line_breaks(cells) if b'"' in body else np.zeros(len(cells), dtype=np.int32)
    lines = np.arange(len(cells) + len(blank_rows)) + header.end + 1
    lines = np.delete(lines, [row.number - 1 for row in blank_rows])
    notes = []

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

    empty = reduce(pc.and_, map(pc.is_null, cells.columns)).to_numpy()
    if skipped := int(empty.sum()) + len(blank_rows):
        notes.append(f"{name}: skipped {counted(skipped, 'empty row')}.")
        cells, lines = cells.filter(~empty), lines[~empty]
    return cells, lines, notes


def _parse(name: str, body: bytes, header: Header) -> tuple[pa.Table, list[csv.InvalidRow]]:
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
            csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        if odd_rows and not _is_blank(odd_rows[-1], header):
            raise _wrong_width(name, body, header, odd_rows[-1]) from None
        raise InputError(f"{name} has a row longer than 1 MB. Is a quotation mark left open?") from None
    return cells, odd_rows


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
