"""Grooves: each part's two most typical bars of a section, and how each bar of the section treats them.

A groove holds rhythm, accents and the shape of the figure. It holds no pitches.
"""

import numpy as np

from hcdmg.engine.music.band import LANES, PARTS, PITCHED, onsets
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.traits import of_parts

ROWS = LANES + PITCHED  # of onsets: the lanes of the kit, then the pitched parts
PART_OF_ROW = np.repeat(np.arange(len(PARTS)), [LANES] + [1] * PITCHED)
LONGEST_BAR = 4  # beats, as the networks count
REST, PLAIN = 0, 1  # variants; higher ones number a part's variations
USUAL_ACCENT, ACCENT_STEPS = 64, 12  # steps to one standard deviation of the part's velocities
DENSITY_STEPS = 8  # to an octave
WHOLLY_ALIKE = 21
ROOT, THIRD, FIFTH = 1, 2, 3
_DEGREE = np.array([ROOT, 0, 0, THIRD, THIRD, 0, 0, FIFTH, 0, 0, 0, 0])
# A row a beat, with the two bars laid end to end through the section.
GROOVE = np.dtype(
    [
        ("accent", "u1", (ROWS, SLOTS)),  # 0 is no onset
        ("hold", "?", (PITCHED, SLOTS)),
        ("voices", "u1", (PITCHED, SLOTS)),
        ("height", "i1", (PITCHED, SLOTS)),  # of the top note, above the mean of the bar's
        ("degree", "u1", (PITCHED, SLOTS)),  # of the lowest note
        ("restruck", "?", (PITCHED, SLOTS)),  # the same notes as at the onset before
        ("variant", "u1", len(PARTS)),
        ("likeness", "u1", len(PARTS)),  # of the bar to the groove, from 1 to WHOLLY_ALIKE; 0 leaves it open
        ("density", "i1", len(PARTS)),  # of the bar, above the groove's
    ]
)
FIGURE = ("hold", "voices", "height", "degree", "restruck")
BY_BAR = ("variant", "likeness", "density")


def bar_numbers(pulse: Array) -> Array:
    """Each beat's bar from 0, as the networks count: five beats are two bars."""
    place, bar = pulse["place"], np.zeros(len(pulse), int)
    bar[1:] = np.cumsum(place[1:] <= place[:-1])
    return bar


def copy_part(target: Array, source: Array, part: int, beats: Array | slice = slice(None)) -> None:
    """Give `beats` of `target` that part of the rows `source`."""
    own = slice(LANES) if part == 0 else slice(LANES + part - 1, LANES + part)
    target["accent"][beats, own] = source["accent"][:, own]
    for field in FIGURE if part else ():
        target[field][beats, part - 1] = source[field][:, part - 1]
    for field in BY_BAR:
        target[field][beats, part] = source[field][:, part]


def play_plainly(groove: Array, chosen: Array) -> None:
    """Make the bars that `chosen`, [beat, part], marks play the groove as it is."""
    groove["variant"][chosen], groove["likeness"][chosen], groove["density"][chosen] = PLAIN, WHOLLY_ALIKE, 0


def play_on(groove: Array, chosen: Array) -> None:
    """Likewise, but only where they rest."""
    play_plainly(groove, chosen & (groove["variant"] == REST))


def measure_grooves(band: Array, pulse: Array, outline: Array, traits: Array) -> Array:
    bar, place = bar_numbers(pulse), pulse["place"]
    played = np.zeros((bar[-1] + 1, LONGEST_BAR), GROOVE)
    played[bar, place] = _as_played(band, bar, traits)
    downbeats = np.searchsorted(bar, np.arange(len(played)))
    turn = 2 * outline["section"][downbeats].astype(int) + outline["bar"][downbeats] % 2
    grooves = np.zeros(len(band), GROOVE)
    for part in range(len(PARTS)):
        cells = (played["accent"][:, :, part == PART_OF_ROW] > 0).reshape(len(played), -1).astype(np.float32)
        counts, shared = cells.sum(1), cells @ cells.T
        active = (counts > 0) | (played["hold"][:, :, part - 1].any((1, 2)) & (part > 0))
        likeness = (shared + 1e-3) / (counts + counts[:, None] - shared + 1e-3)
        typical = _typical_bars(likeness, active, turn)
        own = likeness[np.arange(len(played)), typical]
        variation = PLAIN + 1 + (likeness > 0.999).argmax(1)
        copy_part(grooves, played[typical[bar], place], part)
        grooves["variant"][:, part] = np.select([~active, own > 0.999], [REST, PLAIN], variation)[bar]
        grooves["likeness"][:, part] = np.round(1 + (WHOLLY_ALIKE - 1) * own)[bar]
        grooves["density"][:, part] = np.round(DENSITY_STEPS * np.log2((counts + 1) / (counts[typical] + 1)))[bar]
    return grooves


def _typical_bars(likeness: Array, active: Array, turn: Array) -> Array:
    """For each bar, the one most like the bars of its `turn`: the odd or the even bars of its section."""
    weights = ((turn[:, None] == turn) + 0.2 * (turn[:, None] // 2 == turn // 2) + 0.1) * active
    return np.asarray((weights @ likeness**2 - 1e3 * ~active).argmax(1))


def _as_played(band: Array, bar: Array, traits: Array) -> Array:
    rows = np.zeros(len(band), GROOVE)
    velocity = np.concatenate([band["hits"], band["velocity"]], 1)
    loudness, spread = (traits[of_parts(name)][PART_OF_ROW, None] for name in ("loudness", "accent"))
    steps = np.round(ACCENT_STEPS * (velocity - loudness) / np.maximum(spread, 1))
    rows["accent"] = (USUAL_ACCENT + steps).clip(1, 255) * (velocity > 0)
    rows["hold"], rows["voices"] = band["hold"], (band["pitch"] > 0).sum(-1)
    for part in range(PITCHED):
        beat, slot = np.nonzero(onsets(band)[:, part + 1])
        pitches = band["pitch"][beat, part, slot].astype(int)
        top, own_bar = pitches.max(1), bar[beat]
        middle = np.bincount(own_bar, top)[own_bar] / np.bincount(own_bar)[own_bar]
        rows["height"][beat, part, slot] = np.round(top - middle).clip(-18, 18)
        rows["degree"][beat, part, slot] = _DEGREE[(pitches[:, 0] - band["chord"][beat]) % 12]
        rows["restruck"][beat[1:], part, slot[1:]] = (pitches[1:] == pitches[:-1]).all(1)
    return rows
