"""Bars that come again. A player who meets the same groove and chords plays them as before."""

from itertools import pairwise

import numpy as np

from hcdmg.engine.music.band import HARMONY, PARTS, copy_parts
from hcdmg.engine.music.chords import NO_CHORD, TONES
from hcdmg.engine.music.dynamics import amplify
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.groove import PART_OF_ROW, PLAIN, bar_numbers
from hcdmg.engine.music.inputs import BITS_OF_PART, PART_OF_BIT, rhythm_bits
from hcdmg.engine.music.notes import Array, firsts

_ONLY = np.eye(len(PARTS), dtype=bool)[:, None]
_EVERY_BIT = np.arange(len(PART_OF_BIT))
_TONES = TONES.tolist()
type Kind = tuple[int | bytes, ...]
type Pairs = list[tuple[tuple[slice, int], slice]]  # a bar and a part, with the bar that it is played as


def is_original(rows: slice, sources: Array) -> Array:
    """[beat, part]: whether it is its own source."""
    return np.asarray(sources == np.arange(rows.start, rows.stop)[:, None])


class Repeats:
    """Remembers, for each part, the first bar of each kind. It works on `band` and on its own `bits`, in place."""

    def __init__(self, band: Array, stale: Array, groove: Array, cue: Array, pulse: Array, gains: Array) -> None:
        """The caller keeps `stale`, [beat, part or harmony], up to date. A bar returns at its own `gains`."""
        self.band, self.stale, self.bits, self.gains = band, stale, rhythm_bits(band), gains
        self._held, self._edges = groove["hold"].min(2), np.append(firsts(bar_numbers(pulse)), len(band))
        self._grooves = [groove["accent"][:, part == PART_OF_ROW] for part in range(len(PARTS))]
        self._plans = [np.column_stack([variant, cue]) for variant in groove["variant"].T]
        self._chords = band["chord"]
        self._rhythms: dict[Kind, slice] = {}
        self._voicings: dict[Kind, slice] = {}
        self.remember(slice(0, len(band)))

    def remember(self, rows: slice) -> None:
        """Take note of the bars among these rows that are played already, in the parts that have any to play."""
        wanted = self.stale[:, :HARMONY].any(0)
        played = wanted & ~self.stale[:, :HARMONY] & (self._chords[:, None] >= 0)
        for bar, part in self._bars(rows, played, np.logical_and):
            if self._plans[part][bar.start, 0] > PLAIN:  # no other rhythm is ever looked for
                self._rhythms.setdefault(self._rhythm_kind(bar, part), bar)
            self._remember_voicing(bar, part)

    def _edges_around(self, rows: slice) -> Array:
        first, last = np.searchsorted(self._edges, [rows.start + 1, rows.stop])
        return self._edges[first - 1 : last + 1]

    def _bars(self, rows: slice, marks: Array, over_beats: np.ufunc = np.logical_or) -> list[tuple[slice, int]]:
        """Each bar and part within `rows` that has `marks`, [beat of the song, part], in order."""
        edges = self._edges_around(rows)
        marked = over_beats.reduceat(marks[edges[0] : edges[-1]], edges[:-1] - edges[0])
        bars = [slice(*own) for own in pairwise(edges.tolist())]
        return [(bars[number], part) for number, part in np.argwhere(marked).tolist()]

    def _sources(self, rows: slice, pairs: Pairs) -> Array:
        """For each beat of `rows` and each part, the beat of the song that `pairs` put in its place."""
        edges = self._edges_around(rows)
        shifts = np.zeros((edges[-1] - edges[0], len(PARTS)), int)
        for (bar, part), earlier in pairs:
            shifts[bar.start - edges[0] : bar.stop - edges[0], part] = earlier.start - bar.start
        beats = np.arange(rows.start, rows.stop)
        return np.asarray(beats[:, None] + shifts[beats - edges[0]])

    def rhythm_sources(self, rows: slice, todo: Array) -> Array:
        """For each beat of `rows` and each part in `todo`, the beat that first has its variation. It may be itself."""
        cells = self._bars(rows, todo)
        return self._sources(rows, [(own, self._rhythms.setdefault(self._rhythm_kind(*own), own[0])) for own in cells])

    def copy_rhythms(self, rows: slice, sources: Array, chosen: Array) -> None:
        np.copyto(self.bits[rows], self.bits[sources[:, PART_OF_BIT], _EVERY_BIT], where=chosen[:, PART_OF_BIT])

    def repeat_voicings(self, rows: slice, todo: Array, remember: bool) -> None:
        """Give the bars in `todo` the pitches, accents and timing that they had before, and take those out of it."""
        pairs: Pairs = []
        for bar, part in self._bars(rows, todo):
            kind = self._voicing_kind(bar, part)
            before_any_chord = bar if self._anticipates(bar, part) else self._voicings.get(kind, bar)
            earlier = self._voicings.get((*kind, self._next_chord(bar)), before_any_chord)
            if earlier != bar:
                pairs.append(((bar, part), earlier))
            elif remember:
                self._remember_voicing(bar, part)
        if not pairs:
            return
        sources = self._sources(rows, pairs)
        copied = todo[rows] & ~is_original(rows, sources)
        for part in np.flatnonzero(copied.any(0)).tolist():
            copy_parts(self.band[rows], self.band.take(sources[:, part]), copied & _ONLY[part])
        amplify(self.band[rows], np.where(copied, self.gains[rows] / np.take_along_axis(self.gains, sources, 0), 1))
        todo[rows] &= ~copied

    def first_alike(self, rows: slice, todo: Array) -> tuple[Array, Array]:
        """For each beat of `rows` and each part, the same beat of the first bar in `todo` that is of its kind.

        Also which of them are new. Once those are played, the others can be copied.
        """
        seen: dict[Kind, slice] = {}
        alike: Pairs = []
        same: Pairs = []
        for bar, part in self._bars(rows, todo):
            kind, following = self._voicing_kind(bar, part), self._next_chord(bar) if part else 0
            alike.append(((bar, part), seen.setdefault(kind, bar)))
            if following != NO_CHORD:
                same.append(((bar, part), seen.setdefault((*kind, following, self._anticipates(bar, part)), bar)))
        is_new = is_original(rows, self._sources(rows, same))
        return (self._sources(rows, alike) - rows.start).clip(0), todo[rows] & is_new

    def _rhythm_kind(self, bar: slice, part: int) -> Kind:
        chords = self._chords[max(bar.start - 1, 0) : bar.stop].tolist() if part else []
        moves = bytes(one != other for one, other in pairwise(chords))
        return part, moves, self._grooves[part][bar].tobytes(), self._plans[part][bar].tobytes()

    def _voicing_kind(self, bar: slice, part: int) -> Kind:
        chords = self._chords[bar].tobytes() if part else b""
        return part, self._grooves[part][bar].tobytes(), self.bits[bar].take(BITS_OF_PART[part], 1).tobytes(), chords

    def _next_chord(self, bar: slice) -> int:
        beat = min(bar.stop, len(self.band) - 1)
        return NO_CHORD if self.stale[beat, HARMONY] else int(self._chords[beat])

    def _anticipates(self, bar: slice, part: int) -> bool:
        """Whether the groove strikes late in the bar's last beat, and holds that through the next."""
        is_held = part and self._held[min(bar.stop, len(self.band) - 1), part - 1]
        return bool(is_held and self._grooves[part][bar.stop - 1, 0, SLOTS // 2 :].any())

    def _leads_on(self, bar: slice, part: int) -> bool:
        """Whether it ends outside its chord."""
        last = bar.stop - 1
        pitches = set(self.band["pitch"][last, part - 1].tobytes()) - {0} if part else ()
        return not all(_TONES[self._chords[last]][pitch % 12] for pitch in pitches)

    def _remember_voicing(self, bar: slice, part: int) -> None:
        """A bar that leads to the next chord returns only before that chord."""
        kind = self._voicing_kind(bar, part)
        if not (self._leads_on(bar, part) or self._anticipates(bar, part)):
            self._voicings.setdefault(kind, bar)
        elif (following := self._next_chord(bar)) != NO_CHORD:
            self._voicings.setdefault((*kind, following), bar)
