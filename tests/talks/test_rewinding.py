"""Rewinding and branching, against runs that were never interrupted."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dust_app import sharing
from dust_app.live import checkpoints
from dust_app.live.run import Run
from dust_engine.experiment import Experiment
from dust_engine.parts import built_in
from dust_engine.scenario import Change, Scenario

SMALL = {"run.threads": 1, "filter.members": 12}
CROWD = {"model.agents": 12}


@pytest.fixture(autouse=True, scope="module")
def checkpoint_at_every_chance():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checkpoints, "SPACING", 0)
        patch.setattr(checkpoints, "COPYING_SHARE", np.inf)
        yield


def started(preset, values=(), data=()):
    scenario = Scenario.load(preset, SMALL | dict(values), data)
    run = Run(scenario)
    run.open(scenario)
    return run


def go(run, tick):
    run.seek(tick)
    run.catch_up()
    assert run.experiment.time == tick


def assert_same(experiment, scenario):
    straight = Experiment(scenario, getattr(experiment.source, "recording", None))
    list(straight.advance(experiment.time))
    np.testing.assert_equal(experiment.scores(), straight.scores())
    np.testing.assert_array_equal(experiment.ensemble.agents, straight.ensemble.agents)
    np.testing.assert_array_equal(experiment.free_run.agents, straight.free_run.agents)


def assert_rewinds(run, stride=10):
    scenario = run.scenario
    for _ in range(2):
        run.advance(stride)
    run.change({"sensor.density": 0.6})
    for _ in range(2):
        run.advance(stride)
    script = scenario.changed({}, [Change(2 * stride, "sensor.density", 0.6)])
    assert run._checkpoints.size
    for tick in stride + 3, 3 * stride + 1, 2, 2 * stride, stride:
        go(run, tick)
    run.advance(4 * stride)
    assert run.experiment.readings
    assert_same(run.experiment, script)


@pytest.mark.parametrize("name", built_in("filter"))
def test_every_filter_rewinds(name):
    assert_rewinds(started("linear", {"filter.name": name}))


@pytest.mark.parametrize(
    ("preset", "values"),
    [
        ("station", CROWD),
        ("station", CROWD | {"filter.name": "letkf"}),
        ("station-counts", CROWD),
        ("station-detections", CROWD),
        ("bus", {}),
        ("footfall", {}),
        ("lorenz96", {}),
        ("footfall-auckland", {"data.end": "2024-01-07"}),
    ],
)
def test_each_model_rewinds(preset, values):
    assert_rewinds(started(preset, values))


@pytest.mark.parametrize("values", [{}, {"data.every": 0.7}, {"data.id": "none"}])
def test_a_file_whose_rows_fall_between_ticks_rewinds(tmp_path, values):
    rows = [f"{0.33 * n:.2f},{who},{0.4 * n + who},{3 * who}" for n in range(40) for who in range(n // 9 + 2)]
    (path := tmp_path / "walks.csv").write_text("\n".join(["time,id,x,y", *rows]))
    assert_rewinds(started("station", values, [path]))


def test_real_buses_rewind(shared_data):
    assert_rewinds(started("bus", data=[shared_data / "bus" / "wmata"]), stride=6)


def test_a_live_setting_branches_and_drops_the_old_future():
    run = started("linear")
    run.compare({"filter.name": "pf"})
    began = run.scenario
    run.advance(30)
    run.change({"sensor.noise": 3})
    run.advance(30)
    go(run, 20)
    assert run.current.values["sensor.noise"] == began.values["sensor.noise"]
    run.change({"sensor.interval": 4})
    run.advance(50)
    script = began.changed({}, [Change(20, "sensor.interval", 4)])
    assert_same(run.experiment, script)
    assert_same(run.lanes[1].experiment, script.changed({"filter.name": "pf"}))
    assert run.earlier.series("error.analysis")[0][-1] == 60
    run.reset()
    assert run.scenario.values == began.changed({"sensor.interval": 4}).values


def test_another_filter_branches_by_playing_the_same_past_again():
    run = started("linear")
    began = run.scenario
    run.advance(10)
    run.change({"sensor.noise": 3})
    run.advance(30)
    go(run, 25)
    run.change({"filter.name": "pf"})
    run.catch_up()
    assert run.experiment.time == 25
    assert_same(run.experiment, began.changed({"filter.name": "pf"}, [Change(10, "sensor.noise", 3)]))


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["play", "seek", "stage", "noise", "interval"]), st.integers(1, 9)))
)
def test_after_any_moves_the_link_gives_the_run(moves):
    run = started("linear")
    for move, number in moves[:12]:
        if move == "play":
            run.advance(number)
        elif move == "seek":
            go(run, 2 * number - 2)
        elif move == "stage":
            run.next_stage()
        else:
            run.change({f"sensor.{move}": number})
    run.advance(12)
    shared = sharing.from_link(sharing.link_code(sharing.Shared(run.experiment.scenario)), run.opening)
    assert_same(run.experiment, shared.scenario)


@pytest.mark.parametrize("room", [3_000_000, 1_000])
def test_checkpoints_stay_within_their_bytes(monkeypatch, room):
    monkeypatch.setattr(checkpoints, "MOST_BYTES", room)
    run = started("station", CROWD)
    for _ in range(25):
        run.advance(4)
        assert run._checkpoints.size <= room
    assert (run._checkpoints.size > room / 2) == (room > 1_000)
    go(run, 47)
    assert_same(run.experiment, run.scenario)
