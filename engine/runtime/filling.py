"""The model's work on one stretch of a song: filling in what is stale, or following a melody live."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from hcdmg.engine.music.band import HARMONY
from hcdmg.engine.music.chords import NO_CHORD
from hcdmg.engine.music.chordtrack import read_chords
from hcdmg.engine.music.melody import encode_melody, melody_chroma, only_heard
from hcdmg.engine.music.notes import Array, mean
from hcdmg.engine.music.outline import ENDING, mark_close, regular_outline
from hcdmg.engine.music.symbols import extend_chords, symbols_of
from hcdmg.engine.music.tonality import BLUES_FROM, IDIOM, blues_keys, keys_of
from hcdmg.engine.runtime.composer import Composer
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.sound import Sounds
from hcdmg.engine.song.stretch import Plan, Stretch, harmonised
from hcdmg.engine.song.version import MELODY, PLAYED_CHORDS

OPEN_KEYS = (0, 21)  # with nothing to go by, C or A minor
NEIGHBOURS = 4  # bars on each side of a short stretch, whose chords it must lead from and to


@dataclass(frozen=True, eq=False)
class Filling:
    model: Model
    sounds: Sounds
    stretch: Stretch

    @cached_property
    def _tune(self) -> Array:
        return harmonised(self.stretch.played[MELODY])

    @cached_property
    def melody(self) -> Array:
        return only_heard(encode_melody(self._tune, self.stretch.grid), self.stretch.beats["heard"])

    @cached_property
    def user_symbols(self) -> Array:
        """The chords that the user gave, else those that they played."""
        stretch, given = self.stretch, symbols_of(self.stretch.beats)
        if not len(stretch.played[PLAYED_CHORDS]):
            return given
        played = read_chords(stretch.played[PLAYED_CHORDS], self._tune, stretch.grid, until_next=True)
        return np.where(given["chord"] == NO_CHORD, played, given)

    @cached_property
    def user_chords(self) -> Array:
        """The nearest that the networks know, and below 0 where the choice is theirs."""
        return self.user_symbols["chord"].astype(int)

    @cached_property
    def keys(self) -> tuple[Array, Array]:
        """Each beat's key and its certainty: the user's, else that of their chords, else that of the melody."""
        settings, grid, melody = self.stretch.settings, self.stretch.grid, self.melody
        certain, has_melody = np.ones(len(grid)), melody["onset"].any()
        if isinstance(settings.key, int):
            return np.full(len(grid), settings.key), certain
        if mean(self.user_chords >= 0) > (0.5 if has_melody else 0):
            return keys_of(self.user_chords, melody_chroma(melody)), certain
        if has_melody:
            return self.model.keyfinder.keys(melody, grid.pulse, self._holds_the_end)
        return np.full(len(grid), OPEN_KEYS[settings.seed % len(OPEN_KEYS)]), certain

    @property
    def _holds_the_end(self) -> bool:
        return self.stretch.ending is not None and self.stretch.ending <= self.stretch.grid.bar[-1]

    @cached_property
    def _outline(self) -> Array:
        stretch, grid = self.stretch, self.stretch.grid
        outline = regular_outline(grid, stretch.identity.first_bar)
        outline["key"], outline["certainty"] = self.keys
        if self._holds_the_end:
            outline["cue"][grid.bar == stretch.ending] = ENDING
            mark_close(outline, self.melody, grid)
        if stretch.cue:
            outline["cue"] = stretch.cue * (grid.bar == grid.bar[-1])
        return outline

    def _composer(self, rows: slice) -> Composer:
        settings, identity, grid = self.stretch.settings, self.stretch.identity, self.stretch.grid
        melody, outline = self.melody[rows], self._outline[rows].copy()
        sound = self.sounds.resolve(settings, identity, grid.pulse[(rows.start + rows.stop) // 2])
        if sound.idiom[IDIOM.index("blue")] > BLUES_FROM and settings.key is None:
            outline["key"] = blues_keys(outline["key"], melody_chroma(melody))
        return Composer(self.model, settings, identity, sound, grid.cut(rows.start, rows.stop), melody, outline)

    def fill(self, windows: int | None = None) -> Plan:
        """Arrange what is stale, in all its windows or in the first few."""
        stretch, own = self.stretch, self.stretch.own
        band, wanted = stretch.band[own], stretch.beats["stale"][own]
        composer, stale = self._composer(own), wanted.copy()
        if stale[:, HARMONY].any() and (wider := self._with_neighbours()) != own:
            self._choose_chords(wider)
            stale[:, HARMONY] = False
        done = list(islice(composer.windows(band, stale, self.user_chords[own]), windows)) or [slice(0, len(band))]
        extend_chords(band, self.user_symbols[own])
        rows = slice(done[0].start, done[-1].stop)
        return Plan(stretch.first + own.start + rows.start, band[rows], wanted[rows], composer.sound.touch.programs)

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
        for _ in self._composer(rows).windows(stretch.band[rows], chords_only[rows], self.user_chords[rows]):
            pass

    def follow(self, beat: int, planned: bool) -> Plan | None:
        """Settle the chord on `beat`, and play on from there. Notes that are `planned` stay if the chord does."""
        band, symbol, composer = self.stretch.band, self.user_symbols[beat], self._composer(self.stretch.own)
        if (chord := int(symbol["chord"])) < 0:
            chord = composer.settle_chord(beat, int(band["chord"][beat - 1]) if beat else NO_CHORD)
        if planned and (chord, symbol["extension"], symbol["slash"]) == symbols_of(band)[beat].item():
            return None
        done = np.ones((len(band) - beat, HARMONY + 1), bool)
        done[:, 0] = not planned  # a new chord leaves the drums alone
        composer.follow(band, beat, chord, ~done[0, :HARMONY])
        extend_chords(band[beat:], symbol)
        return Plan(self.stretch.first + beat, band[beat:], done, composer.sound.touch.programs)
