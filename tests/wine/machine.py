"""Python for Windows under Wine, and the far ends of the cables in winmm.c."""

import os
import pty
import re
import socket
import subprocess
import termios
import threading
from contextlib import suppress

from processes import HOST, wait_for

PATIENCE = 120  # seconds
BRIDGE = "import os; print('Process', os.getpid()); from hcdmg.bridge.app.bridge_command import main; main()"
ARRANGE = "from hcdmg.bridge.app.arrange_command import main; main()"


def eventually(condition):
    return wait_for(condition, PATIENCE)


class Program:
    """With `console`, it has a console that `press` types into. Otherwise its output goes to a pipe."""

    def __init__(self, folder, *words, console=False):
        self._bytes = b""
        self._ours, theirs = pty.openpty() if console else os.pipe()
        if console:
            termios.tcsetwinsize(theirs, (40, 200))
        self.process = subprocess.Popen(
            ["setsid", *["--ctty"] * console, "wine", os.environ["WINDOWS_EXE"], *map(str, words)],
            cwd=folder,
            env=os.environ | {"CABLES": "cables.txt", "PYTHONIOENCODING": "utf-8"},
            stdin=theirs if console else subprocess.DEVNULL,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(OSError):  # a console that has closed
            while chunk := os.read(self._ours, 65536):
                self._bytes += chunk

    @property
    def output(self):
        return self._bytes.decode(errors="replace").replace("\r", "")

    def said(self, pattern):
        eventually(lambda: re.search(pattern, self.output) or not self._reader.is_alive())
        match = re.search(pattern, self.output)
        assert match, self.output
        return match

    def press(self, keys):
        os.write(self._ours, keys.encode())

    def ended(self):
        """Its exit status, once it has left no process behind."""
        status = self.process.wait(PATIENCE)
        eventually(lambda: not self._reader.is_alive())
        assert "Traceback" not in self.output, self.output
        return status


class Cable:
    """As in loopMIDI, all that is sent to it reaches all that listen, the sender too."""

    def __init__(self):
        self.carried, self.listeners = [], []
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**21)
        self._socket.bind((HOST, 0))
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._carry, daemon=True).start()

    def _carry(self):
        while True:
            packet, sender = self._socket.recvfrom(4)
            if any(packet):
                self.carried.append(packet)
                self.send(*packet[:3])
            else:
                self.listeners.append(sender)

    def send(self, *data):
        for listener in self.listeners:
            self._socket.sendto(bytes(data).ljust(4, b"\0"), listener)

    @property
    def notes(self):
        """Those that the bridge has sent, as (channel from 1, pitch, velocity)."""
        notes = [data for data in self.carried if data[0] >> 4 in (8, 9)]
        return [(status % 16 + 1, pitch, velocity * (status >> 4 == 9)) for status, pitch, velocity, _ in notes]


class LoopMidi:
    def __init__(self, folder):
        self._file, self._ports = folder / "cables.txt", {}

    def add(self, name, held=False):
        cable = Cable()
        self._ports[name] = 0 if held else cable.port
        self._write()
        return cable

    def remove(self, name):
        del self._ports[name]
        self._write()

    def _write(self):
        unfinished = self._file.with_suffix(".part")
        unfinished.write_text("".join(f"{port} {name}\n" for name, port in self._ports.items()), "cp1252")
        unfinished.replace(self._file)
