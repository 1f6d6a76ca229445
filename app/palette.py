"""One colour for each role, the same in every plot and in the page's CSS.

The roles' hues are Okabe and Ito's, which people with any common colour blindness can tell apart.
"""

TRUTH = "#1b2433"
DATA = "#d98200"  # readings, and the estimate from data alone
DATA_TINT = "#ffd591"
FREE = "#c8619b"  # the model with no data
FILTER = "#0072b2"
RIVAL = "#008f68"  # a second filter beside the first
BASELINE = "#7a6a53"  # a model's own yardstick, such as a timetable

INK = "#1b2433"
MUTED = "#5d6879"
RULE = "#dde2ea"
GRID = "#eef1f5"
CARD = "#ffffff"
FLOOR = "#f8fafc"
WALL = "#aab3c2"
PAGE = "#eef1f6"
HEADER = "#111a2b"
ALARM = "#b3401a"

FONT = "Inter, system-ui, -apple-system, Segoe UI, Roboto, Helvetica, Arial, sans-serif"

_NAMED = {name: value for name, value in globals().copy().items() if name.isupper()}
# Plots are built in the light colours, and the browser swaps each for its dark one as it paints.
_DARK = {
    "TRUTH": "#eef2f8", "DATA": "#f5a623", "DATA_TINT": "#74490a", "FREE": "#e58fc0", "FILTER": "#56b4e9",
    "RIVAL": "#35c79c", "BASELINE": "#c4b08f", "INK": "#eef2f8", "MUTED": "#a5b0c2", "RULE": "#364155",
    "GRID": "#263042", "CARD": "#171f2e", "FLOOR": "#1c2536", "WALL": "#66748c", "PAGE": "#0c121d",
    "HEADER": "#060a12", "ALARM": "#ff9470",
}  # fmt: skip


def css_variables(dark: bool = False) -> str:
    """Each name above as `--name`."""
    return "".join(f"{_variable(name)}: {value};" for name, value in (_DARK if dark else _NAMED).items())


def dark_colours() -> dict[str, str]:
    """What each light colour becomes."""
    return {_NAMED[name]: value for name, value in _DARK.items()}


def themed(colour: str) -> str:
    """A colour for CSS, which follows the theme if it is one of the palette's."""
    names = [name for name, value in _NAMED.items() if value == colour]
    return f"var({_variable(names[0])}, {colour})" if names else colour


def _variable(name: str) -> str:
    return f"--{name.lower().replace('_', '-')}"
