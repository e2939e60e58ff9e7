"""Finding the key of a melody alone, with a small network that judges each tonic in turn."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.character import melody_character, previous_pitches
from hcdmg.engine.music.chords import TONES
from hcdmg.engine.music.crf import viterbi
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.keys import KEYS, SCALE_PROFILE
from hcdmg.engine.music.melody import SLOT_WIDTHS, melody_chroma
from hcdmg.engine.music.notes import Array, firsts

_FROM_TONIC = (np.arange(12)[:, None] + np.arange(12)) % 12  # [tonic, degree]
_LOG_SCALES = np.log(SCALE_PROFILE)[_FROM_TONIC[-np.arange(12)]]  # [scale, pitch class]
MODULATION_PRICE = 20.0  # about six beats of notes outside the scale
LONG_GAP = 2 * SLOTS
LIKELY = 0.1  # of the best key's chance. Down to this, the corpus's songs more often end on the last note's chord.
CLOSING_BEATS = 8


def key_evidence(melody: Array, pulse: Array) -> tuple[Array, Array, Array]:
    """For [window, beat] rows: counts by pitch class, counts by pair of them, and figures that hold in any key."""
    count, slots = len(melody), melody.shape[1] * SLOTS
    pitch, onset = (melody[field].reshape(count, slots) for field in ("pitch", "onset"))
    window, slot = np.nonzero(onset)
    previous = previous_pitches(melody)
    classes, before = pitch[window, slot] % 12, previous[window, slot]
    first, last = before == 0, np.append(np.diff(window) > 0, True)[: len(window)]
    gap = np.where(last, 2 * LONG_GAP, np.diff(slot, append=0))
    nearest_beat = np.minimum((slot + SLOTS // 2) // SLOTS, melody.shape[1] - 1)
    on_downbeat = pulse["place"][window, nearest_beat] == 0
    sounding = (pitch > 0) * np.tile(SLOT_WIDTHS, melody.shape[1])
    lengths = np.add.reduceat(sounding.ravel(), window * slots + slot) if len(slot) else np.zeros(0)

    def shares(weights: Array, kinds: Array = classes, size: int = 12) -> Array:
        sums = np.bincount(window * size + kinds, weights, count * size).reshape(count, size)
        return np.asarray(np.sqrt(sums / np.maximum(sums.sum(1, keepdims=True), 1e-6)))

    late = (slot / np.bincount(window, slot * last, count).clip(1)[window]) ** 8
    weightings = np.minimum(lengths, 2), on_downbeat, gap >= LONG_GAP, late, np.roll(gap, 1) >= LONG_GAP, first, last
    closing = [np.bincount(window, last * value, count) for value in (on_downbeat, np.minimum(lengths, 4) / 4)]
    size = np.log1p(np.bincount(window, minlength=count).clip(max=100)) / 3
    figures = np.column_stack([melody_character(melody, previous), *closing, size])
    pairs = shares(~first, before % 12 * 12 + classes, 144).reshape(count, 12, 12)
    return np.stack([shares(weights) for weights in weightings], 1), pairs, figures


def by_tonic(classes: Array, pairs: Array, figures: Array) -> Array:
    """The evidence as each tonic sees it: [window, tonic, feature]."""
    count = len(figures)
    degrees = classes[:, :, _FROM_TONIC].transpose(0, 2, 1, 3).reshape(count, 12, -1)
    steps = pairs[:, _FROM_TONIC[:, :, None], _FROM_TONIC[:, None]].reshape(count, 12, -1)
    return np.concatenate([degrees, steps, np.repeat(figures[:, None], 12, 1)], 2, dtype=np.float32)


@dataclass(frozen=True)
class KeyFinder:
    hidden: Array  # the last row is the offset
    output: Array

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array]) -> KeyFinder:
        return cls(*(tables[f"keyfinder.{name}"] for name in cls.__dataclass_fields__))

    def chances(self, melody: Array, pulse: Array) -> Array:
        """[window, key]."""
        features = by_tonic(*key_evidence(melody, pulse))
        scores = np.maximum(features @ self.hidden[:-1] + self.hidden[-1], 0) @ self.output
        scores = scores.transpose(0, 2, 1).reshape(len(melody), -1)
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def keys(self, melody: Array, pulse: Array, whole: bool = False) -> tuple[Array, Array]:
        """Each beat's key, and how certain it is. All the passages in one scale share their key.

        A `whole` tune whose last note lies off the tonic triad closes in that note's key, if that is a likely one.
        """
        steps = firsts((np.cumsum(pulse["place"] == 0) - 1).clip(0))
        scores = np.add.reduceat(melody_chroma(melody), steps) @ _LOG_SCALES.T
        path = viterbi(scores, MODULATION_PRICE * (np.eye(12)[None] - 1), np.zeros(len(steps), int))
        scales = np.repeat(path, np.diff(steps, append=len(melody)))
        keys, certainty = np.zeros(len(melody), int), np.zeros(len(melody))
        last, slot = np.argwhere(melody["onset"])[-1]
        note = melody["pitch"][last, slot] % 12
        for scale in sorted(np.unique(path), key=lambda scale: scale == scales[last]):
            own = scales == scale
            (chances,) = self.chances(melody[None, own], pulse[None, own])
            keys[own], certainty[own] = chances.argmax(), chances.max()
            if whole and own[last] and not TONES[chances.argmax(), note]:
                rivals = chances * (np.arange(KEYS) % 12 == note) * (chances > LIKELY * chances.max())
                keys[max(last - CLOSING_BEATS, 0) :] = rivals.argmax() if rivals.any() else keys[last]
        return keys, certainty
