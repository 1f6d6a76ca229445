"""The web server. It listens at once, on loopback unless it is for a classroom, and loads behind its door."""

import asyncio
import errno
import socket
import sys
import webbrowser
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import Any

import segno
from tornado.netutil import add_accept_handler, bind_sockets

from dust_app.classroom.processes import Usher
from dust_app.classroom.room import Room, local_hosts
from dust_app.door import Door
from dust_app.warm_up import warming_up
from dust_engine.errors import InputError

LOOPBACK = "127.0.0.1"
EVERY_NETWORK = "0.0.0.0"
USUAL_PORT = 5006


async def serve(arguments: Namespace, opening: Callable[[], dict[str, Any]]) -> None:
    """Serve until interrupted."""
    host = (arguments.address or EVERY_NETWORK) if arguments.classroom else LOOPBACK
    listener = _listen(host, arguments.port)
    port, room = listener.getsockname()[1], None
    if arguments.classroom:
        room = Room(
            (local_hosts() or [LOOPBACK]) if host == EVERY_NETWORK else [host], port, arguments.processes
        )
    door = Door(room)
    with ExitStack() as stack:
        shared = room and room.processes > 1 and stack.enter_context(closing(Usher(door, room, arguments)))
        stack.callback(add_accept_handler(listener, (shared or door).accept))
        address = f"http://{LOOPBACK if host == EVERY_NETWORK else host}:{port}/"
        print(f"DustLab is at {room.invitation if room else address} (Ctrl+C stops it)", flush=True)
        if room:
            _invite(room)
        if not arguments.no_browser:
            address += f"classroom?join={room.code}" if room else "talk" if arguments.story else ""
            asyncio.get_running_loop().run_in_executor(None, webbrowser.open, address)
        await door.open(opening)
        if not arguments.no_warm_up:
            stack.enter_context(warming_up())
        await asyncio.Event().wait()


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with suppress(InputError):
            return _listen(host, USUAL_PORT)
    try:
        return bind_sockets(port or 0, host, socket.AF_INET, backlog=512)[0]
    except OSError as error:
        if error.errno == errno.EADDRNOTAVAIL:
            raise InputError(f"{host} is not an address of this machine.") from error
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise InputError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from error


def _invite(room: Room) -> None:
    print(f"Visitors scan the QR code, or open {' or '.join(room.addresses)} and type {room.code}")
    if room.hosts == [LOOPBACK]:
        print("This address works on this machine alone.")
    if sys.stdout.isatty():
        segno.make(room.invitation, micro=False).terminal(compact=True)
    sys.stdout.flush()
