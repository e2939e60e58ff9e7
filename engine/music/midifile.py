"""Reading and writing Standard MIDI Files as pieces."""

import math
import zlib
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music import events
from hcdmg.engine.music.channels import CHANNELS, DRUM_CHANNEL
from hcdmg.engine.music.events import Chunk, Meta, in_time, make_messages, read_chunks, write_chunks
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import Array, ends
from hcdmg.engine.music.piece import DEFAULT_TEMPO, LONGEST_PIECE, KeySignature, Piece, Track
from hcdmg.engine.music.tracks import read_tracks

SUFFIXES = (".mid", ".midi", ".kar", ".rmi")
LARGEST_FILE = 16 * 2**20  # bytes
MOST_CHUNKS = 1024
PATTERNS = 2  # the type of file whose chunks follow one another
TEXTS = (events.TEXT, events.COPYRIGHT, events.MARKER, events.CUE)
OWN_MARKERS = events.NON_COMMERCIAL + b"hcdmg markers"
CHECKSUM_SIZE = 4


def read_midi(path: Path) -> Piece:
    try:
        if not path.is_file():
            raise UserError("is not a file" if path.exists() else "does not exist")
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"is larger than the limit of {LARGEST_FILE // 2**20} MB")
        return parse_midi(path.read_bytes())
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}") from error


def parse_midi(content: bytes) -> Piece:
    file_type, resolution, chunks = read_chunks(content)
    if len(chunks) > MOST_CHUNKS:
        raise UserError(f"has more than the limit of {MOST_CHUNKS:,} tracks")
    if file_type == PATTERNS:
        chunks = [_one_after_another(chunks)]
    metas = [meta for chunk in chunks for meta in chunk.metas]
    piece = Piece(
        read_tracks(chunks),
        _changes({0.0: Metre()} | _metres(metas)),
        _changes({0.0: DEFAULT_TEMPO} | _tempos(metas)),
        resolution=resolution,
        key_signatures=_changes(_key_signatures(metas)),
        lyrics=max((chunk.of_kind(events.LYRIC) for chunk in chunks), key=len, default=[]),
        texts=[meta for meta in metas if meta.kind in TEXTS],
        own_markers=_own_markers(metas),
    )
    if piece.end > LONGEST_PIECE:
        raise UserError(f"is longer than the limit of {LONGEST_PIECE:,} quarter notes")
    return piece


def _one_after_another(patterns: Sequence[Chunk]) -> Chunk:
    """Each pattern begins on the bar line after the last note of the one before."""
    start, messages = 0.0, []
    metas: list[Meta] = []
    for pattern in patterns:
        metas += [meta._replace(time=meta.time + start) for meta in pattern.metas]
        messages.append(own := pattern.messages.copy())
        own["time"] += start
        since, metre = max(({0.0: Metre()} | _metres(metas)).items())
        end = own["time"][own["kind"] <= events.NOTE_ON].max(initial=start)
        start = since + math.ceil((end - since) / metre.quarters - 0.02) * metre.quarters
    return Chunk(in_time(*messages), metas)


def _metres(metas: Sequence[Meta]) -> dict[float, Metre]:
    signs = [(time, data[0], 2 ** data[1]) for time, kind, data in metas if kind == events.METRE and len(data) > 1]
    return {time: Metre(upper, lower) for time, upper, lower in signs if 0.5 <= 4 * upper / lower <= 32}


def _tempos(metas: Sequence[Meta]) -> dict[float, float]:
    periods = [(time, int.from_bytes(data[:3])) for time, kind, data in metas if kind == events.TEMPO]
    return {time: 60e6 / microseconds for time, microseconds in periods if microseconds}


def _key_signatures(metas: Sequence[Meta]) -> dict[float, KeySignature]:
    signs = [
        (time, int.from_bytes(data[:1], signed=True), data[1])
        for time, kind, data in metas
        if kind == events.KEY_SIGNATURE and len(data) > 1
    ]
    return {time: KeySignature(sharps, bool(minor)) for time, sharps, minor in signs if abs(sharps) <= 7 and minor <= 1}


def marker_checksum(marker: Meta) -> bytes:
    """It outlasts a change of resolution."""
    return zlib.crc32(marker.data, round(marker.time * 12)).to_bytes(CHECKSUM_SIZE)


def _own_markers(metas: Sequence[Meta]) -> frozenset[bytes]:
    lists = [data for _, kind, data in metas if kind == events.SEQUENCER and data.startswith(OWN_MARKERS)]
    starts = [(data, start) for data in lists for start in range(len(OWN_MARKERS), len(data), CHECKSUM_SIZE)]
    return frozenset(data[start : start + CHECKSUM_SIZE] for data, start in starts)


def _changes(timed: dict[float, Any]) -> list[tuple[float, Any]]:
    ordered = sorted(timed.items())
    return [event for index, event in enumerate(ordered) if index == 0 or event[1] != ordered[index - 1][1]]


def dump_midi(piece: Piece) -> bytes:
    """A type 1 file. Drums are on channel 10, and the other tracks on 1, 2, 3... in their order."""
    pitched, chunks = cycle(channel for channel in range(CHANNELS) if channel != DRUM_CHANNEL), []
    for index, track in enumerate(piece.tracks):
        messages = _messages(track, piece.resolution)
        messages["channel"] = DRUM_CHANNEL if track.is_drum else next(pitched)
        metas = [Meta(0, events.TRACK_NAME, track.name.encode()), *([] if index else _conductor(piece))]
        kept = [meta for meta in metas if meta.time <= LONGEST_PIECE]
        chunks.append(Chunk(messages[(messages["time"] <= LONGEST_PIECE) | (messages["kind"] <= events.NOTE_ON)], kept))
    return write_chunks(chunks, piece.resolution)


def _conductor(piece: Piece) -> list[Meta]:
    """All that belongs to no one track."""
    named_already = {(meta.data.strip(), round(meta.time)) for meta in piece.texts if meta.kind == events.MARKER}
    sections = [own for own in _markers(piece.sections) if (own.data, round(own.time)) not in named_already]
    markers = _markers(piece.markers) + sections
    checksums = Meta(0, events.SEQUENCER, OWN_MARKERS + b"".join(map(marker_checksum, markers)))
    return [
        *(
            Meta(time, events.METRE, bytes((metre.numerator, metre.denominator.bit_length() - 1, 24, 8)))
            for time, metre in piece.metres
        ),
        *(Meta(time, events.TEMPO, round(60e6 / tempo).to_bytes(3)) for time, tempo in piece.tempos),
        *(Meta(time, events.KEY_SIGNATURE, bytes((key.sharps % 256, key.minor))) for time, key in piece.key_signatures),
        *piece.texts,
        *markers,
        *[checksums] * bool(markers),
        *piece.lyrics,
    ]


def _markers(named: list[tuple[float, str]]) -> list[Meta]:
    return [Meta(time, events.MARKER, name.encode()) for time, name in named]


def _messages(track: Track, resolution: int) -> Array:
    """In the order that they must have within one tick."""
    notes, expression = track.notes, track.expression
    first = np.round(notes["start"] * resolution)
    last = np.maximum(np.round(ends(notes) * resolution), first + 1)
    own_program = (expression["kind"] == events.PROGRAM) & (expression["time"] <= notes["start"].min(initial=np.inf))
    return np.concatenate(
        [
            make_messages(last / resolution, events.NOTE_OFF, notes["pitch"]),
            make_messages([] if own_program.any() else [0], events.PROGRAM, 0, track.program),
            expression,
            make_messages(first / resolution, events.NOTE_ON, notes["pitch"], notes["velocity"]),
        ]
    )
