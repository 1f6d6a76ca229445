"""Choosing camera sites."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from dust_engine.studies.charts import charts_of
from dust_engine.studies.figure import image
from dust_engine.studies.placement import Placement
from dust_engine.studies.sites import Covariances, Sites, greedy_order
from dust_engine.studies.study import Study

TOWN = "place footfall --set run.ticks=72 --set filter.members=60 --set run.seed=11 --repeats 2"


def test_greedy_choice_skips_a_site_that_repeats_another():
    spread = np.array([[9, 8.9, 0, 0], [8.9, 9, 0, 0], [0, 0, 1, 0], [0, 0, 0, 4]])
    order = greedy_order(Covariances(np.tile(spread, (2, 2)), 4, 0.01), 4, True)
    assert order[0] in (0, 1) and order[1:3] == [3, 2]


@given(st.floats(5, 500), st.floats(5, 500), st.integers(1, 30))
def test_a_grid_has_as_many_cameras_as_asked_all_on_the_floor(width, height, count):
    sites = Sites.on_floor((width, height), 1)
    text, places = sites.grid(count)
    assert len(set(text.split(";"))) == count and len(sites) <= 520
    for centres in places, sites.places:
        assert (centres > 0).all() and (centres < (width, height)).all()


def test_chosen_sites_beat_chance_and_a_grid_on_fresh_truths(dustlab, tmp_path):
    result = dustlab(f"{TOWN} --cameras 4 --random 7 --out", tmp_path)
    error = result["error"]
    assert error["chosen"] <= 0.8 * error["random_median"] and error["chosen"] <= error["grid"]
    random = [cell["error"] for cell in result["cells"] if cell["choice"] == "random"]
    assert error["random_median"] == np.median(random)
    runs = [dustlab("run", tmp_path / "scenario.toml", "--set", f"run.seed={seed}") for seed in (11, 12)]
    assert error["chosen"] == pytest.approx(np.mean([run["error"]["analysis"] for run in runs]))
    assert "another study" in dustlab(f"{TOWN} --cameras 3 --random 7 --out", tmp_path)


def test_a_target_takes_the_fewest_cameras_that_meet_it(dustlab):
    result = dustlab(f"{TOWN} --target 60 --random 1")
    *fewer, enough = (cell for cell in result["cells"] if cell["choice"] == "chosen")
    assert fewer and min(cell["error"] for cell in fewer) > 60 >= enough["error"]
    assert result["answer"]["settings"] == {"sensor.cameras": enough["sensor.cameras"]}
    answer = dustlab(f"{TOWN} --target 0.1 --cameras 1 --random 1")["answer"]
    assert answer["settings"] is None and answer["sentence"].startswith("Nothing tried")


def test_over_a_floor_the_camera_goes_where_people_walk(dustlab):
    hall = "--set model.entrances=1 --set model.exits=1 --set model.agents=10 --set model.knows_speed=false"
    command = (
        f"place station-paper {hall} --set sensor.interval=20 --set run.ticks=200 --set filter.members=20"
    )
    (site,) = dustlab(f"{command} --cameras 1 --radius 8 --repeats 1 --random 1")["sites"]
    assert abs(site["y"] - 50) < 8 == site["radius"]


def test_sites_on_a_floor_plan_are_on_its_floor():
    placement = Placement(Study("station-high-street"), 5)
    walkable, sites = placement.plan.first.model.plan.walkable, placement.sites
    assert len(sites) < len(Sites.on_floor(sites.floor, sites.radius))
    assert shapely.contains_xy(walkable, *np.vstack([sites.places, sites.grid(5)[1]]).T).all()


def test_a_files_sites_are_chosen_by_name(dustlab, tmp_path):
    sizes = {"=lane": 5, "square": 900, "alley": 8}
    rows = [
        f"2024-01-{1 + hour // 24:02} {hour % 24:02}:00,{name},{size * (2 + math.sin(hour / 3.82)):.0f}"
        for hour in range(96)
        for name, size in sizes.items()
    ]
    (file := tmp_path / "counts.csv").write_text("\n".join(["time,camera,count", *rows]))
    command = f"place footfall --set filter.members=20 --repeats 1 --random 1 --data {file}"
    result = dustlab(f"{command} --cameras 3 --out", tmp_path / "out")
    assert result["sites"][0]["name"] == "square"
    assert result["cells"][1]["error"] < result["cells"][0]["error"] / 2
    assert "'=lane" in (tmp_path / "out" / "sites.csv").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("footfall --cameras 13", "from 1 to 12"),
        ("footfall --radius 3", "over a floor"),
        ("bus", "fixed places"),
        ("station --radius 0", "radius must be"),
        ("station --set sensor.name=tracks", "Leave out sensor.name"),
    ],
)
def test_what_cannot_be_placed_is_refused(dustlab, command, message):
    assert message in dustlab(f"place {command}")


def test_a_figure_keeps_text_as_text():
    drawn = image("$1 <b>", charts_of(Placement(Study("footfall"))), "svg").decode()
    assert "$1 &lt;b&gt;" in drawn and "Regular grid" in drawn
