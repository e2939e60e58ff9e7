"""What the planner is asked, and what it answers. A job carries all that it needs."""

from collections.abc import Callable
from dataclasses import dataclass

from hcdmg.engine.song.stretch import Plan, Stretch
from hcdmg.presets import Settings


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


Job = Arrange | Follow | ReadStyle | Suggest
Answer = Plan | Suggestions | Failure | Notice | None
Callback = Callable[[Answer], None]
Submit = Callable[[Job, Callback], None]
