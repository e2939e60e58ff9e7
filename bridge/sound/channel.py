"""One MIDI channel of the sampler: its instrument, its controllers, its voices and its place in the mix."""

import math
from typing import NamedTuple

import numpy as np

from hcdmg.bridge.sound.bank import KIT, instruments
from hcdmg.bridge.sound.voice import CUT_OFF_RATE, Voice
from hcdmg.bridge.sound.waveform import NEPERS_A_DB
from hcdmg.engine.music.channels import ALL_NOTES_OFF, ALL_SOUND_OFF, DATA_ENTRY, SUSTAIN
from hcdmg.engine.music.events import BEND, CONTROL, NOTE_ON, PROGRAM
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.score import Touch

VOLUME, PAN, EXPRESSION, RESET_CONTROLLERS = 7, 10, 11, 121
USUAL_VOLUME, CENTRE, NO_BEND = 100, 64, 8192
WIDEST_BEND = 24  # semitones
CHOKE_RATE = 1000.0  # dB a second
RESTRIKE_RATE = 40.0  # the least at which a note fades once its key is struck again


class Strip(NamedTuple):
    """A part's settings on the mixing desk."""

    level: float  # dB; the bank's instruments are equally loud
    pan: float  # from -1 to 1
    reverb: float
    program: int  # until it is told another


BASS, CHORDS, PAD = Touch().programs
MIX = {
    "melody": Strip(-0.5, 0, 0.22, 0),
    "drums": Strip(-5.5, 0, 0.08, KIT),
    "bass": Strip(-6.5, 0, 0.02, BASS),
    "chords": Strip(-11, -0.3, 0.2, CHORDS),
    "pad": Strip(-12, 0.3, 0.35, PAD),
}


class Channel:
    def __init__(self, strip: Strip) -> None:
        self.voices: list[Voice] = []
        self._strip, self._program = strip, strip.program
        # DATA_ENTRY stands for the range of the bend, which is the one parameter that is followed.
        self._controllers = {VOLUME: USUAL_VOLUME, PAN: CENTRE, EXPRESSION: 127, SUSTAIN: 0, DATA_ENTRY: 2}
        self._bend = NO_BEND
        self._mixed: list[Voice] = []  # those that `_gains` has a column for
        self._gains = np.zeros((2, 0), np.float32)
        self._sends, self._speed = self._last_sends, self._last_speed = self._wanted_sends(), 1.0

    def play(self, frame: int, kind: int, number: int, value: int) -> None:
        """A MIDI message, with a Note Off as a Note On of velocity 0."""
        if kind == NOTE_ON and value:
            self._strike(frame, number, value)
        elif kind == NOTE_ON:
            self._lift(frame, [voice for voice in self.voices if voice.key == number])
        elif kind == PROGRAM and self._program != KIT:
            self._program = value
        elif kind in (CONTROL, BEND):
            if kind == BEND:
                self._bend = value << 7 | number
            else:
                self._control(frame, number, value)
            semitones = (self._bend / NO_BEND - 1) * self._controllers[DATA_ENTRY]
            self._sends, self._speed = self._wanted_sends(), 2 ** (min(max(semitones, -WIDEST_BEND), WIDEST_BEND) / 12)
            if not self.voices:
                self._last_sends, self._last_speed = self._sends, self._speed

    def _strike(self, frame: int, key: int, velocity: int) -> None:
        zones = [zone for zone in instruments()[self._program] if zone.covers(key, velocity)]
        choked = {zone.choke_group for zone in zones} - {0}
        for voice in self.voices:
            if voice.zone.choke_group in choked:
                voice.release(frame, CHOKE_RATE)
            elif voice.key == key:
                voice.release(frame, max(voice.zone.release_rate, RESTRIKE_RATE))
        self.voices += [Voice(zone, key, velocity, frame) for zone in zones]

    def _lift(self, frame: int, lifted: list[Voice]) -> None:
        for voice in lifted:
            voice.is_key_down = False
            rings_on = self._program == KIT and not voice.zone.sample.loop_end
            if self._controllers[SUSTAIN] < CENTRE and not rings_on:
                voice.release(frame)

    def _control(self, frame: int, number: int, value: int) -> None:
        self._controllers[number] = value
        if number == RESET_CONTROLLERS:
            self._controllers |= {EXPRESSION: 127, SUSTAIN: 0}
            self._bend = NO_BEND
        if number == ALL_SOUND_OFF:
            for voice in self.voices:
                voice.release(frame, CUT_OFF_RATE)
        self._lift(frame, [voice for voice in self.voices if number >= ALL_NOTES_OFF or not voice.is_key_down])

    def _wanted_sends(self) -> Array:
        """From the voices' left and right to the mix's left, right and reverb."""
        controllers, strip = self._controllers, self._strip
        gain = (controllers[VOLUME] / USUAL_VOLUME * controllers[EXPRESSION] / 127) ** 2
        gain *= math.exp(strip.level * NEPERS_A_DB)
        angle = (min(max(strip.pan + controllers[PAN] / CENTRE - 1, -1), 1) + 1) * math.pi / 4
        left, right = math.sqrt(2) * math.cos(angle), math.sqrt(2) * math.sin(angle)
        return gain * np.array([[left, 0], [0, right], [strip.reverb, strip.reverb]], np.float32)

    def render(self, first: int, frames: int) -> Array:
        """Left, right and reverb. A controller that has moved glides there over the block, since a step would click."""
        if self._last_speed == self._speed == 1:
            rows = [voice.render(first, frames) for voice in self.voices]
        else:
            speeds = np.linspace(self._last_speed, self._speed, frames)
            rows = [voice.render_bent(first, speeds) for voice in self.voices]
        blocks = np.concatenate(rows).reshape(-1, frames)
        if self._mixed != self.voices:
            self._mixed, self._gains = self.voices[:], np.array([voice.gains for voice in self.voices], np.float32).T
        stereo = self._gains.dot(blocks)
        sound: Array = self._sends.dot(stereo)
        if self._last_sends is not self._sends:
            sound += (self._last_sends - self._sends) @ stereo * np.linspace(1, 0, frames, dtype=np.float32)
        self._last_sends, self._last_speed = self._sends, self._speed
        end = first + frames
        self.voices = [voice for voice in self.voices if voice.end > end]
        return sound
