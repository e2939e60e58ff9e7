"""Judging a file's own grid: whether the notes keep to its beats, and which of those begin bars."""

import numpy as np

from hcdmg.engine.music.barslots import BarSlots
from hcdmg.engine.music.beatmodel import BeatModel
from hcdmg.engine.music.grid import SLOT_LIMITS, SLOTS, Metre
from hcdmg.engine.music.notes import EARLY, Array
from hcdmg.engine.music.piece import DEFAULT_TEMPO

DIVISIONS = np.array([1, 2, 3, 4, 6])  # of a quarter note
LEVELS = np.array([1 / 2, 1, 2])  # at which one pulse may be counted
# Sizes of a mean phase. They part melodies of the corpus as written from the same played freely, and favour the file.
ON_GRID, LAGGING, LOOSE, IN_STEP = 0.35, 0.45, 0.25, 0.45
TIGHT = 0.58  # and this parts those that were played freely from those that are loose on any beats
FIRST_LOOK, LONGEST_LOOK = 64, 512  # notes
# How much more the model must make of other bars than of the file's: see `_evidence`. Most pickups are up to a beat.
SHORT_PICKUP, LONG_PICKUP, OTHER_METRE, ELSEWHERE = 8.0, 18.0, 26.0, 36.0


def _gathering(starts: Array) -> Array:
    """For each of `DIVISIONS`, the mean phase: 1 if all lie on it, and of size 1 if all are equally late."""
    return np.asarray(np.exp(2j * np.pi * DIVISIONS[:, None] * starts).mean(1))


def is_plainly_on_grid(starts: Array) -> bool:
    """A lag is allowed only on quarters and eighths: on finer divisions it is also a steady player at another tempo."""
    gathering = _gathering(starts)
    return bool(gathering.real.max() > ON_GRID or np.abs(gathering[:2]).max() > LAGGING)


def is_tight(beats: Array) -> bool:
    return bool(_gathering(beats).real.max() > TIGHT)


def keeps_step(found: Array, starts: Array, metre: Metre) -> bool:
    """Whether the beats that were `found` for the notes keep step with the file's, as in loose playing to a click."""
    drifts = starts / metre.beat - LEVELS[:, None] * found
    in_step = np.abs(np.exp(4j * np.pi * drifts).mean(1)).max()  # a reading that is off by half a beat still counts
    return bool(in_step > IN_STEP and np.abs(_gathering(starts)).max() > LOOSE)


def better_bars(
    model: BeatModel, onsets: Array, tempo: float, metres: tuple[Metre, ...], place: float
) -> tuple[Metre, float] | None:
    """A metre and the beats from the first note to a downbeat, if they are clearly better than the file's.

    `onsets` are timed from the first note's slot, at `tempo`. That lies `place` beats into a file in `metres[0]`.
    """
    slots = BarSlots(metres)
    own, prices = slots.nearest(place).argmax(), _prices(slots, tempo, place, min(len(onsets), LONGEST_LOOK))
    if np.isinf(prices).all():
        return None
    evidence = _evidence(model, onsets[:FIRST_LOOK], tempo, slots)
    if evidence.argmax() != own and len(onsets) > FIRST_LOOK:  # most files are right, and pay only for the first look
        evidence = _evidence(model, onsets[:LONGEST_LOOK], tempo, slots)
    gains = evidence - evidence[own] - prices
    best = gains.argmax()
    return (metres[slots.metre[best]], float(-slots.place[best] % slots.length[best])) if gains[best] > 0 else None


def _prices(slots: BarSlots, tempo: float, place: float, notes: int) -> Array:
    """Of each slot for the first note. The less of a file that somebody set, the less it is believed."""
    prices = np.where((slots.metre > 0) & (tempo == DEFAULT_TEMPO), OTHER_METRE, ELSEWHERE)
    prices *= max(notes / FIRST_LOOK, 1) ** 0.5  # a long melody repeats what misleads the model
    if not slots.metre.any():
        prices[:] = np.inf  # its metre was chosen, so only a pickup at its very start is in doubt
    pickup = slots.length - slots.place
    is_pickup = (place == 0) & (slots.metre == 0) & (pickup <= np.minimum(slots.length - 1, 2))
    return np.where(is_pickup, np.where(pickup <= 1, SHORT_PICKUP, LONG_PICKUP), prices)


def _evidence(model: BeatModel, onsets: Array, tempo: float, slots: BarSlots) -> Array:
    """For each slot that the first note may lie in, the sum of the notes' log chances over the root of their number."""
    kinds, kind = np.unique(slots.quarters, return_inverse=True)
    periods = 60 * kinds / tempo
    scores, _ = model.scores(onsets, periods)
    places = (slots.place[:, None] + onsets["time"] / periods[kind, None] + EARLY) % slots.length[:, None] - EARLY
    limits = SLOT_LIMITS[(slots.quarters > 1).astype(int)]
    within = np.floor(places).astype(int) * SLOTS + (places[..., None] % 1 >= limits[:, None]).sum(2)
    slot = np.searchsorted(slots.metre, slots.metre)[:, None] + within % slots.size[:, None]
    return np.asarray(scores[np.arange(len(onsets)), kind[:, None], slots.position[slot]].sum(1) / len(onsets) ** 0.5)
