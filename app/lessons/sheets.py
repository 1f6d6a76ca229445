"""A lesson as HTML: the student's sidebar, their answers, and the teacher's notes."""

from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from dust_app import palette
from dust_app.explanations import explanation_html
from dust_app.lessons.bayes import Bayes
from dust_app.lessons.desk import Desk
from dust_app.lessons.lesson import Lesson
from dust_app.lessons.notebook import LONGEST_ANSWER, LONGEST_NAME
from dust_app.live.form import Control
from dust_app.markup import render
from dust_engine import catalogue
from dust_engine.parts import Entry

# Tags stay text, and with no images a lesson asks nothing of another host.
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def prose(text: str) -> Markup:
    return Markup(_markdown.render(text))


def sidebar_html(desk: Desk) -> str:
    names = {"model": "bayes"} if isinstance(desk.setup, Bayes) else desk.setup.names
    return render(
        "lesson_sidebar", desk=desk, lesson=desk.lesson, entry=desk.entry, controls=list(_controls(desk)),
        prose=prose, explanation=Markup(explanation_html(names["model"], [names.get("filter")])),
        longest_answer=LONGEST_ANSWER, longest_name=LONGEST_NAME,
    )  # fmt: skip


def answers_html(desk: Desk) -> str:
    begun = [(desk.lessons[name], entry) for name, entry in desk.notebook.entries.items()]
    begun = [(lesson, entry) for lesson, entry in begun if entry.prediction or entry.explanation]
    return _sheet("lesson_answers", student=desk.notebook.student, begun=begun)


def notes_html(lessons: Sequence[Lesson]) -> str:
    """The figures beside each solution are measured now, on the run that a student would get."""
    worked = [
        (lesson, *(lesson.marks(one, lesson.goals) for one in (lesson.notes.solution, lesson.notes.wrong)))
        for lesson in lessons
    ]
    return _sheet("lesson_notes", worked=worked)


def _sheet(template: str, **values: Any) -> str:
    return render(template, prose=prose, colours=Markup(palette.css_variables()), **values)


def _controls(desk: Desk) -> Iterator[Control]:
    values = desk.setup.values
    for key, limits in desk.lesson.controls.items():
        if key not in values:
            continue
        if key.endswith(".name"):
            kind = key.removesuffix(".name").rstrip("0123456789")
            entries = catalogue.entries(kind)
            options = {name: entries[name] for name in limits.options}
            yield Control(key, kind.capitalize(), entries[values[key]].summary, values[key], options=options)
        else:
            setting = desk.setup.declaration(key)
            options = {name: Entry(name, "") for name in limits.options}
            about = (key, setting.label, setting.doc, values[key], setting.metadata["unit"])
            yield Control(*about, options=options, slider=limits.slider, wide=isinstance(values[key], str))
