"""Keeping the song on disk as it changes. Each tune has a file of its own."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from hcdmg.bridge.storage.archive import Archive
from hcdmg.bridge.storage.writer import Writer
from hcdmg.engine.errors import UserError, cause_of
from hcdmg.engine.song.file import SUFFIX, open_song, owned, save_song
from hcdmg.engine.song.history import History
from hcdmg.engine.song.song import Song
from hcdmg.presets import Library

PAUSE = 0.25  # seconds between saves
BEATS_A_SECOND = 1000  # a long song is saved less often, so that saving never takes much of the core


class Autosave:
    def __init__(self, song: Song, named: Path | None, archive: Archive, writer: Writer, library: Library) -> None:
        """The `named` file always holds the song as it is now. A tune that it is cleared of goes to `archive`."""
        self._song, self._named, self._archive, self._writer, self._library = song, named, archive, writer, library
        self._saved = song.history
        self._next_save = 0.0
        self._paths: dict[str, Path] = {}  # by tune
        self._locks: dict[str, ExitStack] = {}
        self._leaving: dict[str, History] = {}  # tunes that are in no file of their own yet

    def advance(self, now: float) -> None:
        if now >= self._next_save:
            self._next_save = now + max(PAUSE, len(self._song.now.beats) / BEATS_A_SECOND)
            self.save()

    def save(self) -> None:
        history = self._song.history
        for left in self._song.take_set_aside():
            self._leaving[left.now.tune] = left
            self._writer.submit(left.now.tune, "song", partial(self._write_left, left))
        if history is self._saved:
            return
        self._saved = history
        if self._named:
            self._writer.submit(self._named, "song", partial(self._write_named, history, self._named))
        elif history.now.tune:
            self._leaving.pop(history.now.tune, None)
            self._writer.submit(history.now.tune, "song", partial(self._write_own, history))

    def _write_named(self, history: History, path: Path) -> None:
        for left in list(self._leaving.values()):  # one of them may be in no other file than this
            self._write_left(left)
        save_song(history, path, self._library)

    def _write_left(self, history: History) -> None:
        tune = history.now.tune
        if self._leaving.get(tune) is history:
            self._write_own(history)
            self._locks.pop(tune).close()
            if self._leaving.get(tune) is history:
                self._leaving.pop(tune, None)

    def _write_own(self, history: History) -> None:
        tune, write = history.now.tune, partial(save_song, history, library=self._library)
        if is_new := tune not in self._paths:
            self._paths[tune] = self._archive.write_new("song", SUFFIX, write)
            self._archive.report(f"The song is kept in {self._paths[tune]}; --song reopens it")
        if tune not in self._locks:
            with ExitStack() as stack:
                stack.enter_context(owned(self._paths[tune]))
                self._locks[tune] = stack.pop_all()
        if not is_new:
            write(self._paths[tune])

    def reopen(self, path: Path, then: Callable[[History | str], None]) -> None:
        """On another thread, `then` gets the song in that file, where it goes on being kept, or else why not."""
        self.save()

        def work() -> None:
            try:
                then(self._take_over(path))
            except Exception as error:  # the writer would try again for ever
                then(cause_of(error))

        self._writer.submit(work, "song", work)

    def _take_over(self, path: Path) -> History:
        if any(self._paths.get(tune) == path for tune in (self._saved.now.tune, *self._leaving)):
            raise UserError("that song is open already")
        with ExitStack() as stack:
            stack.enter_context(owned(path))
            history = open_song(path, self._library).history.as_new_tune()
            if history.now.tune:
                self._paths[history.now.tune], self._locks[history.now.tune] = path, stack.pop_all()
        return history

    def rescue(self, archive: Archive) -> None:
        """Write what is unsaved into another folder."""
        for history in {**self._leaving, self._saved.now.tune: self._saved}.values():
            path = archive.write_new("song", SUFFIX, partial(save_song, history, library=self._library))
            archive.report(f"The song is kept in {path} instead")

    def close(self) -> None:
        for lock in self._locks.values():
            lock.close()
