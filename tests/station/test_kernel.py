"""The vector kernel against a plain statement of the rule, and against itself."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dust_engine.models.station import kernel
from dust_engine.scenario import Scenario


def crowd(members, preset="station-paper", key=3, **settings):
    model = Scenario.load(preset, {f"model.{name}": value for name, value in settings.items()}).model
    return model, model.prior(members, key, {"slots": model.slots})


def plain_move(model, person, start, current, aim, top, others, slack):
    """Where the person lands, or None if they must step aside. `slack` shifts every threshold."""
    heading = (aim - start[person]) / np.linalg.norm(aim - start[person])
    speed = top
    while speed > model.speed_min + slack or speed == top:
        landing = start[person] + speed * heading
        inside = (landing >= 0).all() and (landing <= (model.width, model.height)).all()
        near = np.linalg.norm(start[others] - landing, axis=1) <= model.separation + slack
        ahead = (current[others] - landing) @ heading >= -slack
        if inside and not (near & ahead).any():
            return landing
        speed -= (1 - model.speed_min) / 3
    return None


def check_tick(model, state, member):
    """Step once, and check each move in index order given the moves before it. Returns the kinds seen."""
    before, was_in = state.copy(), model.present(state)[:, member]
    model.step(state, state.time + 1)
    is_in = model.present(state)[:, member]
    start, end = (one.agents[:2, :, member].T.astype(float) for one in (before, state))
    aims, tops = before.agents[3:5, :, member].T.astype(float), before["speed"][:, member].astype(float)
    kinds, order = [], np.arange(len(start))
    for person in was_in.nonzero()[0]:
        moved, aim, top = order < person, aims[person], tops[person]
        others = np.where(moved, is_in, was_in) & (order != person)
        current = np.where(moved[:, None], end, start)
        # The kernel is float32, so a landing within rounding of a threshold may go either way.
        landings = [plain_move(model, person, start, current, aim, top, others, s) for s in (-1e-4, 1e-4)]
        heading = (aim - start[person]) / np.linalg.norm(aim - start[person])
        aside = [start[person] + side * min(1, top) * heading[::-1] * (-1, 1) for side in (-1, 0, 1)]
        allowed = [place for one in landings for place in (aside if one is None else [one])]
        allowed = np.clip(allowed, 0, (model.width, model.height))
        assert np.linalg.norm(allowed - end[person], axis=1).min() < 1e-3
        assert is_in[person] == (np.linalg.norm(end[person] - aim) >= 1)
        slowed = np.linalg.norm(end[person] - start[person]) < top - 0.1
        kinds.append("aside" if landings[0] is None else "slowed" if slowed else "free")
    return kinds + ["left"] * int((was_in & ~is_in).sum())


@pytest.mark.parametrize("members", [1, 11])
def test_kernel_follows_the_plain_rule(members):
    model, state = crowd(members, agents=30, width=30, height=12)
    kinds = [kind for _ in range(60) for kind in check_tick(model, state, members - 1)]
    assert set(kinds) == {"free", "slowed", "aside", "left"}


@given(
    key=st.integers(0, 2**60), agents=st.integers(1, 25), width=st.floats(3, 40), separation=st.floats(0.2, 5)
)
def test_kernel_follows_the_plain_rule_in_any_hall(key, agents, width, separation):
    model, state = crowd(5, key=key, agents=agents, width=width, height=6, separation=separation)
    assert [kind for _ in range(14) for kind in check_tick(model, state, key % 5)]


@pytest.mark.parametrize("wander", [0, 0.4])
def test_members_in_lanes_equal_members_alone(monkeypatch, wander):
    model, together = crowd(21, "station", agents=60, wander=wander)
    alone = together.copy()
    steps = model.step(together, 120)
    monkeypatch.setattr(kernel, "_blocks", lambda members, _: [range(m, m + 1) for m in range(members)])
    assert model.step(alone, 120) == steps
    np.testing.assert_array_equal(alone.agents, together.agents)


@pytest.mark.parametrize("preset", ["station", "station-paper", "station-1000"])
def test_threads_and_batching_change_nothing(preset):
    model, whole = crowd(70, preset)
    in_pieces = whole.copy()
    steps = model.step(whole, 90, threads=2)
    assert sum(model.step(in_pieces, until) for until in (1, 2, 26, 27, 61, 90)) == steps
    np.testing.assert_array_equal(in_pieces.agents, whole.agents)


def test_steps_count_active_people_only():
    model, state = crowd(9)
    for _ in range(250):
        active = model.present(state).sum()
        assert model.step(state, state.time + 1) == active
    assert 0 < active < 9 * 40
