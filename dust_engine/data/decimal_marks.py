"""A spreadsheet writes a whole table in one locale, so any of its numbers may settle what the others mean."""

from collections.abc import Sequence

import pandas as pd

from dust_engine.data.table import GAP, NUMBER, Table, relabelled

_THOUSANDS = r"[+-]?[1-9]\d{{0,2}}(?:(?:,\d{{2}})*[{mark}]\d{{3}})+"  # or lakhs: 1,23,456
_ANY_NUMBER = rf"{NUMBER}|[+-]?\d[\d.,]*"
_OTHER = {".": ",", ",": "."}


def settle_marks(table: Table, keys: Sequence[str]) -> None:
    """Respell these columns plainly, where they agree on a decimal mark. `Table.numbers` refuses the rest."""
    written = {key: pd.Categorical(table.cells[key]) for key in keys if table.cells[key].dtype != float}
    spelled = {key: _ungapped(column) for key, column in written.items()}
    numbers = {key: cells.str.fullmatch(_ANY_NUMBER) for key, cells in spelled.items()}
    if not spelled:
        return
    cells = pd.concat([spelled[key][numbers[key]] for key in spelled])
    holding = {mark: cells[cells.str.contains(mark, regex=False)] for mark in ".,"}
    possible = [mark for mark in ".," if cells.str.fullmatch(_with_decimal(mark)).all()]
    if table.separator == ";" and len(possible) == 2:
        # Spreadsheets separate with semicolons where the comma is the decimal mark; other programs may not.
        if len(holding["."]) and not len(holding[","]):
            _refuse_points(table, spelled, numbers)
        possible = [","]
    if len(possible) != 1 and (len(holding["."]) or len(holding[","])):
        return
    decimal = possible[0]
    for key, column in written.items():
        plain = spelled[key].str.replace(_OTHER[decimal], "").str.replace(",", ".")
        table.cells[key] = relabelled(column, plain.where(numbers[key], pd.Series(column.categories)))
    if decimal == "," and len(holding[","]):
        table.notes.append(f"{table.name}: commas in numbers were read as decimal marks.")
    if len(holding[_OTHER[decimal]]):
        marks = "points" if decimal == "," else "commas"
        table.notes.append(f"{table.name}: {marks} in numbers were read as marking thousands.")


def _ungapped(column: pd.Categorical) -> pd.Series:
    cells: pd.Series = pd.Series(column.categories, dtype="str").str.strip().str.replace("−", "-")
    cells = cells.str.replace("’", "'")
    gapped = cells.str.fullmatch(rf"[+-]?\d{{1,3}}(?:{GAP}\d{{3}})+(?:[.,]\d+)?")
    return cells.mask(gapped, cells.str.replace(GAP, "", regex=True))


def _with_decimal(mark: str) -> str:
    grouped = _THOUSANDS.format(mark=_OTHER[mark])
    return rf"(?:{grouped}|[+-]?\d*)(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"


def _refuse_points(table: Table, spelled: dict[str, pd.Series], numbers: dict[str, pd.Series]) -> None:
    """Unless whole numbers stand among them, as they would not if each had been given three decimals."""
    pointed = {key: cells[numbers[key]].str.contains(".", regex=False) for key, cells in spelled.items()}
    marked = [key for key in spelled if pointed[key].any()]
    plain = pd.concat([spelled[key][numbers[key]][~pointed[key]] for key in marked])
    if len(plain) and plain.str.fullmatch(r"[+-]?\d{1,3}").all():
        return
    table.refuse(
        marked[0],
        table.cells[marked[0]].astype("str").str.contains(".", regex=False),
        "is ambiguous: the point may mark decimals or thousands. "
        "Save it without thousands separators, or with commas between the columns.",
    )
