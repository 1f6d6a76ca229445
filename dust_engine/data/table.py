"""The one step that every reader shares: from a file to the columns that it wants."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dust_engine.data.delimited import MISSING, split_rows
from dust_engine.data.header import HEAD_BYTES, Column, Header, find_header, locate_columns
from dust_engine.data.parquet import parquet_cells, parquet_header
from dust_engine.data.text_file import read_bytes, read_utf8
from dust_engine.data.wording import counted, quoted
from dust_engine.data.workbook import workbook_text
from dust_engine.errors import InputError
from dust_engine.recording import Understood

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")  # the last two only to be refused by name
NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?"
GAP = "[ '\u00a0\u202f]"
# Thousands separators that cannot be decimal marks: 1,234.5 and 1.234,5 and 1 234
GROUPED = rf"[+-]?\d{{1,3}}(?:(?:,\d{{3}})+\.\d+|(?:\.\d{{3}})+,\d+|(?:{GAP}\d{{3}})+(?:[.,]\d+)?)"
MAYBE_THOUSANDS = r"[+-]?[1-9][0-9]{0,2},[0-9]{3}"


@dataclass
class Table:
    name: str  # the file's base name: messages reach a browser, where a path does not belong
    cells: pd.DataFrame  # under the reader's keys, indexed by line; read them with `text` and `numbers`
    headings: dict[str, str]  # the file's own heading for each key
    title: str  # whatever stands above the header
    separator: str
    notes: list[str]  # sentences for the reader's report

    def text(self, key: str) -> pd.Categorical:
        """A column trimmed, with plain spaces and composed accents; NaN where the reading is missing."""
        written = pd.Categorical(self.cells[key])
        spellings = _tidy(pd.Series(written.categories, dtype="str"))
        if not spellings.str.isascii().all():
            spellings = spellings.str.normalize("NFC").str.replace("[\u00a0\u202f]", " ", regex=True)
        return relabelled(written, spellings)

    def numbers(self, *keys: str, whole: bool = False) -> list[np.ndarray]:
        """Columns as finite floats, NaN where the reading is missing.

        Ask for related columns together: one's '0,5' settles what another's '1,234' means.
        `whole` says that they count things, so that '1,234' is a thousand and more.
        """
        try:
            columns = [_floats(self.cells[key]) for key in keys]
        except pa.ArrowInvalid:
            columns = [_floats(column) for column in self._respelled(keys, whole)]
        for key, column in zip(keys, columns, strict=True):
            self.refuse(key, np.isinf(column), "is not a finite number.")
            if whole and (column % 1 > 0).any() and _has_only_thousands(self.cells[key].astype("str"), "."):
                pointed = self.cells[key].astype("str").str.contains(".", regex=False)
                self.refuse(
                    key, pointed, "is ambiguous: the point may mark thousands. Write counts without it."
                )
        return columns

    def understood(self, units: Mapping[str, str]) -> tuple[Understood, ...]:
        return tuple(
            Understood(self.name, key, heading, units.get(key, "")) for key, heading in self.headings.items()
        )

    def refuse(self, key: str, wrong: np.ndarray | pd.Series, reason: str) -> None:
        """Raise for the first row marked wrong, if any, naming the file, line, column and value."""
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"{self.name}, line {self.cells.index[row]}, column {quoted(self.headings[key])}: "
                f"{quoted(str(self.cells[key].iloc[row]))} {reason}"
            )

    def _respelled(self, keys: tuple[str, ...], whole: bool) -> list[pd.Series]:
        """Columns with each number as a program would write it."""
        columns = {key: self._ungrouped(key) for key in keys}
        if whole and all(_has_only_thousands(column, ",") for column in columns.values()):
            return [column.str.replace(",", "") for column in columns.values()]
        commas = {key: column.str.contains(",", regex=False) for key, column in columns.items()}
        first = next((key for key in keys if commas[key].any()), None)
        if first is None:
            return list(columns.values())

        advice = "Write every number with the same decimal mark and no thousands separator."
        if any(column.str.contains(".", regex=False).any() for column in columns.values()):
            self.refuse(first, commas[first], f"has a comma where other numbers have a point. {advice}")
        # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
        if self.separator != ";" and all(
            columns[key][commas[key]].str.fullmatch(MAYBE_THOUSANDS).all() for key in keys
        ):
            reason = "is ambiguous: the comma may mark decimals or thousands."
            self.refuse(first, commas[first], f"{reason} Use a decimal point and no thousands separator.")
        self.notes.append(f"{self.name}: commas in numbers were read as decimal marks.")
        return [column.str.replace(",", ".") for column in columns.values()]

    def _ungrouped(self, key: str) -> pd.Series:
        column = _tidy(self.cells[key].astype("str")).str.replace("−", "-")
        odd = column.notna() & ~column.str.fullmatch(NUMBER)
        if odd.any():
            self.refuse(key, odd & ~column.str.fullmatch(GROUPED), "is not a finite number.")
            column = column.mask(odd, column[odd].str.replace(rf"{GAP}|[.,](?=.*[.,])", "", regex=True))
        return column


def read_table(path: Path, columns: Mapping[str, Column], keep_others: bool = False) -> Table:
    """Read delimited text, a workbook or Parquet.

    `keep_others` adds every other named column under its heading (wide layouts).
    """
    if is_parquet(path):
        header = parquet_header(path)
        places, numeric = _places(path.name, header, columns, keep_others)
        rows = pa.table(
            parquet_cells(path, {place: numeric.get(place, False) for place in places.values()}), list(places)
        )
        return _table(path.name, header, places, rows, pd.RangeIndex(1, len(rows) + 1), [])
    content, notes = read_text(path)
    table = table_of_text(path.name, content, find_header(path.name, content, columns), columns, keep_others)
    table.notes[:0] = notes
    return table


def table_of_text(
    name: str, content: bytes, header: Header, columns: Mapping[str, Column], keep_others: bool = False
) -> Table:
    places, numeric = _places(name, header, columns, keep_others)
    rows, lines, notes = split_rows(name, content, header, numeric)
    if header.start:
        notes.insert(0, f"{name}: skipped {counted(header.start, 'line')} above the header.")
    return _table(name, header, places, rows.select(list(places.values())), lines, notes)


def read_text(path: Path) -> tuple[bytes, tuple[str, ...]]:
    """A text file or a workbook's table in UTF-8, with notes."""
    return workbook_text(path) if is_workbook(path) else (read_utf8(path), ())


def read_head(path: Path) -> bytes:
    """Enough of any table, as text, for `find_header`."""
    if is_parquet(path):
        names = (heading.replace('"', '""') for heading in parquet_header(path).headings)
        return "\t".join(f'"{name}"' for name in names).encode() + b"\n"
    return workbook_text(path)[0][:HEAD_BYTES] if is_workbook(path) else read_utf8(path, HEAD_BYTES)


def is_parquet(path: Path) -> bool:
    return read_bytes(path, 4) == b"PAR1"


def is_workbook(path: Path) -> bool:
    """By its first bytes as well as its name, since programs also export plain text as '.xls'."""
    return path.suffix.casefold() in WORKBOOKS and read_bytes(path, 4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _places(
    name: str, header: Header, columns: Mapping[str, Column], keep_others: bool
) -> tuple[dict[str, int], dict[int, bool]]:
    """The place of each key, and whether each of those places should hold numbers."""
    places = locate_columns(name, header, columns)
    if keep_others:
        for place, heading in enumerate(header.headings):
            if heading and place not in places.values() and places.setdefault(heading, place) != place:
                raise InputError(f"{name} has two columns for {quoted(heading)}. Rename or remove one.")
    return places, {place: columns[key].numeric for key, place in places.items() if key in columns}


def _table(
    name: str, header: Header, places: dict[str, int], rows: pa.Table, lines: pd.Index, notes: list[str]
) -> Table:
    if not len(rows):
        raise InputError(f"{name} has a header but no rows.")
    cells = rows.rename_columns(list(places)).to_pandas(split_blocks=True)
    cells.index = lines
    headings = {key: header.headings[place] for key, place in places.items()}
    return Table(name, cells, headings, header.title, header.separator, notes)


def relabelled(column: pd.Categorical, spellings: pd.Series | pd.Index) -> pd.Categorical:
    """The column with a new spelling for each category. Those spelled alike merge; NaN means missing."""
    merged, labels = spellings.factorize()
    codes = column.codes
    if not np.array_equal(merged, np.arange(len(merged))):
        codes = np.append(merged, -1)[codes]
    return pd.Categorical.from_codes(codes, pd.Index(labels), validate=False)


def _tidy(column: pd.Series) -> pd.Series:
    column = column.str.strip()
    return column.mask(column.isin(MISSING))


def _has_only_thousands(column: pd.Series, mark: str) -> bool:
    marked = column[column.str.contains(mark, regex=False)]
    return bool(marked.str.replace(mark, ",").str.fullmatch(MAYBE_THOUSANDS).all())


def _floats(column: pd.Series) -> np.ndarray:
    if column.dtype == np.float64:
        return column.to_numpy()
    column = column.astype("str")  # Parquet's text comes as categories
    return pc.cast(pa.array(column), pa.float64()).to_numpy(zero_copy_only=False)
