"""A table that arrives a few bytes at a time."""

import re
from collections import Counter
from collections.abc import Callable

import pandas as pd

from dust_engine.data.header import HEAD_BYTES, MAX_HEADER_LINE
from dust_engine.errors import InputError

UNREADABLE = "unreadable"
TRIAL_ROWS = 5  # if none of the first few can be read, the fault is in the settings
MOST_RETRIES = 400  # in one chunk; past this, it is dropped by the block

Reader = Callable[[bytes], pd.DataFrame]


class Lines:
    """Whole lines are read under the header, as a file would be. A bad line costs only itself."""

    def __init__(self, begin: Callable[[bytes], tuple[int, Reader]], set_aside: Counter[str]) -> None:
        """`begin` takes the start of a table, and gives the size of its header and a reader."""
        self._begin, self._set_aside = begin, set_aside
        self._read: Reader | None = None
        self._header = self._opening = self._partial = b""
        self._retries = 0

    def restart(self) -> None:
        self._set_aside[UNREADABLE] += bool(self._partial)
        self._partial = b""

    def take(self, chunk: bytes, last: bool = False) -> list[pd.DataFrame]:
        content = self._partial + chunk + b"\n" * last
        end = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
        whole, self._partial = content[:end].decode("utf-8-sig", "replace").encode(), content[end:]
        if len(self._partial) > HEAD_BYTES:
            self.restart()
        if self._read is None:
            self._opening += whole
            whole = self._open(last)
        self._retries, known = 0, set(self._header.splitlines())
        return self._parsed([line for line in _rows(whole) if line not in known])

    def _open(self, last: bool) -> bytes:
        """The rows so far, once one of them can be read."""
        content, refusal = self._opening, InputError("The feed has a header but no rows.")
        try:
            size, read = self._begin(content)
        except InputError as error:
            refusal = error
        else:
            header, rows = content[:size], _rows(content[size:])
            if rows and not re.search(rb"\d", rows[0]):  # a row of units
                header += rows.pop(0) + b"\n"
            for row in rows[:TRIAL_ROWS][::-1]:
                try:
                    read(header + row + b"\n")
                except InputError as error:
                    refusal = error
                else:
                    self._header, self._read, self._opening = header, read, b""
                    return b"\n".join(rows)
        lines = _rows(content[:HEAD_BYTES])
        numeric = sum(len(re.findall(rb"\d+", line)) > 2 for line in lines)
        if last or numeric > TRIAL_ROWS or len(lines) > MAX_HEADER_LINE or len(content) > HEAD_BYTES:
            raise refusal
        return b""

    def _parsed(self, rows: list[bytes]) -> list[pd.DataFrame]:
        if not rows or self._read is None:
            return []
        try:
            parsed = self._read(self._header + b"\n".join(rows) + b"\n")
        except InputError:
            self._retries += 1
            if len(rows) > 1 and self._retries < MOST_RETRIES:
                return self._parsed(rows[: len(rows) // 2]) + self._parsed(rows[len(rows) // 2 :])
            self._set_aside[UNREADABLE] += len(rows)
            return []
        return [parsed]


def _rows(content: bytes) -> list[bytes]:
    return [line for line in content.splitlines() if line.strip() and not line.startswith(b"#")]
