"""The places at which a note may lie in a bar, for each of the metres that a melody may be in."""

from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.beatmodel import positions_of
from hcdmg.engine.music.grid import SLOT_TIMES, SLOTS, Metre
from hcdmg.engine.music.notes import Array

USUAL_METRES = Metre(4, 4), Metre(3, 4), Metre(6, 8)


@dataclass(frozen=True)
class Given:
    """What the user has settled."""

    metres: tuple[Metre, ...] = USUAL_METRES
    pickup: float | None = None  # beats from the first note to a downbeat
    tempo: float | None = None  # quarter notes a minute, roughly


class BarSlots:
    """Each array has a row for each slot of a bar of each metre. Lengths are in beats."""

    def __init__(self, metres: tuple[Metre, ...]) -> None:
        sizes = np.array([len(positions_of(metre)) for metre in metres])
        self.position = np.concatenate([positions_of(metre) for metre in metres])
        self.metre = np.repeat(np.arange(len(metres)), sizes)
        self.size = sizes[self.metre]
        self.quarters = np.array([metre.beat for metre in metres])[self.metre]  # in a beat
        self.length = np.array([metre.quarters for metre in metres])[self.metre] / self.quarters
        first = (sizes.cumsum() - sizes)[self.metre]
        within = np.arange(sizes.sum()) - first
        self.place = within // SLOTS + SLOT_TIMES[(self.quarters > 1).astype(int), within % SLOTS]
        # [slot, slots later]: which that is, and how far
        self.later = first[:, None] + (within[:, None] + np.arange(sizes.max())) % self.size[:, None]
        self.span = (self.place[self.later] - self.place[:, None]) % self.length[:, None]

    def nearest(self, place: float) -> Array:
        """Marks the slot of each metre that lies nearest to so many beats after a bar line."""
        distance = np.abs((self.place - place + self.length / 2) % self.length - self.length / 2)
        return np.asarray(distance <= distance[self.later].min(1))
