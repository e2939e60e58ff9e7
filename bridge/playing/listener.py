"""Learning the song from what arrives, pass by pass. A pass lasts from one start or jump to the next."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from hcdmg.bridge.playing.held_notes import HeldNotes, Press, as_notes
from hcdmg.bridge.playing.lane import Lane
from hcdmg.bridge.playing.repeats import Repeats
from hcdmg.engine.music.notes import EARLY, Array, runs, shifted, starting_in
from hcdmg.engine.music.ornaments import PLAYABLE
from hcdmg.engine.music.piece import DEFAULT_TEMPO
from hcdmg.engine.song.edits import ALL_BUT_DRUMS, EVERYTHING
from hcdmg.engine.song.hearing import SAME_END
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.stretch import LONGEST_NOTE
from hcdmg.engine.song.version import LANES, MELODY, PLAYED_CHORDS
from hcdmg.presets import PARTS

WHOLE_RUN = 64  # beats; a run of new bars is arranged as a whole each time it grows, up to this length
LONGEST_HOLD = 32  # quarter notes after which a note that was never released is let go
BEFORE_START = 0.06  # seconds by which a note may precede the Start that it belongs to


@dataclass
class Run:
    """Bars that were new or changed, one after another."""

    first: int
    last: int
    is_new: bool
    is_whole: bool = True  # it has been arranged as one, as a file would be


class Listener:
    def __init__(self, song: Song, lanes: Mapping[int, str], on_notes: Callable[[str, Array], None]) -> None:
        """`lanes` names the channels that do not carry the melody. `on_notes` gets notes for the take, once over."""
        self._song, self.lane_of_channel, self._on_notes = song, lanes, on_notes
        self.held = HeldNotes()
        self._tempo = DEFAULT_TEMPO
        self._matches: deque[bool] = deque(maxlen=3)
        self.begin_pass(0.0, 0.0)

    def begin_pass(self, elapsed: float, place: float) -> None:
        version = self._song.now
        self.offset, self.start, self._learned_to = place - elapsed, place, place
        self.next_bar_line = version.grid.bar_start(version.grid.bar_at(place) + 1)
        self.first_note: float | None = None  # its place
        self.astray = False  # what arrives is not what the song holds
        self.repeats, self.step = Repeats(), object()
        self._lanes = {name: Lane(version, name, place) for name in LANES}
        self._run: Run | None = None
        self._first_pass = not len(version.melody)
        self._matches.clear()
        for press in self.held.presses:
            self._notice(press)

    @property
    def only_adds(self) -> bool:
        """Whether this pass has played, and only where the song had no notes."""
        return self.first_note is not None and not any(lane.replaces_notes() for lane in self._lanes.values())

    def learn_anew(self) -> None:
        """The song has been put back, and takes what this pass has played once more."""
        version = self._song.now
        self.next_bar_line = version.grid.bar_start(version.grid.bar_at(self._learned_to) + 1)
        self._run, self.repeats = None, Repeats()
        for name, earlier in self._lanes.items():
            self._lanes[name] = Lane(version, name, self.start)
            self._lanes[name].add(earlier.so_far(as_notes([], 0)))
        self._learn(self._learned_to, is_over=False)

    # Notes

    def note_on(self, time: float, elapsed: float, channel: int, pitch: int, velocity: int) -> None:
        self._notice(self.held.press(time, elapsed, channel, pitch, velocity))

    @property
    def _lanes_in_use(self) -> list[str]:
        return [MELODY, *self.lane_of_channel.values()]

    def _lane_of(self, press: Press) -> str:
        return self.lane_of_channel.get(press.channel, MELODY)

    def _is_chased(self, press: Press) -> bool:
        return self._lanes[self._lane_of(press)].chases(press.start + self.offset, press.pitch)

    def _notice(self, press: Press) -> None:
        if press.pitch not in PLAYABLE or self._is_chased(press):
            return
        version, place = self._song.now, press.start + self.offset
        self.first_note = place if self.first_note is None else self.first_note
        beat = version.grid.beat_at(place + EARLY)
        source = self.source_of(beat)
        if self._lane_of(press) == MELODY and version.is_heard(source):
            place += version.grid.edges[source] - version.grid.edges[beat]
            first, last = np.searchsorted(version.melody["start"], [place - 0.3, place + 0.3])
            self._matches.append(bool((version.melody["pitch"][first:last] % 12 == press.pitch % 12).any()))
            if list(self._matches)[-2:] == [True, True]:
                self.astray = False
            elif self._matches.count(False) >= 2:
                self.astray = True

    def source_of(self, beat: int) -> int:
        """The beat of the song that is expected there."""
        version = self._song.now
        bar = int(version.grid.bar[beat])
        return int(self.repeats.sources(version, bar, bar + 1)[beat - version.grid.first_beat(bar)])

    def _notes(self, presses: list[Press], name: str, until: float) -> Array:
        """Those of one lane, by place."""
        # A note that the loop cut off as it began belongs to the bar after the loop, and not to this pass.
        began = self.start - self.offset
        own = [each for each in presses if each.start >= began or not each.is_over(began + EARLY / 2)]
        own = [each for each in own if self._lane_of(each) == name and not self._is_chased(each)]
        notes = shifted(as_notes(own, until - self.offset), self.offset)
        notes["start"] = np.maximum(notes["start"], 0)
        return notes

    def so_far(self, start: float, until: float) -> dict[str, Array]:
        """Each lane's notes from about `start` up to `until`. The user's chords that are held are taken to last."""
        found, start = dict(self._song.now.played), start - LONGEST_NOTE
        for name in self._lanes_in_use:
            earlier = starting_in(found[name], start, self.start - EARLY)
            played = self._lanes[name].so_far(
                self._notes(self.held.presses, name, until + 4 * (name not in (MELODY, PARTS[0])))
            )
            found[name] = np.concatenate([earlier, starting_in(played, start, np.inf)])
        return found

    # Time

    def idle(self, time: float) -> None:
        """While stopped, only a note that may belong to the coming Start is kept."""
        self.held.keep([press for press in self.held.presses if time - press.time < BEFORE_START])

    def advance(self, elapsed: float, tempo: float) -> None:
        """Learn each bar as it ends. Notes in its last moment are early notes of the next."""
        self._tempo, grid = tempo, self._song.now.grid
        while elapsed + self.offset >= self.next_bar_line - EARLY:
            end, self.next_bar_line = self.next_bar_line, grid.bar_start(grid.bar_at(self.next_bar_line) + 1)
            self._learn(end, is_over=False)

    def end_pass(self, elapsed: float, tempo: float, carry: bool) -> None:
        """With `carry`, the last moment's notes go on to the next pass: they came just before their clock."""
        self._tempo, end = tempo, elapsed + self.offset
        self._learn(end if end > self._learned_to + 2 * EARLY else self._learned_to, is_over=True)
        self._close_run()
        carried = [press for press in self.held.presses if carry and press.start >= elapsed - EARLY]
        carried = [press for press in carried if not press.is_over(elapsed)]
        self._let_go([press for press in self.held.presses if press not in carried], elapsed)
        self.first_note = None

    def _let_go(self, presses: list[Press], elapsed: float) -> None:
        for name in {self._lane_of(press) for press in presses}:
            self._lanes[name].add(self._notes(presses, name, elapsed + self.offset))
            if name != PLAYED_CHORDS:
                self._on_notes(name, as_notes([press for press in presses if self._lane_of(press) == name], elapsed))
        self.held.keep([press for press in self.held.presses if press not in presses])

    # Learning

    def _learn(self, end: float, is_over: bool) -> None:
        """A pass without notes teaches nothing, so the melody track can be muted."""
        if self.first_note is None or self.first_note >= end - EARLY:
            return
        grid, line, presses = self._song.now.grid, end - self.offset, self.held.presses
        for press in presses:
            if press.released is None and line - press.start > LONGEST_HOLD and self._lane_of(press) == MELODY:
                self.held.give_up(press, line)
        is_new = not self._song.now.is_heard(grid.beat_at(end - 0.5))
        changed = self._hear(end, is_new, is_over)
        if not is_over:
            period = self.repeats.period
            self.repeats.take_in(self._song.now, grid.bar_at(end - EARLY))
            self.astray &= self.repeats.period in (None, period)
            begun = [press for press in presses if press.start < line - EARLY]
            over = [press for press in begun if press.silenced is not None or line - press.start > LONGEST_HOLD]
            self._let_go(over, line)
        self._learned_to = end
        for first, last in runs(changed):
            self._extend_run(first, last, is_new)
        if self._run and not len(changed) and (not self.held.presses or self._run.last < grid.bar_at(end - EARLY)):
            self._close_run()

    def _hear(self, end: float, is_new: bool, is_over: bool) -> Array:
        """Returns the bars that have changed."""
        presses, changed = self.held.presses, [np.zeros(0, int)]
        unsettled = min([self._learned_to, *(press.start + self.offset + EARLY for press in presses)])
        # On a first hearing, a note that was held over the last bar line now gets its true length, however close.
        same_end = 0.01 if is_new and self._run else SAME_END
        for name in self._lanes_in_use:
            notes = self._lanes[name].so_far(self._notes(presses, name, end))
            for reach in self._lanes[name].reaches(notes, unsettled, end, is_over):
                changed.append(self._song.hear(name, notes, reach, self._tempo, self.step, same_end))
        return np.unique(np.concatenate(changed))

    def _extend_run(self, first: int, last: int, is_new: bool) -> None:
        if self._run and (first > self._run.last or last < self._run.first):
            self._close_run()
        run = self._run = self._run or Run(first, last, is_new)
        run.first, run.last = min(run.first, first), max(run.last, last)
        rows = self._song.now.grid.rows(run.first, run.last)
        run.is_whole = rows.stop - rows.start <= WHOLE_RUN and not self.repeats.period  # a repeat needs its bars still
        if run.is_whole:
            self._rearrange(run)

    def _close_run(self) -> None:
        """A long run was arranged bar by bar as it came. Now it gets the arrangement that a file would."""
        if self._run and not self._run.is_whole:
            self._rearrange(self._run)
        self._run, self._first_pass = None, self._first_pass and not self._run

    def _rearrange(self, run: Run) -> None:
        columns = EVERYTHING if run.is_new else ALL_BUT_DRUMS
        self._song.rearrange((run.first, run.last), columns, self.step, identify=self._first_pass)
