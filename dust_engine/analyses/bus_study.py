"""Bus study: an uncalibrated route, one calibrated on a past day, and one calibrated and filtered."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dust_engine.analyses.calibrate import Calibrate
from dust_engine.analysis import Analysis, Inputs, Progress, quietly
from dust_engine.calibration import posing
from dust_engine.data.wording import counted
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.models.bus import Bus
from dust_engine.randomness import generator
from dust_engine.report import Plot, Report, Role, Series, Table
from dust_engine.settings import integer, text

if TYPE_CHECKING:
    from dust_engine.scenario import Scenario

SETUPS = {
    "uncalibrated": "Uncalibrated",
    "calibrated": "Calibrated",
    "filtered": "Calibrated and filtered",
    "data_alone": "Data alone",
}
MOST_DEMANDS = 12


class BusStudy(Analysis):
    usual_scenario = "bus"
    page = "calibrate"
    order = 3

    demands = text("0.5, 2, 4.5", "The true highest demands to try, in people a minute, with commas.")
    repeats = integer(3, 1, 50, "Routes and days for each demand.")

    @classmethod
    def suits(cls, model: type) -> bool:
        return issubclass(model, Bus)

    def run(self, inputs: Inputs, progress: Progress = quietly) -> Report:
        scenario = inputs.scenario
        if scenario is None or not self.suits(type(scenario.model)) or scenario.files:
            raise InputError("bus-study needs a simulated bus route, such as the preset bus.")
        if not scenario.filter.assimilates or not scenario.sensors["sensor"].identifies(scenario.model):
            raise InputError("bus-study needs a filter, and a sensor that tracks each bus.")
        speed = {"truth.traffic_speed": scenario.truth.traffic_speed}
        days = [
            scenario.changed(speed | {"truth.max_demand": demand, "run.seed": scenario.run.seed + repeat})
            for demand in self._demands()
            for repeat in range(self.repeats)
        ]
        rows = []
        for number, day in enumerate(days):

            def overall(done: float, total: float, doing: str, number: int = number) -> None:
                progress(number, len(days), "Calibrating and running each route")

            rows.append(_compare(day, overall))
        return self._report(pd.DataFrame(rows), scenario.names["filter"])

    def _demands(self) -> list[float]:
        try:
            demands = sorted(set(map(float, self.demands.split(","))))
        except ValueError:
            demands = []
        if not 0 < len(demands) <= MOST_DEMANDS:
            raise InputError(f"demands must be 1 to {MOST_DEMANDS} numbers with commas, such as 0.5, 2, 4.5.")
        return demands

    def _report(self, runs: pd.DataFrame, filter_name: str) -> Report:
        means, overall = runs.groupby("max_demand")[list(SETUPS)].mean(), runs[list(SETUPS)].mean()
        ordered = (means.uncalibrated > means.calibrated) & (means.calibrated > means.filtered)
        sentence = (
            f"A bus is placed {overall.uncalibrated:,.0f} m out uncalibrated, {overall.calibrated:,.0f} m "
            f"calibrated and {overall.filtered:.3g} m with {filter_name} as well; a GPS reading alone is "
            f"{overall.data_alone:.3g} m out. Each step lowers the error at {ordered.sum()} of "
            f"{counted(len(means), 'demand')}."
        )
        roles: dict[str, Role] = {"filtered": "result", "data_alone": "observed"}
        demands = [f"{demand:g}" for demand in means.index]
        series = [
            Series(title, demands, means[key].to_numpy(), "points", roles.get(key, "baseline"))
            for key, title in SETUPS.items()
        ]
        table = means.rename(columns=SETUPS).rename_axis("Highest demand").reset_index()
        parts: list = [
            Plot("Error of each set-up", "Highest demand (people/min)", "Error (m)", series, log_y=True),
            Table(
                "Mean error (m)", "errors", table, f"Over {counted(self.repeats, 'route')} for each demand."
            ),
            Table("Every route", "routes", runs, "With the values that were fitted to its past day."),
        ]
        notes = [
            "The uncalibrated model draws its demand and traffic speed at random from their ranges. The "
            "calibrated one fits them to a past day by the cross-entropy method. Both then run freely.",
            "The set-ups follow Kieu, Malleson and Heppenstall, whose errors fall in the same order. Theirs "
            "are averaged otherwise, so the metres do not compare.",
        ]
        figures = {"error": overall.to_dict(), "by_demand": means.reset_index().to_dict("records")}
        return Report("Bus study", sentence, parts, notes, figures)


def _compare(day: Scenario, progress: Progress) -> dict[str, float]:
    search, seed = posing.pose(day, ()), day.run.seed
    fit = Calibrate().fit(search, "cross-entropy", seed, progress)
    guess = generator(seed, "uncalibrated").random(len(search))
    fitted, guessed = (search.problem.settings_for(search.values(point)) for point in (fit.point, guess))
    with_data = Experiment(day.changed(fitted)).run()["error"]
    unaided = Experiment(day.changed(guessed)).run()["error"]
    return {
        "max_demand": day.truth.max_demand,
        "seed": seed,
        "uncalibrated": unaided["free_run"],
        "calibrated": with_data["free_run"],
        "filtered": with_data["analysis"],
        "data_alone": np.nan if with_data["observations"] is None else with_data["observations"],
        **{f"fitted_{key.removeprefix('model.')}": fitted[key] for key in fitted if key.startswith("model.")},
    }
