"""Steering by Control Change and Program Change on the control channel."""

from collections.abc import Callable
from typing import Any

from hcdmg.bridge.control.commands import Command, Surface
from hcdmg.presets import CONTROLS
from hcdmg.presets.values import Switch

BY_CC = {control.cc: control for control in CONTROLS.values() if control.cc}


class MidiControls(Surface):
    def __init__(self, dispatch: Callable[[Command], None], say: Callable[[str], None]) -> None:
        """MIDI has no way back for text, so errors go to `say`."""
        self._dispatch, self._say = dispatch, say

    def reply(self, sender: str, name: str, *values: Any) -> None:
        if name == "error":
            self._say(*values)

    def control_change(self, time: float, number: int, value: int) -> None:
        control = BY_CC.get(number)
        if control and control.values:
            meant = value >= 64 if isinstance(control.values[0], Switch) else value / 127
            self._dispatch(Command(time, control, (meant,), self))
        elif control and value >= 64:
            self._dispatch(Command(time, control, (), self))

    def program_change(self, time: float, program: int) -> None:
        self._dispatch(Command(time, CONTROLS["style"], (str(program),), self))
