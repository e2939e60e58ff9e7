"""Writing files whole or not at all."""

import os
from pathlib import Path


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
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
