"""`dustlab NAME`, for every analysis."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from dust_engine.report_folder import ReportFolder
from dust_engine.report_text import as_json, as_text
from dust_engine.request import LIVE, Request
lazy from dust_app.reports.document import report_files


def main(arguments: Namespace) -> None:
    options = {key.removeprefix("own."): value for key, value in vars(arguments).items() if "." in key}
    files = [Path(name) for name in (*getattr(arguments, "files", ()), *getattr(arguments, "data", ()))]
    scene, settings = getattr(arguments, "scenario", None), dict(getattr(arguments, "set", ()))
    request = Request(arguments.command, options, scene, settings, files).with_scene()
    analysis, inputs = request.prepared()
    folder = arguments.out and ReportFolder(Path(arguments.out), request.analysis, request.paths(inputs))
    shape = "{percentage:3.0f}%|{bar}| {desc}"
    with tqdm(total=1, disable=None, leave=False, delay=0.5, miniters=0, bar_format=shape) as bar:

        def show(done: float, total: float, doing: str) -> None:
            bar.set_description_str(doing, refresh=False)
            bar.update(min(done / (total or 1), 1) - bar.n)

        report = analysis.run(inputs, show)
    models = "".join(f" --model {shlex.quote(file)}" for file in getattr(arguments, "model", ()))
    lines = [as_json(report) if arguments.json else as_text(report)]
    for offer in () if arguments.json else report.offers:
        lines.append(
            f"\n{offer.label}:\n  {request.after(offer).command(live=offer.analysis == LIVE)}{models}"
        )
    try:
        if folder:  # first, since a reader that has gone would end the command
            names = folder.save(report_files(report, request.command() + models))
            for wanted, name in names.items():
                if name != wanted:
                    print(f"{wanted} was already there, so the new one is {name}.", file=sys.stderr)
            print(f"Saved {folder.folder / names['report.html']} and its tables.", file=sys.stderr)
    finally:
        print("\n".join(lines))
