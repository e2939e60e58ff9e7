"""Where melodies put their notes: a recurrent network that judges each tempo in turn, and the corpus's gaps."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np

from hcdmg.engine.music.grid import SLOTS, Metre
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.onsets import note_features

TEMPOS = np.geomspace(42, 228, 28)  # beats a minute
PERIODS = 60 / TEMPOS
BIN = float(np.log(TEMPOS[1] / TEMPOS[0]))
# The bars that the model knows, by beats and whether those are compound. A `position` is a slot of one of them.
FIRST_POSITION = {(4, False): 0, (3, False): 4 * SLOTS, (2, False): 7 * SLOTS, (2, True): 9 * SLOTS}
POSITIONS = 11 * SLOTS
LONGEST_GAP = 4 * SLOTS  # the last that is counted, which stands for all longer ones too
FEW_ROWS = 4  # up to here, a product row by row is the faster
type Memory = tuple[Array, Array]


def nearest_bin(periods: Array, parts: int = 1) -> Array:
    """The nearest of `PERIODS`, or of so many parts of each."""
    bins = np.rint(np.log(PERIODS[0] / periods) * (parts / BIN)).astype(int)
    return np.asarray(np.minimum(np.maximum(bins, 0), parts * (len(PERIODS) - 1)))


@lru_cache(64)
def positions_of(metre: Metre) -> Array:
    """The position of each slot of a bar. Other metres are put together from the known ones, as 5/4 is of 3 and 2."""
    place, size = (metre.pulses()[name].astype(int) for name in ("place", "size"))
    if metre.compound:
        beats = FIRST_POSITION[2, True] + SLOTS * np.where(size == 3, place > 0, place % 2)
    else:
        beats = np.array([FIRST_POSITION[max(own, 2), False] for own in size]) + SLOTS * place
    short = round((metre.beats - metre.quarters / metre.beat) * SLOTS)  # the last beat of 7/8 has half its slots
    return np.asarray((beats[:, None] + np.arange(SLOTS)).ravel()[: metre.beats * SLOTS - short])


@dataclass(frozen=True, eq=False)
class BeatModel:
    # The last row of each of these three is the offset.
    reading: Array
    gates: Array  # of an LSTM, from what is read and from its own state
    output: Array
    gaps: Array  # [position, slots to the next note], as log chances
    shares: Array  # of each position among the notes of its metre, as logs

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array]) -> BeatModel:
        return cls(*(tables[each.name].astype(np.float32) for each in fields(cls)))

    def scores(
        self, onsets: Array, periods: Array = PERIODS, first: int = 0, memory: Memory | None = None
    ) -> tuple[Array, Memory]:
        """[note, period, position] as log chances, for the notes from `first` on, and the memory to go on with."""
        read = np.maximum(_layer(note_features(onsets, periods, first), self.reading), 0)
        width, inputs = len(self.output) - 1, read.shape[2]
        driven = (read.reshape(-1, inputs) @ self.gates[:inputs] + self.gates[-1]).reshape(*read.shape[:2], -1)
        state, cell = memory or (np.zeros((len(periods), width), np.float32),) * 2
        states, recurrent = np.empty((*read.shape[:2], width), np.float32), self.gates[inputs:-1]
        admit, keep, news, show = (slice(at, at + width) for at in range(0, 4 * width, width))
        product = np.vecmat if len(periods) <= FEW_ROWS else np.matmul
        for note, own in enumerate(driven):
            # The gates' weights are stored halved, so that one tanh gives their sigmoids too.
            squashed = np.tanh(own + product(state, recurrent))
            opened = squashed / 2 + 0.5
            cell = opened[:, keep] * cell + opened[:, admit] * squashed[:, news]
            states[note] = state = opened[:, show] * np.tanh(cell)
        scores = _layer(states, self.output)
        scores -= scores.max((1, 2), keepdims=True)
        return scores - np.log(np.exp(scores).sum((1, 2), keepdims=True)), (state, cell)


def _layer(rows: Array, weights: Array) -> Array:
    return np.asarray(rows.reshape(-1, rows.shape[2]) @ weights[:-1] + weights[-1]).reshape(*rows.shape[:2], -1)
