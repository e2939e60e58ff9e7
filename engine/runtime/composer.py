"""Filling in a stretch of a song, window by window, or one beat at a time while it is first heard."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hcdmg.engine.music import chords
from hcdmg.engine.music.band import HARMONY
from hcdmg.engine.music.crf import strength
from hcdmg.engine.music.form import Identity, returns
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import Array, firsts, mean
from hcdmg.engine.music.traits import TRAIT
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.sound import PRESENT, Sound
from hcdmg.engine.runtime.window import LONGEST_WINDOW, Window
from hcdmg.presets import Settings

CONTEXT = 16  # beats of what is already there that each window starts with
LIVE_CONTEXT = 8
# Live, a chord is judged by the stage's odds, by how well it should fit the notes to come, and by the chord before.
LIVE_FIT, LIVE_HOLD = 12.0, 0.7
_RUBS = (np.roll(chords.TONES, 1, 1) + np.roll(chords.TONES, -1, 1) > 0) * (1 - chords.TONES)
FITS = chords.TONES * 3 / chords.TONES.sum(1, keepdims=True) - _RUBS / 2


@dataclass(frozen=True, eq=False)
class Composer:
    """One stretch under one set of settings. `melody` and `cue` have a row for each beat of `grid`."""

    model: Model
    settings: Settings
    identity: Identity
    sound: Sound
    grid: Grid
    melody: Array
    cue: Array

    @cached_property
    def _downbeats(self) -> Array:
        return firsts(self.grid.bar)

    def _downbeat_before(self, beat: int) -> int:
        return int(self._downbeats[max(int(np.searchsorted(self._downbeats, beat, side="right")) - 1, 0)])

    def _window(self, first: int, last: int, user_chords: Array | None = None) -> Window:
        traits = self.sound.traits.copy()
        if len(self.grid) < LONGEST_WINDOW:  # a short loop has no room for a part to sit out
            traits[PRESENT] = traits[PRESENT] > 0
        if user_chords is not None and ((played := user_chords[first:last]) >= 0).all():
            # The parts are told how rich the user's chords are, not how rich the style's would have been.
            traits[TRAIT["sevenths"]] = mean(chords.HAS_SEVENTH[played])
            traits[TRAIT["tones"]] = mean(chords.TONES[played].sum(1))
        sound = replace(self.sound, traits=traits)
        bar_size = self._downbeats[1] if len(self._downbeats) > 1 else len(self.grid)
        offset = int((self.grid.bar[0] - self.identity.first_bar) * bar_size)
        rows = self.melody[first:last], self.grid.pulse[first:last], self.cue[first:last]
        return Window(self.model, self.settings, self.identity, sound, *rows, offset + first)

    def windows(self, band: Array, stale: Array, user_chords: Array | None = None) -> Iterator[slice]:
        """Write into `band` whatever `stale`, [beat, part or harmony], marks. The rest is kept and built upon.

        Yields the beats of each window when it is done.
        """
        stale = stale.copy()
        if user_chords is not None:
            taken = stale[:, HARMONY] & (user_chords >= 0)
            band["chord"][taken], stale[taken, HARMONY] = user_chords[taken], False
        sources = returns(self.melody, self.grid)
        if user_chords is not None:  # a chord that the user gave belongs to its own bar
            sources = np.where(user_chords[sources] >= 0, np.arange(len(band)), sources)
        last = 0
        while (todo := np.flatnonzero(stale[last:].any(1))).size:
            first = 0 if len(band) <= LONGEST_WINDOW else self._downbeat_before(last + int(todo[0]) - CONTEXT)
            last = len(band)
            if first + LONGEST_WINDOW + 8 < last:  # a little longer rather than a window of its own for an ending
                last = max(self._downbeat_before(first + LONGEST_WINDOW), first + LONGEST_WINDOW - 8)
            first += int(np.argmax((band["chord"][first:last] >= 0) | stale[first:last].any(1)))  # skip silence
            window, rows = self._window(first, last, user_chords), slice(first, last)
            returning = stale[rows, HARMONY] & (sources[rows] < first) & (band["chord"][sources[rows]] >= 0)
            band["chord"][rows][returning] = band["chord"][sources[rows][returning]]
            if (open_beats := stale[rows, HARMONY] & ~returning).any():
                inside = np.where(sources[rows] < first, np.arange(last - first), sources[rows] - first)
                band["chord"][rows] = window.harmony(band["chord"][rows].astype(int), ~open_beats, inside)
            if stale[rows, :HARMONY].any():
                window.parts(band[rows], ~stale[rows, :HARMONY])
            stale[rows] = False
            yield rows

    def settle_chord(self, beat: int, previous: int) -> int:
        """The chord for `beat`, from the melody heard before it."""
        first = self._downbeat_before(beat + 8 - LONGEST_WINDOW)
        scores, foreseen = self._window(first, beat + 1).foresee()
        scores = scores + LIVE_FIT * FITS @ foreseen
        if previous >= 0:
            scores += LIVE_HOLD * self.model.crf.transition[strength(self.grid.pulse[beat]), previous]
        return int(scores.argmax())

    def follow(self, band: Array, beat: int, chord: int, keep: Array) -> None:
        """Play on from `beat` over `chord`, to the end of the stretch. `keep` marks parts that stay as they are."""
        first = self._downbeat_before(beat - LIVE_CONTEXT)
        first += int((band["chord"][first:beat] < 0).sum())  # the band's own silence is nothing to build on
        band["chord"][beat:] = chord
        given = (np.arange(first, len(band)) < beat)[:, None] | keep
        self._window(first, len(band)).parts(band[first:], given)
        # These notes are decided just before their beat, too late to be played early.
        band["feel"][beat:, :, 0] = np.maximum(band["feel"][beat:, :, 0], 0)
