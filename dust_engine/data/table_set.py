"""Several named tables, from files, folders, zips or a workbook's sheets, and the checks that they share."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dust_engine.data.archives import Unpacker
from dust_engine.data.decimal_marks import settle_marks
from dust_engine.data.header import HEAD_BYTES, Column, find_header
from dust_engine.data.table import Table, is_workbook, read_head, read_table, relabelled, table_of_text
from dust_engine.data.wording import counted, listed, quoted
from dust_engine.data.workbook import sheet_texts
from dust_engine.errors import InputError

MOST_TABLES = 200  # each is searched for a header
_TOTAL = re.compile(r"(?i)((grand )?total(s|e| g[eé]n[eé]ral)?|totaal|sum(me|a|ma)?|gesamt\w*|razem):?")
LARGEST = 1e15  # past this, squares lose all precision and counts are not whole


@dataclass(frozen=True)
class Wanted:
    """A table is known by its name in a file's or sheet's name, and failing that by its columns."""

    columns: Mapping[str, Column]
    required: bool = True
    keep_others: bool = False  # further columns, such as covariates, under their own headings
    also_called: tuple[str, ...] = ()


class TableSet(dict[str, Table]):
    """The tables that were found, by name."""

    def __init__(self) -> None:
        super().__init__()
        self.unused: list[str] = []

    @property
    def notes(self) -> list[str]:
        """How the tables were read. Ask last, since reading their cells adds to it."""
        notes = list(dict.fromkeys(note for table in self.values() for note in table.notes))
        return notes + [f"Not recognised, so not read: {listed(self.unused)}."] * bool(self.unused)


def label(*names: str, required: bool = True) -> Column:
    return Column(names, required=required)


def number(*names: str, required: bool = True) -> Column:
    return Column(names, required=required, numeric=True)


def read_tables(paths: Sequence[Path], wanted: Mapping[str, Wanted]) -> TableSet:
    found = TableSet()
    with tempfile.TemporaryDirectory() as scratch:
        sources = list(_sources(paths, Path(scratch), found.unused))
        claims: dict[str, list[tuple[bool, _Source]]] = {}
        required = [name for name, table in wanted.items() if table.required]
        for source in sources:
            if len(sources) == len(required) == 1:
                claims[required[0]] = [(True, source)]
            elif kind := _kind(source, wanted):
                claims.setdefault(kind[0], []).append((kind[1], source))
            else:
                found.unused.append(source.name)
        for name, table in wanted.items():
            rivals = claims.get(name, [])
            best = [source for by_name, source in rivals if by_name] or [source for _, source in rivals]
            if len(best) > 1:
                raise InputError(
                    f"{best[0].name} and {best[1].name} could both be the {name} table. "
                    "Give only one, or name each file or sheet after its table."
                )
            found.unused += [source.name for _, source in rivals if source is not best[0]]
            if best:
                found[name] = _read(best[0], table)
        for name, table in wanted.items():
            if table.required and name not in found:
                _refuse_missing(name, table, [one for one in sources if one.name in found.unused])
    return found


def ids(table: Table, key: str) -> np.ndarray:
    """[row] a column as text, with any leading zeros. A blank is refused."""
    column = _labels(table, key)
    _refuse_blank(table, key, column.codes < 0)
    return column.categories.to_numpy(object)[column.codes]


def amounts(
    table: Table, key: str, whole: bool = False, signed: bool = False, blanks: bool = False
) -> np.ndarray:
    """[row] floats. Negative ones are refused unless `signed`, and blanks (NaN) unless `blanks`."""
    (values,) = table.numbers(key, whole=whole)
    if not blanks:
        _refuse_blank(table, key, np.isnan(values))
    if not signed:
        table.refuse(key, values < 0, "is negative.")
    table.refuse(key, np.abs(values) > LARGEST, f"is past the limit of {LARGEST:g}.")
    if whole:
        table.refuse(key, values % 1 > 0, "is not a whole number.")
    return values


def refuse_duplicates(table: Table, *keys: str) -> None:
    """No two rows may agree in all these columns."""
    codes = pd.DataFrame({key: _labels(table, key).codes for key in keys})
    if (again := codes.duplicated().to_numpy()).any():
        row = int(again.argmax())
        first = int((codes == codes.iloc[row]).all(axis=1).to_numpy().argmax())
        what = ", ".join(f"{key} {quoted(str(_labels(table, key)[row]))}" for key in keys)
        more = f" In all, {counted(int(again.sum()), 'row')} repeat another." * bool(again.sum() > 1)
        lines = table.cells.index
        raise InputError(
            f"{table.name}, line {lines[row]}: duplicate {what}, as on line {lines[first]}.{more}"
        )


def matched(
    table: Table,
    key: str,
    known: Sequence[str] | np.ndarray,
    of: str,
    every: bool = False,
    blanks: bool = False,
) -> np.ndarray:
    """[row] the place of each id among the distinct `known`, which are those `of` another table.

    An unmatched id is refused; with `every`, so is a known one that has no row. With `blanks`, a blank is -1.
    """
    column, index = _labels(table, key), pd.Index(list(known), dtype="str")
    if not blanks:
        _refuse_blank(table, key, column.codes < 0)
    places = index.get_indexer(column.categories)
    if (places < 0).any() and (bare := _bare(index)).is_unique:
        mended = np.where(places < 0, bare.get_indexer(_bare(column.categories)), places)
        if (mended >= 0).all() and len(set(mended)) == len(mended):
            places = mended
            table.notes.append(f"{table.name}: ids were matched to {of} without their leading zeros or case.")
    rows = np.append(places, -1)[column.codes]
    others = f" In all, {(places < 0).sum():,} are unmatched." * bool((places < 0).sum() > 1)
    table.refuse(key, (rows < 0) & (column.codes >= 0), f"is unmatched: it is not in {of}.{others}")
    if every and len(lacking := index.delete(places)):
        raise InputError(f"{table.name} has no row for {key} {listed(lacking)}, unmatched from {of}.")
    return rows


class _Source(NamedTuple):
    name: str
    title: str  # a file's stem, or a sheet's name
    head: bytes
    content: Path | bytes


def _sources(paths: Sequence[Path], scratch: Path, unused: list[str]) -> Iterator[_Source]:
    unpacker, seen = Unpacker(scratch, "Give only the tables."), set()
    for given in map(Path, paths):
        for path in unpacker.expanded(given):
            if path.resolve() in seen:
                continue
            seen.add(path.resolve())
            if len(seen) > MOST_TABLES:
                raise InputError(f"The data holds more than the limit of {MOST_TABLES} files. Give fewer.")
            try:
                sheets = sheet_texts(path) if is_workbook(path) else {}
                if not sheets:
                    yield _Source(path.name, path.stem, read_head(path), path)
            except InputError:
                if path == given:
                    raise
                unused.append(path.name)
                continue
            for sheet, text in list(sheets.items())[:MOST_TABLES]:
                alone = len(sheets) == 1
                name = path.name if alone else f"{path.name}, sheet {quoted(sheet)}"
                yield _Source(name, f"{path.stem} {sheet}" if alone else sheet, text[:HEAD_BYTES], text)


def _kind(source: _Source, wanted: Mapping[str, Wanted]) -> tuple[str, bool] | None:
    """Which table it is, and whether its name says so."""
    words = _words(source.title)
    called = {name: [_words(one) for one in (name, *table.also_called)] for name, table in wanted.items()}
    exact = [name for name in wanted if words in called[name]]
    named = exact or [name for name in wanted if any(one in words for one in called[name])]
    # Looking further down for a header that is not there is slow, so the first line is tried first.
    for head in b"".join(source.head.splitlines()[:1]), source.head:
        for names in named, wanted:
            if fits := {name: fit for name in names if (fit := _fit(source.name, head, wanted[name]))}:
                best = [name for name in fits if fits[name] == max(fits.values())]
                if len(best) > 1:
                    raise InputError(
                        f"{source.name} could be the {best[0]} table or the {best[1]} table. "
                        "Name it after one."
                    )
                return best[0], best[0] in named
            if exact:
                break
    return (exact[0], True) if exact else None  # reading it will name the column that it lacks


def _fit(name: str, head: bytes, table: Wanted) -> int:
    """How many of the columns it has, or 0 if it lacks a required one."""
    try:
        header = find_header(name, head, table.columns)
    except InputError:
        return 0
    has = [(bool(header.places(column)), column.required) for column in table.columns.values()]
    return 0 if (False, True) in has else sum(there for there, _ in has)


def _read(source: _Source, wanted: Wanted) -> Table:
    columns, header = wanted.columns, find_header(source.name, source.head, wanted.columns)
    if header.separator == ";":  # as a float, 4.788 would no longer show that it may be thousands
        columns = {key: replace(column, numeric=False) for key, column in columns.items()}
    if isinstance(source.content, Path):
        table = read_table(source.content, columns, wanted.keep_others)
    else:
        table = table_of_text(source.name, source.content, header, columns, wanted.keep_others)
    _drop_total(table, [key for key, column in wanted.columns.items() if not column.numeric])
    settle_marks(table, [key for key in table.headings if key not in columns or wanted.columns[key].numeric])
    return table


def _drop_total(table: Table, labels: list[str]) -> None:
    """A spreadsheet's sum under the table would count as one more place, and a huge one."""
    for key in labels if len(table.cells) > 2 else ():
        last = table.cells[key].iloc[-1] if key in table.cells else ""
        if _TOTAL.fullmatch(str(last).strip()) and (table.cells[key] == last).sum() == 1:
            table.notes.append(f"{table.name}: left out the total on line {table.cells.index[-1]}.")
            table.cells = table.cells.iloc[:-1]
            return


def _refuse_missing(name: str, wanted: Wanted, spare: list[_Source]) -> None:
    needed = ", ".join(column.names[0] for column in wanted.columns.values() if column.required)
    advice = f"The {name} table is missing. It needs the columns {needed}."
    if len(spare) == 1:
        try:
            _read(spare[0], wanted)
        except InputError as cause:
            raise InputError(f"{cause} {advice}") from None
    raise InputError(advice + f" None of {listed(one.name for one in spare)} has them." * bool(spare))


def _labels(table: Table, key: str) -> pd.Categorical:
    """A column that has held a blank writes 12 as 12.0; but 12.0 beside 12.01 is a tract's own number."""
    column = table.text(key).remove_unused_categories()
    if column.categories.str.fullmatch(r"\d+(?:[.,]0)?").all():
        return relabelled(column, column.categories.str.replace(r"[.,]0$", "", regex=True))
    if (rounded := column.categories.str.fullmatch(r"\d(?:[.,]\d+)?E\+\d\d")).any():
        reason = "is an id that a spreadsheet has rounded. Format the column as text, and enter it again."
        table.refuse(key, np.append(rounded, False)[column.codes], reason)
    return column


def _refuse_blank(table: Table, key: str, blank: np.ndarray) -> None:
    if blank.any():
        line = table.cells.index[int(blank.argmax())]
        raise InputError(f"{table.name}, line {line}, column {quoted(table.headings[key])} is blank.")


def _bare(labels: pd.Index) -> pd.Index:
    """Without what a spreadsheet or a typist may lose."""
    return labels.str.casefold().str.replace(r"^0+(\d+)$", r"\1", regex=True)


def _words(title: str) -> str:
    """With a space round each, so that one title can be looked for in another. Plurals count as singulars."""
    return "".join(f" {word.removesuffix('s')} " for word in re.findall(r"[^\W_]+", title.casefold()))
