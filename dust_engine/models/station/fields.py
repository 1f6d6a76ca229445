"""What a member knows about each person, in the order that the kernel expects."""

import numpy as np

from dust_engine.state import Field

X, Y, SPEED, AIM_X, AIM_Y, SINCE, DRIFT_X, DRIFT_Y = range(8)

# `since` is the tick on which someone appears. When they leave it becomes LEFT × that tick, which is
# exact and later than any tick, so one comparison says who is in the hall.
LEFT = np.float32(2**25)
GONE = np.float32(np.inf)

WALKER = (
    Field("x", "m"),  # before and after their walk, people stand at their gate
    Field("y", "m"),
    Field("speed", "m/s", parameter=True),
    Field("aim_x", "m", parameter=True),
    Field("aim_y", "m", parameter=True),
    Field("since", "tick", label=True),
)
# Velocity on top of the walk to the exit. Only a crowd that wanders has it.
DRIFT = (Field("drift_x", "m/s"), Field("drift_y", "m/s"))
