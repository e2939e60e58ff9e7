"""The shipped instruments: Ogg samples, and the zones that say how to play them. `tools/samples.py` cuts them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import miniaudio
import numpy as np

from hcdmg.engine.music.notes import Array
from hcdmg.engine.tensorfile import read_tensors, write_tensors

BANK = Path(__file__).parent / "samples" / "bank.safetensors"
KIND, FORMAT = "sample bank", 1
KIT = 128  # the drums, as the program after General MIDI's last
SEAM = 128  # frames that are crossfaded at the end of a sample
PADDING = 4  # frames on either side of a sample, for interpolation to read


@dataclass(frozen=True, eq=False)
class Sample:
    ogg: bytes
    rate: int
    loop_start: int
    loop_end: int  # 0 if it is played once

    @cached_property
    def frames(self) -> Array:
        """16-bit and padded. Ogg is lossy, so the two ends of a loop do not meet until they are crossfaded."""
        decoded = np.frombuffer(miniaudio.vorbis_read(self.ogg).samples, np.int16)
        own = decoded[: self.loop_end or None].copy()
        if self.loop_end:
            seam = min(SEAM, self.loop_start, self.loop_end - self.loop_start)
            lead_in, following = decoded[self.loop_start - seam : self.loop_start], own[self.loop_start :]
        else:
            seam = min(SEAM, len(own))
            lead_in, following = np.zeros(seam, np.int16), np.zeros(1, np.int16)
        fade = np.linspace(0, 1, seam)
        own[len(own) - seam :] = own[len(own) - seam :] * (1 - fade) + lead_in * fade
        return np.concatenate([np.zeros(PADDING, np.int16), own, np.resize(following, PADDING)])

    @property
    def length(self) -> int:
        return len(self.frames) - 2 * PADDING


@dataclass(frozen=True, eq=False)
class Zone:
    """One sample over a range of keys and velocities, as in a SoundFont. Times are in seconds."""

    sample: Sample
    lowest_key: float
    highest_key: float
    lowest_velocity: float
    highest_velocity: float
    root_key: float
    cents_a_key: float
    tuning: float  # cents
    gain: float
    pan: float  # from -1 to 1
    choke_group: float  # a note ends the others of its group; 0 is none
    delay: float
    attack: float
    hold: float
    decay_rate: float  # dB a second
    sustain: float  # dB below the peak
    release_rate: float  # dB a second
    cutoff: float  # of the low-pass filter, in cents above key 0
    resonance: float  # dB
    sweep: float  # cents that the filter's envelope adds at its peak
    sweep_delay: float
    sweep_attack: float
    sweep_hold: float
    sweep_decay: float  # the time from the peak to nothing
    sweep_sustain: float  # a share of the peak
    vibrato: float  # cents
    vibrato_delay: float
    vibrato_rate: float  # Hz
    tremolo: float  # dB
    wah: float  # cents of cutoff, which move with the tremolo
    tremolo_delay: float
    tremolo_rate: float  # Hz

    def covers(self, key: int, velocity: int) -> bool:
        return self.lowest_key <= key <= self.highest_key and self.lowest_velocity <= velocity <= self.highest_velocity


SETTINGS = [field.name for field in fields(Zone)][1:]


@cache
def instruments() -> list[list[Zone]]:
    """The zones of each General MIDI program, and then those of the kit."""
    arrays, _ = read_tensors(BANK, KIND, FORMAT)
    oggs = np.split(arrays["ogg"], arrays["ogg_ends"][:-1])
    samples = [Sample(ogg.tobytes(), *row) for ogg, row in zip(oggs, arrays["samples"].tolist(), strict=True)]
    zones: dict[int, list[Zone]] = {}
    for (program, sample), settings in zip(arrays["zones"].tolist(), arrays["settings"].tolist(), strict=True):
        zones.setdefault(program, []).append(Zone(samples[sample], *settings))
    return [zones[program] for program in arrays["played_by"].tolist()]


def decode_all() -> int:
    """So that no note has to wait for its sample. Returns the number of frames."""
    return sum(sample.length for sample in {zone.sample for zones in instruments() for zone in zones})


def write_bank(path: Path, zones: Mapping[int, Sequence[Zone]], played_by: Sequence[int]) -> None:
    """`played_by` names one of the programs in `zones` for each of General MIDI's, and for the kit."""
    rows = [(program, zone) for program, own in zones.items() for zone in own]
    samples = list(dict.fromkeys(zone.sample for _, zone in rows))
    arrays = {
        "ogg": np.frombuffer(b"".join(sample.ogg for sample in samples), np.uint8),
        "ogg_ends": np.cumsum([len(sample.ogg) for sample in samples]),
        "samples": np.array([(sample.rate, sample.loop_start, sample.loop_end) for sample in samples], np.int32),
        "zones": np.array([(program, samples.index(zone.sample)) for program, zone in rows], np.int16),
        "settings": np.array([[getattr(zone, name) for name in SETTINGS] for _, zone in rows], np.float32),
        "played_by": np.array(played_by, np.int16),
    }
    write_tensors(path, KIND, FORMAT, arrays, {})
