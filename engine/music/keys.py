"""Keys and pitch-class profiles. A key is `12 × minor + tonic`."""

import numpy as np

from hcdmg.engine.music import chords
from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.notes import Array, ends, sustained

KEYS = 24
KEY_NAMES = (*chords.NOTE_NAMES, "Cm", "C#m", "Dm", "Ebm", "Em", "Fm", "F#m", "Gm", "G#m", "Am", "Bbm", "Bm")
# How much a melody uses each degree of a major scale or of its relative minor. No two are equal, so ties are rare.
SCALE_PROFILE = np.array([5.03, 0.11, 4.41, 0.37, 4.87, 3.13, 0.29, 4.59, 0.53, 4.21, 0.61, 2.83], np.float32)
_PROFILES = np.array([np.roll(SCALE_PROFILE, tonic) for tonic in range(12)])


def scale_of(key: int | Array) -> Array:
    """The tonic of the major key that shares this key's notes."""
    return np.asarray((key + 3 * (key // 12)) % 12)


def scale_tones(scale: int) -> Array:
    """Whether each pitch class is in the major scale on this tonic."""
    return np.asarray(_PROFILES[scale] > 1)


def estimate_scale(histogram: Array) -> Array:
    return np.asarray((histogram @ _PROFILES.T).argmax(-1))


def rotated(chroma: Array, tonic: Array) -> Array:
    """Pitch classes on the last axis, counted from `tonic`, which broadcasts over the others."""
    return np.take_along_axis(chroma, (np.arange(12) + tonic[..., None]) % 12, -1)


def chroma_and_bass(notes: Array, grid: Grid) -> tuple[Array, Array]:
    """For each beat, how long each pitch class sounds, and how long it is the lowest note."""
    slots = len(grid) * SLOTS
    first = grid.snap(notes["start"]).clip(0, slots)
    last = np.maximum(grid.snap(ends(notes)), first + 1).clip(0, slots)
    lengths = last - first
    slot = np.repeat(last - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    pitch = np.repeat(notes["pitch"], lengths)
    widths = np.diff(grid.slot_times)
    lowest = np.full(slots, 128, pitch.dtype)
    np.minimum.at(lowest, slot, pitch)

    def total(slot: Array, pitch: Array) -> Array:
        return np.bincount(slot // SLOTS * 12 + pitch % 12, widths[slot], len(grid) * 12).reshape(-1, 12)

    sounding = np.flatnonzero(lowest < 128)
    return total(slot, pitch), total(sounding, lowest[sounding])


def spell_notes(notes: Array, grid: Grid) -> Array:
    """The chord on each beat of a part that plays chords. Each lasts until the next."""
    return chords.carried_on(chords.spell(*chroma_and_bass(sustained(notes), grid)))
