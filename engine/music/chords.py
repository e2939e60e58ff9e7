"""The chord vocabulary. A chord is `quality × 12 + root`; -1 is no chord."""

import numpy as np

from hcdmg.engine.music.notes import Array

NOTE_NAMES = ("C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
QUALITIES = {
    "": (0, 4, 7),
    "m": (0, 3, 7),
    "sus4": (0, 5, 7),
    "dim": (0, 3, 6),
    "aug": (0, 4, 8),
    "7": (0, 4, 7, 10),
    "maj7": (0, 4, 7, 11),
    "m7": (0, 3, 7, 10),
    "m7b5": (0, 3, 6, 10),
}
NO_CHORD = -1
CHORDS = 12 * len(QUALITIES)
QUALITY, ROOT = np.divmod(np.arange(CHORDS), 12)
SHAPES = np.array([np.bincount(tones, minlength=12) for tones in QUALITIES.values()], np.float32)
# ABOVE_ROOT[chord, pitch class] is that pitch class's interval above the chord's root.
ABOVE_ROOT = (np.arange(12) - ROOT[:, None]) % 12
TONES = SHAPES[QUALITY[:, None], ABOVE_ROOT]
HAS_SEVENTH = TONES.sum(1) > 3
# The chord without its seventh.
TRIAD = 12 * np.array([list(QUALITIES.values()).index(tones[:3]) for tones in QUALITIES.values()])[QUALITY] + ROOT
# The point that stands for each chord in the harmony stage's diffusion: related chords lie close.
CODES = np.hstack([np.eye(12)[ROOT], TONES, np.eye(len(QUALITIES))[QUALITY]]).astype(np.float32)
NAMES = tuple(root + quality for quality in QUALITIES for root in NOTE_NAMES)


def transposed(chords: Array, semitones: int | Array) -> Array:
    return np.where(chords < 0, NO_CHORD, chords // 12 * 12 + (chords % 12 + semitones) % 12)


def changes(chords: Array) -> Array:
    """True on each beat whose chord differs from the one before."""
    changed = np.zeros(chords.shape, bool)
    changed[..., 1:] = chords[..., 1:] != chords[..., :-1]
    return changed


def spell(chroma: Array, bass: Array) -> Array:
    """The chord that each beat's block of pitch classes spells; the bass settles ties."""
    sounding = (chroma > 0.5 * chroma.max(1, keepdims=True)).astype(np.float32)
    scores = sounding @ (2 * TONES - 1).T - 0.9 * (1 - sounding) @ TONES.T + 0.5 * sounding[:, ROOT]
    scores += 0.5 * (bass.argmax(1)[:, None] == ROOT)
    return np.where(chroma.any(1), scores.argmax(1), NO_CHORD)


def carried_on(chords: Array) -> Array:
    """Let each chord last until the next one."""
    return np.asarray(chords[np.maximum.accumulate(np.where(chords >= 0, np.arange(len(chords)), 0))])
