"""The part of a song that the model works on at one time, and what it gives back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

import numpy as np

from hcdmg.engine.music.chart import Chart
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import EARLY, Array, starting_in
from hcdmg.engine.music.ornaments import principal_notes
from hcdmg.engine.music.sections import Section
from hcdmg.engine.song.version import Version
from hcdmg.presets import ControlError, Settings
from hcdmg.presets.controls import MOST_BARS

BARS_FOR_KEY = 64  # on each side
LONGEST_NOTE = 16  # quarter notes before a stretch in which a note that sounds in it may begin


@dataclass(frozen=True, eq=False)
class Stretch:
    """The beats `own` are arranged, under one set of settings. The others give them their key and their neighbours."""

    settings: Settings
    identity: Identity
    grid: Grid
    first: int  # the song's beat that the grid begins on
    played: Mapping[str, Array]
    beats: Array
    band: Array
    own: slice
    chart: Chart
    sections: tuple[Section, ...] | None  # none yet has them read; None plays in regular eights, as one must live
    named: tuple[tuple[int, str], ...] = ()
    ending: int | None = None
    cue: int = 0  # a fill or an ending that is asked for in the last bar, in place of the form's


@dataclass(frozen=True, eq=False)
class Plan:
    first: int  # beat of the song
    band: Array
    done: Array  # [beat, part or harmony]
    programs: tuple[int, ...]
    sections: tuple[Section, ...] = ()


def harmonised(melody: Array) -> Array:
    """Without ornaments and key switches, unless the user chose a track that has nothing else."""
    principal = principal_notes(melody)
    return principal if len(principal) else melody


@lru_cache(256)
def for_arranging(settings: Settings) -> Settings:
    """Without what only affects playback."""
    return replace(settings.with_parts(mute=False, level=1, lock=False), humanize=None)


def stale_bars(version: Version, skipped: Collection[Settings] = ()) -> Array:
    """Those that must be arranged, less the ones whose settings are `skipped`."""
    stale = version.any_in_bar(version.beats["stale"].max(1))
    for first, last, settings in version.spans(0, version.bars) if skipped else ():
        stale[first:last] &= for_arranging(settings) not in skipped
    return np.flatnonzero(stale)


def stretch_from(version: Version, bar: int, around: int = MOST_BARS, ahead: int = MOST_BARS) -> Stretch:
    """What is stale from `bar` on, for at most `ahead` bars, with up to `around` bars on each side of it."""
    assert version.identity
    first, last = _together_with(version, bar)
    around = around if version.sections else MOST_BARS  # the form is read from the whole song
    earliest, latest = max(bar - around, version.first_bar), min(bar + max(around, ahead), version.bars)
    rows, grid = version.grid.rows(earliest, latest), version.grid.bars(earliest, latest)
    start, end = grid.edges[0] - LONGEST_NOTE, grid.edges[-1] - EARLY
    played = {lane: starting_in(notes, start, end) for lane, notes in version.played.items()}
    beats, band, own = version.beats[rows].copy(), version.band[rows].copy(), grid.rows(first, min(last, bar + ahead))
    beats["stale"][: grid.first_beat(bar)] = False
    settings = for_arranging(version.settings_at(bar))
    return Stretch(
        settings,
        version.identity,
        grid,
        rows.start,
        played,
        beats,
        band,
        own,
        version.chart,
        version.sections,
        version.named,
        version.ending,
    )


def stretch_around(version: Version, bar: int) -> Stretch:
    """Enough to judge the chords of one bar by."""
    if bar < 0 or not version.is_heard(version.grid.first_beat(bar + 1) - 1):
        raise ControlError(f"the song has no bar {bar + 1}")
    return stretch_from(version, bar, BARS_FOR_KEY, 1)


def _together_with(version: Version, bar: int) -> tuple[int, int]:
    """The bars around this one that were heard without a gap, and have the same settings for arranging."""
    gaps = np.flatnonzero(~np.append(version.any_in_bar(version.beats["heard"]), False))
    first, last = int(gaps[gaps < bar].max(initial=-1)) + 1, int(gaps[gaps > bar].min())
    alike = [list(run) for _, run in groupby(version.spans(first, last), lambda span: for_arranging(span[2]))]
    return next((run[0][0], run[-1][1]) for run in alike if run[-1][1] > bar)
