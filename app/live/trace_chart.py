"""What the filter has learnt of a parameter, with its 90% band, against the true value."""

from collections.abc import Callable

import numpy as np
from bokeh.models import Row
from bokeh.models.widgets import Select

from dust_app import palette
from dust_app.live.run import Run
from dust_app.markup import asset
from dust_app.plots import Updates, card, heading, round_range, source, text
from dust_app.time_axis import TimeAxis


class TraceChart:
    """It offers the shared parameters and the clicked agent's own, and hides while there are none."""

    def __init__(self, run: Run, redraw: Callable[[], None]) -> None:
        self._time = TimeAxis(run.experiment)
        self._plot = figure = self._time.plot(name="trace chart")
        figure.xaxis.ticker.desired_num_ticks = 4
        self._traces = [
            source(name, "x", "low", "mean", "high", "truth") for name in ("trace", "trace beside")
        ]
        for trace, colour, _ in zip(self._traces, (palette.FILTER, palette.RIVAL), run.lanes, strict=False):
            figure.varea("x", "low", "high", source=trace, color=colour, alpha=0.18)
            figure.line("x", "mean", source=trace, color=colour, width=3)
        figure.line("x", "truth", source=self._traces[0], color=palette.TRUTH, width=2, line_dash=[5, 3])
        self._choice = Select(
            max_width=190, margin=(0, 0, 0, 8), stylesheets=[asset("marks.css")], name="parameter"
        )
        self._choice.on_change("value", lambda attr, old, new: redraw())
        keys = [("cloud", palette.FILTER, "90%")]
        keys += [] if run.scenario.files else [("dash", palette.TRUTH, "truth")]
        top = Row(children=[self._choice, text(heading("", keys))], sizing_mode="stretch_width")
        self.layout = card(top, figure, share=1.2, visible=bool(run.lanes[0].shared_parameters))
        self._selected: int | None = None

    def draw(self, run: Run) -> Updates:
        first = run.lanes[0]
        own = first.agent_parameters if run.selected is not None else []
        fields = {field.name: field for field in (*own, *first.shared_parameters)}
        updates: Updates = {(self.layout, "visible"): bool(fields)}
        clicked, self._selected = run.selected != self._selected, run.selected
        if not fields:
            return updates
        field = fields.get(self._choice.value)
        if field is None or (clicked and own and field.shared):
            field = next(iter(fields.values()))
        labels = {name: name.replace("_", " ").capitalize() for name in fields}
        options = [
            (name, f"{labels[name]} ({f.unit})" if f.unit else labels[name]) for name, f in fields.items()
        ]
        updates |= {(self._choice, "options"): options, (self._choice, "value"): field.name}
        shown, start = [], run.experiment.time
        for trace, lane in zip(self._traces, run.lanes, strict=False):
            times, rows = (lane.shared_traces if field.shared else lane.agent_traces).series(field.name, 4)
            # The latest values hold until now, and a lone point is given some width.
            until = max(run.experiment.time, times[0] + 1) if len(times) else 0
            times, rows = np.append(times, [until][: len(times)]), np.vstack([rows, rows[-1:]])
            updates[trace] = dict(zip(("low", "mean", "high", "truth"), rows.T, strict=True))
            updates[trace]["x"] = self._time.at(times)
            shown.append(rows)
            start = times.min(initial=start)
        end = max(run.experiment.time, start + 2 * run.view.pace)
        updates[self._plot.x_range] = self._time.at([start, end])
        return updates | {self._plot.y_range: round_range(*shown)}
