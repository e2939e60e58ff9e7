"""All that the bridge writes, and what becomes of it at the end."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hcdmg.bridge.storage.archive import Archive
from hcdmg.bridge.storage.autosave import Autosave
from hcdmg.bridge.storage.takes import Journal, Takes
from hcdmg.bridge.storage.writer import Writer
from hcdmg.engine.errors import UserError
from hcdmg.engine.song.song import Song
from hcdmg.presets import Library


class Storage:
    def __init__(
        self, song: Song, named: Path | None, folder: Path, library: Library, report: Callable[[str], None]
    ) -> None:
        self.archive, self.writer = Archive(folder, report), Writer(report)
        self.takes = Takes(self.archive, self.writer)
        self.autosave = Autosave(song, named, self.archive, self.writer, library)

    def close(self) -> None:
        """Raises if something could not be saved where it belongs."""
        self.autosave.save()
        unsaved, failure = self.writer.flush(), self.writer.failure
        for key in unsaved:
            self.writer.withdraw(key)
        if unsaved:
            with suppress(OSError):
                self._rescue([key for key in unsaved if isinstance(key, Journal)], len(unsaved))
        self.autosave.close()
        self.takes.close()
        if unsaved:
            raise UserError(failure)

    def _rescue(self, journals: list[Journal], unsaved: int) -> None:
        """The temporary folder is often on another disk, and no other program holds its files."""
        elsewhere = Archive(Path(tempfile.mkdtemp(prefix="hcdmg-")), self.archive.report)
        if unsaved > len(journals):
            self.autosave.rescue(elsewhere)
        for journal in journals:
            journal.archive = elsewhere
            journal.write()
