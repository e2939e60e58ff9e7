"""How the networks are sampled: the constants, the denoising times, and noise that depends only on its place."""

from functools import lru_cache

import numpy as np

from hcdmg.engine.music.notes import Array

HARMONY_STEPS = 3  # with two, the chords follow a kept bass less closely
RHYTHM_STEPS = 2  # enough for a stage that is told its groove; with one the noise would have no say
DETAIL_STEPS = 3  # with two, voicings are plainer than people's
HARMONY_STOPS_AT = 0.45  # the scores are still soft there, and the CRF settles the rest
HARMONY_NOISE = 1.25  # at full adventure
UNGUIDED_NOISE = 2.0  # times as much where no melody is heard: the likeliest progression then is one chord
MOTION = 0.85  # of bar lines get a new root. Left open, with less than full noise, chords last longer than people's.
# In the CRF: the stage's scores, and the melody's notes, which the stage alone lets clash more than people do.
STAGE_WEIGHT, MELODY_WEIGHT = 2.5, 0.2
KEPT_WEIGHT = 2.0  # of the notes of parts that the user keeps
MOST_FOR_SEVENTHS = 6.0  # the score that a style's sevenths may be given; beyond it they do not suit the tune
# Live, the beat's notes are unheard. So a chord is also judged by its fit to the foreseen ones, and by the one before.
LIVE_FIT, LIVE_HOLD = 12.0, 0.7
# A network sees only the bars that are new, each with so many bars before and after it.
AROUND_CHORDS, AROUND_RHYTHM, AROUND_DETAIL = (2, 1), (1, 0), (1, 0)
SHOWN_WHOLE = 16  # beats; in so short a window, as live, leaving bars out saves little, and parts return less often
BLOCK = 64  # beats of noise that are drawn at once


@lru_cache(32)
def time_steps(steps: int, last: float = 0.1, shift: float = 2.5) -> dict[str, Array]:
    """From 1 down to `last`, in steps that are shortest where there is most noise."""
    even = np.linspace(1, 0, steps + 1, dtype=np.float32)[:, None]
    times = last + (1 - last) * shift * even / (1 + (shift - 1) * even)
    return {"times": times[:-1], "next_times": times[1:]}


@lru_cache(64)
def _block(seed: tuple[int, ...], number: int, channels: int) -> Array:
    return np.random.default_rng([*seed, number]).standard_normal((BLOCK, channels), np.float32)


def noise(seed: tuple[int, ...], first: int, beats: int, channels: int) -> Array:
    """Unit noise for `beats` from beat `first`."""
    blocks = range(first // BLOCK, (first + beats - 1) // BLOCK + 1)
    return np.concatenate([_block(seed, number % 2**31 + 1, channels) for number in blocks])[first % BLOCK :][:beats]
