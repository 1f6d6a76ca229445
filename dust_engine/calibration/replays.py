"""Problems from a file that the model can replay. The later rows are held out."""

from functools import partial

import numpy as np

from dust_engine.calibration.free_runs import FITTED_SHARE, Run, summaries_problem
from dust_engine.calibration.from_settings import Ranges, SettingsProblem, Tunable, each
from dust_engine.calibration.problem import Baseline, Cells
from dust_engine.calibration.summaries import Readings, summarise
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.randomness import generator
from dust_engine.recording import Recording
from dust_engine.scenario import Scenario
from dust_engine.scores import LatestReadings

WINDOWS, FRAMES, TICKS_APART = 16, 5, 5
MOST_AT_ONCE = 500  # agents in a window
FORECAST_FRAMES = 1000  # of a file's first, since each candidate replays them
FORECAST_MEMBERS = 50


def replay_problem(scenario: Scenario, named: Ranges) -> SettingsProblem:
    recording = scenario.model.read(scenario.files, scenario.data)
    if recording.anonymous or recording.feed:
        raise InputError("Calibration needs a whole file, whose rows say who is who.")
    fitted = scenario.model.fitted_to(recording)
    if getattr(scenario.model, "learns_from_replay", False):
        problem = _forecasts(Tunable(scenario, named, ("model", "sensor", "filter")), recording)
    else:
        problem = _short_runs(Tunable(scenario, named), recording, fitted.tick_length)
    problem.notes += recording.report
    return problem


def _short_runs(tunable: Tunable, recording: Recording, tick: float) -> SettingsProblem:
    """Start everyone where they were seen, run for a few readings, and compare how far they move."""
    times, noise = recording.times, tunable.scenario.sensors["sensor"].noise
    order = np.lexsort((times, recording.ids))
    again = np.diff(times[order])[np.diff(recording.ids[order]) == 0]
    if not len(again):
        raise InputError("No one is seen twice in this file, so it says nothing of how they move.")
    apart = max(TICKS_APART, round(np.median(again) / tick))
    offsets, split = apart * tick * np.arange(FRAMES), times[int(FITTED_SHARE * (len(times) - 1))]

    def part(first: float, last: float) -> tuple[Run, partial, Readings]:
        rows = times[(times >= first) & (times <= last - offsets[-1])]
        starts = np.unique(rows[np.linspace(0, len(rows) - 1, WINDOWS).astype(int)]) if len(rows) else rows
        windows = [_positions(recording, start + offsets, last) for start in starts]
        data = np.concatenate([np.empty((FRAMES, 0, recording.values.shape[1])), *windows], axis=1)

        def run(values: np.ndarray, key: int) -> Readings:
            model, rng = tunable.model(values).fitted_to(recording), generator(key)
            simulated, done = np.full(data.shape, np.nan), 0
            for number, window in enumerate(windows):
                state, slots = model.prior(1, key + number, {}), np.arange(window.shape[1])
                state.add_slots(len(slots))
                state.ids[slots] = slots
                model.admit(state, slots, window[0] - model.origin, 0, rng)
                for frame in range(FRAMES):
                    model.step(state, frame * apart)
                    here = model.present_slots(state)
                    simulated[frame, done + here] = state.agents[model.quantity_fields, here[:, None], 0]
                done += len(slots)
            return Readings(simulated + 0 * data + noise * rng.standard_normal(data.shape))

        return run, partial(summarise, levels=False), Readings(data)

    problem = summaries_problem(tunable, part(times[0], split), part(np.nextafter(split, np.inf), times[-1]))
    problem.held_out_words = f"The last {1 - FITTED_SHARE:.0%} of the rows."
    problem.notes.append(
        f"The model was started from the file at up to {WINDOWS} times, and its moves over the next "
        f"{offsets[-1]:g} {tunable.scenario.model.time_unit} were compared with the real ones. "
        f"Readings are taken to have an error of {noise:g} (sensor.noise)."
    )
    return problem


def _positions(recording: Recording, wanted: np.ndarray, last: float) -> np.ndarray:
    """[time, agent, quantity] of those there at the first time, interpolated across short gaps."""
    gap = wanted[1] - wanted[0]
    near = slice(*recording.times.searchsorted((wanted[0] - gap, min(wanted[-1] + gap, last)), "right"))
    times, ids, values = recording.times[near], recording.ids[near], recording.values[near]
    tracks = []
    for agent in np.unique(ids[times <= wanted[0]])[:MOST_AT_ONCE]:
        own = times[ids == agent]
        track = np.array([np.interp(wanted, own, one, np.nan, np.nan) for one in values[ids == agent].T]).T
        track[np.abs(own[:, None] - wanted).min(axis=0) > gap / 2] = np.nan
        tracks += [] if np.isnan(track[0, 0]) else [track]
    return np.stack(tracks, axis=1)


def _forecasts(tunable: Tunable, recording: Recording) -> SettingsProblem:
    """For a model that learns as it goes, and so has no free run: the filter's error at each next row."""
    scenario, times = tunable.scenario, np.unique(recording.times)[:FORECAST_FRAMES]
    split, members = (
        times[int(FITTED_SHARE * (len(times) - 1))],
        min(scenario.filter.members, FORECAST_MEMBERS),
    )

    def replay(values: np.ndarray, first: float, last: float, plainly: bool = False) -> np.ndarray:
        """The forecasts of rows after `first`; or, `plainly`, those rows and the ones before them."""
        experiment = Experiment(
            scenario.changed(tunable.settings(values) | {"filter.members": members}), recording
        )
        experiment.judges.clear()
        latest, found = LatestReadings(recording.values.shape[1]), []
        for moment in experiment:
            if moment.clock > last + 1e-6:
                break
            slots, actual = moment.actual
            if moment.clock > first + 1e-6 and len(slots):
                found.append([actual, latest.values[slots]] if plainly else [moment.forecast.mean])
            for cases in (moment.actual, moment.newcomers) if plainly else ():
                assert cases
                latest.record(moment.ensemble.ids, *cases)
        if not found:
            raise InputError("There are too few rows to fit to some and hold out the rest.")
        return np.concatenate(found, axis=1).reshape(len(found[0]), -1)

    refusals: list[str] = []
    cells, before = [], []
    for first, last in (-np.inf, split), (split, times[-1]):
        observed, same_as_last_time = replay(tunable.nominal, first, last, plainly=True)
        predict = each(partial(replay, first=first, last=last), len(observed), refusals)
        cells.append(Cells(observed, predict, scales=np.ones(len(observed))))
        before.append(same_as_last_time)
    rows = int(recording.times.searchsorted(times[-1], "right"))
    plain = Baseline("Same as last time", *before)
    return SettingsProblem(
        parameters=tunable.parameters, fitting=cells[0], held_out=cells[1], tunable=tunable,
        refusals=refusals, held_out_words=f"The last {1 - FITTED_SHARE:.0%} of the times used.",
        methods=("cross-entropy",), baseline_name=plain.name, plain=plain,
        notes=[
            "This model learns from the file as it goes, so the fit lowers the error of the filter's "
            f"forecast of each next row, with {members} members, over the first {rows:,} of "
            f"{len(recording.times):,} rows."
        ],
    )  # fmt: skip
