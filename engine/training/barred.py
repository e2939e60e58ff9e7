"""The melodies of the corpus whose bar lines can be trusted, for the beat model to learn from."""

from dataclasses import dataclass

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.keys import chroma_and_bass
from hcdmg.engine.music.melody import top_line
from hcdmg.engine.music.notes import Array, firsts, runs, sustained
from hcdmg.engine.music.picker import MelodyPicker
from hcdmg.engine.training.corpus import Source, read_source
from hcdmg.engine.training.passages import Rejected, band_and_grid
from hcdmg.engine.training.screening import find_melody

FEWEST_NOTES = 24
BARS_JUDGED = 9  # around each bar, for where the chords change


@dataclass(frozen=True, eq=False)
class Barred:
    """A stretch of a melody in one metre. Its times are in beats from a bar line."""

    notes: Array
    slots: Array  # of each note, counted from that bar line
    beats: int  # in a bar
    compound: bool
    tempo: float  # beats a minute
    opens: bool  # it begins with the melody's first note
    source: Source


def barred_melodies(picker: MelodyPicker, source: Source) -> list[Barred]:
    try:
        piece = read_source(source)
        melody = find_melody(piece, picker)
        tracks, grid = band_and_grid(piece, melody)
    except (UserError, Rejected):
        return []
    line, slots = top_line(sustained(piece.tracks[melody].notes), grid)
    downbeats = np.append(firsts(grid.bar), len(grid))
    change = _harmonic_change(np.concatenate([track.notes for track in tracks if not track.is_drum]), grid)
    kinds = np.diff(grid.edges[downbeats]) + 100 * grid.pulse["compound"][downbeats[:-1]]
    found = []
    for kind in np.unique(kinds):
        for first, last in runs(np.flatnonzero(kinds == kind)):
            beats, start = int(downbeats[first + 1] - downbeats[first]), downbeats[first]
            trusted = _changes_on_downbeats(change[start : downbeats[last]].reshape(-1, beats))
            for low, high in (start + beats * np.array(run) for run in runs(np.flatnonzero(trusted))):
                inside, beat = (slots >= low * SLOTS) & (slots < high * SLOTS), grid.beat_lengths[low]
                if inside.sum() < FEWEST_NOTES or (kind % 100) % beat:
                    continue
                notes = line[inside]
                tempo = float(np.median(piece.tempo_at(notes["start"]))) / beat
                notes["start"], notes["length"] = (notes["start"] - grid.edges[low]) / beat, notes["length"] / beat
                found.append(Barred(notes, slots[inside] - low * SLOTS, beats, beat > 1, tempo, inside[0], source))
    return found


def _harmonic_change(notes: Array, grid: Grid) -> Array:
    """For each beat, how far its pitch classes and its bass lie from those of the beat before."""
    both = np.stack(chroma_and_bass(notes, grid))
    both = both / np.linalg.norm(both, axis=2, keepdims=True).clip(1e-6)
    return np.asarray(np.square(np.diff(both, axis=1, prepend=0)).sum((0, 2)))


def _changes_on_downbeats(change: Array) -> Array:
    """For each row of beats. Many files have a bar of another length that they do not mark, and are wrong from there."""
    sums, bars = np.vstack([np.zeros(change.shape[1]), change.cumsum(0)]), np.arange(len(change))
    around = sums[(bars + BARS_JUDGED // 2 + 1).clip(max=len(bars))] - sums[(bars - BARS_JUDGED // 2).clip(0)]
    return np.asarray(around[:, 0] >= 0.9 * around.max(1))
