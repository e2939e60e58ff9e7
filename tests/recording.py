"""Hearing what the sampler plays. Sounds are mono, at the sampler's rate."""

import io
import time
import wave

import numpy as np

from hcdmg.bridge.sound.waveform import RATE
from hcdmg.engine.evaluation.speed_sound import JackRecorder

HARMONICS = np.arange(1, 7)


def read_wav(content):
    """As [frame, side], from -1 to 1."""
    with wave.open(io.BytesIO(content)) as sound:
        assert (sound.getnchannels(), sound.getsampwidth()) == (2, 2)
        return np.frombuffer(sound.readframes(sound.getnframes()), "<i2").reshape(-1, 2) / 2**15


def cut(sound, start, end):
    return sound[round(start * RATE) : round(end * RATE)]


def level(sound):
    """In dB of full scale."""
    return 10 * np.log10((sound**2).sum() / max(sound.size, 1) + 1e-12)


def strengths(sound, pitches):
    """How strongly each of these pitches sounds. What lies between its harmonics counts against it."""
    spectrum = np.abs(np.fft.rfft(sound * np.hanning(len(sound)), 2 * RATE))
    fundamental_bins = 2 * 440 * 2 ** ((np.array(pitches)[:, None] - 69) / 12)

    def at(multiples):
        return np.interp(fundamental_bins * multiples, np.arange(len(spectrum)), spectrum) @ HARMONICS**-0.5

    return at(HARMONICS) - at(HARMONICS - 0.5)


def pitch_of(sound, lowest=28, highest=96):
    """The MIDI pitch of a single note, or of the loudest between these, to a tenth of a semitone."""
    pitches = np.arange(10 * lowest, 10 * highest + 1) / 10
    return pitches[strengths(sound, pitches).argmax()]


class Recording(JackRecorder):
    """Open it once the speakers are ready. Times are of `perf_counter`, and hold even if the server falls behind."""

    def frame_at(self, moment):
        return int(np.searchsorted(np.maximum.accumulate(self.time_of(np.arange(len(self.sound)))), moment))

    def between(self, start, end):
        return self.sound[self.frame_at(start) : self.frame_at(end)]

    def record(self, seconds):
        """Waits for this much more sound, and returns it."""
        first, deadline = len(self.sound), time.monotonic() + seconds + 30
        while len(sound := self.sound[first:]) < seconds * RATE:
            assert time.monotonic() < deadline, "the JACK server has stalled"
            time.sleep(0.02)
        return sound
