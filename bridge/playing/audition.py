"""A chord under a bar's melody, to hear before it is chosen."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from hcdmg.bridge.playing.player import Player
from hcdmg.engine.music.chart import typed_bars
from hcdmg.engine.music.notes import EARLY, Array, make_notes, shifted, starting_in
from hcdmg.engine.music.symbols import INTERVALS, Symbol
from hcdmg.engine.song.stretch import harmonised
from hcdmg.engine.song.version import Version

LOWEST_BASS, LOWEST_TONE = 36, 52
VELOCITY = 76
MELODY = 3  # among the player's parts, after drums, bass and chords


class Audition:
    def __init__(self, band: Callable[[int, int, int], None], melody: Callable[[int, int], None]) -> None:
        """`band` takes part, pitch and velocity, and `melody` the last two."""

        def send(part: int, pitch: int, velocity: int) -> None:
            (melody if part == MELODY else partial(band, part))(pitch, velocity)

        self._player = Player(send, lambda _: None)
        self._began, self._rate = 0.0, 1.0

    def play(self, time: float, version: Version, bar: int, text: str, tempo: float) -> None:
        symbols = typed_bars(f"|{text}")[1][0]
        start, end = version.grid.bar_start(bar), version.grid.bar_start(bar + 1)
        length = (end - start) / len(symbols)
        chords = [_voiced(own, index * length, length) for index, own in enumerate(symbols) if own.chord >= 0]
        bass, tones = (np.concatenate([make_notes(), *(own[rows] for own in chords)]) for rows in np.s_[:1, 1:])
        melody = shifted(harmonised(starting_in(version.melody, start - EARLY, end - EARLY)), -start)
        melody["start"] = melody["start"].clip(0)
        self.hush()
        self._began, self._rate = time, tempo / 60
        self._player.queue(0, end - start, [make_notes(), bass, tones, melody], 0, seamless=False, chase=False)

    def advance(self, time: float) -> float:
        """Returns the time at which there is more to do."""
        self._player.advance((time - self._began) * self._rate)
        return self._began + self._player.next_due / self._rate + 1e-7

    def hush(self) -> None:
        self._player.hush(math.inf)


def _voiced(symbol: Symbol, start: float, length: float) -> Array:
    """The bass note, and then the chord in close position."""
    root = symbol.chord % 12
    bass = LOWEST_BASS + (root + symbol.slash - LOWEST_BASS) % 12
    tones = [LOWEST_TONE + (root + interval - LOWEST_TONE) % 12 for interval in INTERVALS[symbol.quality]]
    return make_notes([start] * (1 + len(tones)), length, [bass, *tones], VELOCITY)
