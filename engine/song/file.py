"""A song's file: its history, the user's presets that it plays with, and a checksum."""

import hashlib
import json
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.events import MESSAGE
from hcdmg.engine.music.notes import NOTE, Array
from hcdmg.engine.music.piece import DEFAULT_TEMPO
from hcdmg.engine.song.edits import identified
from hcdmg.engine.song.encoding import decoded, encoded, version_of
from hcdmg.engine.song.history import History
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import PLAYED_CHORDS, Version
from hcdmg.engine.tensorfile import read_tensors, write_tensors
from hcdmg.presets import PARTS, Library, Preset

SUFFIX = ".hcdmg"
FORMAT = 3


def is_song(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def save_song(history: History, path: Path, library: Library) -> None:
    history = history.of_this_tune()
    versions = [*history.past, history.now, *reversed(history.future)]
    arrays = {f"version.{number}": np.frombuffer(encoded(each), np.uint8) for number, each in enumerate(versions)}
    presets = {name: library[name] for name in sorted(_preset_names(versions))}
    own = {name: asdict(preset) for name, preset in presets.items() if preset is not library.built_in.get(name)}
    header = {"now": len(history.past), "presets": own}
    write_tensors(path.resolve(), "song", FORMAT, arrays, header | {"checksum": _checksum(arrays, header)})


def open_song(path: Path, library: Library) -> Song:
    """`library` gets those of the song's presets that it lacks."""
    with _contents(path) as (arrays, header):
        if header["format"] < FORMAT:
            versions, now, stored = [_without_history(arrays, header)], 0, {}
        else:
            versions = [_version(arrays, number) for number in range(len(arrays))]
            now, stored = header["now"], {name: Preset.from_dict(fields) for name, fields in header["presets"].items()}
        history = History(versions[now], tuple(versions[:now]), tuple(versions[:now:-1]))
    for name in _preset_names(versions):
        library.stand_in(name, stored.get(name))
    return Song(history)


def latest_version(path: Path) -> Version:
    """Without unpacking its history."""
    with _contents(path) as (arrays, header):
        return _without_history(arrays, header) if header["format"] < FORMAT else _version(arrays, header["now"])


def _version(arrays: Mapping[str, Array], number: int) -> Version:
    return decoded(arrays[f"version.{number}"].tobytes())


@contextmanager
def _contents(path: Path) -> Iterator[tuple[dict[str, Array], dict[str, Any]]]:
    """Whatever fails in reading them is reported as damage."""
    arrays, header = read_tensors(path, "song", FORMAT)
    try:
        is_checked = header["format"] >= FORMAT
        if is_checked and header["checksum"] != _checksum(arrays, {name: header[name] for name in ("now", "presets")}):
            raise ValueError("its checksum is wrong")
        yield arrays, header
    except (KeyError, TypeError, ValueError, IndexError, zlib.error, SafetensorError) as error:
        raise UserError(f"{path} is damaged: {error}") from error


@contextmanager
def owned(path: Path) -> Iterator[None]:
    """While this lasts, no other hcdmg writes the song."""
    import filelock  # slow to import

    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(real.with_name(f".{real.name[:100]}.lock"), thread_local=False)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise UserError(f"{path} is open in another hcdmg; quit that one, or work on a copy") from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


def _preset_names(versions: list[Version]) -> set[str]:
    used = {settings for version in versions for _, settings in version.settings}
    return {name for settings in used for name in (settings.style, *(settings.blend or ())[:2])}


def _checksum(arrays: Mapping[str, Array], header: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype}".encode() + arrays[name].tobytes())
    return digest.hexdigest()


def _without_history(arrays: Mapping[str, Array], header: Mapping[str, Any]) -> Version:
    """Formats 1 and 2 hold one version, in one metre. Format 1 has only plain chords."""
    blank = np.zeros_like(arrays["band.chord"])
    tables = {f"band.{column}": blank for column in ("extension", "slash")}
    tables |= {f"Melody expression.{column}": np.zeros(0) for column in MESSAGE.names or ()}
    tables |= {f"{part}.{column}": np.zeros(0) for part in PARTS for column in NOTE.names or ()}
    for name, array in arrays.items():
        tables[name.replace("state.", "beats.").replace("chords.", f"{PLAYED_CHORDS}.")] = array
    facts = {
        "metres": [(0, header["metre"])],
        "tempos": [(0, header["tempo"])] if header["tempo"] else [],
        "settings": [(each["first_bar"], each["settings"]) for each in header["sections"]],
        "identity": header["identity"],
        "tune": uuid.uuid4().hex if len(blank) else "",
    }
    facts |= {name: [] for name in ("key_signatures", "lyrics", "texts", "named", "spelled", "sections")}
    facts |= {"resolution": 480, "programs": {"Melody": 0}, "ending": None, "chart": ([], 0, [])}
    version = version_of(tables, facts)
    return version if version.identity or not version.bars else identified(version, header["tempo"] or DEFAULT_TEMPO)
