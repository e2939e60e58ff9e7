"""The terminal's keys, as commands."""

from collections.abc import Callable
from typing import Any

from hcdmg.bridge.control.commands import Command, Surface
from hcdmg.presets import CONTROLS

ACTIONS = {
    "r": "reroll",
    "u": "undo",
    "y": "redo",
    "c": "clear",
    "s": "save",
    "f": "fill",
    "e": "end",
    "t": "tap",
    "p": "panic",
}
HELP = " 1-9 style  " + "  ".join(f"{key} {name}" for key, name in ACTIONS.items()) + "  q quit"


class TerminalSurface(Surface):
    def __init__(
        self, dispatch: Callable[[Command], None], say: Callable[[str], None], on_quit: Callable[[], None]
    ) -> None:
        self._dispatch, self._say, self._on_quit = dispatch, say, on_quit

    def reply(self, sender: str, name: str, *values: Any) -> None:
        if name == "error":
            self._say(*values)

    def key(self, time: float, key: str) -> None:
        if key == "q":
            self._on_quit()
        elif key in ACTIONS:
            self._dispatch(Command(time, CONTROLS[ACTIONS[key]], (), self))
        elif key in list("123456789"):
            self._dispatch(Command(time, CONTROLS["style"], (str(int(key) - 1),), self))
