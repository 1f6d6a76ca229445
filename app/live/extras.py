"""The folds under the live page's settings: what the plots show, how the filter works, and Export."""

from collections.abc import Callable
from functools import cache
from typing import Any

import panel as pn

from dust_app.explanations import explanation_html
from dust_app.export.menu import ExportMenu
from dust_app.fragment import Fragment
from dust_app.live.link import Link
from dust_app.live.run import Run
from dust_app.markup import asset
from dust_app.plots import Updates

_explained = cache(explanation_html)


class Extras:
    def __init__(
        self,
        link: Link,
        request: Callable[[Callable[[], None]], object],
        in_hand: Callable[[], tuple[Run, Any]],
    ) -> None:
        self._words, self._menu = Fragment(lambda *_: None), ExportMenu(link, request, in_hand)
        self._words.stylesheets = [asset("lesson.css")]

    def under(self, settings: Fragment) -> pn.Column:
        parts = (self._words, self._menu.fragment, pn.pane.Bokeh(self._menu.download.model, margin=0))
        return pn.Column(settings, *parts, sizing_mode="stretch_width", margin=0)

    def draw(self, run: Run) -> Updates:
        filters = tuple(lane.experiment.scenario.names["filter"] for lane in run.lanes)
        return {(self._words, "html"): _explained(run.scenario.names["model"], filters)}
