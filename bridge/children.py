"""What the bridge's child processes have in common."""

import os
import signal
import sys


def yield_to_bridge() -> None:
    """Notes and audio come first, and the keys that quit are for the bridge, which then closes its pipes."""
    for name in ("SIGINT", "SIGQUIT", "SIGBREAK"):
        signal.signal(getattr(signal, name, signal.SIGINT), signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(5)
    if sys.platform == "linux":
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # waking, it does not push them off their core
