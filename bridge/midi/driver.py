"""The MIDI system: the machine's own, else a running JACK."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hcdmg.bridge.midi.port_names import Wire, plain_names

if TYPE_CHECKING:
    from hcdmg.bridge.midi.client import Client

WINDOWS = sys.platform == "win32"
JACK = "UNIX_JACK"
HEARTBEAT_LOST = 6  # calls of `alive`; counted and not timed, since the machine may sleep in between
TUNE_REQUEST = 0xF6


class Driver:
    """Raises OSError when it cannot start, list the ports or open one."""

    def __init__(self, jack: bool = False) -> None:
        try:
            from hcdmg.bridge.midi import client
        except ImportError as error:
            raise OSError(f"RtMidi does not load ({error}); on Debian, install libasound2") from error
        own = {"win32": "WINDOWS_MM", "darwin": "MACOSX_CORE"}.get(sys.platform, "LINUX_ALSA")
        self.api = JACK if jack or (own == "LINUX_ALSA" and not Path("/dev/snd/seq").exists()) else own
        if not client.has_api(self.api):
            raise OSError("this build of RtMidi has no JACK")
        self._new_client = client.Client
        self._probes: list[Client] = []
        self._unanswered = 0
        try:
            self._probes.append(client.Client(self.api, output=False))
            if self.api == JACK:
                client.forget_departed_jack_client()
            self._probes.append(client.Client(self.api, output=True))
            if self.api == JACK:
                self._start_heartbeat()
        except OSError as error:
            self.close()
            no_jack = "no JACK server is running" + ", and the machine has no MIDI system of its own" * (not jack)
            raise OSError(no_jack if self.api == JACK else f"the MIDI system does not start ({error})") from error

    def _start_heartbeat(self) -> None:
        """When jackd dies nothing is raised, and sending blocks in the end. Only a message to ourselves tells."""
        listen, send = self._probes
        name = f"heartbeat {os.getpid()}"
        listen.make_port(name)
        send.connect(_index(name, [port.rpartition(":")[2] for port in send.listed_ports()]), "heartbeat")

    def alive(self) -> bool:
        """Call a few times a second."""
        if self.api != JACK:
            return True
        listen, send = self._probes
        # Polled: a callback would wait for the GIL on JACK's thread while a port is opened, and stall the server.
        self._unanswered = 0 if listen.poll() else self._unanswered + 1
        send.send([TUNE_REQUEST])
        return self._unanswered <= HEARTBEAT_LOST

    def names(self, output: bool) -> list[str]:
        return [name for name in self._probes[output].listed_ports() if name and ":heartbeat" not in name]

    def open(self, wire: Wire, on_message: Callable[[Any], None] | None = None) -> Client:
        """An input if `on_message` is given, else an output. It must be closed before the driver is."""
        try:
            with ExitStack() as on_failure:
                port = self._new_client(self.api, not on_message)
                on_failure.callback(port.close)
                if on_message:
                    port.listen(on_message)
                if wire.virtual:
                    port.make_port(wire.name)
                else:
                    index = _index(wire.name, plain_names(port.listed_ports(), WINDOWS))
                    port.connect(index, "melody" if on_message else "band")
                on_failure.pop_all()
        except OSError as error:
            raise OSError(f"{wire.name} cannot be opened; is another program holding it?") from error
        return port

    def close(self) -> None:
        """After JACK has died, this must come before any new client, or that one segfaults."""
        while self._probes:
            self._probes.pop().close()


def _index(name: str, names: list[str]) -> int:
    if name not in names:
        raise OSError(f"{name} has vanished")
    return names.index(name)
