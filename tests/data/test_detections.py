"""Files that say where people were, but not who."""

import numpy as np
import pandas as pd
import pytest

from dust_engine.experiment import Experiment
from dust_engine.results import rows_by_moment
from dust_engine.scenario import Scenario

SETTINGS = {"model.width": 20, "model.height": 12, "filter.members": 60, "run.threads": 1}


@pytest.fixture
def replay(tmp_path):
    def replay(table, **settings):
        table.to_csv(tmp_path / "rows.csv", index=False)
        named = {key.replace("_", ".", 1): value for key, value in settings.items()}
        experiment = Experiment(Scenario.load(None, SETTINGS | named, [tmp_path / "rows.csv"]))
        rows = [row for _, _, rows in rows_by_moment(experiment, experiment) for row in rows]
        return experiment.summary(), rows

    return replay


def test_each_person_keeps_one_track_and_the_forecast_beats_its_baselines(replay, walkers):
    summary, rows = replay(walkers.drop(columns="id").sample(frac=1, random_state=0))
    lanes = pd.DataFrame(rows).groupby(1)[4].agg(np.ptp)
    assert len(lanes) == 12
    assert lanes.max() < 0.6
    error = summary["error"]
    assert error["forecast"] < error["observations"] < error["free_run"]
    assert error["analysis"] is summary["coverage90"] is None


def test_misses_and_false_alarms(replay, walkers):
    rng = np.random.default_rng(1)
    alarms = walkers.sample(40, random_state=2).assign(x=rng.uniform(0, 20, 40), y=rng.uniform(0, 12, 40))
    summary, rows = replay(pd.concat([walkers.sample(frac=0.9, random_state=1), alarms]).drop(columns="id"))
    assert (pd.DataFrame(rows).groupby(1)[0].nunique() > 35).sum() >= 11
    assert summary["error"]["forecast"] < 0.8 * summary["error"]["observations"]


def test_ids_can_be_ignored(replay, walkers):
    anonymous = replay(walkers.drop(columns="id"))[1]
    assert replay(walkers, data_id="none")[1] == anonymous
    assert replay(walkers, sensor_name="detections")[0]["data"]["first_sightings"] == 12


def test_later_and_withheld_frames_change_no_estimate(replay, walkers):
    table = walkers.drop(columns="id").assign(time=(walkers["time"] - walkers["time"].min()).round(1))
    summary, rows = replay(table, data_every=1)
    withheld = table["time"] % 1 > 0
    changed = table.assign(x=table["x"].mask(withheld, 20 - table["x"]))[table["time"] < 8]
    assert replay(changed, data_every=1)[1] == [row for row in rows if row[0] < 8]
    assert summary["error"]["analysis"] < summary["error"]["observations_withheld"]


def test_with_no_filter_the_tracks_are_kept_and_the_model_drifts(replay, walkers):
    summary, _ = replay(walkers.drop(columns="id"), filter_name="none")
    assert summary["data"]["first_sightings"] <= 14
    assert summary["error"]["forecast"] == summary["error"]["free_run"] > 2 * summary["error"]["observations"]
