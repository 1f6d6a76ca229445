"""Error over time, beside its baselines on the same cases."""

import numpy as np

from dust_app import palette
from dust_app.live.headline import LONGEST_UNIT, contests_of, entrants
from dust_app.live.run import Run
from dust_app.plots import Key, Updates, card, heading, round_up, source, strokes, text
from dust_app.time_axis import TimeAxis

LABELLED_CHANGES = 3
MOST_CHANGES = 50


class ErrorChart:
    """The first contest has solid lines. The second, if it has the same unit, has dashed ones."""

    def __init__(self, run: Run) -> None:
        described, contests = run.experiment.described_scores(), contests_of(run)[:2]
        unit = described[contests[0].filter].unit if contests else ""
        self._contests = [contest for contest in contests if described[contest.filter].unit == unit]
        self._time = TimeAxis(run.experiment)
        label = unit if len(unit) > LONGEST_UNIT else f"Error ({unit})" if unit else "Error"
        self._plot = figure = self._time.plot(label, name="errors")
        figure.yaxis.ticker.desired_num_ticks = 3
        self._spread, self._teeth = source("spread", "x", "y"), source("sawtooth", "x", "y")
        self._changes = source("changes", "x", "y")
        figure.varea("x", 0, "y", source=self._spread, color=palette.FILTER, alpha=0.13)
        figure.line("x", "y", source=self._teeth, color=palette.FILTER, alpha=0.4, width=1)
        figure.line("x", "y", source=self._changes, color=palette.MUTED, line_dash=[2, 3])
        self._labels = source("change labels", "x", "y", "text")
        style = {"text_font": {"value": palette.FONT}, "text_font_size": "14px", "text_baseline": "top"}
        figure.text("x", "y", "text", source=self._labels, x_offset=4, color=palette.MUTED, **style)
        self._earlier = source("before rewinding", "x", "y")
        figure.line("x", "y", source=self._earlier, color=palette.WALL, width=2)
        self._lines = []
        keys: list[Key] = []
        for index, contest in enumerate(self._contests):
            keys.append(("dash" if index else "line", palette.MUTED, contest.cases))
            for entrant in entrants(run, contest):
                name = entrant.score + (" beside" if entrant.lane is not run.lanes[0] else "")
                self._lines.append(line := source(name, "x", "y"))
                look = {"width": 2, "line_dash": [5, 3]} if index else {"width": 3}
                figure.line("x", "y", source=line, color=entrant.colour, line_join="round", **look)
        self._filtered = bool(self._contests) and "filter" not in run.hidden
        if self._filtered and self._contests[0].spread in described:
            keys.append(("cloud", palette.FILTER, "spread"))
        branched = [*keys, ("line", palette.WALL, "before rewinding")]
        self._headings = [heading("Error over time", shown) for shown in (keys, branched)]
        self._heading = text(self._headings[0])
        self.layout = card(self._heading, figure, share=1.7)

    def draw(self, run: Run) -> Updates:
        updates: Updates = {}
        highest, history = 0.0, run.lanes[0].scores
        everyone = [entrant for contest in self._contests for entrant in entrants(run, contest)]
        series = [entrant.lane.scores.series(entrant.score) for entrant in everyone]
        if self._filtered:
            series.append(history.series(self._contests[0].spread))
            updates[self._teeth] = self._sawtooth(run)
        for line, (times, marks) in zip([*self._lines, self._spread], series, strict=False):
            updates[line] = {"x": self._time.at(times), "y": marks[:, 0]}
            highest = max(highest, marks[np.isfinite(marks[:, 0]), 0].max(initial=0))
        start, now = history.start, run.experiment.time
        times, marks = np.empty(0), np.empty((0, 2))
        if run.earlier and self._filtered:
            times, marks = run.earlier.series(self._contests[0].filter)
            times, marks = times[times >= start], marks[times >= start]
        updates[self._earlier] = {"x": self._time.at(times), "y": marks[:, 0]}
        updates[self._heading] = self._headings[bool(len(times))]
        top = round_up(1.05 * marks[np.isfinite(marks[:, 0]), 0].max(initial=highest))
        now = times.max(initial=now)
        span = round_up(max(now - start, 10 * run.view.pace))
        end = now if start else min(span, max(run.end, 1))
        updates |= {self._plot.x_range: self._time.at([start, end]), self._plot.y_range: (0, top)}
        return updates | self._marks(run, start, top)

    def _sawtooth(self, run: Run) -> dict[str, np.ndarray]:
        """The error grows between readings, and each update pulls it down."""
        history, contest = run.lanes[0].scores, self._contests[0]
        (early, before), (late, after) = history.series(contest.before), history.series(contest.filter)
        times, first, second = np.intersect1d(early, late, return_indices=True)
        errors = np.column_stack([before[first, 0], after[second, 0]])
        return {"x": np.repeat(self._time.at(times), 2), "y": errors.ravel()}

    def _marks(self, run: Run, start: float, top: float) -> Updates:
        experiment = run.experiment
        made = [c for c in experiment.scenario.timeline if start <= c.tick]
        made = [change for change in made if change.tick <= experiment.time][-MOST_CHANGES:]
        times = self._time.at([change.tick for change in made])
        words = []
        for change in made[-LABELLED_CHANGES:]:
            name = change.key.partition(".")[2].replace("_", " ")
            words.append(name if isinstance(change.value, str) else f"{name} {change.value:g}")
        heights = top * (1 - 0.15 * (np.arange(len(made)) % LABELLED_CHANGES))
        labelled = slice(len(made) - len(words), None)
        return {
            self._changes: strokes(np.column_stack([times, times]), np.tile([0, top], (len(times), 1))),
            self._labels: {"x": times[labelled], "y": heights[labelled], "text": words},
        }
