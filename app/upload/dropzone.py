"""Takes files from the browser a piece at a time, over the visitor's own websocket."""

import base64
import binascii
from collections.abc import Callable
from typing import Any, ClassVar

import param
from panel.custom import JSComponent

from dust_app.event_loop import on_loop
from dust_app.markup import asset
from dust_app.upload.desk import COOKIE, Desk
from dust_engine.errors import InputError


class Dropzone(JSComponent):
    """The browser sends a piece only when the last has been answered, so a refusal stops it at once."""

    cookie = param.String(COOKIE)
    token = param.String()
    answer = param.List(doc="How many messages have been answered, and whether to go on with the file.")

    _esm = asset("upload.js")
    _stylesheets: ClassVar[list[Any]] = [asset("upload.css")]

    def __init__(self, desk: Desk, on_done: Callable[[str], None], keeps_names: bool = False) -> None:
        """`on_done` is given the refusals, if any, once every chosen file has been dealt with."""
        super().__init__(token=desk.token, answer=[0, True], margin=0, sizing_mode="stretch_width")
        self._desk, self._on_done, self._key = desk, on_done, ""
        self._keeps_names = keeps_names
        self._refusals: dict[str, None] = {}

    def abandon(self) -> None:
        """Remove a file that is only part of the way here."""
        if self._key:
            self._desk.remove(self._key)
        self._key = ""

    @on_loop
    def _handle_msg(self, data: Any) -> None:
        go_on = False
        try:
            match data:
                case ["begin", str(name), int(size)]:
                    self.abandon()
                    self._key = self._desk.begin(name, size, self._keeps_names)
                case ["piece", str(piece)]:
                    if self._desk.add(self._key, base64.b64decode(piece)):
                        self._key = ""
                case ["done"]:
                    self.abandon()
                    refusals, self._refusals = self._refusals, {}
                    self._on_done(" ".join(list(refusals)[:3]))
            go_on = True
        except InputError as refusal:
            self._refusals[str(refusal)] = None
        except OSError, binascii.Error:
            self._refusals["A file could not be stored. The disk may be full."] = None
        self.answer = [self.answer[0] + 1, go_on]
