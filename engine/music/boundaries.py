"""Where phrases and sections begin, and how the band leads from one to the next."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.outline import SECTION_BARS, section_starts
from hcdmg.engine.music.sections import FOUR_BARS, FULL, QUIET, Section

PHRASE_FROM = -0.5  # log odds. An F-score is best when the chances above half of it are taken.


def find_boundaries(phrase: Array, section: Array, sung: range, prices: Array) -> tuple[Array, list[int]]:
    """The first bars of the phrases and of the sections, from each bar's log odds of beginning one.

    The odds count in the `sung` bars. Those before are the intro, and four or more after them are the outro.
    """
    if not sung:
        return np.zeros(0, int), [0]
    phrases = section_starts(phrase[sung] - PHRASE_FROM, prices)
    starts = sung.start + section_starts(np.where(np.isin(np.arange(len(sung)), phrases), section[sung], -np.inf))
    phrases += sung.start
    if len(phrases) > 2 and phrases[1] - phrases[0] == 1:  # a pickup, which belongs to the intro
        phrases = phrases[1:]
    if len(phrases) > 2 and phrases[-1] - phrases[-2] == 1:  # the last note, which falls on the outro's first bar
        phrases = phrases[:-1]
    entry, end = int(phrases[0]), int(phrases[-1])
    intro = np.arange(entry - SECTION_BARS, FOUR_BARS - 1, -SECTION_BARS)[::-1]
    outro = [end] if len(phrase) - end >= FOUR_BARS else []
    return np.append(intro, phrases), sorted({0, entry, *starts[(starts > entry) & (starts < end)].tolist(), *outro})


def steady_sections(first_bar: int, bars: int, in_turns: bool) -> tuple[Section, ...]:
    """Eight bars each, where there is no form to read: on the band's two grooves `in_turns`, or on one."""
    turns = [("part A", QUIET), ("part B", FULL)][: 1 + in_turns]
    starts = range(first_bar, first_bar + max(bars - FOUR_BARS + 1, 1), SECTION_BARS)
    sections = []
    for number, (first, last) in enumerate(pairwise([*starts, first_bar + bars])):
        name, groove = turns[number % len(turns)]
        returns = starts[number % len(turns)] if number >= len(turns) else None
        fills = (SECTION_BARS - 1,) if last - first >= SECTION_BARS else ()
        sections.append(Section(first, name, last - first, groove, returns=returns, fills=fills, steady=True))
    return tuple(sections)


def with_transitions(sections: Sequence[Section], loop: bool) -> list[Section]:
    """A fill leads to each section and to the last bar's ending. A crash follows it, unless the band drops back."""
    joined = []
    for number, section in enumerate(sections):
        has_ending = number == len(sections) - 1 and not loop
        leading = section.bars - 1 - has_ending
        fills = (*(bar for bar in section.fills if bar < leading), leading) if leading > 0 else ()
        crash = number > 0 and section.energy >= sections[number - 1].energy
        joined.append(replace(section, fills=fills, crash=crash))
    return joined
