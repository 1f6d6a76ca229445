"""One server process for each core, behind one port. A visitor's seat says which holds their run.

The first process accepts every connection, looks at its cookie without reading it, and hands the socket
itself to the right process. So nothing is relayed, and nothing forks.
"""

import asyncio
import multiprocessing
import re
import signal
import socket
import threading
from argparse import Namespace
from contextlib import suppress
from typing import Any

from tornado.httputil import parse_cookie

from dust_app.classroom.room import Room
from dust_app.door import Door
from dust_app.opening import opening_again

LONGEST_HEAD = 16_384  # bytes
HEAD_SECONDS = 30  # browsers open connections ahead of need


class Usher:
    def __init__(self, door: Door, room: Room, arguments: Namespace) -> None:
        self._door, self._room, self._arguments = door, room, arguments
        self._others = {number: self._start(number) for number in range(1, room.processes)}
        self._tasks: set[asyncio.Task] = set()

    def accept(self, connection: socket.socket, address: Any) -> None:
        self._tasks.add(task := asyncio.get_running_loop().create_task(self._seat(connection, address)))
        task.add_done_callback(self._tasks.discard)

    def close(self) -> None:
        """Each of the others stops when its pipe closes, as it also does if this process is killed."""
        for _, pipe in self._others.values():
            pipe.close()

    async def _seat(self, connection: socket.socket, address: Any) -> None:
        head = await _head(connection)
        cookies = re.search(r"^cookie:(.*)$", head, re.IGNORECASE | re.MULTILINE)
        seat = self._room.seat_of(parse_cookie(cookies[1].strip())) if cookies else None
        if head and not (seat or 0) % self._room.processes:
            self._door.accept(connection, address)
            return
        with connection, suppress(OSError):
            if head and seat:
                number = seat % self._room.processes
                if not self._others[number][0].is_alive():
                    self._others[number] = self._start(number)
                self._others[number][1].send((connection, address))

    def _start(self, number: int) -> tuple[Any, Any]:
        context = multiprocessing.get_context("spawn")
        theirs, ours = context.Pipe(duplex=False)
        # Not a daemon, which could start no workers for a study.
        process = context.Process(target=_serve, args=(theirs, self._room, number, self._arguments))
        process.start()
        theirs.close()
        return process, ours


async def _head(connection: socket.socket) -> str:
    """The request's headers, left unread. Empty if none come."""
    connection.setblocking(False)
    waited = 0.0
    while waited < HEAD_SECONDS:
        try:
            head = connection.recv(LONGEST_HEAD, socket.MSG_PEEK)
        except BlockingIOError:
            pass
        except OSError:
            break
        else:
            if not head or b"\r\n\r\n" in head or len(head) == LONGEST_HEAD:
                return head.partition(b"\r\n\r\n")[0].decode("latin-1")
        await asyncio.sleep(pause := min(0.002 + waited, 0.05))
        waited += pause
    return ""


def _serve(pipe: Any, room: Room, number: int, arguments: Namespace) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the first process

    async def serve() -> None:
        loop, door, stopped = asyncio.get_running_loop(), Door(room, number), asyncio.Event()

        def receive() -> None:
            with suppress(EOFError, OSError):
                while True:
                    loop.call_soon_threadsafe(door.accept, *pipe.recv())
            loop.call_soon_threadsafe(stopped.set)

        threading.Thread(target=receive, daemon=True).start()
        await door.open(lambda: opening_again(arguments))
        await stopped.wait()

    asyncio.run(serve())
