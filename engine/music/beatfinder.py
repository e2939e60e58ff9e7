"""The beats and bars of a melody that was played without a click."""

from dataclasses import dataclass, replace

import numpy as np

from hcdmg.engine.music.barslots import Given
from hcdmg.engine.music.beatmodel import BeatModel
from hcdmg.engine.music.beattracker import BeatTracker
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.readings import BEGAN, STRAYED
from hcdmg.engine.music.smoothing import beat_times

CHUNK = 128  # notes that the network reads at once
STEP = np.dtype([("slot", "i2"), ("parent", "i2"), ("step", "u1"), ("beat", "f8"), ("period", "f4")])


@dataclass(frozen=True, eq=False)
class Beats:
    times: Array  # in seconds. Beyond both ends the pulse goes on.
    metre: Metre
    downbeats: tuple[int, ...] = ()  # beats from which whole bars are counted anew, as they are from beat 0

    def beat_at(self, seconds: Array | float) -> Array:
        return _along(seconds, self.times, np.arange(len(self.times)))

    def time_of(self, beats: Array) -> Array:
        return _along(beats, np.arange(len(self.times)), self.times)

    @property
    def tempos(self) -> Array:
        """Of each beat, in quarter notes a minute."""
        return np.asarray(60 * self.metre.beat / np.diff(self.times))


def _along(wanted: Array | float, known: Array, values: Array) -> Array:
    """As `np.interp`, but straight on beyond the ends."""
    left = (np.searchsorted(known, wanted, "right") - 1).clip(0, len(known) - 2)
    return np.asarray(values[left] + (wanted - known[left]) * (np.diff(values) / np.diff(known))[left])


class Trail:
    """How each reading of a tracker came about, so that the best one can be traced back."""

    def __init__(self, tracker: BeatTracker) -> None:
        self._tracker = tracker
        self._steps: list[Array] = []

    def add(self) -> None:
        """Call after each note."""
        readings = self._tracker.readings
        self._steps.append(step := np.empty(len(readings), STEP))
        for name in ("slot", "parent", "step", "beat"):
            step[name] = readings[name]
        step["period"] = readings["pulse"]["period"]

    def best(self) -> Array:
        """A row a note."""
        path, index = np.empty(len(self._steps), STEP), 0
        for note in reversed(range(len(path))):
            path[note] = self._steps[note][index]
            index = path["parent"][note]
        return path


def path_times(path: Array, times: Array) -> Array:
    """The time of each beat, from the bar line before the first note to past the last."""
    placed = path["step"] != STRAYED
    return beat_times(path["beat"][placed], times[placed], path["period"][placed], path["step"][placed] == BEGAN)


def find_beats(model: BeatModel, onsets: Array, given: Given) -> Beats:
    scores, memory = [], None
    for first in range(0, len(onsets), CHUNK):
        chunk, memory = model.scores(onsets[: first + CHUNK], first=first, memory=memory)
        scores += list(chunk)
    return _traced(model, onsets, scores, given)


def _traced(model: BeatModel, onsets: Array, scores: list[Array], given: Given) -> Beats:
    trail = Trail(tracker := BeatTracker(model, given))
    for (time, _, pitch, _), own in zip(onsets.tolist(), scores, strict=True):
        tracker.hear(time, pitch, own)
        trail.add()
    path = trail.best()
    notes_by_metre = np.bincount(tracker.slots.metre[path["slot"]])
    metre = given.metres[notes_by_metre.argmax()]
    if notes_by_metre.max() < len(path):  # a tune seldom changes its metre, so the others are misreadings
        return _traced(model, onsets, scores, replace(given, metres=(metre,)))
    restarts = path[1:][(path["step"][1:] == BEGAN) & (given.pickup is None)]
    downbeats = np.rint(restarts["beat"] - tracker.slots.place[restarts["slot"]]).astype(int)
    return Beats(path_times(path, onsets["time"]), metre, tuple(downbeats.tolist()))
