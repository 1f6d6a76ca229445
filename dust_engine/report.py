"""What an analysis found, whatever shows it: the terminal, JSON, one HTML file, or the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

Role = Literal["result", "baseline", "observed", "guide"]  # chooses the colours, the same on every page


@dataclass
class Table:
    """Shown, up to a screenful, and offered whole as `name`.csv."""

    title: str
    name: str
    rows: pd.DataFrame
    explanation: str = ""


@dataclass
class Series:
    label: str
    x: np.ndarray | Sequence[str]  # text makes an axis of categories
    y: np.ndarray
    mark: Literal["line", "points", "bars"] = "line"
    role: Role = "result"
    low: np.ndarray | None = None  # a band round a line, or whiskers on points and bars
    high: np.ndarray | None = None
    names: Sequence[str] | None = None  # of each point, for hovering


@dataclass
class Plot:
    title: str
    x_title: str
    y_title: str
    series: list[Series]
    explanation: str = ""
    diagonal: bool = False  # equal axes, and the 45° line
    log_y: bool = False


@dataclass
class ZoneMap:
    """A value for each of some places."""

    title: str
    x: np.ndarray
    y: np.ndarray
    values: np.ndarray
    names: Sequence[str]
    unit: str = ""
    explanation: str = ""
    signed: bool = False  # a diverging scale about zero
    sure: np.ndarray | None = None  # where False, the value could be chance, and is drawn faintly
    degrees: bool = False  # x and y are longitude and latitude


@dataclass
class Offer:
    """A next step, which is one click on the page and a printed command in a terminal."""

    label: str
    analysis: str  # its name; or "live" to open the live page
    values: Mapping[str, Any]  # that analysis's settings; or the scenario's, as for `--set`


@dataclass
class Report:
    title: str
    sentence: str  # the plain verdict
    parts: list[Table | Plot | ZoneMap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # cautions, and how the files were read
    figures: dict[str, Any] = field(default_factory=dict)  # what `--json` prints, beside the sentence
    files: dict[str, bytes] = field(default_factory=dict)  # more to save, such as a fitted scenario
    offers: list[Offer] = field(default_factory=list)
