"""Saves a run: its scenario, its scores by time and its estimates."""

import csv
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from dust_engine.clock import Clock
from dust_engine.data.wording import as_text
from dust_engine.errors import InputError
from dust_engine.estimates import Estimate, estimate
from dust_engine.experiment import Experiment
from dust_engine.model import Model
from dust_engine.moment import Moment
from dust_engine.replay import Replay
from dust_engine.scores import Judge

FILES = ("scenario.toml", "errors.csv", "estimates.csv")


def save_run(
    experiment: Experiment, moments: Iterable[Moment], folder: Path, keep: Iterable[Path] = ()
) -> None:
    """Write as the run goes. Earlier results stand until the new ones are whole; inputs always do."""
    inputs = {path.resolve() for path in (*experiment.scenario.files, *keep)}
    for name in FILES:
        if (folder / name).resolve() in inputs:
            raise InputError(
                f"Saving to {folder} would overwrite {name}, an input of this run. Choose another --out."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as draft:
            _write(experiment, moments, Path(draft))
            for name in FILES:
                Path(draft, name).replace(folder / name)
    except OSError as error:
        raise InputError(f"Cannot save to {folder}: {os.strerror(error.errno or 0)}.") from error


def clock_of(experiment: Experiment) -> Clock:
    """What spells the `clock` of this run's moments."""
    return experiment.source.recording.clock if isinstance(experiment.source, Replay) else Clock()


class _Unread(Judge):
    """Keeps the forecast for agents with no row, which the update is about to overwrite."""

    def __init__(self, model: Model) -> None:
        self.model, self.scores = model, {}
        self.forecast: tuple[np.ndarray, Estimate] | None = None

    def before_update(self, moment: Moment) -> None:
        unread = self.model.present(moment.ensemble)[:, 0].copy()
        for cases in filter(None, (moment.actual, moment.newcomers)):
            unread[cases.slots] = False
        slots = unread.nonzero()[0]
        self.forecast = (slots, estimate(self.model, moment.ensemble, slots)) if len(slots) else None


def columns(experiment: Experiment) -> tuple[list[str], list[str]]:
    """The headings of the errors and of the estimates."""
    scores, quantities = experiment.described_scores(), experiment.model.quantities
    return (
        ["time", *(name.removeprefix("error.") for name in scores)],
        ["time", "id", "stage", *quantities, *(f"{name}_sd" for name in quantities)],
    )


def rows_by_moment(
    experiment: Experiment, moments: Iterable[Moment]
) -> Iterator[tuple[Moment, tuple, list[tuple]]]:
    """Each moment, with its row of errors and its rows of estimates."""
    scores, permanent = list(experiment.described_scores()), experiment.model.permanent
    unread = _Unread(experiment.model)
    if permanent:
        experiment.judges.append(unread)
    for moment in moments:
        errors = (clock_of(experiment).written(moment.clock), *map(moment.score, scores))
        estimated = moment.updates or permanent
        yield moment, errors, estimate_rows(experiment, moment, unread.forecast) if estimated else []


def _write(experiment: Experiment, moments: Iterable[Moment], folder: Path) -> None:
    with (
        (folder / "errors.csv").open("w", newline="", encoding="utf-8") as errors_file,
        (folder / "estimates.csv").open("w", newline="", encoding="utf-8") as estimates_file,
    ):
        errors, estimates = csv.writer(errors_file), csv.writer(estimates_file)
        for writer, headings in zip((errors, estimates), columns(experiment), strict=True):
            writer.writerow(headings)
        for _, scores, rows in rows_by_moment(experiment, moments):
            errors.writerow(scores)
            estimates.writerows((time, as_text(label), *rest) for time, label, *rest in rows)
    (folder / "scenario.toml").write_text(experiment.scenario.to_toml(), encoding="utf-8")


def estimate_rows(
    experiment: Experiment, moment: Moment, unread: tuple[np.ndarray, Estimate] | None = None
) -> list[tuple]:
    """(time, id, stage, quantities…, spreads…), in the data's own ids, times and coordinates."""
    slots, model = moment.actual.slots, experiment.model
    parts = [("forecast", slots, moment.forecast[:2]), ("analysis", slots, moment.analysis[:2])]
    if unread:
        parts.insert(1, ("forecast", *unread))
        parts.append(("analysis", unread[0], estimate(model, moment.ensemble, unread[0])))
    if moment.newcomers:
        first_seen = moment.newcomers.slots
        parts.append(("analysis", first_seen, estimate(model, moment.ensemble, first_seen)))
    rows: list[tuple] = []
    time = clock_of(experiment).written(moment.clock)
    for stage, some, (mean, spread) in parts:
        labels = experiment.source.label(moment.ensemble.ids[some]).tolist()
        numbers = np.hstack([mean + model.origin, spread]).round(5).tolist()
        rows += [(time, label, stage, *row) for label, row in zip(labels, numbers, strict=True)]
    return rows
