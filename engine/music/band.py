"""What the band plays, one row a beat: the form that is trained on, generated and saved."""

import numpy as np

from hcdmg.engine.music.chords import NO_CHORD, TONES, changes
from hcdmg.engine.music.grid import SLOTS, Grid
from hcdmg.engine.music.notes import Array, ends, firsts, make_notes, sustained, without_overlaps
from hcdmg.presets import PARTS as PARTS

PITCHED = len(PARTS) - 1
HARMONY = len(PARTS)  # in a mask by part, the column after theirs stands for the chords
VOICES = 6
LOWEST_BASS = 28  # a bass guitar's E; sampled ones are silent below
# Each lane of the kit plays its first General MIDI key, and learns from all of them.
KIT = {
    "kick": (36, 35),
    "snare": (38, 40),
    "stick": (37, 28, 31),
    "clap": (39,),
    "closed_hat": (42,),
    "pedal_hat": (44,),
    "open_hat": (46,),
    "ride": (51, 53, 59),
    "crash": (49, 52, 55, 57),
    "low_tom": (43, 41, 45),
    "high_tom": (48, 47, 50),
    "tambourine": (54, 83),
    "shaker": (70, 69, 73, 82),
    "high_conga": (63, 60, 62, 65),
    "low_conga": (64, 61, 66),
    "block": (76, 27, 32, 56, 67, 68, 75, 77, 85),
}
LANES = len(KIT)
LANE = {name: lane for lane, name in enumerate(KIT)}
LANE_KEYS = np.array([keys[0] for keys in KIT.values()])
_LANE_OF_KEY = np.full(128, -1)
for _lane, _keys in enumerate(KIT.values()):
    _LANE_OF_KEY[list(_keys)] = _lane

FEEL_UNIT = 1 / 480  # quarter notes
RING_UNIT = 1 / 12
BAND = np.dtype(
    [
        ("chord", "i1"),
        ("hits", "u1", (LANES, SLOTS)),  # velocity; 0 is no hit
        ("velocity", "u1", (PITCHED, SLOTS)),  # 0 is no onset
        ("hold", "?", (PITCHED, SLOTS)),  # the last onset still sounds
        ("pitch", "u1", (PITCHED, SLOTS, VOICES)),  # 0 is no note
        ("ring", "u1", (PITCHED, SLOTS)),  # how far the notes sound past the next onset
        ("feel", "i1", (len(PARTS), SLOTS)),  # how far off its slot the onset lies
        ("extension", "u1"),  # with `slash`, what the user's chord has beyond `chord`; see symbols.py
        ("slash", "u1"),
    ]
)
SHORTEST = 0.2
DRUM_LENGTH = 0.08


def silence(beats: int) -> Array:
    band = np.zeros(beats, BAND)
    band["chord"] = NO_CHORD
    return band


def onsets(band: Array) -> Array:
    """Whether each part strikes in each slot: [..., part, slot]."""
    return np.concatenate([band["hits"].any(-2, keepdims=True), band["velocity"] > 0], -2)


def first_bass_notes(band: Array) -> Array:
    """The pitch of the bass's first onset in each beat, or 0."""
    first = (band["velocity"][..., :1, :] > 0).argmax(-1)
    return np.take_along_axis(band["pitch"][..., 0, :, 0], first, -1)[..., 0]


def copy_parts(target: Array, source: Array, chosen: Array) -> None:
    """Copy what `chosen`, [beat, part], marks."""
    np.copyto(target["hits"], source["hits"], where=chosen[:, :1, None])
    np.copyto(target["feel"], source["feel"], where=chosen[..., None])
    np.copyto(target["pitch"], source["pitch"], where=chosen[:, 1:, None, None])
    for field in ("velocity", "hold", "ring"):
        np.copyto(target[field], source[field], where=chosen[:, 1:, None])


def encode_part(band: Array, part: int, notes: Array, grid: Grid) -> None:
    """Write one part's notes into `band`."""
    slot = grid.snap(notes["start"])
    usable = (slot >= 0) & (slot < len(grid) * SLOTS) & (_LANE_OF_KEY[notes["pitch"]] >= 0 if part == 0 else True)
    notes, slot = sustained(notes[usable]), slot[usable]
    if not len(notes):
        return
    _, distinct = np.unique(slot * 128 + notes["pitch"], return_index=True)
    notes, slot = notes[distinct], slot[distinct]
    heads = firsts(slot)
    sizes = np.diff(heads, append=len(slot))
    struck = slot[heads]
    beat, place = np.divmod(struck, SLOTS)
    late = np.add.reduceat(notes["start"], heads) / sizes - grid.slot_times[struck]
    band["feel"][beat, part, place] = np.round(late / FEEL_UNIT).clip(-60, 60)
    if part == 0:
        np.maximum.at(band["hits"], (slot // SLOTS, _LANE_OF_KEY[notes["pitch"]], slot % SLOTS), notes["velocity"])
        return
    voice = np.arange(len(slot)) - np.repeat(heads, sizes)
    kept = voice < (1 if PARTS[part] == "bass" else VOICES)
    band["pitch"][slot[kept] // SLOTS, part - 1, slot[kept] % SLOTS, voice[kept]] = notes["pitch"][kept]
    band["velocity"][beat, part - 1, place] = np.add.reduceat(notes["velocity"], heads) // sizes
    end = ends(notes)[np.lexsort((ends(notes), slot))][heads + sizes // 2]
    following = np.append(struck[1:], len(grid) * SLOTS)
    over = end - grid.slot_times[following]
    gap = grid.slot_times[following] - grid.slot_times[struck]
    last = np.where(over > -np.minimum(0.125, gap / 3), following, grid.snap_ends(end))
    if PARTS[part] != "bass":
        band["ring"][beat, part - 1, place] = np.where(over > SHORTEST, over / RING_UNIT, 0).clip(0, 48)
    every = np.arange(len(grid) * SLOTS)
    latest = np.searchsorted(struck, every, side="right") - 1
    band["hold"][:, part - 1] = ((latest >= 0) & (every > struck[latest]) & (every < last[latest])).reshape(-1, SLOTS)


def releases(band: Array, part: int) -> tuple[Array, Array]:
    """The slot of each onset of a pitched part, and the slot where its hold ends."""
    strikes = band["velocity"][:, part - 1].ravel() > 0
    breaks = np.append(np.flatnonzero(strikes | ~band["hold"][:, part - 1].ravel()), len(strikes))
    struck = np.flatnonzero(strikes)
    return struck, breaks[np.searchsorted(breaks, struck, side="right")]


def part_notes(band: Array, part: int, grid: Grid, humanize: float = 0.0, times: Array | None = None) -> Array:
    """One part as notes. `times` replaces the grid's slot times, for swing."""
    times = grid.slot_times if times is None else times
    start = np.maximum(times[:-1] + (band["feel"][:, part].ravel() * (FEEL_UNIT * humanize)).clip(-0.1, 0.1), times[0])
    on_grid = times[:-1] < np.repeat(grid.edges[1:], SLOTS)
    if part == 0:
        beat, lane, place = np.nonzero(band["hits"])
        slot = beat * SLOTS + place
        notes = make_notes(start[slot], DRUM_LENGTH, LANE_KEYS[lane], band["hits"][beat, lane, place])
        return without_overlaps(notes[on_grid[slot]])
    struck, released = releases(band, part)
    following = times[np.append(struck[1:], len(times) - 1)]
    end = np.minimum(np.maximum(times[released], times[struck] + SHORTEST), following)
    end += band["ring"][:, part - 1].ravel()[struck] * RING_UNIT * (end == following)
    pitches = band["pitch"][:, part - 1].reshape(-1, VOICES)[struck]
    onset, voice = np.nonzero(pitches)
    slot, pitch = struck[onset], pitches[onset, voice]
    end = np.minimum(end[onset], grid.edges[_next_misfit(band["chord"])[slot // SLOTS, pitch % 12]])
    notes = make_notes(start[slot], end - start[slot], pitch, band["velocity"][:, part - 1].ravel()[slot])
    return without_overlaps(notes[on_grid[slot]])


def _next_misfit(chords: Array) -> Array:
    """For each beat and pitch class, the next beat that brings a chord without it."""
    misfit = (changes(chords)[:, None] & (TONES[chords] == 0)) | (chords < 0)[:, None]
    beats = np.where(misfit, np.arange(len(chords))[:, None], len(chords))
    later = np.vstack([beats[1:], np.full(12, len(chords))])
    return np.asarray(np.minimum.accumulate(later[::-1])[::-1])
