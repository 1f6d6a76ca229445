"""Screen: rank a model's parameters by their Sobol effects on its misfit, to find the few worth fitting."""

import numpy as np
import pandas as pd

from dust_engine.analysis import Analysis, Inputs, Progress, quietly
from dust_engine.calibration import posing
from dust_engine.calibration.fit_report import listed
from dust_engine.calibration.screening import Effects, sobol
from dust_engine.calibration.search import Search, l2_error
from dust_engine.data.wording import counted
from dust_engine.errors import InputError
from dust_engine.report import Offer, Plot, Report, Series, Table
from dust_engine.settings import integer, number, text

MOST_RUNS = 2_000_000
MOST_BARS = 20


class Sensitivity(Analysis):
    usual_scenario = "land-use"
    files_help = posing.FILES_HELP
    page = "calibrate"
    order = 1

    parameters = text("", posing.PARAMETERS_HELP)
    share = number(0.9, 0.1, 1, "The leading parameters are the fewest that carry this share of the effects.")
    samples = integer(
        0, 0, 65_536, "A power of 2. The model runs this many times for each parameter. 0 suits the model.",
        advanced=True,
    )  # fmt: skip

    @classmethod
    def suits(cls, model: type) -> bool:
        return hasattr(model, "calibration_problem") or not hasattr(model, "calibration_report")

    @classmethod
    def replays(cls, model: type) -> bool:
        return posing.replays(model)

    def run(self, inputs: Inputs, progress: Progress = quietly) -> Report:
        assert inputs.scenario
        if self.samples and (self.samples < 16 or self.samples.bit_count() > 1):
            raise InputError(f"samples must be a power of 2 from 16, such as 256, not {self.samples}.")
        scenario = posing.as_read(inputs.scenario, inputs.files)
        progress(0, 1, "Preparing the data")
        search = posing.pose(scenario, inputs.files, self.parameters)
        return self._report(search, self.screen(search, scenario.run.seed, progress))

    def screen(self, search: Search, seed: int = 1, progress: Progress = quietly) -> Effects:
        smooth, stochastic = "likelihood" in search.problem.methods, bool(search.cells.simulate)
        samples = self.samples or (256 if smooth else 128 if stochastic else 32)
        if (runs := samples * (len(search) + 2)) > MOST_RUNS:
            raise InputError(f"{runs:,} runs is past the limit of {MOST_RUNS:,}. Lower samples.")

        def misfit(points: np.ndarray) -> np.ndarray:
            errors = l2_error(search.cells, search.predict(points))
            search.require_solved(points, errors)
            return errors

        return sobol(misfit, len(search), samples, seed, progress, 256 if smooth else 8 if stochastic else 1)

    def _report(self, search: Search, effects: Effects) -> Report:
        if not effects.total.any():
            idle = listed([parameter.name for parameter in search.parameters])
            raise InputError(f"The misfit does not depend on {idle} at all.")
        order = np.argsort(-effects.total, kind="stable")
        names, so_far = [search.parameters[place].name for place in order], effects.shares[order].cumsum()
        count = min(int(np.searchsorted(so_far, self.share - 1e-9)) + 1, len(order))
        first, total = effects.first_order[order], effects.total[order]
        first_range, total_range = effects.first_order_interval[:, order], effects.total_interval[:, order]
        ranges = search.problem.ranges.T[search.chosen[order]]
        rows = pd.DataFrame(
            {
                "Parameter": names,
                "Total effect": total, "Total, 90% from": total_range[0], "Total, 90% to": total_range[1],
                "First-order effect": first,
                "First, 90% from": first_range[0], "First, 90% to": first_range[1],
                "Share": effects.shares[order], "Share so far": so_far,
                "Range": [f"{low:.4g} to {high:.4g}" for low, high in ranges],
            }
        )  # fmt: skip
        top = slice(MOST_BARS)
        bars = [
            Series("Total", names[top], total[top], "bars", "result", *total_range[:, top]),
            Series("First-order", names[top], first[top], "points", "baseline", *first_range[:, top]),
        ]
        parts: list = [
            Plot(
                "Effects on the misfit", "", "Share of the misfit's variance", bars,
                "First-order is a parameter's effect alone; total adds its interactions. Whiskers are 90%.",
            ),
            Table("Parameters, ranked", "effects", rows, "Share is a total effect over the sum of them all."),
        ]  # fmt: skip
        if len(order) > MOST_BARS:
            curve = [Series("Share", np.arange(1, len(order) + 1), so_far, names=names)]
            explanation = "The sooner this nears 1, the fewer parameters need fitting."
            parts.append(Plot("Share carried by the leaders", "Parameters", "Share", curve, explanation))
        sentence = (
            f"{count} of {counted(len(order), 'parameter')} {'carries' if count == 1 else 'carry'} "
            f"{so_far[count - 1]:.0%} of the effects on the misfit: {listed(names[:count])}."
        )
        if count > 3:
            sentence += f" The first three carry {so_far[2]:.0%}."
        notes = ["Effects depend on the ranges: a wider range gives a parameter a larger one."]
        if search.cells.simulate:
            notes.append("Every run met the same chances. Those still add a little to each total effect.")
        keys = (
            "total",
            "total_low",
            "total_high",
            "first_order",
            "first_order_low",
            "first_order_high",
            "share",
        )
        figures = {
            "leading": names[:count],
            "leading_share": float(so_far[count - 1]),
            "runs": search.runs,
            "parameters": rows.set_index("Parameter").iloc[:, :7].set_axis(keys, axis=1).to_dict("index"),
        }
        fit = Offer(
            f"Fit just {names[0] if count == 1 else f'these {count}'}", "calibrate",
            {"parameters": posing.spelled(search, order[:count].tolist(), self.parameters)},
        )  # fmt: skip
        return Report("Sensitivity", sentence, parts, notes + search.problem.notes, figures, offers=[fit])
