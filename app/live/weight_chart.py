"""The health of the ensemble: its weights, or the ranks of the truth where a filter has none."""

import numpy as np
from bokeh.models import FixedTicker, NumeralTickFormatter

from dust_app import palette
from dust_app.live.lane import RANK_BINS, Lane
from dust_app.live.run import Run
from dust_app.plots import Updates, card, heading, plot, round_up, source, text

# Bins of a weight as a multiple of an equal share, doubling from 1/32 to 32. The end ones are open.
DOUBLINGS = 5
WEIGHT_BINS = 2 * DOUBLINGS + 1
_WEIGHT_TICKS = {0.5 / WEIGHT_BINS: "≈ 0", 3.5 / WEIGHT_BINS: "¼", 0.5: "1", 7.5 / WEIGHT_BINS: "4"}
_WEIGHT_TICKS[1 - 0.5 / WEIGHT_BINS] = "32+"
_RANK_TICKS = {0.1: "below all", 0.5: "middle", 0.9: "above all"}


def weight_shares(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[bin] the share of the members in each bin, and the share of the weight that they hold."""
    multiples = np.maximum(weights.ravel() * weights.shape[1], 1e-9).astype(np.float32)
    bins = np.clip(np.rint(np.log2(multiples)), -DOUBLINGS, DOUBLINGS).astype(np.intp) + DOUBLINGS
    members, held = np.bincount(bins, minlength=WEIGHT_BINS), np.bincount(bins, weights.ravel(), WEIGHT_BINS)
    return members / weights.size, held / len(weights)


class WeightChart:
    def __init__(self, index: int, colour: str) -> None:
        self._index, self._colour = index, colour
        self._heading, self._plot = text(), plot(" ", name="weight chart")
        self._bars = source("weights beside" if index else "weights", "left", "right", "members", "held")
        self._even = source("even", "x", "y")
        figure, bars = self._plot, {"left": "left", "right": "right", "bottom": 0, "source": self._bars}
        figure.quad(top="members", fill_color=colour, fill_alpha=0.85, line_color=None, **bars)
        figure.quad(top="held", fill_color=None, line_color=palette.INK, line_width=1.5, **bars)
        figure.line("x", "y", source=self._even, color=palette.INK, line_dash=[5, 3])
        figure.yaxis.formatter, figure.xaxis.ticker = NumeralTickFormatter(format="0%"), FixedTicker()
        figure.yaxis.ticker.desired_num_ticks = 2
        self.layout = card(self._heading, figure, share=1.25)
        self._drawn: object = self
        self._title = ""

    def draw(self, run: Run, everything: bool = True) -> Updates:
        """Called for every frame, so that the weights are those of the members on the map.

        The heading may wait, since new text makes Bokeh lay out every plot again.
        """
        lane = run.lanes[self._index]
        if lane.update is self._drawn:
            return {self._heading: self._title} if everything else {}
        self._drawn = lane.update
        weighted = lane.typical_effective_size is not None
        self._title, label, ticks, members, held = self._weights(lane) if weighted else self._ranks(lane)
        edges, axis = np.linspace(0, 1, len(members) + 1), self._plot.xaxis[0]
        even = np.full(2, 1 / RANK_BINS if members.any() and not weighted else np.nan)
        highest = max(members.max(), np.nanmax(held, initial=0))
        heights = {"members": members, "held": held}
        top = 1.04 if highest > 0.6 else 0.62 if weighted else round_up(max(highest, 0.3))
        return ({self._heading: self._title} if everything else {}) | {
            self._bars: {"left": edges[:-1] + 0.006, "right": edges[1:] - 0.006} | heights,
            self._even: {"x": np.array([0, 1]), "y": even},
            self._plot.y_range: (0, top),
            (axis, "axis_label"): label if lane.update else " ",
            (axis.ticker, "ticks"): list(ticks) if lane.update else [],
            (axis, "major_label_overrides"): ticks,
        }

    def _weights(self, lane: Lane) -> tuple[str, str, dict[float, str], np.ndarray, np.ndarray]:
        assert lane.update
        members = held = np.zeros(WEIGHT_BINS)
        note = "no readings"
        if lane.effective_size is not None and (weights := lane.update.diagnostics.weights) is not None:
            members, held = weight_shares(weights)
            note = f"effective size {lane.effective_size:,.0f} of {weights.shape[1]:,}"
        keys = [("bar", self._colour, "members"), ("box", palette.INK, "weight")]
        label = "Weight at the last update (1 = equal)"
        return heading("Weights", keys, note=note), label, _WEIGHT_TICKS, members, held

    def _ranks(self, lane: Lane) -> tuple[str, str, dict[float, str], np.ndarray, np.ndarray]:
        counts = sum(lane.ranks, np.zeros(RANK_BINS))
        title = heading("Ranks", [("dash", palette.INK, "an honest spread is flat")])
        if not counts.any():
            title = heading("Ensemble", note="nothing to weigh or rank" if lane.update else "no update yet")
        label = f"Rank of the {'reading' if lane.experiment.scenario.files else 'truth'} in the forecast"
        return title, label, _RANK_TICKS, counts / max(counts.sum(), 1), np.full(RANK_BINS, np.nan)
