"""The text of TRANUS's files: numbered sections of rows, matrices by sector, and printed results."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dust_engine.data.text_file import read_bytes
from dust_engine.data.wording import quoted
from dust_engine.errors import InputError

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][+-]?\d+)?")


class Row(NamedTuple):
    where: str  # the file and line
    words: list[str]

    def numbers(self, start: int, count: int, signed: bool = False) -> list[float]:
        words = self.words[start : start + count]
        if len(words) < count:
            raise InputError(f"{self.where} has {len(self.words)} values, and needs {start + count}.")
        values = [float(re.sub("[dD]", "e", word)) if _NUMBER.fullmatch(word) else np.nan for word in words]
        for word, value in zip(words, values, strict=True):
            if not np.isfinite(value) or (value < 0 and not signed):
                raise InputError(f"{self.where}: {quoted(word)} is not a number of 0 or more.")
        return values

    def among(self, place: int, known: dict[int, int], what: str) -> int:
        """The index of the sector or zone whose number stands at this place."""
        (number,) = self.numbers(place, 1)
        if number not in known:
            raise InputError(
                f"Inconsistent tables: {self.where} names {what} {number:g}, which is not defined."
            )
        return known[int(number)]


class TranusFile:
    def __init__(self, path: Path) -> None:
        raw = read_bytes(path).replace(b"\0", b" ")  # the programs pad empty names with zeros
        try:
            text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        except UnicodeDecodeError:
            text = raw.decode("latin-1")
        self.name, self.lines = path.name, re.split(r"\r\n?|\n", text)

    def section(self, number: str, required: bool = True) -> list[Row]:
        """The rows between a heading such as '2.1 Exports' and the rule that ends it."""
        heading = re.compile(rf"\s*{re.escape(number).removesuffix('0')}0?\s+[A-Za-z]")
        start = next((at for at, line in enumerate(self.lines) if heading.match(line)), None)
        if start is None:
            if required:
                raise InputError(f"{self.name} has no section {number}.")
            return []
        rows: list[Row] = []
        for at in range(start + 1, len(self.lines)):
            if self.lines[at].lstrip().startswith("*"):
                return rows
            words = re.findall(r"'[^']*'|[^\s,/]+", self.lines[at])
            if words and (rows or _NUMBER.fullmatch(words[0])):
                rows.append(self._row(at, words))
        raise InputError(f"{self.name} is cut short: section {number} has no closing rule.")

    def matrices(self, zones: dict[int, int]) -> Iterator[tuple[Row, np.ndarray]]:
        """Each sector's heading, and its [origin, destination] matrix, as MATS prints them."""
        starts = [at for at, line in enumerate(self.lines) if re.match(r"\s*Sector\b", line)]
        for start, end in zip(starts, [*starts[1:], len(self.lines)], strict=False):
            matrix, columns = np.full((len(zones),) * 2, np.nan), []
            for at in range(start + 2, end):
                row = self._row(at, self.lines[at].split())
                if row.words[:1] == ["ZON"]:
                    columns = [row.among(place, zones, "zone") for place in range(1, len(row.words))]
                elif columns and re.match(r" {0,5}\d+\s", self.lines[at]):
                    # Tabs set the numbers apart from a name that may itself end in one.
                    if "\t" in self.lines[at]:
                        row = self._row(at, [row.words[0], *self.lines[at].partition("\t")[2].split()])
                    first = max(len(row.words) - len(columns), 1)
                    matrix[row.among(0, zones, "zone"), columns] = row.numbers(first, len(columns))
            heading = self._row(start + 1, " ".join(self.lines[start + 1 : start + 2]).split())
            if np.isnan(matrix).any():
                raise InputError(f"Inconsistent tables: the matrix at {heading.where} lacks some zones.")
            yield heading, matrix

    def results(self) -> Iterator[tuple[Row, Row]]:
        """Each row that IMPLOC prints of a zone, after the heading of its sector."""
        heading = None
        for at, line in enumerate(self.lines):
            row = self._row(at, line.split())
            if row.words[:1] == ["Sect"]:
                heading = row
            elif heading and row.words and row.words[0].isdecimal():
                yield heading, row

    def _row(self, at: int, words: list[str]) -> Row:
        return Row(f"{self.name}, line {at + 1}", words)
