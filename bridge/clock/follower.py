"""The player as the clock: the band's tempo is steered, beat by beat, towards the pulse of the melody."""

import math
from dataclasses import dataclass, replace

import numpy as np

from hcdmg.bridge.clock.pulse import Pulse, PulseFinder
from hcdmg.bridge.clock.timeline import ClockSource, Timeline
from hcdmg.engine.music.barslots import Given
from hcdmg.engine.music.beatfinder import Beats
from hcdmg.engine.music.beatmodel import BeatModel
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.retiming import from_bar_of

CATCH_UP = 0.75  # beats in which the band means to meet the player
MOST_HASTE = 0.15  # by which its tempo may differ from the player's meanwhile
FEWEST_BARS, MOST_BARS = 1.5, 3.5  # from the first note to the downbeat on which the band comes in
FEWEST_NOTES = 6
SURE = 0.5  # the chance that the bars are right, below which the band listens on
NOTICE = 0.5  # beats that the band needs to prepare its first


@dataclass(frozen=True)
class Entry:
    metre: Metre
    pulse: Pulse  # its beat 0 is the downbeat on which the band comes in

    @property
    def decided(self) -> float:
        return self.pulse.time_of(-NOTICE)


class Follower(ClockSource):
    name = "your playing"

    def __init__(self, timeline: Timeline, model: BeatModel) -> None:
        super().__init__(timeline)
        self._model = model
        self._finder: PulseFinder | None = None
        self.entry: Entry | None = None  # while it listens, as it would be if no more notes came
        self._pulse, self._metre, self._downbeat = Pulse(0.0, 0.0, 1.0), Metre(), 0.0
        self._met = math.inf  # when the band will have caught up

    @property
    def is_listening(self) -> bool:
        """It has heard notes, and the band has not come in."""
        return bool(self._finder) and not self.leads

    def listen(self, given: Given) -> None:
        self._finder, self.entry = PulseFinder(self._model, given), None

    def forget(self) -> None:
        self._finder = self.entry = None

    def note(self, time: float, pitch: int, velocity: int) -> None:
        if not (finder := self._finder):
            return
        if not velocity:
            finder.release(time, pitch)
        elif finder.press(time, pitch, velocity):
            if self.leads:
                self._pulse = finder.updated(self._pulse, time)
                self._steer(time)
            else:
                self.entry = _entry(finder, time)

    def heard(self) -> Beats:
        """The beats from the bar line before the first note up to the entry."""
        assert self._finder and self.entry
        beats, pulse, bar = self._finder.beats_so_far(), self.entry.pulse, self.entry.metre.beats
        earlier = beats.times[beats.times < pulse.time - pulse.period / 2]
        to_come = pulse.time_of(np.arange(-round((pulse.time - earlier[-1]) / pulse.period) + 1, 1))
        times = np.append(earlier, to_come)
        times = np.append(times[0] - (times[1] - times[0]) * np.arange(2 * bar, 0, -1), times)
        first = int(np.searchsorted(times, self._finder.onsets["time"][0] + pulse.period / 8)) - 1
        first -= (first - (len(times) - 1)) % bar
        return Beats(times[first:], self.entry.metre, np.zeros(1))

    def come_in(self, time: float, origin: float) -> None:
        assert self._finder and self.entry
        entry, beats = self.entry, self.heard()
        self._finder.settle()
        self._start(time, entry.metre, entry.pulse, origin + (len(beats.times) - 1) * entry.metre.beat)

    def lead(self, time: float, metre: Metre, pulse: Pulse, downbeat: float) -> None:
        """From a pulse that was counted. Its beat 0 lies at `downbeat` in the song."""
        self.timeline.halt(time)
        self._finder = PulseFinder(self._model, Given((metre,), tempo=60 * metre.beat / pulse.period))
        self._finder.settle(Pulse(pulse.time_of(beat := max(math.floor(pulse.beat_at(time)), -1)), beat, pulse.period))
        self._start(time, metre, pulse, downbeat)

    def _start(self, time: float, metre: Metre, pulse: Pulse, downbeat: float) -> None:
        self._pulse, self._metre, self._downbeat, self._met, self.entry = pulse, metre, downbeat, math.inf, None
        self.timeline.anchor(time, downbeat + pulse.beat_at(time) * metre.beat, 60 * metre.beat / pulse.period)
        self.timeline.jump(self, 0.0, 0.0)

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


def _entry(finder: PulseFinder, time: float) -> Entry | None:
    if len(finder.onsets) < FEWEST_NOTES:
        return None
    metre, pulse, chance = finder.best()
    bar = metre.quarters / metre.beat
    downbeat = bar * math.ceil((pulse.beat_at(time) + NOTICE / 2) / bar)
    bars = (downbeat - pulse.beat_at(finder.onsets["time"][0])) / bar
    if bars < (FEWEST_BARS if chance > SURE else MOST_BARS):
        return None
    return Entry(metre, Pulse(pulse.time_of(downbeat), 0.0, pulse.period))
