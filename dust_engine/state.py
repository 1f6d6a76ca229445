"""What an ensemble is made of: named arrays over agents and members."""

import copy
import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

NOBODY = -1


@dataclass(frozen=True)
class Field:
    """One hidden number, held by every member."""

    name: str
    unit: str = ""
    shared: bool = False  # one value for the whole member, not one per agent
    label: bool = False  # filters may copy it, but never average or nudge it
    parameter: bool = False  # the model does not move it; only a filter does
    low: float = -math.inf
    high: float = math.inf


class Schema:
    """Where each field sits in a state's two arrays."""

    def __init__(self, *fields: Field) -> None:
        self.per_agent = tuple(one for one in fields if not one.shared)
        self.shared = tuple(one for one in fields if one.shared)
        self.index = {one.name: i for part in (self.per_agent, self.shared) for i, one in enumerate(part)}
        self.fields = {one.name: one for one in fields}
        self.has_labels = any(one.label for one in fields)
        self.bounded = tuple(one for one in fields if one.low > -math.inf or one.high < math.inf)
        self.continuous = np.array([i for i, one in enumerate(self.per_agent) if not one.label], np.int64)
        self.continuous_shared = np.array([i for i, one in enumerate(self.shared) if not one.label], np.int64)


@dataclass
class State:
    """An ensemble at one moment. A truth is an ensemble of one.

    Agents live in slots, which are reused as they come and go. Members are the last axis, so that
    kernels can hold several of them in one vector register.
    """

    schema: Schema
    agents: np.ndarray  # [field, slot, member]
    shared: np.ndarray  # [field, member]
    ids: np.ndarray  # [slot] who is in each slot, or NOBODY
    key: int  # names the random stream that steps this state
    time: float = 0.0  # in ticks; only a replay stops between two
    log_weights: np.ndarray | None = None  # [member], normalised; None while all are equal
    memory: dict[str, Any] = field(default_factory=dict)  # what a model or filter has learnt, by owner

    @classmethod
    def empty(cls, schema: Schema, slots: int, members: int, key: int, dtype: type = np.float64) -> State:
        agents: np.ndarray = np.zeros((len(schema.per_agent), slots, members), dtype)
        shared = np.zeros((len(schema.shared), members))
        return cls(schema, agents, shared, np.full(slots, NOBODY), key)

    @property
    def members(self) -> int:
        return self.agents.shape[2]

    @property
    def weights(self) -> np.ndarray:
        if self.log_weights is None:
            return _equal_weights(self.members)
        return np.exp(self.log_weights)

    def __getitem__(self, name: str) -> np.ndarray:
        """A view of one field: [slot, member], or [member] if it is shared."""
        return (self.shared if self.schema.fields[name].shared else self.agents)[self.schema.index[name]]

    def copy(self) -> State:
        arrays = {"agents": self.agents.copy(), "shared": self.shared.copy(), "ids": self.ids.copy()}
        return replace(self, memory=copy.deepcopy(self.memory), **arrays)  # type: ignore[arg-type]

    def keep_members(self, parents: np.ndarray) -> None:
        """Replace the members by copies of `parents`, every field together, and reset the weights."""
        self.agents = np.take(self.agents, parents, axis=2)
        self.shared = np.take(self.shared, parents, axis=1)
        self.log_weights = None

    def continuous_numbers(self) -> np.ndarray:
        """[number, member] a copy of all that a filter may nudge: per-agent fields, then shared ones."""
        per_agent = self.agents.take(self.schema.continuous, 0).reshape(-1, self.members)
        if not len(self.schema.continuous_shared):
            return per_agent
        return np.concatenate([per_agent, self.shared[self.schema.continuous_shared]])

    def set_continuous_numbers(self, numbers: np.ndarray) -> None:
        shape = (len(self.schema.continuous), *self.agents.shape[1:])
        self.agents[self.schema.continuous] = numbers[: shape[0] * shape[1]].reshape(shape)
        if len(self.schema.continuous_shared):
            self.shared[self.schema.continuous_shared] = numbers[shape[0] * shape[1] :]

    def add_slots(self, count: int) -> None:
        self.agents = np.pad(self.agents, ((0, 0), (0, count), (0, 0)))
        self.ids = np.pad(self.ids, (0, count), constant_values=NOBODY)


@lru_cache(maxsize=8)
def _equal_weights(members: int) -> np.ndarray:
    """Shared between states, so never write to it."""
    return np.full(members, 1 / members)
