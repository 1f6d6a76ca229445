"""Any analysis from Python, with the results that its command prints and saves."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from dust_engine import plugins
from dust_engine.analysis import Progress, quietly
from dust_engine.report import Report, Table
from dust_engine.report_folder import ReportFolder
from dust_engine.report_text import as_text, summary
from dust_engine.request import Request
from dustlab.runs import File, Source
lazy from dust_app.reports.document import report_files


@dataclass(frozen=True)
class Findings:
    summary: dict[str, Any]  # as `--json` prints it
    tables: dict[str, pd.DataFrame] = field(repr=False)  # by the names of their CSV files
    report: Report = field(repr=False)
    _request: Request = field(repr=False)
    _inputs: list[Path] = field(repr=False)

    def __str__(self) -> str:
        return as_text(self.report)

    def save(self, folder: File) -> Path:
        """As `--out` does. Returns the HTML report's path."""
        command = self._request.spelled_out().command()
        saved = ReportFolder(Path(folder), self._request.analysis, self._inputs)
        return Path(folder, saved.save(report_files(self.report, command))["report.html"])


def analyse(
    name: str,
    scenario: Source = None,
    settings: Mapping[str, Any] | None = None,
    data: File | Sequence[File] = (),
    progress: Progress = quietly,
    **options: Any,
) -> Findings:
    """Run an analysis by its name. `options` are its own settings. The rest is as in `run`."""
    files = [Path(data)] if isinstance(data, str | os.PathLike) else list(map(Path, data))
    scene = plugins.add_model(scenario) if isinstance(scenario, type) else scenario
    scene = os.fspath(scene) if isinstance(scene, os.PathLike) else scene
    request = Request(name, options, scene, settings or {}, files)
    if isinstance(scene, str) and not request.kind.usual_scenario:  # its files come first, as in a terminal
        request = Request(name, options, None, settings or {}, [Path(scene), *files])
    request = request.with_scene()
    analysis, inputs = request.prepared()
    report = analysis.run(inputs, progress)
    tables = {part.name: part.rows for part in report.parts if isinstance(part, Table)}
    return Findings(summary(report), tables, report, request, request.paths(inputs))
