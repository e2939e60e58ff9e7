"""Carrying out each control of the table, from whichever surface it comes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hcdmg.bridge.clock.own import OwnClock
from hcdmg.bridge.control.commands import Action, Command
from hcdmg.bridge.control.editing import Editing
from hcdmg.bridge.control.styles import Change, StyleChanges
from hcdmg.bridge.planning.jobs import Answer, Failure, Suggest, Suggestions
from hcdmg.bridge.playing.session import Session
from hcdmg.engine.errors import cause_of
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import in_order, make_notes
from hcdmg.engine.music.outline import ENDING, FILL
from hcdmg.engine.music.piece import LONGEST_PIECE
from hcdmg.engine.song.stretch import stretch_around
from hcdmg.engine.song.version import WHOLE_SONG, Bars
from hcdmg.presets import PARTS, ControlError
from hcdmg.presets.controls import MOST_BARS
from hcdmg.presets.settings import STYLE_CONTROLS

ONE_MOVE = 1.0  # seconds; moves of one fader within them are undone together
MOST_SUGGESTING = 64
OSC_CHANNEL = 16  # melody notes that come as commands get a channel that MIDI does not have


class Dispatcher:
    def __init__(self, session: Session, others: Mapping[str, Action]) -> None:
        """`others` are the actions that need more than the session: files, speakers or Link."""
        self._session, self._song = session, session.song
        self.styles = StyleChanges(session.library, session.submit, self._change_style)
        self._move: tuple[object, float, object] = (None, -math.inf, None)  # which fader, when, and its step
        self._suggesting = 0
        self._editing = editing = Editing(session)
        transport = session.transport
        self.actions: dict[str, Action] = {
            **dict.fromkeys((*STYLE_CONTROLS, "like"), self.styles.ask),
            **dict.fromkeys(("reroll", *(f"{part}/reroll" for part in PARTS)), self._reroll),
            **{f"{part}/keep": self._keep for part in PARTS},
            **{f"{part}/solo": self._solo for part in PARTS},
            "chords": self._set_chords,
            "suggest": self._suggest,
            "form": lambda command: self._song.set_form("".join(command.values)),
            "mark": lambda command: self._song.mark(command.values[0] - 1, "".join(command.values[1:])),
            "move": lambda command: self._song.move_section(*(bar - 1 for bar in command.values)),
            "intro": lambda command: editing.set_intro(*command.values),
            "undo": lambda _: editing.undo(),
            "redo": lambda _: editing.redo(),
            "section": self._select,
            "fill": lambda _: session.conductor.perform(FILL),
            "end": lambda _: session.conductor.perform(ENDING),
            "play": lambda command: session.play(command.time),
            "stop": lambda command: transport.halt(command.time),
            "locate": self._locate,
            "loop": self._loop,
            "tempo": self._set_tempo,
            "tap": self._set_tempo,
            "sync": lambda command: transport.sync(command.time, *command.values),
            "metre": lambda command: editing.set_metre(Metre.parse(*command.values)),
            "clear": lambda _: editing.clear(),
            "panic": lambda _: session.panic(),
            "note": lambda command: session.note(command.time, OSC_CHANNEL, *command.values),
            "melody": self._hear_clip,
            "ping": lambda command: command.reply("pong"),
            **others,
        }

    def dispatch(self, command: Command) -> None:
        """Whatever goes wrong is told to the surface that asked."""
        try:
            self.actions.get(command.control.name, self._set)(command)
        except Exception as error:
            command.refuse(cause_of(error))

    def _set(self, command: Command) -> None:
        self._change(command, command.values[0], command.surface.selection)

    def _change_style(self, change: Change) -> None:
        try:
            self._change(change.command, change.value, change.bars)
        except ControlError as error:
            change.command.refuse(str(error))

    def _change(self, command: Command, value: Any, bars: Bars | None) -> None:
        fader, (last_fader, when, step) = (command.control.name, bars), self._move
        if not (command.control.glides and fader == last_fader and command.time - when < ONE_MOVE):
            step = object()
        self._move = fader, command.time, step
        self._song.change({command.control.name: value}, bars, step)
        self._session.levels_changed()

    def _reroll(self, command: Command) -> None:
        self._song.reroll(command.control.part, command.surface.selection or WHOLE_SONG)

    def _keep(self, command: Command) -> None:
        (channel,) = command.values
        self._session.keep(str(command.control.part), channel - 1 if channel else None)

    def _solo(self, command: Command) -> None:
        player, part = self._session.player, {PARTS.index(str(command.control.part))}
        player.soloed = player.soloed | part if command.values[0] else player.soloed - part

    def _set_tempo(self, command: Command) -> None:
        """Given or tapped."""
        transport = self._session.transport
        (transport.own.set_tempo if command.values else self._session.tap)(command.time, *command.values)
        if transport.own.given_tempo and not transport.has_master:
            self._song.note_tempo(transport.own.given_tempo)

    def _locate(self, command: Command) -> None:
        self._own_clock().locate(command.time, self._song.now.grid.bar_start(command.values[0] - 1))

    def _loop(self, command: Command) -> None:
        bars, start_of = _bars_of(command), self._song.now.grid.bar_start
        self._own_clock().set_loop(command.time, bars and (start_of(bars[0]), start_of(bars[1])))

    def _own_clock(self) -> OwnClock:
        transport = self._session.transport
        if transport.source and not transport.own.leads:
            raise ControlError(f"that needs the bridge's own clock, and the band is following {transport.source.name}")
        return transport.own

    def _set_chords(self, command: Command) -> None:
        self._song.set_chords("".join(command.values), self._session.tempo, command.surface.selection or WHOLE_SONG)

    def _suggest(self, command: Command) -> None:
        (bar,) = command.values
        if self._suggesting >= MOST_SUGGESTING:
            raise ControlError("too many are waiting; this one was dropped")

        def answered(answer: Answer) -> None:
            self._suggesting -= 1
            if isinstance(answer, Suggestions):
                command.reply("suggestions", bar, *answer.names)
            elif isinstance(answer, Failure):
                command.refuse(answer.cause)

        self._session.submit(Suggest(stretch_around(self._song.now, bar - 1), bar - 1), answered)
        self._suggesting += 1

    def _select(self, command: Command) -> None:
        command.surface.selection = _bars_of(command) or WHOLE_SONG

    def _hear_clip(self, command: Command) -> None:
        pitch, start, length, velocity = np.reshape(command.values, (-1, 4)).T
        if (start + length).max() > min(self._song.now.grid.bar_start(MOST_BARS), LONGEST_PIECE):
            raise ControlError(f"a song has at most {MOST_BARS:,} bars and {LONGEST_PIECE:,} quarter notes")
        notes = in_order(make_notes(start, np.maximum(length, 0.02), pitch, np.maximum(velocity, 1)))
        self._editing.hear_clip(notes)


def _bars_of(command: Command) -> Bars | None:
    """From FROM and TO, which count from 1."""
    first, last = (command.values or (0,))[0], (command.values or (0,))[-1]
    if last < first:
        raise ControlError(f"{command.control.name} takes its first bar and then its last")
    return (max(first - 1, 0), last) if last else None
