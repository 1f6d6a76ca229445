"""A report as text, JSON and CSV."""

import json
import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dust_engine.data.wording import as_text as unrunnable
from dust_engine.report import Report, Table

TERMINAL_ROWS = 12
WIDTH = 110


def number_text(value: float, digits: int = 4) -> str:
    """To so many significant digits, but with all of a whole number's. A year gets no comma."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "-∞"
    if value and not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits - 2}e}"
    decimals = 0 if value % 1 == 0 else max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    return f"{value + 0.0:{',' * int(abs(value) >= 10_000)}.{decimals}f}"


def cells(table: Table, most: int) -> list[list[str]]:
    """The headings, and then up to `most` rows."""
    rows = _with_index(table.rows).head(most)
    columns = [[str(heading).replace("_", " "), *_column_text(column)] for heading, column in rows.items()]
    return [list(line) for line in zip(*columns, strict=True)] or [[]]


def as_text(report: Report) -> str:
    blocks = []
    for table in (part for part in report.parts if isinstance(part, Table)):
        lines = cells(table, TERMINAL_ROWS if len(table.rows) > 2 * TERMINAL_ROWS else 2 * TERMINAL_ROWS)
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        shown = [
            "  ".join(
                [
                    *map(str.ljust, line[:1], widths, strict=False),
                    *map(str.rjust, line[1:], widths[1:], strict=False),
                ]
            )
            for line in lines
        ]
        if hidden := len(table.rows) - len(lines) + 1:
            shown.append(f"… and {hidden:,} more rows, which --out saves.")
        blocks.append("\n  ".join([table.title, *shown]))
    notes = [textwrap.fill(note, WIDTH, initial_indent="- ", subsequent_indent="  ") for note in report.notes]
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes), report.sentence]))


def summary(report: Report) -> dict[str, Any]:
    """What `--json` prints. A number that is not finite is None."""
    return _plain({**report.figures, "sentence": report.sentence, "notes": report.notes})


def as_json(report: Report) -> str:
    return json.dumps(summary(report), indent=2, allow_nan=False)


def data_files(report: Report) -> dict[str, bytes]:
    """Every file of a report but its page."""
    tables = {f"{part.name}.csv": table_csv(part.rows) for part in report.parts if isinstance(part, Table)}
    return {"report.json": f"{as_json(report)}\n".encode()} | tables | report.files


def table_csv(rows: pd.DataFrame) -> bytes:
    rows = _with_index(rows)
    safe = rows.apply(
        lambda column: column if column.dtype.kind in "biufmM" else column.astype(object).map(unrunnable)
    )
    return (
        safe.rename(columns=unrunnable)
        .to_csv(index=False, lineterminator="\n", float_format="%.12g")
        .encode()
    )


def _with_index(rows: pd.DataFrame) -> pd.DataFrame:
    """An index that names the rows is a column too."""
    named = any(rows.index.names) or (len(rows) and rows.index.dtype.kind not in "iu")
    return rows.reset_index(allow_duplicates=True) if named else rows


def _column_text(column: pd.Series) -> list[str]:
    """With the decimals that suit its middle number, and more for one that would lose its digits."""
    sizes = np.array([abs(cell) for cell in column if isinstance(cell, float | np.floating)])
    sizes = sizes[np.isfinite(sizes)]
    negligible = 1e-12 * sizes.max(initial=0)  # what rounding leaves of a zero
    sizes = sizes[sizes > negligible]
    decimals = max(2 - math.floor(math.log10(np.median(sizes))), 0) if (sizes % 1).any() else 0

    def spelled(cell: Any) -> str:
        if isinstance(cell, bool | np.bool_):
            return "yes" if cell else "no"
        if not isinstance(cell, int | float | np.number):
            return "–" if cell is None or cell is pd.NA else str(cell)
        if (size := abs(float(cell))) <= negligible:
            return "0"
        if isinstance(cell, int | np.integer) or decimals > 6 or not 10 <= size * 10**decimals < 1e6:
            return number_text(float(cell), 2 if size * 10**decimals < 10 else 4)
        return f"{cell:{',' * int(size >= 10_000)}.{decimals}f}"

    return list(map(spelled, column))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(one) for key, one in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
