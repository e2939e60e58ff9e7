"""What the bridge asks of the operating system: to be told before it is ended, and to be woken on time."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ended_gracefully(on_quit: Callable[[], None]) -> Iterator[None]:
    """`on_quit` may be called on any thread. The bridge has ended its notes and saved when this is left."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: on_quit())
    yield


def wake_on_time() -> None:
    sys.setswitchinterval(0.0002)  # no other thread may keep a note waiting
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.winmm.timeBeginPeriod(1)
