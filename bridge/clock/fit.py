"""A steady pulse from a jittery MIDI clock."""

from collections import deque

import numpy as np

TICKS = 24  # a quarter note
MEMORY = 96
SURPRISE = 0.0045  # seconds off the fitted line; jitter stays below it
SHORTEST_TICK, LONGEST_TICK = 60 / 400 / TICKS, 60 / 12 / TICKS


class ClockFit:
    """A straight line through the latest ticks. Three surprises in a row are a new tempo; fewer are hiccups."""

    def __init__(self) -> None:
        self.period = 60 / 120 / TICKS
        self.latest = -np.inf  # when the latest tick should have come
        self.arrived = -np.inf
        self._count = 0
        self._points: deque[tuple[int, float]] = deque(maxlen=MEMORY)
        self._surprises: list[tuple[int, float]] = []

    @property
    def tempo(self) -> float:
        return 60 / TICKS / self.period

    def tick(self, time: float, after_jump: bool = False) -> None:
        """`after_jump` allows the tick to be out of phase, as the first one after a locate is."""
        self._count += 1
        self.latest += self.period
        late, gap, self.arrived = time - self.latest, time - self.arrived, time
        if gap > LONGEST_TICK:
            self._points.clear()
        elif abs(late) > SURPRISE and after_jump:
            self._shift(late, MEMORY)
        elif abs(late) > SURPRISE and len(self._points) > 5:
            self._surprises = [*self._surprises[-2:], (self._count, time)]
            gaps = np.diff([when for _, when in self._surprises])
            # Ticks that were held up arrive in a burst, and say nothing about the tempo.
            if len(gaps) < 2 or gaps.min() < max(SHORTEST_TICK, 0.5 * gaps.max()):
                return
            if abs(gaps.mean() - self.period) < SURPRISE / 2:  # the sender stumbled, and goes on as before
                self._shift(late - (gaps[-1] + gaps.sum() - 3 * self.period) / 3, MEMORY // 4)
                self._points.extend(self._surprises[:-1])
            else:
                self._points = deque(self._surprises[:-1], MEMORY)
        self._surprises = []
        self._points.append((self._count, time))
        self._fit(time)

    def _shift(self, seconds: float, kept: int) -> None:
        self._points = deque([(count, when + seconds) for count, when in self._points][-kept:], MEMORY)

    def _fit(self, time: float) -> None:
        counts, times = (np.array(self._points) - (self._count, time)).T
        centred = counts - counts.mean()
        if len(counts) > 1:
            self.period = float(np.clip(centred @ times / (centred @ centred), SHORTEST_TICK, LONGEST_TICK))
        self.latest = time + float(times.mean() - self.period * counts.mean())
