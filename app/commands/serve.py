"""`dustlab serve`. Nothing heavy is imported here, so that a page can paint first."""

import asyncio
import ipaddress
from argparse import Namespace
from functools import cache, partial

from dust_app.opening import opening_fields
from dust_app.server import serve
from dust_engine import catalogue
from dust_engine.cores import CORES
from dust_engine.errors import InputError

USUAL_PROCESSES = 4  # at most; each holds the libraries again
MOST_PROCESSES = 64


def main(arguments: Namespace) -> None:
    _check(arguments)
    # A feed is followed in one process, so all its runs must be there.
    arguments.processes = arguments.processes or (1 if arguments.feed else min(CORES, USUAL_PROCESSES))
    opening = cache(partial(opening_fields, arguments))
    own_file = arguments.scenario and arguments.scenario not in catalogue.presets()
    if own_file or any(vars(arguments)[name] for name in ("set", "data", "feed", "lessons", "story")):
        opening()  # whatever is wrong with these is refused here, before a browser opens
    asyncio.run(serve(arguments, opening))


def _check(arguments: Namespace) -> None:
    if arguments.port is not None and not 0 <= arguments.port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {arguments.port}.")
    if not arguments.classroom and (arguments.address, arguments.processes) != (None, None):
        raise InputError("--address and --processes need --classroom.")
    if arguments.processes is not None and not 1 <= arguments.processes <= MOST_PROCESSES:
        raise InputError(f"--processes must be from 1 to {MOST_PROCESSES}, not {arguments.processes}.")
    if arguments.feed and arguments.processes not in (None, 1):
        raise InputError("A feed is followed by one process. Leave out --processes.")
    if arguments.address is not None:
        try:
            ipaddress.IPv4Address(arguments.address)
        except ValueError as error:
            raise InputError(f"--address must be like 192.168.1.20, not {arguments.address!r}.") from error
