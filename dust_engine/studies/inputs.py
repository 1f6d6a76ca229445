"""The files that a study's runs read: known by their contents, and carried to workers that lack them."""

import hashlib
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dust_engine.errors import InputError
from dust_engine.recording import Recording
from dust_engine.scenario import Scenario

KEPT_RECORDINGS = 3
_opening = threading.RLock()  # a Dask worker runs tasks on several threads


def file_keys(scenario: Scenario) -> list[str]:
    """The settings that name a file of the machine that runs DustLab."""
    return [
        f"{section}.{name}"
        for section, part in (scenario.parts | {"truth": scenario.truth}).items()
        for name, setting in part.declared().items()
        if setting.metadata.get("file")
    ]


def reading_of(scenario: Scenario) -> str:
    """The settings that say how its files are read, as against how they are thinned."""
    declared, values = scenario.data.declared(), scenario.data.as_values()
    return repr([value for name, value in values.items() if not declared[name].metadata.get("live")])


class Inputs:
    def __init__(self, paths: Iterable[str]) -> None:
        self.digests = {path: _digest(Path(path)) for path in paths}
        self._contents: dict[str, dict[str, bytes]] | None = None
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {"digests": self.digests, "_contents": self._contents}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._here: dict[str, str] = {}
        self._recordings: dict[str, Recording] = {}
        self._folders: list[tempfile.TemporaryDirectory[str]] = []  # each is removed with this object

    def pack(self) -> None:
        """Take the contents along from now on."""
        self._contents = self._contents or {
            path: {name: file.read_bytes() for name, file in _files(Path(path))} for path in self.digests
        }

    def here(self, path: str) -> str:
        """Where this machine has a file."""
        with _opening:
            if path not in self._here:
                found = Path(path) if self._contents is None else self._unpack(self._contents[path])
                if _digest(found) != self.digests[path]:
                    raise InputError(f"{found.name} changed while the study was running.")
                self._here[path] = str(found)
            return self._here[path]

    def recording(self, scenario: Scenario) -> Recording | None:
        """The scenario's files, read once for all the runs that read them alike."""
        if not scenario.files:
            return None
        how = reading_of(scenario)
        with _opening:
            if how not in self._recordings:
                if len(self._recordings) == KEPT_RECORDINGS:
                    del self._recordings[next(iter(self._recordings))]
                self._recordings[how] = scenario.model.read(scenario.files, scenario.data)
            return self._recordings[how]

    def _unpack(self, contents: dict[str, bytes]) -> Path:
        self._folders.append(folder := tempfile.TemporaryDirectory(prefix="dustlab-"))
        for name, content in contents.items():
            Path(folder.name, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder.name, name).write_bytes(content)
        return next(Path(folder.name).iterdir())


def _files(path: Path) -> Iterator[tuple[str, Path]]:
    """A file, or those in a folder, each with its name from there on."""
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            yield file.relative_to(path.parent).as_posix(), file


def _digest(path: Path) -> str:
    digests = []
    try:
        for _, file in _files(path):
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").digest())
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error
    if not digests:
        raise InputError(f"There is no file called {path.name}.")
    return hashlib.sha256(b"".join(digests)).hexdigest()
