"""One visitor's uploads and their settings. They last while that visitor has a page open on them."""

import re
import secrets
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from dust_app.limits import allowed
from dust_app.live.recordings import forget
from dust_engine.data.examples import EXAMPLES, SETTINGS
from dust_engine.data.table import WORKBOOKS
from dust_engine.data.transit.feed import SUFFIXES as SNAPSHOTS
from dust_engine.data.transit.files import UNUSED
from dust_engine.data.wording import quoted
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario

MOST_BYTES, MOST_BYTES_OF_ALL = allowed.upload_bytes, allowed.all_upload_bytes
MOST_FILES = 40
MOST_OFFERS = 20
COOKIE = "dustlab_desk"
PLANS = (".json", ".geojson", ".wkt")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".zip", *WORKBOOKS, *SNAPSHOTS, *PLANS)
GTFS = tuple(
    f"{name}.txt" for name in ("agency", "routes", "shapes", "stop_times", "stops", "trips", *UNUSED)
)


@dataclass
class Upload:
    name: str  # the visitor's own, which is only ever shown as text
    path: Path
    size: int
    received: int = 0
    example: bool = False  # then the file is everyone's, and is never removed


class Desk:
    """Used on the event loop alone."""

    _open: ClassVar[dict[str, Desk]] = {}

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self.uploads: dict[str, Upload] = {}  # by a number that is never used again
        self.settings: dict[str, Any] = {}
        self.offered: dict[str, Scenario] = {}  # runs on these files, which no link can carry
        self._folder: tempfile.TemporaryDirectory | None = None
        self._pages = self._count = 0

    @classmethod
    def of(cls, cookies: Mapping[str, str]) -> Desk:
        """The visitor's desk, held until `leave`. Only a token that was given out here finds one."""
        tokens = (token for name, token in cookies.items() if name.startswith(COOKIE))
        desk = next((cls._open[token] for token in tokens if token in cls._open), None) or cls()
        cls._open[desk.token] = desk
        desk._pages += 1
        return desk

    def leave(self) -> None:
        self._pages -= 1
        if not self._pages:
            del self._open[self.token]
            self.uploads.clear()
            if self._folder:
                self._folder.cleanup()
                # That may have to wait while another file is read.
                threading.Thread(target=forget, args=[Path(self._folder.name)], daemon=True).start()

    @property
    def whole(self) -> dict[str, Upload]:
        return {key: upload for key, upload in self.uploads.items() if upload.received == upload.size}

    def begin(self, name: str, size: int, keeps_name: bool = False) -> str:
        """Make room for a file, and give its key. The stored name is made here, from lists.

        With `keeps_name`, for tables that are known by theirs, it is the visitor's in harmless letters.
        """
        name = name[:200]
        own = [upload for upload in self.uploads.values() if not upload.example]
        everyone = sum(upload.size for desk in self._open.values() for upload in desk.uploads.values())
        if size <= 0:
            raise InputError(f"{quoted(name)} is empty.")
        if size + sum(upload.size for upload in own) > MOST_BYTES or len(own) >= MOST_FILES:
            raise InputError(
                f"{quoted(name)} is past the limit of {MOST_BYTES / 1e6:g} MB and {MOST_FILES} files for "
                "uploads. Zip a folder, or give a larger file on the command line, with --data."
            )
        if size + everyone > MOST_BYTES_OF_ALL:
            raise InputError("This DustLab has no more room for uploads. Try again when others have left.")
        for key in [key for key, upload in self.uploads.items() if upload.example]:
            self.remove(key)
        self._folder = self._folder or tempfile.TemporaryDirectory(
            prefix="dustlab-", ignore_cleanup_errors=True
        )
        key, lower = self._next_key(), name.casefold()
        suffix = next((suffix for suffix in SUFFIXES if lower.endswith(suffix)), ".dat")
        stored = next((part for part in GTFS if part == lower), f"upload-{key}{suffix}")
        path = Path(self._folder.name).resolve() / key / (_harmless(name) if keeps_name else stored)
        path.parent.mkdir()
        self.uploads[key] = Upload(name, path, size)
        return key

    def add(self, key: str, chunk: bytes) -> bool:
        """Whether the file is now whole."""
        upload = self.uploads.get(key)
        if upload is None or upload.received + len(chunk) > upload.size:
            raise InputError("The upload was interrupted. Choose the file again.")
        with upload.path.open("ab") as file:
            upload.received += file.write(chunk)
        return upload.received == upload.size

    def remove(self, key: str) -> None:
        if (upload := self.uploads.pop(key, None)) and not upload.example:
            upload.path.unlink(missing_ok=True)
        if not self.uploads:
            self.settings = {}  # a frame rate that was given for one file says nothing of the next

    def take_example(self, name: str, path: Path) -> None:
        """Beside no uploads, and in place of any other example."""
        size = path.stat().st_size
        self.uploads = {self._next_key(): Upload(EXAMPLES[name].file, path, size, size, example=True)}
        self.settings = dict(SETTINGS)

    def offer(self, scenario: Scenario) -> str:
        """Keep a run to open live, and give its key. Any thread may call this."""
        key = secrets.token_urlsafe(9)
        self.offered = dict([*self.offered.items(), (key, scenario)][-MOST_OFFERS:])
        return key

    def _next_key(self) -> str:
        self._count += 1
        return str(self._count)


def _harmless(name: str) -> str:
    """A name in one folder, on any system: no separator, no leading dot, and none of Windows' devices."""
    plain = re.sub(r"[^\w.() -]", "_", name)[-60:].strip(". ") or "upload"
    return f"_{plain}" if re.match(r"(?i)(con|prn|aux|nul|com\w|lpt\w) *(\.|$)", plain) else plain
