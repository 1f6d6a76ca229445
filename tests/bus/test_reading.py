import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from dust_engine.data import archives
from dust_engine.data.transit.recording import read_buses
from dust_engine.errors import InputError


def assert_same(one, other):
    assert np.array_equal(one.times, other.times)
    assert np.array_equal(one.labels[one.ids], other.labels[other.ids])
    np.testing.assert_allclose(one.values, other.values, atol=1e-3)
    np.testing.assert_allclose(
        [run.timetable for run in one.runs], [run.timetable for run in other.runs], atol=0.01, rtol=0
    )


def test_a_loop_and_a_doubled_street_are_followed(agency):
    recording = read_buses([agency.saved(), agency.gtfs])
    (line,) = recording.lines
    assert line.name == "Ring to s16"
    np.testing.assert_allclose(line.stops[:-1], agency.stop_distances[:-1], atol=1)
    assert len(recording.runs) == 8 and agency.misplacement(recording).max() < 30
    assert recording.values.min() > 390, "layovers are not part of a run"


def test_a_bus_first_seen_on_its_way_back_is_put_on_the_way_back(agency):
    late = agency.fixes[agency.truth.to_numpy() > 5400]
    recording = read_buses([agency.saved(late), agency.gtfs])
    assert len(recording.runs) == 8 and agency.misplacement(recording).max() < 30


@pytest.mark.parametrize("past_24", [True, False])
def test_times_past_midnight_belong_to_the_service_day(agency, past_24):
    calls = agency.calls
    assert calls["arrival_time"].iloc[-1].startswith("24:")
    if not past_24:
        calls = calls.assign(arrival_time=calls["arrival_time"].str.replace("24:", "0:", n=1).where(
            calls["arrival_time"].str.startswith("24:"), calls["arrival_time"]
        )).drop(columns="stop_sequence")  # fmt: skip
    given = [agency.saved(), agency.saved(calls, "a.csv"), agency.saved(agency.stops, "b.csv")]
    recording = read_buses(given, zone="Asia/Kolkata")
    np.testing.assert_allclose([run.timetable[0] for run in recording.runs], agency.departures, rtol=0)


def test_zips_snapshots_and_spreadsheets_read_alike(agency):
    clean = read_buses([agency.saved(), agency.gtfs])
    archive = agency.folder / "feed.zip"
    shutil.make_archive(str(archive.with_suffix("")), "zip", agency.folder, "gtfs")
    (snapshots := agency.folder / "snapshots").mkdir()
    for period, rows in agency.fixes.groupby(agency.fixes["timestamp"] // 60):
        message = FeedMessage(header={"gtfs_realtime_version": "2.0", "timestamp": int(period * 60)})
        for row in rows.itertuples():
            position = {"latitude": row.latitude, "longitude": row.longitude}
            names = {"vehicle": {"id": row.vehicle_id}, "trip": {"trip_id": row.trip_id}}
            message.entity.add(
                id=str(row.Index), vehicle={"position": position, "timestamp": row.timestamp, **names}
            )
        (snapshots / f"at-{period}").write_bytes(message.SerializeToString())
    assert_same(clean, read_buses([archive, snapshots]))

    sheet = agency.fixes.sample(frac=1, random_state=1).rename(columns=str.upper)
    sheet["TIMESTAMP"] = pd.to_datetime(sheet["TIMESTAMP"], unit="s", utc=True).dt.tz_convert("Asia/Kolkata")
    halves = [agency.saved(sheet[half::2], f"{half}.csv", sep=";", decimal=",") for half in (0, 1)]
    halves[0].write_text("Export of positions\n\n" + halves[0].read_text())
    assert_same(clean, read_buses([halves[1], archive, halves[0]]))


def test_every_row_is_used_or_counted(agency):
    fixes, middle = agency.fixes, agency.fixes[agency.truth.to_numpy().round(-3) == 1000][:3]
    later = middle.assign(timestamp=middle["timestamp"] + 2)
    faults = [
        middle,
        middle[:1].assign(longitude=80.0),
        later.assign(latitude=np.nan),
        later[:2].assign(latitude=19.2),
        later[2:].assign(latitude=fixes["latitude"].max(), longitude=fixes["longitude"].max()),
        middle[:1].assign(trip_id="?", route_id="other", vehicle_id="stranger"),
    ]
    messy = pd.concat([fixes, *faults])
    clean, recording = (read_buses([agency.saved(table), agency.gtfs]) for table in (fixes, messy))
    assert_same(clean, recording)
    assert dict(recording.set_aside) == dict(clean.set_aside) | {
        "repeated": 3,
        "with a second position for one bus and time": 1,
        "with no time, bus or position": 3,
        "off the route": 2,
        "backwards or impossibly far ahead": 1,
        "of a trip or route that the route files do not describe": 1,
    }
    assert len(recording.times) + sum(dict(recording.set_aside).values()) == len(messy)
    assert "2 off the route" in recording.report[1]


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_plain_list_of_stops_gives_both_directions(agency, shuffled):
    street = agency.stops[:7].iloc[[0, 6, 1, 5, 2, 4, 3] if shuffled else slice(None)]
    fixes = agency.fixes.drop(columns=["trip_id", "route_id"])
    recording = read_buses([agency.saved(fixes), agency.saved(street, "stops.csv")])
    assert [line.stop_ids[0] for line in recording.lines] == ["s0", "s6"]
    assert np.bincount([run.line for run in recording.runs]).tolist() == [8, 8]
    assert any("not listed in the order" in sentence for sentence in recording.report) == shuffled


def test_headings_can_be_named(agency):
    odd = agency.saved(agency.fixes.rename(columns={"timestamp": "when", "latitude": "north"}), "odd.csv")
    with pytest.raises(InputError, match=r"odd.csv.*data.time.*data.latitude"):
        read_buses([odd, agency.gtfs])
    named = read_buses([odd, agency.gtfs], {"time": "when", "latitude": "north"})
    assert_same(named, read_buses([agency.saved(), agency.gtfs]))


def test_what_is_missing_or_wrong_is_named(agency):
    (agency.folder / "bad.pb").write_bytes(b"\x07nonsense")
    (agency.folder / "bad.zip").write_bytes(b"PK nonsense")
    positions = agency.saved()
    for given, options, message in [
        ([positions], {}, "no route to put them on. Add the agency's GTFS"),
        ([agency.gtfs], {}, "no bus positions"),
        ([agency.saved(agency.fixes[:3], "few.csv"), agency.gtfs], {}, "is seen to move"),
        (
            [agency.saved(agency.fixes.assign(latitude=433_000), "grid.csv"), agency.gtfs],
            {},
            "line 2.*in degrees",
        ),
        ([agency.folder / "bad.pb", agency.gtfs], {}, "bad.pb is damaged"),
        ([positions, agency.folder / "bad.zip"], {}, "bad.zip cannot be unpacked"),
        ([positions, agency.folder / "absent.csv"], {}, "absent.csv does not exist"),
        ([positions, agency.gtfs], {"routes": "7"}, "no position is of route '7'. The data has 'Ring'"),
        ([positions, agency.gtfs], {"zone": "Mars"}, "not a time zone"),
        ([positions, agency.gtfs, agency.saved(agency.stops.assign(stop_lat=1), "other.csv")], {}, "twice"),
    ]:
        with pytest.raises(InputError, match=message):
            read_buses(given, **options)


def test_a_zip_that_inflates_past_the_limit_is_not_unpacked(agency, monkeypatch):
    with zipfile.ZipFile(agency.folder / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("stops.txt", "0" * 2_000_000)
    monkeypatch.setattr(archives, "MOST_INFLATED_BYTES", 1_000_000)
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *_, **__: pytest.fail("a member was opened"))
    with pytest.raises(InputError, match=r"large\.zip unpacks to more than the limit"):
        read_buses([agency.saved(), agency.folder / "large.zip"])


def test_a_lone_real_snapshot_says_what_to_add(shared_data):
    with pytest.raises(InputError, match=r"Read 78 positions .* GTFS folder or zip.* series of snapshots"):
        read_buses([shared_data / "bus" / "louisville-positions.pb"])


def test_one_faulty_line_does_not_stop_the_others(agency):
    calls = agency.calls.copy()
    calls.loc[calls["trip_id"] == "t0", "stop_id"] = "s0"
    given = [agency.saved(), agency.saved(calls, "calls.csv"), agency.saved(agency.stops, "stops.csv")]
    recording = read_buses(given)
    assert len(recording.runs) == 7 and any("0.00 km long" in sentence for sentence in recording.report)
