"""One zone of one note, from its strike until it has died away. Times are frames of the sampler's output."""

import math
from functools import lru_cache

import numpy as np

from hcdmg.bridge.sound.bank import Zone
from hcdmg.bridge.sound.waveform import CHUNK, NEPERS_A_DB, RATE, audible_frames, held, interpolated
from hcdmg.engine.music.notes import Array

VELOCITY_CURVE = 1.5  # General MIDI's 2 lets a loud band bury a gentle melody
RELEASE_DEPTH = 36  # dB; a release is bent so as to reach silence there, which frees its voice early
CUT_OFF_RATE = 3000.0  # dB a second: as fast as a note can end without a click
SLOWEST_RELEASE = 28.0
_NOTHING = np.zeros(0, np.float32)


@lru_cache(64)
def _fade(rate: float) -> Array:
    gains = np.exp(np.linspace(0, -NEPERS_A_DB * RELEASE_DEPTH, round(RATE * RELEASE_DEPTH / rate), dtype=np.float32))
    return np.asarray((gains - gains[-1]) / (1 - gains[-1]))


class Voice:
    def __init__(self, zone: Zone, key: int, velocity: int, start: int) -> None:
        self.zone, self.key, self.start = zone, key, start
        angle, gain = (zone.pan + 1) * math.pi / 4, zone.gain * (velocity / 127) ** VELOCITY_CURVE
        self.gains = gain * math.cos(angle), gain * math.sin(angle)
        self.is_key_down = True
        self.release_rate = 0.0  # dB a second; 0 until it is released
        self._fades: list[tuple[int, Array]] = []
        self._origin = float(start)  # where the held note would have begun; a bend moves it
        self._length, self._faded_at = audible_frames(zone, key), math.inf
        self.end = start + self._length
        self._ahead = _NOTHING  # a block is so short that working out each one apart would cost too much

    @property
    def is_cut_off(self) -> bool:
        return self.release_rate >= CUT_OFF_RATE

    def release(self, frame: int, rate: float | None = None) -> None:
        """A second release can only hasten the end."""
        rate = min(max(round(rate or self.zone.release_rate), SLOWEST_RELEASE), CUT_OFF_RATE)
        if rate > self.release_rate:
            self.release_rate, self._ahead = rate, _NOTHING
            self._fades.append((frame, _fade(rate)))
            self._faded_at = min(self._faded_at, frame + len(_fade(rate)))
            self.end = min(self.end, self._faded_at)

    def render(self, first: int, frames: int) -> Array:
        if len(self._ahead) < frames:
            start = round(max(first, self.start) - self._origin)
            waiting = max(self.start - first, 0)
            chunk_end = CHUNK * math.ceil((start + frames - waiting) / CHUNK)
            self._ahead = self._faded(held(self.zone, self.key, start, chunk_end), first, waiting)
        block, self._ahead = self._ahead[:frames], self._ahead[frames:]
        return block

    def render_bent(self, first: int, speeds: Array) -> Array:
        """`speeds` is the bend at each frame, as a ratio."""
        waiting = max(self.start - first, 0)
        reached = max(first + waiting - self._origin, 1) + np.cumsum(speeds[waiting:])
        positions = reached - speeds[waiting:]
        start = max(int(positions[0]) - 1, 0)
        sound = interpolated(held(self.zone, self.key, start, int(reached[-1]) + 3), positions - start)
        self._origin, self._ahead = first + len(speeds) - float(reached[-1]), _NOTHING
        self.end = min(self._origin + self._length, self._faded_at)
        return self._faded(sound, first, waiting)

    def _faded(self, sound: Array, first: int, waiting: int) -> Array:
        """From the frame `first` on, of which the note has not begun for `waiting`."""
        if waiting or self._fades:
            sound = np.concatenate([np.zeros(waiting, np.float32), sound])
        for released_at, fade in self._fades:
            fading = sound[max(released_at - first, 0) :]
            gains = fade[max(first - released_at, 0) :][: len(fading)]
            fading[: len(gains)] *= gains
            fading[len(gains) :] = 0
        return sound
