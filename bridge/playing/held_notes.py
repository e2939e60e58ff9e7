"""The keys and the pedal that are down, gathered into notes. Times are `elapsed` quarter notes."""

from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.notes import EARLY, NOTE, Array

JUST_NOW = 0.03  # seconds
MOST_WAITING = 2048


@dataclass(eq=False)
class Press:
    channel: int
    pitch: int
    velocity: int
    time: float  # on the wall clock
    start: float
    replaces: Press | None = None  # one of the same key that was never released
    overtaken: float | None = None  # when the next note came
    released: float | None = None
    silenced: float | None = None  # later than `released` under the pedal

    def is_over(self, elapsed: float) -> bool:
        return self.silenced is not None and self.silenced <= elapsed


class HeldNotes:
    def __init__(self) -> None:
        self.presses: list[Press] = []
        self._sounding: dict[tuple[int, int], Press] = {}
        self._pedalled: set[int] = set()

    @property
    def state(self) -> list[tuple[float, float | None, float | None]]:
        """It differs after each note that begins or ends."""
        return [(press.start, press.released, press.silenced) for press in self.presses]

    def press(self, time: float, elapsed: float, channel: int, pitch: int, velocity: int) -> Press:
        earlier = self._sounding.get((channel, pitch))
        press = Press(channel, pitch, velocity, time, elapsed)
        for held in self._sounding.values():
            if held.channel == channel and held.overtaken is None and elapsed > held.start + EARLY:
                held.overtaken = elapsed
        if earlier and earlier.released is None:
            press.replaces, earlier.replaces = earlier, None
            self.give_up(earlier, elapsed)
        elif earlier:
            self._silence(earlier, elapsed)
        if len(self.presses) < MOST_WAITING:
            self.presses.append(press)
            self._sounding[channel, pitch] = press
        return press

    def release(self, time: float, elapsed: float, channel: int, pitch: int) -> None:
        press = self._sounding.get((channel, pitch))
        if not press or press.released is not None:
            return
        if press.replaces and time - press.time < JUST_NOW:  # this ends the note before, so it was held until now
            press.replaces.released = press.replaces.silenced = press.start
            press.replaces = None
        elif channel in self._pedalled:
            press.released = elapsed
        else:
            self._silence(press, elapsed)

    def pedal(self, elapsed: float, channel: int, down: bool) -> None:
        (self._pedalled.add if down else self._pedalled.discard)(channel)
        for press in list(self._sounding.values()):
            if not down and press.channel == channel and press.released is not None:
                self._silence(press, elapsed)

    def all_off(self, time: float, elapsed: float, channel: int | None = None) -> None:
        """Spares the newest notes: Ardour sends All Notes Off just after a loop's first note."""
        for press in list(self._sounding.values()):
            if channel in (None, press.channel) and time - press.time > JUST_NOW:
                self._silence(press, elapsed)

    def give_up(self, press: Press, elapsed: float) -> None:
        """End a note whose Note Off was lost where the next one came, so that it hides none of those."""
        self._silence(press, elapsed if press.overtaken is None else press.overtaken)

    def _silence(self, press: Press, elapsed: float) -> None:
        press.released = elapsed if press.released is None else press.released
        press.silenced = elapsed
        del self._sounding[press.channel, press.pitch]

    def retract(self, notes: set[tuple[int, int, int]]) -> None:
        self.keep([press for press in self.presses if (press.channel, press.pitch, press.velocity) not in notes])

    def keep(self, presses: list[Press]) -> None:
        self.presses = presses
        self._sounding = {(press.channel, press.pitch): press for press in presses if press.silenced is None}


def as_notes(presses: list[Press], until: float) -> Array:
    """Notes that still sound are taken to last `until` then."""
    rows = []
    for press in presses:
        released = until if press.released is None else min(press.released, until)
        silenced = until if press.silenced is None else min(press.silenced, until)
        rows.append((press.start, max(released - press.start, 0.02), press.pitch, press.velocity, silenced - released))
    return np.array(rows, NOTE)
