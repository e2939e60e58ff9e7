"""Cutting a passage of any arrangement down to drums, bass, chords and pad."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.band import KIT
from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.notes import Array, firsts, in_order, make_notes, mean, sustained
from hcdmg.engine.music.piece import Track

BASSES = range(32, 40)
TIMPANI = 47
FIRST_EFFECT = 112
ORCHESTRA = {48: (40, 41, 42, 44, 45, 48, 49), 61: range(56, 64), 71: range(68, 76)}  # sections by their program
MOST_DOUBLING = 0.55
AUDIBLE = 12


@dataclass(frozen=True, eq=False)
class Voice:
    """One track's notes within a passage."""

    notes: Array
    slot: Array
    program: int
    grid: Grid

    def keep(self, chosen: Array) -> Voice:
        return Voice(self.notes[chosen], self.slot[chosen], self.program, self.grid)

    @property
    def present(self) -> float:
        return len(np.unique(self.grid.bar[self.slot // SLOTS])) / int(self.grid.bar[-1] - self.grid.bar[0] + 1)

    @property
    def polyphony(self) -> float:
        return len(self.slot) / len(np.unique(self.slot))

    @property
    def strikes(self) -> Array:
        return np.asarray(self.slot * 12 + self.notes["pitch"] % 12)


def accompaniment(tracks: Sequence[Track]) -> list[Track]:
    """A file's audible tracks, with an orchestra's single lines joined into sections."""
    tracks = [
        Track(track.name, sustained(track.notes[track.notes["velocity"] >= AUDIBLE]), track.program, track.is_drum)
        for track in tracks
        if track.is_drum or track.program < FIRST_EFFECT
    ]
    if any(track.is_drum for track in tracks):
        return [track for track in tracks if track.is_drum or track.program != TIMPANI]
    for program, members in ORCHESTRA.items():
        section = [track.notes for track in tracks if track.program in members]
        if len(section) > 2:
            tracks = [track for track in tracks if track.program not in members]
            tracks.append(Track("", in_order(np.concatenate(section)), program))
    return [_as_tom(track) if track.program == TIMPANI else track for track in tracks]


def _as_tom(track: Track) -> Track:
    return Track("", make_notes(track.notes["start"], 0.1, KIT["low_tom"][0], track.notes["velocity"]), 0, True)


def four_parts(tracks: Sequence[Track], melody: Array, grid: Grid) -> list[Voice | None]:
    """Drums, bass, chords and pad. `melody` is the encoded melody of the passage."""
    struck = np.flatnonzero(melody["onset"])
    tune = struck * 12 + melody["pitch"].ravel()[struck] % 12
    kit = [track.notes for track in tracks if track.is_drum]
    drums = _within(np.concatenate([make_notes(), *kit]), 0, grid)
    found = (
        _within(track.notes[track.notes["length"] > 0.03], track.program, grid) for track in tracks if not track.is_drum
    )
    voices = [kept for voice in found if voice and (kept := _without_tune(voice, tune))]
    low = [voice for voice in voices if _is_bass(voice)]
    voices = [voice for voice in voices if voice not in low]
    bass = max(low, key=lambda voice: voice.present + 0.2 * (voice.program in BASSES), default=None)
    chords = max(voices, key=_comping, default=None)
    others = [voice for voice in voices if chords and mean(np.isin(voice.strikes, chords.strikes)) < 0.9]
    pad = max(others, key=_sustaining, default=None)
    if chords and not bass:
        bass, chords = _left_hand(chords)
    return [drums, bass, chords, pad]


def _within(notes: Array, program: int, grid: Grid) -> Voice | None:
    slot = grid.snap(notes["start"])
    inside = (slot >= 0) & (slot < len(grid) * SLOTS)
    return Voice(notes, slot, program, grid).keep(inside) if inside.sum() >= 4 else None


def _without_tune(voice: Voice, tune: Array) -> Voice | None:
    """Left in, a part that doubles the melody would teach the model to copy it."""
    if mean(np.isin(tune, voice.strikes)) < MOST_DOUBLING or voice.program in BASSES:
        return voice
    rest = voice.keep(~np.isin(voice.strikes, tune) | (voice.notes["pitch"] < 55))
    return rest if voice.polyphony > 2.2 and len(rest.slot) >= 4 else None


def _is_bass(voice: Voice) -> bool:
    register = mean(voice.notes["pitch"])
    return (voice.program in BASSES and register < 55) or (register < 46 and voice.polyphony < 1.3)


def _comping(voice: Voice) -> float:
    moving = min(len(np.unique(voice.slot)) / len(voice.grid), 1)
    return float(voice.present**2 * min(voice.polyphony, 3) ** 0.6 * moving**0.5)


def _sustaining(voice: Voice) -> float:
    return float(voice.notes["length"].clip(0, 4).sum() * np.median(voice.notes["length"].clip(0.25, 2)) ** 0.3)


def _left_hand(voice: Voice) -> tuple[Voice | None, Voice]:
    """Split the lowest line off a part that carries its own bass."""
    order = np.lexsort((voice.notes["pitch"], voice.slot))
    lowest = order[firsts(voice.slot[order])]
    pitch, bar_half = voice.notes["pitch"][lowest], voice.slot[lowest] // (2 * SLOTS)
    floor = np.full(bar_half.max() + 1, 127)
    np.minimum.at(floor, bar_half, pitch)
    is_bass = np.zeros(len(voice.slot), bool)
    is_bass[lowest] = (pitch < 55) & (pitch <= floor[bar_half] + 5)
    if min(is_bass.sum(), (~is_bass).sum()) < 4:
        return None, voice
    return voice.keep(is_bass), voice.keep(~is_bass)
