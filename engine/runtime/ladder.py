"""One band's grooves, from quiet to busy, and the one that each beat of a song takes."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from hcdmg.engine.music.band import LANE, LANES, PARTS
from hcdmg.engine.music.dynamics import Dynamics, weight_by_row
from hcdmg.engine.music.groove import DENSITY_STEPS, PART_OF_ROW, REST, copy_part, play_on, play_plainly
from hcdmg.engine.music.grooveset import FILL_VARIANTS
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.sections import LIFT, LIFTED
from hcdmg.engine.music.traits import PRESENT, TRAIT, of_parts
from hcdmg.engine.runtime.lineup import LIKED, Lineup

KIT_RATES, RAREST_DRUM = [TRAIT[f"drums.{lane}"] for lane in LANE], 0.1
CANDIDATES = 6
MOST_KEPT = 128  # grooves; each job of the bridge asks for those of its whole song again
BARE = -0.7  # the energy below which people's bass and drums are more often silent than not
CHORDS, RHYTHM_SECTION = np.equal(PARTS, "chords"), np.not_equal(PARTS, "pad")


class Ladder:
    """QUIET and FULL are the drawn passage's own. From LIFTED up, each part takes a busier one that is like it."""

    def __init__(self, band: Lineup, dynamics: Dynamics, denser: Callable[[Array, int, float], Array]) -> None:
        """`denser` moves a part's traits by some octaves of density."""
        self._band, self._dynamics, self._denser = band, dynamics, denser
        self._loudness = band.traits[of_parts("loudness")]
        self._own = band.grooves()
        self._own["accent"][:, :, :LANES] *= (band.traits[KIT_RATES] >= RAREST_DRUM)[:, None]
        self._own_levels = [self._level(groove) for groove in self._own]
        self.order = np.argsort(self._own_levels, kind="stable")
        self._present, self.liked = band.traits[PRESENT] > 0, np.equal(band.rows, LIKED)
        self._rung, self.groove = cache(self._find_rung), lru_cache(MOST_KEPT)(self._find_groove)

    def _find_groove(self, rung: int, energy: float, steady: bool) -> Array:
        """Eight bars. Unless it is `steady`, the pad may sit out below the mean, and bass and drums below BARE.

        Down to there, a genre keeps the rhythm that it is known by.
        """
        groove, whole_at = self._rung(rung), 0.0
        if rung < LIFTED and energy > 0:  # those who rest in the passage come in, if the energy has room for them
            full = self._without_rests(groove)
            return full if self._level(full) - self._level(groove) < 2 * energy else groove
        if rung >= LIFTED:  # it is borrowed, and may be busier than the energy asks
            whole_at = self._level(groove) - float(np.mean(self._own_levels))
        if energy >= whole_at:
            return groove
        staying = (RHYTHM_SECTION if energy > BARE else CHORDS) | (
            steady or energy >= 0 or not self._present[CHORDS].any()
        )
        kept = self.liked | (RHYTHM_SECTION & (self._band.has_genre and energy > BARE))
        return self._dynamics.thinned(groove, energy - whole_at, self._loudness, kept, staying)

    def _find_rung(self, rung: int) -> Array:
        if rung < LIFTED:
            return np.asarray(self._own[self.order[rung]])
        below = self._without_rests(self._rung(rung - 1))
        groove = below.copy()
        for part in np.flatnonzero(self._present & ~self.liked).tolist():
            copy_part(groove, self._busier(below, part, rung - LIFTED + 1), part)
        return groove

    def _busier(self, below: Array, part: int, steps: int) -> Array:
        """Of the passages whose part has the traits of a busier one, the groove that keeps most of `below`."""
        own = part == PART_OF_ROW
        octaves = LIFT * steps * float(np.median(self._dynamics.onsets[own]))
        rows = self._band.draw.near(self._denser(self._band.traits, part, octaves), part, CANDIDATES)
        found = np.concatenate([below[None], *map(self._band.grooves_of, rows.tolist())])
        # Rests, breaks and fills belong to the song that they were played in, and would leave holes in this chorus.
        variant = found["variant"]
        play_plainly(found, (variant == REST) | (variant > FILL_VARIANTS) | (found["density"] <= -DENSITY_STEPS))
        before, onsets = below["accent"][:, own] > 0, found["accent"][:, :, own] > 0
        shared = (onsets & before).sum((1, 2, 3)) / (onsets | before).sum((1, 2, 3)).clip(1)
        weights = weight_by_row(found, self._loudness)[:, own].sum((1, 2))
        busier = (weights > weights[0]) & (weights <= 2**LIFT * weights[0])  # the first is `below`
        if part == 0 and before[:, LANE["kick"]].any():  # however busy, a chorus that loses its kick does not lift
            busier &= onsets[:, :, LANE["kick"]].any((1, 2))
        return np.asarray(found[np.argmax(shared * busier)])

    def _without_rests(self, groove: Array) -> Array:
        play_on(full := groove.copy(), self._present & ~self.liked)
        return full

    def _level(self, groove: Array) -> float:
        """In octaves, as energy is."""
        return float(np.log2(weight_by_row(groove, self._loudness).sum() + 1))
