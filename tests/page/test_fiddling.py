"""Controls changed quickly and at random during play, on every model."""

import os
import random
from contextlib import suppress

import param
import pytest

from dust_app.live.board import Board, shape_of
from dust_app.live.form import Form
from dust_app.live.headline import readouts, sentence
from dust_app.live.link import prepared
from dust_app.live.run import Run
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario

MODELS = list(catalogue.entries("model"))
SEEDS = range(int(os.environ.get("DUSTLAB_FIDDLES", "1")))
KEPT_SMALL = {"filter.members": 16, "rival.members": 16, "model.agents": 60, "model.households": 10_000}


def some_value(run, control, rng):
    if control.options:
        return rng.choice(list(control.options))
    if isinstance(control.value, bool):
        return str(not control.value).lower()
    key = control.key.replace("rival.", "filter.")
    setting = run.lanes[-(key != control.key)].experiment.current.declaration(key)
    if not isinstance(setting, param.Number):
        return rng.choice(["", "x", "1, 2"])
    low, high = control.slider[:2] if control.slider else (setting.bounds[0], 2 * abs(setting.default) or 2)
    high = min(high, KEPT_SMALL.get(control.key, high))
    value = rng.choice([low, high, rng.uniform(low, high)])
    return str(round(value) if isinstance(setting, param.Integer) else value)


def change_something(run, rng):
    form = Form(run, run.scenario.names["model"], False)
    folded = [control for fold in form.folds.values() for control in fold]
    control = rng.choice(rng.choice([form.choices[2:], form.front, form.near, folded, folded]))
    key, value = control.key, some_value(run, control, rng)
    print(key, value)
    if key.startswith("rival."):
        run.compare({key.replace("rival.", "filter."): value})
    else:
        run.change(run.view.implied(run.current, key) | {key: value or None if "name" in key else value})


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", MODELS)
def test_a_run_is_refused_a_change_or_draws_on(model, seed):
    scenario = Scenario.load(model, {"filter.members": 16})
    scenario = scenario.changed({key: size for key, size in KEPT_SMALL.items() if key in scenario.values})
    run, board, rng = Run(scenario), None, random.Random(f"{model} {seed}")
    run.open(scenario)
    actions = {
        "change": lambda: change_something(run, rng),
        "change again": lambda: change_something(run, rng),
        "stage": lambda: run.finished or run.next_stage(),
        "rewind": lambda: run.seek(rng.randint(0, int(run.experiment.time))),
        "select": lambda: run.select(rng.randrange(8)),
        "fan": lambda: setattr(run, "fan", not run.fan),
    }
    for _ in range(25):
        print(name := rng.choice(list(actions)))
        with suppress(InputError):
            actions[name]()
        run.catch_up()
        if run.finished:
            run.reset()
        run.advance(rng.choice([0, 1, 2, 7]))
        if not board or board.shape != shape_of(run):
            board = Board(run, print, print, print)
        assert prepared(board.draw(run, True))
        words = [sentence(run).text, *(one.figure for _, group in readouts(run) for one in group)]
        assert not {"nan", "inf", "None"} & set(" ".join(words).replace("%", " ").split())
