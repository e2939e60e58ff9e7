"""Where and how the band ends a tune."""

import numpy as np

from hcdmg.engine.music.band import LOWEST_BASS, PARTS
from hcdmg.engine.music.chords import TONES, changes
from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.inputs import split_bits
from hcdmg.engine.music.melody import melody_chroma
from hcdmg.engine.music.notes import Array

BASS = PARTS.index("bass") - 1


def fits_tonic(melody: Array, keys: Array) -> bool:
    """Whether these beats are silent, or lie mostly on the tonic triad. A key is numbered as that triad is."""
    chroma = melody_chroma(melody)
    return bool(2 * (chroma * TONES[keys]).sum() >= chroma.sum())


def closing_bar(melody: Array, grid: Grid, user_chords: Array) -> slice | None:
    """The last bar but one, if it holds only the tune's last note, from its downbeat and under one chord."""
    bar = slice(grid.first_beat(grid.bar[-1] - 1), grid.first_beat(grid.bar[-1]))
    on_downbeat = np.flatnonzero(melody["onset"])[-1:].tolist() == [bar.start * SLOTS]
    return bar if on_downbeat and bar.start > 0 and not changes(user_chords[bar]).any() else None


def strike_last_chord(bits: Array, ending: Array) -> None:
    """A pitched part that plays nothing new on the beats that `ending`, [beat, part], marks holds one chord there."""
    _, struck, held = split_bits(bits)
    for part, beats in enumerate(ending[:, 1:].T):
        if beats.any() and not struck[beats, part].any():
            held[beats, part] = True
            struck[beats.argmax(), part, 0], held[beats.argmax(), part, 0] = True, False


def land_on_root(band: Array, beats: Array) -> None:
    """Move the last bass note of these beats to the nearest root of its chord that the bass can play."""
    pitches = band["pitch"][:, BASS, :, 0]
    for beat, slot in np.argwhere((pitches > 0) & beats[:, None])[-1:]:
        pitch = int(pitches[beat, slot])
        root = pitch + (int(band["chord"][beat]) - pitch + 7) % 12 - 7
        pitches[beat, slot] = root + 12 * (root < LOWEST_BASS)
