"""Problems in which the model runs freely from its start, and is read as the data were.

A stochastic or chaotic model is compared with the data through summaries, and any other reading by reading.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dust_engine.calibration.from_settings import SettingsProblem, Tunable, each
from dust_engine.calibration.problem import Cells
from dust_engine.calibration.summaries import Readings, summarise
from dust_engine.crowd import Crowd
from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.randomness import generator, stream_key
from dust_engine.scenario import Scenario
from dust_engine.sensor import Sighting
from dust_engine.state import NOBODY, State

FITTED_SHARE = 0.7  # of a series; the rest is held out
MOST_SLOTS = 5000
MOST_STEPS = 160_000  # of agents in one run, past which a twin's run is cut short
MOST_FRAMES = 1000
MOST_CROWD_FRAMES = 100  # where agents come and go, and a frame costs far more
LEAST_FRAMES = 10
REPLICATES = 12
STOCHASTIC = ("abc", "cross-entropy")

Run = Callable[[np.ndarray, int], Readings]  # of [parameter] values and a key
Summariser = Callable[[Readings], dict[str, float]]


def twin_problem(tunable: Tunable) -> SettingsProblem:
    """The data are a past run of the truth, so neither they nor the held-out run is the live page's."""
    truth, drawn = tunable.truth()
    true_settings = {f"truth.{key[6:]}": value for key, value in tunable.settings(truth).items()}
    scenario = tunable.scenario.changed(true_settings)
    world, sensor, seed = scenario.truth, scenario.sensors["sensor"], scenario.run.seed
    ticks = _ticks(scenario)
    known = scenario.model.known(world.truth(stream_key(seed, "truth")))

    def read(model: Model, key: int, sensor_key: int, ticks: np.ndarray) -> Readings:
        return _sensed(model, _start(model, key, known), scenario, sensor_key, ticks)

    def past(name: str, ticks: np.ndarray) -> Readings:
        # Agents who stay are read at the live page's own sites, which that sensor's key chooses.
        return read(world, stream_key(seed, name), stream_key(seed, "sensor"), ticks)

    data = past("past", ticks)
    if np.isnan(data.values).all():
        raise InputError("The sensor reads nothing, so there is nothing to fit to. Raise sensor.density.")
    if _same_agents(world, data):
        observed = ~np.isnan(data.values)
        run = fixed_agents(tunable, ticks, observed, sensor.noise, known)
        # Noise is keyed by the sensor and the tick alone, so the held-out run needs its own.
        exact = fixed_values(world, _start(world, stream_key(seed, "held out"), known), ticks)
        later = exact + sensor.noise * generator(seed, "held out").standard_normal(exact.shape)
        problem = series_problem(tunable, run, data.values, ticks, np.where(observed, later, np.nan), known)
    else:
        ticks = ticks[:: math.ceil(len(ticks) / MOST_CROWD_FRAMES)]

        def run(values: np.ndarray, key: int) -> Readings:
            return read(checked_model(tunable, values), key, stream_key(key, "sensor"), ticks)

        runs = [read(world, key, key + 1, ticks) for key in (stream_key(seed, name) for name in "ab")]
        problem = summaries_problem(tunable, *((run, summarise, readings) for readings in runs))
    problem.truth, problem.held_out_words = truth, problem.held_out_words or "Another run of the same truth."
    source = "drawn at random from the ranges. Set truth.NAME to choose them" if drawn else "the scenario's"
    problem.notes.append(
        f"The data are simulated: {len(ticks):,} readings by the first sensor, over {ticks[-1]:,} ticks. "
        f"The true values are hidden from the fit, and are {source}."
    )
    fitted, model = {parameter.name for parameter in tunable.parameters}, scenario.model.as_values()
    differing = [name for name, value in world.as_values().items() if value != model[name]]
    if others := ", ".join(name for name in differing if name not in fitted):
        problem.notes.append(
            f"The truth also differs in {others}, which the fit may bend other values to mimic."
        )
    return problem


def fixed_agents(
    tunable: Tunable, ticks: np.ndarray, observed: np.ndarray, noise: float, known: dict[str, Any]
) -> Run:
    """Runs of a model whose agents never change, read where [frame, slot, component] `observed` says."""

    def run(values: np.ndarray, key: int) -> Readings:
        model = checked_model(tunable, values)
        exact = fixed_values(model, _start(model, key, known), ticks)
        noisy = exact + noise * generator(key, "noise").standard_normal(exact.shape)
        return Readings(np.where(observed, noisy, np.nan))

    return run


def series_problem(
    tunable: Tunable,
    run: Run,
    data: np.ndarray,
    ticks: np.ndarray,
    another: np.ndarray | None,
    known: dict[str, Any],
) -> SettingsProblem:
    """For [frame, slot, component] readings of fixed agents. `another` run, or the end, is held out."""

    def exact(values: np.ndarray, key: int = 0) -> np.ndarray:
        model = checked_model(tunable, values)
        return fixed_values(model, _start(model, key, known), ticks)

    split, nominal = round(FITTED_SHARE * len(ticks)), tunable.nominal
    words = f"The last {len(ticks) - split:,} of the {len(ticks):,} times."
    runs = np.array([exact(nominal, key) for key in range(REPLICATES)])
    inside = np.mean([(one.low, one.high) for one in tunable.parameters], axis=1)
    if np.array_equal(runs[0], runs[1]) and np.abs(exact(inside + 1e-9) - exact(inside, 1)).max() <= (
        1e-3 * runs[0].std()
    ):
        refusals: list[str] = []
        fitting, held_out = (
            _each_reading(exact, data, ticks, frames, refusals)
            for frames in (slice(split), slice(split, None))
        )
        return SettingsProblem(
            parameters=tunable.parameters, fitting=fitting, held_out=held_out, held_out_words=words,
            tunable=tunable, refusals=refusals,
        )  # fmt: skip

    # Where every run follows one pattern, such as a week's, it is the departures from it that tell.
    usual = runs.mean(axis=0)
    usual *= usual.var(axis=0).sum() > 0.3 * runs.var(axis=1).mean(axis=0).sum()
    read = ~np.isnan(data).all(axis=(0, 2))

    def of(frames: slice) -> Summariser:
        return lambda readings: summarise(Readings((readings.values - usual)[frames][:, read]), alone=True)

    if another is not None:
        return summaries_problem(tunable, *((run, of(slice(None)), Readings(one)) for one in (data, another)))
    parts = ((run, of(frames), Readings(data)) for frames in (slice(split), slice(split, None)))
    problem = summaries_problem(tunable, *parts)
    problem.held_out_words = words
    return problem


def summaries_problem(tunable: Tunable, *parts: tuple[Run, Summariser, Readings]) -> SettingsProblem:
    """From how to simulate, how to summarise, and the data: first for fitting, and then held out."""
    refusals: list[str] = []
    fitting, held_out = (_summary_cells(tunable, *part, refusals) for part in parts)
    if np.isfinite(fitting.observed).sum() < 3:
        raise InputError("There are too few readings to calibrate against.")
    return SettingsProblem(
        parameters=tunable.parameters, fitting=fitting, tunable=tunable, refusals=refusals,
        methods=STOCHASTIC, held_out=held_out if np.isfinite(held_out.observed).any() else None,
    )  # fmt: skip


def checked_model(tunable: Tunable, values: np.ndarray) -> Model:
    model = tunable.model(values)
    model.check()
    return model


def fixed_values(model: Model, state: State, ticks: np.ndarray) -> np.ndarray:
    """[frame, slot, component]"""
    fields = np.empty((len(ticks), *state.agents.shape[:2]))
    for frame, tick in enumerate(ticks.tolist()):
        if tick > state.time:
            model.step(state, tick)
        fields[frame] = state.agents[:, :, 0]
    return fields[:, model.quantity_fields].transpose(0, 2, 1)


def _summary_cells(
    tunable: Tunable, run: Run, summariser: Summariser, data: Readings, refusals: list[str]
) -> Cells:
    """A prediction is one run, with the same chances for every set."""
    summaries = summariser(data)
    simulate = each(
        lambda values, key: np.array(list(summariser(run(values, int(key))).values())),
        len(summaries),
        refusals,
    )
    key = stream_key(tunable.scenario.run.seed, "common")
    usual = simulate(np.tile(tunable.nominal, (REPLICATES, 1)), key + np.arange(REPLICATES))
    if refusals:
        raise InputError(refusals[0])
    scales = usual.std(axis=0, ddof=1)
    # A summary that chance does not move has no scale to be judged on.
    observed = np.where(scales > 1e-9 * np.abs(usual[0]), list(summaries.values()), np.nan)
    return Cells(
        observed, lambda sets: simulate(sets, np.full(len(sets), key)), list(summaries), simulate=simulate,
        scales=scales,
    )  # fmt: skip


def _each_reading(
    exact: Callable[[np.ndarray], np.ndarray],
    data: np.ndarray,
    ticks: np.ndarray,
    frames: slice,
    refusals: list[str],
) -> Cells:
    """Each agent's each quantity has an error term of its own, over time."""
    frame, slot, component = np.indices(data.shape)[:, frames].reshape(3, -1)
    return Cells(
        data[frames].ravel(),
        each(lambda values: exact(values)[frames].ravel(), len(frame), refusals),
        [f"agent {agent + 1} at tick {tick}" for agent, tick in zip(slot, ticks[frame], strict=True)],
        ((ticks[frame] - ticks.mean()) / ticks.std())[:, None],
        slot * data.shape[2] + component,
    )


def _ticks(scenario: Scenario) -> np.ndarray:
    slots, interval = scenario.truth.slots, scenario.sensors["sensor"].interval
    if slots > MOST_SLOTS:
        raise InputError(
            f"Calibration runs the model about a thousand times, and room for {slots:,} agents is past its "
            f"limit of {MOST_SLOTS:,}. Calibrate on a smaller scene."
        )
    frames = min(
        scenario.run.ticks // interval, max(MOST_STEPS // max(slots, 1) // interval, 30), MOST_FRAMES
    )
    if frames < LEAST_FRAMES:
        raise InputError(
            f"Calibration needs readings at {LEAST_FRAMES} times or more, and this run has {frames}. "
            "Raise run.ticks or lower sensor.interval."
        )
    return interval * np.arange(1, frames + 1)


def _start(model: Model, key: int, known: dict[str, Any]) -> State:
    """A model with `truth_like` can make another day in the same place, such as on the same bus route."""
    return model.truth_like(key, known) if hasattr(model, "truth_like") else model.truth(key)


def _sensed(model: Model, state: State, scenario: Scenario, key: int, ticks: np.ndarray) -> Readings:
    sensor, frames = scenario.sensors["sensor"], []
    ids = np.full((len(ticks), len(state.ids)), NOBODY)
    for frame, tick in enumerate(ticks.tolist()):
        model.step(state, tick)
        frames.append(sensor.observe(model, state, key))
        ids[frame] = state.ids
    named = isinstance(frames[0], Sighting)
    places = len(state.ids) if named else max(map(len, frames))
    values = np.full((len(ticks), max(places, 1), frames[0].values.shape[1]), np.nan)
    for row, observation in zip(values, frames, strict=True):
        row[observation.slots if isinstance(observation, Sighting) else slice(len(observation))] = (
            observation.values
        )
    return Readings(values, ids if named and places else None)


def _same_agents(model: Model, data: Readings) -> bool:
    if isinstance(model, Crowd) or data.ids is None:
        return False
    read = np.isnan(data.values)
    return bool((data.ids == data.ids[0]).all() and (read == read[0]).all())
