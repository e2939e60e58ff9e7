"""A stretch of any arrangement as the band's rows."""

from collections.abc import Sequence

import numpy as np

from hcdmg.engine.music.band import PITCHED, encode_part, silence
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import Array, starting_in
from hcdmg.engine.music.piece import Track
from hcdmg.engine.music.roles import four_parts


def reduce_to_band(tracks: Sequence[Track], melody: Array, progression: Array, grid: Grid) -> tuple[Array, Array]:
    """The rows of `grid`'s beats, and the program of each pitched part."""
    band, programs = silence(len(grid)), np.zeros(PITCHED, int)
    band["chord"] = progression
    near = [
        Track(track.name, starting_in(track.notes, grid.edges[0] - 1, grid.edges[-1]), track.program, track.is_drum)
        for track in tracks
    ]
    for part, voice in enumerate(four_parts(near, melody, grid)):
        if voice:
            encode_part(band, part, voice.notes, grid)
        if voice and part:
            programs[part - 1] = voice.program
    return band, programs
