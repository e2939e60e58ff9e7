"""The sampler on the computer's audio device. Nothing here makes its caller wait for that."""

import math
import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter

from hcdmg.bridge.sound.channel import NO_BEND
from hcdmg.bridge.sound.device import READY, TIME_TO_CLOSE, serve
from hcdmg.bridge.sound.stream import HUSH, Timed
from hcdmg.engine.music.channels import CHANNELS
from hcdmg.engine.music.events import BEND, CONTROL, NOTE_ON, PROGRAM

DIED = "The sound's process has stopped. Turn the sound on again to hear the band"
MOST_WAITING = 8192  # messages; more than all the channels' keys, controllers and bends come to
RING_OUT = 0.6  # seconds


class Speakers:
    def __init__(self, report: Callable[[str], None]) -> None:
        """Returns at once. `report` is told of a failure once, on another thread."""
        self.ready, self.failure = False, ""
        self._report, self._closed = report, False
        self._settled, self._ended = threading.Event(), threading.Event()
        self._outbox: list[Timed] = []
        self._posted = threading.Condition()
        context = multiprocessing.get_context("spawn")
        their_messages, self._messages = context.Pipe(duplex=False)
        self._news, their_news = context.Pipe(duplex=False)
        self.process = context.Process(target=serve, args=(their_messages, their_news), daemon=True, name="sound")
        self.process.start()
        their_messages.close()
        their_news.close()
        for work in (self._send, self._listen):
            threading.Thread(target=work, daemon=True).start()

    def wait_until_settled(self, timeout: float) -> bool:
        """Until it is ready or has failed. Returns `ready`."""
        self._settled.wait(timeout)
        return self.ready

    def note(self, time: float, channel: int, pitch: int, velocity: int) -> None:
        """`time` is `perf_counter()` when it was due. Channels count from 0, and velocity 0 ends the note."""
        self._post(time, channel, NOTE_ON, pitch, velocity)

    def program(self, channel: int, program: int) -> None:
        """For the notes that follow."""
        self._post(0.0, channel, PROGRAM, 0, program)

    def control_change(self, time: float, channel: int, number: int, value: int) -> None:
        self._post(time, channel, CONTROL, number, value)

    def bend(self, time: float, channel: int, amount: int) -> None:
        """`amount` is 0 at the wheel's centre, and 8,192 at two semitones."""
        coarse, fine = divmod(amount + NO_BEND, 128)
        self._post(time, channel, BEND, fine, coarse)

    def all_notes_off(self) -> None:
        """Lifts the pedals and centres the wheels too."""
        self._post(perf_counter(), 0, HUSH, 0, 0)

    def close(self) -> None:
        """Lets the last notes ring, and takes at most three seconds."""
        self.all_notes_off()
        self._closed = True
        if self.ready:
            self._ended.wait(RING_OUT)
        self._stop_sending()
        self.process.join(TIME_TO_CLOSE)
        self.process.kill()
        self.process.join(1)
        self.ready = False

    def _stop_sending(self) -> None:
        with self._posted:
            self._ended.set()
            self._posted.notify()

    def _post(self, time: float, channel: int, kind: int, number: int, value: int) -> None:
        is_midi = math.isfinite(time) and 0 <= channel < CHANNELS and 0 <= number < 128 and 0 <= value < 128
        if not is_midi or self._ended.is_set():
            return
        with self._posted:
            if len(self._outbox) >= MOST_WAITING:
                self._outbox = _last_of_each(self._outbox)
            self._outbox.append(Timed(float(time), int(channel), kind, int(number), int(value)))
            self._posted.notify()

    def _send(self) -> None:
        with self._messages, suppress(OSError):  # the listener notices
            while not self._ended.is_set():
                with self._posted:
                    self._posted.wait_for(lambda: self._outbox or self._ended.is_set())
                    batch, self._outbox = self._outbox, []
                self._messages.send(batch)

    def _listen(self) -> None:
        with self._news:
            try:
                while (cause := self._news.recv()) == READY:
                    self.ready = not self._closed
                    self._settled.set()
            except EOFError, OSError:
                cause = DIED
        self.failure, self.ready = "" if self._closed else cause, False
        self._stop_sending()
        try:
            if self.failure:
                self._report(self.failure)
        finally:
            self._settled.set()


def _last_of_each(messages: list[Timed]) -> list[Timed]:
    """For a process that does not read: the state of each key and controller is all that it must still learn."""
    last = {(message.channel, message.kind, message.number): index for index, message in enumerate(messages)}
    return [messages[index] for index in sorted(last.values())]
