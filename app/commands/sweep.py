"""`dustlab sweep`"""

import json
import sys
import time
from argparse import Namespace
from pathlib import Path

from dust_app.commands._studies import announce, running, save
from dust_engine.studies.plan import Plan
from dust_engine.studies.study import Study, split_values
from dust_engine.studies.sweep import Sweep
from dust_engine.studies.wording import table_text


def main(arguments: Namespace) -> None:
    started = time.perf_counter()
    vary = [(key, split_values(key, typed)) for key, typed in arguments.vary]
    options = {name: getattr(arguments, name) for name in ("repeats", "target", "score")}
    study = Study.load(arguments.scenario)
    study = study.changed(dict(arguments.set), vary, data=arguments.data or None, **options)
    plan = Plan(study)
    with running(arguments) as job:
        sweep = Sweep.saved_in(plan, Path(arguments.out)) if arguments.out else Sweep(plan)
        announce(sweep)
        sweep.run(job)
    answer, rows = sweep.answer(), sweep.rows()
    for row in rows:
        if row.problem:
            cell = " ".join(f"{key}={value}" for key, value in row.settings.items())
            print(f"{cell}: {row.problem}", file=sys.stderr)
    save(sweep, answer, study.command())
    if arguments.json:
        seconds = {"runs": job.cpu_seconds, "total": time.perf_counter() - started}
        print(json.dumps(sweep.summary() | {"seconds": seconds}, indent=2, allow_nan=False))
    else:
        print(f"{table_text(plan, *sweep.listing())}\n\n{answer.as_text()}")
