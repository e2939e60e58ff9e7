"""Putting a piece on other bars, with all that it holds as many seconds apart as before."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hcdmg.engine.music.beatfinder import Beats
from hcdmg.engine.music.events import Meta
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.midifile import marker_checksum
from hcdmg.engine.music.notes import EARLY, Array, ends, firsts
from hcdmg.engine.music.piece import Piece, Track

type Move = Callable[[Array], Array]  # from quarter notes to quarter notes
UNHEARD = 0.002  # seconds


def moved_track(track: Track, move: Move) -> Track:
    notes, expression = track.notes.copy(), track.expression.copy()
    start, end, silent = (move(own) for own in (notes["start"], ends(notes), ends(notes) + notes["pedal"]))
    notes["start"], notes["length"], notes["pedal"] = start.clip(0), end - start, silent - end
    expression["time"] = move(expression["time"]).clip(0)
    return replace(track, notes=notes, expression=expression, lyrics=_moved_words(track.lyrics, move))


def moved_piece(piece: Piece, move: Move) -> Piece:
    """All but its metres and its tempos."""
    texts = _moved_words(piece.texts, move)
    ours = [new for old, new in zip(piece.texts, texts, strict=True) if marker_checksum(old) in piece.own_markers]
    return replace(
        piece,
        tracks=[moved_track(track, move) for track in piece.tracks],
        key_signatures=moved_changes(piece.key_signatures, move),
        lyrics=_moved_words(piece.lyrics, move),
        texts=texts,
        own_markers=frozenset(map(marker_checksum, ours)),
    )


def moved_changes(changes: list[tuple[float, Any]], move: Move) -> list[tuple[float, Any]]:
    """What holds from the start still does."""
    times = move(np.array([time for time, _ in changes])).clip(0).tolist()
    return list({old and new: value for (old, value), new in zip(changes, times, strict=True)}.items())


def _moved_words(words: list[Meta], move: Move) -> list[Meta]:
    times = move(np.array([word.time for word in words])).clip(0).tolist()
    return [word._replace(time=time) for word, time in zip(words, times, strict=True)]


def part_of_bar(metre: Metre, beats: float) -> Metre:
    """A short bar that has the same kind of beat."""
    if metre.compound:
        return Metre(round(3 * beats), 8)
    return Metre(round(beats), 4) if not beats % 1 else Metre(round(2 * beats), 8)


def from_bar_of(beats: Beats, seconds: float) -> Beats:
    """With whole bars put before them, until they reach back to that time."""
    bar = beats.metre.quarters / beats.metre.beat
    bar *= 1 + (bar % 1 > 0)  # two bars of 7/8 are whole beats
    added = round(bar * max(math.ceil(-(float(beats.beat_at(seconds)) + EARLY) / bar), 0))
    times = beats.time_of(np.arange(-added, len(beats.times)))
    if times[0] - seconds > UNHEARD:  # nothing can lie before the first bar, so its first beat starts early too
        times[0] = seconds
    return Beats(times, beats.metre, tuple(beat + added for beat in beats.downbeats))


def tempo_map(beats: Beats) -> list[tuple[float, float]]:
    tempos = beats.tempos
    changes = firsts(np.round(60e6 / tempos))  # a file counts in microseconds
    return list(zip((changes * beats.metre.beat).tolist(), tempos[changes].tolist(), strict=True))


def metre_map(beats: Beats) -> list[tuple[float, Metre]]:
    """A short bar leads to each downbeat that does not fall on a bar line."""
    metre, bar = beats.metre, beats.metre.quarters / beats.metre.beat
    metres, since = {0.0: metre}, 0.0
    for downbeat in beats.downbeats:
        if downbeat > since and (short := (downbeat - since) % bar):
            metres[(downbeat - short) * metre.beat] = part_of_bar(metre, short)
            metres[downbeat * metre.beat], since = metre, downbeat
    return list(metres.items())
