"""The player's pulse, as the beat model hears it in the notes so far."""

import math
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.barslots import Given
from hcdmg.engine.music.beatfinder import Trail, path_times
from hcdmg.engine.music.beatmodel import BeatModel, Memory, nearest_bin
from hcdmg.engine.music.beattracker import BeatTracker
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.onsets import CONTEXT, ONSET, TOGETHER
from hcdmg.engine.music.readings import STRAYED

LATEST_WEIGHT = 0.45  # of the network's latest scores, which no later note has yet repeated
SAME_PHASE, SAME_TEMPO = 0.2, 0.12  # of a beat; as a log ratio
LEAST_SUPPORT = 0.1  # the band keeps its pulse for as long as that has this chance
CERTAIN = 0.97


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
        self.network_chance = 0.0  # of the best one's place in the bar, by the network alone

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
        self.network_chance = float(np.exp(scores[:, self.tracker.slots.position[readings["slot"][0]]]).sum())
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
        slots, readings = self.tracker.slots, self.tracker.readings
        own, slot = readings["pulse"], readings["slot"]
        level = 2 ** np.rint(np.log2(own["period"] / pulse.period))  # half or double time is the same pulse
        period, cycle = own["period"] / level, np.minimum(level, 1)
        ahead = level * (slots.place[slot] + (time - own["time"]) / own["period"]) - pulse.beat_at(time)

        def compared(lead: float, usual: float) -> tuple[Array, Array]:
            leads = lead + (ahead - lead + cycle / 2) % cycle - cycle / 2
            agrees = (np.abs(leads - lead) < SAME_PHASE) & (np.abs(np.log(period / usual)) < SAME_TEMPO)
            return leads, self._chances * agrees

        leads, chances = compared(0, pulse.period)
        if chances.sum() < LEAST_SUPPORT:
            leads, chances = compared(leads[self._chances.argmax()], period[self._chances.argmax()])
        lead = float(chances @ leads / chances.sum())
        has_same_bar = (level == 1) & (slots.length[slot] == metre.beats)
        lead += _beats_off(ahead - lead, chances * has_same_bar, lead, metre)
        return Pulse(time, pulse.beat_at(time) + lead, float(chances @ period / chances.sum()))


def _beats_off(ahead: Array, chances: Array, lead: float, metre: Metre) -> int:
    """The whole beats by which to move further, so that the strong beats are the player's.

    That throws the band out for a bar, so it is done only when it is certain, or is no longer than the other way.
    """
    cycle = 2 if metre.beats == 4 else metre.beats  # half a bar out, the backbeat is still right
    votes = np.bincount(np.rint(ahead).astype(int) % cycle, chances, cycle)
    beats = int(votes.argmax())
    beats -= cycle * (beats + lead > cycle / 2)
    return beats if votes.max() > CERTAIN or abs(lead + beats) < 0.5 + SAME_PHASE else 0
