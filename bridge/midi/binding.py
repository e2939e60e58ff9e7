"""RtMidi from Python: python-rtmidi as far as it has wheels, and supriya-midi from Python 3.13 on.

Their clients have the same methods, but for what is here. Importing this raises ImportError without libasound.
"""

import ctypes
import sys
from contextlib import suppress
from typing import Any

if sys.version_info < (3, 13):
    import rtmidi as library

    APIS = {name.removeprefix("API_"): api for name, api in vars(library).items() if name.startswith("API_")}
    compiled_apis = library.get_compiled_api
    WITH_LIBJACK = library._rtmidi.__file__  # the wheel's own is among its dependencies
    DECODING = {"encoding": "utf-8"}  # as RtMidi writes them; the default is Latin-1 on Windows and MacRoman on macOS
else:
    WITH_LIBJACK = "libjack.so.0"
    # The Linux wheel's own libjack speaks only to a server of its version. The system's wins if it comes first.
    with suppress(OSError):
        ctypes.CDLL(WITH_LIBJACK, ctypes.RTLD_GLOBAL)
    import supriya_midi as library

    APIS = library.RtMidiAPI.__members__
    compiled_apis = library.get_compiled_apis
    DECODING: dict[str, str] = {}


def has_api(api: str) -> bool:
    return APIS[api] in compiled_apis()


def new_client(api: str, name: str, output: bool) -> Any:
    return (library.MidiOut if output else library.MidiIn)(APIS[api], name)


def listen(client: Any, on_bytes: Any) -> None:
    if sys.version_info < (3, 13):
        client.set_callback(lambda event, _: on_bytes(event[0]))
    else:
        client.set_callback(lambda data, *_: on_bytes(data))


def listed_ports(client: Any) -> list[str]:
    """A port that goes while they are counted has no name."""
    return [name or "" for name in client.get_ports(**DECODING)]


def libjack() -> ctypes.CDLL:
    """The one that the clients use."""
    return ctypes.CDLL(WITH_LIBJACK)
