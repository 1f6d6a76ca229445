"""The dashboard behind the door: a Bokeh application for each page, and the websocket for frames."""

import asyncio
import gc
import secrets
from importlib import import_module
from typing import Any

from bokeh.server.tornado import BokehTornado
from bokeh.settings import settings
from panel.io.application import build_applications
from panel.io.server import get_static_routes
from tornado.ioloop import IOLoop

from dust_app import pages
from dust_app.classroom.room import Room
from dust_app.event_loop import adopt_running_loop, on_loop
from dust_app.limits import allowed
from dust_app.live.link import FrameSocket, open_tabs
from dust_engine.experiment import Experiment


class Site:
    open_tabs = staticmethod(open_tabs)

    def __init__(self, builders: dict[str, Any]) -> None:
        settings.perform_document_validation = False  # it warns of layouts that the first frame fills
        adopt_running_loop()
        self.routes = set(builders)
        self.application = BokehTornado(
            build_applications(builders, title="DustLab", location=False),
            extra_patterns=[("/frames", FrameSocket), *get_static_routes({})],
            extra_websocket_origins=["*"],  # the door has checked
            # A page is built only by its own address, which the door counts, and never by a websocket.
            sign_sessions=True, secret_key=secrets.token_bytes(32),
            check_unused_sessions_milliseconds=5000, unused_session_lifetime_milliseconds=30_000,
            use_index=False,
        )  # fmt: skip
        self.application.initialize(IOLoop.current())
        self.application.start()

    @classmethod
    async def started(cls, fields: dict[str, Any], room: Room | None) -> Site:
        opening = pages.Opening(**fields)
        allowed.make_room_for(opening.scenario)
        if room:
            Experiment.usual_threads = 1
            pages.LINKS.append(pages.Page("", "/classroom", "Join"))
        builders = {
            page.route: await asyncio.to_thread(_builder, page.module, opening) for page in pages.PAGES
        }
        gc.freeze()  # Bokeh collects garbage whenever a tab closes, and need not go through the libraries
        return cls(builders)


def _builder(module: str, opening: pages.Opening) -> Any:
    build = import_module(f"dust_app.pages.{module}").build
    return on_loop(lambda: build(opening))  # Panel calls a plain function for each visitor, but not a partial
