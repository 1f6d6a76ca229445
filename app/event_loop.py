"""A page's state belongs to the server's event loop. Bokeh builds pages, and calls back, on other threads."""

import asyncio
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

_server: tuple[asyncio.AbstractEventLoop, int] | None = None  # the loop, and its thread


def adopt_running_loop() -> None:
    global _server
    _server = asyncio.get_running_loop(), threading.get_ident()


def on_loop[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The calling thread waits, so the function keeps Bokeh's lock on the document."""

    @wraps(function)
    def handed_over(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if _server is None or _server[1] == threading.get_ident():
            return function(*arguments, **options)

        async def call() -> Result:
            return function(*arguments, **options)

        return asyncio.run_coroutine_threadsafe(call(), _server[0]).result()

    return handed_over


def when_closed(document: Any, action: Callable[[], object]) -> None:
    document.on_session_destroyed(lambda _: on_loop(action)())
