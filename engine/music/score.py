"""From band rows to the notes, tracks and chord markers that are played or written."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.band import PARTS, part_notes
from hcdmg.engine.music.grid import SLOT_TIMES, SLOTS, Grid
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.piece import Track
from hcdmg.engine.music.signatures import Signatures, implied_sharps
from hcdmg.engine.music.symbols import Symbol, symbol_changes, symbols_of
from hcdmg.engine.music.voicing import voiced

EARLIEST = 0.11  # no note is played this far before its slot, so it parts one beat's notes from the next's
TRIPLETS_FROM = 0.5  # with less swing the band plays straight rhythms late, and with more it plays triplets early


@dataclass(frozen=True)
class Touch:
    """How band rows are played."""

    programs: tuple[int, ...] = (33, 0, 48)
    humanize: float = 0.0
    swing: float | None = None


def band_notes(band: Array, grid: Grid, touch: Touch) -> list[Array]:
    times = grid.slot_times
    if touch.swing is not None:
        offbeat = 2 / 3 if touch.swing >= TRIPLETS_FROM else 1 / 2
        moved = np.interp(SLOT_TIMES[0], [0, offbeat, 1], [0, 1 / 2 + touch.swing / 6, 1]) - SLOT_TIMES[0]
        times = times + np.append(np.tile(moved, len(grid)) * np.repeat(~grid.pulse["compound"], SLOTS), 0)
    return [voiced(part_notes(band, part, grid, touch.humanize, times), part, band, grid) for part in range(len(PARTS))]


def mixed(parts: list[Array], levels: Sequence[float]) -> list[Array]:
    """Scales the velocities in place, and leaves out what that silences."""
    for notes, level in zip(parts, levels, strict=True):
        notes["velocity"] = np.ceil(notes["velocity"] * level)
    return [notes[notes["velocity"] > 0] for notes in parts]


def band_tracks(parts: list[Array], programs: tuple[int, ...]) -> list[Track]:
    return [Track(name.title(), parts[part], (0, *programs)[part], part == 0) for part, name in enumerate(PARTS)]


def chord_markers(rows: Array, grid: Grid, signatures: Signatures = ()) -> list[tuple[float, str]]:
    """`rows` hold a symbol for each beat. They are spelled for `signatures`, else for the key that they imply."""
    symbols = symbols_of(rows)
    beats = np.flatnonzero(symbol_changes(symbols) & (symbols["chord"] >= 0))
    times, sharps = grid.edges[beats], np.array(implied_sharps(symbols["chord"], beats), int)
    for start, signature in signatures:
        sharps[times >= start - EARLIEST] = signature.sharps
    names = (Symbol(*symbol).name(own) for symbol, own in zip(symbols[beats].tolist(), sharps.tolist(), strict=True))
    return list(zip(times.tolist(), names, strict=True))
