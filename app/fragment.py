"""A Panel component for HTML that changes often: it is patched in place, and never lays the plots out."""

from collections.abc import Callable
from typing import Any, ClassVar

import param
from panel.custom import JSComponent

from dust_app.event_loop import on_loop
from dust_app.markup import asset


class Fragment(JSComponent):
    """Calls `on_input(name, value)` when a named button is pressed or a named field is changed."""

    html = param.String()
    revision = param.Integer(doc="Raise it to put fields back to the values in `html`, as after a refusal.")

    _esm = asset("fragment.js")
    _stylesheets: ClassVar[list[Any]] = [asset("marks.css"), asset("fragments.css")]

    def __init__(self, on_input: Callable[[str, str], None], html: str = "") -> None:
        super().__init__(html=html, margin=0, sizing_mode="stretch_width")
        self._on_input = on_input

    @on_loop
    def _handle_msg(self, data: Any) -> None:
        match data:
            case [str(name), str(value)]:
                self._on_input(name, value)
