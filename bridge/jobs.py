"""What the planner is asked, and what it answers. A job carries all that it needs."""

from dataclasses import dataclass

from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import Array
from hcdmg.presets import Settings


@dataclass(frozen=True, eq=False)
class Stretch:
    """Some bars of the song. `heard`, `cue` and `band` have a row for each beat."""

    settings: Settings
    identity: Identity
    grid: Grid
    melody: Array
    chords: Array
    heard: Array
    cue: Array
    band: Array
    around: Grid  # the bars that `melody` and `chords` cover, which decide the key


@dataclass(frozen=True, eq=False)
class Arrange:
    """Arrange the first window that has something `stale`."""

    stretch: Stretch
    stale: Array
    wider: Stretch | None = None  # the stretch with its neighbours, among which its chords are chosen


@dataclass(frozen=True, eq=False)
class Follow:
    """Settle the chord on `beat` of the stretch, and play on from there if it changes or a bar begins."""

    stretch: Stretch
    beat: int
    planned: bool  # the band already holds notes for this beat, over the chord before


@dataclass(frozen=True, eq=False)
class Embed:
    """Read the prompt and the file of these settings."""

    settings: Settings


@dataclass(frozen=True, eq=False)
class Plan:
    first: int  # beat of the stretch
    band: Array
    done: Array
    programs: tuple[int, ...]


@dataclass(frozen=True)
class Ready:
    device: str


@dataclass(frozen=True)
class Failure:
    cause: str


@dataclass(frozen=True)
class Notice:
    """The job was done, but the user should know this."""

    text: str


Job = Arrange | Follow | Embed
Answer = Plan | Ready | Failure | Notice | None
