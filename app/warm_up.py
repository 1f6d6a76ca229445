"""Compiling every model and filter into the cache, in a process of the lowest priority."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
lazy from importlib.metadata import version

import platformdirs
import psutil

import dust_engine
from dust_engine.errors import InputError
lazy from dust_app.limits import size_of
lazy from dust_engine import catalogue
lazy from dust_engine.experiment import Experiment
lazy from dust_engine.scenario import Scenario

HEAD_START = 15  # seconds for the opening scene, which would otherwise be compiled twice at once
LARGEST = 200_000  # agents over all members; larger presets use the same kernels
MEMBERS = 8
UPDATES = 3


@contextmanager
def warming_up() -> Iterator[None]:
    """The process stops when its input closes, so it never outlives the server."""
    if _stamp().exists():
        yield
        return
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ):
        yield


def warm_up(presets: list[str]) -> list[tuple[str, str]]:
    """Run each preset briefly, and each model with every filter that suits it. Gives the pairs that ran."""
    chosen = [scenario for scenario in map(Scenario.load, presets) if size_of(scenario) <= LARGEST]
    pairs = [(scenario, scenario.names["filter"]) for scenario in chosen]
    for name in (name for name in presets if name in catalogue.entries("model")):
        pairs += [(Scenario.load(name), other) for other in catalogue.entries("filter")]
    done = []
    for scenario, name in pairs:
        with suppress(InputError):
            experiment = Experiment(
                scenario.changed({"filter.name": name, "filter.members": MEMBERS, "run.threads": 1})
            )
            updates = 0
            for moment in experiment:
                if (updates := updates + any(map(len, moment.observations))) == UPDATES:
                    break
            done.append((scenario.names["model"], name))
    return done


def _stamp() -> Path:
    """A file that exists once this version of the engine has been compiled in full."""
    digest = hashlib.sha256(f"{sys.version} {version('numba')} {dust_engine.__file__}".encode())
    for file in sorted(Path(dust_engine.__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("dustlab")
    return Path(folder, f"warm-{digest.hexdigest()[:16]}")


def _main() -> None:
    def stop_with_server() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=stop_with_server, daemon=True).start()
    psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    stamp = _stamp()
    time.sleep(HEAD_START)
    warm_up(list(catalogue.presets()))
    stamp.touch()


if __name__ == "__main__":
    _main()
