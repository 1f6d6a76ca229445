"""What was understood of some files, or why they cannot be read."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dust_app.upload.desk import PLANS, Upload
from dust_engine.data.kinds import model_for
from dust_engine.data.table import read_head
from dust_engine.data.wording import counted
from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.recording import Recording, Understood
from dust_engine.scenario import Scenario

SHOWN_LINES, SHOWN_LETTERS = 9, 160
SAMPLE_ROWS = 200_000  # for the time step and the speed
MOST_DOTS = 6000
SKETCH = np.array([600, 300])


@dataclass
class Preview:
    model: str = "station"
    scenario: Scenario | None = None  # once it is ready to play
    problem: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    columns: list[Understood] = field(default_factory=list)
    report: list[str] = field(default_factory=list)
    heads: dict[str, list[str]] = field(default_factory=dict)  # each table's first lines, by its name
    sketch: str = ""  # an SVG path
    sketch_title: str = ""


def scenario_of(uploads: Sequence[Upload], settings: Mapping[str, Any]) -> Scenario:
    plans = [upload.path for upload in uploads if upload.path.suffix in PLANS]
    tables = [upload.path for upload in uploads if upload.path not in plans]
    if not tables:
        raise InputError("That is a floor plan. Add a file of tracks to replay in it.")
    if len(plans) > 1:
        raise InputError("There are several floor plans. Keep one.")
    hall = {"model.hall": str(plans[0])} if plans else {}
    return Scenario.load(None, {**settings, **hall}, tables)


def preview_of(uploads: Sequence[Upload], settings: Mapping[str, Any]) -> Preview:
    names = {upload.path.name: upload.name for upload in uploads}

    def as_named(text: str) -> str:
        return re.sub(r"upload-\d+\.\w+", lambda stored: names.get(stored[0], stored[0]), text)

    preview = Preview(settings.get("model.name") or model_for(upload.path for upload in uploads) or "station")
    for upload in uploads[:3]:
        with suppress(InputError):
            lines = read_head(upload.path).decode(errors="ignore").splitlines()[:SHOWN_LINES]
            preview.heads[upload.name] = [line[:SHOWN_LETTERS] for line in lines]
    try:
        scenario = scenario_of(uploads, settings)
        recording = scenario.model.read(scenario.files, scenario.data)
        model = scenario.model.fitted_to(recording)
    except InputError as refusal:
        preview.problem = as_named(str(refusal)).replace("with another --data", "as another file")
        preview.problem = re.sub(r" with --data\b", "", preview.problem)
        return preview
    preview.scenario, preview.facts = scenario, _facts(model, recording)
    preview.columns = [column._replace(file=as_named(column.file)) for column in recording.columns]
    preview.report = [as_named(line) for line in (*recording.report, *model.remarks)]
    flat = recording.values.shape[1] == 2
    preview.sketch = _sketch(recording, flat)
    preview.sketch_title = "Positions, from above" if flat else f"{model.quantities[0].capitalize()} by time"
    return preview


def _facts(model: Model, recording: Recording) -> dict[str, str]:
    times, ids, values = (one[:SAMPLE_ROWS] for one in (recording.times, recording.ids, recording.values))
    order = np.argsort(ids, kind="stable")
    steps = np.diff(times[order])
    again = (np.diff(ids[order]) == 0) & (steps > 0)
    whose = "no one named" if recording.anonymous else counted(len(set(recording.labels)), *model.agent_words)
    facts = {"Rows": f"{len(recording.times):,}, of {whose}"}
    facts["Length"] = _duration(recording.times[-1] - recording.times[0], model)
    if again.any():
        facts["Time step"] = _duration(float(np.median(steps[again])), model)
    extents = zip(model.quantities, recording.values.min(axis=0), recording.values.max(axis=0), strict=True)
    facts |= {
        f"Extent of {name}": f"{_short(low)} to {_short(high)} {model.unit}" for name, low, high in extents
    }
    if model.unit == "m" and again.any() and not recording.anonymous:
        moves = np.linalg.norm(np.diff(values[order], axis=0), axis=1)
        facts["Typical speed"] = f"{np.median(moves[again] / steps[again]):.2f} m/s"
    return facts


def _short(number: float) -> str:
    return f"{number:,.{0 if abs(number) >= 100 or number % 1 == 0 else 1}f}".replace("-", "−")


def _duration(seconds: float, model: Model) -> str:
    if model.time_unit == "years":  # such a model's files are in years too
        return counted(round(seconds), "year")
    for unit, size, least in ("days", 86_400, 3), ("h", 3600, 1), ("min", 60, 3):
        if seconds >= least * size:
            return f"{round(seconds / size, 1):,g} {unit}"
    return f"{seconds:.3g} s"


def _sketch(recording: Recording, flat: bool) -> str:
    rows = np.random.default_rng(0).integers(len(recording.times), size=MOST_DOTS)
    points = (
        recording.values[rows] if flat else np.column_stack([recording.times[rows], recording.values[rows]])
    )
    low, high = points.min(axis=0), points.max(axis=0)
    scale = (SKETCH - 8) / np.maximum(high - low, 1e-9)
    dots = SKETCH / 2 + (points - (low + high) / 2) * (scale.min() if flat else scale) * (1, -1)
    return "".join(f"M{x} {y}h0" for x, y in np.unique(dots.round().astype(int), axis=0))
