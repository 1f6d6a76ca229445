"""What the page may ask of a model's view."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar

from dust_app import palette
from dust_app.contests import Contest, usual_contests
from dust_app.plots import Updates
from dust_app.scene import Scene
from dust_app.time_axis import TimeAxis
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.scenario import Scenario


@dataclass(frozen=True)
class Pane:
    """A view's place on the page, and what its Bokeh callbacks may ask for."""

    title: str  # the name of the filter that it shows
    colour: str  # of that filter's ensemble and estimate
    change: Callable[[Mapping[str, Any]], None]  # set settings by dotted key
    select: Callable[[int | None], None]  # follow the agent in a slot, or no one
    redraw: Callable[[], None]
    free: bool = False  # it shows the model with no data
    alone: bool = True  # no other pane shares the room
    beside: View | None = None  # the view on its left, if there is one

    def named(self, name: str) -> str:
        """A name for a Bokeh model that tells the two panes apart."""
        return name if self.colour == palette.FILTER else f"{name} beside"


class View:
    """A view needs `__init__`, which builds `layout` once, and `draw`. The rest has defaults.

    It outlives a reset and a change of seed or members, so it keeps nothing of the run: the past comes
    from `remember`. All but its Bokeh callbacks runs on a worker thread, so `draw` changes no Bokeh model
    and returns what should change.
    """

    pace: ClassVar[float] = 15  # ticks a second at normal speed
    remembered: ClassVar[int] = 300  # the length of `Scene.memory`
    glance_every: ClassVar[int] = 0  # ticks; in a twin, also remember moments this often between readings
    beside_free_run: ClassVar[bool] = False  # open with a second pane, whose ensemble is the free run
    sliders: ClassVar[Mapping[str, tuple[float, float, float]]] = {}  # by key: low, high, step

    layout: Any  # from `plots.card`, `plots.row` or `plots.column`

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        self.pane = pane

    def draw(self, scene: Scene) -> Updates:
        """What changes in every frame."""
        raise NotImplementedError

    def draw_slowly(self, scene: Scene) -> Updates:
        """What may wait: called about twice a second in play, and for every frame while paused."""
        return {}

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> Any:
        """Something small to keep of each moment, after its update, or None. Copy what is in a state."""

    @classmethod
    def contests(cls, experiment: Experiment) -> list[Contest]:
        """The scores for the readouts and the error plot. The first leads."""
        return usual_contests(experiment)

    @classmethod
    def smoothing(cls, experiment: Experiment) -> float:
        """Ticks whose scores are pooled into one point of the error plot, where each moment has few cases."""
        return 1

    @classmethod
    def endless(cls, scenario: Scenario) -> bool:
        """Whether a twin plays on past `run.ticks`."""
        return False

    @classmethod
    def clock(cls, experiment: Experiment) -> str:
        return TimeAxis(experiment).shown(experiment.time)

    @classmethod
    def credit(cls, scenario: Scenario) -> str:
        """Whose data this is, if that must always be in sight."""
        return ""

    @classmethod
    def implied(cls, scenario: Scenario, key: str) -> dict[str, Any]:
        """Other settings that must change for a move of this key's control to have an effect."""
        return {}


def view_of(model_name: str) -> type[View]:
    """The view in the file or folder of app/views that has the model's name, or the one for any model."""
    name = f"dust_app.views.{model_name.replace('-', '_')}"
    module = import_module(name if find_spec(name) else "dust_app.views.any_model")
    views = (value for value in vars(module).values() if isinstance(value, type) and issubclass(value, View))
    return next(view for view in views if f"{view.__module__}.".startswith(f"{module.__name__}."))
