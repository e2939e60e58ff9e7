"""What the user hears without a DAW: the speakers, the song's melody on them, and chords on trial."""

import threading
from collections.abc import Callable
from time import perf_counter

from hcdmg.bridge.control.commands import Action, Command
from hcdmg.bridge.playing.audition import Audition
from hcdmg.bridge.playing.guide import Guide
from hcdmg.bridge.playing.session import Session
from hcdmg.bridge.sound.speakers import Speakers
from hcdmg.bridge.sound.stream import PART_ON
from hcdmg.engine.music.channels import ALL_NOTES_OFF, ALL_SOUND_OFF, SUSTAIN
from hcdmg.engine.song.notes import melody_program
from hcdmg.engine.song.version import MELODY
from hcdmg.presets import PARTS, ControlError

CHANNEL_OF = {part: channel for channel, part in PART_ON.items()}
MELODY_CHANNEL, CHANNELS = CHANNEL_OF[MELODY], [CHANNEL_OF[part] for part in PARTS]
JUST_AFTER = 0.05  # seconds


class Monitoring:
    def __init__(self, session: Session, report: Callable[[str], None]) -> None:
        self._session, self._report = session, report
        self.speakers: Speakers | None = None
        self._is_chosen = False  # the user has switched the speakers, one way or the other
        self._programs: dict[int, int] = {}  # by channel
        session.on_note = self._played
        self.guide = Guide(session, self._melody)
        self._audition = Audition(session.output.note, self._melody)
        self.actions: dict[str, Action] = {"sound": self._choose, "guide": self._set_guide, "audition": self._try_chord}

    @property
    def state(self) -> str:
        if not self.speakers:
            return "off"
        return "failed" if self.speakers.failure else "on" if self.speakers.ready else "starting"

    def offer(self) -> None:
        """Someone wants to hear the band. Beside a DAW, or against the user's choice, the speakers stay off."""
        if not self._is_chosen and not self.speakers and not self._session.transport.has_master:
            self._switch(True)

    def _choose(self, command: Command) -> None:
        self._is_chosen = True
        self._switch(*command.values)

    def _switch(self, on: bool) -> None:
        if self.speakers and (not on or self.speakers.failure):
            self.close(wait=False)
        if on and not self.speakers:
            self.speakers = Speakers(self._report)
            for channel, program in self._programs.items():
                self.speakers.program(channel, program)

    def _set_guide(self, command: Command) -> None:
        (self.guide.is_on,) = command.values

    def _try_chord(self, command: Command) -> None:
        (bar, text), session = command.values, self._session
        if session.transport.rolling:
            raise ControlError("stop the band to hear a chord by itself")
        self._audition.play(perf_counter(), session.song.now, bar - 1, text, session.tempo)

    def advance(self, time: float) -> float:
        """Call after the session has advanced. Returns the time at which there is more to do."""
        if self._session.transport.has_master and self.speakers and not self._is_chosen:
            self._switch(False)
        if self._session.transport.rolling:
            self._audition.hush()
            return self.guide.advance()
        self.guide.hush()
        return self._audition.advance(time)

    def note(self, part: int, pitch: int, velocity: int) -> None:
        if self.speakers:
            self.speakers.note(perf_counter(), CHANNELS[part], pitch, velocity)

    def _played(self, time: float, lane: str | None, pitch: int, velocity: int) -> None:
        """A note of the user's, in the melody unless it has a lane of its own."""
        if self.speakers:
            self.speakers.note(time, self._channel_of(lane), pitch, velocity)

    def control_change(self, time: float, channel: int, number: int, value: int) -> None:
        """Some DAWs end all notes just after a loop's first, which must go on sounding."""
        ends_notes = number in (ALL_SOUND_OFF, ALL_NOTES_OFF) and time - self._session.last_note_time > JUST_AFTER
        if self.speakers and (number == SUSTAIN or ends_notes):
            self.speakers.control_change(time, self._channel_for_input(channel), number, value)

    def bend(self, time: float, channel: int, amount: int) -> None:
        if self.speakers:
            self.speakers.bend(time, self._channel_for_input(channel), amount)

    def _melody(self, pitch: int, velocity: int) -> None:
        self._played(perf_counter(), None, pitch, velocity)

    def _channel_for_input(self, channel: int) -> int:
        return self._channel_of(self._session.listener.lane_of_channel.get(channel))

    def _channel_of(self, lane: str | None) -> int:
        if lane:
            return CHANNEL_OF.get(lane, CHANNEL_OF["chords"])  # played chords have no part
        self._set_program(MELODY_CHANNEL, melody_program(self._session.song.now))
        return MELODY_CHANNEL

    def program(self, part: int, program: int) -> None:
        self._set_program(CHANNELS[part], program)

    def _set_program(self, channel: int, program: int) -> None:
        if self.speakers and self._programs.get(channel) != program:
            self.speakers.program(channel, program)
        self._programs[channel] = program

    def all_notes_off(self) -> None:
        self.guide.hush()
        self._audition.hush()
        if self.speakers:
            self.speakers.all_notes_off()

    def close(self, wait: bool = True) -> None:
        """The last notes ring for a moment, which the band must not wait for."""
        self.all_notes_off()
        speakers, self.speakers = self.speakers, None
        if speakers:
            closing = threading.Thread(target=speakers.close)
            closing.start()
            closing.join(None if wait else 0)
