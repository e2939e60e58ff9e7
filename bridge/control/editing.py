"""Changes to the song's notes and bars, which a pass that is under way must be told of."""

from collections.abc import Callable
from functools import partial

from hcdmg.bridge.playing.session import Session
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import Array


class Editing:
    def __init__(self, session: Session) -> None:
        self._session, self._song, self._listener = session, session.song, session.listener

    def clear(self) -> None:
        self._change(self._song.clear)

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
