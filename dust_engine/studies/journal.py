"""A study's folder: every run is saved as it comes, so that the same command carries on from there."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

from dust_engine.errors import InputError

NAME = "runs.jsonl"


class Journal:
    """One JSON object a line. The first says which study this is, and each other one holds a result."""

    def __init__(self, folder: Path, identity: Any, outputs: Sequence[str]) -> None:
        """`outputs` names the files that `save` will be given."""
        self.folder, self._path = folder, folder / NAME
        self.results: dict[tuple[str, int], Any] = {}  # by name and repeat
        header = {
            "dustlab": metadata.version("dustlab"),
            "study": hashlib.sha256(json.dumps(identity).encode()).hexdigest(),
        }
        with self._refusing():
            if self._path.exists():
                self._resume(header)
                return
            for name in outputs:
                if (folder / name).exists():
                    raise InputError(
                        f"{folder} already holds a {name}, not of this study. Choose another --out."
                    )
            folder.mkdir(parents=True, exist_ok=True)
        self.save({NAME: f"{json.dumps(header)}\n".encode()})

    def add(self, name: str, repeat: int, result: Any) -> None:
        self.results[name, repeat] = result
        self._append(json.dumps({"of": name, "repeat": repeat, "result": result}))

    def save(self, files: Mapping[str, bytes]) -> None:
        """Each file appears whole, or not at all."""
        with self._refusing(), tempfile.TemporaryDirectory(dir=self.folder) as draft:
            for name, content in files.items():
                Path(draft, name).write_bytes(content)
                Path(draft, name).replace(self.folder / name)

    def _resume(self, header: dict[str, str]) -> None:
        with self._path.open("rb") as lines:
            found = _parsed(line := lines.readline(1000))
            if found != header:
                cause = "another study (other settings, or other data)"
                if found.get("study") == header["study"]:
                    cause = f"another version of DustLab ({found.get('dustlab')})"
                raise InputError(f"{self.folder} holds the results of {cause}. Choose another --out.")
            for line in lines:
                if (entry := _parsed(line)).keys() == {"of", "repeat", "result"}:
                    self.results[entry["of"], entry["repeat"]] = entry["result"]
        if not line.endswith(b"\n"):
            self._append("")  # a kill cut that line short, and its run is done again

    def _append(self, line: str) -> None:
        with self._refusing(), self._path.open("ab") as file:
            file.write(f"{line}\n".encode())

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot save to {self.folder}: {error.strerror}.") from error


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except ValueError:
        return {}
    return entry if isinstance(entry, dict) else {}
