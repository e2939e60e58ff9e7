"""The MIDI system: the machine's own, else a running JACK."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hcdmg.bridge.midi.port_names import CLIENT, Wire, plain_names

WINDOWS = sys.platform == "win32"
JACK = "UNIX_JACK"
HEARTBEAT_LOST = 1.5  # seconds


@contextmanager
def _quietly() -> Iterator[None]:
    """The C libraries print to stderr when there is no server."""
    saved, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(nowhere)


class Driver:
    """Raises OSError when it cannot start, or cannot open a port."""

    def __init__(self, jack: bool = False) -> None:
        try:
            import mido.backends.rtmidi
            import rtmidi
        except ImportError as error:
            raise OSError(f"python-rtmidi does not load ({error}); on Debian, install libasound2") from error
        self._backend, self._errors = mido.backends.rtmidi, (rtmidi.RtMidiError, OSError)
        own = {"win32": "WINDOWS_MM", "darwin": "MACOSX_CORE"}.get(sys.platform, "LINUX_ALSA")
        self.api = JACK if jack or (own == "LINUX_ALSA" and not Path("/dev/snd/seq").exists()) else own
        if self.api not in mido.backends.rtmidi.get_api_names():
            raise OSError("this build of python-rtmidi has no JACK")
        self._ports: list[Any] = []
        with self._trying("no JACK server is running" + ", and the machine has no MIDI system of its own" * (not jack)):
            api = getattr(rtmidi, f"API_{self.api}")
            self._probes = rtmidi.MidiIn(api, CLIENT), rtmidi.MidiOut(api, CLIENT)
            self._asked_at: float | None = None
            if self.api == JACK:
                self._start_heartbeat()

    def _start_heartbeat(self) -> None:
        """When jackd dies nothing is raised, and sending blocks in the end. Only a message to ourselves tells."""
        listen, send = self._probes
        name = f"heartbeat {os.getpid()}"
        listen.open_virtual_port(name)
        send.open_port(next(index for index, port in enumerate(send.get_ports()) if port.endswith(name)), "heartbeat")

    @contextmanager
    def _trying(self, failure: str) -> Iterator[None]:
        try:
            with _quietly():
                yield
        except self._errors as error:
            raise OSError(failure) from error

    def alive(self) -> bool:
        """Call a few times a second."""
        if self.api != JACK:
            return True
        now = time.perf_counter()
        # Polled: a callback would wait for the GIL on JACK's thread while a port is opened, and stall the server.
        if self._asked_at is None or self._probes[0].get_message():
            self._asked_at = now
            self._probes[1].send_message([0xF6])
        return now - self._asked_at < HEARTBEAT_LOST

    def names(self, output: bool) -> list[str]:
        return [name for name in self._probes[output].get_ports() if ":heartbeat" not in name]

    def open(self, wire: Wire, on_message: Callable[[Any], None] | None = None) -> Any:
        """An input if `on_message` is given, else an output."""
        kind, listed = self._backend.Input if on_message else self._backend.Output, self.names(not on_message)
        options: dict[str, Any] = {"api": self.api} | ({"callback": on_message} if on_message else {})
        with self._trying(f"{wire.name} cannot be opened; is another program holding it?"):
            if wire.virtual:
                port = kind(wire.name, client_name=CLIENT, virtual=True, **options)
            else:
                port = kind(
                    dict(zip(plain_names(listed, WINDOWS)[::-1], listed[::-1], strict=True)).get(wire.name, wire.name),
                    **options,
                )
        self._ports.append(port)
        return port

    def close_port(self, port: Any) -> None:
        self._ports.remove(port)
        with _quietly():
            if port.is_input:
                port._rt.cancel_callback()  # closing with a live callback can crash
            port.close()

    def close(self) -> None:
        """After JACK has died, this must come before any new client, or that one segfaults."""
        for port in list(self._ports):
            self.close_port(port)
        with _quietly():
            for probe in self._probes:
                probe.close_port()
                probe.delete()
