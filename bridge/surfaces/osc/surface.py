"""The OSC conversation: requests become commands, and answers and changes go back."""

from collections.abc import Callable
from typing import Any

from hcdmg.bridge.control.commands import Command, Surface
from hcdmg.bridge.control.readings import shown_settings
from hcdmg.bridge.control.snapshot import Snapshot
from hcdmg.bridge.surfaces.osc.port import OscPort, Request
from hcdmg.engine.cli import printable
from hcdmg.engine.song.text import form_text
from hcdmg.presets import PARTS, ControlError, Library
from hcdmg.presets.values import LONGEST_CHART


class OscSurface(Surface):
    def __init__(self, port: OscPort, dispatch: Callable[[Command], None], library: Library) -> None:
        self.port, self._dispatch, self._library = port, dispatch, library
        self._last_sender: str | None = None
        self._published: dict[str, tuple[Any, ...]] = {}

    def handle(self, request: Request) -> None:
        self._last_sender = request.sender
        command = Command(request.time, request.control, request.values, self, request.sender)
        if request.control.name == "subscribe":
            self._subscribe(command)
        else:
            self._dispatch(command)

    def _subscribe(self, command: Command) -> None:
        try:
            address = self.port.subscribe(command.sender, *command.values)
        except ControlError as error:
            command.refuse(str(error))
            return
        for name, values in self._published.items():
            self.port.send([address], name, *values)

    def reply(self, sender: str, name: str, *values: Any) -> None:
        if name == "error":
            self.port.refuse(sender, *values)
        else:
            self.port.send([self.port.address_of(sender)], name, *values)

    def report(self, message: str) -> None:
        """What no one command has caused goes to whoever spoke last."""
        if self._last_sender:
            self.port.refuse(self._last_sender, message)

    def note(self, part: int, pitch: int, velocity: int) -> None:
        self.port.send(self.port.subscribers, f"{PARTS[part]}/note", pitch, velocity)

    def show(self, snapshot: Snapshot) -> None:
        """Send subscribers whatever has changed."""
        for name, values in self._readings(snapshot).items():
            if self._published.get(name) != values:
                self._published[name] = values
                self.port.send(self.port.subscribers, name, *values)

    def _readings(self, snapshot: Snapshot) -> dict[str, tuple[Any, ...]]:
        values = shown_settings(snapshot.settings_in(self.selection), self._library)
        values |= {f"{part}/solo": part in snapshot.soloed for part in PARTS}
        values |= {
            "sections": form_text(snapshot.song.now)[:LONGEST_CHART] or "-",
            "metre": snapshot.metre,
            "status": snapshot.state,
            "chord": snapshot.chord or "-",
            "position": (snapshot.bar + 1, snapshot.beat + 1),
            "tempo": snapshot.tempo and float(snapshot.tempo),
        }
        return {name: _arguments(value) for name, value in values.items() if value is not None}


def _arguments(value: Any) -> tuple[Any, ...]:
    values = value if isinstance(value, tuple) else (value,)
    return tuple(
        int(each) if isinstance(each, bool) else printable(each) if isinstance(each, str) else each for each in values
    )
