"""Telling the band's own notes, when they come back in, from the melody."""

from collections import Counter, deque
from collections.abc import Callable

RETURN_TIME = 0.06  # seconds
PROOF = 6  # of the last eight notes sent
RUNAWAY = 40  # arrivals of one note within a quarter of a second


class FeedbackFilter:
    """One cable that serves both ways returns each note as it is. A DAW with MIDI thru may change its channel."""

    def __init__(self, report: Callable[[str], None], retract: Callable[[set[tuple[int, int, int]]], None]) -> None:
        """`retract` gets the (channel, pitch, velocity) of notes that were let in before they proved to be echoes."""
        self._report, self._retract = report, retract
        self._sent: deque[tuple[float, int, int, int, int]] = deque(
            maxlen=256
        )  # time, channel, pitch, velocity, number
        self._count = 0
        self._suspects: deque[tuple[int, tuple[int, int, int]]] = deque(maxlen=PROOF)
        self._thru_until = 0  # the number of the last note sent that is expected back
        self._swallowed: set[tuple[int, int]] = set()
        self._arrivals: Counter[tuple[int, int]] = Counter()
        self._counted_since = self._runaway_at = float("-inf")

    def sent(self, time: float, channel: int, pitch: int, velocity: int) -> None:
        if velocity:
            self._count += 1
            self._sent.append((time, channel, pitch, velocity, self._count))

    def is_melody(self, time: float, channel: int, pitch: int, velocity: int) -> bool:
        if not velocity:
            swallowed = (channel, pitch) in self._swallowed
            self._swallowed.discard((channel, pitch))
            return not swallowed
        if self._is_echo(time, channel, pitch, velocity):
            self._swallowed.add((channel, pitch))
            return False
        return not self._runs_away(time, channel, pitch)

    def _is_echo(self, time: float, channel: int, pitch: int, velocity: int) -> bool:
        while self._sent and time - self._sent[0][0] > RETURN_TIME:
            self._sent.popleft()
        alike = [sent for sent in self._sent if sent[2:4] == (pitch, velocity)]
        if not alike or any(sent[1] == channel for sent in alike):
            return bool(alike)
        number = alike[-1][4]
        self._suspects.append((number, (channel, pitch, velocity)))
        if number > self._thru_until:
            if len(self._suspects) < PROOF or number - self._suspects[0][0] >= PROOF + 2:
                return False
            self._report("Feedback: the band comes back in through the DAW, and is ignored. Turn off that MIDI thru")
            self._retract({note for _, note in self._suspects})
        self._thru_until = number + 32
        return True

    def _runs_away(self, time: float, channel: int, pitch: int) -> bool:
        if time - self._counted_since > 0.25:
            self._arrivals, self._counted_since = Counter(), time
        self._arrivals[channel, pitch] += 1
        if self._arrivals[channel, pitch] < RUNAWAY:
            return False
        if time - self._runaway_at > 5:
            self._report(
                "Feedback: one note arrives over and over. A track both listens and sends to the bridge's cable; "
                "set its input to your keyboard alone"
            )
        self._runaway_at = time
        return True
