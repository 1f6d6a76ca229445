"""The one loop, on a feed: it goes no further than the rows, and forecasts on a copy while there are none."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from dust_engine.experiment import Experiment
from dust_engine.feeds.feed import Feed
from dust_engine.moment import Moment
from dust_engine.recording import Recording
from dust_engine.replay import Replay
from dust_engine.scenario import Scenario
from dust_engine.state import State


class LiveExperiment(Experiment):
    """`advance` never waits: with no new rows it does nothing."""

    source: Replay

    def __init__(self, scenario: Scenario, recording: Recording) -> None:
        super().__init__(scenario, recording)
        assert isinstance(recording.feed, Feed)
        self.feed = recording.feed
        self._outlook: tuple[State, State] | None = None

    def follow(self, idle: Callable[[], None]) -> Iterator[Moment]:
        """Every moment until the feed or the run ends. `idle` is called between batches of rows."""
        while True:
            ended = self.feed.ended
            yield from self.advance(self.source.ticks)
            if ended or self.time >= self.source.ticks:
                return
            idle()
            if self.source.next_stop(self.time)[0] == math.inf:
                self.feed.pause(0.25)

    def forecast(self, until: float) -> bool:
        stop = self.source.next_stop(self.time)[0]
        if stop < math.inf:
            self._outlook = None
        else:
            # Stepping on would pass rows that have yet to come.
            until = min(until, math.ceil(self.time) if self.feed.ended else math.floor(self.time))
        return super().forecast(until)

    def outlook(self) -> tuple[State, State] | None:
        """In an outage, copies of the ensemble and the free run, carried on to the present.

        They go no further than `data.forget`, after which the run itself would hold no one.
        """
        outage = self.feed.status().outage
        if not outage or self.source.next_stop(self.time)[0] < math.inf:
            return None
        now = self.feed.waiting.newest + min(outage, self.current.data.forget)
        until = math.floor(self.source.tick_of(now))
        ensemble, free_run = self._outlook = self._outlook or (self.ensemble.copy(), self.free_run.copy())
        if ensemble.time < until:
            self.filter.forecast(self.model, ensemble, until, self._threads)
            self.model.step(free_run, until, self._threads)
        return ensemble, free_run

    def summary(self) -> dict[str, Any]:
        feed = self.feed
        tally = {"rows": feed.waiting.rows, "set_aside": feed.set_aside, "outages": feed.outages}
        return super().summary() | {"feed": tally}
