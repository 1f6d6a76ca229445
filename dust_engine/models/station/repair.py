"""Makes people possible again after a filter has nudged them."""

import numpy as np

from dust_engine.compiled import kernel
from dust_engine.models.station.fields import AIM_X, AIM_Y, DRIFT_X, DRIFT_Y, SPEED, X, Y
from dust_engine.models.station.hall import Hall, nearest_exit, point_at, wall_ahead

FASTEST = 15.0  # m/s, unless the mean speed is itself a sprint


@kernel
def repair_people(
    agents: np.ndarray, slots: np.ndarray, hall: Hall, slowest: float, fastest: float, fickle: bool
) -> None:
    """Everyone is in the hall, at a possible speed, aiming at a point of an exit.

    Readings fix which way someone is heading, so an aim goes to the exit nearest to that heading. A
    wanderer's drift takes up the difference, and their velocity stays as it was. The `fickle`, as real
    people are, now mean to go the way that they have drifted.
    """
    width, height, exits = hall.width, hall.height, hall.exits
    wanders = agents.shape[0] > DRIFT_X
    for slot in slots:
        for member in range(agents.shape[2]):
            x = min(max(np.float64(agents[X, slot, member]), 0.0), width)
            y = min(max(np.float64(agents[Y, slot, member]), 0.0), height)
            agents[X, slot, member], agents[Y, slot, member] = x, y
            speed = np.float64(agents[SPEED, slot, member])
            east, north = agents[AIM_X, slot, member] - x, agents[AIM_Y, slot, member] - y
            if wanders and fickle:
                pace = speed / max(np.sqrt(east * east + north * north), 1e-9)
                east = pace * east + agents[DRIFT_X, slot, member]
                north = pace * north + agents[DRIFT_Y, slot, member]
                speed = np.sqrt(east * east + north * north)
                agents[DRIFT_X, slot, member] = agents[DRIFT_Y, slot, member] = 0
            agents[SPEED, slot, member] = possible = min(max(speed, slowest), fastest)
            if east == 0 and north == 0:
                continue
            ahead = wall_ahead(width, height, x, y, east, north)
            aim_x, aim_y = point_at(width, height, nearest_exit(exits, 2 * (width + height), ahead)[1])
            agents[AIM_X, slot, member], agents[AIM_Y, slot, member] = aim_x, aim_y
            if wanders:
                before = min(speed, fastest) / np.sqrt(east * east + north * north)
                after = possible / max(np.sqrt((aim_x - x) ** 2 + (aim_y - y) ** 2), 1e-9)
                agents[DRIFT_X, slot, member] += before * east - after * (aim_x - x)
                agents[DRIFT_Y, slot, member] += before * north - after * (aim_y - y)
