"""The folder of takes, songs and arrangements. No file in it is written over."""

import os
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path

from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.midifile import dump_midi
from hcdmg.engine.music.piece import Piece


def default_folder() -> Path:
    import platformdirs

    return platformdirs.user_music_path() / "hcdmg"


class Archive:
    def __init__(self, folder: Path, report: Callable[[str], None]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise UserError(f"{folder} cannot be written to; choose another with --takes")
        self.folder, self.report = folder, report
        self.latest: dict[str, Path] = {}  # by kind

    def write_new(self, kind: str, suffix: str, write: Callable[[Path], None]) -> Path:
        path = self._new_path(kind, suffix)
        try:
            write(path)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        self.latest[kind] = path
        return path

    def write_piece(self, kind: str, piece: Piece) -> Path:
        content = dump_midi(piece)
        path = self.write_new(kind, ".mid", lambda own: write_whole(own, content, durable=True))
        self.report(f"Saved the {kind}: {path}")
        return path

    def _new_path(self, kind: str, suffix: str) -> Path:
        """Made at once and empty, so that nothing else can take the name."""
        self.folder.mkdir(parents=True, exist_ok=True)
        stamp, numbers = f"{kind}-{datetime.now():%Y-%m-%d-%H%M%S}", count(1)
        while True:
            number = next(numbers)
            path = self.folder / (stamp + f"-{number}" * (number > 1) + suffix)
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            return path
