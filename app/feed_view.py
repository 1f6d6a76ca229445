"""A live feed on the page. Every visitor's run reads the one feed that the server was started with."""

import math
from typing import Any

from dust_app.scene import Scene
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.recording import Recording
from dust_engine.scenario import Scenario
lazy from dust_engine.feeds.feed import Feed
lazy from dust_engine.feeds.live import LiveExperiment

TICKS_BACK = 600  # a new run starts this far behind the feed, which lets the filter settle

_pinned: list[tuple[Scenario, Feed]] = []


def pin(scenario: Scenario, feed: Feed) -> None:
    _pinned.append((scenario, feed))


def fed_recording(scenario: Scenario) -> Recording | None:
    """None unless this scenario is the feed's."""
    for opened, feed in _pinned:
        if opened.files == scenario.files:
            for name, value in opened.data.as_values().items():
                of_the_run = name in ("every", "forget")
                if not of_the_run and getattr(scenario.data, name) != value:
                    raise InputError(
                        f"A feed is read once for everyone, so data.{name} is set when it starts."
                    )
            return feed.recording(TICKS_BACK * scenario.model.tick_length)
    return None


def experiment_of(scenario: Scenario, recording: Recording | None) -> Experiment:
    if not (recording and recording.feed):
        return Experiment(scenario, recording)
    return LiveExperiment(scenario, recording)


class _Outlook(Scene):
    @property
    def time(self) -> float:
        return self.ensemble.time


def carried_on(scene: Scene) -> Scene:
    """In an outage, the forecast up to the present in place of the last estimate."""
    experiment: Any = scene.experiment
    if not (hasattr(experiment, "outlook") and (outlook := experiment.outlook())):
        return scene
    state = outlook[0] if scene.ensemble is experiment.ensemble else outlook[1]
    return _Outlook(**vars(scene) | {"ensemble": state, "moment": None, "readings": []})


def feed_status(experiment: Any) -> tuple[str, bool]:
    """A line on how the feed is doing, if there is one, and whether it is in an outage."""
    if not hasattr(experiment, "feed"):
        return "", False
    (outage, text), latest = experiment.feed.status(), experiment.feed.latest
    behind = latest.time - experiment.source.clock(experiment.time)
    if behind > max(5 * experiment.model.tick_length, 2):
        return f"{behind:,.0f} s behind the feed. {text}", False
    outage *= experiment.source.next_stop(experiment.time)[0] == math.inf
    return f"{text} The map shows a forecast." if outage else text, bool(outage)
