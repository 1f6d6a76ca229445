"""`dustlab list`"""

import tomllib
from argparse import Namespace

from dust_engine.catalogue import KINDS, entries, presets


def main(_: Namespace) -> None:
    groups = {"preset": {name: tomllib.loads(text)["summary"] for name, text in presets().items()}}
    groups |= {kind: {name: entry.summary for name, entry in entries(kind).items()} for kind in KINDS}
    width = max(len(name) for names in groups.values() for name in names)
    for kind, summaries in groups.items():
        print(f"{kind.capitalize()}s")
        for name, summary in summaries.items():
            print(f"  {name:{width}}  {summary}")
