"""Pieces of the readers' messages, and users' text as it is safe to write."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:40] + "…")


def counted(count: int | np.integer, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if names[most:] else "")


def as_text(label: Any) -> Any:
    """Stop a spreadsheet from running a user's text as a formula."""
    if isinstance(label, str) and label.startswith(("=", "+", "-", "@", "\t", "\r")):
        return label if label[0] == "-" and label[1:].isdecimal() else f"'{label}"
    return label
