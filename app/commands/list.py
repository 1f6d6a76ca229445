"""`dustlab list`"""

import tomllib
from argparse import Namespace

from dust_engine.catalogue import KINDS, entries, presets
from dust_engine.parts import plural
from dust_engine.studies.ready import ready_studies
lazy from dust_app.reference import settings_page


def main(arguments: Namespace) -> None:
    if arguments.settings:
        print(settings_page(), end="")
        return
    groups = {"preset": {name: tomllib.loads(text)["summary"] for name, text in presets().items()}}
    groups |= {
        kind: {name: entry.summary for name, entry in entries(kind).items()} for kind in (*KINDS, "analysis")
    }
    groups["study"] = {name: study["summary"] for name, study in ready_studies().items()}
    width = max(len(name) for names in groups.values() for name in names)
    for kind, summaries in groups.items():
        print("Studies" if kind == "study" else plural(kind).capitalize())
        for name, summary in summaries.items():
            print(f"  {name:{width}}  {summary}")
