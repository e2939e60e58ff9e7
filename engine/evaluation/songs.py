"""Two checks on whole songs: seams between windows, and how much of the training set comes back."""

from pathlib import Path
from typing import Any

import numpy as np

from hcdmg.engine.evaluation.melodies import random_melody
from hcdmg.engine.evaluation.report import Report
from hcdmg.engine.music.band import PARTS, encode_part, silence
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.inputs import rhythm_bits, split_bits
from hcdmg.engine.music.notes import Array, make_notes, mean
from hcdmg.engine.music.piece import Piece, Track
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.runtime.composer import CONTEXT, LONGEST_WINDOW

SEAM_BARS, SEAM_SONGS = 64, 60
COPIED_PASSAGES = 1000


def _rows(piece: Piece, grid: Grid) -> Array:
    band = silence(len(grid))
    for part, track in enumerate(piece.tracks[1:]):
        encode_part(band, part, track.notes, grid)
    return band


def seams(arranger: Arranger, report: Report) -> None:
    """How much of each bar's rhythm is that of two bars before, for pairs that straddle a line and that do not."""
    grid, overlaps = Grid.regular(Metre(), SEAM_BARS), []
    for seed in range(SEAM_SONGS):
        piece = arranger.arrange(random_melody(SEAM_BARS, seed), loop=True, seed=seed, humanize=0)
        bars = np.concatenate(split_bits(rhythm_bits(_rows(piece, grid)))[:2], 1).reshape(SEAM_BARS, -1)
        overlaps.append((bars[2:] & bars[:-2]).sum(1) / np.maximum((bars[2:] | bars[:-2]).sum(1), 1))
    across = (np.mean(overlaps, 0)[1:] + np.mean(overlaps, 0)[:-1]) / 2
    lines = np.arange(2, SEAM_BARS - 1)
    edge = np.isin(lines, np.arange(LONGEST_WINDOW, 4 * SEAM_BARS, LONGEST_WINDOW - CONTEXT) // 4)
    kinds = {"window edges": edge, "other four-bar lines": ~edge & (lines % 4 == 0), "all other bar lines": ~edge}
    report.table(
        f"Rhythm that repeats across a bar line, in {SEAM_SONGS} songs",
        {name: {"overlap": mean(across[kind])} for name, kind in kinds.items()},
    )


def _longest_run(flags: Array) -> int:
    return int(np.diff(np.flatnonzero(np.diff(flags, prepend=False, append=False)))[::2].max(initial=0))


def copying(arranger: Arranger, passages_file: Path, report: Report) -> None:
    """Each training melody is the best cue there is for its own song."""
    passages, grid = np.load(passages_file, mmap_mode="r"), Grid.regular(Metre(), 16)
    usable = np.flatnonzero(
        (passages["pulse"]["size"] == 4).all(1) & passages["band"]["velocity"][:, :8, 0].any((1, 2))
    )
    runs = []
    for passage in passages[np.random.default_rng(0).permutation(usable)[:COPIED_PASSAGES]]:
        pitch, slots = passage["melody"]["pitch"].ravel(), np.flatnonzero(passage["melody"]["onset"])
        lengths = np.bincount(np.cumsum(passage["melody"]["onset"]), np.diff(grid.slot_times) * (pitch > 0))[1:]
        melody = Track("Melody", make_notes(grid.slot_times[slots], lengths, pitch[slots]))
        piece = arranger.arrange(Piece([melody], tempos=[(0, float(passage["tempo"]))]), bars=16, loop=True, humanize=0)
        ours, theirs = _rows(piece, grid), passage["band"]
        drums = ((ours["hits"] > 0) == (theirs["hits"] > 0)).all((1, 2))
        same = np.column_stack([drums, (ours["pitch"] == theirs["pitch"]).all((2, 3))])
        played = np.column_stack([theirs["hits"].any((1, 2)), theirs["velocity"].any(2)])
        bars: Any = same.reshape(16, 4, -1).all(1) & played.reshape(16, 4, -1).any(1)
        runs.append([*map(_longest_run, bars.T), _longest_run(bars[:, 1:].all(1))])
    rows = {
        name: {"mean": mean(column), "99th percentile": float(np.percentile(column, 99)), "longest": int(column.max())}
        for name, column in zip([*PARTS, "bass, chords and pad at once"], np.array(runs).T, strict=True)
    }
    report.table(f"Bars in a row that equal the training song's, over {len(runs)} of its melodies", rows)
