"""A command, and the surface that it came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hcdmg.engine.song.version import WHOLE_SONG, Bars
from hcdmg.presets.controls import Control


class Surface:
    """One way to steer the bridge. It has its own selection, and gets the answers to its own commands."""

    selection: Bars | None = WHOLE_SONG  # None spares the bars that have a value of their own

    def reply(self, sender: str, name: str, *values: Any) -> None:
        """`name` is one of `REPLIES`, or answers one of `FILE_CONTROLS`."""
        raise NotImplementedError

    def refuse(self, command: Command, cause: str) -> None:
        self.reply(command.sender, "error", f"{command.control.address}: {cause}")


@dataclass(frozen=True)
class Command:
    time: float
    control: Control
    values: tuple[Any, ...]
    surface: Surface
    sender: str = ""  # which of the surface's clients

    def reply(self, name: str, *values: Any) -> None:
        self.surface.reply(self.sender, name, *values)

    def refuse(self, cause: str) -> None:
        self.surface.refuse(self, cause)


type Action = Callable[[Command], None]
