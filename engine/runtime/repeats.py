"""Bars that come again. A player who meets the same groove and chords plays them as before."""

import numpy as np

from hcdmg.engine.music.band import PARTS, copy_parts
from hcdmg.engine.music.chords import TONES, changes
from hcdmg.engine.music.groove import PART_OF_ROW, PLAIN, bar_numbers
from hcdmg.engine.music.inputs import PART_OF_BIT, rhythm_bits
from hcdmg.engine.music.notes import Array, firsts

_BITS = [np.flatnonzero(np.equal(PART_OF_BIT, part)) for part in range(len(PARTS))]
_ONLY = np.eye(len(PARTS), dtype=bool)[:, None]
Kind = tuple[int | bytes, ...]


class Repeats:
    """Remembers, for each part, the first bar of each kind. It works on `band` and on its own `bits`, in place."""

    def __init__(self, band: Array, groove: Array, cue: Array, pulse: Array, settled: Array) -> None:
        """`settled`, [beat, part], marks what is played already."""
        self.band, self.bits = band, rhythm_bits(band)
        self._variant, self._cue = groove["variant"], cue
        self._grooves = [groove["accent"][:, part == PART_OF_ROW] for part in range(len(PARTS))]
        self._edges = np.append(firsts(bar_numbers(pulse)), len(band))
        self._rhythms: dict[Kind, slice] = {}
        self._voicings: dict[Kind, slice] = {}
        whole = np.logical_and.reduceat(settled & (band["chord"] >= 0)[:, None], self._edges[:-1])
        for number, part in np.argwhere(whole).tolist():
            bar = slice(*self._edges[number : number + 2])
            self._rhythms.setdefault(self._rhythm_kind(bar, part), bar)
            self._remember_voicing(bar, part)

    def _bars(self, rows: slice, todo: Array) -> list[tuple[slice, int]]:
        """Each bar and part that `todo`, [beat of the song, part], marks within `rows`, in order."""
        edges = self._edges[
            np.searchsorted(self._edges, rows.start, "right") - 1 : np.searchsorted(self._edges, rows.stop) + 1
        ]
        marked = np.logical_or.reduceat(todo[edges[0] : edges[-1]], edges[:-1] - edges[0])
        return [(slice(*edges[number : number + 2]), part) for number, part in np.argwhere(marked).tolist()]

    def repeat_rhythms(self, rows: slice, todo: Array, remember: bool) -> None:
        """Give the variations in `todo` the rhythm that they had before, and take those out of `todo`."""
        for bar, part in self._bars(rows, todo):
            if (earlier := self._rhythms.get(kind := self._rhythm_kind(bar, part), bar)) != bar:
                own = np.ix_(todo[bar, part], _BITS[part])
                self.bits[bar][own], todo[bar, part] = self.bits[earlier][own], False
            elif remember:
                self._rhythms[kind] = bar

    def repeat_voicings(self, rows: slice, todo: Array, remember: bool) -> None:
        """Likewise for pitches, accents and timing, once `bits` are settled."""
        for bar, part in self._bars(rows, todo):
            kind = self._voicing_kind(bar, part)
            earlier = self._voicings.get((*kind, self._next_chord(bar)), self._voicings.get(kind, bar))
            if earlier != bar:
                copy_parts(self.band[bar], self.band[earlier], todo[bar] & _ONLY[part])
                todo[bar, part] = False
            elif remember:
                self._remember_voicing(bar, part)

    def first_alike(self, rows: slice, todo: Array) -> Array:
        """For each beat of `rows` and each part, the same beat of the first bar in `todo` that is of its kind."""
        sources = np.repeat(np.arange(len(todo))[:, None], len(PARTS), 1)
        seen: dict[Kind, slice] = {}
        for bar, part in self._bars(rows, todo):
            sources[bar, part] = sources[seen.setdefault(self._voicing_kind(bar, part), bar), part]
        return np.asarray(sources[rows].clip(rows.start, rows.stop - 1) - rows.start)

    def _rhythm_kind(self, bar: slice, part: int) -> Kind:
        variant = self._variant[bar, part]
        harmony = (
            changes(self.band["chord"][max(bar.start - 1, 0) : bar.stop]) if part and variant.max() > PLAIN else variant
        )
        return part, self._grooves[part][bar].tobytes(), variant.tobytes(), self._cue[bar].tobytes(), harmony.tobytes()

    def _voicing_kind(self, bar: slice, part: int) -> Kind:
        chords = self.band["chord"][bar].tobytes() if part else b""
        return part, self._grooves[part][bar].tobytes(), self.bits[bar, _BITS[part]].tobytes(), chords

    def _next_chord(self, bar: slice) -> int:
        return int(self.band["chord"][min(bar.stop, len(self.band) - 1)])

    def _remember_voicing(self, bar: slice, part: int) -> None:
        """A bar that ends outside its chord leads to the next one, and returns only before that chord."""
        kind, last = self._voicing_kind(bar, part), self.band[bar.stop - 1]
        pitches = last["pitch"][part - 1]
        leads = part and not TONES[last["chord"], pitches[pitches > 0] % 12].all()
        self._voicings.setdefault((*kind, self._next_chord(bar)) if leads else kind, bar)
