"""A piece of music as a MIDI file holds it. Times are in quarter notes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hcdmg.engine.music.events import Meta, make_messages
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.notes import Array, ends

DEFAULT_TEMPO = 120.0
LONGEST_PIECE = 40_000  # quarter notes: 10,000 bars of 4/4


class KeySignature(NamedTuple):
    sharps: int  # negative for flats
    minor: bool = False


@dataclass(frozen=True, eq=False)
class Track:
    name: str
    notes: Array
    program: int = 0
    is_drum: bool = False
    expression: Array = field(default_factory=make_messages)  # controllers, bends, pressure and program changes
    lyrics: list[Meta] = field(default_factory=list)
    channel: int = 0  # in the file that it was read from


@dataclass(frozen=True, eq=False)
class Piece:
    tracks: list[Track]
    metres: list[tuple[float, Metre]] = field(default_factory=lambda: [(0.0, Metre())])
    tempos: list[tuple[float, float]] = field(default_factory=lambda: [(0.0, DEFAULT_TEMPO)])
    markers: list[tuple[float, str]] = field(default_factory=list)  # the band's chords
    resolution: int = 480  # ticks a quarter note
    key_signatures: list[tuple[float, KeySignature]] = field(default_factory=list)
    # A file does not say how its text is encoded, so these keep their bytes.
    lyrics: list[Meta] = field(default_factory=list)
    texts: list[Meta] = field(default_factory=list)  # the file's own markers, cues, karaoke words and copyright
    sections: list[tuple[float, str]] = field(default_factory=list)  # the form that the band plays
    own_markers: frozenset[bytes] = frozenset()  # a checksum of each marker that hcdmg wrote into the file

    @property
    def end(self) -> float:
        return max((float(ends(track.notes).max(initial=0)) for track in self.tracks), default=0.0)

    def track(self, name: str) -> Track:
        return next(track for track in self.tracks if track.name == name)

    def grid(self, end: float | None = None) -> Grid:
        return Grid.from_metres(self.metres, self.end if end is None else end)

    def tempo_at(self, times: Array) -> Array:
        starts, tempos = np.array(self.tempos).T
        return np.asarray(tempos[(np.searchsorted(starts, times, side="right") - 1).clip(0)])

    def seconds(self, times: Array) -> Array:
        starts, tempos = np.array(self.tempos).T
        elapsed = np.append(0, np.cumsum(np.diff(starts) * 60 / tempos[:-1]))
        latest = (np.searchsorted(starts, times, side="right") - 1).clip(0)
        return np.asarray(elapsed[latest] + (times - starts[latest]) * 60 / tempos[latest])
