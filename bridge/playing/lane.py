"""What one pass plays in one lane of the song, and in which bars the song should take it."""

import numpy as np

from hcdmg.engine.music.notes import EARLY, Array, ends, in_order, make_notes, runs, starting_in
from hcdmg.engine.music.ornaments import PLAYABLE
from hcdmg.engine.song.hearing import SAME_END, unmatched
from hcdmg.engine.song.version import Version

STRAY = 3  # this many strikes within `RECENT` bars may be a hand that brushed the keys
RECENT = 4
ONE_STRIKE = 0.2  # quarter notes
ANY_LENGTH = 1e3


class Lane:
    """A track that is muted sends nothing, and so does one that rests. Only its notes tell them apart."""

    def __init__(self, before: Version, name: str, start: float) -> None:
        self._grid, self._stored, self._start = before.grid, before.played[name], start
        self._first_bar = self._grid.bar_at(start)
        self._released = make_notes()
        self._taken = np.zeros(0, bool)  # for each bar of the pass
        self._is_playing = False

    def add(self, notes: Array) -> None:
        """Notes that are over."""
        self._released = np.concatenate([self._released, notes]) if len(notes) else self._released

    def so_far(self, sounding: Array) -> Array:
        return in_order(np.concatenate([self._released, sounding]))

    def chases(self, place: float, pitch: int) -> bool:
        """Whether a DAW strikes this only because the pass begins within one of the song's notes."""
        if abs(place - self._start) > EARLY:
            return False
        held = (self._stored["start"] < self._start - EARLY) & (ends(self._stored) > self._start)
        again = starting_in(self._stored, self._start - EARLY, self._start + EARLY)
        return pitch in self._stored["pitch"][held] and pitch not in again["pitch"]

    def replaces_notes(self) -> bool:
        return bool((self._taken & self._bars_with(self._stored, len(self._taken))).any())

    def reaches(self, notes: Array, unsettled: float, end: float, is_over: bool) -> list[tuple[float, float]]:
        """Where the song should now take `notes`, which are all of the pass up to `end`.

        From `unsettled` on, notes may have changed since they were taken.
        """
        notes = starting_in(notes[notes["pitch"] >= PLAYABLE.start], self._start - EARLY, end - EARLY)
        bars = np.arange(self._first_bar, self._grid.bar_at(end - EARLY) + 1)
        if not len(notes) or not len(bars):
            return []
        taken = np.pad(self._taken, (0, len(bars) - len(self._taken)))
        played, stored = self._bars_with(notes, len(bars), held=True), self._bars_with(self._stored, len(bars))
        since = max(self._grid.bar_start(int(bars[-RECENT:][0])), self._start) - EARLY
        trusted = taken.copy()
        if self._is_meant(starting_in(notes, since, end), starting_in(self._stored, since, end - EARLY)):
            trusted[-RECENT:] |= played[-RECENT:]
            self._is_playing = True
        trusted |= ~stored & self._is_playing
        # Silence erases notes only once the whole pass shows that the track was on.
        was_on = 2 * (played & stored).sum() >= stored.sum() and _strikes(notes) > min(STRAY, len(self._stored) // 2)
        trusted |= is_over and was_on
        due = trusted & (~taken | (bars >= self._grid.bar_at(unsettled)))
        self._taken = trusted
        return [
            (max(self._grid.bar_start(first), self._start), min(self._grid.bar_start(last), end))
            for first, last in runs(bars[due])
        ]

    def _is_meant(self, recent: Array, stored: Array) -> bool:
        """Enough notes, or the song's own, or there is nothing to lose."""
        known = int((~unmatched(stored, recent, end=ANY_LENGTH)).sum())
        return not len(self._stored) or _strikes(recent) > STRAY or known >= max(2, len(stored) / 2)

    def _bars_with(self, notes: Array, count: int, held: bool = False) -> Array:
        notes = notes[notes["start"] >= self._start - EARLY]
        onsets = notes["start"] + EARLY
        first = self._grid.bars_at(onsets) - self._first_bar
        last = self._grid.bars_at(np.maximum(ends(notes) - SAME_END, onsets)) - self._first_bar if held else first
        begun, over = (np.bincount(own.clip(0, count), minlength=count + 1)[:count] for own in (first, last + 1))
        return np.asarray(np.cumsum(begun - over) > 0)


def _strikes(notes: Array) -> int:
    return int((np.diff(notes["start"], prepend=-np.inf) > ONE_STRIKE).sum())
