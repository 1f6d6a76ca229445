"""`dustlab run`"""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.results import save_run
from dust_engine.scenario import Scenario
lazy from dust_app.following import Following


def main(arguments: Namespace) -> None:
    experiment: Experiment
    following = None
    if arguments.feed:
        following = Following(arguments)
        experiment, moments = following.experiment, following.moments()
    else:
        experiment = Experiment(Scenario.load(arguments.scenario, dict(arguments.set), arguments.data))
        moments = _with_progress(experiment)
    for sentence in experiment.source.report:
        print(sentence, file=sys.stderr)
    if arguments.out:
        save_run(experiment, moments, Path(arguments.out), keep=[Path(arguments.scenario or "")])
        if following:
            following.save_forecasts(Path(arguments.out))
    else:
        for _ in moments:
            pass
    summary = experiment.summary()
    print(json.dumps(summary, indent=2, allow_nan=False) if arguments.json else _as_text(experiment, summary))


def _with_progress(experiment: Experiment) -> Iterator[Moment]:
    with tqdm(total=experiment.source.ticks, unit="tick", disable=None, leave=False, delay=0.5) as bar:
        for moment in experiment:
            bar.update(int(moment.time) - bar.n)
            yield moment


def _as_text(experiment: Experiment, summary: dict[str, Any]) -> str:
    lines = [
        f"{summary['model']} with {summary['filter']}, {experiment.filter.members:,} members: "
        f"{summary['ticks']:,} ticks and {summary['readings']:,} readings "
        f"in {summary['seconds']['total']:.2f} s"
    ]
    values, scores = experiment.scores(), experiment.described_scores()
    width = max(len(score.title) for score in scores.values())
    for name, score in scores.items():
        if (value := values[name]) is not None:
            figure = f"{value:9.0%}" if score.unit == "%" else f"{value:9.3f} {score.unit}"
            lines.append(f"  {score.title:{width}} {figure}".rstrip())
    if len(lines) == 1:
        lines.append("  Nothing was scored: no one was present at any observation.")
    return "\n".join(lines)
