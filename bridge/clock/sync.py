"""Another transport that sends its beat and tempo now and then, as Max's does."""

import math

from hcdmg.bridge.clock.timeline import ClockSource, Timeline


class SyncClock(ClockSource):
    name = "sync messages"

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self._beat, self._time, self._gap = math.nan, -math.inf, math.inf  # of the latest message

    def sync(self, time: float, beat: float, tempo: float) -> None:
        timeline, standing, gap = self.timeline, beat == self._beat, time - self._time
        if standing and gap < 0.1:
            return
        self._beat, self._time, self._gap, self.is_master = beat, time, gap, True
        if standing or not self.leads:
            timeline.halt(time)
        if standing:
            return
        elapsed = timeline.elapsed(time)
        error = beat - timeline.position(elapsed)
        if self.leads and abs(error) < 0.2:
            timeline.anchor(time, elapsed + error / 2, tempo)  # halfway, since messages come with jitter
        else:
            elapsed = round((elapsed - beat) * 4) / 4 + beat if self.leads else 0.0
            timeline.anchor(time, elapsed, tempo)
            timeline.jump(self, elapsed, beat)

    def poll(self, time: float) -> None:
        if time - self._time > max(2.5 * min(self._gap, 2), 0.5):
            self.timeline.halt(time)
