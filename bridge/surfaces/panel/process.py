"""The panel's process, as the bridge sees it. It starts when a page first calls, and again if it dies."""

import multiprocessing
import secrets
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from hcdmg.bridge.surfaces.panel.messages import PageCommand, Reply
from hcdmg.engine.errors import UserError

HOST = "127.0.0.1"
MOST_WAITING = 256  # messages for a process that does not read them
RESTART_AFTER = 0.5  # seconds


def _serve(connection: Connection, listener: socket.socket, token: str, takes: Path) -> None:
    from hcdmg.bridge.surfaces.panel.server import serve  # the playing process needs none of it

    serve(connection, listener, token, takes)


class PanelProcess:
    def __init__(self, port: int, takes: Path, on_start: Callable[[], None], on_command: Callable[[PageCommand], None]):
        """The two functions are called on another thread."""
        try:
            self._listener = socket.create_server((HOST, port))
        except OSError as error:
            raise UserError(f"The panel cannot listen on port {port} ({error}); try another --panel-port") from error
        self._token, self._takes = secrets.token_urlsafe(16), takes
        self.address = f"http://{HOST}:{self._listener.getsockname()[1]}/{self._token}/"
        self._on_start, self._on_command = on_start, on_command
        self._outbox: dict[object, object] = {}
        self._changed, self._numbers = threading.Condition(), count()
        self._connection: Any = None  # its class differs by system
        self._process: BaseProcess | None = None
        self._closed = False
        for work in (self._receive, self._send):
            threading.Thread(target=work, daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._connection is not None

    def send(self, message: object) -> None:
        """It never waits. Of the messages of one kind, replies aside, only the latest is sent."""
        with self._changed:
            if self._connection and (len(self._outbox) < MOST_WAITING or not isinstance(message, Reply)):
                key = next(self._numbers) if isinstance(message, Reply) else type(message)
                self._outbox[key] = message
                self._changed.notify()

    def _send(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._outbox)
                message, connection = self._outbox.pop(next(iter(self._outbox))), self._connection
            with suppress(OSError):  # the receiver notices
                if connection:
                    connection.send(message)

    def _receive(self) -> None:
        while not self._closed:
            with suppress(EOFError, OSError, ValueError):  # the process has died, or the listener is closed
                select.select([self._listener], [], [])
                if self._closed:  # on Windows, closing the listener ends the wait
                    return
                connection = self._start()
                while True:
                    self._on_command(connection.recv())
            self._connection = None
            time.sleep(RESTART_AFTER)

    def _start(self) -> Any:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        arguments = theirs, self._listener, self._token, self._takes
        process = context.Process(target=_serve, args=arguments, daemon=True, name="panel")
        process.start()
        theirs.close()
        self._process, self._connection = process, ours
        self._on_start()
        return ours

    def close(self) -> None:
        self._closed = True
        if self._process:
            self._process.kill()
        self._listener.close()
