"""Deciding, beat by beat, what the player plays: the song's arrangement where the melody is known, else a live one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hcdmg.bridge.jobs import Answer, Arrange, Follow, Job, Plan, Stretch
from hcdmg.bridge.listener import Listener
from hcdmg.bridge.player import Player
from hcdmg.bridge.song import Song
from hcdmg.bridge.songfile import touch_of
from hcdmg.bridge.transport import SAME, Transport
from hcdmg.engine.music.band import HARMONY, copy_parts, silence
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.melody import encode_melody
from hcdmg.engine.music.notes import EARLY, Array, shifted
from hcdmg.engine.music.ornaments import principal_notes
from hcdmg.engine.music.outline import ENDING, FILL, regular_outline
from hcdmg.engine.music.piece import DEFAULT_TEMPO
from hcdmg.engine.music.score import EARLIEST, band_notes
from hcdmg.engine.music.symbols import copy_symbols, symbols_of
from hcdmg.presets import Library, Settings

Submit = Callable[[Job, Callable[[Answer], None]], None]
LIVE_LEAD = 0.020  # seconds before its beat at which a live chord is settled
BEHIND, AHEAD = 16, 2  # bars that are kept around the one being played


@dataclass(frozen=True)
class Segment:
    """A beat, or what a jump or a loop leaves of one."""

    elapsed: float
    place: float
    length: float
    seamless: bool  # it follows on from the one before

    @property
    def offset(self) -> float:
        return self.place - self.elapsed


@dataclass(eq=False)
class Gesture:
    """A fill or an ending. It is played once, over the arrangement, and is no part of the song."""

    cue: int
    bar: int
    plan: Plan | None = None
    begun: bool = False


class Conductor:
    def __init__(
        self, transport: Transport, listener: Listener, player: Player, library: Library, submit: Submit
    ) -> None:
        self.transport, self.listener, self.player = transport, listener, player
        self.library, self.submit = library, submit
        self.segment: Segment | None = None  # the latest that the player was given
        self.mode = "silent"  # or "arranged", or "live"
        self.programs: tuple[int, ...] | None = None
        self.gesture: Gesture | None = None
        self.ended = False
        self.now = 0.0
        self._first_bar, self._rows = 0, silence(0)
        self._settings = Settings()  # as they were on the downbeat
        self._undecided = self._drafted = self._asking = False
        self._mode_before = self.mode
        self._wrap_expected: Segment | None = None
        self._loop_expected = (0.0, 0.0)

    @property
    def song(self) -> Song:
        return self.listener.song

    def chords_ahead(self, place: float) -> Array:
        return symbols_of(self._rows[max(self._row(place), 0) :])

    def _row(self, place: float) -> int:
        return self.song.beat_at(place) - self._first_bar * self.song.metre.beats

    # Moving on

    def jump(self, elapsed: float, place: float, now: float) -> None:
        expected, self._wrap_expected, self.now = self._wrap_expected, None, now
        if self.segment and expected and abs(expected.offset - (place - elapsed)) < SAME:
            return
        self.player.hush(now)
        self._begin(self._segment(elapsed, place, seamless=False))

    def halt(self) -> None:
        self.segment = self.gesture = self._wrap_expected = None
        self.mode, self.ended = "silent", False

    def next_due(self) -> float:
        if not self.segment:
            return math.inf
        if self._undecided and not self._asking:
            # A draft comes first, so that at the last moment there are seldom new notes to plan.
            return self.segment.elapsed - (self.transport.quarters(LIVE_LEAD) if self._drafted else EARLY)
        return self.segment.elapsed + self.segment.length - EARLY

    def advance(self, now: float, heard_to: float) -> None:
        """`now` runs ahead of `heard_to` by the latency that is made up for."""
        self.now = now
        expected = self._wrap_expected
        if self.segment and (now - self.next_due() > 1 or (expected and self._loop() != self._loop_expected)):
            self._wrap_expected = None  # the computer slept, or the loop was switched off
            self.jump(heard_to, self.transport.place(heard_to), now)
        while self.segment and now >= self.next_due() - 1e-9:
            if self._undecided and not self._asking:
                self._decide(self.segment)
            else:
                self._begin(self._following(self.segment))

    def _loop(self) -> tuple[float, float]:
        """A loop is relied on if it came twice, or ended on a bar line, as a stray locate seldom does."""
        loop, quarters = self.transport.loop, self.song.metre.quarters
        if loop and (self.transport.loop_repeated or abs(math.remainder(loop[1], quarters)) < SAME):
            return loop
        return 0.0, self.transport.cycle

    def _segment(self, elapsed: float, place: float, seamless: bool) -> Segment:
        end, loop = self.song.place_of(self.song.beat_at(place) + 1), self._loop()
        return Segment(elapsed, place, (min(end, loop[1]) if loop[1] > place + SAME else end) - place, seamless)

    def _following(self, segment: Segment) -> Segment:
        elapsed, place, loop = segment.elapsed + segment.length, segment.place + segment.length, self._loop()
        if abs(place - loop[1]) < SAME:
            self._loop_expected = loop
            self._wrap_expected = self._segment(elapsed, loop[0], seamless=False)
            return self._wrap_expected
        return self._segment(elapsed, place, seamless=True)

    def _begin(self, segment: Segment) -> None:
        self.segment, self._mode_before = segment, self.mode
        if self._opens_bar(segment):
            self._turn_to(self.song.bar_at(segment.place), segment)
        self._choose_source(segment)

    def _opens_bar(self, segment: Segment) -> bool:
        return self.song.beat_at(segment.place) % self.song.metre.beats == 0 or not segment.seamless

    def arranged_anew(self) -> None:
        """A bar that has been handed to the player, but has not sounded yet, can still take the new arrangement."""
        segment = self.segment
        unplayed = segment and self.now < segment.elapsed and max(self.player.last_struck) < segment.elapsed - EARLIEST
        if segment and self.mode != "live" and (self.mode == "silent" or (unplayed and self._opens_bar(segment))):
            self._settings = self.song.settings_at(self.song.bar_at(segment.place))
            self._choose_source(segment)

    def _choose_source(self, segment: Segment) -> None:
        song, before, new_bar = self.song, self._mode_before, self._opens_bar(segment)
        beat, bar, entry = song.beat_at(segment.place), song.bar_at(segment.place), self.listener.first_note
        if self.ended:
            self.mode = "silent"
        elif song.is_heard(beat) and song.band["chord"][beat] >= 0 and not (self.listener.astray and segment.seamless):
            self.mode = "arranged"
        elif (
            entry is not None
            and segment.seamless
            and (before != "silent" or (new_bar and entry < segment.place - EARLY))
        ):
            self.mode = "live"
        else:
            self.mode = "silent"
        rows = song.rows(self._first_bar, bar + AHEAD + 1)
        first = self._row(segment.place) if segment.seamless else 0
        if self.mode == "silent":
            self._rows[first:] = silence(1)
        elif self.mode == "arranged" and (new_bar or before != "arranged"):
            known = song.band[rows][first:]
            np.copyto(self._rows[first:], known, where=(known["chord"] >= 0) | (before != "live"))
            self.programs = tuple(song.state["programs"][beat].tolist())
        self._undecided, self._drafted = self.mode == "live", False
        self.player.set_levels(song.settings_at(bar).levels, segment.elapsed - EARLIEST)
        self._feed(segment.seamless, chase=not segment.seamless or before == "silent")

    def _turn_to(self, bar: int, segment: Segment) -> None:
        first, beats = max(bar - BEHIND, 0), self.song.metre.beats
        rows = silence((bar + AHEAD + 1 - first) * beats)
        if segment.seamless:
            kept = self._rows[(first - self._first_bar) * beats :][: len(rows)]
            rows[: len(kept)] = kept
        self._first_bar, self._rows, self._settings = first, rows, self.song.settings_at(bar)
        if gesture := self.gesture:
            self.ended |= gesture.begun and gesture.cue == ENDING
            if gesture.begun:
                self.gesture = None
            elif gesture.bar == bar and gesture.plan:
                gesture.begun = True
            else:  # it came too late for its bar
                self.perform(gesture.cue)

    def _feed(self, seamless: bool, chase: bool) -> None:
        assert self.segment
        song, segment, rows = self.song, self.segment, self._rows
        if self.gesture and self.gesture.begun and (plan := self.gesture.plan):
            first = self._row(self.gesture.bar * song.metre.quarters)
            _apply(plan, rows[first : first + len(plan.band)])
            if self.gesture.cue == ENDING:
                rows[first + len(plan.band) :], self._undecided = silence(1), False
        grid = song.grid(self._first_bar, self._first_bar + len(rows) // song.metre.beats)
        parts = [
            shifted(notes, -segment.offset) for notes in band_notes(rows, grid, touch_of(self._settings, self.library))
        ]
        self.player.queue(segment.elapsed, segment.elapsed + segment.length, parts, self.now, seamless, chase)

    # Live

    def chord_played(self) -> None:
        """The user's chords come on the beat, after it was decided, so it is decided again."""
        if self.segment and self.mode == "live" and self.now < self.segment.elapsed + self.segment.length / 2:
            self._undecided = True

    def _stretch(self, last_bar: int, until: float) -> Stretch:
        """What has been heard before `until`, and what has been played."""
        song, listener = self.song, self.listener
        grid, rows = song.grid(self._first_bar, last_bar), song.rows(self._first_bar, last_bar)
        melody, chords = listener.so_far(grid.edges[0], until)
        heard = (song.state["heard"][rows] | (grid.edges[:-1] >= listener.start - SAME)) & (
            grid.edges[:-1] < until - SAME
        )
        identity = song.identity or Identity.of(
            encode_melody(principal_notes(melody), grid), grid, self.transport.tempo or DEFAULT_TEMPO
        )
        band = self._rows[: len(grid)].copy()
        cue = regular_outline(grid, identity.first_bar)["cue"]
        return Stretch(self._settings, identity, grid, melody, chords, heard, cue, band, grid)

    def _decide(self, segment: Segment) -> None:
        beat, song = self._row(segment.place), self.song
        planned = self._rows["chord"][beat] >= 0 and (self._drafted or beat % song.metre.beats > 0)
        stretch = self._stretch(song.bar_at(segment.place) + AHEAD, song.place_of(song.beat_at(segment.place)))
        self._undecided = self.now < segment.elapsed - self.transport.quarters(LIVE_LEAD) - 1e-6
        self._drafted = self._asking = True
        self.submit(Follow(stretch, beat, bool(planned)), partial(self._follow, segment, stretch))

    def _follow(self, segment: Segment, stretch: Stretch, plan: Answer) -> None:
        self._asking = False
        current = self.segment and abs(self.segment.offset - segment.offset) < SAME and self.mode == "live"
        if isinstance(plan, Plan) and current and (first := self._row(stretch.grid.edges[plan.first])) >= 0:
            _apply(plan, self._rows[first : first + len(plan.band)])
            self.programs = plan.programs
            self._feed(seamless=True, chase=True)

    # Fills and endings

    def perform(self, cue: int) -> None:
        """In the next bar."""
        if not self.segment or self.mode == "silent" or (self.gesture and self.gesture.cue == ENDING and cue == FILL):
            return
        song, beats, loop = self.song, self.song.metre.beats, self._loop()
        bar = song.bar_at(self.segment.place) + 1
        wraps = bar * song.metre.quarters >= loop[1] - SAME
        target = song.bar_at(loop[0]) if wraps else bar
        if self.gesture and (self.gesture.cue, self.gesture.bar) == (cue, target):
            return
        stretch = self._stretch(bar + 1, self.segment.place)
        if wraps:
            stretch.band[-beats:] = song.band[song.rows(target, target + 1)]
        stretch.cue[:], stretch.cue[-beats:] = 0, cue
        stretch.heard[-beats:] = cue == ENDING  # the band takes the melody to be over
        stale = np.zeros((len(stretch.band), HARMONY + 1), bool)
        stale[-beats:, : HARMONY + 1 if cue == ENDING else 1] = True
        self.gesture = gesture = Gesture(cue, target)

        def keep(plan: Answer) -> None:
            if isinstance(plan, Plan):
                gesture.plan = Plan(0, plan.band[-beats:], plan.done[-beats:], plan.programs)

        self.submit(Arrange(stretch, stale), keep)


def _apply(plan: Plan, rows: Array) -> None:
    count = len(rows)
    copy_parts(rows, plan.band[:count], plan.done[:count, :HARMONY])
    copy_symbols(rows, plan.band[:count], plan.done[:count, HARMONY])
