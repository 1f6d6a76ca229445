"""What the crowd's sensors read."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dust_engine.matching import ospa
from dust_engine.scenario import Scenario

KEY = 2**61 + 12345


@pytest.fixture(scope="module")
def world():
    model = Scenario.load("station", {"model.agents": 600}).model
    truth = model.truth(1)
    model.step(truth, 100)
    return model, truth, truth.agents[:2, model.present_slots(truth), 0].T


def read(world, name, **settings):
    settings = {f"sensor.{key}": value for key, value in ({"density": 1, "noise": 0} | settings).items()}
    sensor = Scenario.load("station", {"sensor.name": name} | settings).sensors["sensor"]
    return sensor.observe(*world[:2], KEY)


def test_tracks_have_the_stated_share_noise_and_offset(world):
    sighting = read(world, "tracks", density=0.5, noise=2, offset=3)
    errors = sighting.values - sighting.predict(*world[:2])[:, :, 0]
    assert len(sighting) == pytest.approx(len(world[2]) / 2, rel=0.05)
    assert (errors.mean(), errors.std()) == pytest.approx((3, 2), rel=0.1)
    assert set(read(world, "tracks", density=0.2).slots) < set(sighting.slots)


@pytest.mark.parametrize("favour", [-1, 0.7])
def test_tracking_can_favour_the_fast_or_the_slow(world, favour):
    slots = read(world, "tracks", density=0.3, favour=favour).slots
    assert (world[1]["speed"][slots].mean() - 1.3) / favour > 0.25
    assert len(slots) == pytest.approx(0.3 * len(world[2]), rel=0.25)


def test_a_camera_counts_who_is_under_it(world):
    counts = read(world, "counts", cameras="45,30,20; 10.5, 10, 8")
    expected = [(np.hypot(*(world[2] - (x, y)).T) <= radius).sum() for x, y, radius in counts.circles]
    assert counts.values[:, 0].tolist() == expected
    undercounted = read(world, "counts", cameras="45,30,200", undercount=0.3).values[0, 0]
    assert undercounted == pytest.approx(0.7 * len(world[2]), rel=0.1)


def test_adding_a_camera_changes_no_other_reading(world):
    faults = {"noise": 2, "undercount": 0.2}
    one, two = (read(world, "counts", cameras=text, **faults) for text in ("45,30,9", "9,9,5; 45,30,9"))
    assert one.values[0] == two.values[1]


@pytest.mark.parametrize("density", [0, 0.25, 0.9, 1])
def test_cameras_cover_the_stated_share_of_the_floor(world, density):
    circles = read(world, "counts", density=density).circles
    points = np.random.default_rng(1).random((20_000, 1, 2)) * (90, 60)
    covered = (np.linalg.norm(points - circles[:, :2], axis=2) <= circles[:, 2]).any(axis=1)
    assert covered.mean() == pytest.approx(density, abs=0.01)


def test_gates_count_everyone_who_has_left(world):
    model, later = world[0], world[1].copy()
    model.step(later, 120)
    counts = read((model, later), "counts", at="gates", interval=20)
    left = model.present(world[1]) & ~model.present(later)
    assert counts.values.sum() == left.sum() > 10
    assert read((model, later), "counts", at="gates", interval=20, cameras="2").values == counts.values[1]


def test_detections_miss_and_imagine_as_stated(world):
    detected = read(world, "detections", misses=0.2, false_alarms=0.5).values
    real = np.isin(detected[:, 0], world[2][:, 0])
    assert np.array([real.sum(), (~real).sum()]) / len(world[2]) == pytest.approx([0.8, 0.5], abs=0.08)


points = st.lists(st.tuples(st.floats(0, 12), st.floats(0, 12)), max_size=5)


@given(points, points)
def test_ospa_is_the_best_of_all_matchings(some, others):
    few, many = (np.array(group).reshape(-1, 2) for group in sorted((some, others), key=len))
    orders = permutations(range(len(many)), len(few))
    matched = min(np.minimum(np.linalg.norm(few - many[list(order)], axis=1), 5).sum() for order in orders)
    expected = (matched + 5 * (len(many) - len(few))) / max(len(many), 1)
    assert ospa(few, many, 5) == pytest.approx(expected, abs=1e-4)
    assert ospa(many, few, 5) == pytest.approx(expected, abs=1e-4)
