"""Notes as rows of a numpy table. Times are in quarter notes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
EARLY = 0.125  # a note this close before a beat belongs to that beat

# `pedal` is how long the sustain pedal keeps the note sounding after its key is released.
NOTE = np.dtype([("start", "f8"), ("length", "f8"), ("pitch", "i2"), ("velocity", "i2"), ("pedal", "f8")])


def make_notes(
    start: ArrayLike = (), length: ArrayLike = 1.0, pitch: ArrayLike = 60, velocity: ArrayLike = 90
) -> Array:
    notes = np.zeros(np.size(start), NOTE)
    notes["start"], notes["length"], notes["pitch"], notes["velocity"] = start, length, pitch, velocity
    return notes


def ends(notes: Array) -> Array:
    return np.asarray(notes["start"] + notes["length"])


def in_order(notes: Array) -> Array:
    return notes[np.lexsort((notes["pitch"], notes["start"]))]


def starting_in(notes: Array, start: float, end: float) -> Array:
    return np.asarray(notes[(notes["start"] >= start) & (notes["start"] < end)])


def shifted(notes: Array, quarters: float) -> Array:
    moved = notes.copy()
    moved["start"] += quarters
    return moved


def sustained(notes: Array) -> Array:
    """The notes as they sound, with the pedal's share counted as length."""
    heard = notes.copy()
    heard["length"] += heard["pedal"]
    heard["pedal"] = 0
    return heard


def without_overlaps(notes: Array) -> Array:
    """End each note where its pitch is struck again, since MIDI cannot tell two such notes apart."""
    notes = notes[np.lexsort((notes["start"], notes["pitch"]))]
    room = np.where(np.diff(notes["pitch"]) == 0, np.diff(notes["start"]), np.inf)
    notes["length"][:-1] = np.minimum(notes["length"][:-1], room)
    return in_order(notes[notes["length"] > 0])


def firsts(sorted_values: Array) -> Array:
    """Where each run of equal values begins."""
    begins = np.ones(len(sorted_values), bool)
    begins[1:] = sorted_values[1:] != sorted_values[:-1]
    return begins.nonzero()[0]


def runs(numbers: Array) -> list[tuple[int, int]]:
    """Rising whole numbers, as the first and the one after the last of each unbroken run."""
    groups = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return [(int(group[0]), int(group[-1]) + 1) for group in groups if len(group)]


def polyphony(notes: Array) -> float:
    """Notes an onset."""
    return len(notes) / max(len(np.unique(np.round(notes["start"] / EARLY))), 1)


def mean(values: Array | np.generic) -> float:
    """The mean, or 0 of nothing."""
    return float(values.sum() / values.size) if values.size else 0.0
