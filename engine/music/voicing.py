"""Playing what the user's chord symbols say beyond the networks' chords: a bass note, and an extension's tones.

The band's rows stay as the networks wrote them, since the networks read them back. Only the notes are changed.
"""

import numpy as np

from hcdmg.engine.music.band import LOWEST_BASS, PARTS, SHORTEST
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import EARLY, Array, ends, firsts, in_order, make_notes, without_overlaps
from hcdmg.engine.music.symbols import EXTENSIONS, INTERVALS, TACET, symbol_changes, symbols_of

NONE = -1


def _move(quality: str, interval: int) -> int:
    """The semitones from an interval above the root to the nearest tone of the quality."""
    _, added, dropped, _ = EXTENSIONS[quality]
    if dropped is not None and added < interval <= dropped:
        return added - interval
    return min(((tone - interval + 6) % 12 - 6 for tone in (added, *INTERVALS[quality])), key=abs)


def _telling_tones(quality: str) -> list[int]:
    """The added tone, then the others without which the chord would have another name."""
    added = EXTENSIONS[quality].added
    return [added, *(tone for tone in INTERVALS[quality] if tone not in (0, 7, added)), NONE, NONE][:3]


_MOVES = np.array([[0] * 12, *([_move(quality, interval) for interval in range(12)] for quality in EXTENSIONS)])
_TELLING_TONES = np.array([[NONE] * 3, *map(_telling_tones, EXTENSIONS)])


def voiced(notes: Array, part: int, band: Array, grid: Grid) -> Array:
    """One part's notes, as the symbols of `band` ask for them."""
    if not part or not len(notes) or not (band["extension"].any() or band["slash"].any()):
        return notes
    is_bass, symbols = PARTS[part] == "bass", symbols_of(band)
    symbols["slash"] *= is_bass
    symbols["chord"] *= (symbols["extension"] > 0) | (symbols["slash"] > 0)  # plain chords are one long span
    heads = np.flatnonzero(symbol_changes(symbols))
    notes, span = _struck_again(notes, grid.edges[heads[1:]])
    sounds = symbols["extension"][heads][span] != TACET
    notes, span = notes[sounds], span[sounds]
    if not len(notes):
        return make_notes()
    if is_bass:
        notes, span = _without_silent_spans(notes, span, symbols["slash"][heads] > 0, grid.edges[[*heads, -1]])
    own = symbols[heads][span]
    root = own["chord"].astype(int) % 12
    notes["pitch"] += _MOVES[own["extension"], (notes["pitch"] - root) % 12]
    if is_bass:
        given = _nearest(root + own["slash"], notes["pitch"])
        notes["pitch"] = np.where(own["slash"], given + 12 * (given < LOWEST_BASS), notes["pitch"])
        return without_overlaps(notes)
    telling = _TELLING_TONES[own["extension"]]
    return without_overlaps(_completed(notes, span, np.where(telling == NONE, NONE, (telling + root[:, None]) % 12)))


def _struck_again(notes: Array, changes: Array) -> tuple[Array, Array]:
    """The notes, with those that are held over one of `changes` cut there, and the span between changes of each."""
    first = np.searchsorted(changes, notes["start"] + EARLY)
    last = np.maximum(np.searchsorted(changes, ends(notes) - SHORTEST), first)
    counts = last - first + 1
    pieces, first, last = (np.repeat(column, counts) for column in (notes, first, last))
    span = first + np.arange(len(pieces)) - np.repeat(counts.cumsum() - counts, counts)
    edges = np.concatenate([[0], changes, [0]])
    end = np.where(span < last, edges[span + 1], ends(pieces))
    pieces["start"] = np.where(span > first, edges[span], pieces["start"])
    pieces["length"] = end - pieces["start"]
    pieces = in_order(pieces)
    return pieces, np.searchsorted(changes, pieces["start"] + EARLY)


def _without_silent_spans(notes: Array, span: Array, needed: Array, edges: Array) -> tuple[Array, Array]:
    """A `needed` span in which the part rests gets one long note, like the part's last."""
    silent = np.setdiff1d(np.flatnonzero(needed), span)
    added = notes[(np.searchsorted(span, silent) - 1).clip(0)]
    added["start"], added["length"] = edges[silent], np.diff(edges)[silent]
    return np.concatenate([notes, added]), np.concatenate([span, silent])


def _completed(notes: Array, span: Array, wanted: Array) -> Array:
    """Each chord that is struck gets the first `wanted` pitch class, and each span gets them all at least once."""
    heads = firsts(notes["start"])
    sizes = np.diff(heads, append=len(notes))
    tops, opening = heads + sizes - 1, firsts(span[heads])
    added = []
    for rank, tone in enumerate(wanted.T):
        lacking = ~np.logical_or.reduceat((tone == NONE) | (notes["pitch"] % 12 == tone), heads)
        gets = lacking & (sizes > 1) & (rank == 0)
        gets[opening] |= np.logical_and.reduceat(lacking & ~gets, opening)
        added.append(new := notes[tops[gets]])
        new["pitch"] = _nearest(tone[tops[gets]], new["pitch"])
    return np.concatenate([notes, *added])


def _nearest(pitch_class: Array, pitch: Array) -> Array:
    return np.asarray(pitch + (pitch_class - pitch + 6) % 12 - 6)
