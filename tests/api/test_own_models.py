import json
import multiprocessing
import re
import shlex
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import pandas as pd
import pytest

import dustlab
from dust_app.cli import main
from dust_engine import catalogue, plugins

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    python, names = [code for kind, code in blocks if kind == "python"], {"__name__": "__main__"}
    Path("rumour.py").write_text(python[-1])
    exec(python[-1], names)
    error = dustlab.run(names["Rumour"]).summary["error"]
    assert error["analysis"] < min(error["free_run"], error["observations"])
    for code in python[:-1]:
        exec(code, names)
    with names["view"] as view, urlopen(view.url) as page:
        assert b"DustLab" in page.read() and f'<iframe src="{view.url}"' in view._repr_html_()
    commands = [shlex.split(line) for kind, code in blocks if kind == "sh" for line in code.splitlines()]
    assert [main(words[1:]) for words in commands if words[1] != "serve"] == [0, 0]


def test_tables_hold_the_rows_that_the_command_saves(burglary, tmp_path):
    assert main(["run", "--model", burglary, "--set", "run.ticks=30", "--out", str(tmp_path)]) == 0
    result = dustlab.run(tmp_path / "scenario.toml")
    for name in "errors", "estimates":
        pd.testing.assert_frame_equal(getattr(result, name), pd.read_csv(tmp_path / f"{name}.csv"))
    both = result.estimates.query("stage == 'analysis'").merge(result.truth, on=["time", "id"])
    missed = (both.count_x - both.count_y).abs().mean()
    assert missed == pytest.approx(result.summary["error"]["analysis"], abs=1e-4)


@pytest.mark.parametrize("scenario", ["burglary", "burglary-regeneration"])
def test_burglary_beats_both_baselines(burglary, scenario, capsys):
    assert main(["run", scenario, "--model", burglary, "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["error"]["analysis"] < 0.8 * min(summary["error"][k] for k in ("free_run", "observations"))
    assert 0.8 < summary["coverage90"] < 0.97


@pytest.mark.parametrize("name", sorted(catalogue.entries("filter").keys() - {"kalman", "none"}))
def test_every_general_filter_helps(model_file, name):
    error = dustlab.run(dustlab.add_model(model_file()), {"filter.name": name}).summary["error"]
    assert error["analysis"] < 0.5 * error["free_run"]


def test_a_spawned_worker_gets_files_and_classes(model_file):
    class Drift(dustlab.SimpleModel):
        fields, quantities = (dustlab.Field("x"),), ("x",)
        size = dustlab.number(1, 0, 2, "Size of a step.")

        def start(self, state, rng):
            state.x = 0

        def tick(self, state, rng):
            state.x += rng.normal(0, self.size, state.shape)

    names = [dustlab.add_model(path := model_file()), dustlab.add_model(Drift)]
    Path(path).unlink()
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), plugins.restore, (plugins.added(),)
    ) as pool:
        for name in names:
            there = pool.submit(eval, f"__import__('dustlab').run({name!r}).summary['error']", {})
            assert there.result() == pytest.approx(dustlab.run(name).summary["error"])


def test_entry_points_are_found_and_a_broken_one_spoils_nothing(model_file, tmp_path, monkeypatch, capsys):
    model_file(name="installed_walk")
    (info := tmp_path / "walks-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: walks\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[dustlab.models]\nwalk = installed_walk:Walk\nlost = no_such:X\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "_installed", plugins._installed.__wrapped__)
    assert main(["list"]) == main(["run", "walk"]) == main(["check", "walk"]) == 0
    assert main(["run", "lost"]) == 2
    assert "No module named 'no_such'" in capsys.readouterr().err


def test_a_scenario_cannot_name_code(model_file, tmp_path):
    path = model_file(extra=f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    (tmp_path / "scene.toml").write_text(f"[model]\nname = {json.dumps(path)}\n")
    for arguments in (tmp_path / "scene.toml",), (path,), (None, {"model.name": path}):
        with pytest.raises(dustlab.InputError):
            dustlab.run(*arguments)
    assert not (tmp_path / "ran").exists()
