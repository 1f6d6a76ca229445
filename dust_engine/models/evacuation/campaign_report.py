"""What `dustlab campaigns` shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from dust_engine.analysis import Progress
from dust_engine.errors import InputError
from dust_engine.models.evacuation import kernel
from dust_engine.models.evacuation.fitted import CAUTION, Fitted, example_files, fit_survey
from dust_engine.models.evacuation.interventions import (
    CAMPAIGNS,
    MESSAGES,
    NOTICEABLE,
    OUTCOMES,
    Trial,
    group_names,
    interval,
    knowable,
    outcomes,
    try_campaigns,
)
from dust_engine.report import Offer, Plot, Report, Role, Series, Table

if TYPE_CHECKING:
    from dust_engine.scenario import Scenario

NAMES, SENT = list(CAMPAIGNS), np.array(list(CAMPAIGNS.values()))
SHORT_NAMES = [
    name.replace("Hazard map", "Map").replace("Congestion news", "News") for name in NAMES[:-1]
] + ["All three"]
SINGLE = 1 + len(MESSAGES)  # the campaigns of at most one message come first
LAGS = np.arange(5)
SURE = 0.9  # the chance of being best, below which the sentence says that it is in doubt


class Plan(NamedTuple):
    reduce: str
    waves_later: int
    reach: float

    @property
    def outcome(self) -> int:
        return list(OUTCOMES).index(self.reduce)


def campaign_report(scenario: Scenario, files: Sequence[Path], plan: Plan, progress: Progress) -> Report:
    fitted, seed = fit_survey(scenario, files, progress), scenario.run.seed
    estimate, words = fitted.best, OUTCOMES[plan.reduce]
    trial = _tried(fitted, SENT, np.full(len(SENT), plan.waves_later), plan, seed, progress)
    if np.isnan(trial.best_guess[:, 1:]).all():
        reasons = " ".join(estimate.fit.warnings[:6])
        advice = " Try waves_later = 0." * bool(knowable(estimate, SENT, np.zeros(len(SENT)))[:, 1:].any())
        raise InputError(f"The survey cannot say what any campaign would do. {reasons}{advice}")
    groups = group_names(estimate)
    shown = range(len(groups)) if estimate.classes > 1 else [len(groups) - 1]
    rows = pd.concat([_comparison(trial, plan, group).assign(group=groups[group]) for group in shown])
    rows = rows[["group", *rows.columns[:-1]]].reset_index(drop=True)
    best, targeted = _best_for_each(rows, trial, plan, fitted), _targeted(trial, plan, fitted)
    advice_rows = _advice(fitted, plan)
    parts = [
        _changes_plot(rows, words),
        _fading_plot(fitted, plan, seed, progress),
        Table(
            "What is best for whom",
            "best",
            best,
            f"The campaign, and the single message, after which fewest {words}. Changes are shares of "
            "the group.",
        ),
        Table(
            "Every campaign",
            "campaigns",
            rows,
            f"The share who {words}, its change with a 95% interval, the chance that it is best, and the "
            "other outcomes.",
        ),
        Table(
            "The best message for each respondent",
            "advice",
            advice_rows,
            "From their circumstances, and their chance of being in each class.",
        ),
    ]
    notes = [
        *fitted.notes,
        "Intervals hold the doubt about the coefficients, given this number of classes.",
        CAUTION,
    ]
    if targeted:
        notes.append(
            f"If each class could be sent its own best campaign, {targeted['share']:.0%} of everyone would "
            f"{words.replace('are ', 'be ')} (95%: {targeted['low95']:.0%} to {targeted['high95']:.0%}). A "
            "person's class is hidden, so that is a bound."
        )
    if unknown := list(rows.campaign[rows.share.isna()].unique()):
        notes.insert(0, f"Left out where the survey cannot identify the effect: {'; '.join(unknown)}.")
    figures = {
        "reduce": plan.reduce,
        "classes": estimate.classes,
        "shares": estimate.fit.shares.tolist(),
        "best": best.set_index("group").to_dict("index"),
        "targeted": targeted,
        "campaigns": {
            name: part.set_index("campaign").iloc[:, 1:].to_dict("index")
            for name, part in rows.groupby("group")
        },
        "unidentified": estimate.fit.unidentified,
    }
    return Report(
        "Information campaigns", _sentence(best, words, bool(files), bool(unknown)),
        [part for part in parts if part], notes, figures,
        {} if files else example_files(scenario, fitted.survey),
        [Offer("See the survey's fit", "calibrate", {})],
    )  # fmt: skip


def _tried(
    fitted: Fitted, sent: np.ndarray, lags: np.ndarray, plan: Plan, seed: int, progress: Progress
) -> Trial:
    """The first campaign must be none, which is what those out of reach get."""
    trial = try_campaigns(fitted.best, fitted.survey, sent, lags, seed, progress)
    best_guess, draws = (x[..., :1, :] + plan.reach * (x - x[..., :1, :]) for x in trial[:2])
    return Trial(best_guess, draws, trial.shares)


def _comparison(trial: Trial, plan: Plan, group: int) -> pd.DataFrame:
    shares, draws = trial.best_guess[group, :, plan.outcome], trial.draws[:, group, :, plan.outcome]
    low, high = interval(draws - draws[:, :1])
    others = {
        name.replace("-", "_"): trial.best_guess[group, :, place]
        for place, name in enumerate(OUTCOMES)
        if name != plan.reduce
    }
    return pd.DataFrame({
        "campaign": NAMES, "share": shares, "change": shares - shares[0], "low95": low, "high95": high,
        "chance_best": np.where(np.isnan(shares), np.nan, _chances_of_best(draws)), **others,
    })  # fmt: skip


def _chances_of_best(draws: np.ndarray) -> np.ndarray:
    return np.bincount(np.nanargmin(draws, axis=1), minlength=draws.shape[1]) / len(draws)


def _best_for_each(rows: pd.DataFrame, trial: Trial, plan: Plan, fitted: Fitted) -> pd.DataFrame:
    found, groups, sizes = [], group_names(fitted.best), [*fitted.best.fit.shares, 1.0]
    for name, part in rows.groupby("group", sort=False):
        group = groups.index(str(name))
        if part.share.iloc[1:].isna().all():
            continue
        best, single = part.iloc[np.nanargmin(part.share)], int(np.nanargmin(part.share.iloc[:SINGLE]))
        found.append({
            "group": name, "of_people": sizes[group], "best_campaign": best.campaign,
            "before": part.share.iloc[0],
            "after": best.share, "change": best.change, "low95": best.low95, "high95": best.high95,
            "chance_best": best.chance_best, "best_message": NAMES[single],
            "message_change": part.change.iloc[single],
            "message_chance_best": _chances_of_best(trial.draws[:, group, :SINGLE, plan.outcome])[single],
        })  # fmt: skip
    return pd.DataFrame(found)


def _targeted(trial: Trial, plan: Plan, fitted: Fitted) -> dict[str, float] | None:
    """Everyone's share if each class got its own best campaign. Classes are hidden, so this is a bound."""
    if (classes := fitted.best.classes) == 1:
        return None
    shares = trial.best_guess[:classes, :, plan.outcome]
    picks = np.nanargmin(shares, axis=1)
    low, high = interval((trial.draws[:, np.arange(classes), picks, plan.outcome] * trial.shares).sum(axis=1))
    return {
        "share": float(np.nanmin(shares, axis=1) @ fitted.best.fit.shares),
        "low95": float(low),
        "high95": float(high),
    }


def _advice(fitted: Fitted, plan: Plan) -> pd.DataFrame:
    estimate, survey = fitted.best, fitted.survey
    risks = np.zeros((SINGLE, len(survey.people)))
    for values, weights in zip(estimate.behaviour.values, estimate.fit.memberships.T, strict=True):
        for row, held in zip(risks, SENT * values[kernel.MEMORY] ** plan.waves_later, strict=False):
            row += weights * outcomes(values, survey.residents, held)[plan.outcome]
    risks[~knowable(estimate, SENT[:SINGLE], np.full(SINGLE, plan.waves_later)).all(axis=0)] = np.nan
    return pd.DataFrame({
        "person": survey.people, "likeliest_class": estimate.fit.memberships.argmax(axis=1) + 1,
        "best_message": np.array(NAMES)[np.nanargmin(risks.round(12), axis=0)], "chance_before": risks[0],
        "chance_after": np.nanmin(risks, axis=0),
    })  # fmt: skip


def _sentence(best: pd.DataFrame, words: str, own_survey: bool, partial: bool) -> str:
    said = [] if own_survey else ["Simulated survey."]
    said += ["Only the campaigns that the survey can judge are compared."] * partial
    for row in best.to_dict("records"):
        who = "everyone alike" if row["group"] == "Everyone" else row["group"].lower()
        doubt = f" ({row['chance_best']:.0%} sure)" * (row["chance_best"] < SURE)
        if row["high95"] >= 0 or row["change"] > -NOTICEABLE:
            said.append(f"For {who}, no campaign clearly beats doing nothing.")
        else:
            said.append(
                f"Best for {who}: {row['best_campaign'].lower()}{doubt}, so that {row['after']:.0%} {words}, "
                f"not {row['before']:.0%}."
            )
    return " ".join(said)


def _changes_plot(rows: pd.DataFrame, words: str) -> Plot:
    series = []
    for name, part in rows.groupby("group", sort=False):
        change, low, high = 100 * part[["change", "low95", "high95"]].to_numpy()[1:].T
        role: Role = "baseline" if name == "Everyone" and rows.group.nunique() > 1 else "result"
        series.append(Series(str(name), SHORT_NAMES[1:], change, "bars", role, low, high))
    explanation = "Against no campaign, with 95% intervals. Below zero is better. News is of congestion."
    return Plot(f"Change in those who {words}", "", "Percentage points", series, explanation)


def _fading_plot(fitted: Fitted, plan: Plan, seed: int, progress: Progress) -> Plot | None:
    """How long each class's own best campaign lasts."""
    estimate, series, named = fitted.best, [], []
    fresh = np.array(
        [
            [outcomes(values, fitted.survey.residents, sent)[plan.outcome].mean() for sent in SENT]
            for values in estimate.behaviour.values
        ]
    )
    picks = np.where(knowable(estimate, SENT, np.ones(len(SENT))), fresh, np.inf).argmin(axis=1)
    for pick in np.unique(picks[picks > 0]):
        sent = np.vstack([SENT[0], np.tile(SENT[pick], (len(LAGS), 1))])
        trial = _tried(fitted, sent, np.append(0, LAGS), plan, seed, progress)
        change, draws = (100 * (x[..., 1:, plan.outcome] - x[..., :1, plan.outcome]) for x in trial[:2])
        low, high = interval(draws)
        for number in np.flatnonzero(picks == pick):
            label = f"Class {number + 1}" if estimate.classes > 1 else "Everyone"
            named.append(f"{NAMES[pick].lower()} for {label.lower()}")
            series.append(Series(label, LAGS, change[number], low=low[number], high=high[number]))
    explanation = (
        f"The change in those who {OUTCOMES[plan.reduce]}, with 95% bands, after {' and '.join(named)}."
    )
    series.sort(key=lambda one: one.label)
    return (
        Plot("How long it lasts", "Waves later", "Percentage points", series, explanation) if series else None
    )
