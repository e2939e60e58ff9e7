"""A song's form and chords as lines of text."""

from itertools import pairwise

import numpy as np

from hcdmg.engine.music.notes import firsts
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.song.version import Version

BARS_A_LINE = 8


def form_text(version: Version) -> str:
    """As `--form` takes it."""
    return " ".join(f"{section.first_bar + 1}:{section.name}" for section in version.sections)


def chart_lines(version: Version, piece: Piece) -> list[str]:
    """Each line has a section's name, the number of a bar, and from there on the chords, as `--chords` takes them."""
    starts = {section.first_bar: section.name for section in version.sections}
    width, lines = max(map(len, starts.values()), default=0), list[tuple[int, list[str]]]()
    for bar, text in enumerate(bar_texts(version, piece), version.first_bar):
        if not lines or bar in starts or len(lines[-1][1]) == BARS_A_LINE:
            lines.append((bar, []))
        lines[-1][1].append(text)
    return [f"{starts.get(bar, ''):{width}} {bar + 1:>4}: {' | '.join(bars)}" for bar, bars in lines]


def bar_texts(version: Version, piece: Piece) -> list[str]:
    """The chords of each bar, from the song's first."""
    grid = version.grid.bars(version.first_bar, version.bars)
    names = ["N.C.", *(name for _, name in piece.markers)]
    places = np.searchsorted([time for time, _ in piece.markers], grid.edges[:-1] + 1e-6, "right").tolist()
    bars = pairwise([*firsts(grid.bar).tolist(), len(grid)])
    return [_bar_text([names[place] for place in places[first:last]]) for first, last in bars]


def _bar_text(names: list[str]) -> str:
    """From a name for each beat, the fewest that share the bar evenly. A slash holds a chord."""
    steps = (step for step in range(len(names), 0, -1) if len(names) % step == 0)
    step = next(step for step in steps if all(name == names[beat - beat % step] for beat, name in enumerate(names)))
    shown = names[::step]
    return " ".join("/" if index and name == shown[index - 1] else name for index, name in enumerate(shown))
