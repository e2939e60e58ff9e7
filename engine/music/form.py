"""The form of a song: what makes it this song, where its phrases begin, and where its melody returns."""

import zlib
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.grooveset import SECTIONS
from hcdmg.engine.music.melody import is_swung
from hcdmg.engine.music.notes import Array, firsts

MATCHED_BARS = 4
TEMPO_STEP = 5  # coarse, so that a jittery clock gives the same band as a file


@dataclass(frozen=True)
class Identity:
    """What is settled once for a song. With the seed, it picks the song's sound and its noise."""

    salt: int
    tempo: float
    swung: bool
    first_bar: int  # phrases count from here

    @classmethod
    def of(cls, melody: Array, grid: Grid, tempo: float) -> Identity:
        """The salt is the tempo and the opening's shape: songs differ under one seed, but transpositions do not."""
        slots = np.flatnonzero(melody["onset"])[:5]
        bars = grid.bar[slots // SLOTS]
        opening = melody["pitch"].ravel()[slots[bars == bars[:1]]].astype(np.int8)
        entry = grid.pulse["place"][(slots[:1] + 3).clip(max=len(grid) * SLOTS - 1) // SLOTS]
        tempo = round(tempo / TEMPO_STEP) * TEMPO_STEP
        salt = zlib.crc32(np.diff(opening).tobytes() + entry.tobytes(), tempo)
        return cls(salt, tempo, is_swung(melody), int(grid.bar[0]))


def groove_sections(sections: Array, sources: Array, heard: Array) -> Array:
    """Which of the band's two grooves each beat has. They take turns, but a melody that returns has its own back."""
    grooves: Array = sections.astype(int) % SECTIONS
    edges = np.append(firsts(sections.astype(int)), len(sections))
    for first, last in pairwise(edges.tolist()):
        earlier = sources[first:last][sources[first:last] < first]
        if 2 * len(earlier) > last - first and heard[first:last].all():
            grooves[first:last] = np.bincount(grooves[earlier]).argmax()
    return grooves


def returns(melody: Array, grid: Grid) -> Array:
    """For each beat, the earliest beat of the same phrase: four bars with the same notes, in any rhythm."""
    downbeats = np.append(firsts(grid.bar), len(grid))
    sources = np.arange(len(grid))
    slots = np.flatnonzero(melody["onset"])
    pitch, bar = melody["pitch"].ravel()[slots], grid.bar[slots // SLOTS] - grid.bar[0]
    moves = np.diff(pitch + 128 * bar, prepend=-1) != 0
    pitch, bounds = pitch[moves], np.searchsorted(bar[moves], np.arange(len(downbeats)))
    sizes = np.diff(downbeats)
    seen: dict[bytes, int] = {}
    for first in range(len(downbeats) - MATCHED_BARS):
        last = first + MATCHED_BARS
        if bounds[last] - bounds[first] < 6 or bounds[first + 1] == bounds[first]:
            continue
        shape = (pitch[bounds[first] : bounds[last]], bounds[first:last] - bounds[first], sizes[first:last])
        earlier = seen.setdefault(b"".join(part.tobytes() for part in shape), first)
        if earlier + MATCHED_BARS <= first:
            sources[downbeats[first] : downbeats[last]] = sources[
                downbeats[earlier] : downbeats[earlier + MATCHED_BARS]
            ]
    return sources
