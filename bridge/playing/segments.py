"""Cutting time into what the player is given at once, through loops."""

import math
from dataclasses import dataclass

from hcdmg.bridge.clock.timeline import SAME, Timeline
from hcdmg.engine.music.grid import Grid

type Loop = tuple[float, float]  # the place that it jumps to, and the one that it jumps from


@dataclass(frozen=True)
class Segment:
    """A beat, or what a jump or a loop leaves of one."""

    elapsed: float
    place: float
    length: float
    seamless: bool  # it follows on from the one before

    @property
    def offset(self) -> float:
        return self.place - self.elapsed

    @classmethod
    def at(cls, elapsed: float, place: float, seamless: bool, grid: Grid, loop: Loop) -> Segment:
        end = float(grid.edges[grid.beat_at(place) + 1])
        return cls(elapsed, place, (min(end, loop[1]) if loop[1] > place + SAME else end) - place, seamless)

    def following(self, grid: Grid, loop: Loop) -> Segment:
        elapsed, place = self.elapsed + self.length, self.place + self.length
        wraps = math.isclose(place, loop[1], abs_tol=SAME)
        return Segment.at(elapsed, loop[0] if wraps else place, not wraps, grid, loop)

    def opens_bar(self, grid: Grid) -> bool:
        return not self.seamless or grid.beat_at(self.place) == grid.first_beat(grid.bar_at(self.place))


def reliable_loop(timeline: Timeline, grid: Grid) -> Loop:
    """A loop is relied on if it came twice, or ended on a bar line, as a stray locate seldom does."""
    loop = timeline.loop
    if loop and (timeline.loop_repeated or abs(grid.bar_start(grid.bar_at(loop[1] + SAME)) - loop[1]) < SAME):
        return loop
    return 0.0, timeline.cycle
