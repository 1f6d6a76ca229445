"""Errors in someone's own code, as messages that give their line."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dust_engine.errors import InputError


@contextmanager
def blaming(who: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        libraries = tuple(
            str(Path(module.__file__ or "").parent) for module in (sys.modules["dust_engine"], os)
        )
        theirs = [
            frame
            for frame in frames
            if not frame.filename.startswith((*libraries, "<frozen"))
            and "site-packages" not in frame.filename
        ]
        where = f" at {Path(theirs[-1].filename).name} line {theirs[-1].lineno}" if theirs else ""
        raise InputError(f"{who} failed{where}: {type(error).__name__}: {error}") from error
