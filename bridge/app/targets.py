"""Where hcdmg-arrange writes. A file is replaced only if the user named it exactly, or hcdmg wrote it."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.midifile import SUFFIXES
from hcdmg.engine.song.file import is_song
from hcdmg.engine.stamp import is_stamped


class Targets:
    """The outputs of one run."""

    def __init__(self, sources: Sequence[Path], out: str | None, previews: Sequence[str]) -> None:
        """`previews` are the suffixes of the files that go with each MIDI file."""
        self._out, self._previews, self._several = out, previews, len(sources) > 1
        self._inputs = {_identity(source) for source in sources} - {None}
        self._claimed: set[str] = set()

    def claim(self, source: Path | None) -> dict[str, Path]:
        """The paths for one input, by suffix. Its MIDI file is under `.mid`."""
        named = _named_file(self._out)
        if named and self._several:
            raise UserError(f"{named} is one file; for several inputs give a folder")
        if named:
            paths = {".mid": named} | {suffix: named.with_suffix(suffix) for suffix in self._previews}
        else:
            # Inputs from different folders may share a name.
            numbered = (self._paths(source or Path("band.mid"), f"-{number}" * (number > 1)) for number in count(1))
            paths = next(own for own in numbered if self._claimed.isdisjoint(map(_spelling, own.values())))
        for path in paths.values():
            if _identity(path) in self._inputs:
                raise UserError(f"{path} is an input, and is never written over; choose another -o")
            if os.path.lexists(path) and path != named and not is_stamped(path):
                raise UserError(f"{path} exists, and is not as hcdmg wrote it; move it, or choose another -o")
        self._claimed.update(map(_spelling, paths.values()))
        return paths

    def _paths(self, source: Path, number: str) -> dict[str, Path]:
        name = source.name if _has_namesake(source) and not is_song(source) else source.stem
        folder, stem = (Path(self._out), name + number) if self._out else (source.parent, f"{name}{number}.band")
        paths = {suffix: folder / (stem + suffix) for suffix in (".mid", *self._previews)}
        if self._out and source.suffix.lower() in (".mid", ".midi"):
            paths[".mid"] = folder / (source.stem + number + source.suffix)
        return paths


def _named_file(out: str | None) -> Path | None:
    if not out or out.endswith(("/", "\\")) or Path(out).is_dir():
        return None
    return Path(out) if Path(out).suffix.lower() in SUFFIXES else None


def _has_namesake(source: Path) -> bool:
    """Beside tune.mid, the outputs of tune.midi keep its suffix in their names, in this run or in any other."""
    suffix = source.suffix.lower()
    earlier = SUFFIXES[: SUFFIXES.index(suffix)] if suffix in SUFFIXES else SUFFIXES
    return any(os.path.lexists(source.parent / (source.stem + own)) for each in earlier for own in (each, each.upper()))


def _spelling(path: Path) -> str:
    """Some file systems ignore letter case."""
    return os.path.realpath(path).lower()


def _identity(path: Path) -> tuple[int, int] | str | None:
    """On Windows, some network and cloud drives give every file the number 0."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return (facts.st_dev, facts.st_ino) if facts.st_ino else _spelling(path)
