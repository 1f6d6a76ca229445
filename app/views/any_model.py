"""The view of a model that has none of its own: the quantities of its first few agents, over time."""

from dust_app.plots import Updates, card, heading, text
from dust_app.scene import Scene
from dust_app.timelines import Timelines, timeline_keys, timeline_past, timeline_row
from dust_app.view import Pane, View
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment

MOST_TIMELINES = 3


class AnyModelView(View):
    remembered = 150
    glance_every = 1

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        super().__init__(experiment, pane)
        model, labels = experiment.model, []
        for index in range(_count(experiment)):
            slot, quantity = divmod(index, len(model.quantities))
            label = f"{model.quantities[quantity].capitalize()} {slot + 1}"
            labels.append(f"{label} ({model.unit})" if model.unit else label)
        self._timelines = Timelines(experiment, pane, labels, self.remembered)
        self.layout = card(
            text(heading(pane.title, timeline_keys(pane), pane.colour)), self._timelines.layout
        )

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> object:
        return timeline_row(experiment, moment, _count(experiment))

    def draw(self, scene: Scene) -> Updates:
        return self._timelines.draw(scene, timeline_past(scene, _count(scene.experiment)))


def _count(experiment: Experiment) -> int:
    recording = getattr(experiment.source, "recording", None)
    agents = len(recording.labels) if recording else experiment.model.slots
    return min(max(agents, 1) * len(experiment.model.quantities), MOST_TIMELINES)
