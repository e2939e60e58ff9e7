"""The terminal's keys and its text field, as commands."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hcdmg.bridge.control.commands import Command, Surface
from hcdmg.presets import CONTROLS, PARTS, ControlError, Settings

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
FOR_PART = {"m": "mute", "l": "lock", "n": "reroll"}
FIELDS = {"/": "prompt", "=": "chords"}
ENERGY_STEPS = {"+": 0.1, "-": -0.1}
ENTER, ESCAPE, ERASE = "\r\n", "\x1b", "\x7f\b"
HELP = (
    " space play  o panel  1-9 style  / prompt  = chords  + - energy\n tab part: m mute  l lock  n new notes\n "
    + "  ".join(f"{key} {name}" for key, name in ACTIONS.items())
    + "  q quit"
)


@dataclass(frozen=True)
class Cursor:
    part: str = PARTS[0]
    field: str = ""  # the control whose text is being typed
    text: str = ""


class TerminalSurface(Surface):
    def __init__(
        self,
        dispatch: Callable[[Command], None],
        say: Callable[[str], None],
        own_keys: Mapping[str, Callable[[], None]],
    ) -> None:
        """`own_keys` are those that are no command, such as the one that quits."""
        self._dispatch, self._say, self._own_keys = dispatch, say, own_keys
        self.cursor = Cursor()

    def reply(self, sender: str, name: str, *values: Any) -> None:
        if name == "error":
            self._say(*values)

    def keys(self, time: float, keys: str, settings: Settings) -> None:
        """What was typed at once. An arrow key and a paste come as several letters, which are no commands."""
        if keys.startswith(ESCAPE) and len(keys) > 1:
            return
        if self.cursor.field:
            self._type(time, keys)
        elif keys in FIELDS:
            self.cursor = replace(self.cursor, field=FIELDS[keys], text="")
        elif keys == "\t":
            self.cursor = Cursor(PARTS[(PARTS.index(self.cursor.part) + 1) % len(PARTS)])
        elif keys in self._own_keys:
            self._own_keys[keys]()
        elif keys in ACTIONS:
            self.send(time, ACTIONS[keys])
        elif keys in FOR_PART:
            name = f"{self.cursor.part}/{FOR_PART[keys]}"
            self.send(time, name, *([not settings.get(name)] if CONTROLS[name].values else []))
        elif keys in ENERGY_STEPS:
            energy = 0.5 if settings.energy is None else settings.energy
            self.send(time, "energy", min(max(energy + ENERGY_STEPS[keys], 0), 1))
        elif keys in list("123456789"):
            self.send(time, "style", int(keys) - 1)

    def _type(self, time: float, keys: str) -> None:
        for key in keys:
            part, field, text = self.cursor.part, self.cursor.field, self.cursor.text
            if key in ENTER or key == ESCAPE:
                self.cursor = Cursor(part)
                if key != ESCAPE:
                    self.send(time, field, text)
                return
            self.cursor = Cursor(part, field, text[:-1] if key in ERASE else text + key * key.isprintable())

    def send(self, time: float, name: str, *values: Any) -> None:
        try:
            self._dispatch(Command(time, CONTROLS[name], CONTROLS[name].read(values), self))
        except ControlError as error:
            self._say(str(error))
