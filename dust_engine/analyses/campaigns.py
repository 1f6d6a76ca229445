"""Information campaigns: which of a drill, a hazard map and congestion news is best, and for whom."""

from dust_engine.analysis import Analysis, Inputs, Progress, quietly
from dust_engine.errors import InputError
from dust_engine.models.evacuation import Evacuation
from dust_engine.settings import choice, integer, number
lazy from dust_engine.models.evacuation.campaign_report import Plan, campaign_report
lazy from dust_engine.report import Report


class Campaigns(Analysis):
    usual_scenario = "evacuation"
    files_help = "A survey's three tables: people, options and waves. With none, a survey is simulated."
    page = "plan"

    reduce = choice(
        "at-home", ("at-home", "in-danger", "late", "crowded"),
        "Who should be fewer: those who stay at home, who end up at a home or shelter that floods, who are "
        "still at home 12 h before, or who go to a crowded shelter.",
        label="Reduce",
    )  # fmt: skip
    waves_later = integer(
        0, 0, 20, "Survey waves for which the campaign has faded when the flood comes.", "waves",
        label="Flood comes later by", slider=(0, 8, 1),
    )  # fmt: skip
    reach = number(
        1, 0.01, 1, "Share of people whom a campaign reaches.", label="Reach", slider=(0.05, 1, 0.05)
    )

    @classmethod
    def suits(cls, model: type) -> bool:
        return issubclass(model, Evacuation)

    def run(self, inputs: Inputs, progress: Progress = quietly) -> Report:
        if inputs.scenario is None or not self.suits(type(inputs.scenario.model)):
            raise InputError(
                "campaigns needs a scenario of the evacuation model, such as the preset evacuation."
            )
        plan = Plan(self.reduce, self.waves_later, self.reach)
        return campaign_report(inputs.scenario, inputs.files, plan, progress)
