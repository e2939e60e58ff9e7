"""The song's own melody, played for the speakers when no DAW does."""

import math
from collections.abc import Callable

from hcdmg.bridge.playing.player import Player
from hcdmg.bridge.playing.segments import Segment
from hcdmg.bridge.playing.session import Session
from hcdmg.engine.music.notes import make_notes, shifted, starting_in, sustained
from hcdmg.engine.music.ornaments import PLAYABLE
from hcdmg.engine.song.stretch import LONGEST_NOTE

YIELDS_FOR = 8  # quarter notes after a note of the user's, who is then playing the melody


class Guide:
    def __init__(self, session: Session, send: Callable[[int, int], None]) -> None:
        """`send` takes pitch and velocity."""
        self._session, self.is_on = session, True
        self._player = Player(lambda _, pitch, velocity: send(pitch, velocity), lambda _: None)
        self._segment: Segment | None = None

    def advance(self) -> float:
        """Call after the session has advanced. Returns the time at which there is more to do."""
        session, transport, segment = self._session, self._session.transport, self._session.conductor.segment
        user_plays = transport.quarters(session.time - session.last_note_time) < YIELDS_FOR
        now = transport.elapsed(session.time) + transport.quarters(session.setup.latency)
        if not (segment and self.is_on and session.keeps_own_time) or user_plays or session.player.soloed:
            self.hush()
            return math.inf
        if segment is not self._segment:
            self._queue(segment, now)
        self._player.advance(now)
        return session.time + (self._player.next_due - now) / transport.rate + 1e-7

    def _queue(self, segment: Segment, now: float) -> None:
        start, end = segment.place - LONGEST_NOTE, segment.place + segment.length
        melody = starting_in(self._session.song.now.melody, start, end)
        notes = shifted(sustained(melody[melody["pitch"] >= PLAYABLE.start]), -segment.offset)
        seamless, self._segment = segment.seamless and self._segment is not None, segment
        parts = [make_notes(), notes]  # a player's first part is its drums
        self._player.queue(segment.elapsed, segment.elapsed + segment.length, parts, now, seamless, not seamless)

    def hush(self) -> None:
        if self._segment:
            self._segment = None
            self._player.hush(math.inf)
