"""A file on disk as UTF-8 text, or the reason why it cannot be."""

from pathlib import Path

import chardet

from dust_engine.errors import InputError

MAX_BYTES = 1_000_000_000
# A table of numbers has too few letters to tell one legacy code page from another, so only one is offered.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_utf8(path: Path, most: int = -1) -> bytes:
    """`most` is a multiple of four: about so many bytes from the start."""
    raw = read_bytes(path, most)
    while len(raw) == most > 4 and raw[-1] > 127:  # the cut may split a letter
        raw, most = raw[:-4], most - 4
    plain = raw.isascii()  # then the rest of a large file says no more than its start
    window = chardet.DEFAULT_MAX_BYTES if plain else len(raw)
    found = chardet.detect(raw, max_bytes=window, include_encodings=ENCODINGS, no_match_encoding=None)
    advice = "Save the table as CSV in UTF-8, as an Excel workbook or as Parquet."
    if found["encoding"] is None:
        raise InputError(f"{path.name} is not a text file in a known encoding. {advice}")
    try:
        return raw if plain and found["encoding"] == "ascii" else raw.decode(found["encoding"]).encode()
    except UnicodeError:
        raise InputError(f"{path.name} is damaged or mixes text encodings. {advice}") from None


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        size = path.stat().st_size
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "a pipe or device"
            raise InputError(f"{path.resolve().name} is {kind}, not a file.")
        if size == 0:
            raise InputError(f"{path.name} is empty.")
        if size > MAX_BYTES:
            raise InputError(
                f"{path.name} is larger than the limit of {MAX_BYTES / 1e9:g} GB. "
                "Keep a shorter period or fewer columns."
            )
        with path.open("rb") as file:
            return file.read(most)
    except FileNotFoundError:
        raise InputError(f"{path.name} does not exist.") from None
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None
