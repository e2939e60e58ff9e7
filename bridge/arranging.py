"""Keeping the song's band up to date: one window at a time goes to the planner."""

from collections.abc import Callable

import numpy as np

from hcdmg.bridge.conductor import Submit
from hcdmg.bridge.jobs import Answer, Arrange, Failure, Plan, Stretch
from hcdmg.bridge.listener import Listener
from hcdmg.bridge.song import Song
from hcdmg.engine.music.band import HARMONY
from hcdmg.engine.music.notes import EARLY, starting_in
from hcdmg.engine.music.outline import regular_outline
from hcdmg.engine.music.piece import DEFAULT_TEMPO

LOOK_BACK, LOOK_AHEAD = 256, 48  # bars that are sent with a job
NEIGHBOURS = 4  # bars on each side of a short section, whose chords it must lead from and to
FAR = 96  # bars; when the playhead is further from the first stale bar, its own bars come first
PAUSE = 0.05  # seconds after an answer that was out of date, so that a moving fader does not take a whole core
RETRY = 2.0


class Arranging:
    def __init__(
        self, listener: Listener, submit: Submit, report: Callable[[str], None], on_adopted: Callable[[], None]
    ) -> None:
        self.listener, self.submit, self.report = listener, submit, report
        self.on_adopted = on_adopted
        self.adopted = 0
        self.failure = self._last_cause = ""
        self.busy = False
        self._wait, self._not_before = 0.0, 0.0
        self._checked = -1

    @property
    def settled(self) -> bool:
        return not self.busy and self._checked == self.listener.edits

    @property
    def finished(self) -> bool:
        return self.settled or bool(self.failure)

    def advance(self, time: float, playing_bar: int) -> None:
        if self._wait:
            self._wait, self._not_before = 0.0, time + self._wait
        if self.busy or self.settled or time < self._not_before:
            return
        song, edits = self.listener.song, self.listener.edits
        stale_bars = np.flatnonzero(song.state["stale"].reshape(-1, song.metre.beats * (HARMONY + 1)).any(1))
        if not len(stale_bars):
            self._checked = edits
            return
        if song.identity is None:
            self.listener.identify(song.tempo or DEFAULT_TEMPO)
        assert song.identity
        near = stale_bars[(stale_bars >= playing_bar) & (stale_bars < playing_bar + 8)]
        bar = int(near[0] if len(near) and near[0] - stale_bars[0] > FAR else stale_bars[0])
        first, last = song.stretch_around(bar)
        first, last = max(first, bar - LOOK_BACK), min(last, bar + LOOK_AHEAD)
        rows, stretch = song.rows(first, last), _stretch(song, bar, first, last)
        stale = song.state["stale"][rows].copy()
        stale[: (bar - first) * song.metre.beats] = False
        wider = _with_neighbours(song, first, last)
        needs_neighbours = last - first <= 2 * NEIGHBOURS and wider != (first, last) and stale[:, HARMONY].any()

        def adopt(answer: Answer) -> None:
            self.busy, current = False, edits == self.listener.edits
            if isinstance(answer, Plan) and song is self.listener.song:
                start = rows.start + answer.first
                song.adopt(slice(start, start + len(answer.band)), answer.band, answer.done, answer.programs, current)
                self.adopted, self._wait = self.adopted + 1, 0 if current else PAUSE
                self.failure = self._last_cause = ""
                self.on_adopted()
            elif isinstance(answer, Failure):
                again = answer.cause == self._last_cause  # once may be the planner's death; twice is lasting
                if not again:
                    self.report(answer.cause)
                self._last_cause, self.failure, self._wait = (
                    answer.cause,
                    answer.cause * again,
                    RETRY if again else PAUSE,
                )

        self.busy = True
        self.submit(Arrange(stretch, stale, _stretch(song, bar, *wider) if needs_neighbours else None), adopt)


def _stretch(song: Song, bar: int, first: int, last: int) -> Stretch:
    """These bars, under the settings of `bar`."""
    assert song.identity
    grid, rows = song.grid(first, last), song.rows(first, last)
    around = song.grid(max(min(bar - LOOK_BACK, first), 0), min(bar + LOOK_BACK, song.bars))
    melody, chords = (
        starting_in(notes, around.edges[0] - 16, around.edges[-1] - EARLY) for notes in (song.melody, song.chords)
    )
    heard, band = song.state["heard"][rows].copy(), song.band[rows].copy()
    cue = regular_outline(grid, song.identity.first_bar)["cue"]
    return Stretch(song.settings_at(bar), song.identity, grid, melody, chords, heard, cue, band, around)


def _with_neighbours(song: Song, first: int, last: int) -> tuple[int, int]:
    """These bars, widened over those beside them whose chords are settled."""
    settled = ((song.band["chord"] >= 0) & ~song.state["stale"][:, HARMONY]).reshape(-1, song.metre.beats).all(1)
    before, after = settled[:first][::-1][:NEIGHBOURS], settled[last : song.bars][:NEIGHBOURS]
    return first - int(before.cumprod().sum()), last + int(after.cumprod().sum())
