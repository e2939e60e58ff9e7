"""One state of a song. It never changes, so the history and other threads share it without a copy."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from hcdmg.engine.music.band import HARMONY, PARTS, PITCHED, silence
from hcdmg.engine.music.chart import Chart
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.notes import EARLY, Array, firsts, make_notes
from hcdmg.engine.music.piece import LONGEST_PIECE, Piece, Track
from hcdmg.engine.music.sections import Section
from hcdmg.presets import Settings
from hcdmg.presets.controls import MOST_BARS

type Bars = tuple[int, int]  # the first, from 0, and the one after the last
WHOLE_SONG = (0, MOST_BARS)
MELODY, PLAYED_CHORDS = "melody", "harmony"
LANES = (MELODY, PLAYED_CHORDS, *PARTS)  # a part that has notes here is the user's own
# `stale` marks the parts, and the harmony, that must be arranged again.
BEAT = np.dtype([("heard", "?"), ("stale", "?", HARMONY + 1), ("programs", "u1", PITCHED)])
ROOM_TO_END = 256  # quarter notes of grid after the longest piece


def unheard(beats: int) -> Array:
    return np.zeros(beats, BEAT)


def blank_sheet(metre: Metre) -> Piece:
    return Piece([Track("Melody", make_notes())], [(0.0, metre)], [])


@lru_cache(8)
def _grid(metres: tuple[tuple[float, Metre], ...]) -> Grid:
    return Grid.from_metres(metres, LONGEST_PIECE + ROOM_TO_END)


@dataclass(frozen=True, eq=False)
class Version:
    """`beats` and `band` have a row for each beat, up to the end of the last bar that has been heard."""

    # The metre and tempo maps, and what a file had besides its notes: words, key signatures, each track's expression.
    sheet: Piece = field(default_factory=lambda: blank_sheet(Metre()))
    played: Mapping[str, Array] = field(default_factory=lambda: dict.fromkeys(LANES, make_notes()))
    settings: tuple[tuple[int, Settings], ...] = ((0, Settings()),)  # by first bar
    beats: Array = field(default_factory=lambda: unheard(0))
    band: Array = field(default_factory=lambda: silence(0))
    ending: int | None = None  # the bar in which the band ends; a loop has none
    identity: Identity | None = None
    chart: Chart = field(default_factory=Chart)  # the user's chords; all others are the model's
    named: tuple[tuple[int, str], ...] = ()  # the user's sections, as first bar and name
    sections: tuple[Section, ...] = ()  # none until the model has read the form
    tune: str = ""  # shared by the versions from a first bar up to `clear`, which belong in one file
    title: str = ""  # the name of the file that the melody came from

    def __post_init__(self) -> None:
        for table in (self.beats, self.band, *self.played.values()):
            table.flags.writeable = False

    @property
    def melody(self) -> Array:
        return self.played[MELODY]

    @cached_property
    def grid(self) -> Grid:
        """It runs on past the song's end."""
        return _grid(tuple(self.sheet.metres))

    @property
    def bars(self) -> int:
        return int(self.grid.bar[len(self.beats) - 1]) + 1 if len(self.beats) else 0

    @property
    def first_bar(self) -> int:
        return int(self.grid.bar[self.beats["heard"].argmax()]) if len(self.beats) else 0

    @property
    def entry(self) -> int:
        """The melody's first full bar."""
        first_note = float(self.melody["start"][0]) if len(self.melody) else 0.0
        bar = self.grid.bar_at(first_note + EARLY)
        start, end, next_end = (self.grid.bar_start(own) for own in range(bar, bar + 3))
        return bar + (end - max(first_note, start) <= (next_end - end) / 2 + EARLY or (bar == 0 and 2 * end < next_end))

    @property
    def form(self) -> tuple[tuple[int, str], ...]:
        """Each section's first bar and name. Until the model has read them, the user's."""
        return tuple((section.first_bar, section.name) for section in self.sections) or self.named

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached, which is larger than most songs."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def is_backing(self) -> bool:
        """Chords alone, which go round and round."""
        return bool(self.chart.progression) and not len(self.melody) and self.ending is None

    def metre_at(self, place: float) -> Metre:
        return next(metre for start, metre in reversed(self.sheet.metres) if start <= max(place, 0) + 1e-6)

    def tempo_at(self, place: float) -> float | None:
        return next((tempo for start, tempo in reversed(self.sheet.tempos) if start <= max(place, 0) + 1e-6), None)

    def is_heard(self, beat: int) -> bool:
        return beat < len(self.beats) and bool(self.beats["heard"][beat])

    def any_in_bar(self, marked: Array) -> Array:
        """From a flag for each beat, one for each bar."""
        return np.asarray(np.logical_or.reduceat(marked, self._downbeats))

    @cached_property
    def _downbeats(self) -> Array:
        return firsts(self.grid.bar[: len(self.beats)])

    def rows(self, beats: Array) -> tuple[Array, Array]:
        """Copies of these rows of `beats` and `band`, which may lie past the song's end."""
        known, band, inside = unheard(len(beats)), silence(len(beats)), beats < len(self.beats)
        known[inside], band[inside] = self.beats[beats[inside]], self.band[beats[inside]]
        return known, band

    def settings_at(self, bar: int) -> Settings:
        return next(settings for first, settings in reversed(self.settings) if first <= bar)

    def spans(self, first_bar: int, last_bar: int) -> list[tuple[int, int, Settings]]:
        """Each run of these bars that has one set of settings."""
        edges = pairwise([*(first for first, _ in self.settings), last_bar])
        cut = [
            (max(first, first_bar), min(stop, last_bar), own)
            for (first, stop), (_, own) in zip(edges, self.settings, strict=True)
        ]
        return [span for span in cut if span[0] < span[1]]
