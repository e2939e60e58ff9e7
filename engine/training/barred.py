"""The melodies of the corpus whose bar lines can be trusted, for the beat model to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.keys import chroma_and_bass
from hcdmg.engine.music.melody import top_line
from hcdmg.engine.music.notes import Array, firsts, mean, runs, sustained
from hcdmg.engine.music.picker import MelodyPicker
from hcdmg.engine.training.corpus import Source, read_source
from hcdmg.engine.training.passages import Rejected, band_and_grid
from hcdmg.engine.training.screening import find_melody

FEWEST_NOTES = 24
FASTEST_WALTZ, SLOWEST_JIG = 185, 65  # beats a minute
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
    except UserError, Rejected:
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


def with_waltzes_as_jigs(melodies: Sequence[Barred]) -> list[Barred]:
    """The corpus has little quick 6/8. Two bars of 3/4 are one of that, and a band counts a very fast 3/4 only so."""
    waltzes = [melody for melody in melodies if (melody.beats, melody.compound) == (3, False)]
    too_fast = {melody for melody in waltzes if melody.tempo > FASTEST_WALTZ}
    jigs = [_as_jig(melody) for melody in waltzes if melody.opens and mean(melody.slots % (SLOTS // 2) == 0) > 0.9]
    return [melody for melody in melodies if melody not in too_fast] + jigs


def _as_jig(waltz: Barred) -> Barred:
    """Its bars are paired from the first full one."""
    notes, bar = waltz.notes.copy(), 3 * SLOTS
    added = (waltz.slots[0] + 2 * SLOTS) // bar % 2
    notes["start"], notes["length"] = notes["start"] / 3 + added, notes["length"] / 3
    slots = np.rint((waltz.slots + added * bar) / 3).astype(int)
    return replace(waltz, notes=notes, slots=slots, beats=2, compound=True, tempo=max(waltz.tempo / 3, SLOWEST_JIG))


def _harmonic_change(notes: Array, grid: Grid) -> Array:
    """For each beat, how far its pitch classes and its bass lie from those of the beat before."""
    both = np.stack(chroma_and_bass(notes, grid))
    both = both / np.linalg.norm(both, axis=2, keepdims=True).clip(1e-6)
    return np.asarray(np.square(np.diff(both, axis=1, prepend=0)).sum((0, 2)))


def _changes_on_downbeats(change: Array) -> Array:
    """For each row of beats. Many files have an odd bar that they do not mark, and are wrong from there."""
    sums, bars = np.vstack([np.zeros(change.shape[1]), change.cumsum(0)]), np.arange(len(change))
    around = sums[(bars + BARS_JUDGED // 2 + 1).clip(max=len(bars))] - sums[(bars - BARS_JUDGED // 2).clip(0)]
    return np.asarray(around[:, 0] >= 0.9 * around.max(1))
