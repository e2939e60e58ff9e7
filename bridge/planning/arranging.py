"""Keeping the song's band up to date: one window at a time goes to the planner."""

from collections.abc import Callable
from functools import partial

from hcdmg.bridge.planning.jobs import Answer, Arrange, Failure, Submit
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.stretch import Plan, stale_bars, stretch_from
from hcdmg.engine.song.version import Version
from hcdmg.presets import Settings

AROUND, AHEAD = 256, 80  # bars that are sent with a job, and those of them that it may arrange
FAR = 96  # bars; when the playhead is further from the first stale bar, its own bars come first
PAUSE = 0.05  # seconds after an answer that was out of date, so that a moving fader does not take a whole core
RETRY = 2.0


class Arranging:
    def __init__(
        self, song: Song, submit: Submit, report: Callable[[str], None], on_adopted: Callable[[], None]
    ) -> None:
        self._song, self._submit, self._report, self._on_adopted = song, submit, report, on_adopted
        self._busy = False
        self._time = self._not_before = self._retry_at = 0.0
        self._checked: Version | None = None  # nothing in it could be arranged
        self._causes: dict[Settings, str] = {}  # why each last failed
        self._skipped: set[Settings] = set()  # until the next retry, so that they hold up no other bars

    @property
    def finished(self) -> bool:
        """Whether all is arranged that can be."""
        return not self._busy and self._checked is self._song.now

    @property
    def failure(self) -> str:
        return next((self._causes[settings] for settings in self._skipped), "")

    def advance(self, time: float, playing_bar: int) -> None:
        self._time, version = time, self._song.now
        if self._skipped and time >= self._retry_at:
            self._skipped, self._checked = set(), None
        if self._busy or self.finished or time < self._not_before:
            return
        stale = stale_bars(version, self._skipped)
        if not len(stale):
            self._checked = version
            self._causes = {settings: self._causes[settings] for settings in self._skipped}
            return
        near = stale[(stale >= playing_bar) & (stale < playing_bar + 8)]
        bar = int(near[0] if len(near) and near[0] - stale[0] > FAR else stale[0])
        stretch, self._busy = stretch_from(version, bar, AROUND, AHEAD), True
        self._submit(Arrange(stretch), partial(self._answered, version, stretch.settings))

    def _answered(self, asked: Version, settings: Settings, answer: Answer) -> None:
        self._busy = False
        if asked is not self._song.now or isinstance(answer, Failure):
            self._not_before = self._time + PAUSE
        if isinstance(answer, Plan):
            self._song.adopt(answer, asked)
            self._causes.pop(settings, None)
            self._on_adopted()
        elif isinstance(answer, Failure):
            if self._causes.get(settings) == answer.cause:  # once may be the planner's death; twice is lasting
                self._skipped.add(settings)
                self._retry_at = self._time + RETRY
            else:
                self._report(answer.cause)
            self._causes[settings] = answer.cause
