"""One experiment, and all that the page remembers of it."""

import statistics
from collections import deque
from typing import Any

import numpy as np

from dust_app.live.history import History
from dust_app.scene import band
from dust_app.view import View
from dust_engine import catalogue
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.randomness import generator
from dust_engine.sensor import Observation
from dust_engine.state import Field, State

RECENT_UPDATES = 10  # in each readout
RANKED_UPDATES = 50
RANK_BINS = 10
MOST_TRACES = 40


class Lane:
    def __init__(self, experiment: Experiment, view: type[View]) -> None:
        self.experiment, self._view = experiment, view
        self.title = catalogue.entries("filter")[experiment.scenario.names["filter"]].title
        self.scores, self.shared_traces, self.agent_traces = History(), History(), History()
        self.memory: deque[Any] = deque(maxlen=view.remembered)
        self.latest: Moment | None = None
        self.update: Moment | None = None  # the latest at which readings were due
        self.effective_size: float | None = None  # at that update; the median, if each agent has its own
        self.ranks: deque[np.ndarray] = deque(maxlen=RANKED_UPDATES)
        self._readings: dict[type, list[Observation]] = {}
        self._update_times: deque[float] = deque(maxlen=RECENT_UPDATES)
        self._effective_sizes: deque[float] = deque(maxlen=RECENT_UPDATES)
        self._rng = generator("ranks")
        self._followed: int | None = None
        schema = experiment.model.schema
        self.shared_parameters = [field for field in schema.shared if field.parameter][:MOST_TRACES]
        self.agent_parameters = [field for field in schema.per_agent if field.parameter][:MOST_TRACES]
        self._trace(self.shared_traces, self.shared_parameters, ...)

    @property
    def readings(self) -> list[Observation]:
        """The latest of each kind, since two sensors may read at different times."""
        return [reading for readings in self._readings.values() for reading in readings]

    @property
    def typical_effective_size(self) -> float | None:
        """Over recent updates, since one surprising reading is no collapse. None if there are no weights."""
        return statistics.median(self._effective_sizes) if self._effective_sizes else None

    def recent(self, score: str) -> float | None:
        if not self._update_times:
            return None
        pooled = (RECENT_UPDATES - 1) * self._view.smoothing(self.experiment)
        return self.scores.mean(score, min(self._update_times[0], self._update_times[-1] - pooled))

    def follow(self, slot: int | None) -> None:
        self._followed, self.agent_traces = slot, History()
        if slot is not None:
            self._trace(self.agent_traces, self.agent_parameters, slot)

    def advance(self, until: float) -> None:
        experiment = self.experiment
        every = 0 if experiment.scenario.files else self._view.glance_every
        while True:
            stop = min((experiment.time // every + 1) * every, until) if every else until
            for moment in experiment.advance(stop):
                self.record(moment)
            if every and stop % every == 0 and not (self.latest and self.latest.time == stop):
                self._remember(experiment.glance())
            if stop >= until:
                return

    def record(self, moment: Moment) -> None:
        self.latest = moment
        self.scores.pool(moment.time, moment.marks, self._view.smoothing(self.experiment))
        self._remember(moment)
        if not moment.updates:
            return
        self.update = moment
        self._update_times.append(moment.time)
        for kind in set(map(type, moment.observations)):
            self._readings[kind] = [reading for reading in moment.observations if type(reading) is kind]
        sizes = moment.diagnostics.effective_sizes
        self.effective_size = float(np.median(sizes)) if sizes is not None and len(sizes) else None
        if self.effective_size is None:
            self.ranks.append(self._rank_counts(moment))
        else:
            self._effective_sizes.append(self.effective_size)
        self._trace(self.shared_traces, self.shared_parameters, ...)
        if self._followed is not None:
            self._trace(self.agent_traces, self.agent_parameters, self._followed)

    def _remember(self, moment: Moment | None) -> None:
        if moment and (kept := self._view.remember(self.experiment, moment)) is not None:
            self.memory.append(kept)

    def _rank_counts(self, moment: Moment) -> np.ndarray:
        ranks, members = moment.forecast.ranks, moment.ensemble.members
        # A value that every member knows exactly has no rank.
        ranks = ranks[np.isfinite(ranks) & ((moment.forecast.spread > 0) | (ranks != 0.5))]
        if not moment.noise:
            # N members allow N + 1 ranks. Spreading each over its own stretch keeps any bins even.
            ranks = (ranks * members + self._rng.random(len(ranks))) / (members + 1)
        return np.bincount(np.minimum(ranks * RANK_BINS, RANK_BINS - 1).astype(int), minlength=RANK_BINS)

    def _trace(self, history: History, fields: list[Field], slot: Any) -> None:
        """Add (low, mean, high, truth) of each field."""
        if not fields:
            return
        state: State = self.experiment.ensemble
        truth = self.experiment.source.truth
        bands = band(np.stack([state[field.name][slot] for field in fields]), state.weights).T
        rows = {}
        for field, numbers in zip(fields, bands, strict=True):
            known = truth is not None and field.name in truth.schema.fields
            rows[field.name] = (*numbers, truth[field.name][slot][0] if truth and known else np.nan)
        history.add(self.experiment.time, rows)
