"""Readings of a melody so far: each is a place in a bar, with a Kalman filter of the pulse that leads there."""

import numpy as np

from hcdmg.engine.music.beatmodel import nearest_bin
from hcdmg.engine.music.habits import NOWHERE, RECALL
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.pulsefilter import FILTER

BEGAN, MOVED, STRAYED = range(3)  # what a reading did at the latest note
READING = np.dtype(
    [
        ("score", "f8"),
        ("slot", "i8"),  # of the latest note that did not stray
        ("beat", "f8"),  # the same, counted from the first bar line
        ("parent", "i8"),
        ("step", "i8"),
        ("pulse", FILTER),
        ("past", "i2", RECALL),  # the slots of the latest notes
    ]
)
STEADY, FREE = 0.005, 0.013  # the wander of two kinds of player
BEAM_WIDTH = 24.0  # log odds


def new_readings(slot: Array, beat: Array | float, pulse: Array) -> Array:
    readings = np.zeros(len(pulse), READING)
    readings["slot"], readings["beat"], readings["pulse"], readings["past"] = slot, beat, pulse, NOWHERE
    return readings


def highest(scores: Array, count: int) -> Array:
    """Flat indices, in no order."""
    near = np.flatnonzero(scores > scores.max() - BEAM_WIDTH)
    return near if len(near) <= count else near[np.argpartition(-scores.take(near), count)[:count]]


def survivors(readings: Array, count: int) -> Array:
    """The best, in order, with the latest note in their past. Of those that would go on alike only one is kept."""
    order, pulse = np.argsort(-readings["score"]), readings["pulse"]
    kind = 4 * nearest_bin(pulse["period"], 2) + 2 * (readings["step"] == STRAYED) + (pulse["wander"] == STEADY)
    _, first_of_kind = np.unique((kind << 16 | readings["slot"])[order], return_index=True)
    kept = readings.take(order[np.sort(first_of_kind)[:count]])
    kept["past"][:, :-1] = kept["past"][:, 1:]
    kept["past"][:, -1] = np.where(kept["step"] == STRAYED, NOWHERE, kept["slot"])
    return kept
