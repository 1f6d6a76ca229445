"""What `dustlab calibrate evacuation` shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dust_engine.analysis import Progress
from dust_engine.choice.fit import Z95
from dust_engine.data.wording import counted
from dust_engine.models.evacuation import kernel
from dust_engine.models.evacuation.behaviour import KIND_OF, OWN, SHARED, Behaviour
from dust_engine.models.evacuation.estimation import Estimate, names_of
from dust_engine.models.evacuation.fit_checks import NOWHERE, held_out_scores, path_counts
from dust_engine.models.evacuation.fitted import CAUTION, Fitted, example_files, fit_survey
from dust_engine.models.evacuation.interventions import DRAWS, MESSAGES, interval, try_campaigns
from dust_engine.randomness import generator
from dust_engine.report import Offer, Plot, Report, Series, Table

if TYPE_CHECKING:
    from dust_engine.scenario import Scenario

EFFECTS = ("Congestion: leave late", "Map: flood zone", "Drill: stay home", "Congestion: crowded")
LAGS = np.arange(6)


def fit_report(scenario: "Scenario", files: Sequence[Path], progress: Progress) -> Report:
    model: Any = scenario.model
    world: Any = scenario.truth
    fitted, seed = fit_survey(scenario, files, progress), scenario.run.seed
    survey, best, tried, notes = fitted
    fit, paths = best.fit, path_counts(best.behaviour, survey)
    coefficients = _coefficients(best, None if files else world.behaviour)
    held_out, reactions = held_out_scores(best, survey, seed, progress), _reactions(fitted, seed, progress)
    choice_of_classes = pd.DataFrame([
        {"classes": one.classes, "log_likelihood": one.fit.log_likelihood, "coefficients": one.fit.free_parameters,
         "bic": one.fit.bic, "rho_squared": one.fit.rho_squared, "adjusted_rho_squared": one.fit.adjusted_rho_squared}
        for one in tried
    ])  # fmt: skip
    memberships = pd.DataFrame(
        {"person": survey.people, "likeliest_class": fit.memberships.argmax(axis=1) + 1}
    )
    memberships[[f"class_{number + 1}" for number in range(best.classes)]] = fit.memberships
    loads = (
        paths[paths.shelter != NOWHERE]
        .groupby(["wave", "shelter"], as_index=False)[["observed", "predicted"]]
        .sum()
    )
    parts = [
        _effects_plot(best, tried[0]),
        _paths_plot(paths),
        *_decay_plots(best, seed),
        Table("Coefficients", "coefficients", coefficients,
              "Utilities, with [1], [2] marking each class's own. A positive drill_stay favours staying at home."),
        Table("Who stays at home after each message", "interventions", reactions,
              "Shares of each class, before any information and just after one message, with the change's 95% interval."),
        Table("How many classes", "classes", choice_of_classes,
              "The lowest BIC is best, with N the number of people. ρ² is McFadden's, against equal chances for all paths."),
        held_out is not None and Table("On people held out of the fit", "held_out", held_out,
              "Each model was fitted without a quarter of the people and scored on those. Nearer zero is better."),
        Table("Shelter loads", "shelter_loads", loads, "Respondents who would go to each shelter, in each wave."),
        Table("Paths by wave", "paths", paths, "People and shares on each path: when they leave, and where to."),
        Table("Class memberships", "memberships", memberships, "Each person's chance of each class, given their answers."),
    ]  # fmt: skip
    figures = {
        "people": len(survey.people), "classes": best.classes, "shares": fit.shares.tolist(),
        "log_likelihood": fit.log_likelihood, "null_log_likelihood": fit.null_log_likelihood, "bic": fit.bic,
        "rho_squared": fit.rho_squared, "adjusted_rho_squared": fit.adjusted_rho_squared,
        "bic_by_classes": {str(one.classes): one.fit.bic for one in tried},
        "coefficients": coefficients.set_index("coefficient").drop(columns=["meaning", "warning"]).to_dict("index"),
        "unidentified": fit.unidentified,
        "held_out": None if held_out is None else dict(held_out.iloc[:, :2].to_numpy()),
    }  # fmt: skip
    if survey.classes is not None and len(world.behaviour.shares) == best.classes:
        ranks = world.behaviour.values[:, kernel.STAYING].argsort().argsort()
        figures["correctly_classified"] = float(
            (fit.memberships.argmax(axis=1) == ranks[survey.classes]).mean()
        )
    settings = best.behaviour.as_settings()
    live = {f"model.{name}": value for name, value in settings.items()}
    live |= {} if files else {f"truth.{name}": getattr(world, name) for name in settings}
    return Report(
        "Evacuation choice, fitted to a survey", _sentence(fitted, reactions, bool(files), bool(model.fit_classes)),
        [part for part in parts if part], [*notes, *_memory_notes(best), CAUTION], figures,
        {} if files else example_files(scenario, survey),
        [Offer("Compare information campaigns", "campaigns", {}), Offer("Open live with the fitted values", "live", live)],
    )  # fmt: skip


def _coefficients(best: Estimate, truth: Behaviour | None) -> pd.DataFrame:
    """Class shares take the place of their logs, with errors by the delta method."""
    fit, extra = best.fit, best.classes - 1
    rows = fit.table().iloc[: len(fit.names) - extra]
    if extra:
        slopes = (np.diag(fit.shares) - np.outer(fit.shares, fit.shares))[:, 1:]
        errors = np.sqrt(np.abs(np.einsum("ci,ij,cj->c", slopes, fit.covariance[-extra:, -extra:], slopes)))
        warning = next(
            (fit.unidentified[name] for name in fit.names[-extra:] if name in fit.unidentified), ""
        )
        errors *= np.nan if warning else 1
        shares = {
            "coefficient": [f"share[{number + 1}]" for number in range(best.classes)], "estimate": fit.shares,
            "standard_error": errors, "low95": fit.shares - Z95 * errors, "high95": fit.shares + Z95 * errors,
            "warning": warning,
        }  # fmt: skip
        rows = pd.concat([rows, pd.DataFrame(shares)], ignore_index=True)
    stems = rows.coefficient.str.replace(r"\[\d\]", "", regex=True)
    limited = stems.isin(["memory", "discount", "share"])
    rows.loc[limited, ["low95", "high95"]] = rows.loc[limited, ["low95", "high95"]].clip(0, 1)
    rows.loc[rows.warning != "", "estimate"] = np.nan  # where the search stopped, which is no estimate
    if truth is not None and len(truth.shares) == best.classes:
        known: dict[str, float] = {}
        for number, old in enumerate(truth.values[:, kernel.STAYING].argsort()):
            known |= dict(zip(names_of(number), truth.values[old], strict=True))
            known[f"share[{number + 1}]"] = truth.shares[old]
        rows.insert(1, "truth", rows.coefficient.map(known))
    rows.insert(len(rows.columns) - 1, "meaning", stems.map(SHARED | OWN | {"share": "share of people"}))
    return rows


def _reactions(fitted: Fitted, seed: int, progress: Progress) -> pd.DataFrame:
    trial = try_campaigns(fitted.best, fitted.survey, np.eye(4, 3, -1), np.zeros(4), seed, progress)
    staying, (low, high) = (
        trial.best_guess[..., 0],
        interval(trial.draws[:, :, 1:, 0] - trial.draws[:, :, :1, 0]),
    )
    return pd.DataFrame([
        {"class": number + 1, "message": message, "before": staying[number, 0], "after": staying[number, kind + 1],
         "change": staying[number, kind + 1] - staying[number, 0], "low95": low[number, kind], "high95": high[number, kind]}
        for number in range(fitted.best.classes)
        for kind, message in enumerate(MESSAGES)
    ])  # fmt: skip


def _sentence(fitted: Fitted, reactions: pd.DataFrame, own_survey: bool, told: bool) -> str:
    best, people = fitted.best, f"{len(fitted.survey.people):,} {'' if own_survey else 'simulated '}people"
    classes = counted(best.classes, "class", "classes")
    said = [f"Fitted {classes} to {people}, as asked." if told else f"BIC finds {classes} among {people}."]
    clear = reactions[reactions.low95 * reactions.high95 > 0]
    if len(clear):
        # The message that divides the classes most, or else the one that does most.
        message = clear.groupby("message").change.agg(lambda x: max(x.max(), 0) - min(x.min(), 0)).idxmax()
        moves = [
            f"from {row['before']:.0%} to {row['after']:.0%}"
            + f" in class {row['class']} ({best.fit.shares[row['class'] - 1]:.0%} of people)"
            * (best.classes > 1)
            for row in clear[clear.message == message].to_dict("records")
        ]
        said.append(f"The {str(message).lower()} moves the share who stay at home {', and '.join(moves)}.")
    else:
        said.append("No message is shown to change how many stay at home.")
    if lost := list(best.fit.unidentified):
        said.append(f"The data cannot identify {', '.join(lost)}.")
    return " ".join(said)


def _memory_notes(best: Estimate) -> list[str]:
    notes = []
    for name, value, error in zip(best.fit.names, best.fit.values, best.fit.errors, strict=True):
        if name.startswith("memory") and np.isnan(error):
            notes.append("A memory rate needs some information that has an effect, and a later wave.")
        elif name.startswith("memory") and value + Z95 * error >= 1:
            notes.append(
                f"{name} is {value:.2f} with a standard error of {error:.2f}: it cannot be told from no forgetting."
            )
    return list(dict.fromkeys(notes))


def _own_effects(estimate: Estimate, number: int) -> tuple[np.ndarray, np.ndarray]:
    places = [estimate.fit.names.index(f"{name}[{number + 1}]") for name in KIND_OF]
    errors = estimate.fit.errors[places]
    return np.where(np.isnan(errors), np.nan, estimate.fit.values[places]), Z95 * errors


def _effects_plot(best: Estimate, pooled: Estimate) -> Plot:
    series = []
    for number, share in enumerate(best.fit.shares):
        values, margins = _own_effects(best, number)
        label = f"Class {number + 1} ({share:.0%})"
        series.append(Series(label, EFFECTS, values, "bars", "result", values - margins, values + margins))
    if best.classes > 1:
        values, margins = _own_effects(pooled, 0)
        series.append(
            Series("Pooled", EFFECTS, values, "bars", "baseline", values - margins, values + margins)
        )
    explanation = "What fresh information adds to a choice's utility, with 95% intervals. A pooled fit hides opposite reactions."
    return Plot("How each class reacts", "", "Utility", series, explanation)


def _paths_plot(paths: pd.DataFrame) -> Plot:
    names = [
        f"Wave {wave}: " + ("stays at home" if hours == NOWHERE else f"{shelter}, {hours} h before")
        for wave, hours, shelter in zip(paths.wave, paths.depart_hours, paths.shelter, strict=True)
    ]
    predicted, observed = (100 * paths[f"{name}_share"].to_numpy() for name in ("predicted", "observed"))
    return Plot(
        "Observed and predicted paths", "Predicted (%)", "Observed (%)",
        [Series("A path in a wave", predicted, observed, "points", names=names)],
        "The share who give each answer in each wave. A good fit lies along the line.", diagonal=True,
    )  # fmt: skip


def _decay_plots(best: Estimate, seed: int) -> list[Plot]:
    def curves(values: np.ndarray) -> np.ndarray:
        return values[..., kernel.LATE : kernel.MEMORY, None] * values[..., kernel.MEMORY, None, None] ** LAGS

    fitted, plots = curves(best.behaviour.values), []
    low, high = interval(
        curves(np.array([one.values for one in best.draws(DRAWS, generator(seed, "draws"))]))
    )
    for number in range(best.classes):
        known = np.flatnonzero(np.isfinite(_own_effects(best, number)[0]))
        if len(known) and f"memory[{number + 1}]" not in best.fit.unidentified:
            series = [
                Series(EFFECTS[one], LAGS, fitted[number, one], low=low[number, one], high=high[number, one])
                for one in known
            ]
            kept = best.behaviour.values[number, kernel.MEMORY]
            explanation = (
                f"Each effect keeps {kept:.0%} of its strength from one wave to the next. Bands hold 95%."
            )
            plots.append(
                Plot(f"How class {number + 1} forgets", "Waves later", "Utility", series, explanation)
            )
    return plots
