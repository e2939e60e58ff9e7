"""What the planner is asked, and what it answers. A job carries all that it needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hcdmg.engine.music.piece import Piece
from hcdmg.engine.song.changes import Change
from hcdmg.engine.song.stretch import Plan, Stretch
from hcdmg.engine.song.version import Version
from hcdmg.presets import Preset, Settings


@dataclass(frozen=True, eq=False)
class Arrange:
    """Arrange the first window that has something stale."""

    stretch: Stretch


@dataclass(frozen=True, eq=False)
class Follow:
    """Settle the chord on `beat` of the stretch, and play on from there if it changes or a bar begins."""

    stretch: Stretch
    beat: int
    planned: bool  # the band already holds notes for this beat, over the chord before


@dataclass(frozen=True, eq=False)
class ReadStyle:
    """Read the prompt and the file of these settings, which may take a download."""

    settings: Settings


@dataclass(frozen=True, eq=False)
class Suggest:
    stretch: Stretch
    bar: int


@dataclass(frozen=True, eq=False)
class MelodyFile:
    title: str
    piece: Piece
    choices: Mapping[str, Any]  # as `Options` has them: its tracks, and where its bars are
    changes: Sequence[Change] = ()


@dataclass(frozen=True, eq=False)
class ReadFile:
    file: MelodyFile
    settings: Settings
    loop_bars: int | None


@dataclass(frozen=True, eq=False)
class TakePresets:
    """Those that a song has brought with it."""

    presets: Mapping[str, Preset]


@dataclass(frozen=True, eq=False)
class Reading:
    version: Version
    melody_tracks: tuple[int, ...]  # from 0
    bars_found: str  # a line for the user, if they are not the file's


@dataclass(frozen=True)
class Suggestions:
    names: list[str]


@dataclass(frozen=True)
class Failure:
    cause: str


@dataclass(frozen=True)
class Notice:
    """The job was done, but the user should know this."""

    text: str


type Job = Arrange | Follow | ReadStyle | Suggest | ReadFile | TakePresets
type Answer = Plan | Suggestions | Reading | Failure | Notice | None
type Callback = Callable[[Answer], None]
type Submit = Callable[[Job, Callback], None]
