"""Where a feed's bytes come from. Each inlet yields bytes as they come, or says what is wrong."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from threading import Event
from typing import NamedTuple

lazy import requests

from dust_engine.data.transit.feed import LARGEST_SNAPSHOT
from dust_engine.errors import InputError

CHUNK = 262_144
GLANCE = 0.05  # seconds between looks at a file that has not grown
PATIENCE = 10  # seconds for a server to answer, and three times that to finish


class Fault(NamedTuple):
    reason: str  # fit to show to anyone


Inlet = Iterator[bytes | Fault | None]  # None: the stream has started again, so a half-written row is void


def standard_input() -> Inlet:
    while chunk := os.read(sys.stdin.fileno(), CHUNK):
        yield chunk


def growing_file(path: Path, stop: Event) -> Inlet:
    """From its start, and from the start again if it is emptied or replaced."""
    while not stop.is_set():
        try:
            with path.open("rb", buffering=0) as file:
                while not stop.is_set():
                    if chunk := file.read(CHUNK):
                        yield chunk
                        continue
                    now = path.stat()
                    if not os.path.samestat(now, os.fstat(file.fileno())):
                        break
                    if file.seekable() and now.st_size < file.tell():
                        break
                    stop.wait(GLANCE)
        except OSError as error:
            yield Fault(f"the file cannot be read: {error.strerror}")
            stop.wait(10 * GLANCE)
        yield None


def polled(address: str, seconds: float, stop: Event) -> Inlet:
    """Whole responses. The address may hold a key, so neither it nor a library's message is passed on."""
    answered = False
    with requests.Session() as session:
        while not stop.is_set():
            began = time.monotonic()
            try:
                with session.get(address, timeout=PATIENCE, stream=True) as response:
                    status = response.status_code
                    body = _whole(response.iter_content(CHUNK), began) if status == 200 else b""
            except requests.RequestException as error:
                if isinstance(error, ValueError):
                    raise InputError("--feed is not a valid web address.") from None
                yield Fault("the server cannot be reached, or broke off")
            else:
                if status in (401, 403, 404) and not answered:
                    raise InputError(f"The feed's server answered {status}. Check the address and its key.")
                answered |= status == 200
                yield body if status == 200 else Fault(f"the server answered {status}")
            stop.wait(began + seconds - time.monotonic())


def _whole(chunks: Iterator[bytes], began: float) -> bytes | Fault:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > LARGEST_SNAPSHOT:
            return Fault(f"the answer is past the limit of {LARGEST_SNAPSHOT / 1e6:g} MB")
        if time.monotonic() - began > 3 * PATIENCE:
            return Fault("the server is too slow")
    return bytes(body)
