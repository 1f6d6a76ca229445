"""`dustlab serve`. Nothing heavy is imported here, so that a page can paint first."""

import asyncio
import ipaddress
import os
from argparse import Namespace
from functools import cache, partial
from pathlib import Path
from typing import Any

from dust_app.limits import allowed
from dust_app.server import serve
from dust_engine import catalogue
from dust_engine.errors import InputError

USUAL_PROCESSES = 4  # at most; each holds the libraries again
MOST_PROCESSES = 64
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def main(arguments: Namespace) -> None:
    _check(arguments)
    # A feed is followed in one process, so all its runs must be there.
    arguments.processes = arguments.processes or (1 if arguments.feed else min(CORES, USUAL_PROCESSES))
    opening = cache(partial(_opening, arguments))
    own_file = arguments.scenario and arguments.scenario not in catalogue.presets()
    if own_file or any(vars(arguments)[name] for name in ("set", "data", "feed", "lessons", "story")):
        opening()  # whatever is wrong with these is refused here, before a browser opens
    asyncio.run(serve(arguments, opening))


def opening_again(arguments: Namespace) -> dict[str, Any]:
    """In one of a classroom's other processes."""
    from dust_engine.plugins import add_model

    for file in arguments.model:
        add_model(file)
    return _opening(arguments)


def _check(arguments: Namespace) -> None:
    if arguments.port is not None and not 0 <= arguments.port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {arguments.port}.")
    if not arguments.classroom and (arguments.address, arguments.processes) != (None, None):
        raise InputError("--address and --processes need --classroom.")
    if arguments.processes is not None and not 1 <= arguments.processes <= MOST_PROCESSES:
        raise InputError(f"--processes must be from 1 to {MOST_PROCESSES}, not {arguments.processes}.")
    if arguments.feed and arguments.processes not in (None, 1):
        raise InputError("A feed is followed by one process. Leave out --processes.")
    if arguments.address is not None:
        try:
            ipaddress.IPv4Address(arguments.address)
        except ValueError as error:
            raise InputError(f"--address must be like 192.168.1.20, not {arguments.address!r}.") from error


def _opening(arguments: Namespace) -> dict[str, Any]:
    """The fields of `pages.Opening`, whose module imports Panel."""
    if arguments.classroom:
        allowed.for_classroom(arguments.processes, CORES)

    from dust_app.live.recordings import recording_of
    from dust_engine.scenario import Scenario

    if arguments.feed:
        from dust_app.feed_view import pin
        from dust_app.following import started_feed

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
        from dust_app.lessons.reading import read_lessons

        fields["lessons"] = read_lessons(Path(arguments.lessons))
    if arguments.story:
        from dust_app.talk.story import read_story

        fields["story"] = read_story(Path(arguments.story))
    return fields
