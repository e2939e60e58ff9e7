"""Notes that a melody's track holds but that are no part of the tune: key switches, glitches and grace notes."""

import numpy as np

from hcdmg.engine.music.notes import Array, ends, in_order

PLAYABLE = range(28, 109)  # from a double bass's lowest string to a piano's top key
LOW_SWITCHES, HIGH_SWITCHES = 48, 84  # libraries put theirs below or above these, clear of the instrument's range
BLIP, GLITCH, GRACE, GHOST = 0.05, 0.1, 0.15, 0.25  # the longest of each, in quarter notes
TOGETHER = 0.02
MOST_GRACES = 3  # more in a row are a run
WIDEST_GRACE = 12


def principal_notes(notes: Array) -> Array:
    """The notes that are harmonised."""
    notes = in_order(notes[~key_switches(notes)])
    if not len(notes) or notes["length"].min() > GHOST:
        return notes
    notes = _without_graces(notes)
    return np.asarray(notes[~_glitches(notes)])


def key_switches(notes: Array) -> Array:
    """Notes that no instrument plays, or that lie at an end of the keyboard, over an octave from the others."""
    pitch = notes["pitch"]
    found = (pitch < PLAYABLE.start) | (pitch >= PLAYABLE.stop)
    used = np.unique(pitch[~found])
    for gap in np.flatnonzero(np.diff(used) > 12).tolist():
        below = pitch <= used[gap]
        # A switch may come with every note. A high part that is frequent or held is a tune over a left hand.
        if used[gap] < LOW_SWITCHES and below.mean() < 0.6:
            found |= below
        elif used[gap + 1] >= HIGH_SWITCHES and below.mean() > 0.8 and notes["length"][~below].max() <= GHOST:
            found |= ~below
    return np.asarray(found)


def _without_graces(notes: Array) -> Array:
    """A note whose graces fall on the beat takes their place."""
    start, length, pitch = (notes[column].tolist() for column in ("start", "length", "pitch"))
    principal: dict[int, int] = {}  # for each quick note, the longer one that it leads into
    for index in np.flatnonzero(notes["length"] <= GRACE)[::-1].tolist():
        for later in range(index + 1, min(index + 5, len(notes))):
            wait = start[later] - start[index]
            follows = TOGETHER < wait <= GRACE and length[index] < wait + BLIP
            if follows and abs(pitch[later] - pitch[index]) <= WIDEST_GRACE:
                if later in principal or length[later] >= 2 * GRACE:
                    principal[index] = principal.get(later, later)
                break
    graces: dict[int, list[int]] = {}
    for index, main in principal.items():
        graces.setdefault(main, []).append(index)
    notes, kept = notes.copy(), np.ones(len(notes), bool)
    for main, own in graces.items():
        if len(own) <= MOST_GRACES:
            kept[own], first = False, start[own[-1]]
            if abs(first - round(2 * first) / 2) < abs(start[main] - round(2 * start[main]) / 2):
                notes["start"][main], notes["length"][main] = first, start[main] + length[main] - first
    return in_order(notes[kept])


def _glitches(notes: Array) -> Array:
    """Far softer than the other notes, or far shorter. Staccato is short too, but silence follows it."""
    start, end, length = notes["start"], ends(notes), notes["length"]
    following = np.append(start, np.inf)[np.searchsorted(start, start + TOGETHER)]
    beside_held = np.append(False, (end[:-1] > end[1:]) & np.isin(np.abs(np.diff(notes["pitch"])), (1, 2, 12)))
    beside_held &= np.diff(start, prepend=0) > TOGETHER
    crowded = (np.abs(following - end) < BLIP) | beside_held
    short = (length < np.percentile(length, 75) / 4) & (length < np.where(crowded, GLITCH, BLIP))
    soft = (notes["velocity"] < np.median(notes["velocity"]) / 4) & (length <= GHOST)
    return np.asarray(short | soft)
