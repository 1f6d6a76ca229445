"""Where a report is saved. It replaces an earlier one of its kind, and never a file that it did not write."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from dust_engine.errors import InputError

RECORD = ".dustlab-report"  # which analysis wrote here, and a digest of each file


class ReportFolder:
    """Make it before the work, so that a folder that will not do is refused at once."""

    def __init__(self, folder: Path, analysis: str, inputs: Iterable[Path] = ()) -> None:
        self.folder, self._analysis = folder, analysis
        self._inputs = [path.resolve() for path in inputs]
        with self._refusing():
            nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
            tempfile.TemporaryFile(dir=nearest).close()
            if folder.resolve() in self._inputs:
                raise InputError(
                    f"{folder} is an input, where results would be read as data. Choose another --out."
                )
            self._earlier()

    def save(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Returns the name that each was given: a number is added where another's file is in the way."""
        with self._refusing():
            self.folder.mkdir(parents=True, exist_ok=True)
            earlier = self._earlier()
            names = {name: self._free_name(name, earlier) for name in files}
            contents = {names[name]: content for name, content in files.items()}
            digests = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
            contents[RECORD] = json.dumps({"analysis": self._analysis, "files": digests}).encode()
            with tempfile.TemporaryDirectory(dir=self.folder) as draft:
                for number, content in enumerate(contents.values()):
                    Path(draft, str(number)).write_bytes(content)
                for number, name in enumerate(contents):
                    (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                    Path(draft, str(number)).replace(self.folder / name)
            for name in earlier - contents.keys():  # or it would pass for a part of this report
                (self.folder / name).unlink()
        return names

    def _earlier(self) -> set[str]:
        """The files that are still as the last report left them, and are not being read."""
        try:
            record = json.loads((self.folder / RECORD).read_bytes())
            analysis, digests = record["analysis"], dict(record["files"])
        except FileNotFoundError, ValueError, KeyError, TypeError:
            return set()
        paths = {name: (self.folder / name).resolve() for name in digests}
        own = {
            name
            for name, path in paths.items()
            if path.is_relative_to(self.folder.resolve())
            and path.is_file()
            and not any(map(path.is_relative_to, self._inputs))
            and hashlib.sha256(path.read_bytes()).hexdigest() == digests[name]
        }
        if own and analysis != self._analysis:
            raise InputError(
                f"{self.folder} holds the results of `dustlab {analysis}`. Choose another --out."
            )
        return own

    def _free_name(self, name: str, earlier: set[str]) -> str:
        path = Path(name)
        tried = (name if n == 1 else path.with_stem(f"{path.stem}-{n}").as_posix() for n in count(1))
        return next(one for one in tried if one in earlier or not os.path.lexists(self.folder / one))

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot save to {self.folder}: {error.strerror}.") from error
