import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from dust_app.cli import main

QUICK = ["--set", "model.agents=20", "--set", "filter.members=16", "--set", "run.ticks=30"]


def run_json(capsys, *words):
    assert main(["run", *map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_json_has_the_promised_fields(capsys):
    summary = run_json(capsys, "station", *QUICK)
    names = ("analysis", "forecast", "free_run", "observations", "analysis_observed")
    assert all(summary["error"][name] > 0 for name in names)
    assert summary["error"]["unit"] == "m"
    assert 0 < summary["coverage90"] <= 1
    assert 0 < summary["agent_steps"] <= 30 * 16 * 40
    assert summary["seconds"].keys() == {"step", "total"}


def test_saved_results_agree_with_the_summary_and_repeat(capsys, tmp_path):
    summary = run_json(capsys, *QUICK, "--out", tmp_path)
    errors, estimates = pd.read_csv(tmp_path / "errors.csv"), pd.read_csv(tmp_path / "estimates.csv")
    assert list(estimates.columns) == ["time", "id", "stage", "x", "y", "x_sd", "y_sd"]
    assert errors.time.tolist() == [1, 2, 3, 4, 5, 6]
    people = estimates[estimates.stage == "analysis"].groupby("time").size().to_numpy()
    assert errors.analysis @ people / people.sum() == pytest.approx(summary["error"]["analysis"])
    assert run_json(capsys, tmp_path / "scenario.toml")["error"] == summary["error"]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--set", "sensor.nosie=1"], "Did you mean sensor.noise?"),
        (["--set", "colour=red"], "colour"),
        (["--set", "sensor.density=1.5"], "sensor.density"),
        (["--set", "sensor.noise=nan"], "sensor.noise"),
        (["--set", "filter.members=2.5"], "filter.members"),
        (["--set", "filter.name=kalmann"], "kalmann"),
        (["--set", "filter.name=kalman"], "linear"),
        (["--set", "truth.width=10"], "truth.width"),
        (["--set", "data.every=2"], "--data"),
        (["--set", "model.speed_min=5"], "model.speed_min"),
        (["--set", "model.hall=missing.json"], "missing.json"),
        (["--set", "density"], "KEY=VALUE"),
        (["station-million", "--set", "filter.members=1000"], "limit"),
        (["station-counts", "--set", "sensor.cameras=1,2"], "x,y,radius"),
        (["station-counts", "--set", "sensor.cameras=left"], "left"),
        (["statoin"], "statoin"),
        (["station", "--data", "missing.csv"], "missing.csv"),
    ],
)
def test_a_refusal_is_one_message_that_names_the_cause(capsys, words, named):
    assert main(["run", *words]) == 2
    output, message = capsys.readouterr()
    assert named in message
    assert (output, message.count("\n")) == ("", 1)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[model\n", "line 1"),
        ("", "no settings"),
        ("format = 99\n[run]\nseed = 1", "newer DustLab"),
        ("[sensor]\nnoise = [1]", "sensor.noise"),
        ("[run]\nseed = 1\n[[timeline]]\ntick = 1\nkey = 'model.agents'\nvalue = 3", "model.agents"),
    ],
)
def test_a_malformed_scenario_is_named(capsys, tmp_path, text, named):
    (tmp_path / "mine.toml").write_text(text)
    assert main(["run", str(tmp_path / "mine.toml")]) == 2
    assert named in capsys.readouterr().err


def test_results_never_overwrite_the_scenario_that_made_them(capsys, tmp_path):
    text = "# my notes\n[run]\nticks = 5\n"
    (tmp_path / "scenario.toml").write_text(text)
    assert main(["run", str(tmp_path / "scenario.toml"), "--out", str(tmp_path)]) == 2
    assert (tmp_path / "scenario.toml").read_text() == text


def test_list_imports_neither_numba_nor_panel():
    code = (
        "import sys, dust_app.cli as c; c.main(['list']); sys.exit(bool({'numba', 'panel'} & {*sys.modules}))"
    )
    listed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert all(name in listed for name in ("station-paper", "local-pf", "tracks"))


def test_the_settings_page_is_current():
    command = [sys.executable, "-X", "utf8", "-m", "dust_app", "list", "--settings"]
    page = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    saved = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert saved == page, "run: dustlab list --settings > docs/settings.md"
