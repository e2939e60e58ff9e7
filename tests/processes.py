"""The real commands, and real clients for them."""

import re
import signal
import socket
import subprocess
import threading
import time
from collections import Counter

from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg

HOST = "127.0.0.1"


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def hanging(notes):
    """`notes` are (part or channel, pitch, velocity), with velocity 0 for a Note Off."""
    balance = Counter()
    for part, pitch, velocity in notes:
        balance[part, pitch] += 1 if velocity else -1
    return [note for note, count in balance.items() if count]


class BridgeProcess:
    """hcdmg-bridge, with an OSC client that collects its replies."""

    def __init__(self, takes, *options, port=0, reply_port=None):
        self.takes, self.lines, self.replies = takes, [], []
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**21)
        self.socket.bind((HOST, 0))
        self.own_port = self.socket.getsockname()[1]
        ports = "--osc-port", port, "--osc-reply-port", reply_port or self.own_port
        command = map(str, ("hcdmg-bridge", "--jack", "--takes", takes, "--humanize", 0, *ports, *options))
        self.process = subprocess.Popen(list(command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        for work in (lambda: [self.lines.append(line) for line in self.process.stdout], self._listen):
            threading.Thread(target=work, daemon=True).start()
        self.port = int(self.said(r"OSC: send to 127.0.0.1:(\d+)")[1])

    def _listen(self):
        while packet := self.socket.recv(65535):
            message = OscMessage(packet)
            self.replies.append((message.address.removeprefix("/hcdmg/"), *message.params))

    def said(self, pattern):
        return wait_for(lambda: re.search(pattern, "".join(self.lines)))

    @property
    def panel(self):
        return self.said(r"Panel: (\S+)\n")[1]

    def send(self, name, *values):
        self.send_packet(build_msg(f"/hcdmg/{name}", list(values)).dgram)

    def send_packet(self, packet):
        self.socket.sendto(packet, (HOST, self.port))

    def load(self, notes):
        self.send("melody", *(value for note in notes for value in note))

    def reply(self, *beginning, since=0):
        return wait_for(lambda: next((r for r in self.replies[since:] if r[: len(beginning)] == beginning), None))

    def arrangement(self):
        """Each part's notes, as a flat list."""
        since = len(self.replies)
        self.send("arrange")
        self.reply("arranged", since=since)
        parts = {}
        for name, *values in self.replies[since:]:
            if name.endswith("/notes"):
                parts.setdefault(name.removesuffix("/notes"), []).extend(values)
        return parts

    @property
    def notes(self):
        return [reply for reply in self.replies if reply[0].endswith("/note")]

    def plays_on(self, notes=40):
        before = len(self.notes)
        wait_for(lambda: len(self.notes) > before + notes)

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        code = self.process.wait(20)
        time.sleep(0.1)
        assert "Traceback" not in "".join(self.lines)
        return code


class JackDaw:
    """A JACK client that sends MIDI by sample count, and notes what comes back."""

    def __init__(self, into="HCDMG In", back=("HCDMG Out",)):
        import jack

        self.client, self.heard, self.due, self.frame = jack.Client("daw"), [], [], 0
        self.out, self.listen = self.client.midi_outports.register("out"), self.client.midi_inports.register("in")
        self.client.set_process_callback(self._process)
        self.client.activate()
        for name in [into] * bool(into):
            self.client.connect(self.out, wait_for(lambda name=name: self.client.get_ports(name, is_input=True))[0])
        for name in back:
            self.client.connect(wait_for(lambda name=name: self.client.get_ports(name, is_output=True))[0], self.listen)

    def _process(self, frames):
        self.out.clear_buffer()
        while self.due and self.due[0][0] < self.frame + frames:
            frame, data = self.due.pop(0)
            self.out.write_midi_event(max(frame - self.frame, 0), data)
        self.heard += [(self.frame + at, bytes(data)) for at, data in self.listen.incoming_midi_events()]
        self.frame += frames

    def send(self, *data):
        self.due.append((0, bytes(data)))

    def loop(self, notes, length, passes, tempo=240, stop=True):
        """Returns (quarter note, channel from 1, pitch) of each Note On."""
        events = []
        for top in range(0, passes * length, length):
            events += (
                [(top - 0.02, [0xFC]), (top - 0.015, [0xF2, 0, 0]), (top - 0.01, [0xFB])] if top else [(-0.01, [0xFA])]
            )
            events += [(top + tick / 24, [0xF8]) for tick in range(24 * length)]
            for pitch, start, duration, velocity in notes:
                events += [(top + start, [0x90, pitch, velocity]), (top + start + duration - 0.04, [0x90, pitch, 0])]
        events += [(passes * length - 0.02, [0xFC])] * stop
        origin, frames = self.frame + 4800, 48000 * 60 / tempo
        self.due = [(origin + round(beat * frames), bytes(data)) for beat, data in sorted(events, key=lambda e: e[0])]
        wait_for(lambda: not self.due, 120)
        return [
            ((frame - origin) / frames, data[0] % 16 + 1, data[1]) for frame, data in self.heard if data[0] >> 4 == 9
        ]

    @property
    def notes(self):
        return [
            (data[0] % 16 + 1, data[1], data[2] * (data[0] >> 4 == 9))
            for _, data in self.heard
            if data[0] >> 4 in (8, 9)
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
