"""Replays of real people."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.real_tracks import SCENES, as_csv, replay
from dust_app.cli import main


def test_forecasts_beat_constant_velocity_and_last_seen(shared_data, tmp_path):
    outcomes = [replay(as_csv(shared_data / "tracks" / scene, tmp_path)) for scene in SCENES]
    gains = [1 - outcome.forecast / outcome.constant_velocity for outcome in outcomes]
    assert min(gains) > 0
    assert np.mean(gains) >= 0.15
    assert all(outcome.forecast < 0.7 * outcome.last_seen for outcome in outcomes)


def estimates(rows, folder, *settings):
    folder.mkdir()
    rows.to_csv(folder / "tracks.csv", index=False)
    words = [word for setting in (*settings, "filter.members=32") for word in ("--set", setting)]
    assert main(["run", "station", "--data", str(folder / "tracks.csv"), "--out", str(folder), *words]) == 0
    return pd.read_csv(folder / "estimates.csv")


@pytest.mark.parametrize("every", [0, 2])
def test_cutting_the_file_short_changes_no_earlier_estimate(shared_data, tmp_path, every):
    rows = pd.read_csv(shared_data / "tracks" / "grand_central.csv")
    settings = (f"model.hall={shared_data / 'tracks' / 'grand_central_hall.json'}", f"data.every={every}")
    longer, shorter = (estimates(rows[rows.time < end], tmp_path / str(end), *settings) for end in (40, 23))
    assert len(shorter) > 100
    pd.testing.assert_frame_equal(longer[longer.time < 23], shorter)


def test_withheld_rows_never_reach_the_filter(tmp_path):
    times = np.repeat(np.arange(0, 12, 0.5), 2)
    rows = pd.DataFrame({"time": times, "id": ["=1+1", "b"] * 24, "x": 2 + times, "y": [3.0, 8.0] * 24})
    spoilt = rows.assign(y=rows.y + (rows.time % 2 > 0))
    settings = ("model.width=20", "model.height=12", "data.every=2")
    clean = estimates(rows, tmp_path / "clean", *settings)
    pd.testing.assert_frame_equal(clean, estimates(spoilt, tmp_path / "spoilt", *settings))
    assert set(clean.id) == {"'=1+1", "b"}
    assert clean.x.iloc[-1] == pytest.approx(12, abs=0.2)
