"""Following a melody note by note, by a beam search over its readings."""

import numpy as np

from hcdmg.engine.music.barslots import BarSlots, Given
from hcdmg.engine.music.beatmodel import BIN, LONGEST_GAP, PERIODS, TEMPOS, BeatModel, nearest_bin
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.habits import RECALL, habitual
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.pulsefilter import corrected, log_density, predicted, started
from hcdmg.engine.music.readings import FREE, MOVED, READING, STEADY, STRAYED, highest, new_readings, survivors

BEAM, FRESH = 160, 16  # readings that are kept, and that begin anew at each note
# Beside the timing. The network's is low, since its scores of neighbouring notes rest on the same evidence.
NETWORK_WEIGHT, RHYTHM_WEIGHT, PITCH_WEIGHT = 0.2, 0.6, 0.5
# A beat's tempo is free within a leeway, as a log ratio. So a very fast 3/4 is counted as 6/8, as a band would.
USUAL_TEMPO, USUAL_LEEWAY, GIVEN_LEEWAY = 100, 0.45, 0.1
COUNTED_DOUBT = 0.015  # of the period, after a count-in
# Prices, as log odds
RESTART = 20.0  # a pause, a dropped beat or a new tempo
STRAY = 3.0  # a note that lies on no slot
OTHER_MANNER = 4.0  # a steady player turns free, or the reverse


class BeatTracker:
    def __init__(self, model: BeatModel, given: Given) -> None:
        self.model, self.given, self.slots = model, given, BarSlots(given.metres)
        self.readings = np.zeros(0, READING)  # the best is first
        self._pitches = np.zeros(0, int)
        tempo = given.tempo / self.slots.quarters if given.tempo else USUAL_TEMPO
        distance = np.abs(np.log(TEMPOS[:, None] / tempo)) / (GIVEN_LEEWAY if given.tempo else USUAL_LEEWAY)
        self._tempo_prices = np.square((distance - 1).clip(0))

    def begin(self, time: float, period: float, place: float) -> None:
        """The pulse is known, as after a count-in: at `time` it is so many beats into a bar."""
        pulse = started(time, np.full(2, period), COUNTED_DOUBT, np.array([STEADY, FREE]))
        self.readings = new_readings(np.flatnonzero(self.slots.nearest(place))[:1], place, pulse)

    def hear(self, time: float, pitch: int, scores: Array) -> None:
        """`scores` are the model's for this note: [period, position]."""
        scores = NETWORK_WEIGHT * scores[:, self.slots.position] - self._tempo_prices
        if len(self.readings):
            moved = self._moved(time, pitch, scores)
            kinds = moved, _in_other_manner(moved), self._strayed(scores), self._restarted(time, scores)
            self.readings = survivors(np.concatenate(kinds, dtype=READING), BEAM)
        else:
            allowed = True if self.given.pickup is None else self.slots.nearest(-self.given.pickup)
            self.readings = survivors(self._fresh(time, np.where(allowed, scores, -np.inf), 3 * BEAM, FREE), 3 * BEAM)
        self._pitches = np.append(self._pitches, pitch)[-RECALL:]

    def _moved(self, time: float, pitch: int, scores: Array) -> Array:
        """Each reading goes on to the slots that lie near the note."""
        slots, readings, pulse = self.slots, self.readings, self.readings["pulse"]
        period, before = pulse["period"], readings["slot"][:, None]
        elapsed = (time - pulse["time"]) / period
        variance = predicted(pulse, np.maximum(elapsed, 0))["time_variance"] + pulse["scatter"]
        reach = int(min(max(3 * SLOTS * np.sqrt(variance[0]) / period[0], 2), 2 * SLOTS))
        gap = np.maximum(np.rint(elapsed * SLOTS).astype(int)[:, None] + np.arange(-reach, reach + 1), 0)
        bars, further = np.divmod(gap, slots.size[before])
        slot, beats = slots.later[before, further], bars * slots.length[before] + slots.span[before, further]

        usual = self.model.gaps[slots.position[before], np.minimum(gap, LONGEST_GAP)]
        usual += (gap >= LONGEST_GAP) * self.model.shares[slots.position[slot]]
        past = readings["past"][:, RECALL - len(self._pitches) :]
        rhythm, tune = habitual(past, self._pitches == pitch, before, slot, usual)
        timing = log_density((elapsed[:, None] - beats) * period[:, None], variance[:, None])
        score = readings["score"][:, None] + timing + scores[nearest_bin(period)[:, None], slot]
        score += RHYTHM_WEIGHT * rhythm + PITCH_WEIGHT * tune

        kept = highest(score, 2 * BEAM)
        parent, beats = kept // gap.shape[1], beats.take(kept)
        moved = readings.take(parent)
        moved["score"], moved["slot"], moved["parent"], moved["step"] = score.take(kept), slot.take(kept), parent, MOVED
        moved["beat"] += beats
        moved["pulse"] = corrected(predicted(moved["pulse"], beats), time)
        return np.asarray(moved)

    def _strayed(self, scores: Array) -> Array:
        strayed = self.readings[: BEAM // 4].copy()
        strayed["score"] += scores.mean(1)[nearest_bin(strayed["pulse"]["period"])] - STRAY
        strayed["parent"], strayed["step"] = np.arange(len(strayed)), STRAYED
        return strayed

    def _restarted(self, time: float, scores: Array) -> Array:
        """They count on from the best reading, by the whole beats that fit."""
        best = self.readings[0]
        fresh = self._fresh(time, scores, FRESH, best["pulse"]["wander"])
        elapsed = (time - best["pulse"]["time"]) / np.sqrt(best["pulse"]["period"] * fresh["pulse"]["period"])
        behind = best["beat"] - fresh["beat"]
        fresh["beat"] += np.maximum(np.rint(behind + elapsed), np.floor(behind + 1e-6) + 1)
        fresh["score"] += best["score"] - RESTART
        return fresh

    def _fresh(self, time: float, scores: Array, count: int, wander: float) -> Array:
        kept = highest(scores, count)
        period, slot = np.divmod(kept, scores.shape[1])
        fresh = new_readings(slot, self.slots.place[slot], started(time, PERIODS[period], BIN / 2, wander))
        fresh["score"] = scores.take(kept)
        return fresh


def _in_other_manner(readings: Array) -> Array:
    changed = readings.take(highest(readings["score"], FRESH))
    changed["pulse"]["wander"] = np.where(changed["pulse"]["wander"] == STEADY, FREE, STEADY)
    changed["score"] -= OTHER_MANNER
    return changed
