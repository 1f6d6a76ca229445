"""The forecast to beat: each camera's mean for the hour of the week, plus a share of its last residual."""

import math

import numpy as np

from dust_engine.compiled import kernel
from dust_engine.models.footfall.town import WEEK

LAST_TICK, LAST_COUNT, RESIDUAL, SQUARES, PRODUCTS = range(5)


class Baseline:
    """Hour-of-week mean plus AR(1), both fitted anew each hour to all of a camera's earlier counts."""

    def __init__(self, cameras: int) -> None:
        self._sums, self._cameras = np.zeros((cameras, WEEK, 2)), np.zeros((cameras, 5))

    def forecast_then_learn(
        self, tick: int, hour: int, ids: np.ndarray, counts: np.ndarray, used: np.ndarray
    ) -> np.ndarray:
        """[row] forecasts of these counts, made without them. Only the `used` ones are then learnt."""
        return _forecast_then_learn(self._sums, self._cameras, tick, hour, ids, counts, used)


@kernel
def _forecast_then_learn(
    sums: np.ndarray,
    cameras: np.ndarray,
    tick: int,
    hour: int,
    ids: np.ndarray,
    counts: np.ndarray,
    used: np.ndarray,
) -> np.ndarray:
    forecasts = np.empty(len(ids))
    for row in range(len(ids)):
        week, camera = sums[ids[row]], cameras[ids[row]]
        total, readings = week[hour, 0], week[hour, 1]
        if not readings:  # in the first week, this hour of other days stands in
            for other in range(hour % 24, WEEK, 24):
                total, readings = total + week[other, 0], readings + week[other, 1]
        lag, residual = tick - camera[LAST_TICK], 0.0
        if readings:
            share = min(max(camera[PRODUCTS] / camera[SQUARES], 0.0), 0.999) if camera[SQUARES] else 0.5
            forecasts[row] = max(total / readings + math.pow(share, lag) * camera[RESIDUAL], 0.0)
            residual = counts[row] - total / readings
        else:
            forecasts[row] = camera[LAST_COUNT]
        if used[row]:
            if lag == 1 and readings:
                camera[SQUARES] += camera[RESIDUAL] ** 2
                camera[PRODUCTS] += camera[RESIDUAL] * residual
            camera[LAST_TICK], camera[LAST_COUNT], camera[RESIDUAL] = tick, counts[row], residual
            week[hour, 0] += counts[row]
            week[hour, 1] += 1
    return forecasts
