"""The linear model: its first few values over time, for ever."""

from dust_app.views.any_model import AnyModelView
from dust_engine.scenario import Scenario


class LinearView(AnyModelView):
    pace = 10
    remembered = 100

    @classmethod
    def endless(cls, scenario: Scenario) -> bool:
        return True
