"""Random batches of passages, with the masks that let one model follow, fill in and carry on."""

from dataclasses import dataclass, replace

import numpy as np

from hcdmg.engine.music import chords
from hcdmg.engine.music.band import PARTS, first_bass_notes
from hcdmg.engine.music.crf import strength
from hcdmg.engine.music.detail import encode_detail
from hcdmg.engine.music.groove import PLAIN
from hcdmg.engine.music.inputs import Windows
from hcdmg.engine.music.keyfinder import KeyFinder
from hcdmg.engine.music.keys import rotated
from hcdmg.engine.music.melody import melody_chroma, only_heard
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.outline import ENDING, FAR, FILL
from hcdmg.engine.music.tonality import measure_idiom
from hcdmg.engine.music.traits import TRAIT, of_parts
from hcdmg.engine.training.passages import BEATS

LENGTHS = (64, 32, 64, 16, 64, 32, 64)  # in turn; odd in number, so that live batches meet each length
BY_BEAT = ("band", "melody", "pulse", "outline", "groove")
LIVE_EVERY = 4
LARGEST_SHIFT = 3  # semitones, as in ERLD-HC


@dataclass(frozen=True, eq=False)
class Batch:
    inputs: dict[str, dict[str, Array]]  # by stage
    harmony_truth: dict[str, Array]
    band_truth: dict[str, Array]
    live: bool


class Batches:
    def __init__(self, passages: Array, styles: Array, rows: Array, keyfinder: KeyFinder) -> None:
        """Draws from `rows` of the passages and of their captions' embeddings."""
        self.passages, self.styles, self.rows, self.keyfinder = passages, styles, rows, keyfinder
        self.chances = np.cumsum(_weights(passages)[rows])

    def draw(self, number: int, tokens: int, seed: int) -> Batch:
        """Batch `number` is always the same, so a resumed run goes on where it stopped."""
        random = np.random.default_rng([seed, number])
        length, live = LENGTHS[number % len(LENGTHS)], number % LIVE_EVERY == LIVE_EVERY - 1
        count = max(tokens // length, 1)
        rows = self.rows[np.searchsorted(self.chances, random.random(count) * self.chances[-1])]
        drawn = self.passages[rows]
        crop = np.arange(count)[:, None], _starts(drawn, length, random)[:, None] + np.arange(length)
        band, melody, pulse, outline, groove = (drawn[name][crop] for name in BY_BEAT)
        traits = drawn["traits"]
        _transpose(band, melody, outline, traits, random.integers(-LARGEST_SHIFT, LARGEST_SHIFT + 1, count))
        heard, given, given_chords = _masks(pulse, random)
        # Bars that rest or play the groove are known before the rhythm stage runs.
        given_rhythm = given | ((groove["variant"] <= PLAIN) & (random.random((count, 1, 1)) < 0.9))
        _leave_open(outline, groove, random)
        song = self.styles[rows].astype(np.float32), traits, drawn["programs"], drawn["tempo"]
        windows = Windows(only_heard(melody, heard), pulse, outline, groove, *song)
        progression = band["chord"].astype(np.int64)
        truth = encode_detail(band, traits) | {
            "given": given,
            "given_rhythm": given_rhythm,
            "chords": progression,
            "keys": outline["key"].astype(np.int64),
            "strength": strength(pulse),
            "tune": melody_chroma(melody),
            "height": melody["pitch"].max(-1).astype(np.float32),
        }
        harmony, harmony_truth = self._harmony(windows, melody, band, given_chords & (not live), live, random)
        inputs = {
            "harmony": harmony,
            "rhythm": windows.rhythm(progression, given_rhythm),
            "detail": windows.detail(progression, truth["bits"], given),
        }
        return Batch(inputs, harmony_truth, truth, live)

    def _harmony(
        self, windows: Windows, melody: Array, band: Array, given: Array, live: bool, random: np.random.Generator
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """The stage's inputs and truth. Often the key is the finder's, so that the stage learns how far to trust it."""
        (count, length), outline, progression = melody.shape, windows.outline.copy(), band["chord"].astype(np.int64)
        idiom = measure_idiom(progression, outline["key"], windows.pulse)
        idiom[(random.random(idiom.shape) < 0.3) | (random.random((count, 1)) < 0.25)] = np.nan
        heard = windows.melody["heard"]
        basis = only_heard(melody, np.arange(length) < random.integers(3, length + 1, (count, 1)) if live else heard)
        chances = self.keyfinder.chances(basis, windows.pulse)
        found = (random.random(count) < (0.85 if live else 0.5)) & basis["onset"].any((1, 2))
        outline["key"][found], outline["certainty"][found] = chances.argmax(1)[found, None], chances.max(1)[found, None]
        if live:
            outline["to_close"], outline["closed"] = FAR, False
        windows = replace(windows, outline=outline, melody=melody if live else windows.melody)
        bass = first_bass_notes(band) * (random.random((count, 1)) < 0.08 * (not live))
        return windows.harmony(idiom, bass, given, live), {
            "chords": chords.transposed(progression, -windows.scale),
            "given": given,
            "tune": rotated(melody_chroma(melody), windows.scale),
            "unheard": ~heard | live,
        }


def _leave_open(outline: Array, groove: Array, random: np.random.Generator) -> None:
    """Forget, in place, what playing does not always know: the energy, and how far a variation strays."""
    count = len(outline)
    outline["energy"] *= random.random((count, 1)) < 0.5
    chance = np.where(outline["cue"] == ENDING, 1, np.where(outline["cue"] == FILL, 0.5, 0.15))[..., None]
    unknown = (random.random((count, 1, len(PARTS))) < chance) & (groove["variant"] > PLAIN)
    groove["likeness"][unknown] = groove["density"][unknown] = 0


def _weights(passages: Array) -> Array:
    """Rare genres, rare metres and swing are drawn more often than their share, and much-copied songs less."""
    pulse = passages["pulse"][:, 0]
    kinds = passages["genre"], pulse["size"] * 2 + pulse["compound"], passages["traits"][:, TRAIT["swing"]] > 0.4
    weights = np.ones(len(passages))
    for kind in (*kinds, passages["song"]):
        _, which, counts = np.unique(kind, return_inverse=True, return_counts=True)
        weights *= counts[which] ** -0.15
    return weights


def _starts(drawn: Array, length: int, random: np.random.Generator) -> Array:
    """A downbeat for each crop. Half the passages that hold their song's close keep it."""
    latest = BEATS - length
    starts = (random.random((len(drawn), latest + 1)) + (drawn["pulse"]["place"][:, : latest + 1] == 0)).argmax(1)
    closed, ends = drawn["outline"]["closed"], drawn["outline"]["cue"][:, -1] == ENDING
    closing = np.where(ends, latest, (closed.argmax(1) + 8 - length).clip(0, latest))
    return np.where((ends | closed[:, -1]) & (random.random(len(drawn)) < 0.5), closing, starts)


def _transpose(band: Array, melody: Array, outline: Array, traits: Array, shift: Array) -> None:
    """Move everything in place."""
    for rows in (band, melody):
        pitch = rows["pitch"]
        moved = (pitch.T + shift).T.clip(1, 127)
        rows["pitch"] = np.where(pitch > 0, moved, 0)
    band["chord"] = chords.transposed(band["chord"], shift[:, None])
    traits[:, of_parts("register")] += shift[:, None] * (traits[:, of_parts("present")[1:]] > 0)
    outline["key"] = chords.transposed(outline["key"], shift[:, None])


def _masks(pulse: Array, random: np.random.Generator) -> tuple[Array, Array, Array]:
    """Which beats are heard, which parts are given on each, and which chords."""
    count, length = pulse.shape
    beat, bar = np.arange(length), np.cumsum(pulse["place"] == 0, 1)
    before = beat < random.integers(1, length, (count, 1))
    first = random.integers(1, bar[:, -1:] + 2)
    hole = (bar >= first) & (bar < first + random.integers(1, bar[:, -1:] // 2 + 2))
    opening = bar <= random.integers(1, bar[:, -1:] // 3 + 2)
    parts = random.random((count, 1, len(PARTS))) < 0.6
    # Afresh; live; carrying on from the window before; mending a few bars; rerolling parts; no melody; a gap.
    kind = random.choice(7, (count, 1), p=[0.47, 0.17, 0.12, 0.06, 0.09, 0.06, 0.03])
    heard = np.select([kind == 1, kind == 5, kind == 6], [before, np.zeros_like(hole), ~hole], True)
    in_time = np.select([kind == 1, kind == 2, kind == 3], [before, opening, ~hole], False)
    given = in_time[..., None] | ((kind == 4)[..., None] & (parts | (opening & (first % 2 == 0))[..., None]))
    return heard, given, in_time | ((kind == 4) & hole)
