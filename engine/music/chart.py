"""The chords that the user has given, by bar, and the text that they are typed in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import cycle, pairwise

import numpy as np

from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import Array, firsts
from hcdmg.engine.music.spelling import spellings, typed_symbol
from hcdmg.engine.music.symbols import OPEN, SYMBOL, Symbol
from hcdmg.presets import ControlError
from hcdmg.presets.controls import MOST_BARS

type Bar = tuple[Symbol, ...]  # they share its beats evenly
HOLDS = ("/", "-", ".", "%")


@dataclass(frozen=True)
class Chart:
    progression: tuple[Bar, ...] = ()  # repeated from `origin` on
    origin: int = 0
    bars: Mapping[int, Bar] = field(default_factory=dict)  # these go before the progression
    spelled: Mapping[Symbol, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.progression or self.bars)

    def at(self, bar: int) -> Bar:
        if bar in self.bars or bar < self.origin or not self.progression:
            return self.bars.get(bar, (OPEN,))
        return self.progression[(bar - self.origin) % len(self.progression)]

    def symbols(self, grid: Grid) -> Array:
        """One for each beat."""
        if not self:
            return np.full(len(grid), np.array(OPEN, SYMBOL))
        symbols: list[Symbol] = []
        for first, last in pairwise([*firsts(grid.bar).tolist(), len(grid)]):
            own = self.at(int(grid.bar[first]))
            symbols += [own[beat * len(own) // (last - first)] for beat in range(last - first)]
        return np.array(symbols, SYMBOL)

    def with_bars(self, numbers: range, bars: tuple[Bar, ...]) -> Chart:
        """`bars` are repeated as often as they must be."""
        return replace(self, bars={**self.bars, **dict(zip(numbers, cycle(bars)))})

    def moved(self, bars: int) -> Chart:
        return replace(self, origin=self.origin + bars, bars={bar + bars: own for bar, own in self.bars.items()})

    def spelled_as_in(self, text: str) -> Chart:
        return replace(self, spelled={**self.spelled, **spellings(_words(re.sub("[|:]", " ", text)))})

    @classmethod
    def of(cls, symbols: Array, grid: Grid) -> Chart:
        """From a symbol for each beat."""
        downbeats = firsts(grid.bar)
        by_bar = (tuple(map(Symbol._make, own.tolist())) for own in np.split(symbols, downbeats[1:]))
        numbered = zip(grid.bar[downbeats].tolist(), by_bar, strict=True)
        return cls(bars={bar: own for bar, own in numbered if set(own) != {OPEN}})


def typed_bars(text: str) -> tuple[int | None, tuple[Bar, ...]]:
    """The bar, from 0, that the text names before a colon, and the bars that follow."""
    first = None
    if found := re.match(r"\s*(\d+)\s*:", text):
        first, text = int(found[1][:9]) - 1, text[found.end() :]
        if not 0 <= first < MOST_BARS:
            raise ControlError(f"bars are counted from 1 to {MOST_BARS:,}")
    has_bar_lines, bars = "|" in text, list[Bar]()
    cells = re.split(r":?\|+:?|\n", text) if has_bar_lines else [word for word in _words(text) if word != "-"]
    for cell in cells:
        if words := _words(cell):
            bars.append(bars[-1] if words == ["%"] and bars else _bar(words, bars[-1][-1] if bars else OPEN))
    if not bars:
        raise ControlError("no chord was given; type them as in Am F C G/B")
    return first, tuple(bars)


def _words(text: str) -> list[str]:
    """A dash before a capital parts two chords, as in Am-F-C."""
    return [word for word in re.split(r"[\s;]+|,(?![^(]*\))|(?<=\S)-(?=[A-G])", text) if word]


def _bar(words: list[str], before: Symbol) -> Bar:
    symbols = [before]
    for word in words:
        symbol = symbols[-1] if word in HOLDS else OPEN if word == "?" else typed_symbol(word)
        if symbol is None:
            raise ControlError(f"{word[:40]!r} is no chord that is known; try one such as Am, F#m7b5, Bbmaj7 or G/B")
        symbols.append(symbol)
    return tuple(symbols[1:])
