"""Deciding, beat by beat, what the player plays: the song's arrangement where the melody is known, else a live one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

import numpy as np

from hcdmg.bridge.clock.timeline import SAME
from hcdmg.bridge.clock.transport import Transport
from hcdmg.bridge.planning.jobs import Answer, Arrange, Failure, Follow, Submit
from hcdmg.bridge.playing.listener import Listener
from hcdmg.bridge.playing.player import Player
from hcdmg.bridge.playing.rows import Rows
from hcdmg.bridge.playing.segments import Loop, Segment, reliable_loop
from hcdmg.engine.music.band import HARMONY, PARTS, silence
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import EARLY, Array, shifted, starting_in
from hcdmg.engine.music.outline import ENDING, FILL
from hcdmg.engine.music.piece import DEFAULT_TEMPO
from hcdmg.engine.music.score import EARLIEST
from hcdmg.engine.music.symbols import symbols_of
from hcdmg.engine.song.notes import touch_of, with_kept
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.stretch import Plan, Stretch
from hcdmg.presets import Library

LIVE_LEAD = 0.020  # seconds before its beat at which a live chord is settled


class Mode(Enum):
    SILENT = auto()
    ARRANGED = auto()
    LIVE = auto()
    ENDED = auto()


class LiveChord(Enum):
    """A draft comes first, so that at the last moment there are seldom new notes to plan."""

    TO_DRAFT = auto()
    TO_SETTLE = auto()
    SETTLED = auto()


@dataclass(eq=False)
class Gesture:
    """A fill or an ending. It is played once, over the arrangement, and is no part of the song."""

    cue: int
    bar: int
    plan: Plan | None = None
    begun: bool = False


class Conductor:
    def __init__(
        self,
        song: Song,
        transport: Transport,
        listener: Listener,
        player: Player,
        library: Library,
        submit: Submit,
        report: Callable[[str], None],
    ) -> None:
        self._song, self._transport, self._listener, self._player = song, transport, listener, player
        self._library, self._submit, self._report = library, submit, report
        self.segment: Segment | None = None  # the latest that the player was given
        self.mode = self._mode_before = Mode.SILENT
        self.programs: tuple[int, ...] | None = None
        self.failure = ""  # of the latest live job
        self._chord = LiveChord.SETTLED
        self._asked: Follow | None = None  # one at a time, so that a late planner has no queue to catch up with
        self._heard: object = None  # the user's notes, as they were at the latest live job
        self._gesture: Gesture | None = None
        self._rows = Rows(self._grid, 0)
        self._settings = song.now.settings_at(0)  # as they were on the downbeat
        self._wrap: tuple[Segment, Loop] | None = None  # one that is foreseen, and has yet to come
        self._now = 0.0

    @property
    def _grid(self) -> Grid:
        return self._song.now.grid

    @property
    def _loop(self) -> Loop:
        return reliable_loop(self._transport, self._grid)

    @property
    def is_playing(self) -> bool:
        return self.mode in (Mode.ARRANGED, Mode.LIVE)

    def chords_ahead(self, place: float) -> Array:
        return symbols_of(self._rows.band[max(self._rows.row_at(place), 0) :])

    # Moving on

    def has_foreseen(self, elapsed: float, place: float) -> bool:
        """Whether the player has the notes that follow this jump already."""
        return bool(self.segment and self._wrap and abs(self._wrap[0].offset - (place - elapsed)) < SAME)

    def jump(self, elapsed: float, place: float, now: float) -> None:
        is_foreseen = self.has_foreseen(elapsed, place)
        self._wrap, self._now = None, now
        if is_foreseen:
            return
        self._player.hush(now)
        self._begin(Segment.at(elapsed, place, False, self._grid, self._loop))

    def halt(self) -> None:
        self.segment = self._gesture = self._wrap = None
        self.mode = Mode.SILENT

    @property
    def _must_ask(self) -> bool:
        return self._chord is not LiveChord.SETTLED and not self._asked

    def next_due(self) -> float:
        if not self.segment:
            return math.inf
        if not self._must_ask:
            return self.segment.elapsed + self.segment.length - EARLY
        lead = EARLY if self._chord is LiveChord.TO_DRAFT else self._transport.quarters(LIVE_LEAD)
        return self.segment.elapsed - lead

    def advance(self, now: float, heard_to: float) -> None:
        """`now` runs ahead of `heard_to` by the latency that is made up for."""
        self._now = now
        if self.segment and (now - self.next_due() > 1 or (self._wrap and self._wrap[1] != self._loop)):
            self._wrap = None  # the computer slept, or the loop was switched off
            self.jump(heard_to, self._transport.place(heard_to), now)
        while self.segment and now >= self.next_due() - 1e-9:
            if self._must_ask:
                self._ask(self.segment)
                continue
            following = self.segment.following(self._grid, self._loop)
            self._wrap = self._wrap if following.seamless else (following, self._loop)
            self._begin(following)

    def _begin(self, segment: Segment) -> None:
        self.segment, self._mode_before = segment, self.mode
        if segment.opens_bar(self._grid):
            bar = self._grid.bar_at(segment.place)
            self._rows = Rows(self._grid, bar, self._rows if segment.seamless else None)
            self._settings = self._song.now.settings_at(bar)
            self._move_gesture(bar)
        self._choose_source(segment)

    def arranged_anew(self) -> None:
        """A bar that has been handed to the player, but has not sounded yet, can still take the new arrangement."""
        if not (segment := self.segment):
            return
        unplayed = self._now < segment.elapsed and max(self._player.last_struck) < segment.elapsed - EARLIEST
        if self.mode is Mode.SILENT or (self.mode is Mode.ARRANGED and unplayed and segment.opens_bar(self._grid)):
            self._settings = self._song.now.settings_at(self._grid.bar_at(segment.place))
            self._choose_source(segment)

    def _choose_source(self, segment: Segment) -> None:
        version, rows, before = self._song.now, self._rows, self._mode_before
        row, new_bar = rows.row_at(segment.place), segment.opens_bar(version.grid)
        beats, band = version.rows(self._listener.repeats.sources(version, *rows.bars))
        if self.mode is not Mode.ENDED:
            self.mode = self._mode_for(segment, is_known=bool(beats["heard"][row] and band["chord"][row] >= 0))
        ahead = slice(row if segment.seamless else 0, None)
        if not self.is_playing:
            rows.band[ahead] = silence(1)
        elif self.mode is Mode.ARRANGED and (new_bar or before is not Mode.ARRANGED):
            np.copyto(rows.band[ahead], band[ahead], where=(band["chord"][ahead] >= 0) | (before is not Mode.LIVE))
            self.programs = tuple(beats["programs"][row].tolist())
        self._chord = LiveChord.TO_DRAFT if self.mode is Mode.LIVE else LiveChord.SETTLED
        levels = self._song.settings_at(version.grid.bar_at(segment.place)).levels
        self._player.set_levels(levels, segment.elapsed - EARLIEST)
        self._feed(segment, segment.seamless, chase=not segment.seamless or before is Mode.SILENT)

    def _mode_for(self, segment: Segment, is_known: bool) -> Mode:
        if is_known and not (self._listener.astray and segment.seamless):
            return Mode.ARRANGED
        entry, version = self._listener.first_note, self._song.now
        is_over = version.ending is not None and version.grid.bar_at(segment.place) > version.ending
        if entry is None or not segment.seamless or (is_over and not self._listener.held.presses):
            return Mode.SILENT
        comes_in = segment.opens_bar(version.grid) and entry < segment.place - EARLY
        return Mode.LIVE if comes_in or self._mode_before is not Mode.SILENT else Mode.SILENT

    def _feed(self, segment: Segment, seamless: bool, chase: bool) -> None:
        rows, gesture = self._rows, self._gesture
        if gesture and gesture.begun and gesture.plan:
            after = rows.take(gesture.plan)
            if gesture.cue == ENDING:
                rows.band[after:], self._chord = silence(1), LiveChord.SETTLED
        played = rows.notes(touch_of(self._settings, self._library))
        by_user = self._listener.lane_of_channel.values()  # these sound on the user's own instruments
        parts = [
            shifted(
                starting_in(notes, rows.grid.edges[0] - EARLY, -np.inf if name in by_user else rows.grid.edges[-1]),
                -segment.offset,
            )
            for name, notes in zip(PARTS, with_kept(played, self._song.now) if self.is_playing else played, strict=True)
        ]
        self._player.queue(segment.elapsed, segment.elapsed + segment.length, parts, self._now, seamless, chase)

    # Live

    def chord_played(self) -> None:
        """The user's chords come on the beat, after it was decided, so it is decided again."""
        segment = self.segment
        early_in_beat = segment and self._now < segment.elapsed + segment.length / 2
        if self.mode is Mode.LIVE and self._chord is LiveChord.SETTLED and early_in_beat:
            self._chord = LiveChord.TO_SETTLE

    def _stretch(self, last_bar: int, until: float) -> Stretch:
        tempo = self._transport.tempo or DEFAULT_TEMPO
        return self._rows.stretch(self._song.now, self._listener, self._settings, tempo, last_bar, until)

    def _ask(self, segment: Segment) -> None:
        row, grid = self._rows.row_at(segment.place), self._grid
        heard_before, self._heard = self._heard, self._listener.held.state
        if self._chord is LiveChord.TO_SETTLE and self._heard == heard_before and not self.failure:
            self._chord = LiveChord.SETTLED  # nothing has been played since the draft, so it stands
            return
        starts_afresh = self._chord is LiveChord.TO_DRAFT and segment.opens_bar(grid)
        stretch = self._stretch(self._rows.bars[1] - 1, grid.edges[grid.beat_at(segment.place)])
        is_early = self._now < segment.elapsed - self._transport.quarters(LIVE_LEAD) - 1e-6
        self._chord = LiveChord.TO_SETTLE if is_early else LiveChord.SETTLED
        self._asked = Follow(stretch, row, bool(self._rows.band["chord"][row] >= 0 and not starts_afresh))
        self._submit(self._asked, partial(self._followed, segment, grid))

    def _followed(self, asked_for: Segment, grid: Grid, answer: Answer) -> None:
        self._asked, segment = None, self.segment
        cause = answer.cause if isinstance(answer, Failure) else ""
        if cause not in ("", self.failure):
            self._report(cause)
        self.failure = cause
        in_same_pass = segment and abs(segment.offset - asked_for.offset) < SAME and grid is self._grid
        if segment and in_same_pass and isinstance(answer, Plan) and self.mode is Mode.LIVE:
            self._rows.take(answer)
            self.programs = answer.programs
            self._feed(segment, seamless=True, chase=True)

    # Fills and endings

    def perform(self, cue: int) -> None:
        """In the next bar."""
        waiting, grid, loop = self._gesture, self._grid, self._loop
        if not self.segment or not self.is_playing or (waiting and waiting.cue == ENDING and cue == FILL):
            return
        bar = grid.bar_at(self.segment.place) + 1
        target = grid.bar_at(loop[0]) if grid.bar_start(bar) >= loop[1] - SAME else bar
        if waiting and (waiting.cue, waiting.bar) == (cue, target):
            return
        stretch = replace(self._stretch(bar + 1, self.segment.place), cue=cue)
        last, first_beat = stretch.grid.rows(bar, bar + 1), grid.first_beat(target)
        if target != bar:
            stretch.band[last] = self._song.now.rows(first_beat + np.arange(last.stop - last.start))[1]
        stretch.beats["heard"][last] = cue == ENDING  # the band takes the melody to be over
        stretch.beats["stale"][last, : HARMONY + 1 if cue == ENDING else 1] = True
        self._gesture = gesture = Gesture(cue, target)

        def keep(answer: Answer) -> None:
            if isinstance(answer, Plan):
                own = slice(last.start - last.stop, None)
                gesture.plan = Plan(first_beat, answer.band[own], answer.done[own], answer.programs)
            elif isinstance(answer, Failure):
                self._report(answer.cause)
                self._gesture = None if self._gesture is gesture else self._gesture

        self._submit(Arrange(stretch), keep)

    def _move_gesture(self, bar: int) -> None:
        if not (gesture := self._gesture):
            return
        if gesture.begun:
            self._gesture, self.mode = None, Mode.ENDED if gesture.cue == ENDING else self.mode
        elif gesture.bar == bar and gesture.plan:
            gesture.begun = True
        else:  # it came too late for its bar
            self.perform(gesture.cue)
