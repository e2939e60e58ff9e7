"""`z`: what stays the same through a song, such as each part's density, loudness and register.

Training measures these on each passage. Playing draws them, given the style.
"""

import numpy as np

from hcdmg.engine.music.band import KIT, PARTS, PITCHED, onsets, releases
from hcdmg.engine.music.chords import HAS_SEVENTH
from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.melody import PITCH_CLASS, swing_of
from hcdmg.engine.music.notes import Array, mean

# Each trait's usual value and spread. Density and length are log2, of onsets a beat and of quarter notes.
_EVERY_PART = {
    "present": (0.7, 0.35),
    "density": (0.0, 1.0),
    "voices": (1.8, 0.9),
    "loudness": (85.0, 20.0),
    "accent": (9.0, 7.0),
    "offbeat": (0.45, 0.25),
    "steady": (0.75, 0.2),
}
_PITCHED_PART = {"register": (55.0, 10.0), "spread": (4.5, 2.0), "length": (-0.5, 1.2), "leap": (3.0, 3.0)}
_TABLE = (
    {"swing": (0.1, 0.3), "sevenths": (0.2, 0.25), "tones": (3.3, 0.7)}
    | {f"{part}.{name}": scale for part in PARTS for name, scale in _EVERY_PART.items()}
    | {f"{part}.{name}": scale for part in PARTS[1:] for name, scale in _PITCHED_PART.items()}
    | {f"drums.{lane}": (0.3, 0.4) for lane in KIT}  # square root of hits a beat
    | {"drums.floor": (0.5, 0.3)}
)
TRAIT = {name: index for index, name in enumerate(_TABLE)}
USUAL, SPREAD = np.array(list(_TABLE.values()), np.float32).T
FAMILIES = 16  # General MIDI groups its programs in eights


def of_parts(name: str) -> list[int]:
    return [TRAIT[f"{part}.{name}"] for part in PARTS if f"{part}.{name}" in TRAIT]


PRESENT = of_parts("present")
OF_PART = np.array([[name.startswith(f"{part}.") for name in TRAIT] for part in PARTS])


def standardised(traits: Array) -> Array:
    return np.asarray(((traits - USUAL) / SPREAD).clip(-4, 4), np.float32)


def measure_traits(band: Array, grid: Grid) -> Array:
    """A part that is absent keeps the usual values, with `present` 0."""
    traits: Array = USUAL.copy()
    struck = onsets(band)
    classes = PITCH_CLASS[band["pitch"]].any(-2)
    sounding = np.zeros((len(band), 12), bool)
    found = {"swing": swing_of(struck), "sevenths": mean(HAS_SEVENTH[band["chord"]])}
    for part, name in enumerate(PARTS):
        own = {"present": 0.0}
        if struck[:, part].any():
            own = _rhythm(band, part, struck[:, part], grid) | (_pitches(band, part, grid) if part else _kit(band))
        found |= {f"{name}.{key}": value for key, value in own.items()}
    for part in range(PITCHED):
        strikes = struck[:, part + 1].ravel()
        latest = np.maximum.accumulate(np.where(strikes, np.arange(len(strikes)), 0))
        held = classes[:, part].reshape(-1, 12)[latest] & (strikes | band["hold"][:, part].ravel())[:, None]
        sounding |= held.reshape(-1, SLOTS, 12).any(1)
    found["tones"] = mean(sounding.sum(1)[sounding.any(1)])
    traits[[TRAIT[name] for name in found]] = list(found.values())
    return traits


def _rhythm(band: Array, part: int, struck: Array, grid: Grid) -> dict[str, float]:
    bar = grid.bar - grid.bar[0]
    busy = struck.any(1) | (part > 0 and band["hold"][:, part - 1].any(1))
    active = (np.bincount(bar, busy) > 0)[bar]
    cells = (band["hits"] > 0).reshape(len(band), -1) if part == 0 else struck
    lag = 2 * int(np.bincount(bar).max())
    both = active[lag:] & active[:-lag]
    before, after = cells[:-lag][both], cells[lag:][both]
    velocities = band["hits"] if part == 0 else band["velocity"][:, part - 1]
    notes = cells.sum() if part == 0 else np.count_nonzero(band["pitch"][:, part - 1])
    return {
        "present": mean(active),
        "density": float(np.log2(struck.sum() / active.sum())),
        "voices": notes / struck.sum(),
        "loudness": mean(velocities[velocities > 0]),
        "accent": float(velocities[velocities > 0].std()),
        "offbeat": struck[:, 1:].sum() / struck.sum(),
        "steady": (before & after).sum() / max((before | after).sum(), 1),
    }


def _kit(band: Array) -> dict[str, float]:
    hits = band["hits"] > 0
    rates = np.sqrt(hits.sum((0, 2)) / len(band))
    return dict(zip(KIT, rates.tolist(), strict=True)) | {"floor": mean(hits[:, 0, 0])}


def _pitches(band: Array, part: int, grid: Grid) -> dict[str, float]:
    struck, released = releases(band, part)
    lengths = grid.slot_times[released] - grid.slot_times[struck]
    pitches = band["pitch"][:, part - 1].reshape(len(band) * SLOTS, -1)[struck].astype(np.float32)
    return {
        "register": mean(pitches[pitches > 0]),
        "spread": float(pitches[pitches > 0].std()),
        "length": mean(np.log2(lengths.clip(0.25, 8))),
        "leap": mean(np.abs(np.diff(pitches.max(1)))),
    }
