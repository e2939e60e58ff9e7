"""One RtMidi client, which holds at most one port. Whatever fails in it is an OSError.

Importing this raises ImportError without libasound.
"""

import ctypes
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import mido

from hcdmg.bridge.midi.port_names import CLIENT

LAST_CALLBACK = 0.1  # seconds; longer than from one clock to the next
NO_START_SERVER = 1
LIBJACK = "libjack.so.0"

# The Linux wheel's own libjack speaks only to a server of its version. The system's wins if it comes first.
with suppress(OSError):
    ctypes.CDLL(LIBJACK, ctypes.RTLD_GLOBAL)
from supriya_midi import MidiIn, MidiOut, RtMidiAPI, get_compiled_apis  # noqa: E402


def has_api(api: str) -> bool:
    return RtMidiAPI[api] in get_compiled_apis()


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


def forget_departed_jack_client() -> None:
    """Call after the process has opened its first client.

    If another program's client leaves at that moment, libjack keeps its semaphore (jackaudio/jack2#721), and the
    server stalls on the next client that gets its number. One that takes the number and leaves unactivated clears it.
    """
    jack = ctypes.CDLL(LIBJACK)
    jack.jack_client_open.restype = ctypes.c_void_p
    with _quietly():
        if passing := jack.jack_client_open(CLIENT.encode(), NO_START_SERVER, None):
            jack.jack_client_close(ctypes.c_void_p(passing))


class Client:
    def __init__(self, api: str, output: bool) -> None:
        errors: list[str] = []
        self._errors = errors
        self._is_listening = self._is_closing = False
        with _quietly(), self._checked():
            self._rtmidi = (MidiOut if output else MidiIn)(RtMidiAPI[api], CLIENT)
        # Noted, and raised afterwards: an exception must not pass through RtMidi, least of all in a destructor.
        self._rtmidi.set_error_callback(lambda _kind, text, _data: errors.append(text))

    @contextmanager
    def _checked(self) -> Iterator[None]:
        self._errors.clear()
        try:
            yield
        except Exception as error:  # the binding raises several kinds
            raise OSError(str(error)) from error
        if self._errors:
            raise OSError(self._errors[0])

    def listed_ports(self) -> list[str]:
        """A port that goes while they are counted has no name."""
        with self._checked():
            return [name or "" for name in self._rtmidi.get_ports()]

    def make_port(self, name: str) -> None:
        with _quietly(), self._checked():
            self._rtmidi.open_virtual_port(name)

    def connect(self, index: int, own_name: str) -> None:
        with _quietly(), self._checked():
            self._rtmidi.open_port(index, own_name)

    def listen(self, on_message: Callable[[Any], None]) -> None:
        def parse(data: Sequence[int], *_: object) -> None:
            if self._is_closing:
                self._rtmidi.cancel_callback()
                return
            try:
                message = mido.Message.from_bytes(data)
            except ValueError:
                return
            on_message(message)

        self._rtmidi.ignore_types(sysex=True, timing=False, active_sense=True)
        self._rtmidi.set_callback(parse)
        self._is_listening = True

    def poll(self) -> bool:
        """Whether a message has come to an input that has no callback."""
        return self._rtmidi.get_message() is not None

    def send(self, data: Sequence[int]) -> None:
        self._rtmidi.send_message(data)
        if self._errors:
            raise OSError(self._errors.pop())

    def _stop_listening(self) -> None:
        """Cancelling crashes if a message is waiting for the GIL, so while any arrive the callback cancels itself."""
        self._is_closing = True
        time.sleep(LAST_CALLBACK)
        self._rtmidi.cancel_callback()
        time.sleep(LAST_CALLBACK / 5)  # closing keeps the GIL, and waits for a callback that is still under way

    def close(self) -> None:
        if self._is_listening:
            self._stop_listening()
        with _quietly():
            with suppress(OSError), self._checked():
                self._rtmidi.close_port()
            if self._errors:
                # WinMM's port was unplugged. The destructor would close it again, and free its buffers twice.
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._rtmidi))
            else:
                self._rtmidi.delete()
