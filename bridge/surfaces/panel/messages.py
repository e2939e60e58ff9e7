"""What passes between the playing process and the panel's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hcdmg.bridge.control.snapshot import Snapshot
from hcdmg.engine.music.notes import Array
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import Bars
from hcdmg.presets import Preset


@dataclass(frozen=True)
class PageCommand:
    """The panel's process sends the next when this one is `Taken`."""

    page: int
    time: float
    control: str
    values: tuple[Any, ...]
    bars: Bars


@dataclass(frozen=True)
class Taken:
    pass


@dataclass(frozen=True)
class Reply:
    page: int | None  # None is for all
    name: str
    values: tuple[Any, ...]


@dataclass(frozen=True)
class SongState:
    song: Song  # without its history
    can_undo: bool
    can_redo: bool
    stand_ins: Mapping[str, Preset]


@dataclass(frozen=True)
class Status:
    snapshot: Snapshot  # without its song
    fresh_notes: Array  # those that are being played, which the song does not have yet
