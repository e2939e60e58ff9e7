"""The model's work on one stretch of a song: filling in what is stale, or following a melody live."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from hcdmg.engine.music.band import HARMONY
from hcdmg.engine.music.chords import NO_CHORD, TRIAD
from hcdmg.engine.music.melody import melody_chroma
from hcdmg.engine.music.signatures import signature_of
from hcdmg.engine.music.symbols import Symbol, extend_chords, symbols_of
from hcdmg.engine.music.tonality import BLUES_FROM, IDIOM, blues_keys
from hcdmg.engine.runtime.analysis import Analysis
from hcdmg.engine.runtime.composer import Composer
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.sound import SoundResolver
from hcdmg.engine.song.stretch import Plan, Stretch

SUGGESTIONS = 5
NEIGHBOURS = 4  # bars on each side of a short stretch, whose chords it must lead from and to


@dataclass(frozen=True, eq=False)
class Filling:
    model: Model
    resolver: SoundResolver
    stretch: Stretch

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(self.model, self.stretch)

    def _composer(self, rows: slice) -> Composer:
        known, settings, identity = self.analysis, self.stretch.settings, self.stretch.identity
        grid, melody, outline = (
            self.stretch.grid.cut(rows.start, rows.stop),
            known.melody[rows].copy(),
            known.outline[rows].copy(),
        )
        melody["heard"] &= ~known.instrumental[rows]
        # Live, the user's parts have hardly been heard, and the band would change with each bar.
        players = known.kept.players if known.kept and self.stretch.sections is not None else None
        sound = self.resolver.resolve(settings, identity, grid.pulse[len(grid) // 2], players)
        if sound.idiom[IDIOM.index("blue")] > BLUES_FROM and settings.key is None:
            outline["key"] = blues_keys(outline["key"], melody_chroma(melody))
        evidence = known.kept.evidence[rows] if known.kept and known.kept.is_pitched else None
        guide = None if known.guide is None else known.guide[rows]
        return Composer(self.model, settings, identity, sound, grid, melody, outline, evidence, guide)

    def fill(self, windows: int | None = None) -> Plan:
        """Arrange what is stale, in all its windows or in the first few."""
        stretch, own = self.stretch, self.stretch.own
        band, wanted = stretch.band[own], stretch.beats["stale"][own]
        composer, stale = self._composer(own), wanted.copy()
        if self.analysis.kept:
            self.analysis.kept.write_into(stretch.band)
            stale[:, self.analysis.kept.parts] = False
        if stale[:, HARMONY].any() and (wider := self._with_neighbours()) != own:
            self._choose_chords(wider)
            stale[:, HARMONY] = False
        done = list(islice(composer.windows(band, stale, self.analysis.user_chords[own]), windows)) or [
            slice(0, len(band))
        ]
        extend_chords(band, self.analysis.user_symbols[own])
        rows = slice(done[0].start, done[-1].stop)
        first = stretch.first + own.start + rows.start
        return Plan(first, band[rows], wanted[rows], composer.sound.touch.programs, self.analysis.sections)

    def suggest(self, bar: int) -> list[str]:
        """The best other chords for the whole of this bar, the best first."""
        grid, progression = self.stretch.grid, self.stretch.band["chord"]
        near, own = grid.rows(bar - NEIGHBOURS, bar + NEIGHBOURS + 1), grid.rows(bar, bar + 1)
        scores = self._composer(near).rate_chords(
            progression[near], slice(own.start - near.start, own.stop - near.start)
        )
        sharps = signature_of(int(self.analysis.keys[0][own.start])).sharps
        # A seventh more or less is no other chord to choose.
        ranked = {TRIAD[chord]: chord for chord in np.argsort(scores).tolist()}
        if len(current := set(progression[own].tolist())) == 1 and NO_CHORD not in current:
            del ranked[TRIAD[current.pop()]]
        best = sorted(ranked.values(), key=lambda chord: -scores[chord])[:SUGGESTIONS]
        return [Symbol(chord).name(sharps) for chord in best]

    def _with_neighbours(self) -> slice:
        """A short stretch's own beats, widened over those beside them whose chords are settled."""
        stretch, grid, own = self.stretch, self.stretch.grid, self.stretch.own
        first_bar, last_bar = int(grid.bar[own.start]), int(grid.bar[own.stop - 1]) + 1
        if last_bar - first_bar > 2 * NEIGHBOURS:
            return own
        near = grid.rows(first_bar - NEIGHBOURS, last_bar + NEIGHBOURS)
        settled = (stretch.band["chord"] >= 0) & ~stretch.beats["stale"][:, HARMONY]
        before, after = settled[near.start : own.start][::-1], settled[own.stop : near.stop]
        return slice(own.start - int(before.cumprod().sum()), own.stop + int(after.cumprod().sum()))

    def _choose_chords(self, rows: slice) -> None:
        """The parts are played apart from this, since the neighbours have another band."""
        stretch = self.stretch
        chords_only = np.zeros_like(stretch.beats["stale"])
        chords_only[stretch.own, HARMONY] = stretch.beats["stale"][stretch.own, HARMONY]
        for _ in self._composer(rows).windows(stretch.band[rows], chords_only[rows], self.analysis.user_chords[rows]):
            pass

    def follow(self, beat: int, planned: bool) -> Plan | None:
        """Settle the chord on `beat`, and play on from there. Notes that are `planned` stay if the chord does."""
        band, symbol, composer = self.stretch.band, self.analysis.user_symbols[beat], self._composer(self.stretch.own)
        if (chord := int(symbol["chord"])) < 0:
            chord = composer.settle_chord(beat, int(band["chord"][beat - 1]) if beat else NO_CHORD)
        if planned and (chord, symbol["extension"], symbol["slash"]) == symbols_of(band)[beat].item():
            return None
        done = np.ones((len(band) - beat, HARMONY + 1), bool)
        done[:, 0] = not planned  # a new chord leaves the drums alone
        keep = ~done[0, :HARMONY]
        if self.analysis.kept:
            self.analysis.kept.write_into(band)
            keep[self.analysis.kept.parts] = True
        composer.follow(band, beat, chord, keep)
        extend_chords(band[beat:], symbol)
        return Plan(self.stretch.first + beat, band[beat:], done, composer.sound.touch.programs)
