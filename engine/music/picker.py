"""Finding the melody among a file's tracks: by name, else by a small classifier."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.notes import Array, ends, firsts, mean
from hcdmg.engine.music.piece import Track

_MELODY = re.compile(r"melod(y|ie|ia|i)\b|\btune\b")
_VOICE = re.compile(r"\b(vocals?|vocal-lin|lead ?vo[cxi]\w*|canto|gesang|voce|voix|chant)\b|^(voice|vox)( 1)?$")
_SECOND_VOICE = re.compile(r"back|bk|bg|harm|counter|echo|doub|dbl|2|3|ii|ooh|aah")


def named_melodies(tracks: Sequence[Track]) -> list[int]:
    """The tracks whose name says that they carry the tune."""
    names = [(index, track.name.lower()) for index, track in enumerate(tracks) if not track.is_drum]
    for pattern in (_MELODY, _VOICE):
        if found := [index for index, name in names if pattern.search(name) and not _SECOND_VOICE.search(name)]:
            return found
    return []


def is_called_melody(track: Track) -> bool:
    return bool(_MELODY.search(track.name.lower()))


def track_features(tracks: Sequence[Track]) -> Array:
    """Plain figures for each pitched track, as they are and against the file's other tracks."""
    figures = np.array([_figures(track.notes) for track in tracks], np.float32)
    programs = np.eye(128, dtype=np.float32)[[track.program for track in tracks]]
    families = programs.reshape(-1, 16, 8).sum(2)
    order = np.linspace(0, 1, len(tracks), dtype=np.float32)[:, None]
    return np.hstack([figures, figures - figures.mean(0), figures - figures.max(0), programs, families, order])


def _figures(notes: Array) -> list[float]:
    heads = firsts(np.round(notes["start"] * 8))
    top = np.maximum.reduceat(notes["pitch"], heads)
    start = notes["start"][heads]
    gaps, steps = np.diff(start), np.abs(np.diff(top))
    rests = start[1:] - ends(notes)[heads][:-1]
    bars = np.unique(start // 4)
    rhythms = np.bincount((start // 4 - bars[0]).astype(int), 2 ** (np.round(start * 4) % 16))
    return [
        np.log1p(len(heads)) / 2,
        np.log1p(len(bars)),
        np.log1p(start[0]) / 2,
        len(heads) / len(bars) / 4,
        min(len(notes) / len(heads), 4),
        mean(top) / 12 - 5,
        float(top.std()) / 5,
        len(np.unique(top)) / 10,
        mean(notes["velocity"]) / 32 - 3,
        mean(np.log2(notes["length"].clip(0.06, 8))),
        float(np.log2(gaps.clip(0.1, 8)).std()) if len(gaps) else 0,
        *(3 * mean(share) for share in (steps == 0, (steps > 0) & (steps <= 2), (steps > 2) & (steps <= 5), steps > 7)),
        *(3 * mean(share) for share in (rests < -0.1, rests > 0.2, (rests > 0.9) & (rests < 6))),
        *(3 * mean(np.abs((start + 0.06) % period - 0.06) < 0.06) for period in (1, 4)),
        3 * len(np.unique(rhythms)) / len(bars),
        len(np.unique(rhythms)) / 20,
    ]


@dataclass(frozen=True)
class MelodyPicker:
    hidden: Array
    bias: Array
    output: Array

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array]) -> MelodyPicker:
        return cls(*(tables[f"picker.{name}"] for name in cls.__dataclass_fields__))

    def scores(self, pitched: Sequence[Track]) -> Array:
        """The log odds that each track is the melody, from its notes and its program."""
        return np.asarray(np.maximum(track_features(pitched) @ self.hidden + self.bias, 0) @ self.output)

    def pick(self, tracks: Sequence[Track]) -> tuple[int, float]:
        """The melody's index and how sure that is. At least one track must be pitched."""
        pitched = [index for index, track in enumerate(tracks) if not track.is_drum]
        candidates = named_melodies(tracks) or pitched
        if len(candidates) == 1:
            return candidates[0], 1.0
        scores = self.scores([tracks[index] for index in pitched])[np.isin(pitched, candidates)]
        chances = np.exp(scores - scores.max())
        return candidates[int(scores.argmax())], float(chances.max() / chances.sum())
