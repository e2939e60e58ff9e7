"""A melody repeats itself, so a reading is likelier if it puts a note where it has put such notes before."""

import numpy as np

from hcdmg.engine.music.notes import Array

RECALL = 64  # notes
NOWHERE = -1
# For how many of the melody's own notes the corpus counts, and chance does
RHYTHM_PRIOR, PITCH_PRIOR = 5.0, 4.0
USUAL_PITCHES = 8


def habitual(past: Array, same_pitch: Array, before: Array, slot: Array, usual: Array) -> tuple[Array, Array]:
    """For [reading, slot]: the log chance of going there from `before`, and how much likelier this pitch is there.

    `past` has each reading's slots of the latest notes, and `same_pitch` marks those that were this note.
    `usual` is the log chance of that step in the corpus.
    """
    visits = (past[:, None] == slot.astype(past.dtype)[..., None]).astype(np.float32)
    departures = (past[:, :-1] == before).astype(np.float32)
    steps = (visits[..., 1:] @ departures[..., None])[..., 0]
    rhythm = (RHYTHM_PRIOR * np.exp(usual) + steps) / (RHYTHM_PRIOR + departures.sum(1, keepdims=True))
    anywhere = (same_pitch.sum() + PITCH_PRIOR / USUAL_PITCHES) / (len(same_pitch) + PITCH_PRIOR)
    pitch = (PITCH_PRIOR + visits @ same_pitch.astype(np.float32) / anywhere) / (PITCH_PRIOR + visits.sum(2))
    return np.log(rhythm), np.log(pitch)
