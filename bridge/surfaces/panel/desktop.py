"""Opening the browser and the file manager."""

import os
import subprocess
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path


def open_in_browser(address: str, folder: Path, stack: ExitStack, say: Callable[[str], None]) -> None:
    """Through a private file, since other users can read a command line. Sandboxed browsers cannot read /tmp."""
    handle, name = tempfile.mkstemp(".html", ".panel-", folder)
    stack.callback(Path(name).unlink, missing_ok=True)
    with os.fdopen(handle, "w") as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={address}"><title>hcdmg</title>')

    def launch() -> None:
        if not webbrowser.open(Path(name).absolute().as_uri()):
            say(f"No browser was found; open {address} in one")

    threading.Thread(target=launch, daemon=True).start()


def show_in_folder(path: Path) -> None:
    commands = {"win32": ["explorer", "/select,", str(path)], "darwin": ["open", "-R", str(path)]}
    command = commands.get(sys.platform, ["xdg-open", str(path.parent)])
    subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
