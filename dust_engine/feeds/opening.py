"""From what was typed after `--feed` to a scenario and its feed."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from dust_engine.data.track_file import Reading
from dust_engine.errors import InputError
from dust_engine.feeds import inlets
from dust_engine.feeds.buses import BusRows
from dust_engine.feeds.feed import Feed, Rows
from dust_engine.feeds.tracks import TrackRows
from dust_engine.scenario import Scenario

STANDARD_INPUT = "-"
POLL_SECONDS = 15.0


def open_feed(
    source: str,
    scenario: str | None = None,
    settings: Mapping[str, Any] | None = None,
    data: Sequence[str | Path] = (),
    poll: float | None = None,
    wait: float | None = None,
) -> tuple[Scenario, Feed]:
    """`source` is a file, `-` or a web address. The scenario never holds an address."""
    if source.casefold().startswith(("http://", "https://")):
        if not data and scenario in (None, "bus"):
            raise InputError("A GTFS-realtime feed needs its routes. Give the agency's GTFS with --data.")
        loaded = Scenario.load(scenario, settings, data)
        if loaded.names["model"] != "bus":
            raise InputError(
                "An address is polled for GTFS-realtime, which needs the bus model and its GTFS."
            )
        seconds = poll or POLL_SECONDS
        feed = Feed(partial(inlets.polled, source, seconds), _rows("", loaded, loaded.files), wait)
        feed.usual_gap = seconds
        return loaded, feed

    if poll:
        raise InputError("--poll is for an address. A file is read as soon as it grows.")
    piped = source == STANDARD_INPUT
    if "://" in source:
        raise InputError("--feed takes a file, - for standard input, or an http or https address.")
    path = Path("standard input" if piped else source).resolve()
    if piped and sys.stdin.isatty():
        raise InputError("Nothing is piped in. Try: my-tracker | dustlab run --feed -")
    if not piped and (not path.exists() or path.is_dir()):
        raise InputError(f"{path.name} is not a file to follow. Create it first; it may be empty.")
    loaded = Scenario.load(scenario, settings, [path, *data])
    inlet = (lambda stop: inlets.standard_input()) if piped else partial(inlets.growing_file, path)
    return loaded, Feed(inlet, _rows(path.name, loaded, loaded.files[1:]), wait)


def _rows(name: str, scenario: Scenario, other_files: Sequence[Path]) -> Rows:
    data, values = scenario.data, scenario.values
    if scenario.names["model"] == "bus":
        return BusRows(name, other_files, data)
    if not hasattr(data, "reading"):
        raise InputError(
            "A feed may hold tracks, detections or bus positions. Replay other files with --data."
        )
    if other_files:
        raise InputError("A feed of people takes no --data.")
    if not (values.get("model.hall") or (values.get("model.width") and values.get("model.height"))):
        raise InputError(
            "A feed must be given its hall, since its extent is not known yet. "
            "Set model.hall, or model.width and model.height."
        )
    return TrackRows(name, Reading(**data.reading()))
