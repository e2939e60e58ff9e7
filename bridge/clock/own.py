"""The bridge's own clock, at a tempo that is given or tapped."""

from hcdmg.bridge.clock.timeline import ClockSource, Timeline

TAP_MEMORY = 2.5  # seconds


class OwnClock(ClockSource):
    name = "own clock"

    def __init__(self, timeline: Timeline, tempo: float | None) -> None:
        super().__init__(timeline)
        self.given_tempo = tempo
        self._taps: list[float] = []

    def play(self, time: float, tempo: float, count_in: float = 0.0) -> None:
        """Bar 1 begins `count_in` quarter notes from now."""
        self.timeline.halt(time)
        self.timeline.anchor(time, -count_in, tempo)
        self.timeline.jump(self, 0.0, 0.0)

    def set_tempo(self, time: float, tempo: float) -> None:
        self.given_tempo = tempo
        self.run_at(time, tempo)

    def run_at(self, time: float, tempo: float) -> None:
        if self.leads:
            self.timeline.anchor(time, self.timeline.elapsed(time), tempo)

    def tap(self, time: float) -> None:
        if self._taps and time - self._taps[-1] < 0.15:  # a bounce, or a flood
            return
        self._taps = [*self._taps[-4:], time] if self._taps and time - self._taps[-1] < TAP_MEMORY else [time]
        if len(self._taps) > 1:
            self.set_tempo(time, min(60 * (len(self._taps) - 1) / (time - self._taps[0]), 300))
