import pytest

import dustlab
from dust_app.cli import main

NOISE = "rng.normal(size=state.shape)"
BY_CALL = """def step(self, state, until, threads=1):
    state["x"][:] += np.random.default_rng(state.key).normal(size=state["x"].shape)
    state.time = until
    return 1"""


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ({"tick": "state.x = np.arange(4)"}, r"line 6.*\[:, None\]"),
        ({"tick": "state.y = 1"}, "no field y"),
        ({"tick": "1 / 0"}, "my_walk.py line 6: ZeroDivisionError"),
        ({"tick": "state.x = ("}, "SyntaxError"),
        ({"tick": "state.x = np.log(state.x)"}, "x holds NaN"),
        ({"tick": "state.x += 0.1", "extra": "fields = (Field('x', high=9),)"}, "outside its bounds"),
        ({"tick": "state.x += np.random.normal(size=state.shape)"}, "Two steps from one state"),
        ({"tick": "self.n += 1; state.x += self.n", "extra": "n = 0"}, "Two steps from one state"),
        ({"extra": BY_CALL}, "One step of 6 ticks"),
        ({"tick": f"state.x += 1e-4 * state.x.mean() + {NOISE}"}, "depends on the other members"),
        ({"tick": f"state.x = np.roll(state.x, 1) + {NOISE}"}, "depends on the other members"),
        ({"tick": "state.x = rng.poisson(9 * state.x.mean(), state.shape) / 9"}, "depends on the other"),
        ({"tick": "state.x += rng.normal()"}, "same noise"),
        ({"extra": "quantities = 'x'"}, "quantities must be a tuple"),
        ({"extra": "agents = 2.5"}, "whole number"),
        ({"extra": "preset = {'sensor.nois': 1}"}, "Did you mean sensor.noise"),
        ({"extra": "preset = {'filter.name': 'kalman'}"}, "only for a linear model"),
        ({"name": "station"}, "already has"),
    ],
)
def test_a_broken_model_is_refused_with_the_cause(model_file, lines, words):
    with pytest.raises(dustlab.InputError, match=words):
        dustlab.add_model(model_file(**lines))


@pytest.mark.parametrize(
    "tick",
    [
        "state.x = rng.poisson(20 * np.abs(state.x) + 1) / 20",
        "high = state.x > 1.5; state.x[high] += rng.normal(size=high.sum())",
        f"state.x += 0.1 * (state.x.mean(axis=0) - state.x) + {NOISE}",
    ],
)
def test_draws_that_depend_on_the_state_and_coupled_agents_are_no_fault(model_file, tick):
    report = dustlab.check(model_file(tick))
    assert not report.faults and not report.cautions and len(report.passed) == 7


def test_a_missing_bound_is_a_caution(model_file):
    path = model_file("state.x = np.sqrt(state.x) * rng.lognormal(size=state.shape)")
    with pytest.warns(UserWarning, match="nudge"):
        assert dustlab.add_model(path) == "my-walk"


def test_the_command_exits_2_on_a_fault(model_file, capsys):
    assert main(["check", model_file()]) == 0
    assert main(["check", model_file("state.x += rng.normal()")]) == 2
    assert main(["check", "missing.py"]) == 2
    assert "same noise" in capsys.readouterr().err
