"""Fit: choose a model's parameters from data, and test them on data that the fit never saw."""

from typing import TYPE_CHECKING

from dust_engine.analysis import Analysis, Inputs, Progress, quietly
from dust_engine.calibration import posing
from dust_engine.calibration.abc_smc import fit_abc
from dust_engine.calibration.comparison import Comparison
from dust_engine.calibration.cross_entropy import fit_cross_entropy
from dust_engine.calibration.fit_report import describe
from dust_engine.calibration.likelihood import fit_least_squares, fit_likelihood
from dust_engine.calibration.problem import SelfCalibrating
from dust_engine.calibration.search import Fit, Search
from dust_engine.errors import InputError
from dust_engine.report import Report
from dust_engine.settings import choice, flag, integer, text

if TYPE_CHECKING:
    from dust_engine.scenario import Scenario

METHODS = {
    "likelihood": "maximum likelihood",
    "least-squares": "least squares",
    "cross-entropy": "the cross-entropy method",
    "abc": "ABC-SMC",
}


class Calibrate(Analysis):
    usual_scenario = "land-use"
    files_help = posing.FILES_HELP
    page = "calibrate"
    order = 2

    parameters = text("", posing.PARAMETERS_HELP)
    method = choice(
        "auto", ("auto", *METHODS),
        "auto: likelihood for a deterministic model, and abc, which gives posteriors, for a stochastic one.",
    )  # fmt: skip
    prior = flag(True, "The likelihood holds parameters near their unfitted values unless the data disagree.")
    population = integer(
        0, 0, 5000, "Candidates in each round of cross-entropy or abc. 0 suits the problem.", advanced=True
    )
    rounds = integer(
        0, 0, 10_000, "The most rounds before a fit gives up. 0 suits the method.", advanced=True
    )

    @classmethod
    def replays(cls, model: type) -> bool:
        return posing.replays(model)

    def run(self, inputs: Inputs, progress: Progress = quietly) -> Report:
        assert inputs.scenario
        scenario = posing.as_read(inputs.scenario, inputs.files)
        progress(0, 1, "Preparing the data")
        if isinstance(scenario.model, SelfCalibrating):
            report = scenario.model.calibration_report(scenario, inputs.files, progress)
            if changed := [
                name for name, value in self.as_values().items() if value != self.param[name].default
            ]:
                report.notes.append(
                    f"Not used, since this model has its own estimator: {', '.join(changed)}."
                )
        else:
            search = posing.pose(scenario, inputs.files, self.parameters)
            method = search.problem.methods[0] if self.method == "auto" else self.method
            fit = self.fit(search, method, scenario.run.seed, progress)
            report = describe(search, fit, Comparison(search, fit, progress), method, METHODS[method])
        _add_scenario(report, scenario)
        return report

    def fit(self, search: Search, method: str, seed: int = 1, progress: Progress = quietly) -> Fit:
        if method not in (suited := search.problem.methods):
            need = "a stochastic model, run freely" if method == "abc" else "smooth, repeatable predictions"
            raise InputError(f"The method {method} needs {need}. Here, use {' or '.join(suited)}.")
        if method == "likelihood":
            return fit_likelihood(search, self.prior, self.rounds or 1000, progress)
        if method == "least-squares":
            return fit_least_squares(search, self.rounds or 500, progress)
        least = 80 if search.cells.simulate else 10
        if 0 < self.population < least:
            raise InputError(f"population must be at least {least} here, or 0 to leave the choice.")
        if method == "abc":
            return fit_abc(search, self.population or 200, self.rounds or 15, seed, progress)
        usual = 100 if search.cells.simulate else 20 if len(suited) == 1 else max(100, 5 * len(search))
        rounds = self.rounds or (300 if "likelihood" in suited else 30)
        return fit_cross_entropy(search, self.population or usual, rounds, seed, progress)


def _add_scenario(report: Report, scenario: Scenario) -> None:
    live = next((offer for offer in report.offers if offer.analysis == "live"), None)
    if live and not any(name.endswith(".toml") for name in report.files):
        report.files["fitted.toml"] = scenario.changed(live.values).to_toml().encode()
