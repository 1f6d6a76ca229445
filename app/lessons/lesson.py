"""A lesson, what a student may change in it, and its runs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from dust_app.lessons.bayes import Bayes
from dust_app.lessons.goals import Goal, Mark, measures_of
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

type Setup = Scenario | Bayes
LONGEST_VALUE = 2_000  # letters


class Limits(NamedTuple):
    """A slider, or a menu, or with neither a box that takes whatever the setting does."""

    slider: tuple[float, float, float] | None = None  # low, high, step
    options: tuple[str, ...] = ()


class Claim(NamedTuple):
    says: str
    settings: dict[str, Any]
    goals: tuple[Goal, ...]


class Notes(NamedTuple):
    """For the teacher. No page is given these."""

    minutes: dict[str, int]  # by step
    prediction: str
    working: str
    explanation: str
    solution: dict[str, Any]
    wrong: dict[str, Any]
    claims: tuple[Claim, ...]


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    introduction: str
    predict: str
    options: tuple[str, ...]
    run: str
    challenge: str
    explain: str
    opening: Setup
    controls: dict[str, Limits]
    goals: tuple[Goal, ...]
    notes: Notes

    def check(self, settings: Mapping[str, Any]) -> None:
        """Refuse what the lesson does not let a student set."""
        for key, value in settings.items():
            if (limits := self.controls.get(key)) is None:
                raise InputError(f"{key} is fixed in this lesson.")
            if len(str(value)) > LONGEST_VALUE:
                raise InputError(f"{key} may have at most {LONGEST_VALUE:,} letters.")
            if limits.options and value not in limits.options:
                raise InputError(f"{key} must be one of {', '.join(limits.options)} in this lesson.")
            if limits.slider and not _within(value, *limits.slider[:2]):
                low, high, _ = limits.slider
                raise InputError(f"{key} must be a number from {low:,g} to {high:,g} here, not {value!r}.")

    def snapped(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a drag's settings that a student may change, each at its slider's nearest stop."""
        kept = {key: value for key, value in settings.items() if key in self.controls}
        for key, value in kept.items():
            if slider := self.controls[key].slider:
                low, high, step = slider
                kept[key] = min(round(low + step * round((min(max(value, low), high) - low) / step), 9), high)
        return kept

    def setup(self, settings: Mapping[str, Any]) -> Setup:
        """Always from the opening, so that trying another filter and coming back frees nothing.

        A setting of a filter or sensor that is not in use is left out.
        """
        named = {key: value for key, value in settings.items() if key.endswith(".name")}
        start = self.opening.changed(named)
        known = start.values
        idle = {key for key in settings if key in self.controls and key not in known}
        return start.changed({k: v for k, v in settings.items() if k not in idle or k.startswith("truth.")})

    def marks(
        self, settings: Mapping[str, Any], goals: Iterable[Goal], seed: int | None = None
    ) -> list[Mark]:
        """Run it to the end, as the page would."""
        setup = self.setup(settings)
        if isinstance(setup, Bayes):
            measures = measures_of(setup)
        else:
            experiment = Experiment(setup if seed is None else setup.changed({"run.seed": seed}))
            experiment.run()
            measures = measures_of(experiment)
        return [goal.mark(measures) for goal in goals]

    def faults(self, seeds: Iterable[int]) -> Iterator[str]:
        """Where the teacher's notes do not hold."""
        notes = self.notes
        passing = [Claim("The solution passes.", notes.solution, self.goals), *notes.claims]
        for seed in seeds:
            for says, settings, goals in passing:
                for mark in self.marks(settings, goals, seed):
                    if not mark.met:
                        yield f"Seed {seed}: {says} {mark.goal}, but it was {mark.figure}."
            if all(mark.met for mark in self.marks(notes.wrong, self.goals, seed)):
                yield f"Seed {seed}: the wrong solution passes."


def _within(value: Any, low: float, high: float) -> bool:
    try:
        return low <= float(value) <= high
    except TypeError, ValueError:
        return False
