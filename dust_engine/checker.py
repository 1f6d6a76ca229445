"""Tells a model's author what breaks the contract that filters rely on, by running a small ensemble."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dust_engine.blame import blaming
from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.parts import load_built_in, own_presets
from dust_engine.randomness import generator
from dust_engine.run_settings import RunSettings, check_size
from dust_engine.simple import SimpleModel, refuse_non_finite
from dust_engine.state import Field, State

FEW_TICKS = 6
MOST_TICKS = 400  # of the run that looks for values out of bounds
MOST_AGENT_TICKS = 200_000  # likewise, so that a large model still loads quickly
FEWEST_PROBES, MOST_PROBES = 64, 1024
CERTAIN = 6.5  # standard deviations: chance gives this once in ten billion tries


@dataclass
class Report:
    passed: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # these stop the model from loading
    cautions: list[str] = field(default_factory=list)


def check_class(name: str, model_class: Any) -> Report:
    report = Report()
    try:
        with blaming("The model"), np.errstate(all="ignore"):
            model, ticks = _opened(name, model_class)
            trial = _Trial(model, ticks)
    except InputError as fault:
        return Report(faults=[str(fault)])
    report.passed.append("Its fields, presets and shapes are sound.")
    checks: list[tuple[Callable[[], str | None], str, list[str]]] = [
        (trial.values, "Values stay finite and within their bounds.", report.faults),
        (trial.repeats, "A step can be repeated, in one batch or tick by tick.", report.faults),
        (trial.keeps_members_apart, "Members do not affect each other.", report.faults),
        (trial.draws_apart, "Each member draws its own noise.", report.faults),
        (trial.spreads, "Members differ, so a filter has something to choose from.", report.cautions),
        (trial.bears_nudges, "It runs on from a state that a filter has moved.", report.cautions),
    ]
    for check, success, findings in checks:
        try:
            with blaming("The model"), np.errstate(all="ignore"):
                finding = check()
        except InputError as fault:
            finding = str(fault)
        (findings if finding else report.passed).append(finding or success)
        if report.faults:  # each check relies on those before it
            break
    return report


def _opened(name: str, model_class: Any) -> tuple[Model, int]:
    """The model as its own preset has it, and that run's length. Every scene's keys are checked."""
    opened = []
    for text in own_presets(name, model_class).values():
        document = tomllib.loads(text)
        values = {key: value for key, value in document["model"].items() if key != "name"}
        model_class.from_values("truth", values | document.get("truth", {}))
        parts = [
            load_built_in(kind, document[kind].pop("name")).from_values(kind, document[kind])
            for kind in ("filter", "sensor")
        ]
        run = RunSettings.from_values("run", document["run"])
        opened.append((model_class.from_values("model", values), run.ticks, *parts))
    model = opened[0][0]
    if isinstance(model, SimpleModel):
        if not isinstance(model.fields, tuple | list) or not all(
            isinstance(one, Field) for one in model.fields
        ):
            raise InputError('fields must be a tuple of Field, such as (Field("x"),).')
        names = [one.name for one in model.fields]
        for taken in {"tick", "shape"} & set(names) | {one for one in names if names.count(one) > 1}:
            raise InputError(f"The field name {taken} is taken. Choose another.")
    quantities = getattr(model, "quantities", None)
    readable = [one.name for one in model.schema.per_agent if not one.label]
    if isinstance(quantities, str) or not quantities or not set(quantities) <= set(readable):
        raise InputError(
            f"quantities must be a tuple of the fields that sensors read, not {quantities!r}. "
            f"Fields that are neither shared nor labels: {', '.join(readable) or 'none'}."
        )
    if not isinstance(model.slots, int | np.integer) or model.slots < 1:
        raise InputError(f"The number of agents must be a whole number above 0, not {model.slots!r}.")
    for scene, _, its_filter, sensor in opened:
        scene.check()
        sensor.check(scene)
        its_filter.check(scene, [sensor])
    return model, opened[0][1]


class _Trial:
    def __init__(self, model: Model, ticks: int) -> None:
        self.model = model
        self.ticks = max(min(ticks, MOST_TICKS, MOST_AGENT_TICKS // model.slots), FEW_TICKS)
        # With as many members as agents, an array on the wrong axis would pass.
        self.members = 7 if model.slots != 7 else 11
        self.probes = min(max(10_000 // model.slots, FEWEST_PROBES), MOST_PROBES)
        check_size(model.slots, 2 * self.probes)
        self.truth = model.truth(1)
        self.known = model.known(self.truth)
        self.first = self._prior()
        self.last = self.first  # until `values` has run it on
        for state, members in (self.truth, 1), (self.first, self.members):
            self._check_shapes(state, members)
            self._check_shapes(self._stepped(state, 1), members)

    def values(self) -> str | None:
        self.last = state = self.first.copy()
        for tick in range(self.ticks + 1):
            if tick:
                self.model.step(state, tick)
            refuse_non_finite(state)
            for one in state.schema.bounded:
                low, high = state[one.name].min(), state[one.name].max()
                if low < one.low or high > one.high:
                    return (
                        f"{one.name} is {low if low < one.low else high:.4g} at tick {tick}, outside its "
                        f"bounds of {one.low:g} to {one.high:g}. Clip it, or widen the bounds."
                    )
        for one in state.schema.shared:
            if one.parameter and not np.array_equal(state[one.name], self.first[one.name]):
                return (
                    f"{one.name} is declared a parameter, which only a filter may move, but a step moved it."
                )
        return None

    def repeats(self) -> str | None:
        advice = (
            "Draw only from the random stream that the model is given, never np.random or the clock, and "
            "keep all that changes in fields, never on self or in a global."
        )
        if name := _differing(self.first, self._prior()):
            return f"Two starts from one seed gave different values of {name}. {advice}"
        whole = self._stepped(self.first, FEW_TICKS)
        self._stepped(self.truth, 1)  # as in a run, where the truth's steps come in between
        if name := _differing(whole, self._stepped(self.first, FEW_TICKS)):
            return f"Two steps from one state gave different values of {name}. {advice}"
        state = self.first
        for _ in range(FEW_TICKS):
            state = self._stepped(state, 1)
        if name := _differing(whole, state):
            return (
                f"One step of {FEW_TICKS} ticks and {FEW_TICKS} steps of one tick gave different values of "
                f"{name}. Key the noise by state.key and the tick."
            )
        if name := _differing(whole, self._stepped(self.first, FEW_TICKS, threads=2)):
            return f"One thread and two gave different values of {name}."
        return None

    def keeps_members_apart(self) -> str | None:
        """Copies of one member run in two kinds of company, and should not lean either way.

        Equality would be too much to ask: how many random numbers a Poisson draw uses up depends on its mean.
        """
        for start in self.first, self.last:
            runs = []
            order = np.argsort(start.agents.sum(axis=(0, 1)))
            for company in order[0], order[-1]:
                state = start.copy()
                state.keep_members(np.tile([order[len(order) // 2], company], self.probes))
                runs.append(state)
            for _ in range(FEW_TICKS):
                runs = [self._stepped(state, 1) for state in runs]
                for name in start.schema.fields:
                    one, other = (state[name][..., ::2] for state in runs)
                    signs = np.sign(one - other) * ~np.isclose(one, other, rtol=1e-9, atol=0)
                    if (signs.sum(axis=-1) ** 2 > CERTAIN**2 * np.abs(signs).sum(axis=-1)).any():
                        return (
                            f"{name} in one member depends on the other members. Members are the last axis: "
                            "give sum, mean, max, roll and the like axis=0."
                        )
        return None

    def draws_apart(self) -> str | None:
        state = self.first.copy()
        state.keep_members(np.zeros(FEWEST_PROBES, np.int64))
        runs = []
        for state.key in 1, 2:
            runs.append(self._stepped(state, FEW_TICKS))
        for name in state.schema.fields:
            if (
                not any(np.ptp(run[name], axis=-1).any() for run in runs)
                and (runs[0][name] != runs[1][name]).any()
            ):
                return (
                    f"Every member gets the same noise in {name}, so copies would never part. "
                    "Give each draw a size that ends with the number of members."
                )
        return None

    def spreads(self) -> str | None:
        if any(np.ptp(state.agents, axis=-1).any() for state in (self.first, self.last)):
            return None
        return "All members are alike, so data can change nothing. Draw the start, or add noise to each tick."

    def bears_nudges(self) -> str | None:
        state, rng = self.last.copy(), generator("nudge")
        numbers = state.continuous_numbers()
        state.set_continuous_numbers(
            numbers + 2 * numbers.std(axis=1, keepdims=True) * rng.standard_normal(numbers.shape)
        )
        try:
            with blaming("The model"):
                self.model.repair(state)
                refuse_non_finite(self._stepped(state, FEW_TICKS))
        except InputError as fault:
            return (
                f"After a nudge such as a filter gives: {fault} Give fields their low and high, mark whole "
                "numbers as labels, or write a repair."
            )
        return None

    def _prior(self) -> State:
        return self.model.prior(self.members, 2, self.known)

    def _stepped(self, state: State, ticks: int, threads: int = 1) -> State:
        state, until = state.copy(), state.time + ticks
        if not isinstance(self.model.step(state, until, threads), int | np.integer):
            raise InputError("step must return the number of agent steps that it took.")
        if state.time != until:
            raise InputError("step must set state.time to `until`.")
        return state

    def _check_shapes(self, state: State, members: int) -> None:
        schema, slots = self.model.schema, self.model.slots
        wanted = {"agents": (len(schema.per_agent), slots, members), "shared": (len(schema.shared), members)}
        for name, shape in (wanted | {"ids": (slots,)}).items():
            if (found := getattr(state, name).shape) != shape:
                raise InputError(f"state.{name} has the shape {found}, where {shape} is needed.")
        places = self.model.locate(state)
        if places is not None and (np.ndim(places) != 2 or len(places) != slots):
            raise InputError(f"locate must return [agent, axis] places, not the shape {np.shape(places)}.")


def _differing(one: State, other: State) -> str | None:
    return next((name for name in one.schema.fields if not np.array_equal(one[name], other[name])), None)
