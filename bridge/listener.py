"""Learning the song from what arrives, pass by pass. A pass lasts from one start or jump to the next."""

from collections import deque
from collections.abc import Callable

import numpy as np

from hcdmg.bridge.hands import Hands, Press, as_notes
from hcdmg.bridge.repeats import Repeats
from hcdmg.bridge.song import SAME_END, Song
from hcdmg.engine.music.band import HARMONY
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.melody import encode_melody
from hcdmg.engine.music.notes import EARLY, Array, in_order, shifted, starting_in
from hcdmg.engine.music.ornaments import PLAYABLE, principal_notes

WHOLE_RUN = 64  # beats; a run of new bars is arranged as a whole each time it grows, up to this length
BARS_FORESEEN = 2
LONGEST_HOLD = 32  # quarter notes after which a note that was never released is let go
BEFORE_START = 0.06  # seconds by which a note may precede the Start that it belongs to
PITCHED_AND_HARMONY = list(range(1, HARMONY + 1))


class Listener:
    def __init__(self, song: Song, chord_channel: int | None, on_notes: Callable[[Array], None]) -> None:
        """`on_notes` gets each melody note once it is over, for the take."""
        self.song, self.chord_channel, self.on_notes = song, chord_channel, on_notes
        self.hands = Hands()
        self.edits = 0  # rises whenever the song changes
        self.offset = 0.0  # place - elapsed
        self.start = self.learned_to = self.next_bar_line = 0.0  # places
        self.first_note: float | None = None  # the place of this pass's first note
        self.astray = False  # what arrives is not what the song holds
        self.period: int | None = None
        self._matches: deque[bool] = deque(maxlen=3)
        self._run: tuple[int, int] | None = None  # bars that were new or changed, one after another
        self._run_is_new = False
        self._foreseen: list[int] = []
        self._repeats = Repeats()
        self._first_pass = False

    def note_on(self, time: float, elapsed: float, channel: int, pitch: int, velocity: int) -> None:
        self._notice(self.hands.press(time, elapsed, channel, pitch, velocity))

    def _notice(self, press: Press) -> None:
        if press.pitch not in PLAYABLE:  # a key switch
            return
        place = press.start + self.offset
        self.first_note = place if self.first_note is None else self.first_note
        if press.channel != self.chord_channel and self.song.is_heard(self.song.beat_at(place + EARLY)):
            first, last = np.searchsorted(self.song.melody["start"], [place - 0.3, place + 0.3])
            self._matches.append(bool((self.song.melody["pitch"][first:last] % 12 == press.pitch % 12).any()))
            if list(self._matches)[-2:] == [True, True]:
                self.astray = False
            elif self._matches.count(False) >= 2:
                self.astray = True

    def idle(self, time: float) -> None:
        """While stopped, only a note that may belong to the coming Start is kept."""
        self.hands.keep([press for press in self.hands.presses if time - press.time < BEFORE_START])

    def begin_pass(self, elapsed: float, place: float) -> None:
        self.offset, self.start, self.learned_to = place - elapsed, place, place
        self.next_bar_line = (self.song.bar_at(place) + 1) * self.song.metre.quarters
        self.first_note, self.astray, self.period, self._repeats = None, False, None, Repeats()
        self._matches.clear()
        self._first_pass = not len(self.song.melody)
        for press in self.hands.presses:
            self._notice(press)

    def advance(self, elapsed: float, tempo: float) -> None:
        """Learn each bar as it ends. Notes in its last moment are early notes of the next."""
        while elapsed + self.offset >= self.next_bar_line - EARLY:
            end, self.next_bar_line = self.next_bar_line, self.next_bar_line + self.song.metre.quarters
            if self._learn(end, tempo):
                self._foresee(self.song.bar_at(end))

    def end_pass(self, elapsed: float, tempo: float, carry: bool) -> None:
        """With `carry`, the last moment's notes go on to the next pass: they came just before their clock."""
        end = elapsed + self.offset
        self._drop_foreseen(self.song.bar_at(end - EARLY) + 1)
        if end > self.learned_to + 2 * EARLY:
            self._learn(end, tempo)
        self._close_run()
        carried = [press for press in self.hands.presses if carry and press.start >= elapsed - EARLY]
        carried = [press for press in carried if not press.is_over(elapsed)]
        self._hand_over([press for press in self.hands.presses if press not in carried], elapsed)
        self.hands.keep(carried)

    def notes(self, until: float) -> tuple[Array, Array]:
        """The melody and the user's chords that have not been handed over, by place."""
        # A note that the loop cut off as it began belongs to the bar after the loop, and not to this pass.
        began = self.start - self.offset
        presses = [each for each in self.hands.presses if each.start >= began or not each.is_over(began + EARLY / 2)]
        found = []
        for is_chord in (False, True):
            own = [press for press in presses if (press.channel == self.chord_channel) == is_chord]
            found.append(in_order(shifted(as_notes(own, until - self.offset), self.offset)))
            found[-1]["start"] = np.maximum(found[-1]["start"], 0)
        return found[0], found[1]

    def so_far(self, start: float, until: float) -> tuple[Array, Array]:
        """All the melody before `until`, and the user's chords, of which the held ones are taken to last."""
        found = []
        for index, name in enumerate(("melody", "chords")):
            earlier = starting_in(getattr(self.song, name), start - 16, self.start - EARLY)
            waiting = self.notes(until + 4 * index)[index]
            found.append(np.concatenate([earlier, self._with_settled(name, waiting, max(self.start, start - 16))]))
        return found[0], found[1]

    def change_song(self, song: Song) -> None:
        self.song, self._run, self._foreseen = song, None, []
        self.edits += 1

    def _hand_over(self, presses: list[Press], elapsed: float) -> None:
        self.on_notes(as_notes([press for press in presses if press.channel != self.chord_channel], elapsed))

    def _learn(self, end: float, tempo: float) -> bool:
        """A pass without notes teaches nothing, so the melody track can be muted."""
        if self.first_note is None or self.first_note >= end - EARLY:
            return False
        song, line = self.song, end - self.offset
        for press in self.hands.presses:
            if press.released is None and line - press.start > LONGEST_HOLD and press.channel != self.chord_channel:
                self.hands.give_up(press, line)
        earliest = min([self.learned_to, *(press.start + self.offset + EARLY for press in self.hands.presses)])
        start = max(song.bar_at(earliest) * song.metre.quarters, self.start)
        unheard = not song.is_heard(song.beat_at(end - 0.5))
        melody, chords = (
            self._with_settled(*own, start) for own in zip(("melody", "chords"), self.notes(end), strict=True)
        )
        # On a first hearing, a note that was held over the last bar line now gets its true length, however close.
        changed = song.hear(start, end, melody, chords, 0.01 if unheard and self._run else SAME_END)
        self.learned_to = end
        over = [
            press
            for press in self.hands.presses
            if press.start < line - EARLY and (press.silenced is not None or line - press.start > LONGEST_HOLD)
        ]
        self._hand_over(over, line)
        self.hands.keep([press for press in self.hands.presses if press not in over])
        if len(changed):
            self._outdate(changed, unheard, tempo)
        elif not self.hands.presses or (self._run and self._run[1] < song.bar_at(end - EARLY)):
            self._close_run()
        return True

    def _with_settled(self, name: str, waiting: Array, start: float) -> Array:
        """A held note makes its bar be learned again, together with the notes that were over by then."""
        settled = starting_in(getattr(self.song, name), start - EARLY, self.learned_to - EARLY)
        held = starting_in(waiting, start - EARLY, self.learned_to - EARLY)
        for note in held:
            settled = settled[(settled["pitch"] != note["pitch"]) | (np.abs(settled["start"] - note["start"]) > 0.11)]
        return np.concatenate([settled, waiting])

    def _outdate(self, bars: Array, unheard: bool, tempo: float) -> None:
        song, first, last = self.song, int(bars[0]), int(bars[-1]) + 1
        if self._run and first > self._run[1]:
            self._close_run()
        if not self._run:
            self._run, self._run_is_new = (first, last), unheard
        self._run = (min(self._run[0], first), last)
        whole = (last - self._run[0]) * song.metre.beats <= WHOLE_RUN
        if song.identity is None or (self._first_pass and whole):
            self.identify(song.identity.tempo if song.identity else tempo)
        song.mark(self._run[0] if whole else first, last, None if self._run_is_new else PITCHED_AND_HARMONY)
        song.tempo = round(tempo, 1)
        self.edits += 1

    def identify(self, tempo: float) -> None:
        song = self.song
        first = int(song.heard_bars().argmax())
        grid = song.grid(first, song.bars)
        song.identity = Identity.of(encode_melody(principal_notes(song.melody), grid), grid, tempo)

    def _close_run(self) -> None:
        """A long run was arranged bar by bar as it came. Now it gets the arrangement that a file would."""
        if self._run and (self._run[1] - self._run[0]) * self.song.metre.beats > WHOLE_RUN:
            self.song.mark(*self._run, None if self._run_is_new else PITCHED_AND_HARMONY)
            self.edits += 1
        self._run, self._first_pass = None, self._first_pass and not self._run

    def _foresee(self, bar: int) -> None:
        """While the melody repeats, the next bars are taken to be known."""
        song = self.song
        self._foreseen = [ahead for ahead in self._foreseen if ahead >= bar]
        period = self._repeats.period_after(song, bar - 1)
        if period != self.period:
            self._drop_foreseen(bar)
            self.astray &= period is None
        self.period = period
        for ahead in range(bar, bar + BARS_FORESEEN) if period else ():
            if period and not song.is_heard(ahead * song.metre.beats):
                song.repeat_bar(ahead, period)
                self._foreseen.append(ahead)
                self.edits += 1

    def _drop_foreseen(self, first_bar: int) -> None:
        for bar in self._foreseen:
            if bar >= first_bar:
                self.song.forget(bar, bar + 1)
                self.edits += 1
        self._foreseen = []

    def take_clip(self, notes: Array, tempo: float) -> None:
        """Replace the bars that the clip covers."""
        song, quarters = self.song, self.song.metre.quarters
        first = song.bar_at(notes["start"].min() + EARLY)
        last = song.bar_at(max((notes["start"] + notes["length"]).max() - 2 * EARLY, notes["start"].max() + EARLY)) + 1
        changed = song.hear(first * quarters, last * quarters, notes, song.chords)
        if song.identity is None or len(changed) == song.heard_bars().sum():
            self.identify(tempo)
            song.mark(first, last)
        for run in np.split(changed, np.flatnonzero(np.diff(changed) > 1) + 1) if len(changed) else ():
            song.mark(int(run[0]), int(run[-1]) + 1, PITCHED_AND_HARMONY)
        song.tempo = song.tempo or tempo
        self.edits += 1
