"""A stamp on the files that hcdmg writes, so that it can tell them from other people's before it replaces one.

The stamp holds a checksum of all that follows it, so a file that the user has edited since counts as theirs.
"""

import re
import struct
import zlib
from pathlib import Path

from hcdmg.engine.music.events import NON_COMMERCIAL, SEQUENCER, meta_bytes

_STAMP = re.compile(rb"hcdmg\0([0-9a-f]{8})")
NEAR_START = 64  # bytes
SKIPPED = 4  # in a PNG, the stamp is followed by a checksum of itself


def stamped(content: bytes) -> bytes:
    """A MIDI, PNG or WAV file, with the stamp where its format lets readers pass over it."""
    if content.startswith(b"MThd"):
        event = b"\0" + meta_bytes(SEQUENCER, NON_COMMERCIAL + _stamp(content[22 + SKIPPED :]))
        return content[:18] + (int.from_bytes(content[18:22]) + len(event)).to_bytes(4) + event + content[22:]
    if content.startswith(b"RIFF"):
        stamp = _stamp(content[12 + SKIPPED :])
        body = b"WAVEJUNK" + struct.pack("<I", len(stamp)) + stamp + content[12:]
        return b"RIFF" + struct.pack("<I", len(body)) + body
    chunk = b"tEXt" + _stamp(content[33:])
    return content[:33] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + content[33:]


def _stamp(rest: bytes) -> bytes:
    return b"hcdmg\0%08x" % zlib.crc32(rest)


def is_stamped(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if not (found := _STAMP.search(file.read(NEAR_START))):
            return False
        file.seek(found.end() + SKIPPED)
        return found[0] == _stamp(file.read())
