"""A stretch of an arrangement, as a piece of its own."""

from dataclasses import replace
from typing import Any

import numpy as np

from hcdmg.engine.music.events import Meta
from hcdmg.engine.music.notes import EARLY, ends
from hcdmg.engine.music.piece import Piece, Track


def excerpt(piece: Piece, start: float, end: float) -> Piece:
    """It begins at 0, with the tempo, metre, chord and instruments that hold at `start`."""

    def changes(timed: list[tuple[float, Any]]) -> list[tuple[float, Any]]:
        latest = {max(time - start, 0.0): value for time, value in timed if time < end}
        return list(latest.items())

    def words(metas: list[Meta]) -> list[Meta]:
        return [meta._replace(time=meta.time - start) for meta in metas if start <= meta.time < end]

    return replace(
        piece,
        tracks=[_track_excerpt(track, start, end) for track in piece.tracks],
        metres=changes(piece.metres),
        tempos=changes(piece.tempos),
        markers=changes(piece.markers),
        sections=changes(piece.sections),
        key_signatures=changes(piece.key_signatures),
        lyrics=words(piece.lyrics),
        texts=words(piece.texts),
    )


def _track_excerpt(track: Track, start: float, end: float) -> Track:
    """A note that is played a little early belongs to its beat, and one that is held into the stretch is struck."""
    notes = track.notes
    is_held = (ends(notes) > start + 2 * EARLY) & (not track.is_drum)
    notes = notes[((notes["start"] >= start - EARLY) | is_held) & (notes["start"] < end - EARLY)]
    first = np.maximum(notes["start"], start)
    notes["length"] = np.maximum(np.minimum(ends(notes), end) - first, np.minimum(notes["length"], EARLY))
    notes["start"] = first - start
    expression = track.expression[track.expression["time"] < end]
    expression["time"] = np.maximum(expression["time"] - start, 0)
    return replace(track, notes=notes, expression=expression)
