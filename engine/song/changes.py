"""The changes that a command line or a Python call asks of a song, in the order that makes them all hold."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from hcdmg.engine.music.chart import typed_bars
from hcdmg.engine.music.notes import runs
from hcdmg.engine.music.piece import DEFAULT_TEMPO
from hcdmg.engine.music.sectionnames import section_kind
from hcdmg.engine.music.sections import Section
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import WHOLE_SONG, Bars, Version
from hcdmg.presets import CONTROLS, ControlError
from hcdmg.presets.controls import MOST_BARS
from hcdmg.presets.values import means_auto

SETTINGS_STEP = object()  # settings that are given together are undone together
type Change = tuple[str, Any]  # a control, and its value


def bars_named(version: Version, text: str) -> list[Bars]:
    """From 9-16, 7 or a name: `chorus` is each chorus, and `chorus 2` the second."""
    if found := re.fullmatch(r"\s*(\d{1,9})\s*(?:(?:-|to|\.\.|\s)\s*(\d{1,9}))?\s*", text):
        first, last = int(found[1]), int(found[2] or found[1])
        if not 0 < first <= last <= MOST_BARS or (version.ending is not None and first > version.bars):
            raise ControlError(f"there are no bars {text.strip()}; the song has {version.bars}")
        return [(first - 1, last)]
    wanted, sections = text.strip().lower(), version.sections
    chosen = _passages([own for own in sections if wanted in (own.name.lower(), section_kind(own.name).lower())])
    if not chosen and (numbered := re.fullmatch(r"(.*?)\s*([1-9]\d{0,3})", wanted)):
        chosen = _passages([own for own in sections if section_kind(own.name) == numbered[1]])
        chosen = chosen[int(numbered[2]) - 1 : int(numbered[2])]
    if not chosen:
        names = ", ".join(dict.fromkeys(own.name for own in sections)) or "none yet"
        raise ControlError(f"there is no section {text[:40]!r}; give bars, as in 9-16, or one of the song's: {names}")
    return chosen


def _passages(sections: list[Section]) -> list[Bars]:
    """Sections that follow one another are one to a musician, as the halves of a long chorus are."""
    return runs(np.array([bar for section in sections for bar in range(section.first_bar, section.end)], int))


def split_at_section(changes: Sequence[Change]) -> tuple[list[Change], list[Change]]:
    """Those for the whole song, and the rest from the first `section` on."""
    whole_song = list(takewhile(lambda change: change[0] != "section", changes))
    return whole_song, list(changes[len(whole_song) :])


def apply_changes(song: Song, changes: Sequence[Change], settle: Callable[[], object] = lambda: None) -> None:
    """Those after a `section` are confined to it. `settle` arranges the song, for a change that keeps some of it."""
    groups: list[tuple[str, list[Change]]] = [("", [])]
    for name, value in changes:
        if name == "section":
            groups.append((value, []))
        else:
            groups[0 if name in ("intro", "form") else -1][1].append((name, value))
    for section, own in groups:
        if section and not song.now.sections:
            settle()
        selections: Sequence[Bars | None] = bars_named(song.now, section) if section else [None]
        for name, value in sorted(own, key=_turn):
            for bars in selections:
                _apply(song, name, value, bars, settle)


def _turn(change: Change) -> int:
    """Bars are counted after the intro, a lock holds against all else, and single bars go on top of a progression."""
    name, value = change
    if name == "chords":
        return 4 if _is_partial(value) else 3
    return 0 if name == "intro" else 1 if name.endswith("/lock") else 5 if name == "reroll" else 2


def _is_partial(chords: str) -> bool:
    return bool(re.match(r"\s*\d+\s*:", chords))


def _apply(song: Song, name: str, value: Any, bars: Bars | None, settle: Callable[[], object]) -> None:
    if name == "intro":
        song.set_intro(*CONTROLS[name].read([value]))
    elif name == "form":
        song.set_form(*CONTROLS[name].read([value]))
    elif name == "chords":
        if bars or _is_partial(value):
            settle()
        elif not means_auto(value) and typed_bars(value)[1] == song.now.chart.progression:
            return  # the same command again keeps the bars that were changed since
        song.set_chords(CONTROLS[name].read([value])[0], DEFAULT_TEMPO, bars or WHOLE_SONG)
    elif name == "reroll":
        settle()
        song.reroll(value or None, bars or WHOLE_SONG)
    elif name.endswith("/mute") and value and not bars:
        song.mute_for_now([name])  # or a song that was once recorded without its drums would never get them back
    else:
        song.change({name: value}, bars, step=SETTINGS_STEP)
