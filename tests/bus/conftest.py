"""A made-up agency whose one route goes out along a street, round a block, and back along the same street."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyproj
import pytest

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

CORNERS = np.array([(0, 0), (3000, 0), (3000, 500), (3500, 500), (3500, 0), (3000, 0), (0, 0)], float)
ALONG = np.append(0, np.linalg.norm(np.diff(CORNERS, axis=0), axis=1).cumsum())
STOPS = np.arange(0, 8001, 500)
MIDNIGHT = datetime(2025, 3, 4, tzinfo=ZoneInfo("Asia/Kolkata")).timestamp()
FIRST_DEPARTURE, HEADWAY, TRIPS = 23 * 3600 + 1200, 600, 8
PROJECTION = pyproj.Proj(proj="aeqd", lat_0=19.1, lon_0=72.9)


def degrees(distances, noise=0.0):
    east, north = (np.interp(distances, ALONG, axis) for axis in CORNERS.T)
    scatter = noise * np.random.default_rng(1).standard_normal((2, len(east)))
    return PROJECTION(east + scatter[0], north + scatter[1], inverse=True)


class Agency:
    """The timetable allows 5 m/s throughout. Buses do 2.5 m/s round the block and 6 m/s elsewhere."""

    stop_distances = STOPS
    departures = MIDNIGHT + FIRST_DEPARTURE + HEADWAY * np.arange(TRIPS)

    def __init__(self, folder):
        self.folder, self.gtfs = folder, folder / "gtfs"
        self.gtfs.mkdir()
        rows = []
        for trip, departure in enumerate(self.departures):
            for since in np.arange(-180, 1900, 30) + trip:
                distance = np.interp(since, [0, 500, 1300, 1800], [0, 3000, 5000, 8000])
                rows.append((int(departure + since), f"bus{trip % 4}", f"t{trip}", "R", distance))
        fixes = pd.DataFrame(rows, columns=["timestamp", "vehicle_id", "trip_id", "route_id", "distance"])
        fixes["longitude"], fixes["latitude"] = np.float32(degrees(fixes["distance"], noise=5)).astype(float)
        self.truth = fixes.set_index(["timestamp", "vehicle_id"])["distance"]
        self.fixes = fixes.drop(columns="distance")

        longitudes, latitudes = degrees(STOPS)
        names = [f"s{stop}" for stop in range(len(STOPS))]
        self.stops = pd.DataFrame({"stop_id": names, "stop_lat": latitudes, "stop_lon": longitudes})
        calls = [
            (f"t{trip}", f"{due // 3600}:{due // 60 % 60:02}:{due % 60:02}", names[stop], stop)
            for trip in range(TRIPS)
            for stop, due in enumerate(FIRST_DEPARTURE + HEADWAY * trip + STOPS // 5)
        ]
        self.calls = pd.DataFrame(calls, columns=["trip_id", "arrival_time", "stop_id", "stop_sequence"])
        shape = dict(zip(("shape_pt_lon", "shape_pt_lat"), degrees(ALONG), strict=True))
        trips = self.calls["trip_id"].unique()
        tables = {
            "stops": self.stops,
            "stop_times": self.calls,
            "shapes": {"shape_id": "loop", **shape, "shape_pt_sequence": range(len(ALONG))},
            "trips": {"route_id": "R", "service_id": 1, "trip_id": trips, "shape_id": "loop"},
            "routes": {"route_id": ["R"], "route_short_name": "Ring", "route_type": 3},
            "agency": {"agency_name": ["Made up"], "agency_timezone": "Asia/Kolkata"},
        }  # fmt: skip
        for name, table in tables.items():
            pd.DataFrame(table).to_csv(self.gtfs / f"{name}.txt", index=False)

    def saved(self, table=None, name="positions.csv", **options):
        (self.fixes if table is None else table).to_csv(self.folder / name, index=False, **options)
        return self.folder / name

    def misplacement(self, recording):
        """[row] metres between where each fix was put and where its bus was."""
        rows = zip(recording.times.astype(int), recording.labels[recording.ids], strict=True)
        return np.abs(self.truth[list(rows)].to_numpy() - recording.values[:, 0])


@pytest.fixture
def agency(tmp_path):
    return Agency(tmp_path)


@pytest.fixture(scope="session")
def bus():
    """`bus(*files, model__drift=0)` gives an experiment with the preset."""

    def make(*files, **settings):
        named = {key.replace("__", "."): value for key, value in settings.items()}
        return Experiment(Scenario.load("bus", {"run.threads": 1} | named, files))

    return make
