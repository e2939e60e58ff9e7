"""The downbeat on which a band that has been listening comes in."""

import math
from dataclasses import dataclass

import numpy as np

from hcdmg.bridge.clock.pulse import Pulse, PulseFinder
from hcdmg.engine.music.beatfinder import Beats
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import EARLY

FEWEST_NOTES = 6
# From the first note to the entry: two bars or four, of which the first may begin with a short rest
FEWEST_BARS, BARS_IN_DOUBT = 1.8, 3.7
SURE, SURE_OF_METRE = 0.7, 0.8  # chances that the bars are right, below which the band listens on
NOTICE = 0.5  # beats that the band takes to prepare its first, or half of that if a note tips the decision


@dataclass(frozen=True)
class Entry:
    metre: Metre
    pulse: Pulse  # at the downbeat, which is its beat 0

    @property
    def decided(self) -> float:
        return self.pulse.time_of(-NOTICE)

    def beats_before(self, finder: PulseFinder) -> Beats:
        """Whole bars, from that of the first note. They are counted back, since the latest reading is the best."""
        pulse, bar = self.pulse, self.metre.quarters / self.metre.beat
        heard = finder.beat_times()
        heard = heard[heard < pulse.time_of(-0.5)]
        to_come = np.linspace(heard[-1], pulse.time, round(-pulse.beat_at(heard[-1])) + 1)
        beats = Beats(np.append(heard[:-1], to_come), self.metre)
        last = len(beats.times) - 1
        bars = math.ceil((last - float(beats.beat_at(finder.onsets["time"][0])) - EARLY) / bar)
        return Beats(beats.time_of(last + np.arange(-math.ceil(bars * bar), 1)), self.metre)


def entry_for(finder: PulseFinder, time: float) -> Entry | None:
    """The next downbeat, if enough has been heard by then."""
    if len(finder.onsets) < FEWEST_NOTES:
        return None
    metre, pulse, chance = finder.best()
    bar = metre.quarters / metre.beat
    downbeat = bar * math.ceil((pulse.beat_at(time) + NOTICE / 2) / bar)
    bars = (downbeat - pulse.beat_at(finder.onsets["time"][0])) / bar
    is_sure, most = chance > SURE, BARS_IN_DOUBT
    if metre != finder.tracker.given.metres[0]:  # a wrong metre is never put right, so another one takes more
        is_sure, most = chance * finder.network_chance > SURE_OF_METRE, 2 * BARS_IN_DOUBT
    if bars < (FEWEST_BARS if is_sure else most):
        return None
    return Entry(metre, Pulse(pulse.time_of(downbeat), 0.0, pulse.period))
