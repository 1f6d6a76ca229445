"""The pages, and the frame that they share. A page is a module here with a `build(opening)` function."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import panel as pn

from dust_app.markup import asset, frame_head
from dust_app.talk.story import Story
from dust_engine.scenario import Scenario


class Page(NamedTuple):
    module: str
    route: str
    title: str


class Opening(NamedTuple):
    """What the server was started with."""

    scenario: Scenario
    preset: str | None  # its name, if it is a preset with nothing changed
    lessons: tuple[Any, ...] = ()  # a teacher's own, in place of DustLab's
    story: Story | None = None  # for the Talk page, in place of the shipped one


PAGES = (
    Page("live", "/", "Live"),
    Page("talk", "/talk", "Talk"),
    Page("lessons", "/lessons", "Lessons"),
    Page("how_much", "/how-much", "How much data?"),
    Page("calibrate", "/calibrate", "Calibrate"),
    Page("assess", "/assess", "Assess"),
    Page("plan", "/plan", "Plan"),
    Page("upload", "/data", "Your data"),
)
LINKS: list[Page] = []  # more of the header, which the server adds


def framed(module: str, regions: Mapping[str, Any]) -> pn.Template:
    """A page from its regions: `toolbar`, `sidebar`, `headline`, `main` and `hidden`."""
    template = pn.Template(asset("page.html"))
    for name, region in regions.items():
        template.add_panel(name, region)
    variables = {"pages": (*PAGES, *LINKS), "here": module, "frame": frame_head()}
    for name, value in variables.items():
        template.add_variable(name, value)
    return template
