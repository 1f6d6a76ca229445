import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.models.bus import Bus

# max_demand, drift, seconds to 30 km, headway sd at 20 km: measured on the DUST project's BusSim-truth
REFERENCE = [(0.5, 1, 2390.6, 40.0), (2, 7, 2654.8, 88.7), (3, 15, 2847.6, 145.6), (4, 7, 2902.5, 198.2)]


def test_journeys_and_bunching_follow_bussim():
    bunching = []
    for demand, drift, journey, _ in REFERENCE:
        model, journeys, spreads = Bus(max_demand=demand, drift=drift), [], []
        for key in range(40):
            model.step(truth := model.truth(key), 750)
            journeys.append(truth["served_16"][:10, 0] - 300 * np.arange(10))
            spreads.append(np.diff(np.sort(truth["served_11"][:10, 0])).std())
        assert np.mean(journeys) == pytest.approx(journey, rel=0.1)
        bunching.append(np.mean(spreads))
    assert (np.diff(bunching) > 0).all() and bunching[-1] > 2.5 * bunching[0]


@pytest.mark.parametrize("demand", [0.5, 2, 4.5])
def test_the_filter_beats_no_data_and_data_alone(bus, demand):
    summary = bus(model__max_demand=demand).run()
    error = summary["error"]
    exact_start = bus(model__max_demand=demand, model__traffic_wander=0, filter__name="none").run()
    assert error["forecast"] < 0.2 * min(error["free_run"], exact_start["error"]["free_run"])
    assert error["analysis_observed"] < error["observations"]
    assert 0.8 <= summary["coverage90"] <= 0.97


def test_gps_reveals_traffic_queues_and_loads(bus):
    experiment, misses = bus(model__drift=15, model__max_demand=4), []
    model, truth = experiment.model, experiment.source.truth
    for moment in experiment:
        slots, states = moment.actual.slots, (truth, moment.ensemble, moment.free_run)
        hidden = [(one["traffic"][slots], model.queues(one), one["load"][slots]) for one in states]
        misses.append(
            [
                [np.abs(a.mean(1) - b[:, 0]).mean() for a, b in zip(one, hidden[0], strict=True)]
                for one in hidden[1:]
            ]
        )
    filtered, free = np.mean(misses, axis=0)
    assert (filtered < [0.2, 0.8, 0.8] * free).all()


@pytest.mark.parametrize("name", sorted(catalogue.entries("filter").keys() - {"kalman"}))
def test_every_general_filter_runs_on_a_twin_and_a_file(bus, agency, name):
    few = {"filter__name": name, "filter__members": 20}
    twin = bus(**few, run__ticks=330, model__knows_stops=False, sensor__density=0.7).run()
    replay = bus(agency.saved(), agency.gtfs, **few, run__ticks=250).run()
    errors = [run["error"][key] for run in (twin, replay) for key in ("forecast", "free_run")]
    assert np.isfinite([*errors, twin["error"]["analysis"], replay["error"]["arrival"]]).all()


@given(st.floats(0.5, 30), st.floats(-50, 50), st.integers(1, 200), st.floats(3, 40), st.integers(1, 400))
def test_buses_keep_the_rules_however_a_run_is_cut_up(demand, drift, capacity, speed, pause):
    model = Bus(max_demand=demand, drift=drift, capacity=capacity, traffic_speed=speed, stops=6)
    whole, parts = model.truth(3), model.truth(3)
    model.step(whole, 1500)
    for until in range(pause, 1500 + pause, pause):
        before = parts.copy()
        model.step(parts, min(until, 1500))
        same = before.ids == parts.ids
        assert (parts["distance"][same] >= before["distance"][same]).all()
        assert ((parts["load"] >= 0) & (parts["load"] <= capacity)).all()
    assert np.array_equal(whole.agents, parts.agents)
    assert not model.present(whole)[whole.ids.argmin()].any(), "a slot is free before it is needed again"
    assert not whole["load"][~model.present(whole)].any()


def test_the_queue_that_is_shown_is_the_one_that_boards():
    model = Bus(max_demand=6)
    model.step(truth := model.truth(5), 29)
    waiting = model.queues(truth)[0, 0]
    model.step(truth, 30)
    assert 0 < waiting <= truth["load"][1, 0] <= waiting + 4
    assert truth["dwell"][1, 0] == 3 + 3 * truth["load"][1, 0]
    assert model.queues(truth)[0, 0] == 0


def test_demand_and_speed_can_be_calibrated_against_one_truth(bus):
    world = {"truth__max_demand": 3, "truth__traffic_speed": 12, "model__drift": 0, "filter__name": "none"}
    errors = [
        bus(**world, filter__members=30, model__max_demand=demand, model__traffic_speed=speed).run()["error"]
        for demand, speed in [(3, 12), (0.5, 12), (6, 12), (3, 11), (3, 13)]
    ]
    assert np.argmin([error["free_run"] for error in errors]) == 0


def test_arrival_intervals_hold_the_truth(bus):
    experiment, forecasts = bus(), []
    for moment in experiment:
        if moment.time % 30 == 0 and moment.time <= 450:
            slots = moment.actual.slots
            forecasts += zip(slots, experiment.model.arrivals(moment.ensemble, slots), strict=True)
    served, inside = experiment.source.truth.agents[-20:, :, 0], []
    for slot, (early, _, late) in forecasts:
        inside += list(((early <= served[:, slot]) & (served[:, slot] <= late))[np.isfinite(early)])
    assert len(inside) > 200 and 0.8 <= np.mean(inside) <= 0.99


def test_a_route_too_large_to_hold_is_refused(bus):
    with pytest.raises(InputError, match="past the limit"):
        bus(model__stops=200, model__spacing=20_000, model__headway=30)
