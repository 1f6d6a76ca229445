"""What each plot shows in a line, and how each filter works. The words are in assets/explanations.toml."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib import resources
from typing import Any

from markupsafe import Markup, escape

from dust_app.markup import render
from dust_engine import catalogue


@cache
def explanations() -> dict[str, Any]:
    return tomllib.loads(resources.files("dust_assets").joinpath("explanations.toml").read_text("utf-8"))


def explanation_html(model: str, filters: Iterable[str | None]) -> str:
    """Two folds. A filter with no entry there is explained by its own summary."""
    words, entries = explanations(), catalogue.entries("filter")
    names = [name for name in dict.fromkeys(filters) if name]
    plots = words["plots"].get(model, words["plots"]["any"]) | (words["charts"] if names else {})
    methods = [
        {"title": entries[name].title, "text": entries[name].summary} | words["filters"].get(name, {})
        for name in names
    ]
    return render("explanations", plots=plots, methods=methods, symbols=words["symbols"], typeset=typeset)


def typeset(text: str) -> Markup:
    """x_{i} and x^{a} as a subscript and a superscript."""
    lowered = re.sub(r"_\{(.*?)\}", r"<sub>\1</sub>", str(escape(text)))
    return Markup(re.sub(r"\^\{(.*?)\}", r"<sup>\1</sup>", lowered))
