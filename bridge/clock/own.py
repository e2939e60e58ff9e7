"""The bridge's own clock, at a tempo that is given or tapped."""

from hcdmg.bridge.clock.timeline import ClockSource, Timeline

TAP_MEMORY = 2.5  # seconds


class OwnClock(ClockSource):
    name = "own clock"

    def __init__(self, timeline: Timeline, tempo: float | None) -> None:
        super().__init__(timeline)
        self.given_tempo = tempo
        self.start = 0.0  # the place from which it plays
        self.loop: tuple[float, float] | None = None
        self._taps: list[float] = []
        self.tap_count = 0  # of the latest series

    def play(self, time: float, tempo: float, count_in: float = 0.0) -> None:
        """It reaches `start` in `count_in` quarter notes from now. With less than none, it has passed there."""
        self.timeline.halt(time)
        self.timeline.anchor(time, -count_in, tempo)
        self._go_to(0.0, self.start)

    def locate(self, time: float, place: float) -> None:
        self.start = place
        if self.leads:
            self._go_to(self.timeline.elapsed(time), place)

    def set_loop(self, time: float, loop: tuple[float, float] | None) -> None:
        """It goes to the loop, unless it is playing within it."""
        self.loop, timeline = loop, self.timeline
        if self.leads:
            timeline.loop = loop
        if loop and not (self.leads and loop[0] <= timeline.place(timeline.elapsed(time)) < loop[1]):
            self.locate(time, loop[0])
        elif loop:
            self.start = loop[0]

    def poll(self, time: float) -> None:
        timeline, elapsed = self.timeline, self.timeline.elapsed(time)
        if timeline.loop and (beyond := timeline.place(elapsed) - timeline.loop[1]) >= 0:
            start, end = timeline.loop
            self._go_to(elapsed - beyond % (end - start), start)

    def _go_to(self, elapsed: float, place: float) -> None:
        """The timeline is told of the loop, so that its wrap is foreseen."""
        self.timeline.jump(self, elapsed, place)
        self.timeline.loop = self.loop if self.loop and place < self.loop[1] else None

    def set_tempo(self, time: float, tempo: float) -> None:
        self.given_tempo = tempo
        self.run_at(time, tempo)

    def run_at(self, time: float, tempo: float) -> None:
        if self.leads:
            self.timeline.anchor(time, self.timeline.elapsed(time), tempo)

    def tap(self, time: float, beat: float = 1.0) -> None:
        """`beat` is the quarter notes from one tap to the next."""
        if self._taps and time - self._taps[-1] < 0.15:  # a bounce, or a flood
            return
        goes_on = bool(self._taps) and time - self._taps[-1] < TAP_MEMORY
        self._taps, self.tap_count = ([*self._taps[-4:], time], self.tap_count + 1) if goes_on else ([time], 1)
        if len(self._taps) > 1:
            self.set_tempo(time, min(60 * beat * (len(self._taps) - 1) / (time - self._taps[0]), 300))
