"""The line from time to the song, which a clock source moves.

`elapsed` counts quarter notes since playing began, through every loop and jump. A `place` is in the song.
"""

import math
from dataclasses import dataclass

from hcdmg.engine.music.piece import LONGEST_PIECE

SAME = 1e-4
PATIENCE = 8  # bars without a note after which a band that notes or taps started stops


@dataclass(frozen=True)
class Jump:
    elapsed: float
    place: float
    starting: bool


@dataclass(frozen=True)
class Halt:
    elapsed: float


class Timeline:
    def __init__(self) -> None:
        self.source: ClockSource | None = None  # None when stopped
        self.sources: list[ClockSource] = []
        self.cycle: float = LONGEST_PIECE  # places wrap here, even if the sender's position runs on
        self.loop: tuple[float, float] | None = None  # the latest jump back, as (to, from)
        self.loop_repeated = False
        self.events: list[Jump | Halt] = []
        self.rate = 2.0  # quarter notes a second
        self.stopped_at = 0.0  # as the sender counts
        self._anchor = (0.0, 0.0)  # a time, and `elapsed` then
        self._offset = self._folded = 0.0  # place = elapsed + offset - folded

    def elapsed(self, time: float) -> float:
        if not self.source:
            return 0.0
        return self._anchor[1] + min((time - self._anchor[0]) * self.rate, self.source.run_ahead)

    def time_of(self, elapsed: float) -> float:
        return self._anchor[0] + (elapsed - self._anchor[1]) / self.rate

    def quarters(self, seconds: float) -> float:
        return seconds * self.rate

    def position(self, elapsed: float) -> float:
        """As the sender counts."""
        return elapsed + self._offset

    def place(self, elapsed: float) -> float:
        return elapsed + self._offset - self._folded

    def anchor(self, time: float, elapsed: float, tempo: float) -> None:
        self._anchor, self.rate = (time, elapsed), tempo / 60

    def jump(self, source: ClockSource, elapsed: float, position: float) -> None:
        starting, before = not self.source, self.place(elapsed)
        self.source, self._offset = source, position - elapsed
        self._folded = position - position % self.cycle
        place = self.place(elapsed)
        if starting or abs(place - before) > SAME:
            self.events.append(Jump(elapsed, place, starting))
        if not starting and place < before - SAME:
            self.loop_repeated = self.loop is not None and math.dist(self.loop, (place, before)) < SAME
            self.loop = (place, before)

    def halt(self, time: float) -> None:
        if self.source:
            elapsed = self.source.leave(time)
            self.stopped_at = max(self.position(elapsed), 0)
            self.events.append(Halt(elapsed))
        self.source = None

    def poll(self, time: float) -> None:
        """Notice what no message announces."""
        if self.source:
            self.source.poll(time)
        if not self.source or self.source.paused:
            return
        place = self.place(self.elapsed(time))
        if place >= self.cycle:
            self._folded += place // self.cycle * self.cycle
            self.events.append(Jump(self._folded - self._offset, 0.0, False))
        elif self.loop and place > self.loop[1] + self.source.late_wrap:
            self.loop = None  # it ran on, so the loop is off


class ClockSource:
    """One way of knowing the time. Every method is handed the time."""

    name: str
    late_wrap = 0.25  # quarter notes by which word of a loop's wrap may come late
    is_master = False  # another program has taken charge through it, so notes alone no longer start the band

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        timeline.sources.append(self)

    @property
    def leads(self) -> bool:
        return self.timeline.source is self

    @property
    def paused(self) -> bool:
        """Whether it has yet to say where the song goes on."""
        return False

    @property
    def run_ahead(self) -> float:
        """How many quarter notes past its latest word the band may play."""
        return math.inf

    def note_played(self, time: float) -> None:
        """Called for each note that the user strikes, whether it leads or not."""

    def poll(self, time: float) -> None:
        """Called while it leads."""

    def leave(self, time: float) -> float:
        """It no longer leads. Returns the `elapsed` at which playing ended."""
        return self.timeline.elapsed(time)
