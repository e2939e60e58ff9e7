"""A song's form and chords as lines of text."""

from bisect import bisect_right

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
    times = [time for time, _ in piece.markers]
    for bar in range(version.first_bar, version.bars):
        if not lines or bar in starts or len(lines[-1][1]) == BARS_A_LINE:
            lines.append((bar, []))
        places = (bisect_right(times, beat + 1e-6) for beat in version.grid.bars(bar, bar + 1).edges[:-1].tolist())
        lines[-1][1].append(_bar_text([piece.markers[place - 1][1] if place else "N.C." for place in places]))
    return [f"{starts.get(bar, ''):{width}} {bar + 1:>4}: {' | '.join(bars)}" for bar, bars in lines]


def _bar_text(names: list[str]) -> str:
    """From a name for each beat, the fewest that share the bar evenly. A slash holds a chord."""
    steps = (step for step in range(len(names), 0, -1) if len(names) % step == 0)
    step = next(step for step in steps if all(name == names[beat - beat % step] for beat, name in enumerate(names)))
    shown = names[::step]
    return " ".join("/" if index and name == shown[index - 1] else name for index, name in enumerate(shown))
