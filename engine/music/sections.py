"""The sections of a song, and the outline that they give any stretch of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import Array, firsts
from hcdmg.engine.music.outline import FILL, LONGEST_SECTION, SECTION_BARS, outline_of
from hcdmg.engine.music.sectionnames import section_kind

QUIET, FULL, LIFTED = range(3)  # a band's grooves: the two of its passage, and a busier one for choruses
FOUR_BARS = 4
LIFT = 0.5  # octaves from one groove to the next at the most, and the energy from which a section takes the next


@dataclass(frozen=True)
class Section:
    """Bars are numbered as the grid's are. `phrases` and `fills` count from the section's first, so it can be moved."""

    first_bar: int
    name: str
    bars: int = SECTION_BARS
    groove: int = QUIET
    energy: float = 0.0  # in octaves above the song's mean
    swell: tuple[float, ...] = ()  # what each four bars have above that; the last holds to the end
    returns: int | None = None  # the first bar of the earlier section that this one is a return of
    phrases: tuple[int, ...] = (0,)  # where they begin
    fills: tuple[int, ...] = ()
    crash: bool = False  # on its first beat
    steady: bool = False  # no part sits out, as in a short loop or an instrumental break

    def __post_init__(self) -> None:
        for field in ("swell", "phrases", "fills"):  # JSON gives lists back
            object.__setattr__(self, field, tuple(getattr(self, field)))

    @property
    def end(self) -> int:
        return self.first_bar + self.bars

    def energy_at(self, bar: int) -> float:
        fours = min(max(bar - self.first_bar, 0) // FOUR_BARS, len(self.swell) - 1)
        return self.energy + (self.swell[fours] if self.swell else 0)

    def moved(self, bars: int) -> Section:
        """As it is when the whole song lies that much later."""
        returns = None if self.returns is None else self.returns + bars
        return replace(self, first_bar=self.first_bar + bars, returns=returns)


def grooves_at(grooves: Array, energies: Array) -> Array:
    """The next busier ones where the energy calls for that."""
    return np.where(energies > LIFT, np.maximum(grooves + 1, LIFTED), grooves)


def outline_of_form(sections: Sequence[Section], grid: Grid, raised: float = 0.0) -> Array:
    """All of the outline but its keys, its close and its ending, for any cut of the song that has these `sections`.

    Bars before the first section and after the last are played as those are, in eights. All energies are `raised`.
    """
    first_bars = np.array([section.first_bar for section in sections])
    which = (np.searchsorted(first_bars, grid.bar, side="right") - 1).clip(0)
    near = sections[which[0] : which[-1] + 1]
    ends = [*first_bars[which[0] + 1 : which[-1] + 2], sections[-1].end]
    starts = [bar for section, end in zip(near, ends, strict=False) for bar in _groove_starts(section, int(end))]
    before = np.arange(starts[0] - SECTION_BARS, grid.bar[0] - SECTION_BARS, -SECTION_BARS)[::-1]
    end = ends[len(near) - 1]
    after = np.arange(end, max(grid.bar[-1] + SECTION_BARS, end) + 1, SECTION_BARS)
    outline = outline_of(grid, np.concatenate([before, starts, after]))
    outline["section"] = which
    downbeats = firsts(grid.bar)
    energies = [
        sections[number].energy_at(bar) for number, bar in zip(which[downbeats], grid.bar[downbeats], strict=True)
    ]
    outline["energy"] = np.repeat(energies, np.diff(downbeats, append=len(grid)))
    outline["energy"] += raised
    # A section's swell has no say here, since players keep one groove through it.
    grooves = grooves_at(np.array([own.groove for own in near]), np.array([own.energy for own in near]) + raised)
    outline["groove"] = grooves[which - which[0]]
    outline["steady"] = np.array([section.steady for section in near])[which - which[0]]
    outline["intro"] = np.array([section_kind(section.name) == "intro" for section in near])[which - which[0]]
    outline["cue"] = FILL * np.isin(grid.bar, [section.first_bar + bar for section in near for bar in section.fills])
    crashes = np.isin(grid.bar[downbeats], [section.first_bar for section in near if section.crash])
    outline["crash"][downbeats] = crashes & (grid.pulse["place"][downbeats] == 0)
    return outline


def _groove_starts(section: Section, end: int) -> list[int]:
    """Where the groove's eight bars begin: after eight bars, and after a phrase that puts it out of step."""
    starts = [section.first_bar]
    for bar in (section.first_bar + phrase for phrase in section.phrases):
        played = bar - starts[-1]
        if bar < end and (played >= SECTION_BARS or played % FOUR_BARS):
            starts.append(bar)
    # The networks have not seen longer sections, so a longer phrase is counted in eights.
    room = LONGEST_SECTION - SECTION_BARS
    return [
        bar
        for first, last in pairwise([*starts, end])
        for bar in range(first, max(last - room, first + 1), SECTION_BARS)
    ]
