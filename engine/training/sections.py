"""The sections of a song in the corpus, found from its melody and from where its band changes."""

from collections.abc import Sequence

import numpy as np

from hcdmg.engine.music.band import KIT
from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.outline import breaths, mark_close, outline_of, section_starts
from hcdmg.engine.music.piece import Track

COMPARED_BARS = 2


def measure_outline(tracks: Sequence[Track], melody: Array, grid: Grid) -> Array:
    """All of the outline but its keys and cues."""
    bars = int(grid.bar[-1]) + 1
    textures, crashes = [], np.zeros(bars)
    for track in tracks:
        slot = _slots(track, grid)
        bar, pitch = grid.bar[slot // SLOTS], track.notes["pitch"]
        kind = pitch % 32 if track.is_drum else slot % SLOTS
        textures.append(np.sqrt(np.bincount(bar * 32 + kind, minlength=bars * 32).reshape(bars, 32)))
        crashes[bar[np.isin(pitch, KIT["crash"]) & track.is_drum]] = 1
    evidence = breaths(melody, grid) + 8 * _change(np.hstack(textures)) + 0.7 * crashes
    outline = outline_of(grid, section_starts(evidence - evidence.mean()))
    level, section = bar_levels(tracks, grid)[grid.bar], outline["section"]
    outline["energy"] = (np.bincount(section, level) / np.bincount(section))[section] - level.mean()
    entry = int(melody["onset"].argmax()) // SLOTS
    outline["intro"] = grid.bar < grid.bar[entry]
    mark_close(outline, melody, grid)
    return outline


def bar_levels(tracks: Sequence[Track], grid: Grid) -> Array:
    """Each bar's summed velocities, in octaves. Energy is this, less its mean over the song."""
    bars = int(grid.bar[-1]) + 1
    sums = [np.bincount(grid.bar[_slots(track, grid) // SLOTS], track.notes["velocity"], bars) for track in tracks]
    return np.asarray(np.log2(np.sum(sums, 0) / 100 + 8))


def _slots(track: Track, grid: Grid) -> Array:
    return grid.snap(track.notes["start"]).clip(0, len(grid) * SLOTS - 1)


def _change(texture: Array) -> Array:
    """For each bar, the cosine distance between the bars before it and those from it on."""
    total = np.vstack([np.zeros(texture.shape[1]), texture.cumsum(0)])
    bar = np.arange(len(texture))
    before = total[bar] - total[np.maximum(bar - COMPARED_BARS, 0)]
    after = total[np.minimum(bar + COMPARED_BARS, len(texture))] - total[bar]
    norms = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
    return np.asarray(1 - ((before * after).sum(1) + 1e-3) / (norms + 1e-3)).clip(0, 0.4)
