"""The running bridge. Other threads post what arrives; this one alone touches the session."""

import gc
import math
import queue
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from hcdmg.bridge.app.system import ended_gracefully, wake_on_time
from hcdmg.bridge.control.dispatcher import Dispatcher
from hcdmg.bridge.control.exports import Exports
from hcdmg.bridge.control.linking import Linking
from hcdmg.bridge.control.monitoring import Monitoring
from hcdmg.bridge.control.opening import Opening
from hcdmg.bridge.control.snapshot import snapshot_of
from hcdmg.bridge.control.state import Surroundings
from hcdmg.bridge.midi.feedback import FeedbackFilter
from hcdmg.bridge.midi.ports import INPUT, OUTPUT, Ports, Routing
from hcdmg.bridge.planning.process import PlannerProcess
from hcdmg.bridge.playing.session import IDLE, Session, Setup
from hcdmg.bridge.storage.storage import Storage
from hcdmg.bridge.surfaces.midi import MidiControls
from hcdmg.bridge.surfaces.osc.port import OscPort
from hcdmg.bridge.surfaces.osc.surface import OscSurface
from hcdmg.bridge.surfaces.panel.desktop import open_in_browser
from hcdmg.bridge.surfaces.panel.surface import PanelSurface
from hcdmg.bridge.surfaces.terminal.keyboard import single_keys
from hcdmg.bridge.surfaces.terminal.surface import TerminalSurface
from hcdmg.bridge.surfaces.terminal.view import View
from hcdmg.engine.errors import UserError, cause_of
from hcdmg.engine.music.notes import make_notes
from hcdmg.engine.song.song import Song
from hcdmg.presets import PARTS, Library
from hcdmg.presets.controls import CONTROL_CHANNEL

MOST_WAITING = 4096
SLACK = 0.003  # seconds; chores wait while a note is due sooner than this
MOST_DEFERRED = 0.05
SNAPSHOT_EVERY = 0.1
SOON = 0.02  # after a page's command, which the user wants to see


@dataclass(frozen=True)
class Site:
    """Where the bridge finds its model, listens and saves."""

    takes: Path
    song: Path | None = None
    model: Path | None = None
    device: str = "auto"
    osc: tuple[str, int, int] | None = None  # host, port, reply port
    program_changes: bool = False
    panel_port: int | None = None  # 0 takes any that is free
    link: bool = False


class Bridge:
    def __init__(
        self, stack: ExitStack, song: Song, setup: Setup, routing: Routing, site: Site, library: Library
    ) -> None:
        """`stack` closes everything, the ports after the last Note Off and the storage after the last take."""
        self._posted: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.site, self.running, self._stack = site, True, stack
        self.osc: OscSurface | None = None
        self.panel: PanelSurface | None = None
        self._next_snapshot = self._chores_at = 0.0
        self._last_fault = ""
        stack.enter_context(ended_gracefully(partial(self.post, self.quit)))
        self.view = View()
        stack.callback(self.view.close)
        self.storage = Storage(song, site.song, site.takes, library, self.view.say)
        stack.callback(self.storage.close)
        self.planner = PlannerProcess(site.model, site.device, library.stand_ins, self.post, self.view.say)
        stack.callback(self.planner.close)
        self.session = Session(song, setup, library, self.planner.submit, self, self.storage.takes)
        self._exports = Exports(self.session, self.storage)
        self._opening = Opening(self.session, self.storage.autosave, self.post)
        self.monitoring = Monitoring(self.session, lambda message: self.post(partial(self.report, message)))
        stack.callback(self.monitoring.close)
        actions = self._exports.actions | self._opening.actions | self.monitoring.actions
        self._linking = Linking(self.session) if site.link else None
        if self._linking:
            stack.callback(self._linking.clock.close)
            actions |= self._linking.actions
        self._dispatcher = Dispatcher(self.session, actions)
        self.dispatch = self._dispatcher.dispatch
        self._midi_controls = MidiControls(self.dispatch, self.view.say)
        self._feedback = FeedbackFilter(self.report, self.session.listener.held.retract)
        self.ports = Ports(routing, self.receive_midi, self.view.say)
        stack.callback(self.ports.close)
        if site.osc:
            self._open_osc(*site.osc)
        if site.panel_port is not None:
            self._open_panel(site.panel_port)
        stack.callback(lambda: self.session.close(perf_counter()))
        own_keys = {"q": self.quit, "o": self.open_browser, " ": self._play_or_stop}
        self._terminal = TerminalSurface(self.dispatch, self.view.say, own_keys)
        if self.view.is_live and sys.stdin and sys.stdin.isatty():
            stack.enter_context(single_keys(lambda key: self.post(partial(self._keys, key))))
        self.view.say(f"The model runs on {'CUDA' if self.planner.device == 'cuda' else 'the CPU'}")
        for fault in library.faults:
            self.view.say(fault)

    def _open_osc(self, host: str, port: int, reply_port: int) -> None:
        try:
            osc = OscPort(host, port, reply_port, lambda: self.post(lambda: None))
        except UserError as error:
            if not self.ports.has_driver:
                raise
            self.view.say(f"{error}. Going on with MIDI alone")
            return
        self._stack.callback(osc.close)
        self.osc = OscSurface(osc, self.dispatch, self.session.library)
        self.view.say(f"OSC: send to {osc.address_to_type}; replies go to port {reply_port}")

    def _open_panel(self, port: int) -> None:
        self.panel = PanelSurface(port, self.site.takes, self.session, self.monitoring, self.dispatch, self.post)
        self._stack.callback(self.panel.process.close)
        self.view.say(f"Panel: {self.panel.process.address}")

    def open_browser(self) -> None:
        if self.panel:
            open_in_browser(self.panel.process.address, self.site.takes, self._stack, self.view.say)

    def _play_or_stop(self) -> None:
        self._terminal.send(perf_counter(), "stop" if self.session.transport.rolling else "play")

    def post(self, work: Callable[[], None]) -> None:
        self._posted.put(work)

    def quit(self) -> None:
        self.running = False

    def run(self) -> None:
        wake_on_time()
        Song().hear_clip(make_notes([0, 1], [1, 0.1]), 120)  # numpy imports more on its first use, which takes 10 ms
        gc.freeze()
        while self.running:
            due = self._advance()
            with suppress(queue.Empty):
                self._carefully(self._posted.get(timeout=max(due - perf_counter(), 0)))
                # A Stop and the Continue after it must both be read before the player moves on.
                for _ in range(min(self._posted.qsize(), 64)):
                    self._carefully(self._posted.get())

    def _advance(self) -> float:
        """Returns when there is more to do."""
        now = perf_counter()
        due = self._carefully(self._play)
        if due is None:  # it cannot be relied on to end its notes
            self._carefully(self.session.panic)
            due = now + IDLE
        if due - perf_counter() > SLACK or now - self._chores_at > MOST_DEFERRED:
            self._chores_at = now
            self._carefully(partial(self.storage.autosave.advance, now))
            due = min(due, self._carefully(partial(self._chores, now)) or due)
        return due

    def _play(self) -> float:
        link_due = self._linking.advance() if self._linking else math.inf
        now = perf_counter()
        return min(link_due, self.session.advance(now), self.monitoring.advance(now))

    def _carefully(self, work: Callable[[], float | None]) -> float | None:
        """A fault is reported, and the bridge goes on."""
        try:
            return work()
        except Exception as error:
            if self._last_fault != (cause := cause_of(error)):
                self._last_fault = cause
                self.report(cause)
            return None

    # Coming in

    def receive_midi(self, message: Any) -> None:
        if self._posted.qsize() < MOST_WAITING:
            self.post(partial(self._midi, perf_counter(), message))

    def _midi(self, time: float, message: Any) -> None:
        session, clock = self.session, self.session.transport.midi
        match message.type:
            case "clock":
                clock.tick(time)
            case "note_on" | "note_off":
                note = message.channel, message.note, message.velocity * (message.type == "note_on")
                if self._feedback.is_melody(time, *note):
                    session.note(time, *note)
            case "start":
                clock.start(time)
            case "continue":
                clock.resume()
            case "stop":
                clock.stop(time)
            case "songpos":
                clock.position.ardour_is_running = self.ports.ardour_is_running
                clock.locate(time, message.pos)
            case "control_change":
                session.control_change(time, message.channel, message.control, message.value)
                self.monitoring.control_change(time, message.channel, message.control, message.value)
                if message.channel == CONTROL_CHANNEL - 1:
                    self._midi_controls.control_change(time, message.control, message.value)
            case "pitchwheel":
                self.monitoring.bend(time, message.channel, message.pitch)
            case "program_change" if message.channel == CONTROL_CHANNEL - 1:
                self._midi_controls.program_change(time, message.program)

    def _keys(self, keys: str) -> None:
        self._terminal.keys(perf_counter(), keys, self.session.song.settings_at(self.session.bar))
        self.view.cursor = self._terminal.cursor

    # Going out: the session's `Output`

    def note(self, part: int, pitch: int, velocity: int) -> None:
        self._feedback.sent(perf_counter(), self.ports.channels[part], pitch, velocity)
        self.ports.send(part, "note_on" if velocity else "note_off", note=pitch, velocity=velocity)
        self.monitoring.note(part, pitch, velocity)
        if self.osc:
            self.osc.note(part, pitch, velocity)

    def program(self, part: int, program: int) -> None:
        self.monitoring.program(part, program)
        if self.site.program_changes:
            self.ports.send(part, "program_change", program=program)

    def all_notes_off(self) -> None:
        self.monitoring.all_notes_off()
        self.ports.all_notes_off()

    def report(self, message: str) -> None:
        self.view.say(message)
        if self.osc:
            self.osc.report(message)
        if self.panel:
            self.panel.report(message)

    # Between notes

    def _chores(self, now: float) -> float:
        """A little at a time. Returns when the next is due."""
        if now >= self._next_snapshot:
            self._next_snapshot = now + SNAPSHOT_EVERY * (1 if self.session.transport.rolling else 2)
            self._show()
        elif self.panel and self.panel.handle_next(now):
            self._next_snapshot = min(self._next_snapshot, now + SOON)
            return now
        elif self.osc and self.osc.port.waiting:
            self.osc.handle(self.osc.port.next_request())
        self._exports.advance(now)
        due = self.panel.advance(now) if self.panel else math.inf
        return now if self.osc and self.osc.port.waiting else min(due, self._next_snapshot)

    def _show(self) -> None:
        self.view.snapshot = snapshot = snapshot_of(self.session, self._surroundings())
        if self.panel:
            self.panel.show(snapshot)
        if self.osc:
            self.osc.show(snapshot)

    def _surroundings(self) -> Surroundings:
        sound, speakers = self.monitoring.state, self.monitoring.speakers
        midi_out = next(filter(None, map(self.ports.name_of, (OUTPUT, *PARTS))), "")
        return Surroundings(
            loading=self._dispatcher.styles.are_waiting or self._opening.is_busy,
            unsaved=self.storage.writer.failure,
            midi_in=self.ports.name_of(INPUT),
            midi_out=midi_out,
            osc=f"{self.osc.port.host}:{self.osc.port.port}" if self.osc else "",
            device=self.planner.device,
            sound=sound,
            sound_failure=speakers.failure if speakers else "",
            guide=self.monitoring.guide.is_on,
            link_peers=self._linking.clock.peers if self._linking else None,
            is_heard=bool(midi_out or sound in ("on", "starting") or (self.osc and self.osc.port.subscribers)),
        )
