"""The bridge's side of the panel: pages' commands go to the dispatcher, and snapshots go back."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hcdmg.bridge.control.commands import Command, Surface
from hcdmg.bridge.control.monitoring import Monitoring
from hcdmg.bridge.control.snapshot import Snapshot
from hcdmg.bridge.playing.session import Session
from hcdmg.bridge.surfaces.panel.messages import PageCommand, Reply, SongState, Status, Taken
from hcdmg.bridge.surfaces.panel.process import PanelProcess
from hcdmg.engine.music.notes import EARLY, make_notes, starting_in
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import MELODY, Bars
from hcdmg.presets.controls import CONTROLS, FILE_CONTROLS

SOUNDING = ("play", "note", "audition")  # whoever uses these wants to hear something
WAIT_FOR_SPEAKERS = 3.0  # seconds
BEATS_A_SECOND = 40_000  # a long song is sent less often, so that sending never takes much of the core
LOOK_AGAIN = 0.005
NO_SONG = Song()


@dataclass(frozen=True)
class Page(Surface):
    """Each command brings its page's selection."""

    process: PanelProcess
    number: int
    selection: Bars | None = field(compare=False)

    def reply(self, sender: str, name: str, *values: Any) -> None:
        self.process.send(Reply(self.number, name, values))

    def refuse(self, command: Command, cause: str) -> None:
        self.reply(command.sender, "error", cause, command.control.name)


class PanelSurface:
    def __init__(
        self,
        port: int,
        takes: Path,
        session: Session,
        monitoring: Monitoring,
        dispatch: Callable[[Command], None],
        post: Callable[[Callable[[], None]], None],
    ) -> None:
        """`post` has a function called on the session's thread."""
        self._session, self._monitoring, self._dispatch = session, monitoring, dispatch
        self._inbox: deque[PageCommand] = deque()
        self._sent_revision, self._next_song = -1, 0.0
        self.process = PanelProcess(
            port, takes, lambda: post(self._greet), lambda command: post(lambda: self._inbox.append(command))
        )

    def _greet(self) -> None:
        self._sent_revision = -1

    def handle_next(self, now: float) -> bool:
        """Returns whether there was a command. Play waits for the speakers, or its first notes would be lost."""
        if not self._inbox:
            return False
        asked = self._inbox[0]
        if asked.control in SOUNDING:
            self._monitoring.offer()
        waits = asked.control in SOUNDING and asked.control != "note" and self._monitoring.state == "starting"
        if waits and now - asked.time < WAIT_FOR_SPEAKERS:
            return False
        self._inbox.popleft()
        control = CONTROLS.get(asked.control) or FILE_CONTROLS[asked.control]
        time = asked.time if asked.control in ("note", "tap") else now
        self._dispatch(Command(time, control, asked.values, Page(self.process, asked.page, asked.bars)))
        self.process.send(Taken())
        return True

    def report(self, message: str) -> None:
        self.process.send(Reply(None, "error", (message,)))

    def advance(self, now: float) -> float:
        """The song is sent as soon as it has changed. Returns when there is more to do."""
        song, library = self._session.song, self._session.library
        if self.process.is_running and song.revision != self._sent_revision:
            if now < self._next_song:
                return self._next_song
            self._sent_revision, self._next_song = song.revision, now + len(song.now.beats) / BEATS_A_SECOND
            undo, redo = bool(song.history.past), bool(song.history.future)
            self.process.send(SongState(song.copy(with_history=False), undo, redo, dict(library.stand_ins)))
        return now + LOOK_AGAIN if self._inbox else math.inf

    def show(self, snapshot: Snapshot) -> None:
        if not self.process.is_running:
            return
        listener, fresh = self._session.listener, make_notes()
        if listener.first_note is not None:
            bar_start = self._session.song.now.grid.bar_start(snapshot.bar)
            fresh = listener.so_far(bar_start, snapshot.place)[MELODY]
            fresh = starting_in(fresh, max(bar_start, listener.start) - EARLY, math.inf)
        self.process.send(Status(replace(snapshot, song=NO_SONG), fresh))
