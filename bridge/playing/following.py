"""Starting a band that keeps time with the player: from a count, or by listening until the bars are clear."""

import math
from collections.abc import Callable

from hcdmg.bridge.clock.follower import Follower
from hcdmg.bridge.clock.pulse import Pulse
from hcdmg.bridge.clock.transport import Transport
from hcdmg.bridge.playing.held_notes import MOST_WAITING
from hcdmg.bridge.playing.pickups import downbeat_from, first_downbeat, full_metre, known_entry
from hcdmg.engine.music.barslots import Given
from hcdmg.engine.music.beatfinder import Beats
from hcdmg.engine.music.beatmodel import BeatModel
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import EARLY
from hcdmg.engine.music.ornaments import PLAYABLE
from hcdmg.engine.song.song import Song

type Event = Callable[[float], None]  # something that was played, waiting for its `elapsed`
PAUSE = 4.0  # seconds without a melody after which what was heard is forgotten
FEWEST_TAPS = 3  # so a bar of two beats is counted twice


class Following:
    def __init__(
        self, song: Song, transport: Transport, model: BeatModel, pickup: float | None, metres: tuple[Metre, ...]
    ) -> None:
        """It chooses among `metres` for a song that is empty, unless the user has set one since."""
        self._song, self._transport, self._pickup, self._metres = song, transport, pickup, metres
        self.clock = Follower(transport, model)
        self.heard: Beats | None = None  # what it made of the notes before its latest entry
        self._unchosen_metre = full_metre(song.now)
        self._waiting: list[tuple[float, Event]] = []
        self._first, self._latest = (0.0, 0), -math.inf  # the time and pitch of one note, and the time of another

    @property
    def _may_listen(self) -> bool:
        return not self._transport.rolling and not self._transport.has_master

    def melody_note(self, time: float, pitch: int, velocity: int) -> None:
        if pitch not in PLAYABLE:
            return
        if velocity and self._may_listen and not self.clock.is_listening:
            self.clock.listen(self._given(pitch))
            self._waiting, self._first = [], (time, pitch)
        self.clock.note(time, pitch, velocity)
        self._latest = time

    def _given(self, pitch: int) -> Given:
        version, own = self._song.now, self._transport.own
        metre, pickup = full_metre(version), self._pickup
        if pickup is None and (entry := known_entry(version, own.start, pitch)) is not None:
            pickup = (downbeat_from(version, entry) - entry) / metre.beat
        is_open = self._metres and not version.bars and metre == self._unchosen_metre
        return Given(self._metres if is_open else (metre,), pickup, own.given_tempo)

    def holds_back(self, time: float, event: Event) -> bool:
        """While the band listens, nobody knows where in the song anything is."""
        if len(self._waiting) >= MOST_WAITING:  # a flood, which is no melody
            self.clock.forget()
            self._waiting = []
        if self.clock.is_listening:
            self._waiting.append((time, event))
        return self.clock.is_listening

    def is_ready(self, time: float) -> bool:
        """Whether it is time to come in."""
        if self.clock.is_listening and not (self._may_listen and (self.clock.entry or time - self._latest < PAUSE)):
            self.clock.forget()
        return self.clock.is_listening and time >= self.clock.due

    def come_in(self, time: float) -> list[tuple[float, Event]]:
        """Starts the transport, some bars into the song. Returns what was played in those, each with its `elapsed`."""
        self.heard = beats = self.clock.heard()
        metre, start, (first_time, first_pitch) = beats.metre, self._transport.own.start, self._first
        if metre != full_metre(self._song.now):
            self._song.set_metre(metre)
            self._unchosen_metre = metre

        def before(when: float) -> float:
            """Quarter notes to the entry."""
            return (len(beats.times) - 1 - float(beats.beat_at(when))) * metre.beat

        whole_bars = (before(first_time) + EARLY) // metre.quarters * metre.quarters
        downbeat = first_downbeat(self._song.now, start, first_pitch, max(before(first_time) - whole_bars, 0))
        self.clock.come_in(time, start, entry := downbeat - start + whole_bars)
        waiting, self._waiting = self._waiting, []
        return [(max(entry - before(when), 0), event) for when, event in waiting]

    def count_in(self, time: float, tempo: float, quarters: float) -> None:
        """The song starts so many quarter notes from now."""
        version, start = self._song.now, self._transport.own.start
        metre, downbeat = full_metre(version), downbeat_from(version, start) - start
        pulse = Pulse(time, -(quarters + downbeat) / metre.beat, 60 * metre.beat / tempo)
        self.clock.count_in(time, metre, pulse, start, downbeat)

    def tap(self, time: float, has_begun: bool) -> bool:
        """Whether it ends a bar that counts the band in. Once the melody `has_begun`, taps correct the pulse."""
        own, metre = self._transport.own, full_metre(self._song.now)
        before = own.tap_count
        own.tap(time, metre.beat)
        if (taps := own.tap_count) == before or taps < FEWEST_TAPS or not own.given_tempo:
            return False
        if self.clock.leads and has_begun:
            self.clock.tapped(time, 60 * metre.beat / own.given_tempo)
        elif (self.clock.leads or self._may_listen) and not taps % metre.beats:
            self.count_in(time, own.given_tempo, metre.beat)
            return True
        return False
