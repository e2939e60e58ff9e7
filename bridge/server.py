"""The running bridge. Other threads post what arrives; this one alone touches the session."""

import gc
import queue
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from hcdmg.bridge.archive import Archive
from hcdmg.bridge.desk import Desk
from hcdmg.bridge.echo import EchoFilter
from hcdmg.bridge.keyboard import ACTIONS, single_keys
from hcdmg.bridge.osc import OscPort
from hcdmg.bridge.planner_process import PlannerProcess
from hcdmg.bridge.ports import Ports, Routing
from hcdmg.bridge.remote import Remote
from hcdmg.bridge.saving import Saving
from hcdmg.bridge.session import Session, Setup
from hcdmg.bridge.song import Song
from hcdmg.bridge.status import status_of
from hcdmg.bridge.view import View
from hcdmg.engine.errors import UserError
from hcdmg.presets import CONTROLS, ControlError, Library
from hcdmg.presets.controls import CONTROL_CHANNEL

MOST_WAITING = 4096
SLACK = 0.003  # seconds; chores wait while a note is due sooner than this
MOST_DEFERRED = 0.05
STATUS_EVERY = 0.1


@dataclass(frozen=True)
class Site:
    """Where the bridge finds its model, listens and saves."""

    takes: Path
    song: Path | None = None
    model: Path | None = None
    device: str = "auto"
    osc: tuple[str, int, int] | None = None  # host, port, reply port
    program_changes: bool = False


class Bridge:
    def __init__(
        self, stack: ExitStack, song: Song, setup: Setup, routing: Routing, site: Site, library: Library
    ) -> None:
        """`stack` closes everything, the ports after the last Note Off and the archive after the last take."""
        self._posted: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.site, self.running = site, True
        self.remote: Remote | None = None
        self._next_status = self._chores_at = 0.0
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: self.post(self.quit))
        self.view = View()
        stack.callback(self.view.close)
        self.archive = Archive(site.takes, site.song, self.view.say)
        stack.callback(self.archive.close)
        self.planner = PlannerProcess(site.model, site.device, self.post, self.view.say)
        stack.callback(self.planner.close)
        self.session = Session(song, setup, library, self.planner.submit, self, self.archive)
        self.desk = Desk(self.session, self.report)
        self._saving = Saving(self.session, self.archive)
        self._echo = EchoFilter(self.report, self.session.listener.hands.retract)
        self.ports = Ports(routing, self.receive_midi, self.view.say)
        stack.callback(self.ports.close)
        if site.osc:
            self._open_osc(stack, *site.osc)
        stack.callback(self._finish)
        if self.view.is_live and sys.stdin.isatty():
            stack.enter_context(single_keys(lambda key: self.post(partial(self._key, key))))
        self.view.say(f"The model runs on {'CUDA' if self.planner.device == 'cuda' else 'the CPU'}")
        for fault in library.faults:
            self.view.say(fault)

    def _open_osc(self, stack: ExitStack, host: str, port: int, reply_port: int) -> None:
        try:
            osc = OscPort(host, port, reply_port, lambda: self.post(lambda: None))
        except UserError as error:
            if not self.ports.has_driver:
                raise
            self.view.say(f"{error}. Going on with MIDI alone")
            return
        stack.callback(osc.close)
        self.remote = Remote(osc, self.desk, self._saving)
        self.view.say(f"OSC: send to {osc.address_to_type}; replies go to port {reply_port}")

    def post(self, work: Callable[[], None]) -> None:
        self._posted.put(work)

    def quit(self) -> None:
        self.running = False

    def run(self) -> None:
        sys.setswitchinterval(0.0002)  # no other thread may keep a note waiting
        if sys.platform == "win32":
            import ctypes

            ctypes.windll.winmm.timeBeginPeriod(1)
        gc.freeze()
        while self.running:
            due = self.session.advance(now := perf_counter())
            if due - perf_counter() > SLACK or now - self._chores_at > MOST_DEFERRED:
                self._chores_at = now
                due = min(due, self._chores(now))
            try:
                self._posted.get(timeout=max(due - perf_counter(), 0))()
                # A Stop and the Continue after it must both be read before the player moves on.
                for _ in range(min(self._posted.qsize(), 64)):
                    self._posted.get()()
            except queue.Empty:
                pass

    def _finish(self) -> None:
        self.session.close(perf_counter())
        self._saving.keep_song()

    # Coming in

    def receive_midi(self, message: Any) -> None:
        if self._posted.qsize() < MOST_WAITING:
            self.post(partial(self._midi, perf_counter(), message))

    def _midi(self, time: float, message: Any) -> None:
        session, transport = self.session, self.session.transport
        match message.type:
            case "clock":
                transport.tick(time)
            case "note_on" | "note_off":
                note = message.channel, message.note, message.velocity * (message.type == "note_on")
                if self._echo.is_melody(time, *note):
                    session.note(time, *note)
            case "start":
                transport.start(time)
            case "continue":
                transport.resume()
            case "stop":
                transport.stop(time)
            case "songpos":
                transport.position.ardour_is_running = self.ports.ardour_is_running
                transport.locate(time, message.pos)
            case "control_change":
                session.control_change(time, message.channel, message.control, message.value)
                if message.channel == CONTROL_CHANNEL - 1:
                    self._carefully(self.desk.control_change, time, message.control, message.value)
            case "program_change" if message.channel == CONTROL_CHANNEL - 1:
                self._carefully(self.desk.apply, time, CONTROLS["style"], (str(message.program),))

    def _key(self, key: str) -> None:
        if key == "q":
            self.quit()
        elif key == "s":
            self._carefully(self._saving.write_arrangement)
        elif key in ACTIONS:
            self._carefully(self.desk.apply, perf_counter(), CONTROLS[ACTIONS[key]])
        elif key in list("123456789"):
            self._carefully(self.desk.apply, perf_counter(), CONTROLS["style"], (str(int(key) - 1),))

    def _carefully(self, action: Callable[..., None], *arguments: Any) -> None:
        try:
            action(*arguments)
        except ControlError as error:
            self.view.say(str(error))

    # Going out: the session's `Output`

    def note(self, part: int, pitch: int, velocity: int) -> None:
        self._echo.sent(perf_counter(), self.ports.channels[part], pitch, velocity)
        self.ports.send(part, "note_on" if velocity else "note_off", note=pitch, velocity=velocity)
        if self.remote:
            self.remote.note(part, pitch, velocity)

    def program(self, part: int, program: int) -> None:
        if self.site.program_changes:
            self.ports.send(part, "program_change", program=program)

    def all_notes_off(self) -> None:
        self.ports.all_notes_off()

    def report(self, message: str) -> None:
        self.view.say(message)
        if self.remote and self.remote.last_sender:
            self.remote.port.refuse(self.remote.last_sender, message)

    # Between notes

    def _chores(self, now: float) -> float:
        """A little at a time. Returns when the next is due."""
        if now >= self._next_status:
            self._next_status = now + STATUS_EVERY * (1 if self.session.transport.rolling else 2)
            self.view.status = status = status_of(self.session, self.desk)
            osc = f"OSC {self.remote.port.host}:{self.remote.port.port}" if self.remote else "no OSC"
            self.view.connections = f"{self.ports.summary}   {osc}   {self.planner.device.upper()}"
            if self.remote:
                self.remote.publish(status)
        elif self.remote and self.remote.port.waiting:
            self.remote.handle(self.remote.port.next_request())
        self._saving.advance(now)
        return now if self.remote and self.remote.port.waiting else self._next_status
