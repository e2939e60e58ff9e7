"""Changes of style. The planner reads a prompt or a file first, so that one that cannot be used changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from hcdmg.bridge.control.commands import Command
from hcdmg.bridge.planning.jobs import Answer, Failure, Notice, ReadStyle, Submit
from hcdmg.engine.song.edits import MOST_SPANS
from hcdmg.engine.song.version import Bars
from hcdmg.presets import ControlError, Library, Settings


@dataclass(frozen=True, eq=False)
class Change:
    command: Command
    value: Any
    bars: Bars | None

    @property
    def settings(self) -> Settings:
        return Settings().set(self.command.control.name, self.value)

    @property
    def target(self) -> tuple[bool, Bars | None]:
        """A later change with the same target takes this one's place."""
        return self.command.control.name == "like", self.bars


class StyleChanges:
    def __init__(self, library: Library, submit: Submit, apply: Callable[[Change], None]) -> None:
        self._library, self._submit, self._apply = library, submit, apply
        self._waiting: dict[object, Change] = {}
        self._busy = False

    @property
    def are_waiting(self) -> bool:
        return bool(self._waiting)

    def ask(self, command: Command) -> None:
        change = Change(command, self._value(command), command.surface.selection)
        self._waiting.pop(change.target, None)
        if not change.settings.like and not self._library.needs_encoder(change.settings):
            self._apply(change)
        elif len(self._waiting) >= MOST_SPANS:
            raise ControlError("too many styles are waiting to be read")
        else:
            self._waiting[change.target] = change
            self._read_next()

    def _value(self, command: Command) -> Any:
        values = command.values
        if command.control.name == "style":
            return self._library.name_of(values[0])
        if command.control.name == "blend":
            return self._library.name_of(values[0]), self._library.name_of(values[1]), values[2]
        return values[0] if values else ""

    def _read_next(self) -> None:
        if self._waiting and not self._busy:
            change, self._busy = next(iter(self._waiting.values())), True
            self._submit(ReadStyle(change.settings), partial(self._answered, change))

    def _answered(self, change: Change, answer: Answer) -> None:
        self._busy, is_wanted = False, self._waiting.get(change.target) is change
        if is_wanted:
            del self._waiting[change.target]
        self._read_next()
        if isinstance(answer, Failure):
            change.command.refuse(answer.cause)
        elif is_wanted:
            if isinstance(answer, Notice):
                change.command.reply("error", answer.text)
            self._apply(change)
