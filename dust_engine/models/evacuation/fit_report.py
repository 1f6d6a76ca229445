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
from dust_engine.models.evacuation.behaviour import OWN, SHARED, Behaviour
from dust_engine.models.evacuation.estimation import Estimate, names_of
from dust_engine.models.evacuation.fit_checks import NOWHERE, held_out_scores, path_counts
from dust_engine.models.evacuation.fit_plots import decay_plots, effects_plot, paths_plot
from dust_engine.models.evacuation.fitted import CAUTION, Fitted, example_files, fit_survey
from dust_engine.models.evacuation.interventions import MESSAGES, NOTICEABLE, interval, try_campaigns
from dust_engine.report import Offer, Report, Table

if TYPE_CHECKING:
    from dust_engine.scenario import Scenario


def fit_report(scenario: Scenario, files: Sequence[Path], progress: Progress) -> Report:
    model: Any = scenario.model
    world: Any = scenario.truth
    fitted, seed = fit_survey(scenario, files, progress), scenario.run.seed
    survey, best, tried, notes = fitted
    fit, paths = best.fit, path_counts(best.behaviour, survey)
    coefficients = _coefficients(best, None if files else world.behaviour)
    held_out, reactions = held_out_scores(best, survey, seed, progress), _reactions(fitted, seed, progress)
    choice_of_classes = pd.DataFrame(
        [
            {
                "classes": one.classes,
                "log_likelihood": one.fit.log_likelihood,
                "coefficients": one.fit.free_parameters,
                "bic": one.fit.bic,
                "rho_squared": one.fit.rho_squared,
                "adjusted_rho_squared": one.fit.adjusted_rho_squared,
            }
            for one in tried
        ]
    )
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
        effects_plot(best, tried[0]),
        paths_plot(paths),
        *decay_plots(best, seed),
        Table(
            "Coefficients",
            "coefficients",
            coefficients,
            "Utilities, with [1], [2] marking each class's own. A positive drill_stay favours "
            "staying at home.",
        ),
        Table(
            "Who stays at home after each message",
            "interventions",
            reactions,
            "Shares of each class, before any information and just after one message, with the change's "
            "95% interval.",
        ),
        Table(
            "How many classes",
            "classes",
            choice_of_classes,
            "The lowest BIC is best, with N the number of people. ρ² is McFadden's, against equal chances "
            "for all paths.",
        ),
        held_out is not None
        and Table(
            "On people held out of the fit",
            "held_out",
            held_out,
            "Each model was fitted without a quarter of the people and scored on those. Nearer zero "
            "is better.",
        ),
        Table(
            "Shelter loads", "shelter_loads", loads, "Respondents who would go to each shelter, in each wave."
        ),
        Table(
            "Paths by wave", "paths", paths, "People and shares on each path: when they leave, and where to."
        ),
        Table(
            "Class memberships",
            "memberships",
            memberships,
            "Each person's chance of each class, given their answers.",
        ),
    ]
    figures = {
        "people": len(survey.people),
        "classes": best.classes,
        "shares": fit.shares.tolist(),
        "log_likelihood": fit.log_likelihood,
        "null_log_likelihood": fit.null_log_likelihood,
        "bic": fit.bic,
        "rho_squared": fit.rho_squared,
        "adjusted_rho_squared": fit.adjusted_rho_squared,
        "bic_by_classes": {str(one.classes): one.fit.bic for one in tried},
        "coefficients": coefficients.set_index("coefficient")
        .drop(columns=["meaning", "warning"])
        .to_dict("index"),
        "unidentified": fit.unidentified,
        "held_out": None if held_out is None else dict(held_out.iloc[:, :2].to_numpy()),
    }
    if survey.classes is not None and len(world.behaviour.shares) == best.classes:
        ranks = world.behaviour.values[:, kernel.STAYING].argsort().argsort()
        figures["correctly_classified"] = float(
            (fit.memberships.argmax(axis=1) == ranks[survey.classes]).mean()
        )
    settings = best.behaviour.as_settings()
    live = {f"model.{name}": value for name, value in settings.items()}
    live |= {} if files else {f"truth.{name}": getattr(world, name) for name in settings}
    offers = [
        Offer("Compare information campaigns", "campaigns", {}),
        Offer("Open live with the fitted values", "live", live),
    ]
    sentence = _sentence(fitted, reactions, bool(files), bool(model.fit_classes))
    return Report(
        "Evacuation choice, fitted to a survey", sentence,
        [part for part in parts if part], [*notes, *_cautions(best), CAUTION], figures,
        {} if files else example_files(scenario, survey), offers,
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
    return pd.DataFrame(
        [
            {
                "class": number + 1,
                "message": message,
                "before": staying[number, 0],
                "after": staying[number, kind + 1],
                "change": staying[number, kind + 1] - staying[number, 0],
                "low95": low[number, kind],
                "high95": high[number, kind],
            }
            for number in range(fitted.best.classes)
            for kind, message in enumerate(MESSAGES)
        ]
    )


def _sentence(fitted: Fitted, reactions: pd.DataFrame, own_survey: bool, told: bool) -> str:
    best, people = fitted.best, f"{len(fitted.survey.people):,} {'' if own_survey else 'simulated '}people"
    classes = counted(best.classes, "class", "classes")
    said = [f"Fitted {classes} to {people}, as asked." if told else f"BIC finds {classes} among {people}."]
    clear = reactions[(reactions.low95 * reactions.high95 > 0) & (reactions.change.abs() > NOTICEABLE)]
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


def _cautions(best: Estimate) -> list[str]:
    notes = []
    for name, value, error in zip(best.fit.names, best.fit.values, best.fit.errors, strict=True):
        if name.startswith("memory") and np.isnan(error):
            notes.append("A memory rate needs some information that has an effect, and a later wave.")
        elif name.startswith("memory") and value + Z95 * error >= 1:
            notes.append(
                f"{name} is {value:.2f} with a standard error of {error:.2f}: it cannot be told from no "
                "forgetting."
            )
    if best.fit.unidentified:
        notes.append(
            "For what is unidentified, the fitted scenario holds the value at which the search stopped."
        )
    return list(dict.fromkeys(notes))
