"""HTML from the templates in assets/styles. Every value is escaped on the way in."""

import json
from functools import cache
from importlib import resources
from typing import Any

import jinja2

from dust_app import palette


@cache
def asset(name: str) -> str:
    return resources.files("dust_assets").joinpath("styles", name).read_text(encoding="utf-8")


_templates = jinja2.Environment(
    loader=jinja2.FunctionLoader(asset), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.filters["themed"] = palette.themed


def render(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def frame_head() -> str:
    """The styles and script of every page: both themes, presenting, and keys."""
    styles, script = theme_styles() + asset("page.css"), theme_script() + asset("page.js")
    return f"<style>{styles}</style><script>{{ {script} }}</script>"


def theme_styles() -> str:
    light, dark = palette.css_variables(), palette.css_variables(dark=True)
    return f":root {{ {light} }} :root.dark {{ {dark} color-scheme: dark; }} "


def theme_script() -> str:
    return f"const DARK = {json.dumps(palette.dark_colours())}\n{asset('theme.js')}"


def figure_text(value: float | None, unit: str = "") -> str:
    """A figure short enough to read from the back row. The unit "%" is for a share from 0 to 1."""
    if value is None:
        return "–"
    if unit == "%":
        return f"{value:.0%}"
    digits = 0 if abs(value) >= 99.95 else 1 if abs(value) >= 0.995 else 2
    return f"{value:,.{digits}f} {unit}".rstrip()
