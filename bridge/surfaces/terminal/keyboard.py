"""Reading keys in the terminal as they are pressed."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def single_keys(on_key: Callable[[str], None]) -> Iterator[None]:
    if sys.platform == "win32":
        import msvcrt

        threading.Thread(target=_read, args=(msvcrt.getwch, on_key), daemon=True).start()
        yield
        return
    import termios
    import tty

    before = termios.tcgetattr(0)
    tty.setcbreak(0)
    threading.Thread(
        target=_read, args=(lambda: os.read(0, 4096).decode(errors="replace"), on_key), daemon=True
    ).start()
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal may have been closed
            termios.tcsetattr(0, termios.TCSADRAIN, before)


def _read(read: Callable[[], str], on_key: Callable[[str], None]) -> None:
    with suppress(OSError):
        while key := read():
            on_key(key)
