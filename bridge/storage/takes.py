"""Takes on disk. Each is written to a journal as it is played, so that a crash loses at most its last bar."""

import os
from collections import deque
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path

import filelock
import numpy as np

from hcdmg.bridge.playing.take import ROW, take_piece
from hcdmg.bridge.storage.archive import Archive
from hcdmg.bridge.storage.writer import Writer
from hcdmg.engine.music.notes import Array

SHORTEST_TAKE = 0.5  # quarter notes


class Journal:
    """One take. Rows stay in memory until they are on disk."""

    def __init__(self, path: Path, archive: Archive) -> None:
        self.path, self.archive = path, archive
        self.unwritten: deque[Array] = deque()
        self.is_complete = False
        self._size = path.stat().st_size if path.exists() else 0

    def write(self) -> None:
        if self.is_complete:
            self._finish()
        while self.unwritten:
            with self.path.open("ab") as file:
                file.truncate(self._size)  # a write that failed may have left a part of its rows
                file.write(self.unwritten[0].tobytes())
            self._size += self.unwritten.popleft().nbytes

    def _finish(self) -> None:
        content = self.path.read_bytes()[: self._size] if self._size and self.path.exists() else b""
        rows = np.concatenate([np.frombuffer(content, ROW, len(content) // ROW.itemsize), *self.unwritten])
        piece = take_piece(rows)
        if piece and piece.end >= SHORTEST_TAKE:
            self.archive.write_piece("take", piece)
        self.unwritten, self._size = deque(), 0
        self.path.unlink(missing_ok=True)


class Takes:
    """The session's recorder."""

    def __init__(self, archive: Archive, writer: Writer) -> None:
        self._archive, self._writer, self._numbers = archive, writer, count()
        # The lock tells other bridges that the owner of these journals is alive.
        self._lock_path = archive.folder / f".take-{os.getpid()}-{datetime.now():%H%M%S%f}.lock"
        self._lock = filelock.FileLock(self._lock_path, thread_local=False)
        self._lock.acquire()
        self._journal = self._new_journal()
        for path in set(archive.folder.glob(".take-*")) - {self._lock_path}:
            writer.submit(path, "unfinished take", partial(self._recover, path))

    def _new_journal(self) -> Journal:
        return Journal(self._lock_path.with_suffix(f".{next(self._numbers)}.unfinished"), self._archive)

    def append(self, rows: Array) -> None:
        self._journal.unwritten.append(rows)
        self._writer.submit(self._journal, "take", self._journal.write)

    def finish(self) -> None:
        journal, self._journal = self._journal, self._new_journal()
        journal.is_complete = True
        self._writer.submit(journal, "take", journal.write)

    def _recover(self, path: Path) -> None:
        """Finish the take of a bridge that was killed, and remove its lock."""
        lock_path = path.with_name(f".{path.name.split('.')[1]}.lock")
        with suppress(filelock.Timeout):
            with filelock.FileLock(lock_path, timeout=0):
                if path != lock_path:
                    journal = Journal(path, self._archive)
                    journal.is_complete = True
                    journal.write()
            _remove(lock_path)

    def close(self) -> None:
        self._lock.release()
        _remove(self._lock_path)


def _remove(lock_path: Path) -> None:
    """On Windows, filelock has removed it already, unless another bridge has it open to try it."""
    with suppress(OSError):
        lock_path.unlink()
