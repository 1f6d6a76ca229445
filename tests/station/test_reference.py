"""The model against the DUST project's own StationSim."""

import numpy as np
import pytest

from dust_engine.scenario import Scenario

# Agents, width, height, separation, speed_min; then the mean and standard error of each figure.
STATIONSIM = [
    ((10, 200, 100, 2, 0.1), {"ticks": (182.52, 3.25), "delay": (7.2, 0.59), "sidesteps": (1.94, 0.12)}),
    ((40, 200, 100, 2, 0.1), {"ticks": (188.14, 2.86), "delay": (21.38, 0.74), "sidesteps": (7.55, 0.25)}),
    ((100, 200, 100, 2, 0.1), {"ticks": (209.58, 3.42), "delay": (41.06, 1.21), "sidesteps": (16.9, 0.54)}),
    ((60, 400, 200, 5, 0.2), {"ticks": (428.6, 8.49), "delay": (92.22, 3.41), "sidesteps": (32.23, 0.99)}),
]
KEYS = ("agents", "width", "height", "separation", "speed_min")


def crossing_figures(settings, runs):
    """Each member of an ensemble that knows nothing is one independent run."""
    model = Scenario.load("station-paper", {f"model.{key}": value for key, value in settings.items()}).model
    state = model.prior(runs, 7, {"slots": model.slots})
    place, aim = state.agents[:2], state.agents[3:5]
    fastest = (np.linalg.norm(aim - place, axis=0) - 1) / state["speed"]
    ticks, sidesteps = np.zeros((2, *fastest.shape))
    walking = model.present(state)
    while state.time < 20 or walking.any():
        before, heading = place[:, walking], (aim - place)[:, walking]
        model.step(state, state.time + 1)
        move, heading = place[:, walking] - before, heading / np.linalg.norm(heading, axis=0)
        aside = move[0] * heading[1] - move[1] * heading[0]
        ticks[walking] += 1
        sidesteps[walking] += (np.abs(aside) > 1e-3) | ~move.any(axis=0)
        walking = model.present(state)
        assert state.time < 10_000, "someone never finished"
    delay = (ticks - fastest).mean()
    return {"ticks": np.median(ticks, axis=0).mean(), "delay": delay, "sidesteps": sidesteps.mean()}


@pytest.mark.parametrize(("row", "reference"), STATIONSIM)
def test_crossings_match_stationsim(row, reference):
    figures = crossing_figures(dict(zip(KEYS, row, strict=True)), runs=8000 // row[0])
    for name, (mean, standard_error) in reference.items():
        assert figures[name] == pytest.approx(mean, abs=max(0.12 * mean, 3 * standard_error)), name
