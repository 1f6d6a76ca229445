"""Pieces of the readers' messages."""


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:40] + "…")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
