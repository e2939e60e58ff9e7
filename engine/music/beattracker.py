"""Following a melody note by note: a beam of readings, each a place in a bar and a Kalman filter of the pulse."""

import numpy as np

from hcdmg.engine.music.barslots import BarSlots, Given
from hcdmg.engine.music.beatmodel import BIN, LONGEST_GAP, PERIODS, TEMPOS, BeatModel, nearest_bin
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.pulsefilter import FILTER, corrected, log_density, predicted, started

BEGAN, MOVED, STRAYED = range(3)
# `slot` is that of the latest note that did not stray, and `beat` counts up to it from the first bar line.
RECALL = 64
READING = np.dtype(
    [("score", "f8"), ("slot", "i8"), ("beat", "f8"), ("parent", "i8"), ("step", "i8"), ("pulse", FILTER), ("slots", "i1", RECALL)]
)
HABIT, TUNE, TUNE_WEIGHT = 3.0, 3.0, 0.5
BEAM, FRESH = 160, 16  # readings that are kept, and that begin anew at each note
NETWORK_WEIGHT = 0.2  # its scores of neighbouring notes rest on the same evidence
GAP_WEIGHT = 0.6
# A beat's tempo is free within a leeway, as a log ratio. A band counts a very fast 3/4 as 6/8, and a fast 4/4 in half time.
USUAL_TEMPOS, GIVEN_LEEWAY = (100, 0.45), 0.1
COUNTED_DOUBT = 0.015  # of the period, after a count-in
# As log odds
BEAM_WIDTH = 24.0
RESTART = 20.0  # a pause, a dropped beat or a new tempo
STRAY = 3.0  # a note that lies on no slot
RULED_OUT = 1000.0


class BeatTracker:
    def __init__(self, model: BeatModel, given: Given) -> None:
        self.model, self.given, self.slots = model, given, BarSlots(given.metres)
        self.readings = np.zeros(0, READING)  # the best is first
        self._pitches = np.zeros(0, int)
        tempo, leeway = (given.tempo / self.slots.quarters, GIVEN_LEEWAY) if given.tempo else USUAL_TEMPOS
        self._tempo_prices = np.square((np.abs(np.log(TEMPOS[:, None] / tempo)) / leeway - 1).clip(0))

    def begin(self, time: float, period: float, place: float) -> None:
        """The pulse is known, as after a count-in: at `time` it is so many beats into a bar."""
        self.readings = readings = np.zeros(1, READING)
        readings["slot"], readings["beat"] = self.slots.nearest(place).argmax(), place
        readings["slots"] = -1
        readings["pulse"] = started(time, np.array([period]), COUNTED_DOUBT)

    def hear(self, time, pitch, scores):
        self._same = self._pitches == pitch
        self._hear(time, scores)
        r = self.readings
        r["slots"][:, :-1] = r["slots"][:, 1:]
        r["slots"][:, -1] = np.where(r["step"] == STRAYED, -1, r["slot"])
        self._pitches = np.append(self._pitches, pitch)[-RECALL:]

    def _hear(self, time: float, scores: Array) -> None:
        """`scores` are the model's for this note: [period, position]."""
        scores = NETWORK_WEIGHT * scores[:, self.slots.position] - self._tempo_prices
        if not len(self.readings):
            allowed = True if self.given.pickup is None else self.slots.nearest(-self.given.pickup)
            self.readings = self._fresh(time, np.where(allowed, scores, -RULED_OUT), 4 * BEAM)
            return
        kinds = self._moved(time, scores), self._strayed(scores), self._restarted(time, scores)
        readings = np.concatenate(kinds, dtype=READING)
        order = np.argsort(-readings["score"])
        # Of readings that would go on alike only the best is kept, which leaves room for others.
        cells = 2 * nearest_bin(readings["pulse"]["period"], 2) + (readings["step"] == STRAYED)
        cells = cells * len(self.slots.place) + readings["slot"]
        self.readings = readings.take(order[np.sort(np.unique(cells[order], return_index=True)[1])[:BEAM]])

    def _moved(self, time: float, scores: Array) -> Array:
        """Each reading goes on to the slots that lie near the note."""
        slots, readings, pulse = self.slots, self.readings, self.readings["pulse"]
        period, before = pulse["period"], readings["slot"][:, None]
        elapsed = (time - pulse["time"]) / period
        variance = predicted(pulse, elapsed.clip(0))["time_variance"] + pulse["scatter"]
        reach = int(min(max(3 * SLOTS * np.sqrt(variance[0]) / period[0], 2), 2 * SLOTS))
        gap = np.maximum(np.rint(elapsed * SLOTS).astype(int)[:, None] + np.arange(-reach, reach + 1), 0)
        bars, further = np.divmod(gap, slots.size[before])
        slot, beats = slots.later[before, further], bars * slots.length[before] + slots.span[before, further]
        rhythm = self.model.gaps[slots.position[before], np.minimum(gap, LONGEST_GAP)]
        rhythm += (gap >= LONGEST_GAP) * self.model.shares[slots.position[slot]]
        n = len(self._pitches)
        if n > 1:
            past = readings["slots"][:, -n:]
            hits = (past[:, None] == slot.astype(np.int8)[..., None]).astype(np.float32)
            left = (past[:, :-1] == before).astype(np.float32)
            moves = (hits[..., 1:] @ left[..., None])[..., 0]
            rhythm = np.log((HABIT * np.exp(rhythm) + moves) / (HABIT + left.sum(1, keepdims=True)))
            usual = (self._same.sum() + 0.5) / (n + 4)
            tune = np.log((TUNE + hits @ self._same.astype(np.float32) / usual) / (TUNE + hits.sum(2)))
            rhythm = rhythm + TUNE_WEIGHT / GAP_WEIGHT * tune
        timing = log_density((elapsed[:, None] - beats) * period[:, None], variance[:, None])
        score = readings["score"][:, None] + timing + GAP_WEIGHT * rhythm + scores[nearest_bin(period)[:, None], slot]
        kept = _best(score, 2 * BEAM)
        parent, beats = kept // gap.shape[1], beats.take(kept)
        moved = readings.take(parent)
        moved["score"], moved["slot"], moved["parent"], moved["step"] = score.take(kept), slot.take(kept), parent, MOVED
        moved["beat"] += beats
        moved["pulse"] = corrected(predicted(moved["pulse"], beats), time)
        return moved

    def _strayed(self, scores: Array) -> Array:
        strayed = self.readings[: BEAM // 4].copy()
        strayed["score"] += scores.mean(1)[nearest_bin(strayed["pulse"]["period"])] - STRAY
        strayed["parent"], strayed["step"] = np.arange(len(strayed)), STRAYED
        return strayed

    def _restarted(self, time: float, scores: Array) -> Array:
        """They count on from the best reading, by the whole beats that fit."""
        fresh, best = self._fresh(time, scores, FRESH), self.readings[0]
        elapsed = (time - best["pulse"]["time"]) / np.sqrt(best["pulse"]["period"] * fresh["pulse"]["period"])
        behind = best["beat"] - fresh["beat"]
        fresh["beat"] += np.maximum(np.rint(behind + elapsed), np.floor(behind + 1e-6) + 1)
        fresh["score"] += best["score"] - RESTART
        return fresh

    def _fresh(self, time: float, scores: Array, count: int) -> Array:
        kept = _best(scores, count)
        kept = kept[np.argsort(-scores.take(kept))]
        period, slot = np.divmod(kept, scores.shape[1])
        fresh = np.zeros(len(kept), READING)
        fresh["score"], fresh["slot"], fresh["beat"] = scores.take(kept), slot, self.slots.place[slot]
        fresh["slots"] = -1
        fresh["pulse"] = started(time, PERIODS[period], BIN / 2)
        return fresh


def _best(scores: Array, count: int) -> Array:
    """Flat indices, in no order."""
    near = np.flatnonzero(scores > scores.max() - BEAM_WIDTH)
    return near if len(near) <= count else near[np.argpartition(-scores.take(near), count)[:count]]
