"""The one forecast–observe–update loop. The page, the command line and studies all drive it."""

import math
from collections.abc import Iterator
from time import perf_counter
from typing import Any

from threadpoolctl import threadpool_limits

from dust_engine.compiled import compiler
from dust_engine.cores import CORES
from dust_engine.estimates import compare
from dust_engine.moment import Moment
from dust_engine.randomness import generator, stream_key
from dust_engine.recording import Recording
from dust_engine.replay import Replay
from dust_engine.scenario import Change, Scenario
from dust_engine.scores import ALWAYS_REPORTED, Score, Tally
from dust_engine.state import State
from dust_engine.threads import cpu_seconds
from dust_engine.twin import Twin

# The free run is there for its mean, which more members would barely change.
MOST_FREE_MEMBERS = 200

# The matrices are small, and BLAS threads of several callers only fight each other.
threadpool_limits(1, user_api="blas")


class Experiment:
    """One run. Iterate it for every moment, or call `advance` to go a few ticks at a time.

    A moment's ensembles are the live ones, so read them before asking for the next.
    """

    usual_threads = CORES  # a server whose visitors fill the cores lowers this

    def __init__(self, scenario: Scenario, recording: Recording | None = None) -> None:
        """`recording` saves reading the scenario's files again."""
        started = _wall_seconds()
        self.scenario = scenario  # as it began, with every mid-run change in its timeline
        self.current = scenario  # with the changes so far in force
        self.source: Twin | Replay
        if scenario.files:
            self.source = Replay(scenario, recording or scenario.model.read(scenario.files, scenario.data))
        else:
            self.source = Twin(scenario)
        self.model, self.filter = self.source.model, scenario.filter
        key, members = stream_key(scenario.run.seed, "ensemble"), self.filter.members
        self.ensemble = self.free_run = self.model.prior(members, key, self.source.known)
        if self.filter.assimilates:
            self.free_run = self.model.prior(min(members, MOST_FREE_MEMBERS), key, self.source.known)
        self.judges, self.tally = self.source.judges(), Tally()
        self.time: float = 0
        self.observed: Moment | None = None  # read, and waiting for `update`
        self.agent_steps = self.readings = 0
        self._pending = list(scenario.timeline)
        self._rng = generator(scenario.run.seed, "filter")
        self._threads, self._burn_in = scenario.run.threads or self.usual_threads, scenario.run.burn_in
        self._step_seconds, self._total_seconds = 0.0, _wall_seconds() - started

    def __iter__(self) -> Iterator[Moment]:
        return self.advance(self.source.ticks)

    def run(self) -> dict[str, Any]:
        for _ in self:
            pass
        return self.summary()

    def advance(self, until: float) -> Iterator[Moment]:
        """Go to a whole tick, yielding each moment on the way once it is updated and scored."""
        started = _wall_seconds()
        while self.observed or self.forecast(until):
            self.observe()
            moment = self.update()
            self._total_seconds += _wall_seconds() - started
            yield moment
            started = _wall_seconds()
        self._total_seconds += _wall_seconds() - started

    def forecast(self, until: float) -> bool:
        """Step to the next readings and return true, or to `until` if that comes first."""
        stop, used = self.source.next_stop(self.time)
        while self._pending and self._pending[0].tick < stop and self._pending[0].tick <= until:
            self._apply(self._pending.pop(0))
            stop, used = self.source.next_stop(self.time)
        self._stop = stop
        # Stopping between ticks would change the noise, and a withheld row must change nothing.
        self._step(
            self.ensemble, self.free_run, until if stop > until else stop if used else math.floor(stop)
        )
        self.time = max(self.time, min(stop, until))
        return stop <= until

    def observe(self) -> Moment:
        """Take the readings that `forecast` stopped for, and score the forecast."""
        if self.observed is None:
            ensemble, free_run = self.ensemble, self.free_run
            if ensemble.time < self._stop:
                ensemble, free_run = ensemble.copy(), free_run.copy()
                self._step(ensemble, free_run, self._stop)
            self.observed = self._compared(self.source.read(self._stop, ensemble, free_run))
            for judge in self.judges:
                judge.before_update(self.observed)
        return self.observed

    def update(self) -> Moment:
        """Hand the readings to the filter, and score the analysis."""
        moment, model, state = self.observe(), self.model, self.ensemble
        self.observed = None
        self.readings += sum(map(len, moment.observations))
        if self.filter.assimilates:
            interpreted = [observation.interpreted(model, state) for observation in moment.observations]
            if observations := [observation for observation in interpreted if len(observation)]:
                for observation in observations:
                    model.notice(state, observation, self._rng)
                moment.diagnostics = self.filter.update(model, state, observations, self._rng)
                moment.analysis = compare(model, state, *moment.actual)
        for judge in self.judges:
            judge.after_update(moment)
        if moment.time > self._burn_in or not self._burn_in:
            self.tally.add(moment.marks)
            for judge in self.judges:
                judge.count(moment)
        return moment

    def glance(self) -> Moment | None:
        """A twin as it stands between readings, scored but not counted. A replay has nothing to add."""
        if isinstance(self.source, Replay):
            return None
        moment = self._compared(self.source.glance(self.time, self.ensemble, self.free_run))
        moment.updates = False
        for judge in self.judges:
            judge.after_update(moment)
        return moment

    def change(self, key: str, value: Any) -> None:
        """Change a live setting from now on. `scenario` will repeat the run, this change included."""
        change = self.scenario.checked_change(Change(self.time, key, value))
        self._apply(change)
        others = [other for other in self.scenario.timeline if other[:2] != change[:2]]
        self._pending = [other for other in self._pending if other[:2] != change[:2]]
        self.scenario = self.scenario.changed({}, [*others, change])

    def follow_script(self, scenario: Scenario) -> None:
        """Take the changes from now on from a scenario that has made the same run so far."""
        self.scenario = scenario
        # One at this very tick may be in force already, and does no harm twice.
        self._pending = [change for change in scenario.timeline if change.tick >= self.time]

    def described_scores(self) -> dict[str, Score]:
        return {name: score for judge in self.judges for name, score in judge.scores.items()}

    def scores(self) -> dict[str, Any]:
        """The scores so far, by dotted name."""
        scores = {name: self.tally.mean(name) for name in (*ALWAYS_REPORTED, *self.described_scores())}
        return scores | {name: value for judge in self.judges for name, value in judge.totals().items()}

    def summary(self) -> dict[str, Any]:
        """The scores so far, nested as `run --json` prints them."""
        flat: dict[str, Any] = {kind: self.scenario.names[kind] for kind in ("model", "filter")}
        flat |= self.scores()
        flat |= {"error.unit": self.described_scores()["error.analysis"].unit}
        flat |= {"ticks": math.ceil(self.time), "readings": self.readings}
        flat |= {"agent_steps": self.agent_steps, "seconds.step": self._step_seconds}
        flat |= {"seconds.total": self._total_seconds} | self.source.totals()
        nested: dict[str, Any] = {}
        for name, value in flat.items():
            *groups, last = name.split(".")
            table = nested
            for group in groups:
                table = table.setdefault(group, {})
            table[last] = value
        return nested

    def _apply(self, change: Change) -> None:
        # A new interval counts from here, so it cannot call for readings before the change.
        self.time = max(self.time, change.tick)
        self.current = self.current.changed({change.key: change.value}, ())
        self.source.retune(self.current)

    def _step(self, ensemble: State, free_run: State, until: float) -> None:
        if ensemble.time < until:
            started = cpu_seconds()
            self.agent_steps += self.filter.forecast(self.model, ensemble, until, self._threads)
            self._step_seconds += cpu_seconds() - started
        if free_run.time < until:
            self.model.step(free_run, until, self._threads)

    def _compared(self, moment: Moment) -> Moment:
        moment.forecast = moment.analysis = compare(self.model, moment.ensemble, *moment.actual, moment.noise)
        moment.unfiltered = compare(self.model, moment.free_run, *moment.actual)
        return moment


def _wall_seconds() -> float:
    return perf_counter() - compiler.wall_seconds
