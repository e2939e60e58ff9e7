"""Reading keys in the terminal as they are pressed."""

import os
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Of a Windows INPUT_RECORD: its kind, whether the key goes down, its repeats and its UTF-16 unit.
RECORD = struct.Struct("<H2xiH4x2s4x")
KEY_EVENT, PROCESSED_INPUT = 1, 1
MOST_AT_ONCE = 4096


@contextmanager
def single_keys(on_key: Callable[[str], None]) -> Iterator[None]:
    """`on_key` gets all that was typed at once. Ctrl-C stays a signal."""
    with _unbuffered() as read:
        threading.Thread(target=_read, args=(read, on_key), daemon=True).start()
        yield


def _read(read: Callable[[], str], on_key: Callable[[str], None]) -> None:
    with suppress(OSError):
        while key := read():
            on_key(key)


def typed_in(records: bytes) -> str:
    """Arrows and function keys have no character, so they give nothing."""
    units = [unit * repeats for kind, down, repeats, unit in RECORD.iter_unpack(records) if kind == KEY_EVENT and down]
    return b"".join(units).decode("utf-16-le", errors="replace").replace("\0", "")


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    @contextmanager
    def _unbuffered() -> Iterator[Callable[[], str]]:
        """Not `msvcrt.getwch`, which swallows Ctrl-C, spells an arrow as two letters and spoils the console's mode."""
        kernel32, console = ctypes.windll.kernel32, wintypes.HANDLE(msvcrt.get_osfhandle(0))
        records = ctypes.create_string_buffer(RECORD.size * MOST_AT_ONCE)
        count, before = wintypes.DWORD(), wintypes.DWORD()

        def read() -> str:
            while kernel32.ReadConsoleInputW(console, records, MOST_AT_ONCE, ctypes.byref(count)):
                if typed := typed_in(records.raw[: RECORD.size * count.value]):
                    return typed
            return ""

        kernel32.GetConsoleMode(console, ctypes.byref(before))
        kernel32.SetConsoleMode(console, before.value | PROCESSED_INPUT)
        try:
            yield read
        finally:
            kernel32.SetConsoleMode(console, before)

else:
    import termios
    import tty

    @contextmanager
    def _unbuffered() -> Iterator[Callable[[], str]]:
        before = termios.tcgetattr(0)
        tty.setcbreak(0)
        try:
            yield lambda: os.read(0, MOST_AT_ONCE).decode(errors="replace")
        finally:
            with suppress(termios.error):  # the terminal may have been closed
                termios.tcsetattr(0, termios.TCSADRAIN, before)
