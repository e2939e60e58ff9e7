"""The player alone sends notes, and knows each one that sounds. Times are `elapsed` quarter notes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hcdmg.engine.music.band import PARTS
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.score import EARLIEST

OVERDUE = 0.3  # a note that is later than this, as after the computer has slept, is dropped
WORTH_CHASING = 0.3


@dataclass(eq=False)
class Note:
    start: float
    end: float
    part: int
    pitch: int
    velocity: int


class Player:
    def __init__(self, send: Callable[[int, int, int], None], on_note: Callable[[Note], None]) -> None:
        """`send` takes part, pitch and velocity (0 for a Note Off). `on_note` gets each note once it is over."""
        self._send, self._on_note = send, on_note
        self._upcoming: list[Note] = []  # the next is last
        self.sounding: dict[tuple[int, int], Note] = {}
        self._levels: Sequence[float] = (1.0,) * len(PARTS)
        self._level_changes: list[tuple[float, Sequence[float]]] = []
        self.last_struck = [-math.inf] * len(PARTS)
        self.soloed: frozenset[int] = frozenset()

    def queue(self, start: float, end: float, parts: Sequence[Array], now: float, seamless: bool, chase: bool) -> None:
        """Play these notes from `start` to `end`, in place of any that were queued for then.

        If `seamless`, a note that is under way goes on for as long as `parts` still hold it. With `chase`, notes
        that should be under way and are not are struck late.
        """
        boundary = start - EARLIEST if start > now else now
        self._upcoming = [note for note in self._upcoming if note.start < boundary]
        under_way = {(note.part, note.pitch): note for note in (*self.sounding.values(), *reversed(self._upcoming))}
        for note in (*self.sounding.values(), *self._upcoming):
            note.end = min(note.end, max(start, now)) if note.part else note.end
        for part, notes in enumerate(parts):
            stops = notes["start"] + notes["length"]
            chosen = (stops > start + 1e-6) & (notes["start"] < end - EARLIEST)
            for (begin, _, pitch, velocity, _), stop in zip(
                notes[chosen].tolist(), stops[chosen].tolist(), strict=True
            ):
                held = under_way.get((part, pitch))
                if begin >= (boundary if seamless else start - EARLIEST):
                    self._upcoming.append(Note(begin, stop, part, pitch, velocity))
                elif seamless and held and part and held.end >= start - 1e-6:
                    held.end = stop
                elif chase and (
                    begin >= start - EARLIEST and not held if part == 0 else stop - max(start, now) > WORTH_CHASING
                ):
                    self._upcoming.append(Note(max(start, now), max(stop, now + 0.05), part, pitch, velocity))
        self._upcoming.sort(key=lambda note: -note.start)

    def click(self, start: float, pitch: int, velocity: int) -> None:
        self._upcoming = sorted(
            [*self._upcoming, Note(start, start + 0.1, 0, pitch, velocity)], key=lambda note: -note.start
        )

    def set_levels(self, levels: Sequence[float], start: float) -> None:
        self._level_changes = [change for change in self._level_changes if change[0] < start] + [(start, levels)]

    def _level(self, part: int) -> float:
        return self._levels[part] if part in self.soloed or not self.soloed else 0.0

    @property
    def next_due(self) -> float:
        starts = [note.start for note in self._upcoming[-1:]] + [start for start, _ in self._level_changes[:1]]
        return min([math.inf, *starts, *(note.end for note in self.sounding.values())])

    def advance(self, now: float) -> None:
        while self._level_changes and self._level_changes[0][0] <= now:
            self._levels = self._level_changes.pop(0)[1]
        for note in [note for note in self.sounding.values() if note.end <= now or not self._level(note.part)]:
            self._end(note, min(note.end, now))
        while self._upcoming and self._upcoming[-1].start <= now:
            note = self._upcoming.pop()
            note.velocity = math.ceil(note.velocity * self._level(note.part))
            if note.velocity and now - note.start < OVERDUE and note.end > note.start:
                if earlier := self.sounding.get((note.part, note.pitch)):
                    self._end(earlier, note.start)
                self.sounding[note.part, note.pitch], self.last_struck[note.part] = note, note.start
                self._send(note.part, note.pitch, note.velocity)

    def _end(self, note: Note, time: float) -> None:
        del self.sounding[note.part, note.pitch]
        self._send(note.part, note.pitch, 0)
        note.end = time
        self._on_note(note)

    def hush(self, now: float) -> None:
        """End every note, and drop those that are queued."""
        self._upcoming, self.last_struck = [], [-math.inf] * len(PARTS)
        for note in list(self.sounding.values()):
            self._end(note, min(note.end, now))
