"""What a page is told, as JSON. page/types.d.ts describes it."""

import base64
import re
from dataclasses import replace
from typing import Any

import numpy as np

from hcdmg.bridge.control.readings import shown_settings
from hcdmg.bridge.surfaces.panel.messages import SongState, Status
from hcdmg.engine.music.band import KIT
from hcdmg.engine.music.keys import KEY_NAMES
from hcdmg.engine.music.midifile import LARGEST_FILE, SUFFIXES
from hcdmg.engine.music.notes import Array, firsts, sustained
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.music.sectionnames import NAMES, section_kind
from hcdmg.engine.music.symbols import OPEN
from hcdmg.engine.song.history import History
from hcdmg.engine.song.notes import song_piece
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.stretch import stale_bars
from hcdmg.engine.song.text import bar_texts
from hcdmg.engine.song.version import Version
from hcdmg.presets import CONTROLS, PARTS, Library
from hcdmg.presets.controls import Control
from hcdmg.presets.values import Number, Text

type Json = dict[str, Any]
SPARE_BARS = 16  # that are drawn after the song, to play into
_FOLDERS = re.compile(r"""(?<![^\s'"(])(?:[A-Za-z]:|\\)?[\\/](?:[^\\/\n]*[^\\/\s][\\/]+)+""")


def without_paths(text: str) -> str:
    """A file keeps its name."""
    return _FOLDERS.sub("", text)


def table_view(library: Library) -> Json:
    return {
        "controls": {name: _control_view(control) for name, control in CONTROLS.items()},
        "parts": PARTS,
        "styles": library.names,
        "keys": KEY_NAMES,
        "sectionNames": NAMES,
        "kit": list(KIT.values()),
        "suffixes": SUFFIXES,
        "largestFile": LARGEST_FILE,
    }


def _control_view(control: Control) -> Json:
    last = control.values[-1] if control.values else None
    view: Json = {"help": control.help, "kind": type(last).__name__.lower() if last else "button"}
    if isinstance(last, Number):
        view |= {"low": last.low, "high": last.high, "whole": last.whole, "auto": last.auto}
    elif isinstance(last, Text):
        view["longest"] = last.longest
    return view


def song_view(state: SongState, library: Library) -> Json:
    """Muted parts keep their notes, which the page dims."""
    version = state.song.now
    unmixed = tuple((bar, own.with_parts(mute=False, level=1)) for bar, own in version.settings)
    piece = song_piece(Song(History(replace(version, settings=unmixed))), library)
    grid = version.grid.bars(0, version.bars + SPARE_BARS)
    return {
        "title": version.title,
        "tune": version.tune,
        "bars": version.bars,
        "beats": _packed(grid.edges),
        "barLines": _packed(np.append(grid.edges[firsts(grid.bar)], grid.edges[-1])),
        "notes": {track.name.lower(): _notes_view(track.notes) for track in piece.tracks},
        "kept": [part for part in PARTS if len(version.played[part])],
        "chords": _chords_view(version, piece),
        "sections": [{"bar": bar, "name": name, "kind": section_kind(name)} for bar, name in version.form],
        "settings": [_settings_view(state.song, bar, library) for bar, _ in version.settings],
        "stale": stale_bars(version).tolist(),
        "canUndo": state.can_undo,
        "canRedo": state.can_redo,
    }


def _chords_view(version: Version, piece: Piece) -> list[tuple[str, bool]]:
    """For each bar, its chords as they are typed, and whether they are the user's."""
    is_arranged = version.any_in_bar(version.band["chord"] >= 0).tolist()
    texts = [""] * version.first_bar + bar_texts(version, piece)
    return [(texts[bar] * own, set(version.chart.at(bar)) != {OPEN}) for bar, own in enumerate(is_arranged)]


def _settings_view(song: Song, bar: int, library: Library) -> Json:
    settings = song.settings_at(bar)
    values = shown_settings(settings, library) | {"like": without_paths(settings.like)}
    return {"bar": bar, "values": values, "auto": [name for name in values if settings.get(name) is None]}


def status_view(status: Status) -> Json:
    snapshot = status.snapshot
    view = {name: value for name, value in vars(snapshot).items() if name not in ("song", "around", "revision")}
    view |= vars(snapshot.around) | {"fresh": _notes_view(status.fresh_notes)}
    return view | {name: without_paths(view[name]) for name in ("state", "unsaved", "sound_failure")}


def _notes_view(notes: Array) -> str:
    notes = sustained(notes[np.argsort(notes["start"], kind="stable")])
    return _packed(np.stack([notes[column] for column in ("start", "length", "pitch", "velocity")], 1))


def _packed(numbers: Array) -> str:
    return base64.b64encode(numbers.astype("<f4").tobytes()).decode()
