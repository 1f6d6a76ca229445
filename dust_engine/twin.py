"""A source of observations: a simulated truth and its sensors."""

from typing import Any

import numpy as np

from dust_engine.moment import Cases, Moment
from dust_engine.randomness import stream_key
from dust_engine.scenario import Scenario
from dust_engine.scores import Judge, TwinJudge
from dust_engine.state import State


class Twin:
    def __init__(self, scenario: Scenario) -> None:
        self.model, self._world = scenario.model, scenario.truth
        self.ticks: float = scenario.run.ticks
        self.report: tuple[str, ...] = ()
        self.truth = self._world.truth(stream_key(scenario.run.seed, "truth"))
        self.known: dict[str, Any] = self.model.known(self.truth)
        self._identities = self.model.identities
        self.retune(scenario)

    def retune(self, scenario: Scenario) -> None:
        """Take up settings that changed mid-run."""
        seed, sensors = scenario.run.seed, scenario.sensors.items()
        self._sensors = [(sensor, sensor.interval, stream_key(seed, name)) for name, sensor in sensors]

    def judges(self) -> list[Judge]:
        """Agents are scored one by one if any sensor names them. If none does, the first sensor says how."""
        sensors = [sensor for sensor, _, _ in self._sensors]
        named = any(sensor.names_agents(self.model) for sensor in sensors)
        by_kind: dict[type, Judge] = {TwinJudge: TwinJudge(self.model)} if named else {}
        for sensor in sensors:
            for judge in sensor.judges(self.model, not named and sensor is sensors[0]):
                by_kind.setdefault(type(judge), judge)
        return [*by_kind.values(), *self.model.judges(None)]

    def next_stop(self, now: float) -> tuple[float, bool]:
        """The tick of the next readings, and whether the filter gets any of them."""
        return min((now // interval + 1) * interval for _, interval, _ in self._sensors), True

    def read(self, time: float, ensemble: State, free_run: State) -> Moment:
        moment = self.glance(time, ensemble, free_run)
        for sensor, interval, key in self._sensors:
            if time % interval == 0:
                moment.observations.append(sensor.observe(self._world, self.truth, key))
        return moment

    def glance(self, time: float, ensemble: State, free_run: State) -> Moment:
        """The world at any tick, with no readings."""
        if self.truth.time < time:
            self._world.step(self.truth, time)
        slots = self._world.present_slots(self.truth) if self._identities else np.empty(0, np.int64)
        values = self.truth.agents[:, :, 0].T.take(slots, 0).take(self.model.quantity_fields, 1).astype(float)
        return Moment(time, self.clock(time), ensemble, free_run, [], Cases(slots, values), self.truth)

    def clock(self, time: float) -> float:
        return round(time * self.model.tick_length, 9)

    def label(self, ids: Any) -> Any:
        return ids

    def totals(self) -> dict[str, Any]:
        return {}
