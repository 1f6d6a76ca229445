"""A feed with faults gives the file's estimates wherever the same rows arrived in time."""

import json
import os
import signal
import sys
import threading
import time
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage
from hypothesis import given, settings
from hypothesis import strategies as st

from dust_app.cli import main
from dust_app.following import Following
from dust_engine.data.track_file import Reading
from dust_engine.feeds import feed as feeds
from dust_engine.feeds.tracks import TrackRows
from dust_engine.feeds.waiting import Waiting

SMALL = ["--set=filter.members=30", "--set=run.threads=1"]
HALL = ["--set=model.width=20", "--set=model.height=12", *SMALL]


@pytest.fixture
def run(tmp_path, capsys):
    """`run(*words)` gives the summary, the estimates as text, and standard error."""

    def run(*words):
        code = main(["run", *map(str, words), "--json", "--out", str(tmp_path / "out")])
        said = capsys.readouterr()
        assert code == 0, said.err
        return json.loads(said.out), (tmp_path / "out" / "estimates.csv").read_text(), said.err

    return run


@pytest.fixture
def piped(monkeypatch):
    def pipe(content):
        reading, writing = os.pipe()
        monkeypatch.setattr(sys, "stdin", os.fdopen(reading))

        def write():
            with os.fdopen(writing, "wb") as file:
                file.write(content)

        threading.Thread(target=write).start()

    return pipe


@pytest.mark.parametrize("more", [[], ["--set=data.every=1"], ["--set=data.id=none"]])
def test_standard_input_with_late_repeated_and_broken_rows(more, run, piped, walkers, tmp_path):
    header, *rows = walkers.to_csv(index=False).splitlines(keepends=True)
    late = rows.pop(100)
    (tmp_path / "a.csv").write_text("".join([header, *rows]))
    expected = run("--data", tmp_path / "a.csv", *HALL, *more)
    rows[200:220] = rows[200:220][::-1]
    faults = ["3.0,p1,4\n", "\n", "9.0,p1,x,y\n", header, rows[290], "99999,p1,1,1\n", late]
    piped("".join([header, *rows[:300], *faults, *rows[300:]]).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dust_engine.feeds.inlets.CHUNK", 1000)
        summary, estimates, said = run("--feed", "-", *HALL, *more)
    assert estimates == expected[1]
    assert summary["error"] == expected[0]["error"]
    assert summary["feed"]["set_aside"] == {"late": 1, "repeated": 1, "unreadable": 2, "far in the future": 1}
    assert "1 late" in said


def test_a_growing_file_through_an_outage_and_a_rotation(run, walkers, tmp_path, monkeypatch):
    monkeypatch.setattr(feeds, "SHORTEST_OUTAGE", 0.3)
    content, path = walkers.to_csv(index=False), tmp_path / "live.csv"
    (tmp_path / "a.csv").write_text(content)
    expected = run("--data", tmp_path / "a.csv", *HALL)[1]
    cut = content.index("\n", len(content) // 2) - 1  # a row that is whole but for its last digit
    path.write_text(content[:cut])
    forecasts, heard = [], threading.Event()

    def write():
        heard.wait(60)
        with path.open("a") as file:
            file.write(content[cut : cut + 500])
        time.sleep(0.2)
        (tmp_path / "next.csv").write_text(content)
        (tmp_path / "next.csv").replace(path)

    def idle(following, usual=Following._idle):
        usual(following)
        if outlook := following.experiment.outlook():
            forecasts.append(outlook[0].time)
        if len(set(forecasts)) > 2:
            heard.set()
        if following.experiment.feed.waiting.rows == len(walkers) and not following.experiment.feed.ended:
            signal.raise_signal(signal.SIGINT)
            following.experiment.feed.pause(5)

    monkeypatch.setattr(Following, "_idle", idle)
    threading.Thread(target=write).start()
    summary, estimates, said = run("--feed", path, *HALL)
    assert estimates == expected
    assert summary["feed"]["outages"] >= 1
    assert "No new rows" in said and "Forecasting" in said
    ahead = pd.read_csv(tmp_path / "out" / "outages.csv").groupby("id")["x"].agg(np.ptp)
    assert ahead.median() > 0.2


def snapshot(fixes):
    message = FeedMessage()
    message.header.gtfs_realtime_version = "2.0"
    for fix in fixes.itertuples():
        bus = message.entity.add(id=str(fix.Index)).vehicle
        bus.timestamp, bus.vehicle.id, bus.trip.trip_id = fix.timestamp, fix.vehicle_id, fix.trip_id
        bus.position.latitude, bus.position.longitude = fix.latitude, fix.longitude
    return message.SerializeToString()


@pytest.fixture(scope="module")
def fixes(shared_data):
    """Half an hour of one route, during which runs begin and end."""
    headings = {
        "vehicle.timestamp": "timestamp", "vehicle.vehicle.id": "vehicle_id",
        "vehicle.trip.trip_id": "trip_id",
        "vehicle.position.latitude": "latitude", "vehicle.position.longitude": "longitude",
    }  # fmt: skip
    table = pd.read_csv(shared_data / "bus/wmata/vehicle_positions_D40.csv", dtype=str)[list(headings)]
    table = table.rename(columns=headings).astype({"timestamp": int, "latitude": "f4", "longitude": "f4"})
    table = table.astype({"latitude": float, "longitude": float}).sort_values("timestamp")
    return table[table["timestamp"] < table["timestamp"].min() + 1800]


def test_gtfs_realtime_from_a_faulty_server(run, fixes, local_server, shared_data, tmp_path):
    routes = ["--data", shared_data / "bus/wmata/gtfs", *SMALL]
    fixes.to_csv(tmp_path / "a.csv", index=False)
    expected = run("--data", tmp_path / "a.csv", *routes)
    times = fixes["timestamp"] - fixes["timestamp"].min()
    published = times + 40 * (np.arange(len(fixes)) % 7 == 0)
    answers = [(503, b"")]
    for end in range(150, 2000, 150):
        body = snapshot(fixes[(published < end) & (published >= end - 200)])
        faults = [(500, b""), (200, body[:-5]), (200, body[:99], len(body)), (200, b"<html>"), (404, b"")]
        answers += [faults[end // 150 % 5], (200, body)]
    address = local_server(lambda path: answers.pop(0) if answers[1:] else answers[0]) + "/buses?key=SECRET"
    summary, estimates, said = run("--feed", address, "--poll=0.01", "--give-up=2", *routes)
    assert estimates == expected[1]
    assert len(estimates.splitlines()) > 1000
    assert summary["feed"]["set_aside"]["repeated"] > 100
    saved = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert not any(word in saved + said + str(summary) for word in ("SECRET", "127.0.0.1"))


def test_a_table_of_bus_positions_on_standard_input(run, piped, fixes, shared_data, tmp_path):
    routes = ["--data", shared_data / "bus/wmata/gtfs", *SMALL]
    fixes[:300].to_csv(tmp_path / "a.csv", index=False)
    piped((tmp_path / "a.csv").read_bytes())
    assert run("--feed", "-", *routes)[1] == run("--data", tmp_path / "a.csv", *routes)[1]


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        ("time,id,x,y\n0,1,2,3\n", [], "must be given its hall"),
        ("0 1 2 3\n" * 9, HALL, "data.frame_rate"),
        ("time,id,x,y\n", HALL, "a header but no rows"),
        ("time,id,x,y\n0,1,900,900\n", HALL, "outside the hall"),
        ("", ["footfall"], "tracks, detections or bus positions"),
    ],
)
def test_refusals(content, words, message, piped, capsys):
    piped(content.encode())
    assert main(["run", *words, "--feed", "-"]) == 2
    assert message in capsys.readouterr().err


def test_a_refused_key_is_not_repeated(local_server, shared_data, capsys):
    address, stops = local_server(lambda path: (403, b"")), next(shared_data.glob("bus/capmetro/stops*"))
    assert main(["run", "--feed", f"{address}/?key=SECRET", "--data", str(stops)]) == 2
    said = capsys.readouterr().err
    assert "answered 403" in said and "SECRET" not in said


@settings(max_examples=15)
@given(st.sets(st.integers(0, 150), max_size=6), st.sampled_from(["\n", "\r\n", "\r"]))
def test_where_the_bytes_are_cut_changes_nothing(cuts, end):
    lines = ["Café", "time;id;x;y", "s;;cm;cm", *(f"{time};Zoë;{time}2,5;125" for time in range(8))]
    content, reader = end.join(lines).encode(), TrackRows("feed", Reading())
    edges = [0, *sorted(cuts), None]
    tables = [
        table
        for piece in map(slice, edges, edges[1:], strict=False)
        for table in reader.lines.take(content[piece])
    ]
    rows = pd.concat([*tables, *reader.lines.take(b"", last=True)]).to_numpy().tolist()
    assert rows == [[time, "Zoë", (10 * time + 2.5) / 100, 1.25] for time in range(8)]


@settings(max_examples=25)
@given(st.lists(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 2)), min_size=1), min_size=1))
def test_rows_leave_in_order_and_every_one_is_accounted_for(batches):
    set_aside = Counter()
    waiting = Waiting(3, set_aside)
    parts = [waiting.take(pd.DataFrame(rows, columns=["time", "who"])) for rows in batches] + [waiting.rest()]
    parts = [part["time"] for part in parts if len(part)]
    assert all(earlier.max() < later.min() for earlier, later in pairwise(parts))
    assert sum(map(len, parts)) + set_aside.total() == sum(map(len, batches))
