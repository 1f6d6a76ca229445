"""The station's `data.*` settings, and the reading of its files."""

from collections.abc import Sequence
from pathlib import Path

from dust_engine.recording import DataSettings, Recording
from dust_engine.settings import choice, text


class TrackFileSettings(DataSettings):
    time = text("", "Heading of the column of times, in seconds, if it is not a usual one.")
    id = text("", "Heading of the column that says who is who.")
    x = text("", "Heading of the column of x.")
    y = text("", "Heading of the column of y.")
    unit = choice(
        "auto", ("auto", "m", "cm", "mm"), "Unit of x and y. auto is what the header says, or metres."
    )


def read_track_files(files: Sequence[Path], data: DataSettings) -> Recording:
    from dust_engine.data.tracks import read_tracks  # pandas is slow to import, and a twin does without

    assert isinstance(data, TrackFileSettings)
    columns = {name: heading for name in ("time", "id", "x", "y") if (heading := getattr(data, name))}
    return read_tracks(files, columns, None if data.unit == "auto" else data.unit)
