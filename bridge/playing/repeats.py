"""Noticing on a first hearing that the melody returns, as a chorus or a looping clip does."""

from collections import defaultdict, deque

import numpy as np

from hcdmg.engine.music.notes import EARLY, Array, shifted, starting_in
from hcdmg.engine.music.ornaments import principal_notes
from hcdmg.engine.song.hearing import unmatched
from hcdmg.engine.song.stretch import for_arranging
from hcdmg.engine.song.version import Version

SAME_START, SAME_END = 0.2, 8.0  # loose enough for a phrase that is played again by hand
EVIDENCE = ((2, 6), (4, 4))  # so many bars with so many notes in all show that the melody has returned
SHORTEST_PERIOD = 2  # bars
MOST_ALIKE = 16  # earlier bars with the same pitches that are compared


class Repeats:
    """While the melody returns, a bar that is yet to be heard is played as the earlier one. The song is not told."""

    def __init__(self) -> None:
        self.period: int | None = None  # how many bars earlier
        self._first_bar = 0  # of the round that is played again
        self._bars_by_pitches: defaultdict[bytes, deque[int]] = defaultdict(lambda: deque(maxlen=MOST_ALIKE))
        self._matched: dict[int, tuple[int, int]] = {}  # by period, the bars and the notes that have fitted in a row

    def take_in(self, version: Version, bar: int) -> None:
        """Call with each bar in turn. Of the periods that fit, the one that has fitted longest is taken."""
        now = _notes_of(version, bar)
        alike = self._bars_by_pitches[now["pitch"].tobytes()]
        periods = {*self._matched, *(bar - earlier for earlier in alike if len(now))}
        alike.append(bar)
        before, self._matched = self._matched, {}
        for period in sorted(period for period in periods if period >= SHORTEST_PERIOD):
            earlier = _notes_of(version, bar - period)
            if len(earlier) == len(now) and not unmatched(now, earlier, SAME_START, SAME_END).any():
                bars, notes = before.get(period, (0, 0))
                self._matched[period] = bars + 1, notes + len(now)
        best = max(self._matched, key=self._matched.__getitem__, default=0)
        bars, notes = self._matched.get(best, (0, 0))
        found = best if any(bars >= least[0] and notes >= least[1] for least in EVIDENCE) else None
        if found != self.period:
            self.period, self._first_bar = found, bar + 1 - best
        self._matched = dict(sorted(self._matched.items(), key=lambda own: own[1], reverse=True)[:MOST_ALIKE])

    def sources(self, version: Version, first_bar: int, last_bar: int) -> Array:
        """For each beat of these bars, the beat of the song that is played there."""
        rows = version.grid.rows(first_bar, last_bar)
        first, period = (0, version.bars) if version.is_backing else (self._first_bar, self.period)
        if not period:
            return np.arange(rows.start, rows.stop)
        bars = range(first_bar, last_bar)
        return np.concatenate([self._source(version, bar, first + (bar - first) % period) for bar in bars])

    def _source(self, version: Version, bar: int, earlier: int) -> Array:
        own, theirs = version.grid.rows(bar, bar + 1), version.grid.rows(earlier, earlier + 1)
        if earlier < bar and not version.is_heard(own.start) and own.stop - own.start == theirs.stop - theirs.start:
            settings = version.settings_at(bar), version.settings_at(earlier)
            own = theirs if settings[0] is settings[1] or len(set(map(for_arranging, settings))) == 1 else own
        return np.arange(own.start, own.stop)


def _notes_of(version: Version, bar: int) -> Array:
    """Timed from the bar's start."""
    start, end = version.grid.bar_start(bar), version.grid.bar_start(bar + 1)
    first, last = version.melody["start"].searchsorted([start - 1, end + 1])
    near = principal_notes(version.melody[first:last])
    return shifted(starting_in(near, start - EARLY, end - EARLY), -start)
