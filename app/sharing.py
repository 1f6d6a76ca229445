"""A run as a scenario file and as a link, and the run that a browser's file or link asks for.

Both hold one TOML document with every setting, so neither depends on a preset or a default. A file of the
server's appears only as a digest of its content, which is looked up among the files that the server
already has. Nothing that a browser sends is ever used as a path.
"""

import base64
import hashlib
import math
import tomllib
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from dust_engine import catalogue
from dust_engine.data.packaged import PREFIX, portable_name
from dust_engine.errors import InputError
from dust_engine.parts import built_in_presets
from dust_engine.run_settings import MOST_TICKS
from dust_engine.scenario import Change, Scenario, parse_document

LINK_FORMAT = "1"
LONGEST_LINK = 6_000  # characters
LARGEST_DOCUMENT = 100_000  # bytes
MOST_CHANGES = 1_000
DIGEST = "sha256:"


class Shared(NamedTuple):
    scenario: Scenario  # as it began, with its mid-run changes
    rival: dict[str, Any] | None = None  # the second pane's filter settings; None leaves it to the view
    tick: int = 0


def scenario_file(shared: Shared, name_packages: bool = True) -> str:
    scenario = shared.scenario
    document = tomllib.loads(scenario.to_toml())
    del document["run"]["threads"]  # results do not depend on it
    for key in _file_keys(scenario):
        section, _, name = key.partition(".")
        document[section][name] = _digest(Path(document[section][name]))
    if scenario.files:
        names = [portable_name(path) for path in scenario.files]
        document["data"]["files"] = [
            name if name_packages and name.startswith(PREFIX) else _digest(path)
            for name, path in zip(names, scenario.files, strict=True)
        ]
    document["page"] = {"tick": shared.tick}
    if shared.rival is not None:
        values = scenario.changed(shared.rival).values if shared.rival else {}
        beside = {key.removeprefix("filter."): values[key] for key in values if key.startswith("filter.")}
        document["page"]["beside"] = beside
    return tomli_w.dumps(document)


def link_code(shared: Shared) -> str:
    """What follows `?run=`. zlib's checksum shows any damage."""
    packed = zlib.compress(scenario_file(shared, name_packages=False).encode(), 9)
    return f"{LINK_FORMAT}.{base64.urlsafe_b64encode(packed).decode().rstrip('=')}"


def from_link(code: str, opened: Scenario) -> Shared:
    """`opened` is what the server was started with."""
    if len(code) > LONGEST_LINK:
        raise InputError(f"It is longer than {LONGEST_LINK:,} characters.")
    version, _, packed = code.partition(".")
    if version != LINK_FORMAT:
        raise InputError(f"It is not in link format {LINK_FORMAT}. It may need a newer DustLab.")
    damaged, unpacker = InputError("It has been altered or cut short."), zlib.decompressobj()
    try:
        content = base64.b64decode(packed + "=" * (-len(packed) % 4), "-_", validate=True)
        text = unpacker.decompress(content, LARGEST_DOCUMENT + 1).decode()
    except (ValueError, zlib.error) as error:
        raise damaged from error
    if len(text) <= LARGEST_DOCUMENT and (not unpacker.eof or unpacker.unused_data):
        raise damaged
    return from_file(text, opened, "The link")


def from_file(text: str, opened: Scenario, name: str = "The file") -> Shared:
    if len(text.encode(errors="replace")) > LARGEST_DOCUMENT:
        raise InputError(f"{name} is too large for a scenario (over {LARGEST_DOCUMENT:,} bytes).")
    try:
        document = parse_document(text, name)
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply to be a scenario.") from error
    if len(document.timeline) > MOST_CHANGES:
        raise InputError(f"{name} has more than {MOST_CHANGES:,} mid-run changes.")
    values = document.values | {"run.threads": opened.run.threads}
    model = catalogue.load("model", values.get("model.name", "station"))
    for key, value in document.values.items():
        if value != "" and _names_a_file(model, key):
            values[key] = str(_known_file(value, opened, key))
    files = [_known_file(token, opened, "data.files") for token in document.files]
    if document.complete:
        scenario = Scenario(values, files, document.timeline)
    else:
        scenario = Scenario.load(None, values, files).changed({}, document.timeline or None)
    check_timeline(scenario)
    return _with_page(scenario, document.page, name)


def check_timeline(scenario: Scenario) -> None:
    """Refuse now any change that would be refused when its tick came."""
    change: Change
    for change in scenario.timeline:
        scenario = scenario.changed({change.key: change.value}, ())


def _with_page(scenario: Scenario, page: Any, name: str) -> Shared:
    if not isinstance(page, dict) or page.keys() - {"tick", "beside"}:
        raise InputError(f"{name} may have only tick and beside under [page].")
    tick, beside = page.get("tick", 0), page.get("beside")
    if not isinstance(tick, int | float) or not 0 <= tick <= MOST_TICKS:
        raise InputError(f"page.tick must be from 0 to {MOST_TICKS:,}, not {tick!r}.")
    if beside is None:
        return Shared(scenario, None, math.floor(tick))
    if not isinstance(beside, dict) or (beside and "name" not in beside):
        raise InputError("page.beside must be a table of a filter's settings, with its name.")
    rival = {f"filter.{setting}": value for setting, value in beside.items()}
    scenario.changed(rival)
    if rival.get("filter.members") == scenario.filter.members:
        del rival["filter.members"]  # it follows the first filter's again
    return Shared(scenario, rival, math.floor(tick))


def _names_a_file(model: Any, key: str) -> bool:
    section, _, name = key.partition(".")
    owners = [model, model.data_settings]
    if (kind := section.rstrip("0123456789")) in ("filter", "sensor"):
        owners = [catalogue.load(kind, other) for other in catalogue.entries(kind)]
    return any(owner.declared()[name].metadata.get("file") for owner in owners if name in owner.declared())


def _file_keys(scenario: Scenario) -> list[str]:
    named = [key for key, value in scenario.values.items() if value and not key.endswith(".name")]
    return [key for key in named if scenario.declaration(key).metadata.get("file")]


def _known_file(token: object, opened: Scenario, key: str) -> Path:
    """One of the files that the server was started with, or that a preset replays."""
    own = [*opened.files, *(Path(opened.values[other]) for other in _file_keys(opened))]
    presets = built_in_presets()
    shipped = [path for name in presets if PREFIX in presets[name] for path in Scenario.load(name).files]
    if isinstance(token, str) and token.startswith(DIGEST):
        for path in *own, *shipped:
            if _digest(path) == token:
                return path
        raise InputError(f"It needs a file ({key}) that this DustLab was not started with.")
    for path in shipped:
        if portable_name(path) == token:
            return path
    raise InputError(f"{key} names a file, which only the command line may do.")


def _digest(path: Path) -> str:
    parts = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    try:
        digests = [_file_digest(part, part.stat().st_mtime_ns) for part in parts]
    except OSError as error:
        raise InputError("A file of this run is no longer there.") from error
    return DIGEST + hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:32]


@lru_cache(maxsize=256)
def _file_digest(path: Path, modified: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
