"""`dustlab serve`"""

import asyncio
from argparse import Namespace

from dust_app.feed_view import pin
from dust_app.live.recordings import recording_of
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario


def main(arguments: Namespace) -> None:
    if arguments.port is not None and not 0 <= arguments.port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {arguments.port}.")
    if arguments.feed:
        from dust_app.following import started_feed

        scenario, feed = started_feed(arguments, one_reader=False)
        pin(scenario, feed)
        scenario.model.fitted_to(feed.recording())
    else:
        scenario = Scenario.load(arguments.scenario, dict(arguments.set), arguments.data)
    recording_of(scenario)  # a file that cannot be read is refused here, before a browser opens
    name = arguments.scenario or scenario.names["model"]
    preset = (
        name
        if name in catalogue.presets() and not (arguments.set or arguments.data or arguments.feed)
        else None
    )

    from dust_app.pages import Opening  # Panel takes seconds to import, which a refusal need not wait for
    from dust_app.server import serve

    asyncio.run(serve(Opening(scenario, preset), arguments.port, not arguments.no_browser))
