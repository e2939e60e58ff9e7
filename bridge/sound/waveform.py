"""How a zone sounds at one key for as long as that is held: its sample, resampled, filtered and shaped.

A chunk of it depends on nothing that came before, so chunks are cached, and a note that is played again costs little.
"""

import math
from functools import lru_cache

import numpy as np

from hcdmg.bridge.sound.bank import PADDING, Zone
from hcdmg.engine.music.notes import Array

RATE = 48_000
CHUNK = 1792  # frames
RUN_IN = 256  # frames before a chunk, in which its filter settles
CACHED_CHUNKS = 4096  # 29 MB
INAUDIBLE = 60  # dB below a note's peak
NEPERS_A_DB = math.log(10) / 20
KEY_0 = 8.176  # Hz
LOWEST_CUTOFF, OPEN, CUTOFF_STEP = 4800, 13_500, 50  # cents above key 0
_FRAMES = np.arange(-RUN_IN, CHUNK, dtype=np.float64)
_SECONDS = np.arange(CHUNK, dtype=np.float32) / RATE
_ACROSS = np.arange(CHUNK, dtype=np.float32) / CHUNK
_TAPER = np.linspace(3, 0, RUN_IN).clip(0, 1)
_WARPED_BINS = np.tan(np.pi * np.fft.rfftfreq(RUN_IN + CHUNK))


def held(zone: Zone, key: int, start: int, stop: int) -> Array:
    """These frames of the note. The result may be the cache's own, and must not be changed."""
    first, last = start // CHUNK, (stop - 1) // CHUNK
    if first == last:
        chunks = _chunk(zone, key, first)
    else:
        chunks = np.concatenate([_chunk(zone, key, index) for index in range(first, last + 1)])
    return chunks[start - first * CHUNK : stop - first * CHUNK]


def audible_frames(zone: Zone, key: int) -> float:
    """How long the note lasts if its key is never released."""
    played_out = math.inf if zone.sample.loop_end else zone.sample.length / _step(zone, key)
    decayed = zone.delay + zone.attack + zone.hold + INAUDIBLE / zone.decay_rate
    return min(played_out, RATE * decayed if zone.sustain >= INAUDIBLE else math.inf)


def interpolated(frames: Array, positions: Array) -> Array:
    """A Catmull-Rom spline, which reads one frame before each position and two after it."""
    whole = positions.astype(np.intp)
    fraction = (positions - whole).astype(np.float32)
    whole -= 1
    before, here, after, beyond = (frames[tap:].take(whole).astype(np.float32) for tap in range(4))
    slope, next_slope, rise = (after - before) / 2, (beyond - here) / 2, after - here
    cubic = slope + next_slope - 2 * rise
    return np.asarray(((cubic * fraction + rise - slope - cubic) * fraction + slope) * fraction + here)


@lru_cache(CACHED_CHUNKS)
def _chunk(zone: Zone, key: int, index: int) -> Array:
    start, stop = index * CHUNK / RATE, (index + 1) * CHUNK / RATE
    cutoffs = _cutoff(zone, start), _cutoff(zone, stop)
    if min(cutoffs) == OPEN and not zone.resonance:
        sound = _resampled(zone, key, index * CHUNK + _FRAMES[RUN_IN:])
    else:
        sound = _filtered(_resampled(zone, key, index * CHUNK + _FRAMES), *cutoffs, zone.resonance)
    return np.asarray(sound * _envelope(zone, start + _SECONDS))


def _step(zone: Zone, key: int) -> float:
    """Frames of the sample for each frame of sound."""
    return zone.sample.rate / RATE * math.exp2(((key - zone.root_key) * zone.cents_a_key + zone.tuning) / 1200)


def _resampled(zone: Zone, key: int, frames: Array) -> Array:
    sample = zone.sample
    if zone.vibrato:  # the position is the integral of the speed
        radians_a_frame = 2 * math.pi * zone.vibrato_rate / RATE
        phase = radians_a_frame * np.maximum(frames - RATE * zone.vibrato_delay, 0)
        frames = frames + (math.exp2(zone.vibrato / 1200) - 1) / radians_a_frame * (1 - np.cos(phase))
    positions = frames * _step(zone, key)
    if sample.loop_end and positions[-1] >= sample.loop_end:
        loop = sample.loop_end - sample.loop_start
        positions -= loop * np.maximum(np.floor((positions - sample.loop_start) / loop), 0)
    return interpolated(sample.frames, np.minimum(np.maximum(positions, -2), sample.length + 1) + PADDING)


def _cutoff(zone: Zone, time: float) -> int:
    rising = (time - zone.sweep_delay) / zone.sweep_attack
    falling = 1 - (time - zone.sweep_delay - zone.sweep_attack - zone.sweep_hold) / zone.sweep_decay
    # The attack is convex, so a quick one is over almost at once.
    swept = 1 if time == 0 and zone.sweep_delay + zone.sweep_attack < CHUNK / RATE else math.sqrt(max(rising, 0))
    swept = min(swept, 1, max(falling, zone.sweep_sustain))
    wah = math.sin(2 * math.pi * zone.tremolo_rate * max(time - zone.tremolo_delay, 0))
    cutoff = zone.cutoff + zone.sweep * swept + zone.wah * wah
    return CUTOFF_STEP * round(min(max(cutoff, LOWEST_CUTOFF), OPEN) / CUTOFF_STEP)


def _filtered(sound: Array, first_cutoff: int, last_cutoff: int, resonance: float) -> Array:
    """numpy has no recursive filter, so it is applied to the spectrum, and a moving cutoff is a crossfade."""
    spectrum = np.fft.rfft(sound)
    first = np.fft.irfft(spectrum * _low_pass(first_cutoff, resonance))[RUN_IN:]
    if first_cutoff == last_cutoff:
        return first
    last = np.fft.irfft(spectrum * _low_pass(last_cutoff, resonance))[RUN_IN:]
    return np.asarray(first + (last - first) * _ACROSS)


@lru_cache(512)
def _low_pass(cutoff: int, resonance: float) -> Array:
    """The response of a two-pole filter. As in a SoundFont, resonance lowers the rest by half its height."""
    ratio = _WARPED_BINS / math.tan(math.pi * KEY_0 * math.exp2(cutoff / 1200) / RATE)
    height = math.exp(resonance * NEPERS_A_DB)
    impulse = np.fft.irfft(height**-0.5 / (1 - ratio**2 + 1j * ratio * math.sqrt(2) / height))
    # Ringing that outlasted the run-in would click where two chunks meet.
    return np.fft.rfft(impulse[:RUN_IN] * _TAPER, RUN_IN + CHUNK).astype(np.complex64)


def _envelope(zone: Zone, times: Array) -> Array:
    decaying_for = np.maximum(times - (zone.delay + zone.attack + zone.hold), 0)
    decibels = np.minimum(decaying_for * zone.decay_rate, zone.sustain)
    if zone.tremolo:
        decibels -= zone.tremolo * np.sin(2 * math.pi * zone.tremolo_rate * np.maximum(times - zone.tremolo_delay, 0))
    gains: Array = np.exp(-NEPERS_A_DB * decibels) / 2**15
    if times[0] < zone.delay + zone.attack:
        gains *= ((times - zone.delay) / zone.attack).clip(0, 1)
    return gains
