"""What if: faster travel, a new link, more jobs or more floorspace, against the baseline, zone by zone."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dust_engine.analysis import Analysis, Inputs, Progress, quietly
from dust_engine.data.wording import counted, listed, quoted
from dust_engine.errors import InputError
from dust_engine.report import Plot, Report, Series, Table, ZoneMap
from dust_engine.report_text import number_text
from dust_engine.settings import integer, number, text
from dust_engine.what_if import LEVERS, Outcome, Plannable, Planner, Proposal

PARTS = ("west", "east", "south", "north", "centre", "edge")
MOST_STOPS, MOST_MAPS, MOST_BARS = 50, 4, 12
NO_CHANGE = 1e-3  # of the baseline; less than this is within the solvers' tolerances


class WhatIf(Analysis):
    usual_scenario = "land-use"
    files_help = "The model's own tables. With none, the city is simulated."
    page = "plan"
    order = 1

    travel = number(1, 0.05, 5, "Factor on the time of trips to or from the zones. 0.7 is 30% less.")
    jobs = number(1, 0, 10, "Factor on the zones' exogenous jobs.")
    floorspace = number(1, 0.05, 10, "Factor on the zones' floorspace, or on what their zoning allows.")
    zones = text("all", f"Where those apply: all, {', '.join(PARTS)}, or zones by name, as 'A1; B2'.")
    link = text("", "A new transport line through these zones, in order, as 'A1; C3; E5'.")
    link_time = number(0.4, 0.05, 1, "Time along that line, as a share of today's.", advanced=True)
    years = integer(10, 1, 100, "How far ahead to look, if the model runs in time.", "years", advanced=True)
    draws = integer(60, 20, 2000, "Pairs of futures, from which the intervals come.", advanced=True)

    @classmethod
    def suits(cls, model: type) -> bool:
        return issubclass(model, Plannable)

    def run(self, inputs: Inputs, progress: Progress = quietly) -> Report:
        assert inputs.scenario and isinstance(inputs.scenario.model, Plannable)
        progress(0, 1, "Preparing the city")
        planner = inputs.scenario.model.planner(inputs.scenario, inputs.files)
        asked, notes = self, []
        if not self._levers():
            own_zones = {"zones": self.zones} if self.zones != "all" else {}
            asked = type(self)(**self.as_values() | dict(planner.example) | own_zones)
            notes.append(
                f"No change was asked for, so this is an example. Set {' or '.join(planner.levers)}."
            )
        for lever in asked._levers():
            if lever not in planner.levers:
                raise InputError(f"This city cannot respond to {lever}, only to {', '.join(planner.levers)}.")
        proposal = asked._proposal(planner)
        futures = planner.futures(proposal, self.draws, progress)
        notes.append(f"90% intervals are of {self.draws} paired draws, and cover {futures.varied}.")
        outcomes, words = futures.outcomes, asked._words(proposal)
        lead, by_zone = outcomes[0], [_by_zone(one, planner.names) for one in outcomes]
        totals = pd.DataFrame(map(_total, outcomes))
        maps = [_map(*one, planner) for one in zip(outcomes[:MOST_MAPS], by_zone, strict=False)]
        tables = [
            Table("The whole city", "totals", totals, "Sums over the zones; for a price, their mean."),
            Table(
                "Every zone", "zones", pd.concat(by_zone, ignore_index=True), "Each measure in both futures."
            ),
        ]
        figures = {
            "change": words,
            "draws": self.draws,
            "totals": totals.set_index("measure").to_dict("index"),
        }
        parts: list[Any] = [*maps, _bars(lead, by_zone[0]), *tables]
        sentence = _verdict(words, lead, by_zone[0])
        return Report(f"What if: {words}", sentence, parts, futures.notes + notes, figures)

    def _levers(self) -> list[str]:
        return [lever for lever in LEVERS if getattr(self, lever) != self.param[lever].default]

    def _proposal(self, planner: Planner) -> Proposal:
        stops = _named("link", self.link, planner.names)
        if self.link and not (2 <= len(set(stops)) == len(stops) <= MOST_STOPS):
            raise InputError(f"link needs from 2 to {MOST_STOPS} zones, each once, with semicolons between.")
        chosen = _chosen(self.zones, planner)
        if not chosen.any():
            raise InputError(f"No zone of this city lies in the {self.zones.strip()}.")
        return Proposal(
            chosen, self.travel, self.jobs, self.floorspace, tuple(stops), self.link_time, self.years
        )

    def _words(self, proposal: Proposal) -> str:
        kinds = (
            (self.travel, "less", "travel time"),
            (self.jobs, "fewer", "jobs"),
            (self.floorspace, "less", "floorspace"),
        )
        words = " and ".join(
            f"{100 * abs(factor - 1):.3g}% {'more' if factor > 1 else fewer} {what}"
            for factor, fewer, what in kinds
            if factor != 1
        )
        if words and not proposal.zones.all():
            part = self.zones.strip().casefold()
            words += f" in the {part}" if part in PARTS else f" in {counted(proposal.zones.sum(), 'zone')}"
        return " and ".join(
            filter(None, [f"a new link of {len(proposal.link)} stops" * bool(proposal.link), words])
        )


def _named(setting: str, typed: str, names: Sequence[str], advice: str = "") -> list[int]:
    """Semicolons part names. So do commas, unless a name has one."""
    places = {name.casefold(): place for place, name in enumerate(names)}
    places |= {name: place for place, name in enumerate(names)}
    found = []
    for name in filter(None, map(str.strip, re.split(";" if "," in "".join(names) else "[;,]", typed))):
        if (place := places.get(name, places.get(name.casefold()))) is None:
            raise InputError(
                f"{setting}: there is no zone {quoted(name)}. The zones are {listed(names)}.{advice}"
            )
        found.append(place)
    return found


def _chosen(typed: str, planner: Planner) -> np.ndarray:
    part = typed.strip().casefold().replace("center", "centre")
    if typed.strip() in planner.names or part not in ("", "all", *PARTS):
        places = _named("zones", typed, planner.names, f" Or choose from: all, {', '.join(PARTS)}.")
        return np.isin(np.arange(len(planner.names)), places)
    if part in ("", "all"):
        return np.ones(len(planner.names), bool)
    if not getattr(planner, "placed", True):
        raise InputError(f"These zones have no coordinates, so name them instead: {listed(planner.names)}.")
    x, y = (planner.places - np.nanmedian(planner.places, axis=0)).T
    if getattr(planner, "degrees", False):
        x = x * np.cos(np.radians(np.nanmean(planner.places[:, 1])))
    inner, outer = np.nanquantile(out := np.hypot(x, y), [1 / 3, 2 / 3])
    return dict(zip(PARTS, (x < 0, x > 0, y < 0, y > 0, out <= inner, out >= outer), strict=True))[part]


def _differences(baseline: np.ndarray, changed: np.ndarray) -> dict[str, Any]:
    """Over draws, on the first axis. Pairing takes out all that the two futures share."""
    differences, before = changed - baseline, baseline.mean(axis=0)
    # These ranks leave a further draw a chance of 5% on each side, however few draws there are.
    low, high = np.quantile(differences, [0.05, 0.95], axis=0, method="weibull")
    mean = differences.mean(axis=0)
    clear = (low * high > 0) & (np.abs(mean) > NO_CHANGE * np.abs(before))
    columns = {"baseline": before, "what if": changed.mean(axis=0), "difference": mean}
    columns |= {"90% from": low, "90% to": high, "percent": 100 * mean / np.where(before, before, np.nan)}
    for name in "difference", "90% from", "90% to", "percent":  # rounding error is no difference
        columns[name] = np.where(np.maximum(-low, high) <= 1e-7 * np.abs(before), 0, columns[name])[()]
    return columns | {"clear": clear}


def _by_zone(outcome: Outcome, names: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"measure": outcome.label, "zone": names} | _differences(outcome.baseline, outcome.changed)
    )


def _total(outcome: Outcome) -> dict[str, Any]:
    gather = np.nansum if outcome.adds_up else np.nanmean
    return {"measure": outcome.label} | _differences(gather(outcome.baseline, 1), gather(outcome.changed, 1))


def _map(outcome: Outcome, rows: pd.DataFrame, planner: Planner) -> ZoneMap:
    return ZoneMap(
        f"Change in {outcome.label}", planner.places[:, 0], planner.places[:, 1],
        rows["difference" if outcome.adds_up else "percent"].to_numpy(), planner.names,
        unit="" if outcome.adds_up else "%", signed=True, sure=rows["clear"].to_numpy(),
        explanation="The what-if less the baseline. In faint zones, the 90% interval holds zero.",
        degrees=getattr(planner, "degrees", False),
    )  # fmt: skip


def _bars(outcome: Outcome, rows: pd.DataFrame) -> Plot:
    most = rows.loc[rows["difference"].abs().nlargest(MOST_BARS).index].sort_values(
        "difference", ascending=False
    )
    mean, low, high = most[["difference", "90% from", "90% to"]].to_numpy().T
    series = Series("Difference", most["zone"].tolist(), mean, "bars", low=low, high=high)
    explanation = "The zones that change most, with 90% intervals."
    return Plot("Who gains and who loses", "Zone", f"Change in {outcome.label}", [series], explanation)


def _verdict(words: str, outcome: Outcome, rows: pd.DataFrame) -> str:
    clear = rows[rows["clear"]]
    if clear.empty:
        return f"With {words}, no zone shows a clear change in {outcome.label}."
    most, gains = clear.iloc[clear["difference"].abs().argmax()], int((clear["difference"] > 0).sum())
    mean, low, high = (
        "+" * int(most[key] > 0) + number_text(most[key], 3) for key in ("difference", "90% from", "90% to")
    )
    return (
        f"With {words}, {gains:,} of {counted(len(rows), 'zone')} clearly gain {outcome.label} and "
        f"{len(clear) - gains:,} lose. "
        f"The largest change is in {most['zone']}: {mean} (90%: {low} to {high})."
    )
