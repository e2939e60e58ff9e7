"""What a file's markers say of its chords and its form."""

from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.chart import Chart
from hcdmg.engine.music.events import MARKER, Meta
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.midifile import marker_checksum
from hcdmg.engine.music.notes import EARLY
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.music.sectionnames import UNSUNG, names_a_section, section_kind
from hcdmg.engine.music.spelling import typed_symbol
from hcdmg.engine.music.symbols import OPEN, SYMBOL

SHORTEST_LETTER = 12  # quarter notes; rehearsal letters lie further apart than chords do


def text_of(marker: Meta) -> str:
    return marker.data.decode(errors="replace").strip()


@dataclass(frozen=True)
class Markers:
    chords: list[Meta]
    sections: list[Meta]
    ours: set[Meta]  # hcdmg wrote these, and nobody has changed them

    @classmethod
    def of(cls, piece: Piece) -> Markers:
        markers = sorted((meta for meta in piece.texts if meta.kind == MARKER), key=lambda meta: meta.time)
        ours = {meta for meta in markers if marker_checksum(meta) in piece.own_markers}
        chords = [meta for meta in markers if typed_symbol(text_of(meta))]
        only_letters = all(names_a_section(text_of(meta)) for meta in chords) and ours.isdisjoint(chords)
        if only_letters and np.diff([meta.time for meta in chords]).min(initial=np.inf) >= SHORTEST_LETTER:
            chords = []
        taken = set(chords)
        return cls(chords, [meta for meta in markers if meta not in taken and names_a_section(text_of(meta))], ours)

    def chart(self, grid: Grid) -> Chart:
        """A chord lasts until the next. One that stands alone, and so is no sheet, lasts for its bar."""
        symbols = np.full(len(grid), np.array(OPEN, SYMBOL))
        beats = [int(grid.edges.searchsorted(meta.time - 2 * EARLY)) for meta in self.chords]
        end = len(grid) if len(beats) != 1 else grid.first_beat(grid.bar_at(self.chords[0].time + EARLY) + 1)
        for meta, first, last in zip(self.chords, beats, [*beats[1:], end], strict=False):
            if meta not in self.ours:
                symbols[first:last] = typed_symbol(text_of(meta))
        theirs = " ".join(text_of(meta) for meta in self.chords if meta not in self.ours)
        return Chart.of(symbols, grid).spelled_as_in(theirs) if theirs else Chart()

    def named(self, grid: Grid) -> tuple[tuple[int, str], ...]:
        """Each section's first bar and name, unless they are all ours. A marker on a pickup means the bar after it."""
        kinds = {section_kind(text_of(meta)) for meta in self.sections}
        if self.ours.issuperset(self.sections) or kinds <= UNSUNG:  # those would stretch over the unmarked verses
            return ()
        bars = [grid.bar_at(meta.time) for meta in self.sections]
        late = [
            2 * meta.time > grid.bar_start(bar) + grid.bar_start(bar + 1)
            for meta, bar in zip(self.sections, bars, strict=True)
        ]
        return tuple(
            (bar + is_late, text_of(meta)) for meta, bar, is_late in zip(self.sections, bars, late, strict=True)
        )
