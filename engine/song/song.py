"""The song. Only its own methods change it, and each change is one step of its history."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hcdmg.engine.music.chart import Chart, typed_bars
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import EARLY, Array, ends, without_overlaps
from hcdmg.engine.music.symbols import OPEN
from hcdmg.engine.music.typedform import typed_form
from hcdmg.engine.song import edits
from hcdmg.engine.song.hearing import SAME_END, with_notes
from hcdmg.engine.song.history import History
from hcdmg.engine.song.intro import with_intro
from hcdmg.engine.song.stretch import Plan
from hcdmg.engine.song.version import MELODY, WHOLE_SONG, Bars, Version, blank_sheet
from hcdmg.presets import ControlError, Settings
from hcdmg.presets.settings import STYLE_CONTROLS
from hcdmg.presets.values import means_auto


class Song:
    """Changes that follow one another with the same `step`, such as the moves of one fader, are undone together."""

    def __init__(self, history: History | None = None) -> None:
        self._history = history or History(Version())
        self._revision = 0
        self._step: object = None
        self._set_aside: dict[str, History] = {}
        self._muted: frozenset[str] = frozenset()

    def copy(self, with_history: bool = True) -> Song:
        """As it is now, for another thread or process. The versions are shared, so it costs nothing."""
        song = Song(self._history if with_history else History(self.now))
        song._muted = self._muted
        return song

    @property
    def now(self) -> Version:
        return self._history.now

    @property
    def history(self) -> History:
        return self._history

    @property
    def revision(self) -> int:
        """It rises with every change, also of the band alone."""
        return self._revision

    def settings_at(self, bar: int) -> Settings:
        """As they are played."""
        settings = self.now.settings_at(bar)
        for control in self._muted:
            settings = settings.set(control, True)
        return settings

    # History

    def undo(self) -> None:
        self._become(self._history.undone(), None)

    def redo(self) -> None:
        self._become(self._history.redone(), None)

    def is_last_step(self, step: object) -> bool:
        return step is not None and step is self._step

    def take_set_aside(self) -> list[History]:
        """Each tune that `clear`, undo or redo has left since the last call, as it was left."""
        left, self._set_aside = list(self._set_aside.values()), {}
        return left

    def _change_to(self, version: Version, step: object = None) -> None:
        if version is self.now:
            return
        if version.bars and not version.tune:
            version = replace(version, tune=uuid.uuid4().hex)
        history = self._history
        self._become(replace(history, now=version) if self.is_last_step(step) else history.then(version), step)

    def _become(self, history: History, step: object) -> None:
        if self.now.tune not in ("", history.now.tune):
            self._set_aside[self.now.tune] = self._history
        self._set_aside.pop(history.now.tune, None)
        self._history, self._step = history, step
        self._revision += 1

    # Notes

    def hear(
        self,
        lane: str,
        notes: Array,
        reach: tuple[float, float],
        tempo: float,
        step: object = None,
        same_end: float = SAME_END,
    ) -> Array:
        """Let these notes replace the lane's within `reach`. Returns the bars that are new or changed."""
        version, changed = with_notes(self.now, lane, notes, *reach, same_end)
        if not len(changed):
            return changed
        if len(version.sheet.tempos) <= 1:  # a file's tempo map is kept
            version = replace(version, sheet=replace(version.sheet, tempos=[(0.0, round(tempo, 1))]))
        is_another_song = lane == MELODY and len(changed) == version.any_in_bar(version.beats["heard"]).sum()
        if is_another_song or not version.identity:
            version = edits.outdated(edits.identified(version, tempo), WHOLE_SONG)
        if is_another_song or (step is None and version.bars > self.now.bars):  # a pass says when its run is whole
            version = replace(version, sections=())
        self._change_to(version, step)
        return changed

    def hear_clip(self, notes: Array, tempo: float) -> None:
        """Replace the melody in the bars that the clip covers."""
        grid = self.now.grid
        first = grid.bar_at(notes["start"].min() + EARLY)
        last = grid.bar_at(max(ends(notes).max() - 2 * EARLY, notes["start"].max() + EARLY))
        self.hear(MELODY, without_overlaps(notes), (grid.bar_start(first), grid.bar_start(last + 1)), tempo)

    def load(self, version: Version) -> None:
        """Take another song's place. What was here stays in the history."""
        self._change_to(replace(version, tune=self.now.tune))

    def begin(self, version: Version) -> None:
        """A new tune, as after `clear`, in one step."""
        self._change_to(replace(version, tune=""))

    def resume(self, history: History) -> None:
        """Go on with another song. This one is set aside, and undo no longer reaches it."""
        self._become(history, None)

    def clear(self) -> None:
        """Forget the notes. The settings, the metre and the tempo stay."""
        if (now := self.now).bars:
            sheet = replace(blank_sheet(now.sheet.metres[-1][1]), tempos=now.sheet.tempos[:1])
            self._change_to(Version(sheet, settings=now.settings))

    # The grid and the end

    def set_metre(self, metre: Metre) -> None:
        if self.now.sheet.metres != [(0.0, metre)]:
            self._change_to(edits.in_metre(self.now, metre))

    def set_tempo(self, tempo: float) -> None:
        """The band keeps its notes."""
        if (now := self.now).sheet.tempos != [(0.0, tempo)]:
            self._change_to(replace(now, sheet=replace(now.sheet, tempos=[(0.0, tempo)])))

    def note_tempo(self, tempo: float) -> None:
        """The tempo that it is played at is saved with it, but is no step. A tempo map stays."""
        if (now := self.now).bars and len(now.sheet.tempos) == 1 and now.sheet.tempos[0][1] != tempo:
            version = replace(now, sheet=replace(now.sheet, tempos=[(0.0, tempo)]))
            self._become(replace(self._history, now=version), self._step)

    def set_loop(self, loop: bool) -> None:
        """A loop has no ending. Otherwise the band ends in a bar after the last, unless it has an ending already."""
        if loop:
            self._change_to(edits.without_ending(self.now))
        elif self.now.ending is None and self.now.bars:
            self._change_to(edits.with_ending(self.now, self.now.bars))

    def set_intro(self, bars: int) -> None:
        self._change_to(with_intro(self.now, bars))

    # Chords and form

    def set_chords(self, text: str, tempo: float, bars: Bars = WHOLE_SONG) -> None:
        """As `--chords` takes them, within these bars. With no text, or `auto`, the model chooses again."""
        now, is_open = self.now, means_auto(text)
        first, typed = (None, ((OPEN,),)) if is_open else typed_bars(text)
        if first is not None:
            if now.ending is not None and first >= now.bars:
                raise ControlError(f"there is no bar {first + 1}; the song has {now.bars}")
            chart = now.chart.with_bars(range(first, first + len(typed)), typed)
        elif bars != WHOLE_SONG:
            chart = now.chart.with_bars(range(*bars), typed)
        else:
            chart = Chart() if is_open else Chart(typed, now.entry)
        version = edits.with_chart(now, chart.spelled_as_in(text))
        if chart.progression and not len(now.melody) and now.ending is None:
            version = edits.as_backing(version, len(chart.progression), tempo)
        self._change_to(version)

    def set_form(self, text: str) -> None:
        """As `--form` takes it. With no text, or `auto`, the model reads the form again."""
        now, named = self.now, typed_form(text)
        if now.ending is not None and named and named[-1][0] >= now.bars:
            raise ControlError(f"there is no bar {named[-1][0] + 1}; the song has {now.bars}")
        self._change_to(edits.with_form(now, named))

    def mark(self, bar: int, name: str) -> None:
        """A section begins in this bar. With no name, the one that did is joined to the one before."""
        form = dict(self.now.form)
        if bar >= self.now.bars:
            raise ControlError(f"there is no bar {bar + 1}; the song has {self.now.bars}")
        if name:
            form[bar] = name
        elif bar not in list(form)[1:]:
            raise ControlError(f"no section follows another in bar {bar + 1}")
        else:
            del form[bar]
        self._change_to(edits.with_form(self.now, tuple(sorted(form.items()))))

    def move_section(self, bar: int, to: int) -> None:
        """Its first bar moves between those of its neighbours."""
        form = dict(self.now.form)
        if bar not in form:
            raise ControlError(f"no section begins in bar {bar + 1}")
        earliest = max((own + 1 for own in form if own < bar), default=0)
        latest = min((own for own in form if own > bar), default=self.now.bars) - 1
        if not earliest <= to <= latest:
            raise ControlError(f"that section can begin in bars {earliest + 1} to {latest + 1}")
        if to != bar:
            form[to] = form.pop(bar)
            self._change_to(edits.with_form(self.now, tuple(sorted(form.items()))))

    def release(self, part: str) -> None:
        """The band plays this part again, in place of the user's own."""
        self._change_to(edits.without_kept(self.now, part))

    # Settings

    def change(self, values: Mapping[str, Any], bars: Bars | None = WHOLE_SONG, step: object = None) -> None:
        """Set controls, by name, in these bars. With None, in all those that have no value of their own for it."""
        version = self.now
        for name, value in values.items():
            usual = None if bars else version.settings[-1][1]
            version = edits.with_settings(version, name, partial(_set, name, value, usual), bars or WHOLE_SONG)
        self._change_to(version, step)
        if self._muted & values.keys():
            self._muted -= values.keys()
            self._revision += 1

    def mute_for_now(self, controls: Sequence[str]) -> None:
        """Turn on these mute controls until they are next set. That is neither saved nor a step."""
        self._muted |= set(controls)
        self._revision += 1

    def reroll(self, part: str | None = None, bars: Bars = WHOLE_SONG) -> None:
        """All these bars get one number that none of them has, so that they change together."""
        name = f"{part}/rerolls" if part else "seed"
        latest = max((settings.get(name) for _, _, settings in self.now.spans(*bars)), default=0)
        self.change({name: (latest + 1) % 2**31}, bars)

    # The band

    def rearrange(self, bars: Bars, columns: Sequence[int], step: object, identify: bool = False) -> None:
        """With `identify`, the melody picks its band anew."""
        version = self.now
        if identify and version.identity:
            version = edits.identified(version, version.identity.tempo)
        if edits.DRUMS in columns:  # these bars are new, and may give the song another form
            version = replace(version, sections=())
        self._change_to(edits.outdated(version, bars, columns), step)

    def adopt(self, plan: Plan, asked: Version) -> None:
        """Take what was arranged for the version `asked`. That completes a step, and is none of its own."""
        now = self.now
        if asked.tune == now.tune and asked.sheet.metres == now.sheet.metres:
            self._become(replace(self._history, now=edits.with_plan(now, plan, asked is now)), self._step)


def _set(name: str, value: Any, usual: Settings | None, settings: Settings) -> Settings:
    """Unless the settings differ from `usual` in this control."""
    compared = STYLE_CONTROLS if name in STYLE_CONTROLS else (name,)
    overridden = usual is not None and any(settings.get(each) != usual.get(each) for each in compared)
    return settings if overridden else settings.set(name, value)
