"""Links and scenario files. Those in format-1/ are never rewritten: every release must open them."""

import base64
import json
import tomllib
import zlib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dust_app import sharing
from dust_app.live.run import Run
from dust_app.sharing import Shared, from_file, from_link, link_code, scenario_file
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.parts import built_in_presets
from dust_engine.scenario import Scenario

STORED = Path(__file__).parent / "format-1"
OPENED = Scenario.load("linear", {"run.threads": 1})
LINEAR = (STORED / "linear.toml").read_text()


def stored_code(name):
    return (STORED / f"{name}.link").read_text().strip().removeprefix("/?run=")


def packed(text):
    return "1." + base64.urlsafe_b64encode(zlib.compress(text.encode())).decode().rstrip("=")


@pytest.mark.parametrize("name", ["linear", "station"])
def test_format_1_opens_whatever_the_presets_say(name, monkeypatch):
    other = f'[model]\nname = "{name}"\n[truth]\nunheard_of = 1'
    monkeypatch.setattr(catalogue, "presets", lambda: {name: other})
    text = (STORED / f"{name}.toml").read_text()
    written = tomllib.loads(text)
    shared = from_link(stored_code(name), OPENED), from_file(text, OPENED)
    for scenario in shared[0].scenario, shared[1].scenario, Scenario.load(STORED / f"{name}.toml"):
        for section in written.keys() & {"model", "truth", "filter", "sensor", "run"}:
            assert {key: scenario.values[f"{section}.{key}"] for key in written[section]} == written[section]
        assert scenario.timeline == ((15, "sensor.noise", 0.5),)
    assert [(one.tick, one.rival["filter.name"]) for one in shared] == [(40, "pf")] * 2


def test_a_format_1_link_gives_the_numbers_that_it_first_gave():
    shared = from_link(stored_code("linear"), OPENED)
    run = Run(OPENED)
    run.open(shared.scenario, shared.rival)
    run.advance(shared.tick)
    errors = [lane.experiment.scores()["error.analysis"] for lane in run.lanes]
    assert errors == pytest.approx([0.57234992, 0.71991679], rel=1e-5)


@pytest.mark.parametrize("preset", built_in_presets())
def test_every_preset_survives_a_link_and_a_file(preset):
    scenario = Scenario.load(preset, {"run.threads": 1})
    code, text = link_code(Shared(scenario)), scenario_file(Shared(scenario))
    assert len(code) < 1500
    for again in from_link(code, OPENED).scenario, from_file(text, OPENED).scenario:
        assert (again.values, again.files) == (scenario.values, scenario.files)


def test_own_files_travel_as_digests_and_open_only_where_they_are(tmp_path):
    (walks := tmp_path / "secret-walks.csv").write_text("time,id,x,y\n0,1,0,0\n1,1,1,1\n")
    ring = [[0, 0], [9, 0], [9, 9], [0, 9], [0, 0]]
    (hall := tmp_path / "secret-hall.json").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    scenario = Scenario.load("station", {"model.hall": str(hall), "run.threads": 1}, [walks])
    text = scenario_file(Shared(scenario))
    assert "secret" not in text and tmp_path.name not in text
    again = from_link(link_code(Shared(scenario)), scenario).scenario
    assert (again.values, again.files) == (scenario.values, scenario.files)
    with pytest.raises(InputError, match="not started with"):
        from_file(text, OPENED)
    (saved := tmp_path / "saved.toml").write_text(text)
    assert (
        Scenario.load(saved, {"model.hall": str(hall), "run.threads": 1}, [walks]).values == scenario.values
    )


def test_a_short_file_is_filled_in_from_its_preset():
    scenario = from_file('[model]\nname = "lorenz63"\n[run]\nseed = 4\nthreads = 200', OPENED).scenario
    assert scenario.values == Scenario.load("lorenz63", {"run.seed": 4, "run.threads": 1}).values


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[model]\nhall = "plan.json"', "model.hall names a file"),
        ('"truth.hall" = "plan.json"', "truth.hall names a file"),
        ('[run]\nseed = 1\n[data]\nfiles = ["walks.csv"]', "data.files names a file"),
        (
            '[run]\nseed = 1\n[data]\nfiles = ["package:dust_assets/presets/bus.toml"]',
            "data.files names a file",
        ),
        ('[model]\nname = "burglary.py"', "model.name cannot be"),
        (LINEAR.replace("format = 1", "format = 2"), "newer DustLab"),
        (LINEAR.replace("value = 0.5", "value = -1"), "sensor.noise must be"),
        (LINEAR.replace('key = "sensor.noise"', 'key = "run.seed"'), "cannot change during"),
        (LINEAR.replace("tick = 40", "tick = nan"), "page.tick"),
        (LINEAR.replace('name = "pf"', 'name = "best"'), "filter.name cannot be"),
        ("[model]\nagents = 2000\n[filter]\nmembers = 100000", "past the limit"),
        ("complete = true\n[run]\nseed = 1", "model.name"),
        ("# padding\n" * 20_000, "too large"),
        ("a = " + "[" * 5000, "too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_what_a_browser_may_not_ask_for_is_refused(text, named):
    for attempt in lambda: from_file(text, OPENED), lambda: from_link(packed(text), OPENED):
        with pytest.raises(InputError, match=named):
            attempt()


@settings(deadline=None)
@given(st.integers(0, len(stored_code("linear")) - 2), st.sampled_from(["", "A", "_", "é", "%00", "."]))
def test_an_altered_link_is_refused_or_means_the_same(place, letter):
    code = stored_code("linear")
    with suppress(InputError):
        assert from_link(code[:place] + letter + code[place + 1 :], OPENED).scenario.values == (
            from_link(code, OPENED).scenario.values
        )
    for spoilt in code[:place], code + "A" * sharing.LONGEST_LINK:
        with pytest.raises(InputError):
            from_link(spoilt, OPENED)


@settings(deadline=None, max_examples=150)
@given(
    st.sampled_from([place for place, line in enumerate(LINEAR.splitlines()) if " = " in line]),
    st.sampled_from(["[]", "[1]", "{}", "{a = 1}", '"x"', "true", "inf", "-1", "1e99", "1979-05-27"]),
)
def test_any_value_in_any_place_opens_or_gets_a_message(place, value):
    lines = LINEAR.splitlines()
    lines[place] = f"{lines[place].rpartition(' = ')[0]} = {value}" + " }," * ("{" in lines[place])
    try:
        assert from_file("\n".join(lines), OPENED).scenario.names["model"] == "linear"
    except InputError as refusal:
        assert str(refusal).endswith((".", "?"))
