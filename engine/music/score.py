"""From band rows to the notes, tracks and chord markers that are played or written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hcdmg.engine.music.band import PARTS, onsets, part_notes
from hcdmg.engine.music.events import PROGRAM, make_messages
from hcdmg.engine.music.grid import SLOT_TIMES, TRIPLET_SLOTS, Grid
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.piece import Track
from hcdmg.engine.music.signatures import Signatures, implied_sharps
from hcdmg.engine.music.symbols import Symbol, symbol_changes, symbols_of
from hcdmg.engine.music.voicing import voiced

Programs = Sequence[tuple[float, tuple[int, ...]]]  # the pitched parts' instruments, from each time on
EARLIEST = 0.11  # no note is played this far before its slot, so it parts one beat's notes from the next's
TRIPLETS_FROM = 0.5  # with less swing the band plays straight rhythms late, and with more it plays triplets early


@dataclass(frozen=True)
class Touch:
    """How band rows are played."""

    programs: tuple[int, ...] = (33, 0, 48)
    humanize: float = 0.0
    swing: float | None = None


def band_notes(band: Array, grid: Grid, touch: Touch) -> list[Array]:
    parts = []
    for part in range(len(PARTS)):
        times = None if touch.swing is None else _swung_times(onsets(band)[:, part], grid, touch.swing)
        parts.append(voiced(part_notes(band, part, grid, touch.humanize, times), part, band, grid))
    return parts


def _swung_times(struck: Array, grid: Grid, swing: float) -> Array:
    """The time of each slot, for a part that strikes in these."""
    offbeat = 2 / 3 if swing >= TRIPLETS_FROM else 1 / 2
    moved = np.interp(SLOT_TIMES[0], [0, offbeat, 1], [0, 1 / 2 + swing / 6, 1]) - SLOT_TIMES[0]
    # A locked part may be straight among triplets, and would be pulled early with them.
    is_straight = struck[:, 1:].any(1) & ~struck[:, TRIPLET_SLOTS].any(1)
    stays = grid.pulse["compound"] | (is_straight & (swing >= TRIPLETS_FROM))
    return np.asarray(grid.slot_times + np.append(moved * ~stays[:, None], 0))


def mixed(parts: list[Array], levels: Sequence[float]) -> list[Array]:
    """Scales the velocities in place, and leaves out what that silences."""
    for notes, level in zip(parts, levels, strict=True):
        notes["velocity"] = np.ceil(notes["velocity"] * level)
    return [notes[notes["velocity"] > 0] for notes in parts]


def band_tracks(parts: list[Array], programs: Programs) -> list[Track]:
    """The first of `programs` holds from the start."""
    tracks = [Track(PARTS[0].title(), parts[0], is_drum=True)]
    times = np.array([time for time, _ in programs]) - EARLIEST
    for part in range(1, len(PARTS)):
        own = np.array([each[part - 1] for _, each in programs] or [0])
        changed = np.flatnonzero(np.diff(own)) + 1
        changes = make_messages(times[changed].clip(0), PROGRAM, 0, own[changed])
        tracks.append(Track(PARTS[part].title(), parts[part], int(own[0]), expression=changes))
    return tracks


def chord_markers(
    rows: Array, grid: Grid, signatures: Signatures, spelled: Mapping[Symbol, str]
) -> list[tuple[float, str]]:
    """`rows` hold a symbol for each beat. It is `spelled` so, else for `signatures`, else for the implied key."""
    symbols = symbols_of(rows)
    beats = np.flatnonzero(symbol_changes(symbols) & (symbols["chord"] >= 0))
    times, sharps = grid.edges[beats], np.array(implied_sharps(symbols["chord"], beats), int)
    for start, signature in signatures:
        sharps[times >= start - EARLIEST] = signature.sharps
    chosen = map(Symbol._make, symbols[beats].tolist())
    names = (spelled.get(symbol) or symbol.name(own) for symbol, own in zip(chosen, sharps.tolist(), strict=True))
    return [next(run) for _, run in groupby(zip(times.tolist(), names, strict=True), lambda marker: marker[1])]
