"""What the shipped story's captions claim, on several truths, and how a story file is refused."""

from dataclasses import replace

import numpy as np
import pytest

from dust_app.cli import main
from dust_app.live.run import Run
from dust_app.talk.story import Story, read_story, shipped_story
from dust_app.talk.study import SmallStudy
from dust_app.talk.teller import Teller
from dust_engine.errors import InputError

SEEDS = (1, 2, 3)


def slides(title, seed):
    """The run at each slide of a scene, as pressing Next reaches it."""
    own = [slide for slide in shipped_story().slides if slide.title == title]
    own = [replace(one, scenario=one.scenario.changed({"run.seed": seed, "run.threads": 1})) for one in own]
    teller = Teller(Story(title, tuple(own)), run := Run(own[0].scenario))
    for place in range(len(own)):
        teller.go(place)
        run.catch_up()
        yield run


def shown(run, ticks, *names, lane=0):
    """The readouts, after playing on."""
    run.advance(ticks)
    return [run.lanes[lane].recent(f"error.{name}") for name in names]


@pytest.mark.parametrize("seed", SEEDS)
class TestCaptions:
    def test_the_model_drifts(self, seed):
        run = next(slides("The model drifts", seed))
        assert shown(run, round(30 / run.experiment.model.tick_length), "free_run")[0] > 10

    def test_data_arrives(self, seed):
        story = slides("Data arrives", seed)
        lost, free = shown(next(story), 25, "analysis", "free_run")
        assert lost == pytest.approx(free, rel=0.02)
        error, observed, alone = shown(next(story), 100, "analysis", "analysis_observed", "observations")
        assert error < lost / 3 and observed < alone

    def test_weighting_and_resampling(self, seed):
        story = slides("Weighting and resampling", seed)
        forecast = next(story).experiment.observed.forecast
        assert len(next(story).scenes()[0].readings[0]) == 2
        moment = next(story).lanes[0].update
        assert moment.diagnostics.resampled and np.median(moment.diagnostics.weights) < 0.05 / 1000
        assert moment.analysis.spread.mean() < forecast.spread.mean() / 2

    def test_the_filter_collapses(self, seed):
        story = slides("The filter collapses", seed)
        (run := next(story)).advance(600)
        scores = run.experiment.scores()
        assert scores["error.analysis"] < min(scores["error.observations"], scores["error.free_run"] / 3)
        error, alone = shown(next(story), 100, "analysis", "observations")
        assert run.lanes[0].typical_effective_size < 5 and error > 3 * alone

    def test_going_local(self, seed):
        run = next(slides("Going local", seed))
        assert shown(run, 120, "analysis")[0] < shown(run, 0, "analysis", lane=1)[0] / 3

    def test_fewer_sensors(self, seed):
        names = ("analysis", "free_run")
        most, half, fifth = (
            shown(run, ticks, *names)
            for run, ticks in zip(slides("Fewer sensors", seed), (25, 300, 300), strict=True)
        )
        assert 2 * most[0] < half[0] < fifth[0]
        assert fifth[1] - fifth[0] < (most[1] - most[0]) / 2

    def test_counts_alone(self, seed):
        (run := next(slides("Counts alone", seed))).advance(240)
        scores = run.experiment.scores()
        assert scores["crowd.occupancy.analysis"] < 0.85 * scores["crowd.occupancy.free_run"]

    def test_buses(self, seed):
        run = next(slides("Buses", seed))
        error, free = shown(run, 400, "analysis", "free_run")
        assert run.scenario.names["filter"] == "local-pf" and error < free / 5
        assert run.scenario.sensors["sensor"].interval * run.experiment.model.tick_length == 30

    def test_how_much_is_enough(self, seed):
        run = next(slides("How much is enough?", 10 * seed))
        study = SmallStudy(replace(shipped_story().slides[-1], scenario=run.scenario, repeats=1), run)
        study.work(np.inf)
        errors = study.scores["error.analysis"][0]
        assert (np.diff(errors) < 0).all() and (errors < study.scores["error.free_run"][0]).all()


def test_going_back_opens_a_step_with_the_settings_so_far(tmp_path):
    (tmp_path / "own.toml").write_text('[model]\nname = "linear"\n')
    (path := tmp_path / "story.toml").write_text(
        '[[scene]]\nscenario = "own.toml"\nreveal = []\n'
        '[[scene.step]]\nset = { sensor.noise = 3 }\n[[scene.step]]\nreveal = ["errors"]\n'
    )
    story = read_story(path)
    teller = Teller(story, run := Run(story.slides[0].scenario))
    for place in range(3):
        teller.go(place)
        run.advance(5)
    assert run.experiment.scenario.timeline == ((5, "sensor.noise", 3),) and "errors" not in run.hidden
    teller.go(1)
    assert run.experiment.time == 0 and run.current.values["sensor.noise"] == 3 and "errors" in run.hidden


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "no \\[\\[scene"),
        ("[[scene]", "valid TOML"),
        ("format = 2", "newer DustLab"),
        ("scene = [1]", "Write each scene"),
        ("[[scene]]\n[[scene]]\ncaptoin = 'x'", "scene 2: .*Did you mean caption"),
        ("[[scene]]\nreveal = ['eror']", "reveal"),
        ("[[scene]]\nstart = 'soon'", "start"),
        ("[[scene]]\nscenario = 'missing.toml'", "missing.toml"),
        ("[[scene]]\nbeside = 'kalman'", "scene 1"),
        ("[[scene]]\n[[scene.step]]\nset = { sensor.density = 2 }", "sensor.density"),
        ("[[scene]]\nvary = { sensor.density = [0, 1] }\nrepeats = 1000", "200 runs"),
    ],
)
def test_a_bad_story_is_refused_with_its_cause(tmp_path, text, named):
    (path := tmp_path / "story.toml").write_text(text)
    with pytest.raises(InputError, match=named):
        read_story(path)


def test_serve_refuses_a_missing_story(capsys):
    assert main(["serve", "--no-browser", "--story", "nowhere.toml"]) == 2
    assert "nowhere.toml" in capsys.readouterr().err
