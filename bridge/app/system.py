"""What the bridge asks of the operating system: to be told before it is ended, and to be woken on time."""

import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

CONSOLE_ENDS = (2, 5, 6)  # Windows' events: it is closed, the user logs off, the machine shuts down
POWER_THROTTLING = 4  # a class of SetProcessInformation
EXECUTION_SPEED, IGNORE_TIMER_RESOLUTION = 1, 4


@contextmanager
def ended_gracefully(on_quit: Callable[[], None]) -> Iterator[None]:
    """`on_quit` may be called on any thread. The bridge has ended its notes and saved when this is left."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: on_quit())
    if sys.platform == "win32":
        with _console_waits(on_quit):
            yield
    else:
        yield


def wake_on_time() -> None:
    sys.setswitchinterval(0.0002)  # no other thread may keep a note waiting
    if sys.platform == "win32":
        ctypes.windll.winmm.timeBeginPeriod(1)
        _never_throttle()


if sys.platform == "win32":
    from ctypes import wintypes

    @contextmanager
    def _console_waits(on_quit: Callable[[], None]) -> Iterator[None]:
        """Windows ends the process as soon as the handler returns, and a signal's returns before Python has run."""
        finished = threading.Event()

        def handle(event: int) -> bool:
            if event in CONSOLE_ENDS:
                on_quit()
                finished.wait()
            return event in CONSOLE_ENDS

        handler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)(handle)
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
        try:
            yield
        finally:
            finished.set()
            ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, False)

    def _never_throttle() -> None:
        """Behind the DAW's window, Windows 11 would slow the process and ignore `timeBeginPeriod`."""
        this_process = wintypes.HANDLE(-1)
        for policy in (EXECUTION_SPEED, IGNORE_TIMER_RESOLUTION):  # one by one, since Windows 10 refuses the second
            state = (wintypes.ULONG * 3)(1, policy, 0)  # the version, what we decide, and which of that is on
            ctypes.windll.kernel32.SetProcessInformation(this_process, POWER_THROTTLING, state, ctypes.sizeof(state))
