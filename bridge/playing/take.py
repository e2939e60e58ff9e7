"""The take: all that was played from a start to a real stop, loop passes one after another."""

from typing import Protocol

import numpy as np

from hcdmg.engine.music.band import PARTS, PITCHED
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import Array, make_notes, sustained, without_overlaps
from hcdmg.engine.music.piece import DEFAULT_TEMPO, Piece, Track
from hcdmg.engine.music.score import band_tracks

# A row is a note of the melody (kind 0) or of a part (1 to 4), or one of the other kinds.
ROW = np.dtype([("kind", "u1"), ("start", "<f8"), ("value", "<f8"), ("pitch", "u1"), ("velocity", "u1")])
TEMPO, METRE, PROGRAM = 5, 6, 7
FLUSH_EVERY = 4.0  # quarter notes
TEMPO_DEADBAND = 0.01


class Recorder(Protocol):
    def append(self, rows: Array) -> None: ...

    def finish(self) -> None: ...


class Take:
    """Passes its rows on as it goes, so that it neither grows in memory nor is lost in a crash."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._rows: list[tuple[int, float, float, int, int]] = []
        self._origin = self._flushed_at = self._tempo = 0.0
        self._metre: Metre | None = None
        self._programs: tuple[int, ...] = ()

    def begin(self, metre: Metre, into_bar: float) -> None:
        self._origin, self._flushed_at, self._tempo = into_bar, 0.0, 0.0
        self._rows, self._metre, self._programs = [], None, ()
        self.set_metre(-into_bar, metre)

    def set_metre(self, elapsed: float, metre: Metre) -> None:
        if metre != self._metre:
            self._metre = metre
            self.add(METRE, elapsed, 0.0, metre.numerator, metre.denominator)

    def set_programs(self, elapsed: float, programs: tuple[int, ...]) -> None:
        if programs != self._programs:
            self._programs = programs
            for part, program in enumerate(programs):
                self.add(PROGRAM, max(elapsed, 0), 0.0, part, program)

    def add(self, kind: int, start: float, value: float, pitch: int = 0, velocity: int = 0) -> None:
        if start + self._origin > -0.5:  # not the count-in
            self._rows.append((kind, max(start + self._origin, 0), value, pitch, velocity))

    def add_own(self, lane: str, notes: Array) -> None:
        """The melody, or a part that the user plays."""
        for start, length, pitch, velocity, _ in sustained(notes).tolist():
            self.add(PARTS.index(lane) + 1 if lane in PARTS else 0, start, length, pitch, velocity)

    def advance(self, elapsed: float, tempo: float) -> None:
        # The clock needs a beat to show its tempo; the first is then dated back to the start.
        if elapsed >= 1 and abs(tempo - self._tempo) > TEMPO_DEADBAND * tempo:
            self.add(TEMPO, elapsed if self._tempo else -self._origin, tempo)
            self._tempo = tempo
        if elapsed - self._flushed_at >= FLUSH_EVERY:
            self._flushed_at = elapsed
            self._flush()

    def _flush(self) -> None:
        self._recorder.append(np.array(self._rows, ROW))
        self._rows = []

    def finish(self) -> None:
        self._flush()
        self._recorder.finish()


def take_piece(rows: Array) -> Piece | None:
    """None if there are no notes."""
    kinds = [rows[rows["kind"] == kind] for kind in range(PROGRAM + 1)]
    melody, *parts = (
        without_overlaps(make_notes(own["start"], own["value"], own["pitch"], own["velocity"]))
        for own in kinds[: len(PARTS) + 1]
    )
    if not any(map(len, (melody, *parts))):
        return None
    changes = kinds[PROGRAM][: len(kinds[PROGRAM]) // PITCHED * PITCHED].reshape(-1, PITCHED)
    by_time = {float(own["start"][0]): tuple(own["velocity"].tolist()) for own in changes}
    tempos = [(start, round(tempo, 1)) for _, start, tempo, _, _ in kinds[TEMPO].tolist()]
    metres = {start: Metre(upper, lower) for _, start, _, upper, lower in kinds[METRE].tolist()}
    tracks = [Track("Melody", melody), *band_tracks(parts, list(by_time.items()))]
    return Piece(tracks, list(metres.items()) or [(0.0, Metre())], tempos or [(0.0, DEFAULT_TEMPO)])
