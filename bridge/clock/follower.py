"""The player as the clock: the band's tempo is steered towards the pulse of the melody."""

import math
from dataclasses import replace

from hcdmg.bridge.clock.entry import Entry, entry_for
from hcdmg.bridge.clock.pulse import Pulse, PulseFinder
from hcdmg.bridge.clock.timeline import ClockSource, Timeline
from hcdmg.engine.music.barslots import Given
from hcdmg.engine.music.beatfinder import Beats
from hcdmg.engine.music.beatmodel import BeatModel
from hcdmg.engine.music.grid import Metre

CATCH_UP = 0.6  # beats in which the band means to meet the player
MOST_HASTE = 0.2  # by which its tempo may differ from the player's meanwhile


class Follower(ClockSource):
    name = "your playing"

    def __init__(self, timeline: Timeline, model: BeatModel) -> None:
        super().__init__(timeline)
        self._model = model
        self._finder: PulseFinder | None = None
        self.entry: Entry | None = None  # while it listens, as it would be if no more notes came
        self._pulse, self._metre = Pulse(0.0, 0.0, 1.0), Metre()
        self._downbeat = 0.0  # `elapsed` at beat 0 of the pulse
        self._met = math.inf  # when the band will have caught up

    @property
    def is_listening(self) -> bool:
        """It has heard notes, and the band has not come in."""
        return bool(self._finder) and not self.leads

    @property
    def due(self) -> float:
        """When it has something to do."""
        return self.entry.decided if self.entry else self._met

    def listen(self, given: Given) -> None:
        self._finder, self.entry = PulseFinder(self._model, given), None

    def forget(self) -> None:
        self._finder, self.entry, self._met = None, None, math.inf

    def note(self, time: float, pitch: int, velocity: int) -> None:
        if not (finder := self._finder):
            return
        if not velocity:
            finder.release(time, pitch)
        elif finder.press(time, pitch, velocity):
            if self.leads:
                self._pulse = finder.updated(self._pulse, self._metre, time)
                self._steer(time)
            else:
                self.entry = entry_for(finder, time)

    def heard(self) -> Beats:
        """From the bar line before the first note to the downbeat of the entry."""
        assert self._finder and self.entry
        return self.entry.beats_before(self._finder)

    def come_in(self, time: float, start: float, downbeat: float) -> None:
        """`elapsed` counts from the place `start`, and is `downbeat` at the entry."""
        assert self._finder and self.entry
        self._finder.settle()
        self._lead(time, self.entry.metre, self.entry.pulse, start, downbeat)

    def count_in(self, time: float, metre: Metre, pulse: Pulse, start: float, downbeat: float) -> None:
        """The same from a pulse that was counted, whose beat 0 is that downbeat."""
        self.timeline.halt(time)
        self._trust(metre, pulse, math.ceil(-downbeat / metre.beat) - 1)
        self._lead(time, metre, pulse, start, downbeat)

    def tapped(self, time: float, period: float) -> None:
        """The player sets the band right: this is a beat, and that is how long one is."""
        self._pulse = Pulse(time, round(self._pulse.beat_at(time)), period)
        self._trust(self._metre, self._pulse, self._pulse.beat)
        self._steer(time)

    def _trust(self, metre: Metre, pulse: Pulse, up_to: float) -> None:
        self._finder = PulseFinder(self._model, Given((metre,)))
        self._finder.settle(replace(pulse, time=pulse.time_of(up_to), beat=up_to))

    def _lead(self, time: float, metre: Metre, pulse: Pulse, start: float, downbeat: float) -> None:
        self._pulse, self._metre, self._downbeat, self._met, self.entry = pulse, metre, downbeat, math.inf, None
        self.timeline.anchor(time, downbeat + pulse.beat_at(time) * metre.beat, 60 * metre.beat / pulse.period)
        self.timeline.jump(self, 0.0, start)

    def _steer(self, time: float) -> None:
        """The band never jumps: it plays a little faster or slower until it is with the player again."""
        elapsed, pulse = self.timeline.elapsed(time), self._pulse
        behind = pulse.beat_at(time) - (elapsed - self._downbeat) / self._metre.beat
        haste = min(max(behind / CATCH_UP, -MOST_HASTE), MOST_HASTE)
        self.timeline.anchor(time, elapsed, 60 * self._metre.beat / pulse.period * (1 + haste))
        self._met = time + behind / haste * pulse.period if abs(behind) > 1e-6 else math.inf

    def poll(self, time: float) -> None:
        if time >= self._met:
            self._steer(self._met)

    def leave(self, time: float) -> float:
        self.forget()
        return super().leave(time)
