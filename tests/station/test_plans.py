"""Floor plans: reading them, finding the way round them, and never being in a wall."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import affinity

import dustlab
from dust_app.cli import main
from dust_engine import catalogue
from dust_engine.errors import InputError

ROOM = "POLYGON ((0 0, 20 0, 20 10, 0 10, 0 0))"
# A U with a pillar and a wall 2 cm thick. Its gates are side by side, and 30 m apart on foot.
BEND = (
    "POLYGON ((0 0, 20 0, 20 10, 0 10, 0 5.01, 15 5.01, 15 4.99, 0 4.99, 0 0), (6 1, 8 1, 8 3, 6 3, 6 1))\n"
    "MULTILINESTRING ((0 3, 0 4.9), (0 5.1, 0 7))"
)
DOORS = "MULTILINESTRING ((0 4, 0 6), (20 4, 20 6))"


def geojson(*features):
    parts = [(shapely.from_wkt(wkt).__geo_interface__, notes) for wkt, notes in features]
    listed = [{"type": "Feature", "geometry": geometry, "properties": notes} for geometry, notes in parts]
    return json.dumps({"type": "FeatureCollection", "features": listed})


def scenario(folder, text, other=None, data=(), **model):
    (folder / "plan").write_text(text, encoding="utf-8")
    own = {
        f"model.{name}": value for name, value in ({"hall": folder / "plan", "agents": 12} | model).items()
    }
    return dustlab.Scenario.load("station", own | {"run.threads": 1} | (other or {}), data)


def places(model, state, chosen):
    return state.agents[:2][:, chosen].T + model.origin


def checked_step(model, state, floor):
    before, walking = state.copy(), model.present(state)
    model.step(state, state.time + 1)
    moves = np.stack([places(model, one, walking) for one in (before, state)], axis=1)
    assert shapely.covers(floor, shapely.convex_hull(shapely.multipoints(moves))).all()


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), tick=st.sampled_from([0.2, 1]), wander=st.sampled_from([0, 0.6]))
def test_everyone_gets_out_of_any_floor_without_crossing_a_wall(tmp_path_factory, seed, tick, wander):
    rng = np.random.default_rng(seed)
    corners = rng.uniform((3, 0), (15, 10), (6, 2))
    boxes = shapely.box(*corners.T, *(corners + rng.uniform(0.02, (2, 4), (6, 2))).T)
    blocks = shapely.union_all([affinity.rotate(box, rng.uniform(0, 90)) for box in boxes])
    plan = shapely.GeometryCollection(
        [shapely.box(0, -3, 20, 10).difference(blocks), shapely.from_wkt(DOORS)]
    )
    plan = affinity.translate(affinity.rotate(plan, rng.uniform(0, 360)), 430_000, 5_900_000)
    own = {"tick": tick, "wander": wander, "arrivals": "burst"}
    model = scenario(tmp_path_factory.mktemp("plan"), plan.wkt, **own).model
    state = model.prior(4, seed, {"slots": model.slots})
    for _ in range(80):
        checked_step(model, state, plan.geoms[0])
    model.step(state, 400 / tick)
    assert (model.departures(state, 0) >= 0).all()


def test_the_way_round_is_close_to_the_shortest(tmp_path):
    model = scenario(tmp_path, BEND, agents=1, arrivals="burst", speed_spread=0, exit_radius=3).model
    state = model.prior(8, 1, {"slots": 1})
    start, aim = (state.agents[first : first + 2, 0].T.copy() for first in (0, 3))
    shortest = sum(np.linalg.norm(end - (15, 5), axis=1) for end in (start, aim)) - 3
    walked = model.step(state, 400) * 0.2 * 1.3 / 8
    assert (np.abs(start - aim)[:, 1] > 0.2).all()
    assert 1 < walked / shortest.mean() < 1.08


def test_batches_and_threads_change_nothing(tmp_path):
    model = scenario(tmp_path, BEND, wander=0.3).model
    whole = model.prior(20, 1, {"slots": model.slots})
    parts = whole.copy()
    assert model.step(whole, 60, 2) == sum(model.step(parts, until) for until in (1, 26, 60))
    np.testing.assert_array_equal(whole.agents, parts.agents)


def check_run(experiment):
    model, floor = experiment.model, shapely.from_wkt(BEND.splitlines()[0])

    def check(moment):
        for state in filter(None, (moment.ensemble, moment.free_run, moment.truth)):
            assert shapely.contains_xy(floor, places(model, state, model.present(state))).all()
        for estimate in moment.forecast, moment.analysis, moment.unfiltered:
            assert shapely.contains_xy(floor, estimate.mean + model.origin).all()

    while experiment.forecast(experiment.source.ticks):
        check(experiment.observe())
        check(experiment.update())
    assert experiment.readings > 20


@pytest.mark.parametrize("name", sorted(catalogue.entries("filter").keys() - {"kalman"}))
def test_no_filter_puts_anyone_in_a_wall(tmp_path, name):
    other = {"filter.name": name, "filter.members": 40, "sensor.noise": 1, "run.ticks": 100}
    check_run(dustlab.Experiment(scenario(tmp_path, BEND, other, wander=0.4)))


@pytest.mark.parametrize("name", ["local-pf", "enkf", "pf"])
def test_readings_inside_walls_put_no_one_there(tmp_path, name):
    rows = [f"{t},{i},{1 + t * 0.6},{y}" for t in range(30) for i, y in enumerate((2, 5, 10.3))]
    (tmp_path / "tracks.csv").write_text("\n".join(["time,id,x,y", *rows]))
    other = {"filter.name": name, "filter.members": 24}
    check_run(dustlab.Experiment(scenario(tmp_path, BEND, other, [tmp_path / "tracks.csv"])))


def test_the_json_halls_obstacle_is_solid(shared_data):
    tracks = shared_data / "tracks"
    own = {"model.hall": tracks / "grand_central_hall.json", "data.every": 2, "filter.members": 24}
    rows = dustlab.run("station", own, tracks / "grand_central.csv").estimates
    assert 4 < np.hypot(rows.x - 26.43, rows.y - 19.64).min() < 4.5


@pytest.mark.parametrize("preset", ["station-grand-central", "station-high-street"])
def test_presets_beat_both_baselines(preset):
    summary = dustlab.Experiment(dustlab.Scenario.load(preset, {"run.ticks": 250})).run()
    error = summary["error"]
    assert error["analysis"] < 0.5 * error["free_run"]
    assert error["analysis_observed"] < 0.7 * error["observations"]
    assert 0.8 < summary["coverage90"] < 0.97


def test_every_form_gives_the_same_floor(tmp_path):
    holed, pillar = ROOM[:-1] + ", (8 4, 9 4, 9 6, 8 6, 8 4))", "POLYGON ((8 4, 9 4, 9 6, 8 6, 8 4))"
    forms = [
        (f"\ufeff{holed.lower()}\r\n{DOORS}\r\n", ""),
        (f"GEOMETRYCOLLECTION ({holed}, {DOORS})", ""),
        (f"GEOMETRYCOLLECTION ({holed})", DOORS),
        (geojson((holed, None), (DOORS, {})), ""),
        (geojson((ROOM, {"name": "Entrance hall"}), (pillar, {"Type": "Obstacle"}), (DOORS, {})), ""),
        (geojson((holed, {}), *((f"POINT ({x} 5)", {"kind": "door", "width": 2}) for x in (0, 20))), ""),
    ]
    for text, gates in forms:
        model = scenario(tmp_path, text, gates=gates).model
        assert shapely.Polygon(model.outlines[0][0], model.outlines[0][1:]).equals(shapely.from_wkt(holed))
        ends = np.sort(model.gate_lines.reshape(2, 2, 2), axis=1).ravel()
        np.testing.assert_allclose(ends, shapely.get_coordinates(shapely.from_wkt(DOORS)).ravel(), atol=0.13)


def test_degrees_become_metres(tmp_path):
    plan = shapely.from_wkt(f"GEOMETRYCOLLECTION ({ROOM}, {DOORS})")
    plan = shapely.transform(plan, lambda points: points / (65_900, 111_300) + (-3, 53.8))
    model = scenario(tmp_path, shapely.to_geojson(plan)).model
    assert model.floor_size == pytest.approx((20, 10), rel=0.01) and "EPSG:32630" in model.remarks[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        (ROOM, "has no gates"),
        (DOORS, "no polygon"),
        ("time,id,x,y\n0,1,2,3", "not valid WKT"),
        ('{"type": "FeatureCollection", "features": [3]}', "feature 1"),
        (f"POLYGON ((0 0, 20 10, 20 0, 0 10, 0 0))\n{DOORS}", "Self-intersection"),
        ("POLYGON ((0 0, 90000 0, 0 10, 0 0))\nLINESTRING (0 4, 0 6)", "past the limit"),
        (f"{ROOM}\n{DOORS}\nLINESTRING (5 2, 5 8)", "a wall or a gate"),
        (f"{ROOM}\n{DOORS}\nPOLYGON ((8 4, 9 4, 9 6, 8 4))", "an obstacle or a gate"),
        (f"{ROOM}\n{DOORS}\nLINESTRING (30 2, 30 4)", r"gate 3 at \(30, 3\) is off the floor"),
        (geojson((ROOM, {}), (DOORS, {"role": "entrance"})), "no exit"),
        (
            geojson(
                (ROOM, {}),
                ("LINESTRING (15 0, 15 9.8)", {"role": "wall"}),
                ("LINESTRING (0 4, 0 6)", {}),
                ("LINESTRING (20 4, 20 6)", {"name": "Quay"}),
            ),
            r"cannot be reached: gate 2 \('Quay'\) at \(20, 5\) is walled off",
        ),
    ],
)
def test_a_bad_plan_is_refused_with_the_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        scenario(tmp_path, text)


def test_the_manuals_plans_run(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "floor-plans.md").read_text(encoding="utf-8")
    plans = re.findall(r"```(?:json|text)\n(.*?)```", manual, re.DOTALL)
    assert len(plans) == 3
    for text in plans:
        (tmp_path / "plan").write_text(text)
        keys = (f"model.hall={tmp_path / 'plan'}", "model.agents=20", "run.ticks=20")
        assert main(["run", *(word for key in keys for word in ("--set", key))]) == 0
