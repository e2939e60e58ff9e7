"""The key that chords establish, and the idiom of a progression within its key."""

import numpy as np

from hcdmg.engine.music.chords import CHORDS, HAS_SEVENTH, QUALITIES, QUALITY, ROOT, TONES, changes
from hcdmg.engine.music.crf import BEATS_PER_KEY, viterbi
from hcdmg.engine.music.keys import KEYS
from hcdmg.engine.music.notes import Array

# How well a major and a minor triad on each degree speak for a major key, and for a minor one.
_TRIADS_IN_KEY = np.array(
    [
        [[2.6, -1, 0.3, -0.1, 0.1, 1.5, -1.5, 1.6, -0.1, 0, 0.6, -0.8],
         [-1, -2, 1.1, -2, 0.8, 0.2, -1, 0.1, -2, 1, -1, -0.6]],
        [[-0.8, -0.1, -0.2, 1, -2, 0.6, -1, 1.7, 1.3, -2, 1.2, -1.5],
         [2.6, -2, 0.2, -1.5, -2, 1.4, -2, 1.1, -1.5, -1, -0.6, -2]],
    ]
)  # fmt: skip
_MINOR_THIRD = np.array([3 in tones for tones in QUALITIES.values()])[QUALITY].astype(int)
_MODE, _TONIC = np.divmod(np.arange(KEYS), 12)
_DEGREE = (ROOT - _TONIC[:, None]) % 12
_SCALES = np.array([[1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1], [1, 0, 1, 1, 0, 1, 0, 1, 1, 0, 1, 1]])
_IN_SCALE = _SCALES[_MODE[:, None], (np.arange(12) - _TONIC[:, None]) % 12]
_FOREIGN_TONES = (1 - _IN_SCALE) @ TONES.T  # [key, chord]
_CHORD_IN_KEY = _TRIADS_IN_KEY[_MODE[:, None], _MINOR_THIRD, _DEGREE] - 0.15 * _FOREIGN_TONES
MODULATION_PRICE = 40.0  # a key must last for some eight bars to count
CLOSING_BEATS, CLOSING_WEIGHT = 4, 3.0

# What a passage's chords are like, each a share: of beats, or for `motion` of bar lines and for `split` of other beats.
IDIOM = ("sevenths", "motion", "split", "primary", "chromatic", "blue")
BLUES_FROM = 0.3  # of `blue`: a dominant seventh on the tonic or the subdominant
_DOMINANT_SEVENTH = np.equal(QUALITY, list(QUALITIES).index("7"))
_BY_CHORD = {
    "sevenths": np.broadcast_to(HAS_SEVENTH, (KEYS, CHORDS)),
    "primary": np.isin(_DEGREE, (0, 5, 7)),
    "chromatic": _FOREIGN_TONES > 0,
    "blue": np.isin(_DEGREE, (0, 5)) & _DOMINANT_SEVENTH,
}


def keys_of(progression: Array, tune: Array) -> Array:
    """The key of each beat, from its chords and the melody's pitch classes. The last chord counts most."""
    scores = _CHORD_IN_KEY.T[progression] * (progression >= 0)[:, None] + tune @ _IN_SCALE.T
    scores[np.flatnonzero(progression >= 0)[-CLOSING_BEATS:]] *= CLOSING_WEIGHT
    pooled = np.add.reduceat(scores, np.arange(0, len(scores), BEATS_PER_KEY))
    path = viterbi(pooled, MODULATION_PRICE * (np.eye(KEYS)[None] - 1), np.zeros(len(pooled), int))
    return np.repeat(path, BEATS_PER_KEY)[: len(scores)]


def key_of_chords(progression: Array) -> int:
    """The one key that fits them best."""
    return int(_CHORD_IN_KEY[:, progression[progression >= 0]].sum(1).argmax())


def blues_keys(keys: Array, tune: Array) -> Array:
    """A blues sings the minor pentatonic over major chords. A tune that uses the minor sixth is truly in minor."""
    sixth = tune[np.arange(len(keys)), (keys + 8) % 12].sum()
    return keys % 12 if sixth < 0.01 * tune.sum() else keys


def measure_idiom(progression: Array, keys: Array, pulse: Array) -> Array:
    """[..., beat] rows give [..., IDIOM]."""
    moved, lines = changes(progression % 12)[..., 1:], pulse["place"][..., 1:] == 0
    found = {name: table[keys, progression].mean(-1) for name, table in _BY_CHORD.items()}
    for name, where in (("motion", lines), ("split", ~lines)):
        found[name] = moved.sum(-1, where=where) / np.maximum(where.sum(-1), 1)
    return np.stack([found[name] for name in IDIOM], -1).astype(np.float32)


def colour_of(band: Array) -> Array:
    """The share of each window's pitched notes that lie outside their chord."""
    pitch, notes = band["pitch"], (1, 2, 3, 4)
    outside = (TONES[band["chord"][..., None, None, None], pitch % 12] == 0) & (pitch > 0)
    return np.asarray(outside.sum(notes) / np.maximum((pitch > 0).sum(notes), 1))
