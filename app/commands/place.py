"""`dustlab place`"""

import json
import shlex
from argparse import Namespace
from pathlib import Path

from dust_app.commands._studies import announce, running, save
from dust_app.usual import CAMERA_SCENE
from dust_engine.studies.placement import USUAL_RANDOM, USUAL_REPEATS, Placement
from dust_engine.studies.study import Study
from dust_engine.studies.wording import table_text


def main(arguments: Namespace) -> None:
    settings = dict(arguments.set)
    scenario = arguments.scenario or (None if "model.name" in settings else CAMERA_SCENE)
    study = Study(scenario, settings, arguments.data, repeats=USUAL_REPEATS).changed(
        {}, repeats=arguments.repeats, target=arguments.target, score=arguments.score
    )
    random = USUAL_RANDOM if arguments.random is None else arguments.random
    placement = Placement(study, arguments.cameras, arguments.radius, random)
    with running(arguments) as job:
        if arguments.out:
            placement.save_in(Path(arguments.out))
        announce(placement)
        placement.run(job)
    answer = placement.answer()
    save(placement, answer, placement.command())
    if placement.journal:
        placement.journal.save({"scenario.toml": study.scenario_of(placement.settings()).to_toml().encode()})
    if arguments.json:
        print(json.dumps(placement.summary(), indent=2, allow_nan=False))
        return
    print(f"{table_text(placement.plan, *placement.listing())}\n\n{answer.as_text()}")
    if names := [site["name"] for site in placement.site_records() if "name" in site]:
        print(f"Sites, the most useful first: {', '.join(names)}")
    words = (word for key, value in placement.settings().items() for word in ("--set", f"{key}={value}"))
    print(f"To run with them: {shlex.join(words)}")
