"""The files inside the folders and zips that a person gave."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from dust_engine.data.table import WORKBOOKS
from dust_engine.errors import InputError

MOST_INFLATED_BYTES = 1_000_000_000  # of all zips together
MOST_FILES = 100_000
DEEPEST_ZIP = 2


class Unpacker:
    """Zips are unpacked into `scratch`, which the caller removes. `advice` says how to give less."""

    def __init__(self, scratch: Path, advice: str) -> None:
        self._scratch, self._advice = scratch, advice
        self._inflated = self._count = 0

    def expanded(self, path: Path, depth: int = 0) -> Iterator[Path]:
        if path.is_dir():
            for inner in sorted(self._counted(path.rglob("*"))):
                if inner.is_file() and not _is_hidden(inner.relative_to(path).parts):
                    yield from self.expanded(inner, depth)
        elif path.is_file() and _is_archive(path):
            if depth == DEEPEST_ZIP:
                raise InputError(f"{path.name} lies inside {DEEPEST_ZIP} other zips. Unpack it first.")
            for inner in self._unpacked(path):
                yield from self.expanded(inner, depth + 1)
        else:
            yield path

    def _counted(self, entries: Iterator) -> Iterator:
        for entry in entries:
            self._count += 1
            if self._count > MOST_FILES:
                raise InputError(f"The data holds more than the limit of {MOST_FILES:,} files. Give fewer.")
            yield entry

    def _unpacked(self, path: Path) -> list[Path]:
        try:
            with zipfile.ZipFile(path) as archive:
                members = [
                    member
                    for member in self._counted(iter(archive.infolist()))
                    if not member.is_dir() and not _is_hidden(PurePosixPath(member.filename).parts)
                ]
                # zipfile stops reading a member at its declared size, so the declared sizes bound the work.
                self._inflated += sum(member.file_size for member in members)
                if self._inflated > MOST_INFLATED_BYTES:
                    raise InputError(
                        f"{path.name} unpacks to more than the limit of {MOST_INFLATED_BYTES / 1e9:g} GB. "
                        + self._advice
                    )
                # Only these two can be inflated a piece at a time.
                if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                    raise InputError(
                        f"{path.name} uses an unusual compression. Unpack it and give the folder."
                    )
                folder = tempfile.mkdtemp(dir=self._scratch)
                return sorted({Path(archive.extract(member, folder)) for member in members})
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise InputError(f"{path.name} cannot be unpacked: it is damaged, locked or no zip.") from error


def _is_archive(path: Path) -> bool:
    """A download may have no suffix, and a spreadsheet is a zip that is not to be unpacked."""
    suffix = path.suffix.casefold()
    return suffix == ".zip" or (suffix not in WORKBOOKS and zipfile.is_zipfile(path))


def _is_hidden(parts: Sequence[str]) -> bool:
    return any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in parts)
