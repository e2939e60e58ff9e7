"""The bridge's MIDI ports: opened when they can be, watched, and reopened when they return."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import mido

from hcdmg.bridge.midi import port_names
from hcdmg.bridge.midi.driver import WINDOWS, Driver
from hcdmg.bridge.midi.port_names import Wire
from hcdmg.engine.music.channels import ALL_NOTES_OFF
from hcdmg.presets import PARTS

INPUT, OUTPUT = "input", "output"
WATCH_EVERY = 0.25  # seconds
SLEPT = 5.0
DEFAULT_CHANNELS = {"drums": 10, "bass": 2, "chords": 3, "pad": 4}


@dataclass(frozen=True)
class Routing:
    port: str | None = None
    out_port: str | None = None
    part_ports: Mapping[str, str] = field(default_factory=dict)
    channels: Mapping[str, int] = field(default_factory=lambda: DEFAULT_CHANNELS)  # from 1
    jack: bool = False


class Ports:
    def __init__(self, routing: Routing, on_message: Callable[[Any], None], report: Callable[[str], None]) -> None:
        self.routing, self._on_message, self._report = routing, on_message, report
        self.channels = [routing.channels[part] - 1 for part in PARTS]
        self.ardour_is_running = False
        self._driver: Driver | None = None
        self._wires: dict[str, Wire] = {}  # by role: INPUT, OUTPUT or a part. A choice, once made, is kept.
        self._open: dict[str, Any] = {}
        self._sending = threading.Lock()
        self._said: dict[str, str] = {}
        self._done = threading.Event()
        self._look()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    @property
    def has_driver(self) -> bool:
        return self._driver is not None

    def name_of(self, role: str) -> str:
        """Of the port that is open for it, if one is."""
        return self._wires[role].name if role in self._open else ""

    def _say(self, topic: str, message: str) -> None:
        if self._said.get(topic, "") != message:
            self._said[topic] = message
            self._report(message)

    def _watch(self) -> None:
        looked = time.time()
        while not self._done.wait(WATCH_EVERY if self._driver else 4 * WATCH_EVERY):
            if self._driver and (time.time() - looked > SLEPT or not self._driver.alive()):
                self._said.clear()
                self._say("driver", "MIDI: the MIDI system stopped; the ports reopen when it is back")
                self._close_driver()
            self._look()
            looked = time.time()

    def _look(self) -> None:
        try:
            driver = self._driver = self._driver or Driver(self.routing.jack)
        except OSError as error:
            if "driver" not in self._said:
                self._say("driver", f"MIDI: {error}")
            return
        listed = {output: driver.names(output) for output in (False, True)}
        self.ardour_is_running = any("ardour" in name.lower() for name in listed[False])
        ready = []
        for role in (INPUT, OUTPUT, *self.routing.part_ports):
            names = listed[role != INPUT]
            if not (wire := self._wires.get(role) or self._choose(role, names)):
                found = ", ".join(port_names.plain_names(names, WINDOWS)) or "none"
                self._say(role, f"MIDI: no {role} port matches (there are: {found}). Waiting: add one in loopMIDI")
                continue
            self._wires[role] = wire
            if wire.virtual or wire.name in port_names.plain_names(names, WINDOWS):
                ready.append(role)
            elif role in self._open:
                self._say(role, f"MIDI: {wire.name} has vanished; it is reopened when it returns")
                with self._sending:
                    port = self._open.pop(role)
                driver.close_port(port)
        for role in reversed(ready):  # the input last, since its callback must wait while another port opens
            self._ensure_open(driver, role, self._wires[role])

    def _choose(self, role: str, names: list[str]) -> Wire | None:
        if role == INPUT:
            return port_names.choose_input(self.routing.port, names, WINDOWS)
        if named := self.routing.part_ports.get(role, self.routing.out_port):
            return port_names.choose_named(named, names, WINDOWS)
        return port_names.choose_output(self.routing.port, self._wires.get(INPUT), names, WINDOWS)

    def _ensure_open(self, driver: Driver, role: str, wire: Wire) -> None:
        if role in self._open:
            return
        if role != INPUT and any(self._wires[other] == wire for other in self._open if other != INPUT):
            return  # `_output` finds the port that is open already
        try:
            self._open[role] = driver.open(wire, self._on_message if role == INPUT else None)
        except OSError as error:
            self._say(role, f"MIDI: {error}")
            return
        self._said[role] = ""
        parts = [part for part in PARTS if part == role or (role == OUTPUT and part not in self.routing.part_ports)]
        channels = ", ".join(f"{part} {self.routing.channels[part]}" for part in parts)
        if role == INPUT:
            self._say(role, f'MIDI: send the melody track and MIDI clock to "{wire.name}"')
        else:
            self._say(role, f'MIDI: take the band from "{wire.name}", on channels: {channels}')

    def _output(self, part: int) -> Any:
        wire = self._wires.get(PARTS[part] if PARTS[part] in self.routing.part_ports else OUTPUT)
        return next(
            (port for role, port in list(self._open.items()) if role != INPUT and self._wires[role] == wire), None
        )

    def send(self, part: int, kind: str, **values: int) -> None:
        with self._sending:
            if port := self._output(part):
                try:
                    port.send(mido.Message(kind, skip_checks=True, channel=self.channels[part], **values))
                except Exception as error:  # each driver fails in its own way when a device is pulled out
                    self._say("send", f"MIDI: sending failed ({error})")

    def all_notes_off(self) -> None:
        for part in range(len(PARTS)):
            self.send(part, "control_change", control=ALL_NOTES_OFF, value=0)

    def _close_driver(self) -> None:
        with self._sending:
            driver, self._driver, self._open = self._driver, None, {}
        if driver:
            driver.close()

    def close(self) -> None:
        self._done.set()
        self._watcher.join()
        time.sleep(0.03)  # the last Note Offs must leave before their port goes
        self._close_driver()
