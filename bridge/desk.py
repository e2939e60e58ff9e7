"""The desk: it carries out each control of the table, whether it came by OSC, MIDI or a key."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hcdmg.bridge.jobs import Answer, Embed, Failure, Notice
from hcdmg.bridge.session import Session
from hcdmg.bridge.song import Song
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import in_order, make_notes
from hcdmg.engine.music.outline import ENDING, FILL
from hcdmg.engine.music.piece import DEFAULT_TEMPO
from hcdmg.presets import CONTROLS, ControlError, Settings
from hcdmg.presets.controls import MOST_BARS, Control
from hcdmg.presets.values import Switch

UNDO_DEPTH, UNDO_BEATS = 32, 80_000  # a very long song has fewer steps
ONE_GESTURE = 1.0  # seconds; moves of one fader within them are undone together
OSC_CHANNEL = 16  # melody notes from OSC get a channel that MIDI does not have
BY_CC = {control.cc: control for control in CONTROLS.values() if control.cc}
WHOLE_SONG = (0, MOST_BARS)


@dataclass(frozen=True)
class Earlier:
    song: Song
    with_melody: bool  # the change was to the melody itself


class Desk:
    def __init__(self, session: Session, report: Callable[[str], None]) -> None:
        self.session, self.report = session, report
        self.focus = WHOLE_SONG
        self.fetching: tuple[str, Any, tuple[int, int]] | None = None  # a style that waits for the text encoder
        self._embedding = False
        self._liking = ""
        self._history: deque[Earlier] = deque(maxlen=UNDO_DEPTH)
        self._last_change = ("", -np.inf)
        self._time = 0.0

    @property
    def settings(self) -> Settings:
        """Those that the controls show: of the chosen section, else of where the song is."""
        song = self.session.song
        return song.settings_at(song.bar_at(self.session.place) if self.focus == WHOLE_SONG else self.focus[0])

    def apply(self, time: float, control: Control, values: tuple[Any, ...] = ()) -> None:
        self._time = time
        if control.name in ("style", "prompt", "blend"):
            self._choose_style(control.name, values)
        elif control.name == "like":
            self._like(*values)
        elif control.changes:
            self._change(control.name, values[0])
        elif control.part:
            rerolls = f"{control.part}/rerolls"
            self._change(rerolls, self.settings.get(rerolls) + 1)
        else:
            getattr(self, f"_{control.name}")(*values)

    def control_change(self, time: float, number: int, value: int) -> None:
        if control := BY_CC.get(number):
            if control.values:
                self.apply(time, control, (value >= 64 if isinstance(control.values[0], Switch) else value / 127,))
            elif value >= 64:
                self.apply(time, control)

    # Settings

    def _remember(self, name: str, with_melody: bool = False) -> None:
        last, when = self._last_change
        gliding = name in CONTROLS and CONTROLS[name].glides and name == last and self._time - when < ONE_GESTURE
        if not gliding:
            self._history.append(Earlier(self.session.song.copy(), with_melody))
            while len(self._history) > 1 and sum(len(earlier.song.band) for earlier in self._history) > UNDO_BEATS:
                self._history.popleft()
        self._last_change = (name, self._time)

    def _change(self, name: str, value: Any, focus: tuple[int, int] | None = None) -> None:
        song, bars = self.session.song, focus or self.focus
        if any(settings.set(name, value) != settings for _, _, settings in song.spans(*bars)):
            self._remember(name)
            song.change(name, value, *bars)
            self.session.song_changed()

    def _choose_style(self, name: str, values: tuple[Any, ...]) -> None:
        library = self.session.library
        value: Any = values[0] if values else ""
        if name != "prompt":
            names = [library.name_of(style) for style in values[:2]]
            value = names[0] if name == "style" else (*names, values[2])
        self.fetching = None
        if library.needs_encoder(self.settings.set(name, value)):
            self.fetching = (name, value, self.focus)
            self._embed()
        else:
            self._change(name, value)

    def _embed(self) -> None:
        if self._embedding or not (asked := self.fetching):
            return

        def answered(answer: Answer) -> None:
            self._embedding = False
            if self.fetching is not asked:
                self._embed()
                return
            self.fetching = None
            if isinstance(answer, Failure):
                self.report(answer.cause)
                return
            if isinstance(answer, Notice):
                self.report(answer.text)
            self._change(*asked)

        self._embedding = True
        self.session.submit(Embed(self.settings.set(*asked[:2])), answered)

    def _like(self, path: str = "") -> None:
        """The planner reads the file first, so that one that cannot be used changes nothing."""
        self._liking, focus = path, self.focus

        def answered(answer: Answer) -> None:
            if isinstance(answer, Failure):
                self.report(answer.cause)
            elif self._liking == path:
                self._change("like", path, focus)

        self.session.submit(Embed(Settings(like=path)), answered)

    # Actions, by their names in the table

    def _reroll(self) -> None:
        self._change("seed", (self.settings.seed + 1) % 2**31)

    def _undo(self) -> None:
        if not self._history:
            raise ControlError("there is nothing to undo")
        earlier, song, self._last_change = self._history.pop(), self.session.song, ("", -np.inf)
        if earlier.with_melody or np.array_equal(earlier.song.melody, song.melody):
            self.session.replace_song(earlier.song)
            return
        # More has been heard since, and is kept.
        changed = [bar for bar in range(song.bars) if song.settings_at(bar) != earlier.song.settings_at(bar)]
        song.sections = earlier.song.sections
        if changed:
            song.mark(changed[0], changed[-1] + 1)
        self.session.song_changed()

    def _section(self, first: int = 0, last: int | None = None) -> None:
        last = first if last is None else last
        if last < first:
            raise ControlError("section takes its first bar and then its last")
        self.focus = (max(first - 1, 0), last) if last else WHOLE_SONG

    def _fill(self) -> None:
        self.session.conductor.perform(FILL)

    def _end(self) -> None:
        self.session.conductor.perform(ENDING)

    def _play(self) -> None:
        self.session.play(self._time)

    def _stop(self) -> None:
        self.session.transport.halt(self._time)

    def _tempo(self, tempo: float) -> None:
        self.session.transport.set_tempo(self._time, tempo)

    def _tap(self) -> None:
        self.session.transport.tap(self._time)

    def _sync(self, beat: float, tempo: float) -> None:
        self.session.transport.sync(self._time, beat, tempo)

    def _metre(self, text: str) -> None:
        if (metre := Metre.parse(text)) != self.session.song.metre:
            self._remember("metre", with_melody=True)
            self.session.replace_song(self.session.song.in_metre(metre))

    def _clear(self) -> None:
        song = self.session.song
        if song.bars:
            self._remember("clear", with_melody=True)
            self.session.replace_song(replace(Song(), metre=song.metre, sections=song.sections, tempo=song.tempo))

    def _panic(self) -> None:
        self.session.panic()

    def _note(self, pitch: int, velocity: int) -> None:
        self.session.note(self._time, OSC_CHANNEL, pitch, velocity)

    def _melody(self, *values: float) -> None:
        pitch, start, length, velocity = np.reshape(values, (-1, 4)).T
        if (start + length).max() > MOST_BARS * self.session.song.metre.quarters:
            raise ControlError(f"a song has at most {MOST_BARS:,} bars")
        self._remember("melody", with_melody=True)
        notes = in_order(make_notes(start, np.maximum(length, 0.02), pitch, np.maximum(velocity, 1)))
        self.session.listener.take_clip(notes, self.session.transport.tempo or self.session.song.tempo or DEFAULT_TEMPO)
