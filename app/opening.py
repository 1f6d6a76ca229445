"""What the pages open with, from the arguments of `dustlab serve`. The engine is imported on first use."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from dust_app.limits import allowed
from dust_engine import catalogue
from dust_engine.cores import CORES
lazy from dust_app.feed_view import pin
lazy from dust_app.following import started_feed
lazy from dust_app.lessons.reading import read_lessons
lazy from dust_app.live.recordings import recording_of
lazy from dust_app.talk.story import read_story
lazy from dust_engine.plugins import add_model
lazy from dust_engine.scenario import Scenario


def opening_again(arguments: Namespace) -> dict[str, Any]:
    """In one of a classroom's other processes."""
    for file in arguments.model:
        add_model(file)
    return opening_fields(arguments)


def opening_fields(arguments: Namespace) -> dict[str, Any]:
    """The fields of `pages.Opening`, whose module imports Panel."""
    if arguments.classroom:
        allowed.for_classroom(arguments.processes, CORES)

    if arguments.feed:
        scenario, feed = started_feed(arguments, one_reader=False)
        pin(scenario, feed)
        scenario.model.fitted_to(feed.recording())
    else:
        scenario = Scenario.load(arguments.scenario, dict(arguments.set), arguments.data)
    recording_of(scenario)
    name = arguments.scenario or scenario.names["model"]
    unchanged = name in catalogue.presets() and not (arguments.set or arguments.data or arguments.feed)
    fields: dict[str, Any] = {"scenario": scenario, "preset": name if unchanged else None}
    if arguments.lessons:
        fields["lessons"] = read_lessons(Path(arguments.lessons))
    if arguments.story:
        fields["story"] = read_story(Path(arguments.story))
    return fields
