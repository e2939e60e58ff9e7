"""Noticing that the melody repeats while the position runs on, as a looping clip's does."""

from hcdmg.bridge.song import Song, unmatched
from hcdmg.engine.music.notes import EARLY, shifted, starting_in
from hcdmg.engine.music.ornaments import principal_notes

PERIODS = (2, 3, 4, 6, 8, 12, 16, 32)  # bars
EVIDENCE = 4  # bars
SAME_START, SAME_END = 0.2, 8.0  # loose enough for a phrase that is played again by hand


class Repeats:
    def __init__(self) -> None:
        self._matched = dict.fromkeys(PERIODS, 0)
        self._notes = dict.fromkeys(PERIODS, 0)

    def period_after(self, song: Song, bar: int) -> int | None:
        """Call with each bar in turn. Of the periods that fit, the one that has fitted longest."""
        quarters = song.metre.quarters
        start = bar * quarters - EARLY
        recent = principal_notes(starting_in(song.melody, start - PERIODS[-1] * quarters, start + quarters))
        now = starting_in(recent, start, start + quarters)
        for period in PERIODS:
            before = shifted(
                starting_in(recent, start - period * quarters, start - (period - 1) * quarters), period * quarters
            )
            comparable = bar >= period and song.is_heard((bar - period) * song.metre.beats) and len(before) == len(now)
            same = comparable and not (len(now) and unmatched(now, before, SAME_START, SAME_END).any())
            self._matched[period] = self._matched[period] + 1 if same else 0
            self._notes[period] = self._notes[period] + len(now) if same else 0
        best = max(PERIODS, key=lambda period: self._matched[period] * (self._notes[period] >= EVIDENCE))
        return best if min(self._matched[best], self._notes[best]) >= EVIDENCE else None
