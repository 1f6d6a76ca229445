"""The run behind the page, its words and what it draws, with no browser."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dust_app import cloud
from dust_app.cli import main
from dust_app.live.board import Board
from dust_app.live.form import Form, slider_range
from dust_app.live.headline import readouts, sentence
from dust_app.live.history import KEPT, History
from dust_app.live.link import prepared
from dust_app.live.run import Run
from dust_app.live.weight_chart import weight_shares
from dust_app.view import view_of
from dust_app.views.any_model import AnyModelView
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario


def started(preset="station", settings=None):
    scenario = Scenario.load(preset, {"run.threads": 1} | (settings or {}))
    run = Run(scenario)
    run.open(scenario)
    return run


def drawn(run, board=None):
    """The columns of each data source, by name."""
    updates = prepared((board or Board(run, print, print, print)).draw(run, True))
    return {model.name: value for (model, name), value in updates.items() if name == "data"}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"sensor.density": 0}, "No readings are coming in"),
        ({"sensor.density": 1}, "Data pulls that back"),
        ({"sensor.noise": 0, "sensor.density": 1}, "Data pulls that back"),
        ({"filter.members": 1}, "one member"),
        ({"model.agents": 1, "model.arrivals": "burst", "sensor.density": 1}, "Data pulls that back"),
        ({"model.agents": 0}, "no people are in sight"),
        ({"filter.name": "none"}, "ignores the data"),
        ({"run.ticks": 50, "model.arrivals": "burst"}, "The run has ended"),
    ],
)
def test_edge_cases_draw_and_explain_themselves(settings, said):
    run = started(settings={"model.agents": 30} | settings)
    run.fan = True
    drawn(run)
    run.advance(100)
    data = drawn(run)
    assert said in sentence(run).text
    assert all(np.isfinite(data[name]["y"]).all() for name in ("truth", "estimate", "error.analysis"))
    assert not any("nan" in one.figure for _, group in readouts(run) for one in group)


@pytest.mark.parametrize(
    "preset",
    [name for name in catalogue.presets() if Scenario.load(name).values.get("model.agents", 0) < 5000],
)
def test_every_preset_has_a_form_and_draws_each_stage(preset):
    run = started(preset, {"filter.members": 12})
    board, form = Board(run, print, print, print), Form(run, preset, False)
    for control in form.front + form.near:
        assert not control.slider or control.slider[0] <= control.value <= control.slider[1], control.key
    for stage in "forecast", "observe", "update":
        run.next_stage()
        assert run.stage == stage and stage.capitalize() in sentence(run).text
        assert drawn(run, board)


def test_weights_mean_and_members_are_all_of_one_step():
    run = started("lorenz63", {"filter.name": "pf", "filter.threshold": 0, "filter.members": 50})
    board = Board(run, print, print, print)
    for _ in range(3):
        run.advance(25)
        updates = prepared(board.draw(run, everything=False))
        data = {model.name: value for (model, name), value in updates.items() if name == "data"}
        state = run.experiment.ensemble
        assert state.weights.max() > 2 / 50
        assert_allclose(data["members"]["x"], state["value"][0], rtol=1e-6)
        assert_allclose(data["estimate"]["x"], [data["members"]["x"] @ state.weights], atol=1e-4)
        assert_allclose(data["weights"]["held"], weight_shares(state.weights[None])[1], atol=1e-6)


def test_weight_bins_double_from_an_equal_share():
    members, held = weight_shares(np.array([[0.5, 0.25, 0.25, 0.0]]))
    assert members.tolist() == [0.25, 0, 0, 0, 0, 0.5, 0.25, 0, 0, 0, 0]
    assert held.tolist() == [0, 0, 0, 0, 0, 0.5, 0.5, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"filter.name": "enkf", "filter.members": 7}, "overconfident"),
        ({"filter.name": "pf", "filter.members": 100}, "collapsed"),
    ],
)
def test_the_lorenz96_failures_are_explained(settings, said):
    run = started("lorenz96", settings)
    run.advance(400)
    assert said in sentence(run).text and sentence(run).tone == "alarm"


def test_ranks_are_flat_for_a_sound_filter_and_piled_at_the_ends_for_an_overconfident_one():
    ends = {}
    for name in "letkf", "enkf":
        run = started("lorenz96", {"filter.name": name, "filter.members": 7})
        run.advance(400)
        ends[name] = drawn(run)["weights"]["members"][[0, -1]].sum()
    assert ends["letkf"] == pytest.approx(0.2, abs=0.1) and ends["enkf"] > 0.5


def test_a_shared_parameter_is_traced_against_its_truth():
    run = started("lorenz96", {"model.forcing_spread": 1})
    run.advance(200)
    trace, truth = drawn(run)["trace"], run.experiment.source.truth["forcing"][0]
    assert_allclose(trace["truth"], truth, rtol=1e-6)
    assert trace["high"][-1] - trace["low"][-1] < (trace["high"][0] - trace["low"][0]) / 2


@given(st.lists(st.sampled_from([0, 1, 3, 11]), max_size=12))
def test_stages_and_steps_in_any_order_give_the_engines_run(moves):
    run = started("linear")
    for ticks in moves:
        run.advance(ticks) if ticks else run.next_stage()
    run.advance(150 - int(run.experiment.time))
    experiment = Experiment(run.scenario)
    list(experiment.advance(150))
    assert run.experiment.scores() == experiment.scores()


def test_the_form_refuses_what_it_does_not_offer():
    form = Form(started(settings={"model.agents": 5}), "station", False)
    for key, value in (
        ("model.hall", "plan.json"),
        ("scene", "own.toml"),
        ("run.threads", "9"),
        ("colour", "1"),
    ):
        with pytest.raises(InputError, match=key):
            form.check(key, value)


def test_a_truth_setting_left_blank_follows_the_model_again():
    run = started(settings={"model.agents": 5, "truth.speed_mean": 2})
    run.change({"truth.speed_mean": ""})
    run.change({"model.speed_mean": "1.7"})
    assert run.scenario.truth.speed_mean == 1.7


@given(st.floats(0, 1e6), st.floats(0, 1e6))
def test_a_slider_holds_its_value(opening, value):
    setting = Scenario.load("linear").declaration("sensor.noise")
    low, high, step = slider_range(setting, setting.metadata["slider"], opening, value)
    assert low <= value <= high <= 1e6 and 0 < step < high - low


def test_history_is_bounded_and_pools_by_weight():
    history = History()
    for time in range(1, 10 * KEPT + 1):
        history.pool(time, {"error": (time, 1 if time % 2 else 3)}, span=2)
    times, marks = history.series("error")
    assert times.tolist() == list(range(8 * KEPT + 2, 10 * KEPT + 1, 2))
    assert_allclose(marks, np.column_stack([times - 0.25, np.full(KEPT, 4)]))


def test_large_and_small_clouds_are_counted_alike(monkeypatch):
    rng = np.random.default_rng(1)
    x, y = rng.uniform(-1, 11, (2, 200, 10)).astype(np.float32)
    present, weights = rng.random(x.shape) < 0.7, rng.dirichlet(np.ones(10))
    expected = np.histogram2d(
        y.ravel(), x.ravel(), (4, 5), ((0, 8), (0, 10)), weights=(present * weights).ravel()
    )
    for many in 10**9, 0:
        monkeypatch.setattr(cloud, "MANY_POINTS", many)
        assert_allclose(
            cloud.density(x, y, present, weights, (0.0, 0.0, 10.0, 8.0), (4, 5)), expected[0], atol=1e-4
        )


def test_a_model_with_no_view_gets_the_general_one(monkeypatch):
    assert view_of("not-yet-written") is AnyModelView
    monkeypatch.setattr("dust_app.live.run.view_of", lambda name: AnyModelView)
    run = started(settings={"model.agents": 5, "model.arrivals": "burst"})
    run.advance(12)
    assert drawn(run)["timeline 1"]["truth"][-1] == run.experiment.source.truth["y"][0, 0]


def test_serve_refuses_before_it_listens(tmp_path, capsys):
    (tmp_path / "walk.csv").write_text("time,id,x\n0,1,2\n")
    for arguments, named in (
        (["--port=70000"], "--port"),
        (["--data", str(tmp_path / "walk.csv")], "walk.csv"),
    ):
        assert main(["serve", "--no-browser", *arguments]) == 2
        assert named in capsys.readouterr().err
