"""`dustlab export`"""

import json
import os
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dust_engine.errors import InputError
from dust_engine.scenario import Scenario
lazy from dust_app.export.film import Shot
lazy from dust_app.export.formats import write_formats

FORMATS = ("html", "gif", "mp4", "plots")
LIMITS = {"frames": (1, 3000), "fps": (1, 50), "width": (320, 3840)}


def main(arguments: Namespace) -> None:
    formats = [name.strip().lower() for name in arguments.format.split(",")]
    for name in set(formats) - set(FORMATS):
        raise InputError(f"--format cannot be {name!r}. Choose from: {', '.join(FORMATS)}.")
    sizes = {name: getattr(arguments, name) for name in LIMITS}
    for name, (low, high) in LIMITS.items():
        if not low <= sizes[name] <= high:
            raise InputError(f"--{name} must be from {low} to {high:,}, not {sizes[name]}.")
    scenario = Scenario.load(arguments.scenario, dict(arguments.set), arguments.data)

    beside = arguments.beside
    rival = None if beside is None else {} if beside == "nothing" else {"filter.name": beside}
    shot, folder = Shot(scenario, rival, arguments.start, **sizes), Path(arguments.out or "dustlab-export")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=folder) as draft,
            tqdm(unit="frame", disable=None, leave=False, delay=0.5) as bar,
        ):

            def count(film: Any) -> None:
                bar.total = len(film.ticks)
                bar.update()

            film = write_formats(shot, formats, Path(draft), count)
            files = _publish(Path(draft), folder, {*scenario.files, Path(arguments.scenario or "").resolve()})
    except OSError as error:
        raise InputError(f"Cannot save to {folder}: {os.strerror(error.errno or 0)}.") from error
    if arguments.json:
        made = {"files": list(map(str, files)), "frames": len(film.ticks)}
        print(json.dumps(film.run.experiment.summary() | made, indent=2, allow_nan=False))
    else:
        print("\n".join(f"{path}  ({path.stat().st_size / 1000:,.0f} kB)" for path in files))


def _publish(draft: Path, folder: Path, inputs: set[Path]) -> list[Path]:
    """Earlier files stand until the new ones are whole, and inputs always do."""
    moves = {path: folder / path.relative_to(draft) for path in sorted(draft.rglob("*.*"))}
    for target in moves.values():
        if target.resolve() in inputs:
            raise InputError(f"That would overwrite {target}, an input of this run. Choose another --out.")
    for path, target in moves.items():
        target.parent.mkdir(exist_ok=True)
        path.replace(target)
    return list(moves.values())
