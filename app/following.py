"""A feed on the command line: waiting for its first rows, saying how it is doing, and stopping."""

import csv
import signal
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from dust_engine.data.wording import as_text, counted
from dust_engine.errors import InputError
from dust_engine.estimates import estimate
from dust_engine.feeds.feed import Feed
from dust_engine.feeds.live import LiveExperiment
from dust_engine.feeds.opening import open_feed
from dust_engine.moment import Moment
from dust_engine.results import clock_of, columns
from dust_engine.scenario import Scenario

QUIET = 5.0  # seconds between lines of status
OUTAGES = "outages.csv"


def started_feed(arguments: Namespace, one_reader: bool) -> tuple[Scenario, Feed]:
    """Returns once there is a first frame."""
    scenario, feed = open_feed(
        arguments.feed,
        arguments.scenario,
        dict(arguments.set),
        arguments.data,
        arguments.poll,
        arguments.wait,
    )
    feed.one_reader, feed.give_up = one_reader, arguments.give_up
    feed.start()
    said = time.monotonic() - QUIET + 1
    while not (feed.latest or feed.ended):
        feed.pause(0.25)
        if time.monotonic() - said > QUIET:
            said = time.monotonic()
            print(f"Waiting for enough rows to start. {feed.status().text}", file=sys.stderr)
    if not feed.latest:
        raise InputError(feed.refusal or f"There was nothing to replay. {feed.status().text}")
    return scenario, feed


class Following:
    """A run on a feed. The first Ctrl+C ends the feed, so that the run is still scored and saved."""

    def __init__(self, arguments: Namespace) -> None:
        scenario, self._feed = started_feed(arguments, one_reader=True)
        self.experiment = LiveExperiment(scenario, self._feed.recording())
        self._forecasts: list[tuple] | None = [] if arguments.out else None
        self._said, self._in_outage, self._forecast_time = time.monotonic(), False, -1.0
        if arguments.out and (Path(arguments.out) / OUTAGES).resolve() in scenario.files:
            raise InputError(f"Saving would overwrite {OUTAGES}, an input of this run. Choose another --out.")

    def moments(self) -> Iterator[Moment]:
        def stop(number: int, frame: object) -> None:
            signal.signal(number, usual[signal.Signals(number)])
            threading.Thread(target=self._feed.end).start()  # this thread may be inside the feed

        usual = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield from self.experiment.follow(self._idle)
        finally:
            for number, handler in usual.items():
                signal.signal(number, handler)
            self._feed.end()
        print(self._feed.status().text, file=sys.stderr)

    def save_forecasts(self, folder: Path) -> None:
        """Apart from the estimates, which are the same with or without outages."""
        with (folder / OUTAGES).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns(self.experiment)[1], *(self._forecasts or ())])

    def _idle(self) -> None:
        experiment, model, outlook = self.experiment, self.experiment.model, self.experiment.outlook()
        text, clock = self._feed.status().text, clock_of(experiment)
        if outlook:
            state = outlook[0]
            slots = ((model.present(state) @ state.weights >= 0.5) & (state.ids >= 0)).nonzero()[0]
            now = experiment.source.clock(state.time)
            text += f" Forecasting {counted(len(slots), *model.agent_words)}, at {clock.shown(now, True)}."
            if self._forecasts is not None and now > self._forecast_time:
                self._forecast_time, (mean, spread) = now, estimate(model, state, slots)
                rows = (experiment.source.label(state.ids[slots]).tolist(), mean + model.origin, spread)
                self._forecasts += [
                    (clock.written(now), as_text(label), "forecast", *place.round(5), *doubt.round(5))
                    for label, place, doubt in zip(*rows, strict=True)
                ]
        elif (scores := experiment.scores())["error.forecast"] is not None:
            error, free, alone = (
                scores[f"error.{name}"] for name in ("forecast", "free_run", "observations")
            )
            text += f" Forecast error {error:.3g} {model.unit} (no data {free:.3g}, data alone {alone:.3g})."
        if bool(outlook) != self._in_outage or time.monotonic() - self._said > QUIET:
            self._said, self._in_outage = time.monotonic(), bool(outlook)
            print(text, file=sys.stderr)
