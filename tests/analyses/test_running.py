"""What every analysis gets: its command, its folder of results and its drawing."""

import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from dust_app.cli import _parser, main
from dust_app.reports.cards import cards
from dust_app.reports.document import report_html
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.report import Offer, Plot, Report, Series, Table, ZoneMap
from dust_engine.report_folder import ReportFolder
from dust_engine.report_text import as_json, as_text, data_files
from dust_engine.request import Request
from dust_engine.scenario import Scenario

MARKUP = "</script><img src=x>"


def test_help_and_list_name_the_analyses_without_importing_them():
    code = (
        "import sys; from dust_app.cli import _parser, main; main(['list']); _parser().print_help();"
        "assert not {'numba', 'panel', 'pandas'} & set(sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    listing, helped = printed.split("usage:")
    assert all(f"  {name} " in listing and f"  {name} " in helped for name in catalogue.entries("analysis"))


@pytest.mark.parametrize("name", catalogue.entries("analysis"))
def test_a_printed_command_asks_for_the_same_again(name):
    options = catalogue.load("analysis", name)().as_values()
    request = Request(name, options).with_scene()
    typed = vars(_parser(name).parse_args(shlex.split(request.command())[1:]))
    again = Request(name, {key: typed[f"own.{key}"] for key in options}, typed.get("scenario"))
    assert again.prepared()[0].as_values() == options
    assert again.scene == request.scene


def test_an_offer_keeps_the_scene_and_files(tmp_path):
    asked = Request("sensitivity", {}, "lorenz63", {"run.seed": 2}, [tmp_path / "a b.csv"])
    fit = asked.after(Offer("Fit", "calibrate", {"parameters": "rho", "prior": False}))
    assert shlex.split(fit.command())[1:] == [
        "calibrate", "lorenz63", "--set", "run.seed=2", "--data", str(tmp_path / "a b.csv"),
        "--parameters", "rho", "--no-prior",
    ]  # fmt: skip
    opened = Request("calibrate", {}, Scenario.load("lorenz63", {"run.seed": 2})).spelled_out()
    live = opened.after(Offer("Play", "live", {"model.rho": np.float64(27.5)}))
    assert live.command(live=True) == "dustlab serve lorenz63 --set run.seed=2 --set model.rho=27.5"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("assess nothing.csv", "nothing.csv does not exist"),
        ("assess --base-year soon", "must be a whole number"),
        ("campaigns lorenz63", "does not work on lorenz63"),
    ],
)
def test_a_refusal_is_one_line(capsys, words, cause):
    assert main(words.split()) == 2
    assert cause in capsys.readouterr().err


def test_saving_replaces_only_its_own_untouched_files(tmp_path):
    def held():
        return {path.name: path.read_text() for path in tmp_path.glob("[a-z]*")}

    (tmp_path / "theirs.csv").write_text("theirs")
    ReportFolder(tmp_path, "assess").save(
        dict.fromkeys(["theirs.csv", "edited.csv", "read.csv", "old.csv"], b"1")
    )
    (tmp_path / "edited.csv").write_text("edited")
    again = ReportFolder(tmp_path, "assess", [tmp_path / "read.csv"])
    again.save(dict.fromkeys(["theirs.csv", "edited.csv", "read.csv"], b"2"))
    kept = {"theirs.csv": "theirs", "edited.csv": "edited", "read.csv": "1"}
    assert held() == kept | dict.fromkeys(["theirs-2.csv", "edited-2.csv", "read-2.csv"], "2")
    with pytest.raises(InputError, match="holds the results of `dustlab assess`"):
        ReportFolder(tmp_path, "calibrate")
    with pytest.raises(InputError, match="Cannot save"):
        ReportFolder(tmp_path / "theirs.csv", "assess")


def test_text_stays_text_and_json_has_no_nan():
    values, names = np.array([1, np.nan, np.inf]), [MARKUP, "=1+1", "007"]
    parts = [
        Table(MARKUP, "rows", pd.DataFrame({"@id": names, "value": values})),
        Plot(MARKUP, MARKUP, "", [Series(MARKUP, names, values, "bars")]),
        ZoneMap(MARKUP, values, values, values, names),
    ]
    report = Report(MARKUP, MARKUP, parts, [MARKUP], {"a": {"b": values}, "n": np.int64(2)})
    assert json.loads(as_json(report)) == {
        "a": {"b": [1, None, None]},
        "n": 2,
        "sentence": MARKUP,
        "notes": [MARKUP],
    }
    assert data_files(report)["rows.csv"].decode().splitlines()[::2] == ["'@id,value", "'=1+1,"]
    assert "007" in as_text(report)
    assert b"<img src=x>" not in report_html(report, MARKUP)


def test_bars_stand_at_their_own_categories():
    bars = [Series("a", ["p", "q"], np.array([1, 2]), "bars"), Series("b", ["q"], np.array([3]), "bars")]
    (card,) = cards(Report("", "", [Plot("t", "", "", bars)]))
    places = [card.figure.select_one({"name": f"t: {label}"}).data["at"].tolist() for label in "ab"]
    assert places == [pytest.approx([-0.2, 0.8]), pytest.approx([1.2])]
