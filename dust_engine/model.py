"""What the loop, the sensors and the filters may ask of a model."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from dust_engine.errors import InputError
from dust_engine.recording import DataSettings, Recording
from dust_engine.settings import Settings
from dust_engine.state import NOBODY, Schema, State

if TYPE_CHECKING:
    from dust_engine.scores import Judge
    from dust_engine.sensor import Observation


class Model(Settings):
    """A model needs `quantities`, `schema`, `slots`, `prior` and `step`. The rest has defaults.

    A model holds settings only. All that changes lives in the `State`, so a step can be repeated from
    a copy. A setting with the hint `fixed=True` shapes the state, and `truth.*` may not override it.
    """

    __abstract = True

    quantities: ClassVar[tuple[str, ...]]  # the fields that are read and scored
    unit: ClassVar[str] = ""  # of the quantities, and so of the errors
    time_unit: ClassVar[str] = "s"
    agent_words: ClassVar[tuple[str, str]] = ("agent", "agents")
    metric: ClassVar[str] = "distance"  # the mean distance over agents; or "rmse", at each time
    reach: ClassVar[float] = 0.0  # how far from its place a reading says anything; 0 is its own agent alone
    permanent: ClassVar[bool] = False  # agents never leave, so their estimates are saved even when unread
    intermittent: ClassVar[bool] = False  # which sites report their counts is drawn afresh each time
    data_settings: ClassVar[type[DataSettings]] = DataSettings
    replay_defaults: ClassVar[Mapping[str, Any]] = {}  # settings that suit real data better than a preset's

    @property
    def schema(self) -> Schema:
        raise NotImplementedError

    @property
    def slots(self) -> int:
        """The most agents that a twin holds at once."""
        raise NotImplementedError

    @property
    def tick_length(self) -> float:
        return 1.0

    @property
    def identities(self) -> bool:
        """Whether a slot holds the same agent in every member and in the truth.

        If not, a filter may copy per-agent fields but not average them, and only the crowd is scored.
        """
        return True

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        """An ensemble at tick 0. `known` comes from `known`, and is empty in a replay."""
        raise NotImplementedError

    def step(self, state: State, until: float, threads: int = 1) -> int:
        """Advance every member in place, and count the steps of active agents.

        Noise is keyed by `state.key` and the tick, so one long step equals many short ones.
        """
        raise NotImplementedError

    def check(self) -> None:
        """Refuse settings that cannot work together."""

    def truth(self, key: int) -> State:
        return self.prior(1, key, {})

    def known(self, truth: State) -> dict[str, Any]:
        """What the scenario declares that the ensemble knows of the truth."""
        return {}

    def present(self, state: State) -> np.ndarray:
        """[slot, member] who is there to be seen and scored."""
        return np.broadcast_to((state.ids != NOBODY)[:, None], state.agents.shape[1:])

    def present_slots(self, truth: State) -> np.ndarray:
        return self.present(truth)[:, 0].nonzero()[0]

    @cached_property
    def quantity_fields(self) -> np.ndarray:
        return np.array([self.schema.index[name] for name in self.quantities])

    def locate(self, state: State) -> np.ndarray | None:
        """[slot, axis] where each agent is, for filters that localise by distance. None if nowhere."""
        return None

    def repair(self, state: State, slots: np.ndarray | None = None) -> None:
        """Mend what a filter made impossible, in these slots or in all. By default, keep to bounds."""
        for field in state.schema.bounded:
            np.clip(state[field.name], field.low, field.high, out=state[field.name])

    def settle(self, means: np.ndarray) -> bool:
        """Move [agent, quantity] means of possible members to where they are possible too, if need be."""
        return False

    def notice(self, state: State, observation: Observation, rng: np.random.Generator) -> None:
        """Learn what readings say beyond their values, such as that someone is still here."""

    def redraw(self, state: State, slots: np.ndarray, chosen: np.ndarray, rng: np.random.Generator) -> None:
        """Give the chosen [slot, member] pairs fresh guesses at what is unknown about them."""

    def judges(self, recording: Recording | None) -> list[Judge]:
        """Scores of this model's own, beside the usual ones."""
        return []

    # Replays

    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        raise InputError("This model cannot replay a file. Leave out --data.")

    def fitted_to(self, recording: Recording) -> Self:
        """This model as it must be to replay a recording. It may use the layout, never the readings."""
        return self

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a person should know of how the model was fitted to a recording."""
        return ()

    @property
    def origin(self) -> np.ndarray:
        """What to add to the quantities to get the data's coordinates."""
        return np.zeros(len(self.quantities))

    def admit(
        self, state: State, slots: np.ndarray, values: np.ndarray, noise: float, rng: np.random.Generator
    ) -> None:
        """Start agents who have just been seen for the first time."""
        scatter = noise * rng.standard_normal((*values.shape, state.members))
        state.agents[self.quantity_fields, slots[:, None]] = values[:, :, None] + scatter

    def dismiss(self, state: State, slots: np.ndarray) -> None:
        """Stop agents who have gone unseen for `data.forget`."""
