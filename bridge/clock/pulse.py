"""The player's pulse, as the beat model hears it in the notes so far."""

import math
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.barslots import Given
from hcdmg.engine.music.beatfinder import Trail, path_times
from hcdmg.engine.music.beatmodel import BeatModel, Memory, nearest_bin
from hcdmg.engine.music.beattracker import STRAYED, BeatTracker
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.onsets import CONTEXT, ONSET, TOGETHER

LATEST_WEIGHT = 0.3  # of the network's latest scores, which no later note has yet repeated
SAME_PHASE, SAME_TEMPO = 0.2, 0.12  # of a beat; as a log ratio
BARS = 0
LEAST_SUPPORT = 0.05  # the band keeps its pulse for as long as that has this chance


@dataclass(frozen=True)
class Pulse:
    """At `time` the player is at `beat`, and a beat takes `period` seconds."""

    time: float
    beat: float
    period: float

    def beat_at(self, time: float) -> float:
        return self.beat + (time - self.time) / self.period

    def time_of(self, beat: float) -> float:
        return self.time + (beat - self.beat) * self.period


class PulseFinder:
    def __init__(self, model: BeatModel, given: Given) -> None:
        self._model, self.tracker = model, BeatTracker(model, given)
        self.onsets = np.zeros(0, ONSET)
        self._memory: Memory | None = None
        self._trail: Trail | None = Trail(self.tracker)  # kept until the band comes in
        self._chances = np.zeros(0)  # of the tracker's readings

    def press(self, time: float, pitch: int, velocity: int) -> bool:
        """Whether it is a new onset, and not one more note of a chord."""
        if len(self.onsets) and time - self.onsets["time"][-1] <= TOGETHER:
            if pitch > self.onsets["pitch"][-1]:
                self.onsets[-1] = self.onsets["time"][-1], math.inf, pitch, velocity
            return False
        earlier = self.onsets if self._trail else self.onsets[-CONTEXT:]
        self.onsets = np.concatenate([earlier, np.array([(time, math.inf, pitch, velocity)], ONSET)], dtype=ONSET)
        (scores,), self._memory = self._model.scores(self.onsets, first=len(earlier), memory=self._memory)
        self.tracker.hear(time, pitch, scores)
        if self._trail:
            self._trail.add()
        readings = self.tracker.readings
        latest = scores[nearest_bin(readings["pulse"]["period"]), self.tracker.slots.position[readings["slot"]]]
        odds = readings["score"] + LATEST_WEIGHT * np.where(readings["step"] == STRAYED, latest[0], latest)
        odds = np.exp(odds - odds.max())
        self._chances = odds / odds.sum()
        return True

    def release(self, time: float, pitch: int) -> None:
        if len(self.onsets) and self.onsets["pitch"][-1] == pitch:
            self.onsets["end"][-1] = min(time, self.onsets["end"][-1])

    def settle(self, pulse: Pulse | None = None) -> None:
        """The band comes in, perhaps on a pulse that was counted. Its beats count from a bar line."""
        self._trail = None
        if pulse:
            self.tracker.begin(pulse.time, pulse.period, pulse.beat)

    def best(self) -> tuple[Metre, Pulse, float]:
        """The likeliest metre and pulse, which counts from a bar line, and the chance that its bars are right."""
        slots, readings = self.tracker.slots, self.tracker.readings
        slot, pulse = readings["slot"][0], readings["pulse"][0]
        best = Pulse(float(pulse["time"]), float(slots.place[slot]), float(pulse["period"]))
        alike = (readings["slot"] == slot) & (np.abs(np.log(readings["pulse"]["period"] / best.period)) < SAME_TEMPO)
        return self.tracker.given.metres[slots.metre[slot]], best, float(self._chances @ alike)

    def beat_times(self) -> Array:
        """By the best reading, up to the latest note."""
        assert self._trail
        return path_times(self._trail.best(), self.onsets["time"])

    def updated(self, pulse: Pulse, metre: Metre, time: float) -> Pulse:
        """The mean of the readings that agree with `pulse`, or if too few do, of those that agree with the best."""
        lead, period = self._compared(pulse, time)
        agrees = (np.abs(lead) < SAME_PHASE) & (np.abs(np.log(period / pulse.period)) < SAME_TEMPO)
        if self._chances @ agrees < LEAST_SUPPORT:
            best = self._chances.argmax()
            agrees = (np.abs(lead - lead[best]) < SAME_PHASE) & (np.abs(np.log(period / period[best])) < SAME_TEMPO)
        weights = self._chances * agrees / (self._chances @ agrees)
        return Pulse(time, pulse.beat_at(time) + float(weights @ lead), float(weights @ period))

    def _compared(self, pulse: Pulse, time: float) -> tuple[Array, Array]:
        """For each reading, the beats by which it is ahead of `pulse`, and its period. Half or double time is alike."""
        readings = self.tracker.readings
        own = readings["pulse"]
        level = 2 ** np.rint(np.log2(own["period"] / pulse.period))  # beats of `pulse` in one of the reading's
        beat = level * (self.tracker.slots.place[readings["slot"]] + (time - own["time"]) / own["period"])
        cycle = np.minimum(level, 1) if not BARS else np.where((level == 1) & (self.tracker.slots.length[readings["slot"]] % 2 == 0), 2, np.minimum(level, 1))
        return (beat - pulse.beat_at(time) + cycle / 2) % cycle - cycle / 2, own["period"] / level
