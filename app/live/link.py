"""Frames go to the browser one at a time, each only after the last has been painted.

Without that, a slow link queues frames and Pause waits behind them. A hidden or closed tab paints
nothing, so it is sent nothing, and its run stands still.
"""

import asyncio
from typing import Any

import numpy as np
import panel as pn
from bokeh.document import Document
from bokeh.models import ColumnDataSource, CustomJS, Range1d, Spacer
from bokeh.models.widgets import Div

from dust_app.plots import Updates

WATCHDOG_SECONDS = 3.0

Stamp = tuple[float | None, int]  # a frame's tick, and how many requests have been answered by then

# Bokeh paints in the next animation frame, and the timeout runs once that is over.
_ACKNOWLEDGE = """
if (sent.waiting) return
sent.waiting = true
requestAnimationFrame(() => setTimeout(() => {
  sent.waiting = false
  painted.tags = [...sent.tags]
}))
"""


class Link:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._sent = Spacer(name="sent", tags=[1, None, 0], visible=False)  # a serial number, and a stamp
        self._painted = Spacer(name="painted", visible=False)
        self.models = (self._sent, self._painted)
        self._serial = self._awaited = 1
        self._shown: Updates = {}
        self._answered = asyncio.Event()
        self._lost = False
        acknowledge = CustomJS(args={"sent": self._sent, "painted": self._painted}, code=_ACKNOWLEDGE)
        self._sent.js_on_change("tags", acknowledge)
        document.js_on_event("document_ready", acknowledge)
        self._painted.on_change("tags", self._on_painted)

    @property
    def clear(self) -> bool:
        return self._answered.is_set()

    async def until_clear(self) -> None:
        """Wait for the last frame to be painted. After a silence, ask again with a few bytes."""
        patience = WATCHDOG_SECONDS
        while not self.clear:
            try:
                await asyncio.wait_for(self._answered.wait(), patience)
            except TimeoutError:
                self._serial += 1
                await self._apply({(self._sent, "tags"): [self._serial, *self._sent.tags[1:]]})
                patience = min(2 * patience, 10 * WATCHDOG_SECONDS)
        if self._lost:
            self._lost = False
            await self._apply(self._shown, again=True)

    async def send(self, updates: Updates, stamp: Stamp) -> None:
        """Send a frame from `prepared`."""
        await self.until_clear()
        self._answered.clear()
        self._awaited = self._serial = self._serial + 1
        await self.show(updates | {(self._sent, "tags"): [self._serial, *stamp]})

    async def show(self, updates: Updates) -> None:
        """Send what differs from what is shown, at once. On its own this is for a few words of status."""
        if any(name == "children" for _, name in updates):  # let go of plots that are leaving the page
            self._shown = {target: old for target, old in self._shown.items() if target[1] == "html"}
        news = {target: new for target, new in updates.items() if not _same(self._shown.get(target), new)}
        self._shown |= news
        self._shown.pop((self._sent, "tags"), None)
        if news:
            await self._apply(news)

    def _on_painted(self, attr: str, old: Any, new: Any) -> None:
        if new and isinstance(new[0], int) and new[0] >= self._awaited and not self.clear:
            # If only the watchdog's question was answered, the frame itself may never have arrived.
            self._lost = new[0] > self._awaited
            self._answered.set()

    async def _apply(self, updates: Updates, again: bool = False) -> None:
        done = asyncio.get_running_loop().create_future()

        def apply() -> None:
            try:
                with pn.io.hold(self._document):
                    for (model, name), value in updates.items():
                        if again and isinstance(model, ColumnDataSource):
                            model.data = {}  # Bokeh sends nothing for an equal value
                        elif again and name in ("text", "html"):
                            setattr(model, name, "")
                        setattr(model, name, value)
            finally:
                if not done.done():
                    done.set_result(None)

        self._document.add_next_tick_callback(apply)
        await done


def prepared(updates: Updates) -> Updates:
    """Updates by (model, property), with float32 copies of arrays, so that the run may move on."""
    ready: Updates = {}
    for target, value in updates.items():
        if isinstance(target, ColumnDataSource):
            ready[target, "data"] = {name: _compact(column) for name, column in value.items()}
        elif isinstance(target, Range1d):
            ready[target, "start"], ready[target, "end"] = map(float, value)
        else:
            ready[(target, "text") if isinstance(target, Div) else target] = value
    return ready


def _compact(column: Any) -> Any:
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub":
        # Dates and map coordinates need more digits than float32 has.
        large = column.dtype.itemsize > 4 and (np.abs(column) > 1e5).any()
        return column.astype(np.float64 if large else np.float32, order="C")
    return list(column)


def _same(old: Any, new: Any) -> bool:
    if type(old) is not type(new):
        return False
    if isinstance(new, dict):
        return old.keys() == new.keys() and all(_same(old[name], new[name]) for name in new)
    if isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    if isinstance(new, np.ndarray):
        return old.shape == new.shape and old.tobytes() == new.tobytes()
    return bool(old == new)
