"""The columns by which each kind of file is known, and the cells that they share."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from dust_engine.data.header import Column
from dust_engine.data.table import Table, relabelled
from dust_engine.data.wording import quoted


def _nested(*names: str, parents: tuple[str, ...]) -> tuple[str, ...]:
    """With the spellings that flattening a GTFS-realtime message gives the first name."""
    paths = [f"{top}{parent}{names[0]}" for parent in parents for top in ("", "vehicle.", "entity.vehicle.")]
    return (*names, *paths, *(path.replace(".", "_") for path in paths))


def _optional(*names: str, numeric: bool = False) -> Column:
    return Column(names, required=False, numeric=numeric)


POSITIONS = {
    "time": _nested(
        "timestamp", "event_timestamp", "vehicle_timestamp", "recorded_at_time", "RecordedAtTime", "datetime",
        "date_time", "time", parents=("",),
    ),
    "latitude": _nested("latitude", "lat", parents=("position.",)),
    "longitude": _nested("longitude", "lon", "lng", "long", parents=("position.",)),
    "vehicle": (
        "vehicle_id", "vehicle.vehicle.id", "vehicle_vehicle_id", "entity.vehicle.vehicle.id", "vehicle.id",
        "VehicleId", "VehicleRef", "vehicle", "bus_id", "bus", "vehicle_label", "id",
    ),
    "trip": _nested("trip_id", "TripId", "trip_id_performed", "trip", parents=("trip.",)),
    "route": _nested("route_id", "RouteId", "route", "line", parents=("trip.",)),
    "direction": _nested("direction_id", "direction", parents=("trip.",)),
}  # fmt: skip

ROUTE_FILES = {
    "timetable": {
        "trip": Column(("trip_id", "trip")),
        "stop": Column(("stop_id", "stop")),
        "time": Column(("arrival_time", "departure_time", "scheduled_time", "arrival")),
        "sequence": _optional("stop_sequence", "sequence", numeric=True),
        "route": _optional("route_id", "route"),
    },
    "shapes": {
        "shape": Column(("shape_id",)),
        "latitude": Column(("shape_pt_lat",), numeric=True),
        "longitude": Column(("shape_pt_lon",), numeric=True),
        "sequence": Column(("shape_pt_sequence",), numeric=True),
    },
    "stops": {
        "latitude": Column(("stop_lat", "stop_latitude", "latitude", "lat"), numeric=True),
        "longitude": Column(("stop_lon", "stop_longitude", "longitude", "lon", "lng", "long"), numeric=True),
        "stop": _optional("stop_id", "stop", "stop_code", "id"),
        "name": _optional("stop_name", "name"),
        "sequence": _optional("stop_sequence", "sequence", "order", numeric=True),
        "route": _optional("route_id", "route"),
        "direction": _optional("direction_id", "direction"),
    },
    "trips": {
        "trip": Column(("trip_id",)),
        "route": Column(("route_id",)),
        "service": Column(("service_id",)),
        "direction": _optional("direction_id"),
        "shape": _optional("shape_id"),
    },
    "routes": {
        "route": Column(("route_id",)),
        "type": Column(("route_type",)),
        "name": _optional("route_short_name"),
    },
    "agency": {"zone": Column(("agency_timezone",)), "name": _optional("agency_name")},
}


def position_columns(chosen: Mapping[str, str]) -> dict[str, Column]:
    """`chosen` gives a file's own headings. A named column is required."""
    return {
        key: Column(
            (chosen[key],) if chosen.get(key) else names,
            "data.route_column" if key == "route" else f"data.{key}",
            required=key in ("time", "latitude", "longitude") or bool(chosen.get(key)),
            numeric=key in ("latitude", "longitude"),
        )
        for key, names in POSITIONS.items()
    }


def names_in(table: Table, key: str) -> np.ndarray:
    """[row] a column of ids as text, '' where there is none. A column that has held a blank writes 12.0."""
    if key not in table.cells:
        return np.full(len(table.cells), "", object)
    column = table.text(key)
    column = relabelled(column, column.categories.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True))
    return np.append(column.categories.to_numpy(object), "")[column.codes]


def coordinates_in(table: Table) -> dict[str, np.ndarray]:
    latitude, longitude = table.numbers("latitude", "longitude")
    table.refuse("latitude", np.abs(latitude) > 90, "is not a latitude in degrees.")
    table.refuse("longitude", np.abs(longitude) > 180, "is not a longitude in degrees.")
    return {"latitude": latitude, "longitude": longitude}


def frame_of(columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Text stays in object columns, which compare and hash without conversion."""
    return pd.DataFrame({key: pd.Series(column, dtype=column.dtype) for key, column in columns.items()})


def listed_names(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if names[most:] else "")
