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


def css_variables() -> str:
    """Each name above as `--name`."""
    return "".join(
        f"--{name.lower().replace('_', '-')}: {value};" for name, value in globals().items() if name.isupper()
    )
