"""What a sensor is, and the observations that it hands to a filter."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

from dust_engine.model import Model
from dust_engine.randomness import in_share, normals
from dust_engine.settings import Settings, integer, number
from dust_engine.state import State

if TYPE_CHECKING:
    from dust_engine.scores import Judge

# A likelihood needs some width, so filters treat a perfect reading as this good.
LEAST_NOISE = 1e-4
# A sensor that guesses who is who keeps this in `State.memory`: [slot] the last id that another sensor named.
NAMED = "named"


@dataclass
class Observation:
    """Readings made at one moment, with the means to predict them. Missing ones are left out, alone.

    Every array field runs over readings on its first axis.
    """

    values: np.ndarray  # [reading, component]
    noise: np.ndarray  # [reading] standard deviation of each component

    def __post_init__(self) -> None:
        self.noise = np.maximum(self.noise, LEAST_NOISE)
        if not np.isfinite(self.values).all():
            usable = np.isfinite(self.values).all(axis=1)
            for field in fields(self):
                if isinstance(column := getattr(self, field.name), np.ndarray):
                    setattr(self, field.name, column[usable])

    def __len__(self) -> int:
        return len(self.values)

    def interpreted(self, model: Model, state: State) -> Observation:
        """These readings in the light of a forecast, which may be needed to say who is who."""
        return self

    def predict(self, model: Model, state: State) -> np.ndarray:
        """[reading, component, member] what each member would have given, without noise."""
        raise NotImplementedError

    def footprints(self) -> tuple[np.ndarray, np.ndarray] | None:
        """[reading, axis] centres and [reading] radii, for readings that are of a place and not an agent."""
        return None

    def agent_log_likelihoods(self, model: Model, state: State) -> tuple[np.ndarray, np.ndarray]:
        """For readings of many agents at once: [agent] slots and [agent, member] log likelihoods.

        Each takes the other agents to be as the ensemble has them.
        """
        raise NotImplementedError

    def log_likelihood(self, predicted: np.ndarray) -> np.ndarray:
        """[reading, member], up to a constant for each reading."""
        misses = (predicted - self.values[:, :, None]) / self.noise[:, None, None]
        return -0.5 * np.einsum("rcm,rcm->rm", misses, misses)


@dataclass
class Sighting(Observation):
    """Readings of the model's quantities, each of one known agent."""

    slots: np.ndarray  # [reading], all different

    def interpreted(self, model: Model, state: State) -> Sighting:
        if (named := state.memory.get(NAMED)) is not None:
            named[self.slots] = state.ids[self.slots]
        return self

    def predict(self, model: Model, state: State) -> np.ndarray:
        return state.agents[model.quantity_fields, self.slots[:, None]]


class Sensor(Settings):
    __abstract = True

    density = number(
        1, 0, 1, "Share of the agents tracked, or of the floor or sites covered.",
        label="Observation density", live=True, slider=(0, 1, 0.05),
    )  # fmt: skip
    noise = number(
        1, 0, 1e6, "Standard deviation of a reading. With a file, the error that it is taken to have.",
        label="Noise", live=True, slider=(0, 5, 0.1),
    )  # fmt: skip
    interval = integer(
        5, 1, 1_000_000, "Ticks between observations in a twin.", "ticks",
        label="Interval", live=True, slider=(1, 100, 1),
    )  # fmt: skip

    def check(self, model: Model) -> None:
        """Refuse a model that this sensor cannot observe, with the reason."""

    def names_agents(self, model: Model) -> bool:
        """Whether its observations are sightings as they come, as the rows of a file are."""
        return True

    def identifies(self, model: Model) -> bool:
        """Whether its observations are sightings once interpreted."""
        return True

    def observe(self, model: Model, truth: State, key: int) -> Observation:
        """Read a truth. Draws are keyed by `key` and the tick, so no other setting changes them."""
        raise NotImplementedError

    def chosen(self, ids: np.ndarray, key: int) -> np.ndarray:
        """Which of these agents are read."""
        return in_share(key, ids, self.density)

    def judges(self, model: Model, leads: bool) -> list[Judge]:
        """Scores that suit this kind of data. If it `leads`, no sensor names agents, and these stand in."""
        return []

    def sight(self, model: Model, truth: State, slots: np.ndarray, key: int, scale: float = 1) -> Sighting:
        """Noisy readings of these agents."""
        exact = truth.agents[model.quantity_fields, slots[:, None], 0]
        errors = normals(key, int(truth.time), truth.ids[slots], exact.shape[1])
        return Sighting(scale * exact + self.noise * errors, np.full(len(slots), self.noise), slots)
