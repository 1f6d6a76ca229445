import numpy as np
import pandas as pd
import pytest

from dust_engine.models.bus.judge import true_arrivals
from dust_engine.results import estimate_rows


def forecasts(experiment):
    """Every estimate and every arrival forecast of a run, with its time first."""
    rows = []
    for moment in experiment:
        rows += estimate_rows(experiment, moment)
        arrivals = experiment.model.arrivals(moment.ensemble, moment.actual.slots)
        rows += [(moment.clock, np.array(one).tobytes()) for one in arrivals]
    return rows


@pytest.mark.parametrize("share", [0.2, 0.45, 0.8])
def test_cutting_a_file_short_changes_no_earlier_estimate(bus, agency, share):
    fixes = agency.fixes.copy()
    fixes.loc[::17, "latitude"] += 0.004  # off the route, or on the other side of the loop
    whole = forecasts(bus(agency.saved(fixes), agency.gtfs, filter__members=20))
    early = fixes[fixes["timestamp"] <= fixes["timestamp"].quantile(share)]
    cut = forecasts(bus(agency.saved(early), agency.gtfs, filter__members=20))
    assert 100 < len(cut) < len(whole) and cut == whole[: len(cut)]


def test_cutting_a_real_file_short_changes_no_earlier_estimate(bus, shared_data, tmp_path):
    folder = shared_data / "bus" / "wmata"
    fixes = pd.read_csv(folder / "vehicle_positions_D96.csv", dtype=str)
    since = fixes["vehicle.timestamp"].astype(int) - fixes["vehicle.timestamp"].astype(int).min()
    runs = []
    for seconds in 3000, 6000:
        fixes[since < seconds].to_csv(tmp_path / "cut.csv", index=False)
        runs.append(forecasts(bus(tmp_path / "cut.csv", folder / "gtfs", filter__members=20)))
    assert 500 < len(runs[0]) < len(runs[1]) and runs[0] == runs[1][: len(runs[0])]


def test_a_true_arrival_lies_between_the_fixes_either_side():
    times, distances = np.array([0.0, 30, 60, 90, 500]), np.array([100.0, 400, 380, 580, 900])
    found = true_arrivals(times, distances, np.array([50.0, 200, 390, 480, 700, 1000]))
    np.testing.assert_allclose(found, [np.nan, 10, 29, 75, np.nan, np.nan])


def test_the_baseline_is_the_timetable_plus_the_current_delay(bus, agency):
    experiment = bus(agency.saved(), agency.gtfs, filter__members=20)
    summary, recording = experiment.run(), experiment.source.recording

    def seconds_to(distance):
        return np.interp(distance, [0, 3000, 5000, 8000], [0, 500, 1300, 1800])

    later_fixes = np.delete(recording.values, np.unique(recording.ids, return_index=True)[1], axis=0)
    stops = recording.lines[0].stops
    actual = seconds_to(stops) - seconds_to(later_fixes)
    misses = np.abs((stops - later_fixes) / 5 - actual)[(actual >= 300) & (actual <= 900)]
    assert summary["error"]["baseline"] == pytest.approx(misses.mean(), rel=0.03)


def test_a_slow_stretch_is_learnt_from_earlier_buses(bus, agency):
    experiment = bus(agency.saved(), agency.gtfs, filter__members=20)
    errors = [moment.marks["error.arrival"][0] for moment in experiment if "error.arrival" in moment.marks]
    assert np.mean(errors[-60:]) < 0.4 * np.mean(errors[:30])
    speeds = experiment.model.learnt_speeds(experiment.ensemble, 0)
    np.testing.assert_allclose(speeds[[3, 7, 8, 13]], [6, 2.5, 2.5, 6], rtol=0.12)
    assert np.isnan(experiment.model.learnt_speeds(experiment.free_run, 0)).all()


def test_withheld_rows_teach_nothing(bus, agency):
    def final_state(fixes):
        experiment = bus(agency.saved(fixes), agency.gtfs, filter__members=20, data__every=120)
        withheld = [moment.clock for moment in experiment if not moment.updates]
        return experiment.ensemble, withheld

    state, withheld = final_state(agency.fixes)
    moved = agency.fixes.copy()
    moved.loc[moved["timestamp"].isin(withheld), "longitude"] += 2e-5
    other, _ = final_state(moved)
    assert len(withheld) > 100 and np.array_equal(state.agents, other.agents)


def test_without_a_timetable_there_is_a_forecast_and_no_baseline(bus, agency):
    error = bus(agency.saved(), agency.saved(agency.stops, "stops.csv"), filter__members=20).run()["error"]
    assert error["baseline"] is None and 0 < error["arrival"] < 90


@pytest.mark.parametrize(("folder", "route"), [("wmata", "D40"), ("wmata", "d96"), ("capmetro", "")])
def test_real_arrivals_beat_the_timetable_by_a_fifth(bus, shared_data, folder, route):
    experiment = bus(shared_data / "bus" / folder, data__route=route)
    summary = experiment.run()
    error = summary["error"]
    assert len(experiment.model.lines) == 2
    assert error["arrival"] <= 0.8 * error["baseline"]
    assert 0.8 <= summary["arrival_coverage90"] <= 0.97 and 0.8 <= summary["coverage90"] <= 0.97
    assert error["forecast"] < min(error["observations"], error["free_run"])
