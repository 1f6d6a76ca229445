"""The lessons as a student works them."""

import shutil

import pytest
from playwright.sync_api import expect

from dust_app.lessons.reading import OWN_FOLDER, own_lessons


def open_lesson(student, name):
    student.set("lesson", name)
    student.done(student.page.locator("button[name=predict]").last.click)


def verdict_on(student, lesson, settings):
    for key, value in settings.items():
        student.set(key, value)
    expect(student.problem).to_have_count(0)
    student.press("check")
    verdict = student.page.locator("#verdict")
    expect(verdict).not_to_be_empty()
    if ticks := lesson.opening.values.get("run.ticks"):
        student.until_tick(ticks)
    return verdict.inner_text()


def test_each_challenge_fails_a_wrong_solution_and_passes_the_teachers(serve, visit):
    student = visit(serve() + "lessons")
    for lesson in own_lessons():
        notes, opening = lesson.notes, lesson.opening.values
        open_lesson(student, lesson.name)
        assert verdict_on(student, lesson, notes.wrong) == "Not met yet.", lesson.name
        wanted = {key: opening[key] for key in notes.wrong} | notes.solution
        changes = {key: value for key, value in wanted.items() if value != notes.wrong.get(key)}
        assert verdict_on(student, lesson, changes) == "Challenge met.", lesson.name

    said = "".join(student.texts) + student.page.content()
    assert "half its error anyway" in said
    for notes in (lesson.notes for lesson in own_lessons()):
        for secret in notes.prediction, notes.working, notes.explanation:
            assert secret.strip()[-30:].replace("\n", "\\n") not in said

    student.set("student", "<b>Zoë</b>")
    student.set("explanation", "</textarea><script>alert(1)</script> busy places")
    expect(student.page.locator("textarea")).to_contain_text("busy places")
    student.page.reload()
    expect(student.page.locator("textarea")).to_have_value("</textarea><script>alert(1)</script> busy places")
    with student.page.expect_download() as saving:
        student.page.locator("button[name=answers]").click()
    answers = saving.value.path().read_text(encoding="utf-8")
    assert answers.count("Challenge: met") == len(own_lessons())
    assert "&lt;b&gt;Zoë" in answers and "<script" not in answers


def test_a_teachers_own_lesson_with_a_prior_and_a_reading_to_drag(serve, visit, tmp_path):
    text = (OWN_FOLDER / "02-bayes.toml").read_text(encoding="utf-8")
    text = text.replace("You expect", "<img src=//example.org/a> ![](//example.org/b) You expect")
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    shutil.copy(OWN_FOLDER / "03-kalman.toml", tmp_path)
    student = visit(serve("linear", "--lessons", tmp_path) + "lessons")
    expect(student.page.locator("[name=lesson] option")).to_have_count(2)
    student.set("lesson", "mine")
    expect(student.page.locator(".lesson")).to_contain_text("<img src=//example.org/a>")
    assert not student.read("curves", "Array.from(model.data.posterior).some(isFinite)")
    student.done(student.page.locator("button[name=predict]").first.click)

    mouse, handles = student.page.mouse, student.data("handles")
    for index, x, y in (0, 5, handles["y"][0]), (1, 25, 2 * handles["y"][1]):
        mouse.move(*student.pixel("bayes", handles["x"][index], handles["y"][index]))
        mouse.down()
        mouse.move(*student.pixel("bayes", x, y), steps=4)
        student.done(mouse.up)
    # Twice the height is half the noise, so the gain is 0.8.
    expect(student.page.locator("[data-score='posterior.mean']")).to_have_text("21.00")
    curves = student.data("curves")
    product = curves["prior"] * curves["reading"]
    assert curves["posterior"] == pytest.approx(product / (0.1 * product.sum()), abs=1e-4)
