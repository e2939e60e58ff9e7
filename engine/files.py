"""Writing files whole or not at all."""

import os
import time
from pathlib import Path

HELD = (5, 32)  # Windows' errors for a file that is open: access denied, and sharing violation
ATTEMPTS, PAUSE = 10, 0.05  # seconds


def write_whole(path: Path, content: bytes, durable: bool = False) -> None:
    """With `durable`, a power cut leaves the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{os.getpid()}.{path.name[:100]}.part")
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)


def _replace(new: Path, path: Path) -> None:
    """Windows replaces no file that is open, and a virus scanner opens each new one for a moment."""
    for _ in range(ATTEMPTS):
        try:
            new.replace(path)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in HELD:
                raise
        time.sleep(PAUSE)
    raise PermissionError(f"{path} cannot be replaced: it is open in another program, or is read-only")
