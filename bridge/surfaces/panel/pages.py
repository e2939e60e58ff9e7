"""The conversation with one page."""

import asyncio
import json
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from hcdmg.bridge.surfaces.panel.desktop import show_in_folder
from hcdmg.bridge.surfaces.panel.files import Download, Upload, recent_songs, saved_song
from hcdmg.bridge.surfaces.panel.messages import PageCommand
from hcdmg.bridge.surfaces.panel.views import Json, without_paths
from hcdmg.engine.errors import UserError, cause_of
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import WHOLE_SONG, Bars
from hcdmg.presets import CONTROLS, ControlError, Library
from hcdmg.presets.values import File

MOST_REPLIES = 64  # that wait for a slow page
PAUSE = 0.004  # seconds after each request, so that a flood takes little of the bridge's time
NOT_FROM_PAGES = ("subscribe", "arrange")  # their answers are OSC's


class OpenPage:
    def __init__(
        self,
        number: int,
        socket: ServerConnection,
        submit: Callable[[PageCommand], Awaitable[None]],
        takes: Path,
        library: Library,
    ) -> None:
        self._number, self._socket, self._submit, self._takes, self._library = number, socket, submit, takes, library
        self._states: dict[str, str] = {}  # by kind. A slow page skips to the latest.
        self._replies: deque[str | bytes] = deque(maxlen=MOST_REPLIES)
        self._has_news = asyncio.Event()
        self._errors = 0
        self._held: set[int] = set()
        self._upload: Upload | None = None
        self._download: Download | None = None
        self._saved: Path | None = None
        self._rendering: asyncio.Task[None] | None = None

    async def run(self) -> None:
        writer = asyncio.create_task(self._write())
        with suppress(ConnectionClosed):
            async for message in self._socket:
                await self._carefully(self._handle(message))
                await asyncio.sleep(PAUSE)
        writer.cancel()
        for pitch in list(self._held):
            await self._command("note", (pitch, 0))

    # To the page

    def show(self, kind: str, message: str) -> None:
        self._states[kind] = message
        self._has_news.set()

    def _tell(self, kind: str, content: Json) -> None:
        self._replies.append(json.dumps({kind: content}))
        self._has_news.set()

    async def _write(self) -> None:
        with suppress(ConnectionClosed):
            while await self._has_news.wait():
                self._has_news.clear()
                while self._states or self._replies:
                    state = self._states and self._states.pop(next(iter(self._states)))
                    await self._socket.send(state or self._replies.popleft())

    def reply(self, name: str, *values: Any) -> None:
        """From the bridge."""
        if name == "error":
            self._errors += 1
            self._download = None if values[1:] == ("download",) else self._download
            self._tell("error", {"text": without_paths(values[0]), "control": "".join(values[1:])})
        elif name == "suggestions":
            self._tell(name, {"bar": values[0] - 1, "names": values[1:]})
        elif name == "saved":
            self._saved = Path(values[0])
            self._tell(name, {"file": self._saved.name})
        elif name == "opened":
            found, _, _options = values[0].bars_found.partition(";")  # the page has fields in their place
            self._tell(name, {"melody": values[0].melody_tracks, "bars": found})
        elif name == "song" and self._download:
            self._rendering = asyncio.create_task(self._carefully(self._render(self._download, *values)))

    async def _render(self, download: Download, song: Song) -> None:
        try:
            name, content = await asyncio.to_thread(download.made_of, song, self._library)
        finally:
            self._download = None
        self._tell("download", {"name": name})
        self._replies.append(content)

    async def _carefully(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Exception as error:
            self.reply("error", cause_of(error))

    # From the page

    async def _handle(self, message: str | bytes) -> None:
        try:
            request = json.loads(message)
            bars = _selection(request.get("bars"))
            await self._carry_out(request, bars)
        except UserError, ControlError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise UserError("the page sent something that is not understood; reload it") from error

    async def _carry_out(self, request: Json, bars: Bars) -> None:
        match request:
            case {"control": str(name), "values": list(values)} if name not in NOT_FROM_PAGES:
                errors = self._errors
                await self._use_control(name, values, bars)
                if request.get("confirm") and errors == self._errors:
                    self._tell("done", {})
            case {"upload": str(name), "content": str(content)}:
                self._upload = await asyncio.to_thread(Upload.of, name, content)
                self._tell("tracks", {"name": name, "tracks": self._upload.tracks_view()})
            case {"open": dict(roles), "barring": dict(barring)} if self._upload:
                await self._command("open", (self._upload.as_melody(roles, barring),))
            case {"like": str(name), "content": str(content)}:
                upload = await asyncio.to_thread(Upload.of, name, content)
                await self._command("like", (str(upload.store(self._takes)),), bars)
            case {"download": str(kind), "part": str(part)}:
                await self._ask_download(Download(kind, part, bars))
            case {"recent": True}:
                self._tell("recent", {"songs": await asyncio.to_thread(recent_songs, self._takes)})
            case {"reopen": str(name)}:
                await self._command("reopen", (saved_song(self._takes, name),))
            case {"reveal": True} if self._saved:
                show_in_folder(self._saved)
            case _:
                raise ValueError

    async def _use_control(self, name: str, values: list[Any], bars: Bars) -> None:
        control = CONTROLS[name]
        if values and any(isinstance(value, File) for value in control.values):
            raise UserError("a page sends the file itself, and no path")
        try:
            read = control.read(values)
        except ControlError as error:
            self.reply("error", str(error), name)
            return
        if name == "note":
            (self._held.add if read[1] else self._held.discard)(read[0])
        await self._command(name, read, bars)

    async def _ask_download(self, download: Download) -> None:
        if self._download:
            raise UserError("another download is being made")
        self._download = download
        await self._command("download", ())

    async def _command(self, name: str, values: tuple[Any, ...], bars: Bars = WHOLE_SONG) -> None:
        await self._submit(PageCommand(self._number, perf_counter(), name, values, bars))


def _selection(bars: Any) -> Bars:
    if bars is None:
        return WHOLE_SONG
    first, last = CONTROLS["section"].read(bars)
    if first >= last:
        raise ValueError
    return first, last
