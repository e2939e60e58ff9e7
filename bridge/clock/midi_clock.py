"""MIDI clock, with Start, Stop, Continue and Song Position."""

import math
from enum import Enum, auto

from hcdmg.bridge.clock.fit import TICKS, ClockFit
from hcdmg.bridge.clock.position import SongPosition
from hcdmg.bridge.clock.timeline import ClockSource, Timeline

GRACE = 0.06  # seconds; a Stop that is taken back within them is a loop wrap or a locate
CLOCK_LOST = 0.6
RUN_AHEAD = 4 / TICKS


class State(Enum):
    STOPPED = auto()
    ARMED = auto()  # the next clock is the first
    RUNNING = auto()
    STOPPING = auto()  # a Stop came, which may yet be taken back
    RESUMING = auto()  # it was taken back, and the next clock goes on
    LOST = auto()  # the clock ceased without a Stop, and goes on if it returns


class MidiClock(ClockSource):
    name = "MIDI clock"
    late_wrap = 2 / TICKS

    def __init__(self, timeline: Timeline, position: SongPosition) -> None:
        super().__init__(timeline)
        self.position, self.fit = position, ClockFit()
        self.state = State.STOPPED
        self._ticks = 0
        self._cued: float | None = None  # the position of the next clock
        self._stop_time = self._locate_time = -math.inf

    @property
    def paused(self) -> bool:
        return self.state is not State.RUNNING or self._cued is not None

    @property
    def run_ahead(self) -> float:
        return 1 / TICKS if self.paused else RUN_AHEAD

    def tick(self, time: float) -> None:
        self.fit.tick(time, after_jump=self.state in (State.ARMED, State.RESUMING) or self._cued is not None)
        if self.state in (State.STOPPED, State.STOPPING):
            return
        if not self.leads:
            self.timeline.halt(time)
            self._ticks, self._cued = 0, self.timeline.stopped_at if self._cued is None else self._cued
        self.timeline.anchor(self.fit.latest, self._ticks / TICKS, self.fit.tempo)
        if self._cued is not None:
            self.timeline.jump(self, self._ticks / TICKS, self._cued)
        self._ticks += 1
        self.state, self._cued = State.RUNNING, None

    def start(self, time: float) -> None:
        if time - self._locate_time > 0.25:  # Cubase may send Song Position and then Start, meaning Continue
            self._cued = 0.0
        self.resume()

    def resume(self) -> None:
        self.is_master = True
        if self.state is State.STOPPING:
            self.state = State.RESUMING
            if self._cued is not None:  # the jump is known before its clock, so its first notes can be made ready
                self.timeline.jump(self, self._ticks / TICKS, self._cued)
        elif not self.leads:
            self.state = State.ARMED

    def stop(self, time: float) -> None:
        if not self.leads:
            self.timeline.halt(time)
        elif self.state is State.RUNNING:
            self._stop_time = time
        self.state = State.STOPPING if self.leads else State.STOPPED

    def locate(self, time: float, value: int) -> None:
        self._cued = self.position.quarters(value, None if self.timeline.source else self.timeline.stopped_at)
        self._locate_time = time

    def poll(self, time: float) -> None:
        if self.state is not State.RUNNING and time - self._stop_time > GRACE:
            self.timeline.halt(time)
        elif time - self.fit.arrived > CLOCK_LOST:
            self.timeline.halt(time)
            self.state = State.LOST

    def leave(self, time: float) -> float:
        self.state = State.ARMED if self.state is State.RESUMING else State.STOPPED
        return self._ticks / TICKS
