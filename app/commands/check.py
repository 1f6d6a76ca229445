"""`dustlab check`"""

from argparse import Namespace

from dust_engine.checker import check_class
from dust_engine.errors import InputError
from dust_engine.plugins import read_model


def main(arguments: Namespace) -> None:
    name, model = read_model(arguments.file)
    report = check_class(name, model)
    for word, sentences in ("ok", report.passed), ("caution", report.cautions):
        for sentence in sentences:
            print(f"{word:8}{sentence}")
    if report.faults:
        raise InputError(f"The model {name} breaks the contract: {' '.join(report.faults)}")
    print(f"The model {name} keeps the contract.")
