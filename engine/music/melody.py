"""The melody as the networks hear it: one line on the slot grid."""

import numpy as np

from hcdmg.engine.music.grid import SLOTS, TRIPLET_SLOTS, Grid
from hcdmg.engine.music.notes import Array, ends, firsts

# One row a beat. Pitch 0 is a rest; a beat that is not `heard` could hold anything.
MELODY = np.dtype([("pitch", "u1", SLOTS), ("onset", "?", SLOTS), ("heard", "?")])
LONGEST_BREATH = 0.4  # quarter notes; a shorter gap is articulation, not a rest
LEGATO_OVERLAP = 0.3
PITCH_CLASS = np.vstack([np.zeros(12), np.eye(12)[np.arange(1, 128) % 12]]).astype(np.float32)
# [tonic, pitch, class], with the classes counted from that tonic
DEGREE = np.stack([np.roll(PITCH_CLASS, -tonic, 1) for tonic in range(12)])
SLOT_WIDTHS = np.array([3, 1, 2, 2, 1, 3], np.float32) / 12


def top_line(notes: Array, grid: Grid) -> tuple[Array, Array]:
    """The tune of a part that may have two hands, and the slot of each of its notes."""
    slot = grid.snap(notes["start"])
    order = np.lexsort((-notes["pitch"], slot))
    tops = order[firsts(slot[order])]
    line, slot = notes[tops], slot[tops]
    covered = np.zeros(len(line), bool)
    for back in range(1, min(5, len(line))):
        still_held = ends(line[:-back]) > line["start"][back:] + LEGATO_OVERLAP
        covered[back:] |= still_held & (line["pitch"][:-back] > line["pitch"][back:] + 4)
    if len(line) - covered.sum() < 0.8 * len(notes):  # a left hand also plays alone, in the tune's rests
        covered |= line["pitch"] < np.percentile(line["pitch"][~covered], 75) - 14
    return line[~covered], slot[~covered]


def encode_melody(notes: Array, grid: Grid) -> Array:
    melody = np.zeros(len(grid), MELODY)
    melody["heard"] = True
    slots = len(grid) * SLOTS
    line, first = top_line(notes, grid)
    if not len(line):
        return melody
    end = ends(line) + line["pedal"]
    last = np.maximum(grid.snap_ends(end), first + 1)
    last[:-1] = np.where(line["start"][1:] - end[:-1] < LONGEST_BREATH, first[1:], last[:-1])
    latest = np.searchsorted(first, np.arange(slots), side="right") - 1
    sounding = (latest >= 0) & (np.arange(slots) < last[latest])
    melody["pitch"] = (np.maximum(line["pitch"][latest], 1) * sounding).reshape(-1, SLOTS)
    melody["onset"] = (sounding & (first[latest] == np.arange(slots))).reshape(-1, SLOTS)
    return melody


def only_heard(melody: Array, heard: Array) -> Array:
    """A copy that knows nothing outside `heard`."""
    known = melody.copy()
    known[~heard] = np.zeros((), MELODY)
    return known


def melody_chroma(melody: Array) -> Array:
    """The share of each beat in which each pitch class sounds."""
    return np.asarray(SLOT_WIDTHS @ PITCH_CLASS[melody["pitch"]])


def swing_of(onsets: Array) -> float:
    """The share of off-beat onsets that lie on triplets, from counts whose last axis is the slot."""
    counts = onsets.reshape(-1, SLOTS).sum(0)
    return float(counts[TRIPLET_SLOTS].sum() / max(counts[1:].sum(), 1))


def is_swung(melody: Array) -> bool:
    return bool(melody["onset"][:, 1:].sum() >= 4 and swing_of(melody["onset"]) > 0.5)
