"""Making room for an intro before a melody that starts at once."""

from dataclasses import replace
from typing import Any

import numpy as np

from hcdmg.engine.music.band import silence
from hcdmg.engine.music.events import Meta
from hcdmg.engine.music.notes import Array, shifted
from hcdmg.engine.music.piece import LONGEST_PIECE, Piece
from hcdmg.engine.song.edits import identified, outdated, with_beats_heard
from hcdmg.engine.song.version import Version, unheard
from hcdmg.presets import ControlError


def with_intro(version: Version, bars: int) -> Version:
    """All is moved later, until that many bars lie before the melody's first full bar. The band keeps its notes."""
    added, grid = bars - version.entry, version.grid
    if added <= 0 or not version.identity:
        return version
    first_metre, metre = version.metre_at(0), version.metre_at(grid.bar_start(1))
    has_pickup_bar = grid.bar_start(1) < metre.quarters  # it is filled up to a whole one
    metre = metre if has_pickup_bar else first_metre
    quarters = (added + 1) * metre.quarters - grid.bar_start(1)
    if grid.bar_start(version.bars) + quarters > LONGEST_PIECE:
        raise ControlError(f"a song has at most {LONGEST_PIECE:,} quarter notes")
    sheet = _later(version.sheet, quarters)
    sheet = replace(sheet, metres=[(0.0, metre), *(own for own in sheet.metres[1 + has_pickup_bar :])])
    beats = (added + 1) * metre.beats - grid.first_beat(1)
    moved = replace(
        version,
        sheet=sheet,
        played={lane: shifted(notes, quarters) for lane, notes in version.played.items()},
        settings=tuple((first and first + added, own) for first, own in version.settings),
        beats=np.concatenate([unheard(beats), version.beats]),
        band=np.concatenate([silence(beats), version.band]),
        ending=None if version.ending is None else version.ending + added,
        chart=version.chart.moved(added),
        named=tuple((bar + added, name) for bar, name in version.named),
        sections=(),
    )
    moved = with_beats_heard(moved, moved.grid.rows(0, added + 1))
    return identified(outdated(moved, (0, added + has_pickup_bar)), version.identity.tempo)


def _later(sheet: Piece, quarters: float) -> Piece:
    """What holds from the start still does."""

    def changes(timed: list[tuple[float, Any]]) -> list[tuple[float, Any]]:
        return [(time and time + quarters, value) for time, value in timed]

    def words(metas: list[Meta]) -> list[Meta]:
        return [meta._replace(time=meta.time + quarters) for meta in metas]

    def messages(expression: Array) -> Array:
        moved = expression.copy()
        moved["time"] += quarters
        return moved

    return replace(
        sheet,
        tracks=[replace(track, expression=messages(track.expression)) for track in sheet.tracks],
        metres=changes(sheet.metres),
        tempos=changes(sheet.tempos),
        key_signatures=changes(sheet.key_signatures),
        lyrics=words(sheet.lyrics),
        texts=words(sheet.texts),
    )
