"""The view of a model that has none of its own: each quantity of one agent, over time."""

from dust_app.plots import Updates, card, heading, text
from dust_app.scene import Scene
from dust_app.timelines import Timelines, timeline_keys, timeline_row
from dust_app.view import Pane, View
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment


class AnyModelView(View):
    remembered = 100

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        super().__init__(experiment, pane)
        self._timelines = Timelines(experiment, pane)
        self.layout = card(
            text(heading(pane.title, timeline_keys(pane), pane.colour)), self._timelines.layout
        )

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> object:
        return timeline_row(experiment, moment)

    def draw(self, scene: Scene) -> Updates:
        return self._timelines.draw(scene)
