"""Lesson files, the marking of a student's run, and the teacher's command."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dust_app.cli import main
from dust_app.explanations import explanation_html, explanations
from dust_app.lessons.desk import Desk
from dust_app.lessons.goals import Goal
from dust_app.lessons.notebook import MOST_ATTEMPTS, Attempt, Entry, Notebook
from dust_app.lessons.reading import OWN_FOLDER, own_lessons, read_lessons
from dust_app.live.run import Run
from dust_engine import catalogue
from dust_engine.errors import InputError

KALMAN = (OWN_FOLDER / "03-kalman.toml").read_text(encoding="utf-8")


def desk_at(name):
    desk = Desk(own_lessons(), Run(own_lessons()[0].opening))
    desk.open(name)
    return desk


def finish(desk):
    desk.run.advance(10**6)
    desk.mark()
    return desk.attempt


def test_only_a_whole_run_with_one_set_of_settings_is_marked():
    desk = desk_at("09-data-needs")
    desk.run.advance(60)  # so far it is accurate and within the budget
    desk.mark()
    assert desk.attempt is None
    desk.change({"sensor.interval": "20"})
    assert desk.run.experiment.time == 0
    assert finish(desk).marks == desk.lesson.marks({"sensor.interval": 20}, desk.lesson.goals)
    assert desk.entry.passed
    desk.change({"sensor.interval": 5})
    assert desk.attempt is None and not finish(desk).passed


@pytest.mark.parametrize(
    "settings",
    [{"run.seed": 2}, {"run.ticks": 1}, {"sensor.noise": 0}, {"model.agents": 0}, {"model.agents": "nan"},
     {"filter.name": "enkf"}, {"model.hall": "plan.json"}],
)  # fmt: skip
def test_what_a_lesson_fixes_cannot_be_changed(settings):
    lesson = {one.name: one for one in own_lessons()}["05-collapse"]
    with pytest.raises(InputError, match=next(iter(settings))):
        lesson.check(settings)


def test_going_to_another_filter_and_back_frees_nothing():
    lesson = {one.name: one for one in own_lessons()}["04-particle-filter"]
    assert "filter.rescue" not in lesson.setup({"filter.name": "local-pf", "filter.threshold": 0.1}).values
    assert lesson.setup({"filter.name": "pf"}).values["filter.rescue"] is False


@given(st.floats() | st.none())
def test_a_figure_never_contradicts_its_mark(value):
    mark = Goal("Error", "error", at_least=0.5, at_most=1).mark({"error": value})
    assert mark.met == (value is not None and 0.5 <= value <= 1)
    assert value is None or mark.met == (0.5 <= float(mark.figure.replace(",", "")) <= 1)
    assert Goal("Error", "error", at_most=1).mark({"error": 1.0004}).figure == "1.0004"


def test_a_notebook_takes_back_results_only_as_it_wrote_them():
    desk = desk_at("02-bayes")
    desk.predict("2")
    desk.predict("0")
    desk.mark()
    copy = desk.notebook.copy()
    for text, attempts in (copy, desk.entry.attempts), (copy.replace("false", "true"), []):
        (notebook := Notebook(desk.lessons)).restore(text)
        assert notebook.entries["02-bayes"] == Entry("Narrower than both", "", attempts)
    for text in "", "é [", 'a {"student": 1, "open": [], "entries": 3}':
        (notebook := Notebook(desk.lessons)).restore(text)
        assert notebook.open == "01-divergence"


def test_a_pass_outlasts_any_number_of_later_failures():
    entry, goal = Entry(), Goal("Error", "error", at_most=0)
    for error in range(3 * MOST_ATTEMPTS):
        entry.add(Attempt({}, [goal.mark({"error": error})]))
    assert entry.passed and len(entry.attempts) == MOST_ATTEMPTS


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "format = 2", "lesson format 1"),
        ('title = "The', "title = The", "not valid TOML"),
        ('preset = "linear"', 'preset = "linaer"', "Did you mean linear"),
        ("[explain]", "[explain]\ntxet = 1", "Unknown entry explain.txet"),
        ("[1, 40, 1]", "[40, 1, 1]", "low, high, step"),
        ("[1, 40, 1]", "[0, 40, 1]", "sensor.interval must be"),
        ("sensor.interval = [", "run.ticks = [", "cannot be one of a student's controls"),
        ('of = "sensor.noise"', 'of = "sensor.nose"', "Did you mean sensor.noise"),
        ("at_least = 2", 'at_least = "2"', "must be a number"),
        (", at_least = 2, at_most = 2", "", "needs at_least or at_most"),
        ("solution = { sensor.interval = 1 }", "solution = { model.spread = 1 }", "fixed in this lesson"),
    ],
)
def test_a_slip_in_a_lesson_file_is_named(tmp_path, old, new, cause):
    (tmp_path / "mine.toml").write_text(KALMAN.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=f"mine.toml.*{cause}"):
        read_lessons(tmp_path)


def test_a_teacher_copies_edits_checks_and_prints(tmp_path, capsys):
    folder, notes = tmp_path / "course", tmp_path / "notes.html"
    assert main(["lessons", "--copy", str(folder)]) == 0
    assert len(read_lessons(folder)) == len(own_lessons()) >= 8
    for path in folder.iterdir():
        if "bayes" not in path.name:
            path.unlink()
    edited = folder / "02-bayes.toml"
    text = edited.read_text(encoding="utf-8").replace("at_most = 1.2", "at_most = 1")
    edited.write_text(text.replace("Bayes’ rule", "<i>Mine</i>"), encoding="utf-8-sig", newline="\r\n")
    assert main(["lessons", "--copy", str(folder)]) == 2
    assert main(["lessons", str(folder), "--notes", str(notes), "--check"]) == 2
    assert "Posterior spread: at most 1, but it was 1.07" in capsys.readouterr().out
    written = notes.read_text(encoding="utf-8")
    assert "&lt;i&gt;Mine" in written and "the gain must be 0.8" in written


def test_every_filter_has_equations():
    for name in catalogue.entries("filter"):
        assert explanations()["filters"][name]["equations"]
        assert "_{" not in explanation_html("linear", [name])


def test_the_manuals_example_is_a_sound_lesson(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
    (tmp_path / "example.toml").write_text(manual.split("```toml")[1].split("```")[0], encoding="utf-8")
    (lesson,) = read_lessons(tmp_path)
    assert list(lesson.faults(seeds=[1])) == []
