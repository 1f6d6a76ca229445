"""What `dustlab calibrate growth` shows: the estimates, and a forecast of years that they never saw."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dust_engine.analysis import Progress
from dust_engine.choice.fit import Z95
from dust_engine.models.growth.block_report import block_report
from dust_engine.models.growth.dynamics import GrowthDynamics
from dust_engine.models.growth.estimation import Estimates, estimate
from dust_engine.models.growth.example import example_files, made_up_records
from dust_engine.models.growth.region import Behaviour
from dust_engine.models.growth.tables import read_records
from dust_engine.report import Offer, Plot, Report, Series, Table
from dust_engine.scenario import Scenario


def calibration_report(scenario: Scenario, files: Sequence[Path], progress: Progress) -> Report:
    model, truth, seed = scenario.model, scenario.truth, scenario.run.seed
    assert isinstance(model, GrowthDynamics) and isinstance(truth, GrowthDynamics)
    records = read_records(files) if files else made_up_records(truth, seed)
    found = estimate(records, model.price_only, progress)
    rows, moves = found.table(), sum(len(year.moves) for year in records.past)
    projects = sum(len(year.projects) for year in records.past)
    sentence = f"Estimated from {moves:,} moves and {projects:,} building projects."
    if not moves:
        sentence = f"Estimated from where households live now, and {projects:,} building projects."
    if found.unidentified:
        sentence += f" The data cannot identify {len(found.unidentified)} of the {len(rows)} coefficients."
    report = Report(
        "Calibration of city growth", sentence, notes=found.warnings + found.notes + records.notes
    )
    report.figures = {
        "estimates": found.values,
        "standard_errors": found.errors,
        "unidentified": found.unidentified,
    }
    true = {}
    if files:
        report.offers = [Offer("Forecast from these tables", "forecast", {"price_only": model.price_only})]
        report.offers.append(Offer("Try a change to this city", "what-if", {}))
    else:
        true = report.figures["truth"] = truth.behaviour.named(records.region.segments)
        rows.insert(1, "truth", [true[name] for name in found.values])
        inside = [
            abs(found.values[name] - true[name]) <= Z95 * found.errors[name] for name in _choices(found)
        ]
        report.figures["coverage95"] = float(np.mean(inside)) if inside else None
        report.sentence += (
            f" The 95% intervals hold {sum(inside)} of the {len(inside)} true coefficients of choice."
        )
        typed = "; ".join(f"{name} = {found.values.get(name, 0):.4g}" for name in true)
        values = {"model.coefficients": typed, "truth.coefficients": truth.coefficients}
        report.offers = [Offer("Open live with the fitted values", "live", values)]
        report.files = example_files(truth, seed)
    explanation = (
        "With 95% intervals, which are too narrow where places have an appeal that no covariate explains."
    )
    report.parts = [Table("Coefficients", "coefficients", rows, explanation), *_plots(found, true)]
    if records.observed:
        behaviour = Behaviour.from_named(records.region, found.values)
        ahead = block_report(records, behaviour, found, model, seed, progress)
        report.sentence += f" Held out: {ahead.sentence}"
        report.parts += [
            part for part in ahead.parts if getattr(part, "name", "") in ("", "scores", "forecast")
        ]
        report.notes, report.figures["held_out"] = ahead.notes, ahead.figures
    return report


def _choices(found: Estimates) -> list[str]:
    return [name for name in found.errors if name.startswith(("location", "building"))]


def _plots(found: Estimates, true: dict[str, float]) -> list[Plot]:
    if not (names := _choices(found)):
        return []
    values, errors = np.array([(found.values[name], Z95 * found.errors[name]) for name in names]).T
    across = (
        np.array([true[name] for name in names])
        if true
        else [name.removeprefix("location ") for name in names]
    )
    series = Series(
        "Estimate", across, values, "points", low=values - errors, high=values + errors, names=names
    )
    explanation = "How much each variable draws movers and builders, with 95% intervals."
    return [
        Plot(
            "Coefficients of choice",
            "True value" if true else "",
            "Estimate",
            [series],
            explanation,
            bool(true),
        )
    ]
