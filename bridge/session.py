"""The band: transport, listener, conductor and player joined up. It is handed the time, and does no I/O."""

import math
from dataclasses import dataclass
from typing import Protocol

from hcdmg.bridge.arranging import Arranging
from hcdmg.bridge.conductor import Conductor, Submit
from hcdmg.bridge.listener import Listener
from hcdmg.bridge.player import Note, Player
from hcdmg.bridge.position import SongPosition
from hcdmg.bridge.song import Song
from hcdmg.bridge.take import Recorder, Take
from hcdmg.bridge.transport import Halt, Transport
from hcdmg.engine.music.band import KIT, PARTS
from hcdmg.engine.music.channels import ALL_NOTES_OFF, ALL_SOUND_OFF, SUSTAIN
from hcdmg.engine.music.notes import EARLY
from hcdmg.engine.music.ornaments import PLAYABLE
from hcdmg.engine.music.piece import DEFAULT_TEMPO, LONGEST_PIECE
from hcdmg.presets import ControlError, Library
from hcdmg.presets.controls import MOST_BARS

IDLE = 0.1  # seconds between looks when nothing is due
PATIENCE = 8  # bars without a note after which a band that started itself stops


class Output(Protocol):
    def note(self, part: int, pitch: int, velocity: int) -> None: ...

    def program(self, part: int, program: int) -> None: ...

    def all_notes_off(self) -> None: ...

    def report(self, message: str) -> None: ...


@dataclass(frozen=True)
class Setup:
    tempo: float | None = None
    bars: int | None = None
    count_in: bool = False
    latency: float = 0.0  # seconds
    chord_channel: int | None = None  # from 0
    position_counts_clocks: bool | None = None


class Session:
    def __init__(
        self, song: Song, setup: Setup, library: Library, submit: Submit, output: Output, recorder: Recorder
    ) -> None:
        self.setup, self.library, self.submit, self.output = setup, library, submit, output
        self.take = Take(recorder)
        self.transport = Transport(setup.tempo, SongPosition(setup.position_counts_clocks))
        self.listener = Listener(song, setup.chord_channel, self.take.add_melody)
        self.player = Player(output.note, self._played)
        self.conductor = Conductor(self.transport, self.listener, self.player, library, submit)
        self.arranging = Arranging(self.listener, submit, output.report, self.conductor.arranged_anew)
        self.time = 0.0
        self.last_note_time = -math.inf
        self._started_by_note = False
        self._programs: tuple[int, ...] | None = None
        self.replace_song(song)

    @property
    def song(self) -> Song:
        return self.listener.song

    @property
    def place(self) -> float:
        return self.transport.place(self.transport.elapsed(self.time))

    @property
    def _now(self) -> float:
        """Where the player is."""
        return self.transport.elapsed(self.time) + self.transport.quarters(self.setup.latency)

    def replace_song(self, song: Song) -> None:
        """The pass goes on, as a new one."""
        new_metre, elapsed = song.metre != self.song.metre, self.transport.elapsed(self.time)
        self.listener.change_song(song)
        self.song_changed()
        self.transport.cycle = min((self.setup.bars or MOST_BARS) * song.metre.quarters, LONGEST_PIECE)
        if self.transport.rolling:
            self.listener.begin_pass(elapsed, max(self.transport.place(elapsed), 0))
            if new_metre:
                self.conductor.halt()
                self.conductor.jump(elapsed, max(self.transport.place(elapsed), 0), self._now)

    def song_changed(self) -> None:
        """Mutes and levels act at once; the rest waits for the planner and the bar line."""
        self.listener.edits += 1
        self.player.set_levels(self.song.settings_at(self.song.bar_at(self.place)).levels, -math.inf)

    # What arrives

    def note(self, time: float, channel: int, pitch: int, velocity: int) -> None:
        self._follow_transport()
        if not velocity:
            self.listener.hands.release(time, self.transport.elapsed(time), channel, pitch)
        else:
            self._note_on(time, channel, pitch, velocity)
        if channel == self.setup.chord_channel:  # a release too, since one chord is often held into the next
            self.conductor.chord_played()

    def _note_on(self, time: float, channel: int, pitch: int, velocity: int) -> None:
        transport, self.last_note_time = self.transport, time
        if not transport.rolling and transport.given_tempo and not transport.has_master and pitch in PLAYABLE:
            self.play(time)
            self._started_by_note = True
        if (elapsed := transport.elapsed(time)) >= -EARLY:  # notes during a count-in are no melody
            self.listener.note_on(time, elapsed, channel, pitch, velocity)

    def control_change(self, time: float, channel: int, number: int, value: int) -> None:
        self.transport.position.control_change(channel, number)
        if number == SUSTAIN:
            self.listener.hands.pedal(self.transport.elapsed(time), channel, value >= 64)
        elif number in (ALL_SOUND_OFF, ALL_NOTES_OFF):
            self.listener.hands.all_off(time, self.transport.elapsed(time), channel)

    def play(self, time: float) -> None:
        tempo = self.transport.given_tempo or self.song.tempo
        if self.transport.source == "clock":
            raise ControlError("the band is following MIDI clock; play and stop it from the DAW")
        if not tempo:
            raise ControlError("there is no tempo yet; send /hcdmg/tempo or /hcdmg/tap first")
        metre = self.song.metre
        self.transport.play(time, tempo, metre.quarters * self.setup.count_in)
        self._started_by_note = False
        self.advance(time)
        for beat in range(metre.beats * self.setup.count_in):
            self.player.click(beat * metre.beat - metre.quarters, KIT["stick"][0], 80 if beat else 110)

    def panic(self) -> None:
        self.player.hush(self._now)
        self.output.all_notes_off()

    # What leaves

    def advance(self, time: float) -> float:
        """Do all that is due. Returns the time at which there is more to do."""
        self.time = time = max(time, self.time)
        transport = self.transport
        transport.poll(time)
        self._follow_transport()
        due = time + IDLE
        if not transport.rolling:
            self.listener.idle(time)
        elif transport.paused:
            due = time + IDLE / 10
        else:
            due = min(due, self._roll())
        self.arranging.advance(time, self.song.bar_at(self.place))
        return due

    def _follow_transport(self) -> None:
        events, self.transport.events = self.transport.events, []
        for event in events:
            tempo = self.transport.tempo or DEFAULT_TEMPO
            if isinstance(event, Halt):
                self.player.hush(event.elapsed)
                self.conductor.halt()
                self.listener.end_pass(event.elapsed, tempo, carry=False)
                self.take.finish()
                continue
            if event.starting:
                self.listener.idle(self.time)
                self.take.begin(self.song.metre, event.place % self.song.metre.quarters)
            else:
                self.listener.end_pass(event.elapsed, tempo, carry=True)
            self.listener.begin_pass(event.elapsed, event.place)
            self.conductor.jump(event.elapsed, event.place, self._now)

    def _roll(self) -> float:
        transport, listener, conductor = self.transport, self.listener, self.conductor
        elapsed, now, tempo = transport.elapsed(self.time), self._now, transport.tempo or DEFAULT_TEMPO
        self.player.advance(now)
        listener.advance(elapsed, tempo)
        conductor.advance(now, elapsed)
        if conductor.programs != self._programs:
            self._programs = self.take.programs = conductor.programs
            for part, program in zip(range(1, len(PARTS)), conductor.programs or (), strict=False):
                self.output.program(part, program)
        self.player.advance(now)
        self.take.advance(elapsed, tempo)
        abandoned = self._started_by_note and transport.source == "own" and not self.setup.bars
        abandoned &= transport.quarters(self.time - self.last_note_time) > PATIENCE * self.song.metre.quarters
        if abandoned or (conductor.ended and transport.source == "own" and not self.player.sounding):
            transport.halt(self.time)
            return self.time
        ahead = min(self.player.next_due, conductor.next_due()) - (now - elapsed)
        learning = min(listener.next_bar_line - EARLY, transport.cycle if transport.cycle > self.place else math.inf)
        # Past the latest clock the transport stands still, so the time may already have come.
        return max(transport.time_of(min(ahead, learning - listener.offset)) + 1e-7, self.time + 2e-4)

    def _played(self, note: Note) -> None:
        self.take.add(note.part + 1, note.start, note.end - note.start, note.pitch, note.velocity)

    def close(self, time: float) -> None:
        self.transport.halt(time)
        self._follow_transport()
