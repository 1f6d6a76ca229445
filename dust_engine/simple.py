"""The short way to write a model: name its fields, and say how they start and what one tick does."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from dust_engine.blame import blaming
from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.randomness import generator
from dust_engine.settings import suggest
from dust_engine.state import Field, Schema, State


class Fields:
    """An ensemble's fields as attributes: [agent, member] arrays, or [member] for a shared field.

    `tick` is the number of ticks done so far, and `shape` is (agents, members).
    """

    tick: int
    shape: tuple[int, int]
    _state: State

    def __init__(self, state: State, tick: int) -> None:
        vars(self).update(_state=state, tick=tick, shape=state.agents.shape[1:])

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in self._state.schema.fields:
            raise AttributeError(f"There is no field {name}. {suggest(name, self._state.schema.fields)}")
        return self._state[name]

    def __setattr__(self, name: str, value: Any) -> None:
        field, shape = self.__getattr__(name), np.shape(value)
        if len(shape) > field.ndim or any(
            size not in (1, wanted) for size, wanted in zip(shape[::-1], field.shape[::-1], strict=False)
        ):
            axes = "[agent, member]" if field.ndim == 2 else "[member]"
            advice = " One value for each agent needs [:, None]." if shape == field.shape[:-1] else ""
            raise ValueError(f"{name} has the shape {field.shape}, {axes}, and was given {shape}.{advice}")
        field[...] = value


class SimpleModel(Model):
    __abstract = True

    fields: ClassVar[tuple[Field, ...]] = ()
    agents: Any = 1  # a number, a property, or a setting
    preset: ClassVar[Mapping[str, Any]] = {}  # the settings that it opens with, by dotted key
    scenes: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # further presets, each on top of `preset`
    time_unit = "ticks"
    permanent = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hasattr(setting := vars(cls).get("agents"), "metadata"):
            setting.metadata["fixed"] = True  # type: ignore[union-attr]

    def start(self, state: Fields, rng: np.random.Generator) -> None:
        """Set the fields at tick 0, with a different guess in each member. They begin as zeros."""
        raise NotImplementedError("the model needs a method start(self, state, rng)")

    def tick(self, state: Fields, rng: np.random.Generator) -> None:
        """Advance every member by one tick, in place. All randomness must come from `rng`."""
        raise NotImplementedError("the model needs a method tick(self, state, rng)")

    @cached_property
    def schema(self) -> Schema:
        return Schema(*self.fields)

    @property
    def slots(self) -> int:
        return self.agents

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        state = State.empty(self.schema, self.slots, members, key)
        state.ids[:] = np.arange(self.slots)
        with blaming("The model's start"):
            self.start(Fields(state, 0), generator(key, "start"))
        refuse_non_finite(state)
        return state

    def step(self, state: State, until: float, threads: int = 1) -> int:
        ticks = range(int(state.time), int(until))
        with blaming("The model's tick"):
            for tick in ticks:
                self.tick(Fields(state, tick), generator(state.key, tick))
        state.time = until
        refuse_non_finite(state)
        return len(ticks) * len(state.ids) * state.members


def refuse_non_finite(state: State) -> None:
    if not (np.isfinite(state.agents).all() and np.isfinite(state.shared).all()):
        name = next(name for name in state.schema.fields if not np.isfinite(state[name]).all())
        raise InputError(f"The model's field {name} holds NaN or infinity by tick {state.time:g}.")
