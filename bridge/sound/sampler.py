"""From timed MIDI messages to stereo sound, a block at a time. The speakers and WAV files both use it."""

from collections.abc import Iterable, Sequence

import numpy as np

from hcdmg.bridge.sound.channel import MIX, Channel
from hcdmg.bridge.sound.effects import REVERB_TIME, Limiter, Reverb
from hcdmg.bridge.sound.voice import CUT_OFF_RATE
from hcdmg.bridge.sound.waveform import RATE
from hcdmg.engine.music.events import NOTE_ON
from hcdmg.engine.music.notes import Array

MOST_VOICES = 64
REVERB_TAIL = round(REVERB_TIME * RATE)

type Message = tuple[int, int, int, int, int]  # frame, channel, kind, number, value


class Sampler:
    def __init__(self, parts: Sequence[str]) -> None:
        """`parts` says what each channel plays. One that the mix does not know is taken for a melody."""
        self._channels = [Channel(MIX.get(part, MIX["melody"])) for part in parts]
        self._reverb, self._limiter = Reverb(), Limiter()
        self._silent_from = self.frame = 0

    @property
    def is_silent(self) -> bool:
        return self.frame >= self._silent_from

    def render(self, frames: int, messages: Iterable[Message]) -> Array:
        """The next block, as [frame, side]. `messages` are those due before its end, in order."""
        for due, index, kind, number, value in messages:
            frame = max(due, self.frame)
            self._channels[index].play(frame, kind, number, value)
            if kind == NOTE_ON and value:
                self._limit_voices(frame)
        if sounding := [channel for channel in self._channels if channel.voices]:
            self._silent_from = self.frame + frames + REVERB_TAIL
        mix = np.zeros((3, frames), np.float32)
        for channel in sounding:
            mix += channel.render(self.frame, frames)
        stereo = mix[:2] if self.is_silent else self._limiter.process(mix[:2] + self._reverb.process(mix[2]))
        self.frame += frames
        return stereo.T

    def _limit_voices(self, frame: int) -> None:
        """Released voices give way first, and the oldest first."""
        if sum(len(channel.voices) for channel in self._channels) <= MOST_VOICES:
            return
        voices = [(voice, channel) for channel in self._channels for voice in channel.voices if not voice.is_cut_off]
        voices.sort(key=lambda pair: (not pair[0].release_rate, pair[0].start))
        for voice, channel in voices[:-MOST_VOICES]:
            if voice.start >= self.frame:  # nothing of it has been heard
                channel.voices.remove(voice)
            else:
                voice.release(frame, CUT_OFF_RATE)
