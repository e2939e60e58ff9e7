"""The bytes of a Standard MIDI File, to and from its events. Times are in quarter notes.

No library fits: symusic hides channels, System Exclusive and notes that are never released, and mido refuses files
that every player accepts.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.notes import Array

NOTE_OFF, NOTE_ON, KEY_PRESSURE, CONTROL, PROGRAM, PRESSURE, BEND = range(0x80, 0xF0, 16)
SYSTEM_EXCLUSIVE, ESCAPE, META = 0xF0, 0xF7, 0xFF
TEXT, COPYRIGHT, TRACK_NAME, LYRIC, MARKER, CUE, PORT, END_OF_TRACK = 1, 2, 3, 5, 6, 7, 0x21, 0x2F
TEMPO, METRE, KEY_SIGNATURE, SEQUENCER = 0x51, 0x58, 0x59, 0x7F
NON_COMMERCIAL = b"\x7d"  # the manufacturer's id of a sequencer's own event
# `number` and `value` are the two data bytes. A message with only one holds it in `value`.
MESSAGE = np.dtype([("time", "f8"), ("kind", "u1"), ("channel", "u1"), ("number", "u1"), ("value", "u1")])
HEADER_SIZE = 14
LARGEST_NUMBER = 2**36  # so that a run of bytes that never ends a number costs no time


class Meta(NamedTuple):
    """A meta event, or with the kind SYSTEM_EXCLUSIVE such a message."""

    time: float
    kind: int
    data: bytes


@dataclass(frozen=True, eq=False)
class Chunk:
    """One track of a file, which may use any number of channels."""

    messages: Array
    metas: list[Meta]

    def of_kind(self, *kinds: int) -> list[Meta]:
        return [meta for meta in self.metas if meta.kind in kinds]


def make_messages(time: ArrayLike = (), kind: ArrayLike = 0, number: ArrayLike = 0, value: ArrayLike = 0) -> Array:
    messages = np.zeros(np.size(time), MESSAGE)
    messages["time"], messages["kind"], messages["number"], messages["value"] = time, kind, number, value
    return messages


def in_time(*tables: Array) -> Array:
    """The messages of all the tables, with those of one moment in their given order."""
    messages = np.concatenate([make_messages(), *tables])
    return messages[np.argsort(messages["time"], kind="stable")]


def controller(messages: Array, number: int) -> Array:
    return np.asarray(messages[(messages["kind"] == CONTROL) & (messages["number"] == number)])


def read_chunks(content: bytes) -> tuple[int, int, list[Chunk]]:
    """The file's type, its ticks a quarter note and its tracks. Wrappers, other chunks and padding are skipped."""
    start = content.find(b"MThd", 0, 1024)
    if start < 0:
        raise UserError("is not a MIDI file" if content else "is empty")
    if len(content) < start + HEADER_SIZE:
        raise UserError("is cut short")
    file_type, count, resolution = struct.unpack_from(">HHH", content, start + 8)
    if resolution & 0x8000:
        raise UserError("is timed in SMPTE frames; export it in bars and beats")
    if not resolution:
        raise UserError("is damaged: its resolution is 0")
    bodies: list[bytes] = []
    end = start + HEADER_SIZE
    while len(bodies) < count:
        start = content.find(b"MTrk", end)
        end = start + 8 + int.from_bytes(content[start + 4 : start + 8])
        if start < 0 or end > len(content):
            raise UserError("is cut short")
        bodies.append(content[start + 8 : end])
    return file_type, resolution, [_read_chunk(body, resolution) for body in bodies]


def _read_chunk(body: bytes, resolution: int) -> Chunk:
    stream, tick, status = iter(body), 0, 0
    fields: list[int] = []
    metas = []
    with suppress(StopIteration):
        for byte in stream:
            tick += byte if byte < 128 else _read_number(byte, stream)
            byte = next(stream)
            if byte in (META, SYSTEM_EXCLUSIVE, ESCAPE):
                kind = next(stream) if byte == META else byte
                if kind == END_OF_TRACK:
                    break
                metas.append(Meta(tick / resolution, kind, bytes(islice(stream, _read_number(next(stream), stream)))))
                continue
            if byte >= NOTE_OFF:
                status, byte = byte, next(stream)
            if not NOTE_OFF <= status < SYSTEM_EXCLUSIVE:
                raise UserError("is damaged: a track holds bytes that are not MIDI events")
            fields += (tick, status, 0, byte) if PROGRAM <= status < BEND else (tick, status, byte, next(stream))
    ticks, statuses, numbers, values = np.array(fields, np.int64).reshape(-1, 4).T
    messages = make_messages(ticks / resolution, statuses & 0xF0, np.minimum(numbers, 127), np.minimum(values, 127))
    messages["channel"] = statuses & 0x0F
    return Chunk(messages, metas)


def _read_number(byte: int, stream: Iterator[int]) -> int:
    number = byte & 127
    while byte > 127:
        byte = next(stream)
        number = min(number << 7 | byte & 127, LARGEST_NUMBER)
    return number


def write_chunks(chunks: Sequence[Chunk], resolution: int) -> bytes:
    """A type 1 file. At each tick the meta events come first, and then the messages in their given order."""
    bodies = [_write_chunk(chunk, resolution) for chunk in chunks]
    header = b"MThd" + struct.pack(">IHHH", 6, 1, len(chunks), resolution)
    return header + b"".join(b"MTrk" + struct.pack(">I", len(body)) + body for body in bodies)


def _write_chunk(chunk: Chunk, resolution: int) -> bytes:
    messages = chunk.messages
    is_short = (messages["kind"] >= PROGRAM) & (messages["kind"] < BEND)
    fields = np.column_stack([messages["kind"] | messages["channel"], messages["number"], messages["value"]])
    events = fields.view("V3").ravel().tolist()
    for index in np.flatnonzero(is_short).tolist():
        events[index] = events[index][::2]
    events[:0] = [meta_bytes(kind, data) for _, kind, data in chunk.metas]
    ticks = np.round(np.append([meta.time for meta in chunk.metas], messages["time"]) * resolution).astype(int)
    order = np.argsort(ticks, kind="stable")
    deltas = map(_number_bytes, np.diff(ticks[order].clip(0), prepend=0).tolist())
    timed = zip(deltas, map(events.__getitem__, order.tolist()), strict=True)
    return b"".join(chain.from_iterable(timed)) + b"\0" + meta_bytes(END_OF_TRACK)


def meta_bytes(kind: int, data: bytes = b"") -> bytes:
    return bytes((META, kind)) + _number_bytes(len(data)) + data


@lru_cache(1024)
def _number_bytes(number: int) -> bytes:
    digits = [number & 127]
    while number := number >> 7:
        digits.append(number & 127 | 128)
    return bytes(digits[::-1])
