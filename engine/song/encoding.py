"""One version of a song, to and from bytes."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import safetensors.numpy

from hcdmg.engine.music.band import BAND, PARTS
from hcdmg.engine.music.chart import Bar, Chart
from hcdmg.engine.music.chords import CHORDS
from hcdmg.engine.music.events import MESSAGE, Meta
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import NOTE, Array
from hcdmg.engine.music.piece import KeySignature, Piece, Track
from hcdmg.engine.music.sections import Section
from hcdmg.engine.music.spelling import spellings
from hcdmg.engine.music.symbols import EXTENSIONS, TACET, Symbol
from hcdmg.engine.song.version import BEAT, LANES, Version
from hcdmg.presets import Settings

LARGEST = {"chord": CHORDS - 1, "slash": 11, "pitch": 127}
LARGEST_VERSION = 2**27  # bytes, unpacked
_ENCODED: WeakKeyDictionary[Version, bytes] = WeakKeyDictionary()  # each save would pack the whole history again


def encoded(version: Version) -> bytes:
    if version not in _ENCODED:
        tables = {**version.played, "beats": version.beats, "band": version.band}
        tables |= {f"{track.name} expression": track.expression for track in version.sheet.tracks}
        arrays = {
            f"{name}.{column}": np.ascontiguousarray(table[column])
            for name, table in tables.items()
            for column in table.dtype.names or ()
        }
        arrays["facts"] = np.frombuffer(json.dumps(_facts(version)).encode(), np.uint8)
        _ENCODED[version] = zlib.compress(safetensors.numpy.save(arrays), 1)
    return _ENCODED[version]


def decoded(content: bytes) -> Version:
    arrays = safetensors.numpy.load(zlib.decompressobj().decompress(content, LARGEST_VERSION))
    version = version_of(arrays, json.loads(arrays["facts"].tobytes()))
    _ENCODED[version] = content
    return version


def _facts(version: Version) -> dict[str, Any]:
    sheet = version.sheet
    return {
        "metres": [(start, str(metre)) for start, metre in sheet.metres],
        "tempos": sheet.tempos,
        "key_signatures": sheet.key_signatures,
        "resolution": sheet.resolution,
        "programs": {track.name: track.program for track in sheet.tracks},
        "lyrics": [(time, kind, data.hex()) for time, kind, data in sheet.lyrics],
        "texts": [(time, kind, data.hex()) for time, kind, data in sheet.texts],
        "settings": [(first, asdict(settings)) for first, settings in version.settings],
        "ending": version.ending,
        "identity": version.identity and asdict(version.identity),
        "chart": (version.chart.progression, version.chart.origin, list(version.chart.bars.items())),
        "spelled": list(version.chart.spelled.values()),
        "named": version.named,
        "sections": [asdict(section) for section in version.sections],
        "tune": version.tune,
        "title": version.title,
    }


def version_of(arrays: Mapping[str, Array], facts: Mapping[str, Any]) -> Version:
    """Raises KeyError, IndexError, TypeError or ValueError if they do not make a song."""
    lyrics, texts = (
        [Meta(time, kind, bytes.fromhex(data)) for time, kind, data in facts[name]] for name in ("lyrics", "texts")
    )
    tracks = [
        Track(name, np.zeros(0, NOTE), program, name == PARTS[0].title(), _table(arrays, f"{name} expression", MESSAGE))
        for name, program in facts["programs"].items()
    ]
    progression, origin, bars = facts["chart"]
    sheet = Piece(
        tracks,
        [(float(start), Metre.parse(text)) for start, text in facts["metres"]],
        [(float(start), float(tempo)) for start, tempo in facts["tempos"]],
        resolution=int(facts["resolution"]),
        key_signatures=[(start, KeySignature(*signature)) for start, signature in facts["key_signatures"]],
        lyrics=lyrics,
        texts=texts,
    )
    version = Version(
        sheet,
        {lane: _table(arrays, lane, NOTE) for lane in LANES},
        tuple((int(first), Settings.from_dict(settings)) for first, settings in facts["settings"]),
        _table(arrays, "beats", BEAT),
        _table(arrays, "band", BAND),
        facts["ending"],
        facts["identity"] and Identity(**facts["identity"]),
        Chart(
            tuple(map(_bar, progression)),
            origin,
            {number: _bar(own) for number, own in bars},
            spellings(facts["spelled"]),
        ),
        tuple((int(bar), str(name)) for bar, name in facts["named"]),
        tuple(Section(**section) for section in facts["sections"]),
        str(facts["tune"]),
        str(facts.get("title", "")),
    )
    _check(version)
    return version


def _bar(symbols: list[list[int]]) -> Bar:
    return tuple(map(Symbol._make, symbols))


def _table(arrays: Mapping[str, Array], name: str, dtype: np.dtype[Any]) -> Array:
    columns = dtype.names or ()
    table = np.zeros(len(arrays[f"{name}.{columns[0]}"]), dtype)
    for column in columns:
        table[column] = arrays[f"{name}.{column}"]
    return table


def _check(version: Version) -> None:
    if not all(metre.denominator and 0.5 <= metre.quarters <= 32 for _, metre in version.sheet.metres):
        raise ValueError("its metre is impossible")
    whole = len(version.band) == len(version.beats) == version.grid.first_beat(version.bars)
    in_range = all(version.band[column].max(initial=0) <= most for column, most in LARGEST.items())
    in_range &= bool(np.isin(version.band["extension"], [*range(len(EXTENSIONS) + 1), TACET]).all())
    if not (whole and in_range and version.settings[0][0] == 0):
        raise ValueError("its tables disagree")
