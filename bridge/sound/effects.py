"""The reverb and the limiter. Neither depends on how the sound is divided into blocks."""

import numpy as np

from hcdmg.bridge.sound.waveform import NEPERS_A_DB, RATE
from hcdmg.engine.music.notes import Array

LONGEST_BLOCK = 1024  # frames
REVERB_TIME = 1.3  # seconds to fall by 60 dB
# Primes, in frames. None is shorter than a block, so a whole block is read before any of it is fed back.
DELAYS = np.array([1031, 1123, 1237, 1361, 1487, 1613, 1777, 1931, 2111, 2297, 2503, 2729, 2971, 3229, 3517, 3833])
DAMPING = 0.3  # the share of the frame before, which dulls each echo
HISTORY = 16 * LONGEST_BLOCK

CEILING = 0.89  # -1 dB
LOOK_AHEAD = 72  # frames
RECOVERY = 40 * NEPERS_A_DB / RATE  # 40 dB a second


class Reverb:
    """A feedback delay network."""

    def __init__(self) -> None:
        pair = np.array([[1, 1], [1, -1]])
        hadamard = np.kron(np.kron(pair, pair), np.kron(pair, pair)) / 4
        feedback = hadamard * 10 ** (-3 * DELAYS / (REVERB_TIME * RATE))
        self._matrix = np.vstack([feedback, hadamard[[5, 10]]]).astype(np.float32)  # the lines, then left and right
        self._lines = np.zeros((len(DELAYS), HISTORY), np.float32)
        self._kept = self._now = int(DELAYS.max()) + 1
        self._taps = list(zip(self._lines, DELAYS.tolist(), strict=True))

    def process(self, sent: Array) -> Array:
        """From one channel to two."""
        if self._now + len(sent) > HISTORY:
            self._lines[:, : self._kept] = self._lines[:, self._now - self._kept : self._now]
            self._now = self._kept
        now = self._now
        self._now = end = now + len(sent)
        echoes = np.concatenate([line[now - delay - 1 : end - delay] for line, delay in self._taps])
        echoes[1:] += DAMPING * (echoes[:-1] - echoes[1:])
        mixed: Array = self._matrix.dot(echoes.reshape(len(DELAYS), -1)[:, 1:])
        self._lines[:, now:end] = mixed[:-2] + sent / 2
        return mixed[-2:]


class Limiter:
    """Turns the level down just before a peak, and slowly up again. It delays the sound by LOOK_AHEAD."""

    def __init__(self) -> None:
        self._waiting = np.zeros((2, LOOK_AHEAD), np.float32)
        self._reductions = np.zeros(LOOK_AHEAD)  # nepers

    def process(self, stereo: Array) -> Array:
        frames = stereo.shape[1]
        delayed = np.concatenate([self._waiting, stereo], 1)
        self._waiting, peaks = delayed[:, frames:], np.abs(stereo)
        if peaks.max() <= CEILING and not self._reductions.any():
            return delayed[:, :frames]
        needed = np.log(np.maximum(peaks.max(0) / CEILING, 1))
        recovered = RECOVERY * np.arange(1, frames + 1)
        lasting = np.maximum(np.maximum.accumulate(needed + recovered), self._reductions[-1]) - recovered
        reductions = np.concatenate([self._reductions, lasting])
        self._reductions = reductions[frames:]
        sums = np.cumsum(reductions)
        gains = np.exp((sums[:frames] - sums[LOOK_AHEAD:]) / LOOK_AHEAD)
        return np.asarray(delayed[:, :frames] * gains, np.float32)
