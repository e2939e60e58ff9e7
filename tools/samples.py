"""Cuts the sampler's bank from FluidR3Mono, whose Ogg data it keeps as it is.

python -m tools.samples FluidR3Mono_GM.sf3
"""

import argparse
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hcdmg.bridge.sound.bank import BANK, KIT, Sample, Zone, write_bank
from hcdmg.bridge.sound.waveform import KEY_0, RATE, held

# Each program that is kept, from 0, with those that it also plays.
# fmt: off
KEPT: dict[int, tuple[int, ...]] = {
    0: (), 1: (2,), 3: (), 4: (), 5: (), 6: (), 7: (), 8: (10, 98, 112), 9: (), 11: (), 12: (13, 108, 113, 115),
    14: (), 16: (19,), 17: (), 18: (), 21: (20, 23, 109), 22: (), 24: (99,), 25: (15,), 26: (), 27: (31, 103),
    28: (120, 127), 29: (84,), 30: (), 32: (47, 116, 117, 118), 33: (), 34: (), 35: (), 36: (), 37: (), 38: (), 39: (),
    40: (41, 110), 42: (), 43: (), 45: (), 46: (), 48: (), 44: (), 49: (), 50: (), 51: (97,), 52: (), 53: (54, 85),
    56: (59,), 57: (), 58: (), 60: (), 61: (55,), 62: (), 63: (), 65: (64,), 66: (67,), 68: (69, 111), 71: (70,),
    73: (72, 74, 75, 76, 77, 78, 79, 82, 121, 123), 80: (83, 124), 81: (86,), 87: (), 88: (96, 100), 89: (93, 101),
    90: (), 91: (102,), 92: (), 94: (119, 122, 125, 126), 95: (), 105: (104, 106), 107: (), 114: (), KIT: (),
}
# fmt: on
# Samples are thinned until their roots are this many semitones apart. The most played instruments keep all theirs.
SPACING = defaultdict(lambda: 6, dict.fromkeys((0, 1, 3, 24, 25, 27, 32, 33, 35), 0) | {17: 9, 18: 9, 42: 8, 43: 8})
BASSES = (*range(32, 40), 43, 58)
PIANOS = (0, 1, 3)
CHOIR = 52  # it sings up to a third of a semitone flat
BASS_KEYS, USUAL_KEYS, ALL_KEYS = range(28, 61), range(40, 91), range(128)
LOUDNESS = -14.0  # dB of full scale, for one note at full velocity
# The font's kit is mono. These keys are spread as an audience hears them: hi-hats, toms, cymbals, hand percussion.
KIT_PANS = {42: 0.3, 44: 0.3, 46: 0.3, 41: -0.4, 43: -0.3, 45: -0.15, 48: 0.15, 50: 0.3, 49: 0.35, 57: -0.35}
KIT_PANS |= {51: -0.3, 53: -0.3, 59: -0.3, 54: -0.35, 69: -0.4, 70: -0.4, 82: -0.4, 62: 0.4, 63: 0.4, 64: 0.25}

# The SoundFont 2 generators that are read, by number, and their defaults where these are not 0.
LOOP_START, LOOP_END, LFO_TO_PITCH, VIBRATO, CUTOFF, RESONANCE, LFO_TO_CUTOFF, SWEEP = 2, 3, 5, 6, 8, 9, 10, 11
LFO_TO_VOLUME, PAN, LFO_DELAY, LFO_RATE, VIBRATO_DELAY, VIBRATO_RATE = 13, 17, 21, 22, 23, 24
SWEEP_DELAY, SWEEP_ATTACK, SWEEP_HOLD, SWEEP_DECAY, SWEEP_SUSTAIN = range(25, 30)
DELAY, ATTACK, HOLD, DECAY, SUSTAIN, RELEASE = range(33, 39)
INSTRUMENT, KEYS, VELOCITIES, ATTENUATION, COARSE_TUNE, FINE_TUNE, SAMPLE, LOOPED = 41, 43, 44, 48, 51, 52, 53, 54
CENTS_A_KEY, CHOKE_GROUP, ROOT_KEY = 56, 57, 58
TIMES = (LFO_DELAY, VIBRATO_DELAY, *range(SWEEP_DELAY, SWEEP_SUSTAIN), DELAY, ATTACK, HOLD, DECAY, RELEASE)
WHOLE_RANGE = 127 << 8
DEFAULTS = dict.fromkeys(TIMES, -12_000) | {CUTOFF: 13_500, CENTS_A_KEY: 100, ROOT_KEY: -1}
ENVELOPE_DEPTH = 96  # dB that a decay or a release falls in its stated time
ATTENUATION_SCALE = 0.4  # fonts are voiced for E-mu's hardware, which applied this share of it
SINE_FOR_TRIANGLE = 0.8  # the depth at which one is as strong as the other

type Generators = dict[int, int]


def _chunks(content: bytes) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    start = 0
    while start < len(content):
        name, size = struct.unpack_from("<4sI", content, start)
        body = content[start + 8 : (start := start + 8 + size)]
        found |= _chunks(body[4:]) if name in (b"RIFF", b"LIST") else {name.decode(): body}
    return found


class SoundFont:
    def __init__(self, path: Path) -> None:
        self._chunks = _chunks(path.read_bytes())
        presets, self._headers = self._table("phdr", "<20xHHH12x"), self._table("shdr", "<20xIIIIIBb4x")
        self._presets = dict(zip((row[:2] for row in presets), self._layers("p", presets, INSTRUMENT), strict=False))
        self._instruments = list(self._layers("i", self._table("inst", "<20xH"), SAMPLE))
        self._samples: dict[tuple[int, int, int], Sample] = {}

    def _table(self, name: str, layout: str) -> list[tuple[Any, ...]]:
        return list(struct.iter_unpack(layout, self._chunks[name]))

    def _layers(self, level: str, headers: list[tuple[Any, ...]], link: int) -> Iterator[list[Generators]]:
        """For each preset or instrument, its zones, with what its global zone gives them."""
        generators = self._table(f"{level}gen", "<Hh")
        bags = [dict(generators[first:last]) for (first,), (last,) in pairwise(self._table(f"{level}bag", "<H2x"))]
        for header, following in pairwise(headers):
            own = bags[header[-1] : following[-1]]
            shared = own[0] if link not in own[0] else {}
            yield [shared | bag for bag in own if link in bag]

    def zones(self, program: int) -> list[Zone]:
        layers = self._presets[(0, 128) if program == KIT else (program, 0)]
        zones = [self._zone(layer, split) for layer in layers for split in self._instruments[layer[INSTRUMENT]]]
        return [z for z in zones if z.lowest_key <= z.highest_key and z.lowest_velocity <= z.highest_velocity]

    def _zone(self, layer: Generators, split: Generators) -> Zone:
        """A preset's generators add to its instrument's, and narrow its ranges."""
        value = [split.get(number, DEFAULTS.get(number, 0)) + layer.get(number, 0) for number in range(ROOT_KEY + 1)]
        seconds = {number: 2 ** (max(value[number], -12_000) / 1200) for number in TIMES}
        start, end, loop_start, loop_end, rate, root, correction = self._headers[value[SAMPLE]]
        loop = (loop_start + value[LOOP_START], loop_end + value[LOOP_END]) if value[LOOPED] % 2 else (0, 0)
        sample = self._samples.setdefault((start, *loop), Sample(self._chunks["smpl"][start:end], rate, *loop))
        limits: list[int] = []
        for number in (KEYS, VELOCITIES):
            highest, lowest = zip(*(divmod(own.get(number, WHOLE_RANGE), 256) for own in (layer, split)), strict=True)
            limits += max(lowest), min(highest)
        depth, delay, speed = (
            (VIBRATO, VIBRATO_DELAY, VIBRATO_RATE) if value[VIBRATO] else (LFO_TO_PITCH, LFO_DELAY, LFO_RATE)
        )
        return Zone(
            sample,
            lowest_key=limits[0],
            highest_key=limits[1],
            lowest_velocity=limits[2],
            highest_velocity=limits[3],
            root_key=root if value[ROOT_KEY] < 0 else value[ROOT_KEY],
            cents_a_key=value[CENTS_A_KEY],
            tuning=100 * value[COARSE_TUNE] + value[FINE_TUNE] + correction,
            gain=10 ** (-ATTENUATION_SCALE * value[ATTENUATION] / 200),
            pan=min(max(value[PAN] / 500, -1), 1),
            choke_group=value[CHOKE_GROUP],
            delay=seconds[DELAY] if value[DELAY] > -12_000 else 0,
            attack=seconds[ATTACK],
            hold=seconds[HOLD],
            decay_rate=ENVELOPE_DEPTH / seconds[DECAY],
            sustain=ENVELOPE_DEPTH * min(max(value[SUSTAIN] / 1000, 0), 1),
            release_rate=ENVELOPE_DEPTH / seconds[RELEASE],
            cutoff=value[CUTOFF],
            resonance=max(value[RESONANCE], 0) / 10,
            sweep=value[SWEEP],
            sweep_delay=seconds[SWEEP_DELAY],
            sweep_attack=seconds[SWEEP_ATTACK],
            sweep_hold=seconds[SWEEP_HOLD],
            sweep_decay=seconds[SWEEP_DECAY],
            sweep_sustain=1 - min(max(value[SWEEP_SUSTAIN] / 1000, 0), 1),
            vibrato=SINE_FOR_TRIANGLE * value[depth],
            vibrato_delay=seconds[delay],
            vibrato_rate=KEY_0 * 2 ** (value[speed] / 1200),
            tremolo=SINE_FOR_TRIANGLE * value[LFO_TO_VOLUME] / 10,
            wah=SINE_FOR_TRIANGLE * value[LFO_TO_CUTOFF],
            tremolo_delay=seconds[LFO_DELAY],
            tremolo_rate=KEY_0 * 2 ** (value[LFO_RATE] / 1200),
        )


def thinned(zones: list[Zone], keys: range, spacing: int) -> list[Zone]:
    """Keeps samples for `keys` only, and no closer than `spacing`. Every key plays the nearest that is kept."""
    at_key = [[zone for zone in zones if zone.lowest_key <= key <= zone.highest_key] for key in ALL_KEYS]
    by_samples = defaultdict(list)
    for key in keys:
        by_samples[frozenset(zone.sample for zone in at_key[key])].append(key)
    kept: list[int] = []
    last_middle = -np.inf
    for samples, own in by_samples.items():
        if samples and (middle := float(np.mean(own))) - last_middle >= spacing:
            kept, last_middle = kept + own, middle
    played_at = defaultdict(list)
    for key in ALL_KEYS:
        for zone in at_key[min(kept, key=lambda other: abs(other - key))]:
            played_at[zone].append(key)
    return [replace(zone, lowest_key=own[0], highest_key=own[-1]) for zone, own in played_at.items()]


def loudness(zones: list[Zone], key: int) -> float:
    """In dB, of the loudest half second of a note, weighted roughly as ITU-R BS.1770 does."""
    sound = sum(zone.gain * held(zone, key, 0, 2 * RATE) for zone in zones if zone.covers(key, 96))
    squares = np.fft.rfftfreq(2 * RATE, 1 / RATE) ** 2
    weights = squares / (squares + 38**2) * (1 + 0.58 * squares / (squares + 1700**2))
    energy = np.cumsum(np.fft.irfft(np.fft.rfft(sound) * weights) ** 2)
    return float(10 * np.log10((energy[RATE // 2 :] - energy[: -RATE // 2]).max() / (RATE // 2)))


def retuned(zone: Zone) -> Zone:
    """So that the energy of its first harmonics is centred on the key."""
    key, cents = round(zone.root_key), np.arange(-100, 101)
    sound = held(zone, key, RATE // 10, 2 * RATE)
    energy = np.abs(np.fft.rfft(sound * np.hanning(len(sound)), 4 * RATE)) ** 2
    hertz = KEY_0 * 2 ** (key / 12 + cents / 1200)
    weights = sum(n * np.interp(n * hertz, np.fft.rfftfreq(4 * RATE, 1 / RATE), energy) for n in range(1, 5))
    return replace(zone, tuning=zone.tuning - float(np.average(cents, weights=weights)))


def instrument(font: SoundFont, program: int) -> list[Zone]:
    if program == KIT:
        return [replace(zone, pan=KIT_PANS.get(int(zone.lowest_key), 0)) for zone in font.zones(KIT)]
    keys = BASS_KEYS if program in BASSES else USUAL_KEYS
    zones = thinned(font.zones(program), ALL_KEYS if program in PIANOS else keys, SPACING[program])
    if program == CHOIR:
        zones = list(map(retuned, zones))
    gain = 10 ** ((LOUDNESS - np.mean([loudness(zones, key) for key in keys[4:-6:2]])) / 20)
    return [replace(zone, gain=zone.gain * gain) for zone in zones]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("font", type=Path)
    font = SoundFont(parser.parse_args().font)
    played_by = {other: program for program, others in KEPT.items() for other in (program, *others)}
    zones = {program: instrument(font, program) for program in KEPT}
    write_bank(BANK, zones, [played_by[program] for program in range(KIT + 1)])
    print(f"Wrote {len(zones)} instruments in {BANK.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
