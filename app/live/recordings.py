"""Files are read once for every visitor and every restart."""

import threading
from pathlib import Path

from dust_app.feed_view import fed_recording
from dust_engine.recording import Recording
from dust_engine.scenario import Scenario

KEPT = 3

_recordings: dict[str, Recording] = {}
_reading = threading.Lock()


def forget(folder: Path) -> None:
    """Let go of all that was read from a folder, such as a visitor's uploads."""
    with _reading:
        for key in [key for key in _recordings if folder.name in key]:
            del _recordings[key]


def recording_of(scenario: Scenario) -> Recording | None:
    if not scenario.files:
        return None
    if fed := fed_recording(scenario):
        return fed
    data = scenario.data
    how = [
        value for name, value in data.as_values().items() if not data.declared()[name].metadata.get("live")
    ]
    key = repr((scenario.files, scenario.names["model"], scenario.model.as_values(), how))
    with _reading:
        # Putting it back at the end keeps the most recently used.
        _recordings[key] = (
            _recordings.pop(key) if key in _recordings else scenario.model.read(scenario.files, data)
        )
        if len(_recordings) > KEPT:
            del _recordings[next(iter(_recordings))]
        return _recordings[key]
