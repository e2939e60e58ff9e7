"""Bars, beats and the six slots of a beat.

A beat is a quarter note, or a dotted quarter in 6/8, 9/8 and 12/8.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from hcdmg.engine.music.notes import Array

SLOTS = 6
# Row 0 holds sixteenths and triplets, row 1 the sixteenths of a compound beat.
SLOT_TIMES = np.array([[0, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4], np.arange(SLOTS) / SLOTS])
# Triplet slots catch a narrow band, or loosely played sixteenths would read as swing.
SLOT_LIMITS = np.array([[0.125, 0.30, 0.40, 0.59, 0.715, 0.875], (np.arange(SLOTS) + 0.5) / SLOTS])
TRIPLET_SLOTS = [2, 4]

# The networks count in groups of up to four beats: `place` of `size`. Five is three and two.
PULSE = np.dtype([("place", "u1"), ("size", "u1"), ("compound", "?")])


@dataclass(frozen=True)
class Metre:
    numerator: int = 4
    denominator: int = 4

    @classmethod
    def parse(cls, text: str) -> Metre:
        return cls(*map(int, text.split("/")))

    def __str__(self) -> str:
        return f"{self.numerator}/{self.denominator}"

    @property
    def quarters(self) -> float:
        return 4 * self.numerator / self.denominator

    @property
    def compound(self) -> bool:
        return self.denominator == 8 and self.numerator % 3 == 0

    @property
    def beat(self) -> float:
        return 1.5 if self.compound else 1.0

    @property
    def beats(self) -> int:
        """Beats in a bar. The last is short in a metre such as 7/8."""
        return int(np.ceil(self.quarters / self.beat))

    def pulses(self) -> Array:
        groups = np.array_split(np.arange(self.beats), -(-self.beats // 4))
        return np.array([(place, len(group), self.compound) for group in groups for place in range(len(group))], PULSE)


@dataclass(frozen=True, eq=False)
class Grid:
    edges: Array  # each beat's start, then the last one's end
    bar: Array  # each beat's bar, from 0
    pulse: Array

    @classmethod
    def from_metres(cls, metres: Sequence[tuple[float, Metre]], end: float) -> Grid:
        """Whole bars that reach `end`. A change of metre starts a bar."""
        changes = [change for change in metres if change[0] < end] or [metres[0]]
        starts, bars, pulses, bar_count = [], [], [], 0
        for (start, metre), (stop, _) in pairwise([*changes, (np.inf, Metre())]):
            count = max(int(np.ceil((min(stop, end) - start) / metre.quarters - 1e-6)), 1)
            times = (start + metre.quarters * np.arange(count)[:, None] + metre.beat * np.arange(metre.beats)).ravel()
            inside = times < stop - 1e-6
            starts.append(times[inside])
            bars.append(bar_count + np.repeat(np.arange(count), metre.beats)[inside])
            pulses.append(np.tile(metre.pulses(), count)[inside])
            bar_count += count
        if len(pulses) > 1 and len(pulses[0]) < changes[1][1].beats:  # a pickup bar is the end of a whole one
            pulses[0] = changes[1][1].pulses()[-len(pulses[0]) :]
        edges = np.concatenate([*starts, [start + count * metre.quarters]])
        return cls(edges, np.concatenate(bars), np.concatenate(pulses))

    @classmethod
    def regular(cls, metre: Metre, bars: int, first_bar: int = 0) -> Grid:
        start = first_bar * metre.quarters
        grid = cls.from_metres([(start, metre)], start + bars * metre.quarters)
        return cls(grid.edges, grid.bar + first_bar, grid.pulse)

    def __len__(self) -> int:
        return len(self.bar)

    def cut(self, first: int, last: int) -> Grid:
        return Grid(self.edges[first : last + 1], self.bar[first:last], self.pulse[first:last])

    def first_beat(self, bar: int) -> int:
        return int(self.bar.searchsorted(bar))

    def rows(self, first_bar: int, last_bar: int) -> slice:
        return slice(self.first_beat(first_bar), self.first_beat(last_bar))

    def bars(self, first_bar: int, last_bar: int) -> Grid:
        return self.cut(self.first_beat(first_bar), self.first_beat(last_bar))

    def bar_start(self, bar: int) -> float:
        return float(self.edges[self.first_beat(bar)])

    def beat_at(self, time: float) -> int:
        """The first beat for a time before the grid, and the last for one after it."""
        return min(max(int(self.edges.searchsorted(time + 1e-6, "right")) - 1, 0), len(self) - 1)

    def bar_at(self, time: float) -> int:
        return int(self.bar[self.beat_at(time)])

    def bars_at(self, times: Array) -> Array:
        return np.asarray(self.bar[(self.edges.searchsorted(times, "right") - 1).clip(0, len(self) - 1)])

    @cached_property
    def beat_lengths(self) -> Array:
        return np.where(self.pulse["compound"], 1.5, 1.0)

    @cached_property
    def slot_times(self) -> Array:
        """Each slot's start, then the end of the grid. Slots past a short beat's end lie on that end."""
        times = self.edges[:-1, None] + SLOT_TIMES[self.pulse["compound"].astype(int)] * self.beat_lengths[:, None]
        return np.append(np.minimum(times, self.edges[1:, None]), self.edges[-1])

    @cached_property
    def _slot_limits(self) -> Array:
        limits = self.edges[:-1, None] + SLOT_LIMITS[self.pulse["compound"].astype(int)] * self.beat_lengths[:, None]
        return np.append(self.edges[0] - 0.125, np.minimum(limits, self.edges[1:, None] - 0.125))

    def snap(self, times: Array) -> Array:
        """The slot of each time, counted through the grid: -1 before it, beats × SLOTS after it."""
        return np.asarray(np.searchsorted(self._slot_limits, times, side="right") - 1)

    def snap_ends(self, times: Array) -> Array:
        """Like `snap`, onto sixteenths only: releases are too loose to tell a triplet by."""
        return self.snap(self.edges[0] + np.round((times - self.edges[0]) * 4) / 4)
