"""From one version of a song to the next. Each edit marks as stale what it outdates, and keeps the rest of the band."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from hcdmg.engine.music.band import HARMONY, PARTS, copy_parts, silence
from hcdmg.engine.music.form import Identity, starts_with_pickup
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.melody import encode_melody
from hcdmg.engine.music.notes import EARLY, Array, runs
from hcdmg.engine.music.symbols import copy_symbols, symbols_of
from hcdmg.engine.song.stretch import Plan, harmonised
from hcdmg.engine.song.version import WHOLE_SONG, Bars, Version, unheard
from hcdmg.presets import CONTROLS, ControlError, Settings

MOST_SPANS = 64
EVERYTHING = tuple(range(HARMONY + 1))
ALL_BUT_DRUMS = EVERYTHING[1:]


def outdated(version: Version, bars: Bars, columns: Sequence[int] = EVERYTHING) -> Version:
    """Have these parts arranged again, unless they are locked. Locked pitches also keep their chords."""
    beats, wanted = version.beats.copy(), np.isin(EVERYTHING, columns)
    heard = version.any_in_bar(beats["heard"])
    for first, last, settings in version.spans(bars[0], min(bars[1], version.bars)):
        rows, locks = version.grid.rows(first, last), [part.lock for part in settings.parts]
        unlocked, empty = ~np.array([*locks, any(locks[1:])]), version.band["chord"][rows, None] < 0
        beats["stale"][rows] |= heard[version.grid.bar[rows], None] & ((wanted & unlocked) | empty)
    return replace(version, beats=beats)


def with_beats_heard(version: Version, rows: slice) -> Version:
    """The band plays in the bars of these beats."""
    grid = version.grid
    missing = max(grid.first_beat(grid.bar[rows.stop - 1] + 1) - len(version.beats), 0)
    beats = np.concatenate([version.beats, unheard(missing)])
    new_bars = np.unique(grid.bar[rows][~beats["heard"][rows]])
    if not len(new_bars):
        return version
    beats["heard"][rows] = True
    version = replace(version, beats=beats, band=np.concatenate([version.band, silence(missing)]))
    for bars in runs(new_bars):
        version = outdated(version, bars)
    return version


def identified(version: Version, tempo: float) -> Version:
    grid = version.grid.bars(version.first_bar, version.bars)
    melody = encode_melody(harmonised(version.melody), grid)
    identity = Identity.of(melody, grid, tempo)
    if version.ending is not None and starts_with_pickup(melody, grid):
        identity = replace(identity, first_bar=identity.first_bar + 1)
    return replace(version, identity=identity)


def with_ending(version: Version, bar: int) -> Version:
    version = with_beats_heard(replace(version, ending=bar), version.grid.rows(bar, bar + 1))
    return outdated(version, (bar, bar + 1))


def without_ending(version: Version) -> Version:
    """The ending's bar goes, unless the melody is still in it."""
    if (bar := version.ending) is None:
        return version
    version, kept = replace(version, ending=None), version.grid.first_beat(bar)
    if bar + 1 == version.bars > 1 and not (version.melody["start"] >= version.grid.bar_start(bar) - EARLY).any():
        return replace(version, beats=version.beats[:kept], band=version.band[:kept])
    return outdated(version, (bar, bar + 1))


def in_metre(version: Version, metre: Metre) -> Version:
    """The same melody and chords at the same times, with the band to be arranged anew."""
    old, ended = without_ending(version), version.ending is not None
    sheet = replace(old.sheet, metres=[(0.0, metre)])
    new = Version(sheet, old.played, old.settings, tune=old.tune)
    for first, last in runs(np.flatnonzero(old.beats["heard"])):
        start, end = old.grid.edges[[first, last]]
        new = with_beats_heard(new, slice(new.grid.beat_at(start), new.grid.beat_at(end - EARLY) + 1))
    if not old.identity:
        return new
    beats, before = new.beats.copy(), old.grid.edges.searchsorted(new.grid.edges[: len(new.beats)] + EARLY) - 1
    copy_symbols(beats, symbols_of(old.rows(before)[0]), beats["heard"])
    new = replace(new, beats=beats)
    return identified(with_ending(new, new.bars) if ended else new, old.identity.tempo)


def with_settings(version: Version, name: str, change: Callable[[Settings], Settings], bars: Bars) -> Version:
    """`change` sets the control `name` in the settings of these bars."""
    inside = [(first, last, own, change(own)) for first, last, own in version.spans(*bars)]
    changed = [(first, last) for first, last, old, new in inside if old != new]
    if not changed:
        return version
    before, after = (
        [(first, own) for first, _, own in version.spans(*outside)]
        for outside in ((0, bars[0]), (bars[1], WHOLE_SONG[1]))
    )
    spans = [*before, *((first, new) for first, _, _, new in inside), *after]
    merged = tuple(next(run) for _, run in groupby(spans, lambda span: span[1]))
    if len(merged) > MOST_SPANS:
        raise ControlError(f"a song has at most {MOST_SPANS} runs of bars with settings of their own")
    version = replace(version, settings=merged)
    changes, part = CONTROLS[name].changes if name in CONTROLS else "harmony", name.rpartition("/")[0]
    columns = [PARTS.index(part)] if part else range(HARMONY + (changes == "harmony"))
    for own in changed if changes != "playback" else ():
        version = outdated(version, own, columns)
    return version


def with_plan(version: Version, plan: Plan, current: bool) -> Version:
    """Take what the plan has done. Unless it is `current`, it stands in until that has been arranged once more."""
    beats, band = version.beats.copy(), version.band.copy()
    rows = slice(plan.first, plan.first + len(plan.band))
    count = len(beats[rows])
    done = plan.done[:count] & beats["stale"][rows]
    copy_parts(band[rows], plan.band[:count], done[:, :HARMONY])
    copy_symbols(band[rows], plan.band[:count], done[:, HARMONY])
    np.copyto(beats["programs"][rows], np.array(plan.programs, np.uint8), where=done[:, 1:HARMONY])
    if current:
        beats["stale"][rows] &= ~done
    return replace(version, beats=beats, band=band)


def with_chords(version: Version, rows: slice, symbols: Array) -> Version:
    """The user's chords for these beats, which have been heard. Where a symbol has no chord, the model chooses."""
    beats = version.beats.copy()
    changed = symbols_of(beats[rows]) != symbols
    copy_symbols(beats[rows], symbols, changed)
    version = replace(version, beats=beats) if changed.any() else version
    for bars in runs(np.unique(version.grid.bar[rows][changed])):
        version = outdated(version, bars, ALL_BUT_DRUMS)
    return version
