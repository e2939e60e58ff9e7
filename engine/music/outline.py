"""Where each beat lies in its song: its key, its place in a section, and how near the end is."""

import numpy as np

from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.notes import Array, firsts

FILL, ENDING = 1, 2  # cues
FAR = 255
SECTION_BARS = 8
# What the networks are told, and training measures.
MEASURED_OUTLINE = np.dtype(
    [
        ("key", "i1"),
        ("certainty", "f4"),  # of the key
        ("section", "u2"),
        ("bar", "u1"),  # of the section, from 0
        ("bars_left", "u1"),  # of the section, after this one
        ("to_close", "u1"),  # bars before that of the melody's last note, or FAR
        ("closed", "?"),  # the melody's last note has begun
        ("intro", "?"),
        ("energy", "f4"),  # of the section, in octaves above the song's mean
        ("cue", "u1"),
    ]
)
OUTLINE = np.dtype(
    [
        *MEASURED_OUTLINE.descr,
        ("groove", "i1"),  # which of the band's, or NO_FORM
        ("crash", "?"),
        ("steady", "?"),  # no part sits out
    ]
)
NO_FORM = -1  # the band's own two grooves take turns
# The price of a section of each length in bars, against the evidence for a boundary.
_LENGTH_PRICE = np.array([np.inf, 4, 3, 4.5, 1.4, 3.2, 2.6, 3.2, 0, 2.4, 2.4, 4, 2.8])
LONGEST_SECTION = len(_LENGTH_PRICE) - 1


def outline_of(grid: Grid, first_bars: Array) -> Array:
    """`first_bars` are those of the sections, with one at or before the grid's first bar and one after its last."""
    section = np.searchsorted(first_bars, grid.bar, side="right") - 1
    outline = np.zeros(len(grid), OUTLINE)
    outline["section"], outline["to_close"], outline["groove"] = section, FAR, NO_FORM
    outline["bar"], outline["bars_left"] = grid.bar - first_bars[section], first_bars[section + 1] - grid.bar - 1
    return outline


def regular_outline(grid: Grid, first_bar: int) -> Array:
    """Sections of eight bars, counted both ways from `first_bar`, each with a fill in its last bar."""
    earliest = grid.bar[0] - (grid.bar[0] - first_bar) % SECTION_BARS
    outline = outline_of(grid, np.arange(earliest, grid.bar[-1] + SECTION_BARS + 1, SECTION_BARS))
    outline["section"] = np.maximum(grid.bar - first_bar, 0) // SECTION_BARS
    outline["cue"] = FILL * (outline["bars_left"] == 0)
    return outline


def mark_close(outline: Array, melody: Array, grid: Grid) -> None:
    """Note in `outline` where the melody ends."""
    if melody["onset"].any():
        beat = int(np.flatnonzero(melody["onset"])[-1]) // SLOTS
        outline["to_close"], outline["closed"] = (grid.bar[beat] - grid.bar).clip(0, FAR), np.arange(len(grid)) >= beat


def breaths(melody: Array, grid: Grid) -> Array:
    """For each bar, how strongly the melody starts afresh there, after a rest or a long note."""
    times = np.flatnonzero(melody["onset"]) / SLOTS
    downbeats = np.append(firsts(grid.bar), len(grid))
    nearest = np.searchsorted((downbeats[1:] + downbeats[:-1]) / 2, times)
    longest = np.zeros(len(downbeats))
    np.maximum.at(longest, nearest, np.diff(times, prepend=-16))
    return np.asarray(np.log2(longest[:-1].clip(1, 16)) / 2)


def section_starts(evidence: Array, prices: Array = _LENGTH_PRICE) -> Array:
    """The likeliest first bars given each bar's `evidence` for a boundary, from 0, and then the number of bars.

    The first and the last section may be cut short at little cost, as pickups and endings are.
    """
    bars, gains, price = len(evidence), [*evidence.tolist(), 0.0], prices.tolist()
    at_edge = [min(own, 1.2) if length < SECTION_BARS else own for length, own in enumerate(price)]
    best, previous = [0.0], [0]
    for bar in range(1, bars + 1):
        starts = range(max(bar - len(price) + 1, 0), bar)
        scores = [best[start] - (price if start and bar < bars else at_edge)[bar - start] for start in starts]
        previous.append(starts[scores.index(max(scores))])
        best.append(max(scores) + gains[bar])
    path = [bars]
    while path[-1]:
        path.append(previous[path[-1]])
    return np.array(path[::-1])
