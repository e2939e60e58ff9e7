"""What the form finder is told of a melody: figures for each bar, and which other bars each one may look at."""

import numpy as np

from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.melody import SLOT_WIDTHS
from hcdmg.engine.music.notes import Array, firsts
from hcdmg.engine.music.outline import breaths

PLACES = 8  # in a bar of any metre
PHRASE_BARS = 4
STEPS = (-8, -4, -2, -1, 1, 2, 4, 8)
VIEWS = len(STEPS) + 4


def bar_shapes(melody: Array, grid: Grid) -> list[Array]:
    """Each bar's pitches, and its rhythm, as rows whose product is the likeness of two bars. An empty bar's are 0."""
    bar, place = _places(grid, PLACES)
    pitch, onset, bars = melody["pitch"].ravel(), melody["onset"].ravel(), bar[-1] + 1
    sounding = (pitch > 0) * np.tile(SLOT_WIDTHS, len(melody)) + onset
    pitches = _tally(bar, place * 12 + pitch % 12, sounding, bars, PLACES * 12)
    rhythm = _tally(bar, _places(grid, 2 * PLACES)[1], onset, bars, 2 * PLACES)
    return [rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6) for rows in (pitches, rhythm)]


def bar_inputs(melody: Array, grid: Grid) -> tuple[Array, Array]:
    """[bar, feature], and the weights with which each bar averages the others: [bar * VIEWS, bar]."""
    likeness = np.stack([rows @ rows.T for rows in bar_shapes(melody, grid)])
    onward, backward = _along(likeness, 1), _along(likeness, -1)
    own = _own_figures(melody, grid)
    repetitions = map(_repetition, likeness, onward, backward, strict=True)
    features = np.column_stack([own, _position(len(own)), *repetitions])
    same = (np.maximum(onward, backward).mean(0) ** 6).astype(np.float32)
    twins = [np.tril(same, -1), np.triu(same, 1), np.triu(onward[0], 1) ** 4 + np.tril(onward[0], -1) ** 4]
    views = [np.eye(len(own), k=step, dtype=np.float32) for step in STEPS] + [np.full_like(same, 1 / len(own))]
    views += [weights / (weights.sum(1, keepdims=True) + 0.1) for weights in twins]
    return features.astype(np.float32), np.stack(views, 1).reshape(-1, len(own))


def _places(grid: Grid, count: int) -> tuple[Array, Array]:
    """Each slot's bar from 0, and which of `count` equal parts of that bar it lies in."""
    bar = np.repeat(grid.bar - grid.bar[0], SLOTS)
    into = np.arange(len(bar)) - firsts(bar)[bar]
    return bar, (2 * into + 1) * count // (2 * np.bincount(bar)[bar])


def _tally(bar: Array, kind: Array, weights: Array, bars: int, kinds: int) -> Array:
    return np.bincount(bar * kinds + kind, weights, bars * kinds).reshape(bars, kinds).astype(np.float32)


def _own_figures(melody: Array, grid: Grid) -> Array:
    bar, place = _places(grid, PLACES)
    pitch, onset, bars = melody["pitch"].ravel().astype(int), melody["onset"].ravel(), bar[-1] + 1
    sounding, heads, slots = pitch > 0, firsts(bar), np.bincount(bar)
    notes, sung = np.bincount(bar, onset), np.bincount(bar, sounding)
    usual, spread = (pitch[sounding].mean(), pitch[sounding].std() + 2) if sounding.any() else (0, 1)
    height = ((pitch - usual) / spread).clip(-3, 3)
    highest, lowest = (
        np.maximum.reduceat(np.where(sounding, sign * height, -3), heads) * (sung > 0) for sign in (1, -1)
    )
    class_share = np.bincount(pitch % 12, sounding, 12)[pitch % 12] / max(sounding.sum(), 1)
    means = (np.bincount(bar, figure * sounding) / np.maximum(sung, 1) for figure in (height, 5 * class_share))
    return np.column_stack(
        [
            np.sqrt(_tally(bar, place, onset, bars, PLACES)),
            _tally(bar, place, sounding, bars, PLACES) * PLACES / slots[:, None],
            np.log1p(notes) - np.log1p(notes.mean()),
            np.log1p(sung / np.maximum(notes, 1) / SLOTS),
            sung == 0,
            slots != np.median(slots),
            highest,
            lowest,
            *means,
            breaths(melody, grid),
        ]
    )


def _position(bars: int) -> Array:
    bar = np.arange(bars)
    distances = np.column_stack([bar, bar[::-1]])
    nearness = [np.exp(-distances / reach) for reach in (1, 4, 16, 48)]
    count = bar[:, None] % (2 * PHRASE_BARS) == np.arange(2 * PHRASE_BARS)
    return np.column_stack([*nearness, count, 2 * bar / bars - 1, np.full(bars, np.log2(bars / 64) / 2)])


def _along(likeness: Array, direction: int) -> Array:
    """The mean likeness of the phrases that begin with each two bars, or for -1 that end just before them."""
    total = np.zeros_like(likeness)
    for step in range(PHRASE_BARS):
        if direction > 0:
            total[:, : -step or None, : -step or None] += likeness[:, step:, step:]
        else:
            total[:, step + 1 :, step + 1 :] += likeness[:, : -step - 1, : -step - 1]
    return total / PHRASE_BARS


def _repetition(likeness: Array, onward: Array, backward: Array) -> Array:
    """Whether each bar repeats earlier or later ones, and whether such a repeat begins or ends with it."""
    bar = np.arange(len(likeness))
    apart = bar[:, None] - bar
    kinds = likeness, onward, backward, onward - backward, backward - onward
    best = [(kind * side).max(1) for side in (apart > 1, apart < -1) for kind in kinds]
    times = [np.log1p((side & (onward > 0.6)).sum(1)) for side in (apart > 1, apart < -1)]
    near = [likeness[bar, (bar - lag).clip(0)] * (bar >= lag) for lag in (1, 2, 4, 8)]
    return np.column_stack([*best, *times, *near])
