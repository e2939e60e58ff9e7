"""The bridge's MIDI ports: opened when they can be, watched, and reopened when they return."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import mido

from hcdmg.bridge.midi.driver import WINDOWS, Driver
from hcdmg.bridge.midi.port_names import Wire, plain_names
from hcdmg.bridge.midi.routing import DEFAULT_CHANNELS, INPUT, OUTPUT, Choice, Routing
from hcdmg.engine.music.channels import ALL_NOTES_OFF
from hcdmg.presets import PARTS

if TYPE_CHECKING:
    from hcdmg.bridge.midi.client import Client

__all__ = ["DEFAULT_CHANNELS", "INPUT", "OUTPUT", "Ports", "Routing"]

WATCH_EVERY = 0.25  # seconds
SLEPT = 5.0
LAST_NOTE_OFF = 0.03  # it must leave before its port goes

type End = tuple[Wire, bool]  # a port, and whether it is our output


class Ports:
    def __init__(self, routing: Routing, on_message: Callable[[Any], None], report: Callable[[str], None]) -> None:
        self.routing, self._on_message, self._report = routing, on_message, report
        self.channels = [routing.channels[part] - 1 for part in PARTS]
        self.ardour_is_running = False
        self._driver: Driver | None = None
        self._choice = Choice(routing, WINDOWS)
        self._open: dict[End, Client] = {}
        self._sounding: set[tuple[End, int, int]] = set()  # with channel and pitch
        self._sending = threading.Lock()
        self._said: dict[str, str] = {}
        self._has_looked, self._done = threading.Event(), threading.Event()
        # macOS tells of new ports only the thread that made the first client, so the watcher makes them all.
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        self._has_looked.wait()

    @property
    def has_driver(self) -> bool:
        return self._driver is not None

    def name_of(self, role: str) -> str:
        """Of the port that is open for it, if one is."""
        end = self._end(role)
        return end[0].name if end and end in self._open else ""

    def _end(self, role: str) -> End | None:
        wire = self._choice.wires.get(role)
        return (wire, role != INPUT) if wire else None

    def _say(self, topic: str, message: str) -> None:
        if self._said.get(topic) != message:
            self._said[topic] = message
            self._report(f"MIDI: {message}")

    def _watch(self) -> None:
        has_slept = False
        while not self._done.is_set():
            try:
                self._look(has_slept)
            except Exception as error:  # the next look may succeed, and nothing else would reopen a port
                self._say("look", f"the ports could not be read ({error})")
            self._has_looked.set()
            looked = time.time()  # the only clock that runs on through a sleep on every system
            self._done.wait(WATCH_EVERY if self._driver else 4 * WATCH_EVERY)
            has_slept = time.time() - looked > SLEPT
        self._close_driver()

    def _look(self, has_slept: bool) -> None:
        if self._driver and not self._driver.alive():
            self._said.clear()
            self._say("driver", "the MIDI system stopped; the ports reopen when it is back")
            self._close_driver()
        if has_slept:  # a device's handle may be dead, but a port of our own would lose its connections
            self._close([end for end in self._open if not end[0].virtual])
        try:
            self._driver = self._driver or Driver(self.routing.jack)
        except OSError as error:
            if "driver" not in self._said:
                self._say("driver", str(error))
            return
        listed = [self._driver.names(output) for output in (False, True)]
        self.ardour_is_running = any("ardour" in name.lower() for name in listed[False])
        self._choice.update(*listed)
        ready = {role: end for role in self.routing.roles if (end := self._ready(role, listed[role != INPUT]))}
        self._close([end for end in self._open if end not in ready.values()])
        for role in reversed(ready):  # the input last, since its callback must wait while another port opens
            self._ensure_open(self._driver, role, ready[role])

    def _ready(self, role: str, listed: list[str]) -> End | None:
        names, end = plain_names(listed, WINDOWS), self._end(role)
        if not end:
            found = ", ".join(names) or "none"
            self._say(role, f"no {role} port matches (there are: {found}). Waiting: add one in loopMIDI")
        elif end[0].virtual or end[0].name in names:
            return end
        else:
            self._say(role, f"{end[0].name} has vanished; it is reopened when it returns")
        return None

    def _ensure_open(self, driver: Driver, role: str, end: End) -> None:
        try:
            if end not in self._open:
                self._open[end] = driver.open(end[0], self._on_message if role == INPUT else None)
            self._say(role, self.routing.advice(role, end[0]))
        except OSError as error:
            self._say(role, str(error))

    def send(self, part: int, kind: str, **values: int) -> None:
        message = mido.Message(kind, skip_checks=True, channel=self.channels[part], **values)
        with self._sending:
            end = self._end(self.routing.role_of(PARTS[part]))
            if not end or end not in self._open:
                return
            if "note" in values:
                note = end, self.channels[part], values["note"]
                (self._sounding.add if kind == "note_on" else self._sounding.discard)(note)
            try:
                self._open[end].send(message.bytes())
            except OSError as error:
                self._say("send", f"sending failed ({error})")

    def all_notes_off(self) -> None:
        for part in range(len(PARTS)):
            self.send(part, "control_change", control=ALL_NOTES_OFF, value=0)

    def _close(self, ends: list[End]) -> None:
        """The notes that sound there end first, since their Note Offs will go elsewhere or nowhere."""
        with self._sending:
            leaving = {end: self._open.pop(end) for end in ends}
            ending = {note for note in self._sounding if note[0] in leaving}
            self._sounding -= ending
        for end, channel, pitch in ending:
            with suppress(OSError):  # it may be unplugged
                leaving[end].send(mido.Message("note_off", channel=channel, note=pitch, velocity=0).bytes())
        time.sleep(LAST_NOTE_OFF * bool(leaving))
        for end in sorted(leaving, key=lambda end: end[1]):  # the input first, for the reason that it opens last
            leaving[end].close()

    def _close_driver(self) -> None:
        self._close(list(self._open))
        driver, self._driver = self._driver, None
        if driver:
            driver.close()

    def close(self) -> None:
        self._done.set()
        self._watcher.join()
