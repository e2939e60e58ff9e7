"""A melody as it was played, in seconds, and what the beat model sees of each note at a supposed tempo."""

import numpy as np

from hcdmg.engine.music.notes import Array

ONSET = np.dtype([("time", "f8"), ("end", "f8"), ("pitch", "i2"), ("velocity", "i2")])
TOGETHER = 0.045  # seconds within which notes are one chord
CONTEXT = 16  # earlier notes that the features of one are drawn from

# All in beats
GAPS = np.log2(np.geomspace(1 / 8, 8, 19), dtype=np.float32)
CYCLES = np.array([1 / 4, 1 / 3, 1 / 2, 1, 3 / 2, 2, 3, 4], np.float32)
LAGS = np.array([1, 3 / 2, 2, 3, 4, 6, 8], np.float32)
LEAPS = np.array([-7.5, -4.5, -2.5, -0.5, 0.5, 2.5, 4.5, 7.5])  # semitones


def make_onsets(time: Array, end: Array, pitch: Array, velocity: Array) -> Array:
    """In order, with each chord as its highest note at the time of its first."""
    order = np.argsort(time, kind="stable")
    chord = np.cumsum(np.diff(time[order], prepend=-np.inf) > TOGETHER)
    first = np.flatnonzero(np.diff(chord, prepend=0))
    top = order[np.lexsort((-pitch[order], chord))][first]
    onsets = np.zeros(len(first), ONSET)
    onsets["time"], onsets["end"] = time[order][first], end[top]
    onsets["pitch"], onsets["velocity"] = pitch[top], velocity[top]
    return onsets


def note_features(onsets: Array, periods: Array, first: int = 0) -> Array:
    """[note, period, feature] for the notes from `first` on. None tells of anything after its own onset."""
    rows = np.arange(first, len(onsets))[:, None] - np.arange(CONTEXT + 1)
    context, exists = onsets[rows.clip(0)], (rows[:, 1:] >= 0).astype(np.float32)
    timed, untimed = _rhythm(context, exists, periods.astype(np.float32)), _contour(context, exists)
    return np.concatenate([timed, np.repeat(untimed[:, None], len(periods), 1)], 2, dtype=np.float32)


def _rhythm(context: Array, exists: Array, periods: Array) -> Array:
    """`context` has a row a note: itself, and then the notes before it."""
    ago = (context["time"][:, :1] - context["time"][:, 1:]).astype(np.float32)[:, None] / periods[:, None]
    gap, follows = ago[..., :1], exists[:, None, :1]
    held = (np.minimum(context["end"][:, 1], context["time"][:, 0]) - context["time"][:, 1])[:, None] / periods
    size = np.log2(gap.clip(1 / 8, 8))

    # Where this note falls in each cycle, as the note before marks it, and as all the longer and later ones do.
    angles = np.multiply.outer(2 * np.pi / CYCLES, ago)
    phases = np.concatenate([np.cos(angles), np.sin(angles)]).transpose(1, 2, 3, 0)
    weights = np.minimum(ago - np.concatenate([0 * gap, ago[..., :-1]], 2), 1) * np.exp(-ago / 6)
    marked = (weights[:, :, None] @ phases)[:, :, 0] / (weights.sum(2, keepdims=True) + 0.5)

    # Whether a note, and whether the same note, came a beat or a bar ago.
    distance = np.abs(np.subtract.outer(LAGS, ago)) / (0.15 + 0.03 * LAGS)[:, None, None, None]
    kinds = np.stack([exists, exists * (context["pitch"][:, 1:] == context["pitch"][:, :1])], 2)
    echoes = (np.maximum(1 - distance, 0) @ kinds).transpose(1, 2, 3, 0).reshape(*gap.shape[:2], -1)

    tempo = np.broadcast_to(np.log2(2 * periods)[:, None], gap.shape)
    sizes = np.maximum(1 - 3 * np.abs(size - GAPS), 0) * follows * 2
    rest = (gap - held[..., None]).clip(0, 2)
    columns = [sizes, phases[:, :, 0] * follows, 2 * marked, echoes, 2 * tempo, held[..., None].clip(0, 3), rest]
    return np.concatenate(columns, 2, dtype=np.float32)


def _contour(context: Array, exists: Array) -> Array:
    above = context["pitch"][:, :1] - context["pitch"][:, 1:]
    count = exists.sum(1, keepdims=True) + 1
    leap = np.searchsorted(LEAPS, above[:, :1]) == np.arange(len(LEAPS) + 1)
    degrees = (exists[:, None] @ (above[..., None] % 12 == np.arange(12)))[:, 0] / count  # these imply the key
    height = (above.clip(-12, 12) * exists).sum(1, keepdims=True) / count / 4
    louder = (context["velocity"][:, :1] - context["velocity"][:, 1:2]) / 16
    returns = (above[:, 1:4] == 0) * exists[:, 1:4]
    return np.concatenate([leap, 4 * degrees, height, np.tanh(louder), returns, 1 - exists[:, :2]], 1)
