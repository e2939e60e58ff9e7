"""How rich a harmony a melody calls for, as a multiple of the usual: a log-linear model of its chords' sevenths."""

import numpy as np

from hcdmg.engine.music.keyfinder import key_evidence
from hcdmg.engine.music.keys import rotated
from hcdmg.engine.music.notes import Array

TELLING_NOTES = 32  # fewer say less
RICHEST = 2.0


def richness_features(melody: Array, pulse: Array, keys: Array) -> Array:
    """[window, beat] rows and a key a window give [window, feature]: the degrees in use, and the tune's character."""
    classes, _, figures = key_evidence(melody, pulse)
    degrees = rotated(classes[:, :3], keys[:, None] % 12).reshape(len(melody), -1)
    metre = pulse["compound"][:, 0], pulse["size"][:, 0] == 3
    return np.column_stack([degrees, figures[:, :-3], keys // 12, *metre, np.ones(len(melody))])


def richness_of(weights: Array, melody: Array, pulse: Array, key: int) -> float:
    (features,) = richness_features(melody[None], pulse[None], np.array([key]))
    trust = min(melody["onset"].sum() / TELLING_NOTES, 1)
    return float(min(np.exp(trust * features @ weights), RICHEST))
