"""What each network is told, built the same way for training and for playing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hcdmg.engine.music import chords
from hcdmg.engine.music.band import LANES, PITCHED
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.groove import ACCENT_STEPS, DENSITY_STEPS, FIFTH, PLAIN, REST, ROOT, USUAL_ACCENT, WHOLLY_ALIKE
from hcdmg.engine.music.keys import rotated, scale_of
from hcdmg.engine.music.melody import DEGREE, SLOT_WIDTHS, melody_chroma
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.outline import ENDING, FILL
from hcdmg.engine.music.traits import FAMILIES, standardised

STYLE_SIZE = 384
# Rhythm is a row of bits a beat: every drum lane's hits, then each pitched part's onsets, then its holds.
PART_OF_BIT = np.repeat([0] * LANES + [1, 2, 3] * 2, SLOTS)
BITS_OF_PART = [np.flatnonzero(np.equal(PART_OF_BIT, part)) for part in range(1 + PITCHED)]
_PLACE = np.eye(10, dtype=np.float32)
_TEMPO_OCTAVES = np.linspace(-1, 0.75, 6)  # from 120 BPM
_TWELVE = np.eye(12, dtype=np.float32)
_MODE = np.eye(3, dtype=np.float32)  # major, minor, and a third that only models of format 1 were trained on
# The usual value and the spread of each figure of the idiom.
_USUAL_IDIOM, _IDIOM_SPREAD = np.array([(0.2, 0.25), (0.7, 1 / 6), (0.1, 0.1), (0.7, 0.2), (0.15, 0.2), (0.03, 0.15)]).T


def rhythm_bits(band: Array) -> Array:
    return np.concatenate([band["hits"] > 0, band["velocity"] > 0, band["hold"]], -2).reshape(*band.shape, -1)


def groove_bits(groove: Array) -> Array:
    return np.concatenate([groove["accent"] > 0, groove["hold"]], -2).reshape(*groove.shape, -1)


def split_bits(bits: Array) -> tuple[Array, Array, Array]:
    """Hits, onsets and holds."""
    rows = bits.reshape(*bits.shape[:-1], -1, SLOTS)
    return rows[..., :LANES, :], rows[..., LANES:-PITCHED, :], rows[..., -PITCHED:, :]


def likeliest_bits(scores: Array) -> Array:
    """One window's bits from their log odds. A note is held without a gap, up to its likeliest release."""
    hits, struck, held = split_bits(scores)
    strikes = (struck > 0).transpose(1, 0, 2).reshape(PITCHED, -1)
    begins = np.column_stack([np.ones(PITCHED, bool), strikes[:, 1:]]).ravel()
    # Odds are capped, or one confident gap would outweigh the long hold after it.
    total = np.cumsum(held.transpose(1, 0, 2).ravel().clip(-1, 1) * ~strikes.ravel())
    heads, note = np.flatnonzero(begins), np.cumsum(begins) - 1
    at_best = total == np.maximum.reduceat(total, heads)[note]
    release = np.maximum.reduceat(np.arange(len(total)) * at_best, heads)[note]
    holds = (np.arange(len(total)) <= release) & ~strikes.ravel() & (~begins | (held.transpose(1, 0, 2).ravel() > 0))
    rows = [hits > 0, struck > 0, holds.reshape(PITCHED, -1, SLOTS).transpose(1, 0, 2)]
    return np.concatenate(rows, 1).reshape(scores.shape)


def with_holds_struck(bits: Array, progression: Array, chosen: Array) -> Array:
    """One window's bits, with a held note struck anew on each beat where it has lost its onset or its chord.

    A new note just before a new chord anticipates it, and stays. `chosen`, [beat, part], marks what is new.
    """
    bits = bits.copy()
    _, struck, held = split_bits(bits)
    sounded_before = np.roll((struck | held)[..., -1], 1, 0)
    sounded_before[0] = False
    anticipated = np.roll(struck[..., SLOTS // 2 :].any(-1) & chosen[:, 1:], 1, 0)
    outdated = chords.changes(progression)[:, None] & held.all(-1) & ~anticipated
    anew = chosen[:, 1:] & held[..., 0] & (outdated | ~sounded_before)
    struck[..., 0] |= anew
    held[..., 0] &= ~anew
    return bits


def joined(*columns: Array) -> Array:
    return np.concatenate(columns, -1, dtype=np.float32)


def later(values: Array, beats: int) -> Array:
    """Each beat gets the value of `beats` beats before it; the edges repeat."""
    return values[:, (np.arange(values.shape[1]) - beats).clip(0, values.shape[1] - 1)]


@dataclass(frozen=True, eq=False)
class Windows:
    """A batch of passages. The first four are [window, beat]; the others have a row a window.

    A graph takes only the inputs that it names, so one of format 1 plays without `outline`, `idiom` and `groove`.
    """

    melody: Array
    pulse: Array
    outline: Array
    groove: Array
    style: Array
    traits: Array
    programs: Array
    tempo: Array

    @cached_property
    def scale(self) -> Array:
        """For each beat, the pitch class that the harmony stage counts from."""
        return scale_of(self.outline["key"].astype(int))

    def harmony(self, idiom: Array, bass: Array, given: Array, live: bool) -> dict[str, Array]:
        """NaN in `idiom` leaves that figure open. `bass` is the pitch that a kept bass plays on each beat, or 0.

        When `live`, each beat is told only the melody before it.
        """
        melody = self.melody
        classes = DEGREE[self.scale[..., None], melody["pitch"]]
        timed = classes * (2 * SLOT_WIDTHS[:, None])
        tune = joined(
            timed[:, :, :3].sum(2),
            timed[:, :, 3:].sum(2),
            classes[:, :, 0],
            (classes * melody["onset"][..., None]).max(2),
            melody["onset"][..., :1],
            melody["heard"][..., None],
        )
        if live:
            tune = later(tune, 1)
            tune[:, 0] = 0
        told = ~np.isnan(idiom)
        figures = np.where(told, (idiom - _USUAL_IDIOM) / _IDIOM_SPREAD, 0).clip(-4, 4)
        minor = self.outline["key"] // 12
        song = joined(
            figures[:, :1], _MODE[(minor.mean(1) > 0.5).astype(int)], self._tempo, figures[:, 1:2], told[:, 1:2]
        )
        certainty = self.outline["certainty"]
        key = np.stack([minor, certainty * minor, certainty * (1 - minor)], -1)
        return self._with_shared(joined(tune, self._count, given[..., None]), song) | {
            "outline": joined(self._outline, key, DEGREE[self.scale, bass]),
            "idiom": joined(figures, ~told),
            "live": np.full(1, live, np.float32),
        }

    def rhythm(self, progression: Array, given: Array) -> dict[str, Array]:
        melody, changed = self.melody, chords.changes(progression)
        moved = chords.changes(progression % 12)
        harmony = np.stack([changed, moved, later(changed, -1), later(moved, -1), melody["heard"]], -1)
        inputs = self._with_shared(joined(melody["onset"], melody["pitch"] > 0, harmony, self._count, given), self._z)
        return inputs | {"outline": self._outline, "groove": joined(groove_bits(self.groove), self._repeats)}

    def detail(self, progression: Array, bits: Array, given: Array) -> dict[str, Array]:
        melody, root = self.melody, progression % 12
        tones, following = chords.TONES[progression], later(progression, -1)
        height = melody["pitch"].max(-1, keepdims=True)
        in_use = tones.mean(1, keepdims=True) + melody_chroma(melody).mean(1, keepdims=True)
        beats = joined(
            DEGREE[root[..., None], melody["pitch"][..., [0, 1, 3, 5]]].reshape(*root.shape, -1),
            melody["onset"],
            melody["heard"][..., None],
            np.where(height > 0, height / 12 - 5.5, 0),
            rotated(np.broadcast_to(np.sqrt(in_use), tones.shape), root),
            rotated(chords.TONES[following], root),
            _TWELVE[(following - root) % 12],
            _TWELVE[(later(root, 1) - root) % 12],
            root[..., None] / 4 - 1.4,
            chords.changes(progression)[..., None],
            chords.SHAPES[progression // 12],
            bits,
            self._count,
            given,
        )
        return self._with_shared(beats, self._z) | {
            "chords": chords.CODES[progression],
            "outline": joined(self._outline, _TWELVE[(self.scale - root) % 12]),
            "groove": joined(self._figure(bits), self._repeats),
        }

    def _figure(self, bits: Array) -> Array:
        """The groove's accents and shape, wherever the part strikes with it."""
        groove, (hits, struck, _) = self.groove, split_bits(bits)
        shared = np.concatenate([hits, struck], -2).astype(bool) & (groove["accent"] > 0)
        accents = (groove["accent"].astype(np.float32) - USUAL_ACCENT).clip(-36, 36) * shared / (2 * ACCENT_STEPS)
        voices, degree = groove["voices"], groove["degree"]
        shape = voices > 0, voices > 1, voices > 2, voices > 3, groove["height"] / np.float32(6), groove["restruck"]
        pitched = [figure * shared[..., LANES:, :] for figure in (*shape, degree == ROOT, degree == FIFTH)]
        return np.concatenate([accents, *pitched], -2).reshape(*groove.shape, -1)

    @cached_property
    def _repeats(self) -> Array:
        variant, likeness = self.groove["variant"], self.groove["likeness"]
        unlike = (WHOLLY_ALIKE - likeness) * (likeness > 0) * (2 / WHOLLY_ALIKE)
        density = (self.groove["density"] / DENSITY_STEPS).clip(-2, 2)
        return joined(variant == REST, variant == PLAIN, likeness == 0, unlike, density)

    @cached_property
    def _outline(self) -> Array:
        outline = self.outline
        bar, left, to_close = (outline[field][..., None] for field in ("bar", "bars_left", "to_close"))
        flags = np.stack([outline["closed"], outline["intro"], 2 * outline["energy"].clip(-1, 1)], -1)
        return joined(bar % 4 == np.arange(4), bar == 0, left == np.arange(8), to_close == np.arange(3), flags)

    def _with_shared(self, beats: Array, song: Array) -> dict[str, Array]:
        return {"beats": beats, "song": song, "style": self.style, "metre": self._metre}

    @cached_property
    def _count(self) -> Array:
        size = self.pulse["size"].astype(int)
        cue = self.outline["cue"]
        flags = np.stack([self.pulse["compound"], cue == FILL, cue == ENDING], -1)
        return joined(_PLACE[size * (size - 1) // 2 + self.pulse["place"]], flags)

    @cached_property
    def _metre(self) -> Array:
        """The share of each window that is counted in twos, threes and fours."""
        return np.asarray((self.pulse["size"][..., None] == np.arange(2, 5)).mean(1), np.float32)

    @cached_property
    def _tempo(self) -> Array:
        return tempo_features(self.tempo)

    @cached_property
    def _z(self) -> Array:
        families = np.eye(FAMILIES, dtype=np.float32)[self.programs // 8].reshape(len(self.programs), -1)
        return joined(standardised(self.traits), families, self._tempo)


def tempo_features(tempo: Array) -> Array:
    """A tempo as its nearness to six others, from slow to fast."""
    octaves = np.log2(np.clip(tempo, 50, 220) / 120)[..., None]
    return np.asarray(np.exp(-(((octaves - _TEMPO_OCTAVES) / 0.35) ** 2)), np.float32)
