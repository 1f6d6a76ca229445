"""Runs outlive their page for a while, so that a reload or a dropped connection carries on where it was."""

import asyncio
import ctypes
import gc
import platform
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from dust_app.live.link import GOING_AWAY, Link

CLOSED_SECONDS = 30  # after a tab was closed or left; a reload is back well within this
DROPPED_SECONDS = 900  # after a connection was lost, as when a phone goes to sleep
TIDY_SECONDS = 8  # later, by when Bokeh has let go of the page too
MOST_EACH = 4  # runs with no page, for one visitor
MOST_IN_ALL = 60


class _Kept(NamedTuple):
    link: Link
    hand_over: Callable[[], Awaitable[Any]]


_kept: dict[str, _Kept] = {}
_tidying: list[asyncio.TimerHandle] = []


async def earlier_run(link: Link) -> Any:
    """What this tab's last page handed over, once the browser has connected. None if it starts afresh."""
    await link.until_clear()
    assert link.socket
    kept = _kept.get(link.socket.earlier)
    # A duplicated tab names a run that is still in use. After a reload, the old page may only seem alive.
    if kept is None or not (kept.link.closed.is_set() or link.socket.reloaded):
        return None
    del _kept[link.socket.earlier]
    assert kept.link.socket
    kept.link.socket.close()
    return await kept.hand_over()


async def keep(link: Link, hand_over: Callable[[], Awaitable[Any]]) -> None:
    """`hand_over` must stop the old page's use of the run. Returns when the page's connection closes."""
    assert link.socket
    _kept[link.key] = _Kept(link, hand_over)
    try:
        await link.closed.wait()
    finally:
        seconds = CLOSED_SECONDS if link.socket.close_code == GOING_AWAY else DROPPED_SECONDS
        asyncio.get_running_loop().call_later(seconds, _free, link.key)
        if link.key in _kept:
            _kept[link.key] = _kept.pop(link.key)  # the last to be left is the last to go
        left = [key for key, kept in _kept.items() if kept.link.closed.is_set()]
        own = [key for key in left if _seat(_kept[key].link) == _seat(link)]
        for key in {*own[:-MOST_EACH], *left[:-MOST_IN_ALL]}:
            del _kept[key]


def _seat(link: Link) -> int | None:
    return link.socket.seat if link.socket else None


def _free(key: str) -> None:
    _kept.pop(key, None)
    if not _tidying:
        _tidying.append(asyncio.get_running_loop().call_later(TIDY_SECONDS, _tidy))


def _tidy() -> None:
    _tidying.clear()
    gc.collect()  # a page and its run refer to each other, and an idle server would never collect them
    if platform.libc_ver()[0] == "glibc":  # which holds on to freed memory until it is asked
        ctypes.CDLL(None).malloc_trim(0)
