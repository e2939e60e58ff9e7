"""The band's pitches, velocities and feel, to and from the form that the VAE reads and writes.

There pitch counts up from the chord's root, and velocity is in units of the part's own accent.
"""

import numpy as np

from hcdmg.engine.music import chords
from hcdmg.engine.music.band import BAND, LANES, LOWEST_BASS, PARTS, PITCHED, VOICES
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.groove import ACCENT_STEPS, PART_OF_ROW, USUAL_ACCENT
from hcdmg.engine.music.inputs import joined, rhythm_bits, split_bits
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.traits import of_parts

ROLL_SIZE = 60
LOWEST = np.array([6, 30, 30])[:, None, None]  # the pitch of each part's first row, above a C chord
FEEL_SCALE = 16
LOUDNESS, ACCENT = of_parts("loudness"), of_parts("accent")


def context(progression: Array, bits: Array) -> dict[str, Array]:
    """What the VAE need not encode, because the earlier stages have settled it."""
    return {"bits": bits.astype(np.float32), "shape": chords.SHAPES[progression // 12]}


def _levels(traits: Array) -> tuple[Array, Array]:
    return traits[..., None, LOUDNESS, None], traits[..., None, ACCENT, None]


def encode_detail(band: Array, traits: Array) -> dict[str, Array]:
    """`band` is [window, beat], and `traits` has a row a window."""
    row = band["pitch"].astype(np.int16) - (band["chord"] % 12)[..., None, None, None] - LOWEST
    row = np.where(row < 0, row % 12, np.where(row >= ROLL_SIZE, ROLL_SIZE - 12 + row % 12, row))
    roll = np.zeros((*row.shape[:-1], ROLL_SIZE + 1), np.float32)
    np.put_along_axis(roll, np.where(band["pitch"] > 0, row, ROLL_SIZE), 1, -1)
    loudness, accent = _levels(traits)
    accent = np.maximum(accent, 1)
    velocity = ((band["velocity"] - loudness[..., 1:, :]) / accent[..., 1:, :]).clip(-4, 4) * (band["velocity"] > 0)
    hits = ((band["hits"] - loudness[..., :1, :]) / accent[..., :1, :]).clip(-4, 4) * (band["hits"] > 0)
    feel = band["feel"] / FEEL_SCALE
    touch = np.stack([velocity, feel[..., 1:, :], np.log1p(band["ring"] / np.float32(4))], -1)
    return {
        "roll": roll[..., :ROLL_SIZE],
        "touch": touch.astype(np.float32),
        "kit": joined(hits.reshape(*band.shape, -1), feel[..., 0, :]),
    } | context(band["chord"], rhythm_bits(band))


def _within_colour(roll: Array, outside: Array, voices: Array, lengths: Array, colour: float) -> Array:
    """[onset, row] scores, lowered outside the chord until at most the share `colour` of what sounds lies there.

    Some of the corpus's chords are labelled wrongly, so the stage strays from every chord, even for the plainest band.
    """
    strays, tones = (-np.sort(-np.where(kind, roll, -1e3), 1)[:, :VOICES] for kind in (outside, ~outside))
    # The best stray note displaces the last chord tone, the next one the tone before, and so on.
    displaced = voices[:, None] - 1 - np.arange(VOICES)
    leads = (strays - np.take_along_axis(tones, displaced.clip(0), 1))[displaced >= 0]
    order = np.argsort(-leads)
    sounding = np.repeat(lengths, voices)[order].cumsum()
    refused = leads[order][sounding > colour * sounding[-1:].sum()]
    return np.asarray(roll - outside * (refused.max(initial=0) + 1e-3))


def decode_detail(
    decoded: dict[str, Array], progression: Array, bits: Array, traits: Array, groove: Array, colour: float
) -> Array:
    """One window of the decoder's output as band rows. A note that the groove has takes its accent and shape."""
    band = np.zeros(len(progression), BAND)
    hits, struck, held = split_bits(bits)
    loudness, accent = (level[0] for level in _levels(traits))
    touch, kit = decoded["touch"], decoded["kit"].reshape(len(band), -1, hits.shape[-1])
    band["chord"], band["hold"] = progression, held & ~struck
    in_groove = (groove["accent"].astype(np.float32) - USUAL_ACCENT) / ACCENT_STEPS
    stress = np.where(groove["accent"] > 0, in_groove, np.concatenate([kit[:, :-1], touch[..., 0]], 1))
    velocity = np.round(loudness[PART_OF_ROW] + accent[PART_OF_ROW] * stress).clip(16, 127)
    band["hits"], band["velocity"] = velocity[:, :LANES] * hits, velocity[:, LANES:] * struck
    band["feel"] = np.round(np.concatenate([kit[:, -1:], touch[..., 1]], 1) * FEEL_SCALE).clip(-60, 60)
    ring = np.expm1(touch[..., 2].clip(0, 2.5)) * 4
    band["ring"] = np.round(ring) * (struck & (ring > 2))
    band["pitch"] = _pitches(decoded, progression, bits, groove, colour)
    return band


def _pitches(decoded: dict[str, Array], progression: Array, bits: Array, groove: Array, colour: float) -> Array:
    _, struck, held = split_bits(bits)
    part, beat, slot = np.nonzero(struck.transpose(1, 0, 2))
    at, following = (beat, part, slot), np.minimum(beat + 1, len(bits) - 1)
    voices = np.where(groove["voices"][at] > 0, groove["voices"][at], decoded["voices"][at].argmax(1) + 1)
    voices[part == PARTS.index("bass") - 1] = 1
    # A late note that is held through the next beat is that beat's chord, played early.
    last_in_beat = np.diff(beat + len(bits) * part, append=-1) != 0
    early = last_in_beat & (slot >= SLOTS // 2) & held[following, part].all(1)
    early &= progression[following] != progression[beat]
    chord = progression[np.where(early, following, beat)]
    rows = np.arange(ROLL_SIZE) + (LOWEST.ravel()[part] + progression[beat] % 12)[:, None]
    outside = chords.TONES[chord[:, None], rows % 12] == 0
    lengths = 1 + np.add.reduceat(np.append(held.transpose(1, 0, 2), 0), (part * len(bits) + beat) * SLOTS + slot)
    scores = decoded["roll"][at] - 1e2 * (outside & early[:, None])
    for own in part == np.arange(PITCHED)[:, None]:
        scores[own] = _within_colour(scores[own], outside[own], voices[own], lengths[own], colour)
    chosen = np.take_along_axis(rows, np.argsort(-scores, axis=1)[:, :VOICES], 1) * (
        np.arange(VOICES) < voices[:, None]
    )
    chosen += 12 * ((chosen > 0) & (chosen < LOWEST_BASS))
    again = groove["restruck"][at] & (np.diff(chord + chords.CHORDS * part, prepend=-1) == 0)
    pitches = np.zeros((*struck.shape, VOICES), np.uint8)
    pitches[at] = chosen[np.maximum.accumulate(np.arange(len(chosen)) * ~again)]
    return pitches
