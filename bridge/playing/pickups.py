"""Where in the song a player begins, when no other program says so."""

from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import EARLY, starting_in
from hcdmg.engine.song.version import Version


def full_metre(version: Version) -> Metre:
    """That of the song's first bar, unless it is a pickup."""
    return max(version.metre_at(0), version.metre_at(version.grid.bar_start(1)), key=lambda own: own.quarters)


def downbeat_from(version: Version, place: float) -> float:
    """The first at or after that place. A pickup bar has none."""
    grid, bar = version.grid, version.grid.bar_at(place)
    is_pickup = not bar and grid.bar_start(1) < full_metre(version).quarters
    return grid.bar_start(bar + (is_pickup or place > grid.bar_start(bar) + EARLY))


def known_entry(version: Version, start: float, pitch: int) -> float | None:
    """The place of the song's first note from `start` on, if the player begins with that note."""
    first = starting_in(version.melody, start - EARLY, float("inf"))[:1]
    return max(float(first["start"][0]), 0) if len(first) and first["pitch"][0] % 12 == pitch % 12 else None


def first_downbeat(version: Version, start: float, pitch: int, pickup: float) -> float:
    """The one that a first note leads to, which comes `pickup` quarter notes before it."""
    return downbeat_from(version, max(known_entry(version, start, pitch) or 0, start + pickup))
