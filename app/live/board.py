"""Every plot of a run: a view for each pane, and the charts."""

from collections.abc import Callable, Mapping
from typing import Any

from dust_app import palette
from dust_app.live.error_chart import ErrorChart
from dust_app.live.run import Run
from dust_app.live.trace_chart import TraceChart
from dust_app.live.weight_chart import WeightChart
from dust_app.plots import Updates, column, keep_zoom, row
from dust_app.view import Pane, View

GAP = 10


def _layout_settings(run: Run) -> dict[str, Any]:
    scenario = run.scenario
    values = {key: value for key, value in scenario.values.items() if key.startswith(("model.", "data."))}
    return {
        key: value
        for key, value in values.items()
        if key == "model.name" or not scenario.declaration(key).metadata.get("live")
    }


def shape_of(run: Run) -> object:
    """All that the plots are built from. While it stays the same they are kept, and so is their zoom."""
    scenario = run.scenario
    fixed = _layout_settings(run), run.hidden
    sensors = [
        value
        for sensor in scenario.sensors.values()
        for name, value in sensor.as_values().items()
        if not sensor.declared()[name].metadata.get("live")
    ]
    lines = len(getattr(run.experiment.model, "lines", ()))  # a feed of buses brings new ones
    return fixed, sensors, lines, scenario.names, scenario.files, run.rival.get("filter.name")


class Board:
    def __init__(
        self,
        run: Run,
        change: Callable[[Mapping[str, Any]], None],
        select: Callable[[int | None], None],
        redraw: Callable[[], None],
    ) -> None:
        self.shape = shape_of(run)
        colours = (palette.FILTER, palette.RIVAL)
        panes = [(lane.experiment, lane.title, colours[index]) for index, lane in enumerate(run.lanes)]
        if run.beside_free_run:
            panes.append((run.experiment, "No data", palette.FREE))
        self._first = len(panes) - 1 if run.beside_free_run and "filter" in run.hidden else 0
        panes = panes[self._first :]
        # The yardstick goes on the left, and the chosen filter on the right.
        self._views: list[View] = []
        for experiment, title, colour in reversed(panes):
            free, beside = colour == palette.FREE, self._views[0] if self._views else None
            pane = Pane(title, colour, change, select, redraw, free, len(panes) == 1, beside)
            self._views.append(run.view(experiment, pane))
        self._errors, self._traces = ErrorChart(run), TraceChart(run, redraw)
        self._weights = [WeightChart(index, colours[index]) for index in reversed(range(len(run.lanes)))]
        views = [view.layout for view in self._views]
        named: dict[str, Any] = {
            "errors": [self._errors],
            "weights": self._weights,
            "parameters": [self._traces],
        }
        charts = [chart.layout for name in named if name not in run.hidden for chart in named[name]]
        if not charts:
            self.layout: Any = row(*views, spacing=GAP)
        elif len(views) > 1:
            parts = row(*views, share=1.85, spacing=GAP), row(*charts, spacing=GAP)
            self.layout = column(*parts, spacing=GAP)
        else:
            self.layout = row(row(*views, share=1.9), column(*charts, spacing=GAP), spacing=GAP)
        keep_zoom(self.layout, str(hash((*_layout_settings(run).items(), run.scenario.files))))

    def draw(self, run: Run, everything: bool) -> Updates:
        updates: Updates = {}
        for view, scene in zip(self._views, reversed(run.scenes()[self._first :]), strict=True):
            updates |= view.draw(scene)
            if everything:
                updates |= view.draw_slowly(scene)
        for chart in self._weights:
            updates |= chart.draw(run, everything)
        if everything:
            updates |= self._errors.draw(run) | self._traces.draw(run)
        return updates
