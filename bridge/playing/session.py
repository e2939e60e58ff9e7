"""The band: transport, listener, conductor and player joined up. It is handed the time, and does no I/O."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from hcdmg.bridge.clock.position import SongPosition
from hcdmg.bridge.clock.timeline import Halt
from hcdmg.bridge.clock.transport import Transport
from hcdmg.bridge.planning.arranging import Arranging
from hcdmg.bridge.planning.jobs import Submit
from hcdmg.bridge.playing.conductor import Conductor, Mode
from hcdmg.bridge.playing.listener import Listener
from hcdmg.bridge.playing.player import Note, Player
from hcdmg.bridge.playing.take import Recorder, Take
from hcdmg.engine.music.band import KIT, PARTS
from hcdmg.engine.music.channels import ALL_NOTES_OFF, ALL_SOUND_OFF, SUSTAIN
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import EARLY
from hcdmg.engine.music.ornaments import PLAYABLE
from hcdmg.engine.music.piece import DEFAULT_TEMPO, LONGEST_PIECE
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import PLAYED_CHORDS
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
    kept: Mapping[str, int] = field(default_factory=dict)  # the channel, from 0, of each part that the user plays


class Session:
    def __init__(
        self, song: Song, setup: Setup, library: Library, submit: Submit, output: Output, recorder: Recorder
    ) -> None:
        self.song, self.setup, self.library, self.submit, self.output = song, setup, library, submit, output
        self.take = Take(recorder)
        self.transport = Transport(setup.tempo, SongPosition(setup.position_counts_clocks))
        self._lanes = {} if setup.chord_channel is None else {setup.chord_channel: PLAYED_CHORDS}
        self._lanes |= {channel: part for part, channel in setup.kept.items()}
        self.listener = Listener(song, self._lanes, self.take.add_own)
        self.player = Player(output.note, self._played)
        self.conductor = Conductor(song, self.transport, self.listener, self.player, library, submit, output.report)
        self.arranging = Arranging(song, submit, output.report, self.conductor.arranged_anew)
        self.time = 0.0
        self.last_note_time = -math.inf
        self.on_note: Callable[[float, str | None, int, int], None] = lambda *_: None  # the user's, with its lane
        self._started_by_note = False
        self._programs: tuple[int, ...] = ()
        self._set_cycle()

    @property
    def place(self) -> float:
        return self.transport.place(self.transport.elapsed(self.time))

    @property
    def bar(self) -> int:
        return self.song.now.grid.bar_at(self.place)

    @property
    def tempo(self) -> float:
        return self.transport.tempo or self.song.now.tempo_at(self.place) or DEFAULT_TEMPO

    @property
    def _now(self) -> float:
        """Where the player is."""
        return self.transport.elapsed(self.time) + self.transport.quarters(self.setup.latency)

    # Changes of the song that the pass must know of

    def levels_changed(self) -> None:
        """Mutes and levels act at once; the rest waits for the planner and the bar line."""
        self.player.set_levels(self.song.settings_at(self.bar).levels, -math.inf)

    def keep(self, part: str, channel: int | None) -> None:
        """The user plays this part on that channel. With None, the band plays it again."""
        if channel is not None and self._lanes.get(channel, part) != part:
            raise ControlError(f"channel {channel + 1} carries the {self._lanes[channel]} already")
        for own in [own for own, lane in self._lanes.items() if lane == part]:
            del self._lanes[own]
        if channel is None:
            self.song.release(part)
        else:
            self._lanes[channel] = part

    def go_on(self, grid_before: Grid, keep_pass: bool) -> None:
        """The song has other notes or bars. Unless it is kept, the pass goes on as a new one."""
        self.levels_changed()
        self._set_cycle()
        if not self.transport.rolling:
            return
        elapsed, place = self.transport.elapsed(self.time), max(self.place, 0)
        if keep_pass:
            self.listener.learn_anew()
        else:
            self.listener.begin_pass(elapsed, place)
        if self.song.now.grid is not grid_before:
            self.conductor.halt()
            self.conductor.jump(elapsed, place, self._now)

    def _set_cycle(self) -> None:
        self.transport.cycle = min(self.song.now.grid.bar_start(self.setup.bars or MOST_BARS), LONGEST_PIECE)

    # What arrives

    def note(self, time: float, channel: int, pitch: int, velocity: int) -> None:
        self.on_note(time, self._lanes.get(channel), pitch, velocity)
        self._follow_transport()
        if not velocity:
            self.listener.held.release(time, self.transport.elapsed(time), channel, pitch)
        else:
            self._note_on(time, channel, pitch, velocity)
        if self._lanes.get(channel, PARTS[0]) != PARTS[0]:  # a release too, since one chord is often held into the next
            self.conductor.chord_played()

    def _note_on(self, time: float, channel: int, pitch: int, velocity: int) -> None:
        transport, self.last_note_time = self.transport, time
        for source in transport.sources if pitch in PLAYABLE else ():
            source.note_played(time)
        self._follow_transport()
        if not transport.rolling and transport.own.given_tempo and not transport.has_master and pitch in PLAYABLE:
            self.play(time)
            self._started_by_note = True
        if (elapsed := transport.elapsed(time)) >= -EARLY:  # notes during a count-in are no melody
            self.listener.note_on(time, elapsed, channel, pitch, velocity)

    def control_change(self, time: float, channel: int, number: int, value: int) -> None:
        self.transport.midi.position.control_change(channel, number)
        if number == SUSTAIN:
            self.listener.held.pedal(self.transport.elapsed(time), channel, value >= 64)
        elif number in (ALL_SOUND_OFF, ALL_NOTES_OFF):
            self.listener.held.all_off(time, self.transport.elapsed(time), channel)

    def play(self, time: float) -> None:
        version = self.song.now
        tempo = self.transport.own.given_tempo or version.tempo_at(self.transport.own.start)
        if self.transport.midi.leads:
            raise ControlError("the band is following MIDI clock; play and stop it from the DAW")
        if not tempo:
            raise ControlError("there is no tempo yet; send /hcdmg/tempo or /hcdmg/tap first")
        metre = max(version.metre_at(0), version.metre_at(version.grid.bar_start(1)), key=lambda own: own.quarters)
        self.transport.own.play(time, tempo, metre.quarters * self.setup.count_in)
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
        self.transport.poll(time)
        self._follow_transport()
        due = time + IDLE
        if not (source := self.transport.source):
            self.listener.idle(time)
        elif source.paused:
            due = time + IDLE / 10
        else:
            due = min(due, self._roll())
        self.arranging.advance(time, self.bar)
        return due

    def _follow_transport(self) -> None:
        events, self.transport.events = self.transport.events, []
        for event in events:
            if isinstance(event, Halt):
                self.player.hush(event.elapsed)
                self.conductor.halt()
                self.listener.end_pass(event.elapsed, self._tempo_of_pass, carry=False)
                self.take.finish()
                continue
            if event.starting:
                version = self.song.now
                self.listener.idle(self.time)
                into_bar = event.place - version.grid.bar_start(version.grid.bar_at(event.place))
                self.take.begin(version.metre_at(event.place), into_bar)
            else:
                self.listener.end_pass(event.elapsed, self._tempo_of_pass, carry=True)
            self.listener.begin_pass(event.elapsed, event.place)
            self.conductor.jump(event.elapsed, event.place, self._now)

    @property
    def _tempo_of_pass(self) -> float:
        """Also once it has stopped."""
        return 60 * self.transport.rate

    def _roll(self) -> float:
        transport, listener, conductor = self.transport, self.listener, self.conductor
        self._follow_tempo_map()
        elapsed, now = transport.elapsed(self.time), self._now
        self.player.advance(now)
        listener.advance(elapsed, self._tempo_of_pass)
        conductor.advance(now, elapsed)
        self._pass_on_changes()
        self.player.advance(now)
        self.take.advance(elapsed, self._tempo_of_pass)
        if transport.own.leads and self._is_over():
            transport.halt(self.time)
            return self.time
        ahead = min(self.player.next_due, conductor.next_due()) - (now - elapsed)
        learning = min(listener.next_bar_line - EARLY, transport.cycle if transport.cycle > self.place else math.inf)
        # Past the latest clock the transport stands still, so the time may already have come.
        return max(transport.time_of(min(ahead, learning - listener.offset)) + 1e-7, self.time + 2e-4)

    def _follow_tempo_map(self) -> None:
        own, version = self.transport.own, self.song.now
        if own.leads and not own.given_tempo and len(version.sheet.tempos) > 1:
            own.run_at(self.time, version.tempo_at(self.place) or DEFAULT_TEMPO)

    def _pass_on_changes(self) -> None:
        """Of metre and of instruments, which come with the segment that the player has been given."""
        segment, programs = self.conductor.segment, self.conductor.programs
        if not segment:
            return
        self.take.set_metre(segment.elapsed, self.song.now.metre_at(segment.place))
        if programs:
            self.take.set_programs(segment.elapsed, programs)
            for part, program in enumerate(programs if programs != self._programs else (), 1):
                self.output.program(part, program)
            self._programs = programs

    def _is_over(self) -> bool:
        """On its own clock the band stops after its ending, and when the player who started it has left."""
        version, silence = self.song.now, self.transport.quarters(self.time - self.last_note_time)
        past_ending = version.ending is not None and self.bar > version.ending and not self.conductor.is_playing
        if (self.conductor.mode is Mode.ENDED or past_ending) and not self.player.sounding:
            return True
        waited = silence > PATIENCE * version.metre_at(self.place).quarters
        return self._started_by_note and not self.setup.bars and waited

    def _played(self, note: Note) -> None:
        self.take.add(note.part + 1, note.start, note.end - note.start, note.pitch, note.velocity)

    def close(self, time: float) -> None:
        self.transport.halt(time)
        self._follow_transport()
