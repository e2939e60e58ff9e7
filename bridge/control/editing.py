"""Changes to the song's notes and bars, which a pass that is under way must be told of."""

from collections.abc import Callable
from functools import partial

from hcdmg.bridge.playing.session import Session
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import Array
from hcdmg.engine.song.history import History
from hcdmg.engine.song.version import Version


class Editing:
    def __init__(self, session: Session) -> None:
        self._session, self._song, self._listener = session, session.song, session.listener

    def clear(self) -> None:
        self._change(self._song.clear)
        if not self._session.transport.rolling:
            self._session.transport.own.start, self._session.transport.own.loop = 0.0, None

    def begin(self, version: Version) -> None:
        self._take_up(partial(self._song.begin, version))

    def resume(self, history: History) -> None:
        self._take_up(partial(self._song.resume, history))

    def _take_up(self, change: Callable[[], None]) -> None:
        """The own clock's loop and tempo were the last song's."""
        session, own = self._session, self._session.transport.own
        if session.keeps_own_time:
            session.transport.halt(session.time)
            session.advance(session.time)  # the pass ends in the song that it was played into
        own.start, own.loop, own.given_tempo = 0.0, None, session.setup.tempo
        self._change(change)

    def hear_clip(self, notes: Array) -> None:
        self._change(partial(self._song.hear_clip, notes, self._session.tempo))

    def set_intro(self, bars: int) -> None:
        self._change(partial(self._song.set_intro, bars))

    def set_metre(self, metre: Metre) -> None:
        self._change(partial(self._song.set_metre, metre), keep_pass=self._listener.only_adds)

    def undo(self) -> None:
        """A first hearing that is under way is never what the player wants back, so the change before it is."""
        song, is_first_hearing = self._song, self._listener.only_adds
        if is_first_hearing and song.is_last_step(self._listener.step):
            song.history.undone().undone()  # refuses before anything has moved
            self._change(song.undo, song.undo, keep_pass=True)
        else:
            self._change(song.undo, keep_pass=is_first_hearing)

    def redo(self) -> None:
        self._change(self._song.redo, keep_pass=self._listener.only_adds)

    def _change(self, *changes: Callable[[], None], keep_pass: bool = False) -> None:
        before = self._song.now
        for change in changes:
            change()
        if self._song.now is not before:
            self._session.go_on(before.grid, keep_pass)
