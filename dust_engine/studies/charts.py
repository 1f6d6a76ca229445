"""What to draw of a study, whatever draws it: the page, or a figure in a file."""

from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from dust_engine.studies.answer import direction
from dust_engine.studies.placement import Placement
from dust_engine.studies.plan import Axis, Plan
from dust_engine.studies.sweep import Sweep
from dust_engine.studies.table import Row
from dust_engine.studies.wording import axis_title, capital, phrase, value_text

MOST_PANELS = 6
MOST_CURVES = 6  # in a panel; a heat map shows any number
# Okabe and Ito's colours, less the two that stand for the baselines.
COLOURS = ("#0072b2", "#008f68", "#8465c9", "#56b4e9", "#d55e00", "#7a6a53")
BASELINES = {"no_data": ("No data", "#c8619b"), "data_alone": ("Data alone, where read", "#d98200")}
_CHOICES = (
    ("chosen", "Chosen", COLOURS[0], 0),
    ("random", "Random choices", "#8994a6", 0.02),  # a little to one side, so that intervals do not overlap
    ("grid", "Regular grid", COLOURS[1], -0.02),
)


class Scale(NamedTuple):
    title: str
    ticks: list[tuple[float, str]]  # each value's position, and its label
    ordered: bool  # points along it may be joined


class Series(NamedTuple):
    label: str
    colour: str
    x: list[float]
    rows: list[Row]
    joined: bool = True

    def column(self, name: str) -> np.ndarray:
        """`error`, `low`, `high` or a baseline, with NaN where there is none yet."""
        values = [row.beside.get(name) if name in BASELINES else getattr(row, name) for row in self.rows]
        return np.array(values, float)


@dataclass
class Curves:
    title: str
    x: Scale
    series: list[Series]


@dataclass
class Heat:
    title: str
    x: Scale
    y: Scale
    rows: list[Row]  # along x, then up y


@dataclass
class Map:
    title: str
    extent: tuple[float, float, float, float]  # left, bottom, right, top
    radius: float
    candidates: np.ndarray  # each [site, (x, y)]
    chosen: np.ndarray
    grid: np.ndarray
    gates: np.ndarray  # [gate, (x0, y0, x1, y1)]
    walls: list[np.ndarray]  # each [point, (x, y)]


@dataclass
class Charts:
    error_title: str
    target: float | None
    curves: list[Curves] = field(default_factory=list)
    heats: list[Heat] = field(default_factory=list)
    map: Map | None = None
    remark: str = ""

    def error_range(self, baselines: bool) -> tuple[float, float]:
        """For a log scale that all panels share."""
        columns = ("error", "high", *BASELINES) if baselines else ("error",)
        parts = [one.column(name) for panel in self.curves for one in panel.series for name in columns]
        parts += [np.array([row.error for row in heat.rows], float) for heat in self.heats]
        values = np.concatenate([*parts, np.array([self.target], float)])
        values = values[values > 0]
        if not len(values):
            return 0.1, 10.0
        low, high = max(values.min(), values.max() / 1000), values.max()
        return float(low / 1.25), float(high * 1.25)

    def shades(self, errors: np.ndarray) -> np.ndarray:
        """From 0 to 1 along that scale, for heat maps."""
        low, high = self.error_range(baselines=False)
        return np.log(np.clip(errors, low, high) / low) / np.log(high / low)


def charts_of(study: Sweep | Placement) -> Charts:
    plan = study.plan
    charts = Charts(plan.measure.heading, plan.study.target)
    if isinstance(study, Sweep):
        _add_sweep(charts, plan, study.rows())
    else:
        _add_placement(charts, study)
    least = charts.error_range(baselines=True)[0]
    if any((one.column("error") < least).any() for panel in charts.curves for one in panel.series):
        charts.remark += f" Errors under {least:.2g} are drawn at the foot of the log scale."
    return charts


def _add_sweep(charts: Charts, plan: Plan, rows: list[Row]) -> None:
    """A setting that buys accuracy runs along x, the next across curves, and the rest across panels."""
    axes = sorted(plan.axes, key=lambda a: (len(a.values) < 2, not a.numeric, not direction(plan, a)))
    along, across, others = axes[0], axes[1:2], axes[2:]
    by_settings = {tuple(row.settings[axis.key] for axis in axes): row for row in rows}
    panels = list(product(*(axis.values for axis in others)))
    if len(panels) > MOST_PANELS:
        charts.remark = (
            f"The first {MOST_PANELS} of {len(panels)} panels are drawn. The table has every cell."
        )
    x = _scale(along)
    for rest in panels[:MOST_PANELS]:
        fixed = {axis.key: value for axis, value in zip(others, rest, strict=True)}
        title, series = capital(phrase(plan, fixed)) if fixed else "", []
        for index, values in enumerate(product(*(axis.values for axis in across))):
            label = capital(phrase(plan, {across[0].key: values[0]})) if across else "Filter"
            line = [by_settings[value, *values, *rest] for value in along.values]
            positions = [position for position, _ in x.ticks]
            series.append(Series(label, COLOURS[index % len(COLOURS)], positions, line, x.ordered))
        if across:
            cells = [row for one in series for row in one.rows]
            charts.heats.append(Heat(title, _scale(along, even=True), _scale(across[0], even=True), cells))
        shown = np.unique(np.linspace(0, len(series) - 1, MOST_CURVES).round().astype(int))
        kept = [series[index]._replace(colour=colour) for index, colour in zip(shown, COLOURS, strict=False)]
        charts.curves.append(Curves(title, x, kept))


def _scale(axis: Axis, even: bool = False) -> Scale:
    positions = np.arange(len(axis.values), dtype=float)
    title = axis_title(axis)
    if axis.numeric and not even:
        positions = np.array(axis.values, float)
        if positions[0] > 0 and positions[-1] >= 20 * positions[0]:
            positions, title = np.log10(positions), f"{title}, log scale"
    labels = [value_text(axis, value, with_unit=axis.unit == "%")[:24] for value in axis.values]
    return Scale(title, list(zip(positions.tolist(), labels, strict=True)), axis.numeric)


def _add_placement(charts: Charts, placement: Placement) -> None:
    checked, sites, model = placement.checked(), placement.sites, placement.plan.first.model
    series = []
    for choice, label, colour, shift in _CHOICES:
        own = [one for one in checked if one.choice == choice]
        aside = shift * placement.most
        series.append(
            Series(label, colour, [one.cameras + aside for one in own], [one.row for one in own], not aside)
        )
    ticks = [(float(count), str(count)) for count in range(placement.most + 1)]
    charts.curves.append(Curves("Error against cameras", Scale("Cameras", ticks, True), series))
    if sites.places is not None:
        low, high = sites.places.min(axis=0), sites.places.max(axis=0)
        margin = 0.08 * max((high - low).max(), 1e-6)
        extent = (0, 0, *sites.floor) if sites.radius else (*(low - margin), *(high + margin))
        grid = sites.grid(placement.count)[1] if placement.count else None
        charts.map = Map(
            "Chosen sites, the most useful first", extent, sites.radius, sites.places,
            sites.places[placement.order[: placement.count]], np.empty((0, 2)) if grid is None else grid,
            getattr(model, "gate_lines", np.empty((0, 4))),
            [ring - model.origin for part in getattr(model, "outlines", ()) for ring in part],
        )  # fmt: skip


def spaced_ticks(scale: Scale, most: int = 11) -> list[tuple[float, str]]:
    """Those that leave room for each other's labels."""
    gap, kept = (scale.ticks[-1][0] - scale.ticks[0][0]) / most, scale.ticks[:1]
    for tick in scale.ticks[1:]:
        if tick[0] - kept[-1][0] >= gap:
            kept.append(tick)
    return kept


def error_ticks(low: float, high: float) -> list[float]:
    """Round numbers along a log scale."""
    ratio = high / low
    steps = (
        (1, 3)
        if ratio > 150
        else (1, 2, 5)
        if ratio > 10
        else (1, 1.5, 2, 3, 4, 6, 8)
        if ratio > 2.5
        else np.arange(1, 10, 0.5)
    )
    powers = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))))
    ticks = [float(f"{step * 10.0**power:.3g}") for power in powers for step in steps]
    inside = [tick for tick in ticks if low <= tick <= high]
    return (
        inside[:: 1 + len(inside) // 9]
        if len(inside) > 1
        else [float(f"{v:.2g}") for v in (low * 1.1, high / 1.1)]
    )
