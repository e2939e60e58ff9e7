"""Filling in a stretch of a song, window by window, or one beat at a time while it is first heard."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hcdmg.engine.music import chords
from hcdmg.engine.music.band import HARMONY
from hcdmg.engine.music.crf import strength
from hcdmg.engine.music.dynamics import amplify
from hcdmg.engine.music.ending import fits_tonic, land_on_root, strike_last_chord
from hcdmg.engine.music.form import Identity, returns
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.groove import PLAIN
from hcdmg.engine.music.grooveset import FILL_VARIANTS
from hcdmg.engine.music.inputs import with_holds_struck
from hcdmg.engine.music.notes import Array, firsts
from hcdmg.engine.music.outline import ENDING, FILL
from hcdmg.engine.music.richness import richness_of
from hcdmg.engine.music.traits import PRESENT
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.grooveplan import plan_grooves
from hcdmg.engine.runtime.repeats import Repeats, is_original
from hcdmg.engine.runtime.sampling import KEPT_WEIGHT, LIVE_FIT, LIVE_HOLD
from hcdmg.engine.runtime.sound import Sound
from hcdmg.engine.runtime.window import Window
from hcdmg.presets import Settings

LONGEST_WINDOW = 128  # beats; about half are new, and the networks learned from 64
CONTEXT = 8  # beats of what is already there that each window starts with
LIVE_MEMORY = 56  # beats of melody that a chord is foreseen from; with 24 it fits the melody less well
_RUBS = (np.roll(chords.TONES, 1, 1) + np.roll(chords.TONES, -1, 1) > 0) * (1 - chords.TONES)
FITS = chords.TONES * 3 / chords.TONES.sum(1, keepdims=True) - _RUBS / 2


@dataclass(frozen=True, eq=False)
class Composer:
    """One stretch under one set of settings. `melody` and `outline` have a row for each beat of `grid`."""

    model: Model
    settings: Settings
    identity: Identity
    sound: Sound
    grid: Grid
    melody: Array
    outline: Array
    evidence: Array | None = None  # of the chords, from parts that the user keeps
    guide: Array | None = None  # the melody that chords are chosen for, if it is not the one that is played

    @cached_property
    def _downbeats(self) -> Array:
        return firsts(self.grid.bar)

    def _downbeat_before(self, beat: int) -> int:
        return int(self._downbeats[max(int(np.searchsorted(self._downbeats, beat, side="right")) - 1, 0)])

    @cached_property
    def _sources(self) -> Array:
        return returns(self.melody if self.guide is None else self.guide, self.grid)

    @cached_property
    def _groove(self) -> Array:
        return plan_grooves(self.sound, self.outline, self.melody, self.grid, self._sources)

    @cached_property
    def _outline(self) -> Array:
        """With the grooves' own fills."""
        outline = self.outline.copy()
        outline["cue"][(self._groove["variant"][:, 0] > FILL_VARIANTS) & (outline["cue"] == 0)] = FILL
        return outline

    def _sound_of(self, rows: slice) -> Sound:
        """As rich as the melody of these rows calls for."""
        if not (self.sound.follows_melody and self.melody["onset"].any()):
            return self.sound
        key = int(self.outline["key"][rows][-1])
        return self.sound.for_melody(richness_of(self.model.richness, self.melody[rows], self.grid.pulse[rows], key))

    @cached_property
    def _sound_of_all(self) -> Sound:
        return self._sound_of(slice(0, len(self.grid)))

    def _window(self, rows: slice) -> Window:
        bar_size = self._downbeats[1] if len(self._downbeats) > 1 else len(self.grid)
        offset = int((self.grid.bar[0] - self.identity.first_bar) * bar_size)
        beats = self.melody[rows], self.grid.pulse[rows], self._outline[rows], self._groove[rows]
        sound = self._sound_of_all if len(self.grid) <= LONGEST_WINDOW else self._sound_of(rows)
        evidence = None if self.evidence is None else self.evidence[rows]
        return Window(self.model, self.settings, self.identity, sound, *beats, offset + rows.start, evidence)

    def windows(self, band: Array, stale: Array, user_chords: Array | None = None) -> Iterator[slice]:
        """Write into `band` whatever `stale`, [beat, part or harmony], marks. The rest is kept and built upon.

        Yields the beats of each window when it is done.
        """
        stale = stale.copy()
        closing = stale[:, HARMONY] & (self.outline["cue"] == ENDING)
        closing &= fits_tonic(self.melody[closing], self.outline["key"][closing])
        closing &= self.evidence is None or ~self.evidence["fit"][closing].any()
        band["chord"][closing] = self.outline["key"][closing]
        if user_chords is not None:
            taken = stale[:, HARMONY] & (user_chords >= 0)
            band["chord"][taken], stale[taken, HARMONY] = user_chords[taken], False
        stale[closing, HARMONY] = False
        sources = self._sources
        if user_chords is not None:  # a chord that the user gave belongs to its own bar
            sources = np.where(user_chords[sources] >= 0, np.arange(len(band)), sources)
        if self.evidence is not None:  # their parts may play other chords under the same phrase
            sources = np.where(self.evidence["fit"].any(1), np.arange(len(band)), sources)
        repeats, last = self._repeats(band, stale), 0
        while (todo := np.flatnonzero(stale[last:].any(1))).size:
            first = 0 if len(band) <= LONGEST_WINDOW else self._downbeat_before(last + int(todo[0]) - CONTEXT)
            last = len(band)
            if first + LONGEST_WINDOW + 8 < last:  # a little longer rather than a window of its own for an ending
                last = max(self._downbeat_before(first + LONGEST_WINDOW), first + LONGEST_WINDOW - 8)
            first += int(np.argmax((band["chord"][first:last] >= 0) | stale[first:last].any(1)))  # skip silence
            rows = slice(first, last)
            window = self._window(rows)
            self._harmonise(window, band, rows, stale[rows, HARMONY], sources[rows])
            stale[rows, HARMONY] = False
            repeats.remember(rows)  # the chord that the last window's last bar leads to is known only now
            self._play(window, repeats, rows)
            stale[rows] = False
            yield rows

    def _harmonise(self, window: Window, band: Array, rows: slice, stale: Array, sources: Array) -> None:
        progression = band["chord"][rows]
        returning = stale & (sources < rows.start) & (band["chord"][sources] >= 0)
        progression[returning] = band["chord"][sources[returning]]
        if (open_beats := stale & ~returning).any():
            inside = np.where(sources < rows.start, np.arange(len(sources)), sources - rows.start)
            window = window if self.guide is None else replace(window, melody=self.guide[rows])
            progression[:] = window.harmony(progression.astype(int), ~open_beats, inside)

    def _repeats(self, band: Array, stale: Array) -> Repeats:
        gains = self.model.dynamics.gains(self.outline["energy"])
        return Repeats(band, stale, self._groove, self._outline["cue"], self.grid.pulse, gains)

    def _play(self, window: Window, repeats: Repeats, rows: slice) -> None:
        """Write the stale parts of these rows. The networks run only for bars that have not come before."""
        band, bits, stale = repeats.band[rows], repeats.bits[rows], repeats.stale[rows, :HARMONY]
        progression, todo = band["chord"].astype(int), np.zeros((len(repeats.band), HARMONY), bool)
        window = replace(window, sound=window.sound.over(progression))
        bits[:] = window.plain_rhythm(progression, bits, stale)
        todo[rows] = stale & (window.groove["variant"] > PLAIN)
        if todo[rows].any():
            self._vary(window, repeats, rows, todo)
        bits[:] = with_holds_struck(bits, progression, stale)
        ending = stale & (window.outline["cue"] == ENDING)[:, None] & (self.sound.traits[PRESENT] > 0)
        strike_last_chord(bits, ending)
        todo[rows] = stale
        repeats.repeat_voicings(rows, todo, remember=False)
        if todo[rows].any():
            window.voice(band, bits, todo[rows], *repeats.first_alike(rows, todo))
            amplify(band, np.where(todo[rows], repeats.gains[rows], 1))
            repeats.repeat_voicings(rows, todo, remember=True)
        land_on_root(band, ending[:, 1])

    def _vary(self, window: Window, repeats: Repeats, rows: slice, todo: Array) -> None:
        """Give each variation its rhythm: the one that it had before, or else the rhythm stage's."""
        sources, varied = repeats.rhythm_sources(rows, todo), todo[rows]
        known = varied & ~np.take_along_axis(todo, sources, 0)
        repeats.copy_rhythms(rows, sources, known)
        if (new := varied & is_original(rows, sources)).any():
            progression = repeats.band["chord"][rows].astype(int)
            repeats.bits[rows] = window.varied_rhythm(progression, repeats.bits[rows], varied & ~known, new)
            repeats.copy_rhythms(rows, sources, varied & ~new)

    def rate_chords(self, progression: Array, beats: slice) -> Array:
        """A score for each chord, if it were held through `beats` between the others of `progression`."""
        return self._window(slice(0, len(progression))).rate_chords(progression.astype(int), beats)

    def settle_chord(self, beat: int, previous: int) -> int:
        """The chord for `beat`, from the melody heard before it."""
        scores, foreseen = self._window(slice(self._downbeat_before(beat - LIVE_MEMORY), beat + 1)).foresee()
        scores = scores + LIVE_FIT * FITS @ foreseen
        if self.evidence is not None:  # the user's notes are heard just after their beat, which is then settled again
            scores += KEPT_WEIGHT * self.evidence["fit"][beat]
        if previous >= 0:
            scores += LIVE_HOLD * self.model.crf.transition[strength(self.grid.pulse[beat]), previous]
        return int(scores.argmax())

    def follow(self, band: Array, beat: int, chord: int, keep: Array) -> None:
        """Play on from `beat` over `chord`, to the end of the stretch. `keep` marks parts that stay as they are."""
        first = self._downbeat_before(beat - CONTEXT)
        first += int((band["chord"][first:beat] < 0).sum())  # the band's own silence is nothing to build on
        band["chord"][beat:] = chord
        stale = (np.arange(len(band)) >= beat)[:, None] & np.append(~keep, False)
        rows = slice(first, len(band))
        self._play(self._window(rows), self._repeats(band, stale), rows)
        # These notes are decided just before their beat, too late to be played early.
        band["feel"][beat:, :, 0] = np.maximum(band["feel"][beat:, :, 0], 0)
