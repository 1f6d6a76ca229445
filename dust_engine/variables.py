"""What the textbook models share: a fixed list of variables, each one number, all of them coupled."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.randomness import generator
from dust_engine.state import Field, Schema, State

LARGEST_VALUE = 1e3  # far outside any attractor that the settings allow


class Variables(Model):
    """Each variable is an agent with one field, `value`, so `sensor.density` is the share that is read."""

    __abstract = True

    quantities = ("value",)
    time_unit = ""
    agent_words = ("variable", "variables")
    metric = "rmse"
    reach: ClassVar[float] = math.inf
    # Settings that are estimated with the state when `<name>_spread` is above 0.
    estimable: ClassVar[tuple[str, ...]] = ()

    def start(self) -> tuple[np.ndarray, float]:
        """[variable] the mean at tick 0, and the standard deviation about it."""
        raise NotImplementedError

    @cached_property
    def schema(self) -> Schema:
        unknown = [name for name in self.estimable if getattr(self, f"{name}_spread")]
        bounds = {name: dict(zip(("low", "high"), self.param[name].bounds, strict=True)) for name in unknown}
        shared = [Field(name, shared=True, parameter=True, **bounds[name]) for name in unknown]
        return Schema(Field("value"), *shared)

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        state = State.empty(self.schema, self.slots, members, key)
        state.ids[:] = np.arange(self.slots)
        mean, spread = self.start()
        state["value"][:] = mean[:, None] + spread * generator(key).standard_normal((members, self.slots)).T
        for field in self.schema.shared:
            name = field.name
            state[name][:] = generator(key, name).normal(
                getattr(self, name), getattr(self, f"{name}_spread"), members
            )
        self.repair(state)
        return state

    def truth(self, key: int) -> State:
        """The truth has the stated parameters, however unsure of them the ensemble is."""
        truth = self.prior(1, key, {})
        for field in self.schema.shared:
            truth[field.name][:] = getattr(self, field.name)
        return truth

    def present_slots(self, truth: State) -> np.ndarray:
        return truth.ids

    def parameters(self, state: State) -> np.ndarray:
        """[estimable setting, member], or one column if the members all agree."""
        if not len(state.shared):
            return self._stated
        values = np.repeat(self._stated, state.members, axis=1)
        values[[self.estimable.index(field.name) for field in state.schema.shared]] = state.shared
        return values

    @cached_property
    def _stated(self) -> np.ndarray:
        return np.array([[float(getattr(self, name))] for name in self.estimable])


def check_stable(step: float, fastest: float, keys: str) -> None:
    """Refuse a Runge–Kutta step too long for the fastest rate of change on the attractor."""
    if step * fastest > 1:
        raise InputError(f"With this {keys}, model.tick must be at most {1 / fastest:.3g} to stay stable.")
