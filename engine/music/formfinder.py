"""Reading a song's form from its melody alone, with a small network that judges each bar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from hcdmg.engine.music.barfeatures import bar_inputs, bar_shapes
from hcdmg.engine.music.boundaries import find_boundaries, steady_sections, with_transitions
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.naming import found_names, given_names
from hcdmg.engine.music.notes import Array, firsts
from hcdmg.engine.music.outline import SECTION_BARS
from hcdmg.engine.music.sectionnames import NAMES
from hcdmg.engine.music.sections import FOUR_BARS, Section

NETWORK = ("first", "looks", "own", "mixes", "output")
HEADS = ("phrase", "section", "fill", "level")  # and then one for each of NAMES
READING = np.dtype([*((head, "f4") for head in HEADS), ("names", "f4", len(NAMES))])
LONGEST_READ = 256  # bars at once, since each is compared with all the others
LONGEST_LOOP = 16  # bars
CERTAIN = 20.0  # log odds


def run_network(weights: Sequence[Any], features: Any, views: Any) -> Any:
    """[bar, head]. It takes arrays, or tensors for training. The last row of a table is its offset."""
    first, looks, own, mixes, output = weights
    hidden = (features @ first[:-1] + first[-1]).clip(min=0)
    for look, keep, mix in zip(looks, own, mixes, strict=True):
        seen = (views @ (hidden @ look)).reshape(len(features), -1)
        hidden = hidden + (hidden @ keep[:-1] + keep[-1] + seen @ mix).clip(min=0)
    return hidden @ output[:-1] + output[-1]


@dataclass(frozen=True)
class FormFinder:
    network: tuple[Array, ...]
    phrase_prices: Array  # by length in bars
    name_energies: Array  # of people's sections with each of NAMES
    fill_from: float  # the score from which fills agree best with people's
    energy_scale: float  # a guess lies nearer the mean than the truth does; this gives it people's range

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array]) -> FormFinder:
        network = tuple(tables[f"form.{name}"] for name in NETWORK)
        prices, energies = tables["form.phrase_prices"], tables["form.name_energies"]
        return cls(network, prices, energies, tables["form.fill_from"].item(), tables["form.energy_scale"].item())

    def sections(
        self, melody: Array, grid: Grid, named: Sequence[tuple[int, str]] = (), loop: bool = False
    ) -> tuple[Section, ...]:
        """Sections that cover `grid`. Those that are `named`, as (first bar, name), overrule what is found.

        Bars before the first named one are read from the melody. A short `loop` stays steady, unless it is named.
        """
        origin, bars = int(grid.bar[0]), int(grid.bar[-1] - grid.bar[0]) + 1
        in_order = sorted(named, key=lambda marker: marker[0])
        given = {max(int(bar) - origin, 0): name for bar, name in in_order if bar < origin + bars}
        short_loop = loop and bars <= LONGEST_LOOP
        if not given and (short_loop or not melody["onset"].any()):
            return steady_sections(origin, bars, in_turns=not short_loop)
        reading, sung = self.read(melody, grid)
        phrases, starts = find_boundaries(reading["phrase"], reading["section"], sung, self.phrase_prices)
        if given:  # a found section needs two bars before the first named one, unless it opens the song
            starts = [bar for bar in starts if bar + (bar > 0) < min(given)]
        sections = [self._section(reading, phrases, first, last) for first, last in pairwise([*starts, *given, bars])]
        pitches, _ = bar_shapes(melody, grid)
        found = found_names(sections[: len(starts)], pitches, reading["names"], self.name_energies)
        sections = found + given_names(sections[len(starts) :], list(given.values()), self.name_energies)
        return tuple(section.moved(origin) for section in with_transitions(sections, loop))

    def read(self, melody: Array, grid: Grid) -> tuple[Array, range]:
        """A row of READING for each bar, and the bars from the melody's first to its last. Only those are read."""
        downbeats = np.append(firsts(grid.bar), len(grid))
        reading = np.zeros(len(downbeats) - 1, READING)
        reading["fill"] = -np.inf
        if not len(bars := grid.bar[melody["onset"].any(1)] - grid.bar[0]):
            return reading, range(0)
        sung = range(bars[0], bars[-1] + 1)
        pieces = -(-len(sung) // LONGEST_READ)
        step = SECTION_BARS * -(-len(sung) // (pieces * SECTION_BARS))
        for first, last in pairwise([*sung[::step], sung.stop]):
            start, stop = downbeats[[first, last]]
            scores = run_network(self.network, *bar_inputs(melody[start:stop], grid.cut(start, stop)))
            reading[first:last] = scores.astype(np.float32).view(READING)[:, 0]
            reading["level"][first:last] = _with_contrast(reading["level"][first:last], self.energy_scale)
        if len(sung) > 1 and downbeats[1] < downbeats[2] - downbeats[1] and sung.start == 0:
            reading["phrase"][1] = reading["section"][1] = CERTAIN  # a short first bar is a pickup
        return reading, sung

    def _section(self, reading: Array, phrases: Array, first: int, last: int) -> Section:
        own = reading[first:last]
        inner = phrases[slice(*np.searchsorted(phrases, [first + 1, last]))] - first
        fills = tuple(np.flatnonzero(own["fill"] > self.fill_from).tolist())
        energy = float(own["level"].mean())
        fours = np.split(own["level"], range(FOUR_BARS, len(own) - 1, FOUR_BARS))
        swell = tuple(round(float(level.mean()) - energy, 1) for level in fours)  # a finer one is not heard
        return Section(first, "", len(own), energy=energy, phrases=(0, *inner.tolist()), fills=fills, swell=swell)


def steady_rise(level: Array) -> Array:
    """The straight line that lies nearest to `level`."""
    position = np.arange(len(level)) - (len(level) - 1) / 2
    return np.asarray(level.mean() + position * (position @ level) / max(position @ position, 1))


def _with_contrast(level: Array, scale: float) -> Array:
    """The steady rise through a song is foreseen at its true size, so only what departs from that is scaled."""
    rise = steady_rise(level)
    return np.asarray(rise - level.mean() + scale * (level - rise))
