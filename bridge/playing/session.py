"""The band: transport, listener, conductor and player joined up. It is handed the time, and does no I/O."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from hcdmg.bridge.clock.position import SongPosition
from hcdmg.bridge.clock.timeline import PATIENCE, Halt
from hcdmg.bridge.clock.transport import Transport
from hcdmg.bridge.planning.arranging import Arranging
from hcdmg.bridge.planning.jobs import Submit
from hcdmg.bridge.playing.conductor import Conductor, Mode
from hcdmg.bridge.playing.following import Event, Following
from hcdmg.bridge.playing.listener import Listener
from hcdmg.bridge.playing.pickups import downbeat_from, first_downbeat, full_metre
from hcdmg.bridge.playing.player import Note, Player
from hcdmg.bridge.playing.take import Recorder, Take
from hcdmg.engine.music.band import KIT, PARTS
from hcdmg.engine.music.beatmodel import BeatModel
from hcdmg.engine.music.channels import ALL_NOTES_OFF, ALL_SOUND_OFF, SUSTAIN
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.notes import EARLY
from hcdmg.engine.music.ornaments import PLAYABLE
from hcdmg.engine.music.piece import DEFAULT_TEMPO, LONGEST_PIECE
from hcdmg.engine.runtime.beatfile import read_beat_model
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import PLAYED_CHORDS
from hcdmg.presets import ControlError, Library
from hcdmg.presets.controls import MOST_BARS

IDLE = 0.1  # seconds between looks when nothing is due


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
    follow: bool = False
    pickup: float | None = None  # beats from a first note that starts the band to its downbeat
    metres: tuple[Metre, ...] = ()  # for the follower to choose among; with none, the song's stands
    beat_model: BeatModel | None = None  # in place of the default model's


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
        self.following: Following | None = None
        if setup.follow:
            model = setup.beat_model or read_beat_model()
            self.following = Following(song, self.transport, model, setup.pickup, setup.metres)
        self.time = 0.0
        self.last_note_time = -math.inf
        self.on_note: Callable[[float, str | None, int, int], None] = lambda *_: None  # the user's, with its lane
        self._started_itself: float | None = None  # when, if notes or taps started the band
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
    def is_listening(self) -> bool:
        """For the player's pulse, and has yet to come in."""
        return bool(self.following and self.following.clock.is_listening)

    @property
    def keeps_own_time(self) -> bool:
        """No other program leads."""
        return self.transport.own.leads or bool(self.following and self.following.clock.leads)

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
        self.time = max(time, self.time)
        self.on_note(time, self._lanes.get(channel), pitch, velocity)
        self._follow_transport()
        if velocity:
            self._start_on_note(time, pitch)
        if self.following and channel not in self._lanes:
            self.following.melody_note(time, pitch, velocity)
        self._hear(time, partial(self._key_moved, time, channel, pitch, velocity))
        if self._lanes.get(channel, PARTS[0]) != PARTS[0]:  # a release too, since one chord is often held into the next
            self.conductor.chord_played()

    def _hear(self, time: float, event: Event) -> None:
        if not (self.following and self.following.holds_back(time, event)):
            event(self.transport.elapsed(time))

    def _key_moved(self, time: float, channel: int, pitch: int, velocity: int, elapsed: float) -> None:
        if not velocity:
            self.listener.held.release(time, elapsed, channel, pitch)
        elif elapsed >= -EARLY:  # notes during a count-in are no melody
            self.listener.note_on(time, elapsed, channel, pitch, velocity)

    def _start_on_note(self, time: float, pitch: int) -> None:
        transport, setup, self.last_note_time = self.transport, self.setup, time
        for source in transport.sources if pitch in PLAYABLE else ():
            source.note_played(time)
        self._follow_transport()
        may_start = not (transport.rolling or transport.has_master or (setup.follow and not setup.count_in))
        if not (may_start and (tempo := transport.own.given_tempo) and pitch in PLAYABLE):
            return
        if setup.pickup and not setup.count_in:
            start, pickup = transport.own.start, setup.pickup * full_metre(self.song.now).beat
            transport.own.play(time, tempo, start + pickup - first_downbeat(self.song.now, start, pitch, pickup))
            self._follow_transport()
            self._join(transport.elapsed(time))
        else:
            self.play(time)
        self._started_itself = time

    def _join(self, elapsed: float) -> None:
        """The song has started some way in, and the band plays nothing of what is past."""
        self.conductor.halt()
        self.conductor.jump(elapsed, self.transport.place(elapsed), self._now)

    def _come_in(self, following: Following) -> None:
        played = following.come_in(self.time)
        self._set_cycle()
        self._follow_transport()
        for elapsed, event in played:
            self.listener.advance(elapsed, self._tempo_of_pass)
            event(elapsed)
        # A live band comes in only after a beat of silence, and an arranged one as soon as it is let.
        version, place = self.song.now, self.place
        wait = downbeat_from(version, place) - place if version.is_heard(version.grid.beat_at(place)) else 0
        self._join(self.transport.elapsed(self.time) + wait)
        self._started_itself = self.time

    def tap(self, time: float) -> None:
        if not self.following:
            self.transport.own.tap(time)
        elif self.following.tap(time, has_begun=self.listener.first_note is not None):
            self._started_itself = time

    def control_change(self, time: float, channel: int, number: int, value: int) -> None:
        self.transport.midi.position.control_change(channel, number)
        if number == SUSTAIN:
            self._hear(time, partial(self.listener.held.pedal, channel=channel, down=value >= 64))
        elif number in (ALL_SOUND_OFF, ALL_NOTES_OFF):
            self._hear(time, partial(self.listener.held.all_off, time, channel=channel))

    def play(self, time: float) -> None:
        version = self.song.now
        tempo = self.transport.own.given_tempo or version.tempo_at(self.transport.own.start)
        if self.transport.midi.leads:
            raise ControlError("the band is following MIDI clock; play and stop it from the DAW")
        if not tempo:
            raise ControlError("there is no tempo yet; send /hcdmg/tempo or /hcdmg/tap first")
        metre, self._started_itself = full_metre(version), None
        start = self.following.count_in if self.following else self.transport.own.play
        start(time, tempo, metre.quarters * self.setup.count_in)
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
        if self.following and self.following.is_ready(time):
            self._come_in(self.following)
        due = min(time + IDLE, self.following.clock.due if self.following else math.inf)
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
                if self.conductor.has_foreseen(event.elapsed, event.place):
                    self.player.advance(self._now)  # the downbeat must not wait while the pass is learned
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
        if self.keeps_own_time and self._is_over():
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
        version = self.song.now
        past_ending = version.ending is not None and self.bar > version.ending and not self.conductor.is_playing
        if (self.conductor.mode is Mode.ENDED or past_ending) and not self.player.sounding:
            return True
        if self._started_itself is None or self.setup.bars:
            return False
        silence = self.transport.quarters(self.time - max(self.last_note_time, self._started_itself))
        return silence > PATIENCE * version.metre_at(self.place).quarters

    def _played(self, note: Note) -> None:
        self.take.add(note.part + 1, note.start, note.end - note.start, note.pitch, note.velocity)

    def close(self, time: float) -> None:
        self.transport.halt(time)
        self._follow_transport()
