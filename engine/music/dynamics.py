"""How a band follows the energy: who drops back first as it falls, and how much louder all play as it rises."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.band import LANE, LANES, PARTS
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.groove import FIGURE, PART_OF_ROW, REST, ROWS
from hcdmg.engine.music.notes import Array

ON_BEAT, OFF_BEAT = range(2)
_SIDE = np.where(np.arange(SLOTS) == 0, ON_BEAT, OFF_BEAT)
RIDE, HI_HAT = LANE["ride"], LANE["closed_hat"]
SYNCOPATED = 3  # a row with this many times more notes off the beat than on it is nothing without them


@dataclass(frozen=True)
class Dynamics:
    """Slopes against the energy in people's songs, in octaves an octave."""

    onsets: Array  # [row of a groove, on the beat or off it]
    loudness: Array

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array]) -> Dynamics:
        return cls(*(tables[f"form.{name}"] for name in cls.__dataclass_fields__))

    def gains(self, energy: Array) -> Array:
        """[beat, part]: what the velocities are multiplied by."""
        return np.repeat(2 ** (energy[:, None] * self.loudness), len(PARTS), 1)

    def thinned(self, groove: Array, energy: float, loudness: Array, kept: Array, staying: Array) -> Array:
        """A section's groove, without the onsets that people drop first, so that it is `energy` octaves lighter.

        By part: its `loudness`, whether it is `kept` as it is, and whether it is `staying`, however thinly.
        """
        weights, slopes = weight_by_row(groove, loudness), self.onsets.copy()
        if weights[RIDE].sum() > weights[HI_HAT].sum():  # it keeps the time, so it goes as late as a hi-hat would
            slopes[RIDE] = slopes[HI_HAT]
        syncopated = weights[:, OFF_BEAT] > SYNCOPATED * weights[:, ON_BEAT]
        slopes[:, OFF_BEAT] = np.where(syncopated, slopes[:, ON_BEAT], slopes.max(1))
        fixed = np.repeat(kept[PART_OF_ROW, None], 2, 1)
        needed = staying[PART_OF_ROW] & ((PART_OF_ROW > 0) | _last_to_go(weights, slopes))
        fixed[:, ON_BEAT] |= needed
        fixed[:, OFF_BEAT] |= needed & syncopated
        ahead = (slopes[..., None, None] < slopes) + 0.5 * (slopes[..., None, None] == slopes)
        lost = (ahead * (weights * ~fixed)).sum((2, 3))
        dropped = ~fixed & (lost < weights.sum() * (1 - 2**energy))
        return _without(groove, dropped[:, _SIDE])


def amplify(band: Array, gains: Array) -> None:
    """Multiply the velocities by `gains`, [beat, part], in place."""
    for field, own in (("hits", gains[:, :1]), ("velocity", gains[:, 1:])):
        velocities = band[field]
        velocities[:] = np.minimum(np.maximum(np.rint(velocities * own[..., None]), velocities > 0), 127)


def weight_by_row(groove: Array, loudness: Array) -> Array:
    """[..., row, on the beat or off it]: the summed velocities of the bars that are played."""
    notes = np.minimum(groove["accent"], 1)
    notes[..., LANES:, :] *= groove["voices"]
    is_played = (groove["variant"] != REST)[..., PART_OF_ROW]
    by_slot = np.einsum("...brs,...br->...rs", notes, is_played, dtype=np.int16) * loudness[PART_OF_ROW, None]
    return np.stack([by_slot[..., 0], by_slot[..., 1:].sum(-1, dtype=float)], -1)


def _last_to_go(weights: Array, slopes: Array) -> Array:
    """[row]: the two drums that are left of this kit when it is played most thinly."""
    played = np.flatnonzero(weights[:LANES].any(1))
    return np.isin(np.arange(ROWS), played[np.argsort(slopes[played, ON_BEAT], kind="stable")[:2]])


def _without(groove: Array, dropped: Array) -> Array:
    """`dropped` is [row, slot]. A pitched part holds on through a dropped note that it had reached without a gap."""
    thin = groove.copy()
    lost = (groove["accent"] > 0) & dropped
    thin["accent"][lost] = 0
    for row in np.flatnonzero(lost[:, LANES:].any((0, 2))).tolist():
        for field in FIGURE:
            thin[field][:, row][lost[:, LANES + row]] = 0
        struck = thin["accent"][:, LANES + row].ravel() > 0
        sounding = (groove["hold"][:, row] | (groove["accent"][:, LANES + row] > 0)).ravel()
        last_strike, last_gap = (
            np.maximum.accumulate(np.where(mark, np.arange(len(mark)), -1)) for mark in (struck, ~sounding)
        )
        thin["hold"][:, row] = ((last_strike > last_gap) & ~struck).reshape(-1, SLOTS)
        thin["restruck"][:, row] &= not (lost[:, LANES + row] & ~groove["restruck"][:, row]).any()
    for part in range(len(PARTS)):
        own = np.arange(ROWS)[part == PART_OF_ROW]
        if lost[:, own].any() and not thin["accent"][:, own].any():
            thin["variant"][:, part] = REST
    return thin
