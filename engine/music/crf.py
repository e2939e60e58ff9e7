"""The chord CRF of ERLD-HC (eq. 7-12), for decoding. Training fits its weights.

It labels notes with chords and keys, and turns the harmony stage's scores into a progression.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.chords import ABOVE_ROOT, QUALITY, ROOT
from hcdmg.engine.music.keys import KEYS
from hcdmg.engine.music.notes import Array

# Indices that spread the weights, which know only intervals, over every chord and key.
BY_INTERVAL = (QUALITY[:, None], ABOVE_ROOT)
BY_TRANSITION = (QUALITY[:, None], (ROOT - ROOT[:, None]) % 12, QUALITY)
BY_DEGREE = (np.arange(KEYS)[:, None] // 12, (ROOT - np.arange(KEYS)[:, None]) % 12, QUALITY)
BEATS_PER_KEY = 4


def strength(pulse: Array) -> Array:
    """0 on the downbeat, 1 in the middle of a bar, 2 on the other beats."""
    return np.where(pulse["place"] == 0, 0, np.where(2 * pulse["place"] == pulse["size"], 1, 2))


def observation(chroma: Array, bass: Array) -> Array:
    """A beat's pitch classes and bass notes, each summing to 1, or to less if little sounds."""
    both = np.stack([np.sqrt(chroma), bass], -2)
    return np.asarray(both / np.maximum(both.sum(-1, keepdims=True), 0.5), np.float32).reshape(*chroma.shape[:-1], 24)


@dataclass(frozen=True)
class ChordCrf:
    """Each table is a feature already multiplied by its learned weight, as a score to maximise."""

    pitch_class: Array  # PCE: [observation, chord]
    transition: Array  # CTE: [strength, chord, next chord]
    key_match: Array  # KME: [key, chord]
    key_change: Array  # TE: [key, next key]

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array]) -> ChordCrf:
        return cls(*(tables[f"crf.{name}"] for name in cls.__dataclass_fields__))

    def label(self, chroma: Array, bass: Array, pulse: Array) -> tuple[Array, Array]:
        """The chord and key of each beat."""
        return self.decode(observation(chroma, bass) @ self.pitch_class, pulse)

    def decode(self, scores: Array, pulse: Array) -> tuple[Array, Array]:
        """Keys first, summing over chords, then chords: the joint search would cost 24 times as much."""
        keys = self.keys(scores)
        return self.progression(scores, keys, pulse), keys

    def progression(self, scores: Array, keys: Array, pulse: Array) -> Array:
        scores = scores + self.key_match[keys]
        seen = np.unique(np.argpartition(-scores, 1, axis=1)[:, :2])
        transition = self.transition[:, seen[:, None], seen]
        return np.asarray(seen[viterbi(scores[:, seen], transition, strength(pulse))])

    def keys(self, scores: Array) -> Array:
        by_key = np.log(np.exp(scores - scores.max(1, keepdims=True)) @ np.exp(self.key_match).T)
        pooled = np.add.reduceat(by_key, np.arange(0, len(scores), BEATS_PER_KEY))
        path = viterbi(pooled, self.key_change[None], np.zeros(len(pooled), int))
        return np.repeat(path, BEATS_PER_KEY)[: len(scores)]


def viterbi(scores: Array, transitions: Array, kinds: Array) -> Array:
    """The best path through [step, state] scores. `kinds` picks the transition table into each step."""
    best = np.empty_like(scores)
    best[0] = scores[0]
    tables = [transitions[kind] for kind in kinds.tolist()]
    for step in range(1, len(scores)):
        best[step] = np.maximum.reduce(best[step - 1, :, None] + tables[step]) + scores[step]
    path = np.empty(len(scores), int)
    path[-1] = best[-1].argmax()
    for step in range(len(scores) - 1, 0, -1):
        path[step - 1] = (best[step - 1] + tables[step][:, path[step]]).argmax()
    return path
