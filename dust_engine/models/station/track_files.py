"""The station's `data.*` settings, and the reading of its files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dust_engine.recording import DataSettings, Recording
from dust_engine.settings import choice, number, text
lazy from dust_engine.data.tracks import read_tracks


class TrackFileSettings(DataSettings):
    frame_rate = number(
        0, 0, 1e6, "Frames in a second, if the file counts frames. 0 is what the file states.", "1/s"
    )
    unit = choice(
        "auto", ("auto", "m", "cm", "mm"), "Unit of x and y. auto is what the file or its layout states."
    )
    time = text("", "Heading of the column of times, if it is not a usual one.")
    frame = text("", "Heading of the column of frame numbers, if it is not a usual one.")
    id = text("", "Heading of the column that says who is who; none for anonymous detections.")
    x = text("", "Heading of the column of x.")
    y = text("", "Heading of the column of y.")
    columns = text("", "For rows of numbers with no header: the columns in order, such as frame id x y.")
    date_order = choice(
        "auto",
        ("auto", "day-first", "month-first"),
        "How to read a date such as 02/06/14 if the file leaves it open.",
    )

    def reading(self) -> dict[str, Any]:
        """The fields of a `Reading`."""
        names = ("time", "frame", "id", "x", "y")
        return {
            "headings": {name: heading for name in names if (heading := getattr(self, name))},
            "unit": None if self.unit == "auto" else self.unit,
            "names": self.columns,
        } | {name: getattr(self, name) for name in ("frame_rate", "date_order")}


def read_track_files(files: Sequence[Path], data: DataSettings) -> Recording:
    assert isinstance(data, TrackFileSettings)
    how = data.reading()
    return read_tracks(files, how.pop("headings"), **how)
