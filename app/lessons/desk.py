"""One student's work: the lesson that is open, its run, and their notebook. It knows no document."""

from collections.abc import Mapping, Sequence
from typing import Any

from dust_app.lessons.bayes import Bayes
from dust_app.lessons.goals import measures_of
from dust_app.lessons.lesson import Lesson, Setup
from dust_app.lessons.notebook import Attempt, Entry, Notebook
from dust_app.live.run import Run
from dust_engine.errors import InputError


class Desk:
    """Every change starts the run again, so a run that is marked had one set of settings throughout."""

    def __init__(self, lessons: Sequence[Lesson], run: Run) -> None:
        self.lessons, self.run = {lesson.name: lesson for lesson in lessons}, run
        self.notebook = Notebook(self.lessons)
        self.lesson = lessons[0]
        self.setup: Setup = self.lesson.opening
        self.settings: dict[str, Any] = {}
        self.attempt: Attempt | None = None  # the run in hand, once it is marked

    @property
    def entry(self) -> Entry:
        return self.notebook.entries[self.lesson.name]

    def open(self, name: str) -> None:
        if name not in self.lessons:
            raise InputError(f"There is no lesson called {name!r}.")
        self._start(self.lessons[name], {})
        self.notebook.open = name

    def predict(self, choice: str) -> None:
        """The first answer stands, since a later one could follow the run."""
        options = {str(index): option for index, option in enumerate(self.lesson.options)}
        self.entry.prediction = self.entry.prediction or options.get(choice, "")

    def require_prediction(self) -> None:
        if not self.entry.prediction:
            raise InputError("Make your prediction first.")

    def change(self, settings: Mapping[str, Any]) -> None:
        self.lesson.check(settings)
        self._start(self.lesson, self.settings | dict(settings))

    def restart(self) -> None:
        self._start(self.lesson, self.settings)

    def mark(self) -> None:
        """Mark the run in hand, if it has reached the lesson's end."""
        run, setup = self.run, self.setup
        if not isinstance(setup, Bayes) and (run.failed or not run.finished):
            return
        measures = measures_of(setup if isinstance(setup, Bayes) else run.experiment)
        settings = {key: measures[key] for key in self.lesson.controls if key in measures}
        self.attempt = Attempt(settings, [goal.mark(measures) for goal in self.lesson.goals])
        self.entry.add(self.attempt)

    def _start(self, lesson: Lesson, settings: dict[str, Any]) -> None:
        setup, run = lesson.setup(settings), self.run
        if isinstance(setup, Bayes):
            run.lanes = []
        else:
            run.open(setup)
            run.end = run.experiment.source.ticks  # even where the live page would play for ever
        run.playing = False
        self.lesson, self.setup, self.settings, self.attempt = lesson, setup, settings, None
