"""One calibration code, on models that pose no problem of their own."""

import pytest

import dustlab


def fitted(scene, truth, **options):
    found = dustlab.analyse(
        "calibrate", scene, {f"truth.{k}": v for k, v in truth.items()}, **options
    ).summary
    assert found["error"]["fitted"]["held_out"] < found["error"]["unfitted"]["held_out"] / 2
    return found["parameters"]


def test_the_stations_speed_is_recovered():
    found = fitted("station", {"speed_mean": 1.7}, parameters="speed_mean", population=80)["speed_mean"]
    assert found["pinned"] and found["fitted"] == pytest.approx(1.7, abs=0.08)


@pytest.mark.parametrize("method", ["abc", "cross-entropy"])
def test_a_routes_demand_and_traffic_speed_are_recovered(method):
    found = fitted("bus", {"max_demand": 3.5, "traffic_speed": 11}, method=method)
    assert found["max_demand"]["fitted"] == pytest.approx(3.5, abs=0.35)
    assert found["traffic_speed"]["fitted"] == pytest.approx(11, abs=0.15)


def test_the_bus_study_has_the_papers_order():
    error = dustlab.analyse("bus-study", demands="2", repeats=2).summary["error"]
    assert error["uncalibrated"] > error["calibrated"] > error["data_alone"] > error["filtered"]


def test_a_table_of_readings_is_fitted_to(tmp_path):
    truth = dustlab.run("lorenz96", {"truth.forcing": 10, "run.ticks": 300, "filter.name": "none"}).truth
    truth.to_csv(tmp_path / "readings.csv", index=False)
    found = dustlab.analyse(
        "calibrate", "lorenz96", {"sensor.noise": 0}, data=tmp_path / "readings.csv", parameters="forcing"
    )
    assert found.summary["parameters"]["forcing"]["fitted"] == pytest.approx(10, abs=0.6)
