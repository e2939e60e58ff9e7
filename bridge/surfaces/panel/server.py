"""The panel's process: it serves the page, and keeps every open one in step with the bridge."""

import asyncio
import json
import logging
import os
import socket
import threading
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

from websockets.asyncio import server
from websockets.frames import CloseCode

from hcdmg.bridge.children import yield_to_bridge
from hcdmg.bridge.surfaces.panel.access import Access
from hcdmg.bridge.surfaces.panel.messages import PageCommand, Reply, SongState, Status, Taken
from hcdmg.bridge.surfaces.panel.pages import OpenPage
from hcdmg.bridge.surfaces.panel.views import Json, song_view, status_view, table_view
from hcdmg.engine.music.midifile import LARGEST_FILE
from hcdmg.engine.music.traits import TRAIT
from hcdmg.presets import Library

MOST_PAGES = 8
LARGEST_MESSAGE = LARGEST_FILE * 3 // 2  # a file in base64


def serve(connection: Connection, listener: socket.socket, token: str, takes: Path) -> None:
    yield_to_bridge()
    logging.getLogger("websockets").setLevel(logging.CRITICAL)  # a stray connection must not write on the terminal
    asyncio.run(PanelServer(connection, takes).run(listener, token))


class PanelServer:
    def __init__(self, connection: Connection, takes: Path) -> None:
        self._connection, self._takes, self._library = connection, takes, Library(TRAIT)
        self._pages: dict[int, OpenPage] = {}
        self._numbers = count()
        self._states: dict[str, str] = {}  # the latest message of each kind, for a page that opens
        self._song: SongState | None = None  # one that has yet to be shown
        self._turn, self._taken = asyncio.Lock(), asyncio.Event()

    async def run(self, listener: socket.socket, token: str) -> None:
        self._publish("table", table_view(self._library))
        threading.Thread(target=self._listen, args=(asyncio.get_running_loop(),), daemon=True).start()
        access = Access(token, listener.getsockname()[1])
        limits: Json = {"max_size": LARGEST_MESSAGE, "max_queue": 2, "compression": None, "server_header": None}
        async with server.serve(self._attend, sock=listener, process_request=access.answer, **limits) as running:
            await running.serve_forever()

    async def _attend(self, connection: server.ServerConnection) -> None:
        if len(self._pages) >= MOST_PAGES:
            await connection.close(CloseCode.TRY_AGAIN_LATER, f"{MOST_PAGES} pages are open already; close one.")
            return
        number = next(self._numbers)
        self._pages[number] = page = OpenPage(number, connection, self._submit, self._takes, self._library)
        self._show_song()
        for kind, message in self._states.items():
            page.show(kind, message)
        try:
            await page.run()
        finally:
            del self._pages[number]

    async def _submit(self, command: PageCommand) -> None:
        """One at a time, so that a flood waits in its own socket and not in the bridge."""
        async with self._turn:
            self._taken.clear()
            self._connection.send(command)
            await self._taken.wait()

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(EOFError, OSError):
            while True:
                loop.call_soon_threadsafe(self._receive, self._connection.recv())
        os._exit(0)  # the bridge has gone

    def _receive(self, message: object) -> None:
        if isinstance(message, Taken):
            self._taken.set()
        elif isinstance(message, Status):
            self._publish("status", status_view(message))
        elif isinstance(message, SongState):
            self._song = message
            asyncio.get_running_loop().call_soon(self._show_song)  # after any later one that has come meanwhile
        elif isinstance(message, Reply):
            for number, page in self._pages.items():
                if message.page in (None, number):
                    page.reply(message.name, *message.values)

    def _show_song(self) -> None:
        if self._song and self._pages:
            state, self._song = self._song, None
            for name in state.stand_ins.keys() - self._library.stand_ins.keys():
                self._library.stand_in(name, state.stand_ins[name])
            self._publish("table", table_view(self._library))
            self._publish("song", song_view(state, self._library))

    def _publish(self, kind: str, view: Json) -> None:
        message = json.dumps({kind: view})
        if message != self._states.get(kind):
            self._states[kind] = message
            for page in self._pages.values():
                page.show(kind, message)
