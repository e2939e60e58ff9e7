"""From one version of a song to the next. Each edit marks as stale what it outdates, and keeps the rest of the band."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from hcdmg.engine.music.band import HARMONY, PARTS, copy_parts, silence
from hcdmg.engine.music.chart import Chart
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.markers import Markers
from hcdmg.engine.music.melody import encode_melody
from hcdmg.engine.music.notes import EARLY, make_notes, runs
from hcdmg.engine.music.symbols import OPEN, copy_symbols
from hcdmg.engine.song.stretch import Plan, harmonised
from hcdmg.engine.song.version import WHOLE_SONG, Bars, Version, unheard
from hcdmg.presets import CONTROLS, ControlError, Settings

MOST_SPANS = 64
SHORTEST_BACKING = 4  # bars
EVERYTHING = tuple(range(HARMONY + 1))
DRUMS, ALL_BUT_DRUMS = EVERYTHING[0], EVERYTHING[1:]


def outdated(version: Version, bars: Bars, columns: Sequence[int] = EVERYTHING, despite_locks: bool = False) -> Version:
    """Have these parts arranged again, unless they are locked. Locked pitches also keep their chords."""
    beats, wanted = version.beats.copy(), np.isin(EVERYTHING, columns)
    heard = version.any_in_bar(beats["heard"])
    for first, last, settings in version.spans(bars[0], min(bars[1], version.bars)):
        rows, locks = version.grid.rows(first, last), [part.lock and not despite_locks for part in settings.parts]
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
    """Empty bars before the melody only move its band."""
    tune = harmonised(version.melody)
    first = max(version.grid.bar_at(tune["start"][0] + EARLY) if len(tune) else 0, version.first_bar)
    grid = version.grid.bars(min(first, version.bars - 1), version.bars)
    return replace(version, identity=Identity.of(encode_melody(tune, grid), grid, tempo))


def with_ending(version: Version, bar: int) -> Version:
    version = with_beats_heard(replace(version, ending=bar), version.grid.rows(bar, bar + 1))
    return outdated(_with_form_up_to(version, version.bars), (bar, bar + 1))


def _with_form_up_to(version: Version, end: int) -> Version:
    """The last section gains or loses the bar of an ending."""
    sections = [section for section in version.sections if section.first_bar < end]
    last = [replace(section, bars=end - section.first_bar) for section in sections[-1:]]
    return replace(version, sections=(*sections[:-1], *last))


def without_ending(version: Version) -> Version:
    """The ending's bar goes, unless the melody is still in it."""
    if (bar := version.ending) is None:
        return version
    version, kept = replace(version, ending=None), version.grid.first_beat(bar)
    if bar + 1 == version.bars > 1 and not (version.melody["start"] >= version.grid.bar_start(bar) - EARLY).any():
        return _with_form_up_to(replace(version, beats=version.beats[:kept], band=version.band[:kept]), bar)
    return outdated(version, (bar, bar + 1))


def in_metre(version: Version, metre: Metre) -> Version:
    """The same melody and chords at the same times, with the band to be arranged anew."""
    old, ended = without_ending(version), version.ending is not None
    sheet = replace(old.sheet, metres=[(0.0, metre)])
    new = Version(sheet, old.played, old.settings, tune=old.tune, title=old.title)
    for first, last in runs(np.flatnonzero(old.beats["heard"])):
        start, end = old.grid.edges[[first, last]]
        new = with_beats_heard(new, slice(new.grid.beat_at(start), new.grid.beat_at(end - EARLY) + 1))
    if not old.identity:
        return new
    named = tuple((new.grid.bar_at(old.grid.bar_start(bar) + EARLY), name) for bar, name in old.named)
    new = replace(new, chart=_chart_on(new, old), named=named)
    return identified(with_ending(new, new.bars) if ended else new, old.identity.tempo)


def _chart_on(new: Version, old: Version) -> Chart:
    """A progression goes by bars, whatever their length. The other chords keep their times."""
    grid, old_grid = new.grid.bars(0, new.bars), old.grid.bars(0, old.bars + 1)
    beats = (old_grid.edges.searchsorted(grid.edges[:-1] + EARLY) - 1).clip(max=len(old_grid) - 1)
    return replace(old.chart, bars=Chart.of(Chart(bars=old.chart.bars).symbols(old_grid)[beats], grid).bars)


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
    if not current:
        return replace(version, beats=beats, band=band)
    beats["stale"][rows] &= ~done
    return replace(version, beats=beats, band=band, sections=version.sections or plan.sections)


def with_chart(version: Version, chart: Chart) -> Version:
    """The bars beside a changed one get new chords too, so that they lead to it and from it."""
    if chart == version.chart:
        return version
    changed = [bar for bar in range(version.bars) if chart.at(bar) != version.chart.at(bar)]
    beside = [near for bar in changed for near in (bar - 1, bar + 1) if near >= 0 and OPEN in chart.at(near)]
    version = replace(version, chart=chart)
    for bars in runs(np.union1d(changed, beside)):
        version = outdated(version, bars, ALL_BUT_DRUMS)
    for bars in runs(np.array(changed)):  # a lock holds the model's chords, but not against the user's
        version = outdated(version, bars, ALL_BUT_DRUMS, despite_locks=True)
    return version


def as_backing(version: Version, bars: int, tempo: float) -> Version:
    """A song without a melody is as long as its progression, in whole rounds of at least four bars."""
    rows = version.grid.rows(0, bars * -(-SHORTEST_BACKING // bars))
    sheet = replace(version.sheet, tempos=version.sheet.tempos or [(0.0, tempo)])
    cut = replace(version, sheet=sheet, beats=version.beats[rows], band=version.band[rows], sections=())
    return identified(with_beats_heard(cut, rows), tempo)


def without_kept(version: Version, part: str) -> Version:
    if not len(version.played[part]):
        return version
    sheet = replace(version.sheet, tracks=[track for track in version.sheet.tracks if track.name != part.title()])
    version = replace(version, sheet=sheet, played={**version.played, part: make_notes()})
    return outdated(version, WHOLE_SONG, [PARTS.index(part)], despite_locks=True)


def with_form(version: Version, named: tuple[tuple[int, str], ...]) -> Version:
    """The chords stay. Our markers take the place of those that the file had."""
    if named == version.named:
        return version
    theirs = set(Markers.of(version.sheet).sections)
    sheet = replace(version.sheet, texts=[meta for meta in version.sheet.texts if meta not in theirs])
    return outdated(replace(version, sheet=sheet, named=named, sections=()), WHOLE_SONG, range(HARMONY))
