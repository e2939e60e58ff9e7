"""A band's grooves for a whole song: two sections of eight bars, four rows of `GROOVE` a bar."""

import zlib

import numpy as np

from hcdmg.engine.music.band import LANES
from hcdmg.engine.music.groove import BY_BAR, FIGURE, GROOVE, LONGEST_BAR, PLAIN, USUAL_ACCENT
from hcdmg.engine.music.notes import Array, firsts
from hcdmg.engine.music.outline import FILL, SECTION_BARS

SECTIONS, SECTION_BEATS = 2, SECTION_BARS * LONGEST_BAR
FILL_VARIANTS = 128  # from here up, a variation of the drums is a fill
STORED_ACCENT_STEP = 3  # a quarter of the part's spread: finer accents are not heard, and double the palette's size
# The slot that each slot takes its onset from (-1 for none), and its hold from, when the swing changes.
_TO_SWING, _TO_STRAIGHT = ([0, -1, 2, -1, 3, -1], [0, 0, 2, 2, 3, 5]), ([0, 1, -1, 4, -1, 5], [0, 1, 3, 4, 5, 5])


def groove_set(groove: Array, pulse: Array, outline: Array) -> Array:
    """Of a measured passage: the sections that most of its first half and of its second half lie in."""
    groove = groove.copy()
    varied_fill = (outline["cue"] == FILL) & (groove["variant"][:, 0] > PLAIN)
    groove["variant"][varied_fill, 0] += FILL_VARIANTS
    steps = np.round((groove["accent"].astype(int) - USUAL_ACCENT) / STORED_ACCENT_STEP).clip(-12, 12)
    groove["accent"] = (USUAL_ACCENT + STORED_ACCENT_STEP * steps) * (groove["accent"] > 0)
    sections = outline["section"].astype(int)
    downbeats = firsts(sections * 256 + outline["bar"])
    beats = int(np.median(np.diff(downbeats, append=len(groove))))
    rows = []
    for half in np.array_split(sections, SECTIONS):
        own = downbeats[sections[downbeats] == np.bincount(half).argmax()]
        rows.append(_eight_bars(own, outline["bar"][own].astype(int))[:, None] + np.arange(beats))
    by_bar = groove[np.minimum(rows, len(groove) - 1)]
    if beats <= 2:
        return np.asarray(np.tile(by_bar.reshape(SECTIONS, -1), LONGEST_BAR // beats))
    return np.asarray(by_bar[..., np.minimum(np.arange(LONGEST_BAR), beats - 1)].reshape(SECTIONS, -1))


def _eight_bars(downbeats: Array, numbers: Array) -> Array:
    """For each of eight bars, the one of a section of any length that lies most like it in its phrase."""
    apart = np.abs(np.arange(SECTION_BARS)[:, None] - numbers)
    return np.asarray(downbeats[(100 * (apart % 2) + 20 * (apart % 4 > 0) + apart).argmin(1)])


def laid_out(grooves: Array, sections: Array, outline: Array, pulse: Array) -> Array:
    """A row a beat. `sections` says which of the set's each beat takes. Short bars are halves of the set's."""
    bar, place, size = outline["bar"].astype(int) % SECTION_BARS, pulse["place"], pulse["size"].astype(int)
    bar_begins = firsts(outline["bar"].astype(int))
    lengths = np.diff(bar_begins, append=len(bar))
    in_long_bar = np.repeat(lengths > 2, lengths)
    long_rows = bar * LONGEST_BAR + place + 2 * (size == 2)  # the two of five, after its three, end a bar
    short_rows = SECTION_BEATS - (SECTION_BARS - bar) * size + place
    return np.asarray(grooves[sections, np.where(in_long_bar | (size > 2), long_rows, short_rows)])


def with_swing(grooves: Array, swung: bool) -> Array:
    """Straight grooves with their eighths on triplets and no sixteenths, or swung ones with even eighths."""
    onset_from, hold_from = (np.array(slots) for slots in (_TO_SWING if swung else _TO_STRAIGHT))
    moved = grooves.copy()
    for field in ("accent", *FIGURE):
        moved[field] = grooves[field][..., onset_from] * (onset_from >= 0)
    sounding = grooves["hold"] | (grooves["accent"][..., LANES:, :] > 0)
    moved["hold"] = sounding[..., hold_from] & (moved["accent"][..., LANES:, :] == 0)
    return moved


def packed(grooves: Array) -> bytes:
    """Field by field, which compresses best."""
    return zlib.compress(b"".join(grooves[field].tobytes() for field in ("accent", *FIGURE, *BY_BAR)), 9)


def unpacked(content: bytes) -> Array:
    grooves, plain, offset = np.zeros((SECTIONS, SECTION_BEATS), GROOVE), zlib.decompress(content), 0
    for field in ("accent", *FIGURE, *BY_BAR):
        column = grooves[field]
        column[:] = np.frombuffer(plain, column.dtype, column.size, offset).reshape(column.shape)
        offset += column.nbytes
    return grooves
