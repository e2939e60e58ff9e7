"""The files that pages send and get."""

import base64
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from hcdmg.bridge.planning.jobs import MelodyFile
from hcdmg.bridge.sound.render import wav_of
from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.midifile import LARGEST_FILE, dump_midi, parse_midi
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.song.excerpt import excerpt
from hcdmg.engine.song.file import SUFFIX, latest_version
from hcdmg.engine.song.notes import song_piece
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import WHOLE_SONG, Bars
from hcdmg.presets import PARTS, Library
from hcdmg.presets.values import Text

MOST_RECENT = 12
BARRING = ("beats", "pickup", "played_at", "metre")
CHORD_TRACK = "harmony"  # a track's role, beside the melody and each part


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    piece: Piece

    @classmethod
    def of(cls, name: str, encoded: str) -> Upload:
        name, content = Text("name").read(name), base64.b64decode(encoded)
        try:
            if len(content) > LARGEST_FILE:
                raise UserError(f"is larger than the limit of {LARGEST_FILE // 2**20} MB")
            return cls(name, content, parse_midi(content))
        except UserError as error:
            raise UserError(f"{name} {error}") from error

    def as_melody(self, roles: Mapping[str, str], barring: Mapping[str, str]) -> MelodyFile:
        """`roles` are by the track's number, from 1. `barring` has what the user typed about the bars."""
        tracks = {role: int(number) for number, role in roles.items()}
        choices = {
            "track": [int(number) for number, role in roles.items() if role == "melody"] or None,
            "chord_track": tracks.get(CHORD_TRACK),
            "keep": {part: tracks[part] for part in PARTS if part in tracks},
        }
        typed = {name: Text(name).read(barring[name]) for name in BARRING if barring.get(name)}
        return MelodyFile(PurePath(self.name).stem, self.piece, choices | typed)

    def tracks_view(self) -> list[dict[str, Any]]:
        return [{"name": own.name, "notes": len(own.notes), "drums": own.is_drum} for own in self.piece.tracks]

    def store(self, takes: Path) -> Path:
        """A song finds the file that it is `like` by its path, so it is kept."""
        path = takes / f"like-{zlib.crc32(self.content):08x}.mid"
        write_whole(path, self.content)
        return path


@dataclass(frozen=True)
class Download:
    kind: str  # mid or wav
    part: str  # or none, for all
    bars: Bars

    def __post_init__(self) -> None:
        if self.kind not in ("mid", "wav") or self.part not in ("", "melody", *PARTS):
            raise UserError("there is no such download")

    def made_of(self, song: Song, library: Library) -> tuple[str, bytes]:
        """Its name and its content."""
        version, piece, words = song.now, song_piece(song, library), [song.now.title or "song", self.part]
        if self.bars != WHOLE_SONG:
            piece = excerpt(piece, *map(version.grid.bar_start, self.bars))
            words.append(f"bars {self.bars[0] + 1}-{self.bars[1]}")
        if self.part:
            piece = replace(piece, tracks=[piece.track(self.part.title())])
        if not any(len(track.notes) for track in piece.tracks):
            raise UserError("there are no notes in that; is the part muted?")
        name = " ".join(filter(None, words))
        return f"{name}.band.{self.kind}", dump_midi(piece) if self.kind == "mid" else wav_of(piece)


def recent_songs(takes: Path) -> list[dict[str, Any]]:
    found = []
    for path in sorted(takes.glob(f"*{SUFFIX}"), key=lambda path: -path.lstat().st_mtime)[:MOST_RECENT]:
        with suppress(UserError):  # it is damaged, or is just being made
            version = latest_version(path)
            settings, facts = version.settings_at(0), {"file": path.name, "changed": path.stat().st_mtime}
            facts |= {"title": version.title, "tune": version.tune, "bars": version.bars}
            found.append(facts | {"style": settings.prompt or settings.style})
    return found


def saved_song(takes: Path, name: str) -> Path:
    """Only one that lies in the folder."""
    for path in takes.glob(f"*{SUFFIX}"):
        if path.name == name:
            return path
    raise UserError("that song is no longer in the folder")
