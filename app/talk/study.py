"""A scene that is a small study: one setting's values, each run on a few truths, and their errors."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
from bokeh.models import FixedTicker

from dust_app.live.headline import Entrant, contests_of, entrants
from dust_app.live.recordings import recording_of
from dust_app.live.run import Run
from dust_app.plots import Key, Updates, card, heading, plot, round_up, source, text
from dust_app.talk.story import Slide
from dust_engine.experiment import Experiment

SEEDS = 2**31


class SmallStudy:
    """`run` is the slide's, and says which scores are compared. The second group is dashed."""

    def __init__(self, slide: Slide, run: Run) -> None:
        assert slide.vary
        self.slide, (self._key, self._values) = slide, slide.vary
        described, contests = run.experiment.described_scores(), contests_of(run)[:2]
        unit = described[contests[0].filter].unit if contests else ""
        label = slide.scenario.declaration(self._key).label
        low, high = self._values[0], self._values[-1]
        margin = 0.03 * (high - low) or 1
        self._plot = plot(label, f"Mean error ({unit})", name="study", x_range=(low - margin, high + margin))
        self._plot.styles = {"min-height": "var(--map-height, 0)"}
        self._plot.xaxis.ticker = FixedTicker(ticks=self._values)
        self.scores: dict[str, np.ndarray] = {}  # [repeat, value]
        self._sources: dict[str, Any] = {}
        keys = []
        for index, contest in enumerate(one for one in contests if described[one.filter].unit == unit):
            for entrant in entrants(run, contest):
                if entrant.lane is run.lanes[0]:
                    keys.append(self._add(entrant, contest.cases, dashed=bool(index)))
        self._keys, self._heading = keys, text()
        self.layout = card(self._heading, self._plot)
        self.done, self.total = 0, slide.repeats * len(self._values)
        self._work = self._runs()

    def work(self, seconds: float) -> None:
        began = perf_counter()
        for _ in self._work:
            if perf_counter() - began > seconds:
                return

    def draw(self) -> Updates:
        """Only whole rounds count in a line, so that every value has had the same truths."""
        x, rounds = np.array(self._values, float), self.done // len(self._values)
        updates: Updates = {}
        for name, (line, dots) in self._sources.items():
            scores = self.scores[name]
            updates[line] = {"x": x, "y": scores[: max(rounds, 1)].mean(axis=0)}
            updates[dots] = {"x": np.tile(x, len(scores)), "y": scores.ravel()}
        highest = max((np.nanmax(scores, initial=0) for scores in self.scores.values()), default=0)
        note = f"{self.done} of {self.total} runs, a dot each"
        updates[self._heading] = heading("", self._keys, note=note)
        return updates | {self._plot.y_range: (0, round_up(1.05 * highest))}

    def _add(self, entrant: Entrant, cases: str, dashed: bool) -> Key:
        name, colour = entrant.score, entrant.colour
        self.scores[name] = np.full((self.slide.repeats, len(self._values)), np.nan)
        self._sources[name] = line, dots = source(f"mean {name}", "x", "y"), source(f"runs {name}", "x", "y")
        self._plot.line(
            "x", "y", source=line, color=colour, width=3 if dashed else 5, line_dash=[8, 5] * dashed
        )
        self._plot.scatter(source=dots, color=colour, size=9, alpha=0.6)
        return "dash" if dashed else "line", colour, f"{entrant.label}, {cases}"

    def _runs(self) -> Iterator[None]:
        base = self.slide.scenario
        for repeat in range(self.slide.repeats):
            for place, value in enumerate(self._values):
                scenario = base.changed({"run.seed": (base.run.seed + repeat) % SEEDS, self._key: value})
                experiment = Experiment(scenario, recording_of(scenario))
                for _ in experiment:
                    yield
                scores = experiment.scores()
                for name, table in self.scores.items():
                    table[repeat, place] = np.nan if scores.get(name) is None else scores[name]
                self.done += 1
