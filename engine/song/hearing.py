"""Notes that are played into a song. Those that it already has stay as they are, and so does their band."""

from dataclasses import replace

import numpy as np

from hcdmg.engine.music.notes import EARLY, Array, ends, in_order, runs, starting_in
from hcdmg.engine.song.edits import ALL_BUT_DRUMS, EVERYTHING, outdated, with_beats_heard, without_ending
from hcdmg.engine.song.version import Version
from hcdmg.presets import PARTS

MOST_NOTES = 200_000
SAME_START, SAME_END = 0.1, 0.3  # quarter notes; a note that moves less has not been edited


def unmatched(notes: Array, others: Array, start: float = SAME_START, end: float = SAME_END) -> Array:
    """Which of `notes` have no like among `others`."""
    if not len(others):
        return np.ones(len(notes), bool)
    others = others[np.lexsort((others["start"], others["pitch"]))]
    keys, wanted = (table["pitch"] * 1e6 + table["start"] for table in (others, notes))
    nearest = np.searchsorted((keys[1:] + keys[:-1]) / 2, wanted)
    return np.asarray((np.abs(keys[nearest] - wanted) > start) | (np.abs(ends(others)[nearest] - ends(notes)) > end))


def with_notes(
    version: Version, lane: str, notes: Array, start: float, end: float, same_end: float = SAME_END
) -> tuple[Version, Array]:
    """Let these notes replace the lane's from `start` to `end`. Also returns the bars that are new or changed."""
    grid, stored = version.grid, version.played[lane]
    inside = (stored["start"] >= start - EARLY) & (stored["start"] < end - EARLY)
    old, new = stored[inside], starting_in(notes, start - EARLY, end - EARLY)[: MOST_NOTES - (~inside).sum()]
    # A note that is still held at `end` may yet turn out as long as before.
    held_old, held_new = _clipped(old, end), _clipped(new, end)
    gone, added = unmatched(held_old, held_new, end=same_end), unmatched(held_new, held_old, end=same_end)
    if (ending := version.ending) is not None:
        if (new["start"][added] >= grid.bar_start(ending) - EARLY).any():  # the song goes on after all
            version = without_ending(version)
        else:
            end = min(end, grid.bar_start(ending + 1))
    first_beat, last_beat = grid.beat_at(start + 0.5), grid.beat_at(end - 0.3)
    rows = np.arange(min(first_beat, last_beat) if len(new) else first_beat, last_beat + 1)  # a note needs a bar
    new_bars = grid.bar[[beat for beat in rows.tolist() if not version.is_heard(beat)]]
    if len(new_bars):
        version = with_beats_heard(version, slice(rows[0], rows[-1] + 1))
    edited = np.concatenate([held_old[gone], held_new[added]])
    onsets = edited["start"] + EARLY
    edited_bars = np.unique(grid.bars_at(np.append(onsets, np.maximum(ends(edited) - SAME_END, onsets))))
    if len(edited):
        kept = in_order(np.concatenate([stored[~inside], old[~gone], new[added]]))
        version = replace(version, played={**version.played, lane: kept})
    for bars in runs(edited_bars):
        version = outdated(version, bars, EVERYTHING if lane in PARTS else ALL_BUT_DRUMS)
    return version, np.union1d(new_bars, edited_bars)


def _clipped(notes: Array, end: float) -> Array:
    clipped = notes.copy()
    clipped["length"] = np.minimum(ends(notes), end) - notes["start"]
    return clipped
