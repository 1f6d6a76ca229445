"""GTFS-realtime snapshots of vehicle positions."""

import math
from pathlib import Path

from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedMessage

from dust_engine.errors import InputError

LARGEST_SNAPSHOT = 100_000_000
SUFFIXES = (".pb", ".pbf", ".protobuf", ".gtfsrt")
FIELDS = ("time", "latitude", "longitude", "vehicle", "trip", "route", "direction")


def is_feed(path: Path) -> bool:
    """A feed opens with its header (field 1), which opens with a version such as '2.0' (field 1)."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(7)
    except OSError:
        return False  # reading it as a table then names the cause
    opens_as_feed = start[:1] == start[2:3] == b"\n" and start[3:4] in (b"\x01", b"\x03", b"\x05")
    return opens_as_feed or path.suffix.casefold() in SUFFIXES


def read_feed(path: Path) -> tuple[list[tuple], int]:
    """A row of `FIELDS` for each vehicle, and the number of entities that are something else."""
    if path.stat().st_size > LARGEST_SNAPSHOT:
        raise InputError(f"{path.name} is past the limit of {LARGEST_SNAPSHOT / 1e6:g} MB for one snapshot.")
    return parse_feed(path.name, path.read_bytes())


def parse_feed(name: str, content: bytes) -> tuple[list[tuple], int]:
    try:
        message = FeedMessage.FromString(content)
    except DecodeError:
        message = FeedMessage()
    if not message.HasField("header"):
        raise InputError(f"{name} is damaged, or is not a GTFS-realtime feed.")
    rows = []
    for entity in message.entity:
        if entity.HasField("vehicle"):
            fix, trip = entity.vehicle, entity.vehicle.trip
            place = (fix.position.latitude, fix.position.longitude)
            if not (fix.HasField("position") and abs(place[0]) <= 90 and abs(place[1]) <= 180):
                place = (math.nan, math.nan)
            time = fix.timestamp or message.header.timestamp
            time = time / 1000 if time > 1e11 else time  # some feeds count milliseconds
            # An entity's own id may change from one snapshot to the next, so a trip's is preferred to it.
            vehicle = fix.vehicle.id or fix.vehicle.label or trip.trip_id or entity.id
            direction = str(trip.direction_id) if trip.HasField("direction_id") else ""
            names = map(str, (vehicle, trip.trip_id, trip.route_id, direction))
            rows.append((float(time) if 0 < time < 7e9 else math.nan, *place, *names))
    return rows, len(message.entity) - len(rows)
