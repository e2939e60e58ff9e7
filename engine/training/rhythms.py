"""Labelling passages with the genres whose rhythm they play. Genre tags miss most of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.band import LANE, LANES
from hcdmg.engine.music.groove import LONGEST_BAR, PART_OF_ROW, REST
from hcdmg.engine.music.notes import Array
from hcdmg.presets.library import GROOVES

ON, E, TRIPLET, AND, SWUNG, A = range(6)  # the slots of a beat
STRONG, WEAK = [0, 2], [1, 3]
SOUNDS = {
    "kick": [LANE["kick"]],
    "snare": [LANE["snare"], LANE["clap"]],
    "clap": [LANE["clap"], LANE["tambourine"]],
    "stick": [LANE["stick"]],
    "hat": [LANE["closed_hat"], LANE["pedal_hat"]],
    "open_hat": [LANE["open_hat"]],
    "ride": [LANE["ride"]],
    "bass": [LANES],
    "chords": [LANES + 1],
}
CHUNK = 2048


@dataclass(frozen=True)
class Bar:
    """For each sound, [beat, slot, passage]: the share of the passage's bars in which it strikes there."""

    kick: Array
    snare: Array
    clap: Array
    stick: Array
    hat: Array
    open_hat: Array
    ride: Array
    bass: Array
    chords: Array
    tempo: Array
    synthesisers: Array  # how many parts are played by one

    @property
    def backbeat(self) -> Array:
        return np.asarray((self.snare + self.stick)[WEAK, ON].min(0) > 0.8)

    @property
    def floor(self) -> Array:
        return np.asarray(self.kick[:, ON].min(0) > 0.85)

    @property
    def straight(self) -> Array:
        return total((self.hat + self.ride + self.bass + self.chords)[:, [TRIPLET, SWUNG]]) < 0.5

    @property
    def upstrokes(self) -> Array:
        """The chords fall only after the beats."""
        after = self.chords[:, [AND, SWUNG]].sum(1).min(0) > 0.7
        return np.asarray(after & (total(self.chords[:, :AND]) < 0.4))

    @property
    def chops(self) -> Array:
        """The chords fall only on two and four."""
        return np.asarray((self.chords[WEAK, ON].min(0) > 0.8) & (total(self.chords[STRONG]) < 0.25))

    def between(self, slowest: float, fastest: float) -> Array:
        return np.asarray((self.tempo >= slowest) & (self.tempo <= fastest))


def total(shares: Array) -> Array:
    """Strikes a bar."""
    return np.asarray(shares.reshape(-1, shares.shape[-1]).sum(0))


def _reggae(b: Bar) -> Array:
    one_drop = (b.kick[0, ON] < 0.4) & (b.kick[1:, ON].max(0) > 0.8)
    riff = (total(b.bass) > 3.2) & (b.bass[:, ON].min(0) < 0.6)  # a polka's bass marks every beat, or every other
    return np.asarray((b.upstrokes | b.chops) & riff & (total(b.kick) > 0.9) & (one_drop | (b.tempo < 105)))


def _bossa_nova(b: Bar) -> Array:
    clave = (total(b.stick) > 2.1) & (total(b.stick[:, E:]) > 0.95) & (b.stick[WEAK, ON].min(0) < 0.7)
    surdo = (b.bass[STRONG, ON].min(0) > 0.45) & (b.kick[STRONG, ON].min(0) > 0.7)
    return np.asarray(clave & surdo & b.straight & (total(b.snare) < 0.3) & (total(b.chords[:, E:]) > 0.9))


def _country(b: Bar) -> Array:
    two_beat = (b.bass[STRONG, ON].min(0) > 0.9) & (total(b.bass) < 2.6)
    return np.asarray(two_beat & (b.chords[WEAK, ON].min(0) > 0.85) & b.backbeat & ~b.floor & (b.synthesisers == 0))


def _trap(b: Bar) -> Array:
    half_time = (b.snare[2, ON] > 0.8) & (b.snare[WEAK, ON].max(0) < 0.15) & (total(b.snare) < 2)
    return np.asarray(half_time & (total(b.hat) > 7) & (b.kick[2, ON] < 0.5) & (total(b.kick) > 1.4) & b.straight)


def _swing(b: Bar) -> Array:
    walking = (b.bass[:, ON].min(0) > 0.87) & (total(b.bass[:, E:]) < 0.7)
    cymbal = b.ride + b.hat
    return np.asarray(walking & (cymbal[WEAK, SWUNG].min(0) > 0.75) & (cymbal[STRONG, SWUNG].max(0) < 0.6))


def _hip_hop(b: Bar) -> Array:
    broken_kick = (total(b.kick[:, [E, A]]) > 0.9) & (b.kick[WEAK, ON].max(0) < 0.3)
    return np.asarray(broken_kick & b.backbeat & (total(b.hat) > 5) & (total(b.chords) < 5) & b.between(75, 108))


def _reggaeton(b: Bar) -> Array:
    rim = b.snare + b.stick
    sixteenths = np.minimum(rim[STRONG, A].mean(0), rim[WEAK, AND].mean(0)) > 0.45
    return np.asarray(sixteenths & (rim[:, ON].mean(0) < 0.3) & (b.kick[STRONG, ON].min(0) > 0.8))


def _motown(b: Bar) -> Array:
    stomp = (b.snare[:, ON].min(0) > 0.8) | (b.backbeat & b.chops & (total(b.clap) > 1.5))
    return np.asarray(stomp & (total(b.snare) < 5.5) & (total(b.bass) > 3.5) & b.straight & (b.synthesisers == 0))


def _ballad(b: Bar) -> Array:
    eighths = [ON, TRIPLET, SWUNG]
    rolling = np.minimum((b.hat + b.ride)[:, eighths].mean((0, 1)), b.chords[:, eighths].mean((0, 1)) + 0.2) > 0.8
    return np.asarray(rolling & b.backbeat & (b.tempo < 95))


def _ska(b: Bar) -> Array:
    return np.asarray(b.upstrokes & b.backbeat & (b.bass[:, ON].min(0) > 0.7) & (b.synthesisers == 0))


def _disco(b: Bar) -> Array:
    kit = b.floor & (b.open_hat[:, AND].min(0) > 0.75) & b.backbeat
    return np.asarray(kit & (total(b.bass) > 4) & (b.synthesisers < 2))


def _house(b: Bar) -> Array:
    kit = b.floor & ((b.open_hat + b.hat)[:, AND].min(0) > 0.8) & (b.clap[WEAK, ON].min(0) > 0.7)
    return np.asarray(kit & (total(b.chords[:, E:]) > 2) & (b.synthesisers > 0) & b.between(115, 140))


def _synth_pop(b: Bar) -> Array:
    return np.asarray(b.backbeat & b.straight & (b.bass[:, [ON, AND]].mean((0, 1)) > 0.8) & (b.synthesisers >= 2))


def _metal(b: Bar) -> Array:
    chugging = (total(b.chords) > 6) & (total(b.bass) > 5)
    return np.asarray(chugging & (total(b.kick) > 6.2) & (total(b.snare) > 1.5) & (b.synthesisers == 0))


def _funk(b: Bar) -> Array:
    sixteenths = np.minimum(total(b.bass[:, [E, A]]), total(b.chords[:, [E, A]])) > 2
    return np.asarray(sixteenths & b.backbeat & (np.maximum(total(b.bass), total(b.chords)) < 13))


def _gospel(b: Bar) -> Array:
    pushed = (total(b.chords[:, [AND, SWUNG]]) > 1.5) & (b.bass[:, ON].mean(0) > 0.7)
    return np.asarray(pushed & (b.clap[WEAK, ON].min(0) > 0.8) & ~b.floor & (b.synthesisers == 0))


def _shuffle(b: Bar) -> Array:
    cymbal = b.hat + b.ride
    long_short = (cymbal[:, SWUNG].min(0) > 0.8) & (cymbal[:, TRIPLET].mean(0) < 0.3)
    return np.asarray(long_short & b.backbeat & (total((b.bass + b.chords)[:, SWUNG]) > 2))


def _waltz(b: Bar) -> Array:
    oom = (b.bass[0, ON] > 0.85) & (total(b.bass) < 1.7)
    return np.asarray(oom & (b.chords[1:3, ON].min(0) > 0.8) & (total(b.chords) < 3.3))


# What a musician knows each genre by. All but the waltz have four beats.
SIGNS: dict[str, Callable[[Bar], Array]] = {
    "reggae": _reggae,
    "ska": _ska,
    "bossa": _bossa_nova,
    "disco": _disco,
    "house": _house,
    "synthpop": _synth_pop,
    "country": _country,
    "trap": _trap,
    "hiphop": _hip_hop,
    "reggaeton": _reggaeton,
    "metal": _metal,
    "funk": _funk,
    "motown": _motown,
    "gospel": _gospel,
    "blues": _shuffle,
    "swing": _swing,
    "doowop": _ballad,
    "waltz": _waltz,
}


def find_rhythms(passages: Array) -> Array:
    """[passage, genre]. A sign must show both in the grooves and in what was played over them."""
    return np.concatenate([_find(passages[first : first + CHUNK]) for first in range(0, len(passages), CHUNK)])


def _find(passages: Array) -> Array:
    band, groove, pulse = passages["band"], passages["groove"], passages["pulse"]
    beats = np.where(np.array(GROOVES) == "waltz", 3, LONGEST_BAR)
    found = ((pulse["size"][..., None] == beats) & ~pulse["compound"][..., None]).all(1)
    playing = (groove["variant"] != REST)[..., PART_OF_ROW, None]
    for strikes in (np.concatenate([band["hits"], band["velocity"]], 2) > 0, (groove["accent"] > 0) & playing):
        bar = _usual_bar(strikes, passages)
        found &= np.column_stack([SIGNS[name](bar) for name in GROOVES])
    return np.asarray(found)


def _usual_bar(strikes: Array, passages: Array) -> Bar:
    at_place = (passages["pulse"]["place"][:, None] == np.arange(LONGEST_BAR)[:, None]).astype(np.float32)
    at_place /= np.maximum(at_place.sum(2, keepdims=True), 1)
    shares = {name: (at_place @ strikes[:, :, rows].any(2)).transpose(1, 2, 0) for name, rows in SOUNDS.items()}
    synthesisers = np.isin(passages["programs"], [38, 39, 50, 51, 62, 63, *range(80, 104)]).sum(1)
    return Bar(**shares, tempo=passages["tempo"], synthesisers=synthesisers)
