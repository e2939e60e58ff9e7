"""Noticing that the melody repeats while the position runs on, as a looping clip's does."""

import numpy as np

from hcdmg.engine.music.notes import EARLY, Array, shifted, starting_in
from hcdmg.engine.music.ornaments import principal_notes
from hcdmg.engine.song.hearing import unmatched
from hcdmg.engine.song.stretch import for_arranging
from hcdmg.engine.song.version import Version

PERIODS = (2, 3, 4, 6, 8, 12, 16, 32)  # bars
EVIDENCE = 4  # bars
SAME_START, SAME_END = 0.2, 8.0  # loose enough for a phrase that is played again by hand


class Repeats:
    """While the melody repeats, a bar that is yet to be heard is played as an earlier one. The song is not told."""

    def __init__(self) -> None:
        self.period: int | None = None
        self._first_bar = 0  # of the round that is played again
        self._matched = dict.fromkeys(PERIODS, 0)
        self._notes = dict.fromkeys(PERIODS, 0)

    def take_in(self, version: Version, bar: int) -> None:
        """Call with each bar in turn. Of the periods that fit, the one that has fitted longest is taken."""
        grid = version.grid
        start, end = grid.bar_start(bar) - EARLY, grid.bar_start(bar + 1) - EARLY
        recent = principal_notes(starting_in(version.melody, grid.bar_start(bar - PERIODS[-1]) - EARLY, end))
        now = starting_in(recent, start, end)
        for period in PERIODS:
            apart = grid.bar_start(bar) - grid.bar_start(bar - period)
            before = shifted(starting_in(recent, start - apart, end - apart), apart)
            comparable = bar >= period and version.is_heard(grid.first_beat(bar - period)) and len(before) == len(now)
            same = comparable and not (len(now) and unmatched(now, before, SAME_START, SAME_END).any())
            self._matched[period] = self._matched[period] + 1 if same else 0
            self._notes[period] = self._notes[period] + len(now) if same else 0
        best = max(PERIODS, key=lambda period: self._matched[period] * (self._notes[period] >= EVIDENCE))
        found = best if min(self._matched[best], self._notes[best]) >= EVIDENCE else None
        if found != self.period:
            self.period, self._first_bar = found, bar + 1 - best

    def sources(self, version: Version, first_bar: int, last_bar: int) -> Array:
        """For each beat of these bars, the beat of the song that is played there."""
        rows = version.grid.rows(first_bar, last_bar)
        if not self.period:
            return np.arange(rows.start, rows.stop)
        return np.concatenate([self._source(version, bar, self.period) for bar in range(first_bar, last_bar)])

    def _source(self, version: Version, bar: int, period: int) -> Array:
        earlier = self._first_bar + (bar - self._first_bar) % period
        own, theirs = version.grid.rows(bar, bar + 1), version.grid.rows(earlier, earlier + 1)
        if earlier < bar and not version.is_heard(own.start) and own.stop - own.start == theirs.stop - theirs.start:
            settings = version.settings_at(bar), version.settings_at(earlier)
            own = theirs if settings[0] is settings[1] or len(set(map(for_arranging, settings))) == 1 else own
        return np.arange(own.start, own.stop)
