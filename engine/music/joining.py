"""A part that is spread over several channels or tracks: telling it, and making one track of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hcdmg.engine.music.channels import (
    ALL_SOUND_OFF,
    BEND_RANGE,
    DATA_ENTRY,
    PARAMETER_CONTROLLERS,
    Parameter,
    data_entries,
)
from hcdmg.engine.music.events import BEND, CONTROL, MESSAGE, PRESSURE, PROGRAM
from hcdmg.engine.music.notes import Array, ends, firsts, in_order, mean, polyphony
from hcdmg.engine.music.piece import Track

GUITARS, STRINGS = range(24, 32), range(3, 8)
FEWEST_ROTATING = 5  # channels; fewer are more likely the voices of a round
MONOPHONIC = 1.2  # notes an onset
MOST_OVERLAP = 0.25
PLAIN_CONTROLLERS = set(range(ALL_SOUND_OFF)) - set(PARAMETER_CONTROLLERS)

# A setting is one thing that a channel remembers: a controller, a parameter, the program, the pressure or the bend.
type Setting = tuple[int, int, Parameter | None]
DEFAULTS: dict[Setting, tuple[int, int]] = {
    (BEND, 0, None): (0, 64),
    (CONTROL, 7, None): (7, 100),
    (CONTROL, 10, None): (10, 64),
    (CONTROL, 11, None): (11, 127),
    (CONTROL, DATA_ENTRY, BEND_RANGE): (DATA_ENTRY, 2),
    (PRESSURE, 0, None): (0, 0),
} | {(CONTROL, number, None): (number, 0) for number in (0, 1, 32, 64)}  # bank, modulation and pedal


def overlap(notes: Array, others: Array) -> float:
    """The share of `notes` in whose middle one of `others`, which are in order, sounds."""
    middles = notes["start"] + notes["length"] / 2
    sounding_until = np.append(-np.inf, np.maximum.accumulate(ends(others)))
    return mean(sounding_until[np.searchsorted(others["start"], middles)] > middles)


def form_one_line(tracks: Sequence[Track]) -> bool:
    """Whether these play one note at a time between them, in neighbouring registers."""
    registers = np.sort([mean(track.notes["pitch"]) for track in tracks])
    if not _are_monophonic(tracks) or np.diff(registers).max() > 12:
        return False
    return all(
        overlap(track.notes, _notes_of([other for other in tracks if other is not track])) <= MOST_OVERLAP
        for track in tracks
    )


def rotate_channels(tracks: Sequence[Track]) -> bool:
    """Whether notes are dealt out to these whatever their pitch, as MPE deals them."""
    counts = [len(track.notes) for track in tracks]
    if len(tracks) < FEWEST_ROTATING or not _are_monophonic(tracks) or max(counts) > 3 * np.median(counts):
        return False
    registers = np.array([mean(track.notes["pitch"]) for track in tracks])
    return bool(np.repeat(registers, counts).var() < 0.5 * _notes_of(tracks)["pitch"].var())


def are_one_part(tracks: Sequence[Track]) -> bool:
    """For two or more tracks of one instrument."""
    span = int(np.ptp([track.channel for track in tracks]))
    are_strings = tracks[0].program in GUITARS and len(tracks) in STRINGS and _are_monophonic(tracks)
    return (are_strings and span < STRINGS[-1]) or rotate_channels(tracks) or form_one_line(tracks)


def _are_monophonic(tracks: Sequence[Track]) -> bool:
    return all(polyphony(track.notes) < MONOPHONIC for track in tracks)


def _notes_of(tracks: Sequence[Track]) -> Array:
    return in_order(np.concatenate([track.notes for track in tracks]))


def joined(tracks: Sequence[Track]) -> Track:
    """One track for one channel, named after the largest."""
    if len(tracks) == 1:
        return tracks[0]
    largest = max(tracks, key=lambda track: len(track.notes))
    lyrics = sorted(dict.fromkeys(lyric for track in tracks for lyric in track.lyrics), key=lambda lyric: lyric.time)
    return replace(largest, notes=_notes_of(tracks), expression=_newest_notes_expression(tracks), lyrics=lyrics)


def _newest_notes_expression(tracks: Sequence[Track]) -> Array:
    """A channel has one bend, one volume and one program, so it takes those of the track that struck last."""
    starts = np.concatenate([track.notes["start"] for track in tracks])
    order = np.argsort(starts, kind="stable")
    strikers = np.repeat(np.arange(len(tracks)), [len(track.notes) for track in tracks])[order]
    turns = firsts(strikers)
    timeline = [(time, index, change) for index, track in enumerate(tracks) for time, change in _changes(track)]
    timeline += [(time, index, {}) for time, index in zip(starts[order][turns], strikers[turns], strict=True)]
    wanted = [DEFAULTS | {(PROGRAM, 0, None): (0, track.program)} for track in tracks]
    newest, sent, rows = strikers[0], DEFAULTS.copy(), []
    for time, index, change in sorted(timeline, key=lambda event: event[0]):
        wanted[index] |= change
        if not change:
            newest, change = index, {key: data for key, data in wanted[index].items() if sent.get(key) != data}
        if index == newest:
            sent |= change
            # Sorted by kind, a bank comes before its program.
            for (kind, _, parameter), (number, value) in sorted(change.items(), key=lambda item: item[0][:2]):
                selection = parameter.selection if parameter else []
                rows += [(time, kind, 0, *data) for data in (*selection, (number, value))]
    return np.array(rows, MESSAGE)


def _changes(track: Track) -> Iterator[tuple[float, dict[Setting, tuple[int, int]]]]:
    parameters = dict(data_entries(track.expression))
    for index, (time, kind, _, number, value) in enumerate(track.expression.tolist()):
        if kind in (BEND, PRESSURE, PROGRAM):
            yield time, {(kind, 0, None): (number, value)}
        elif index in parameters or (kind == CONTROL and number in PLAIN_CONTROLLERS):
            yield time, {(kind, number, parameters.get(index)): (number, value)}
