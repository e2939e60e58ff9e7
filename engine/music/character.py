"""What kind of tune a melody is, whatever its key: how it moves, and how it sits on the beat."""

import numpy as np

from hcdmg.engine.music.notes import Array


def previous_pitches(melody: Array) -> Array:
    """[window, slot]: the pitch of the latest note that began before each slot, or 0."""
    pitch, onset = (melody[field].reshape(len(melody), -1) for field in ("pitch", "onset"))
    latest = np.maximum.accumulate(np.where(onset, np.arange(onset.shape[1]), 0), 1)
    before = np.zeros(pitch.shape, int)
    before[:, 1:] = (pitch * onset)[np.arange(len(pitch))[:, None], latest[:, :-1]]
    return before


def melody_character(melody: Array, previous: Array | None = None) -> Array:
    """[window, beat] rows give [window, figure], each about 0 to 1. `previous` are their `previous_pitches`."""
    onset, pitch = melody["onset"], melody["pitch"].astype(int)
    before = (previous_pitches(melody) if previous is None else previous).reshape(pitch.shape)
    interval, moves = np.abs(pitch - before), onset & (before > 0)
    tied_over = (pitch[:, 1:, 0] > 0) & ~onset[:, 1:, 0] & onset[:, :-1, 1:].any(2)
    counts = [onset[..., 0], onset[..., [1, 5]], onset[..., [2, 4]], 2 * tied_over]
    counts += [
        moves & (interval >= low) & (interval <= high) for low, high in ((0, 0), (1, 1), (2, 2), (3, 5), (6, 99))
    ]
    notes = np.maximum(onset.sum((1, 2)), 1)
    sounding = pitch.max(2) > 0
    within = np.maximum.accumulate(sounding, 1) & np.maximum.accumulate(sounding[:, ::-1], 1)[:, ::-1]
    beats = np.maximum(within.sum(1), 1)
    shares = [count.reshape(len(melody), -1).sum(1) / notes for count in counts]
    return np.column_stack([*shares, sounding.sum(1) / beats, np.minimum(notes / beats, 3) / 2]).astype(np.float32)
