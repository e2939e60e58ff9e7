"""What an audio device is fed: each message sounds at its time plus one latency, however the device asks for blocks."""

import heapq
import math
from collections import deque
from collections.abc import Generator, Iterator
from itertools import count
from time import perf_counter
from typing import NamedTuple

import numpy as np

from hcdmg.bridge.sound.channel import RESET_CONTROLLERS
from hcdmg.bridge.sound.effects import LONGEST_BLOCK
from hcdmg.bridge.sound.sampler import Message, Sampler
from hcdmg.bridge.sound.waveform import RATE
from hcdmg.engine.music.channels import ALL_NOTES_OFF, CHANNELS, DRUM_CHANNEL
from hcdmg.engine.music.events import CONTROL, NOTE_ON
from hcdmg.engine.music.notes import Array

PART_ON = {0: "melody", 1: "bass", 2: "chords", 3: "pad", DRUM_CHANNEL: "drums"}
MARGIN = 0.004  # seconds that a message has to get here
OVERDUE = 0.25  # a note that is later than this, as when the process was starting or stopped, is dropped
ALMOST_DUE = 0.05
CLOCK_MEMORY = 60  # blocks; longer than a device's bursts, and short enough to recover soon from a dropout
HUSH = -1  # a kind of message: end every note, and forget those that are not due yet


class Timed(NamedTuple):
    time: float  # of perf_counter, which all processes share
    channel: int
    kind: int
    number: int
    value: int

    @property
    def is_strike(self) -> bool:
        return self.kind == NOTE_ON and self.value > 0


class Stream:
    def __init__(self) -> None:
        self.inbox: deque[Timed] = deque()  # for any thread to append to
        self.sampler = Sampler([PART_ON.get(channel, "melody") for channel in range(CHANNELS)])
        self._waiting: list[tuple[float, int, Timed]] = []
        self._arrivals = count()
        self._latest = [-math.inf] * CHANNELS
        self._origins: deque[float] = deque(maxlen=CLOCK_MEMORY)

    def blocks(self) -> Generator[Array, int]:
        """As miniaudio wants them: it is sent a number of frames."""
        frames = yield np.zeros((0, 2), np.float32)
        while True:
            sizes = [min(frames - start, LONGEST_BLOCK) for start in range(0, frames, LONGEST_BLOCK)]
            frames = yield np.concatenate([self.render(size, perf_counter()) for size in sizes])

    def render(self, frames: int, now: float) -> Array:
        """A device asks in bursts, and is often late but never early, so its earliest request sets the clock."""
        end = self.sampler.frame + frames
        self._origins.append(now - end / RATE)
        while self.inbox:
            self._accept(self.inbox.popleft(), now)
        return self.sampler.render(frames, self._due(end, min(self._origins) - MARGIN, now))

    def _accept(self, message: Timed, now: float) -> None:
        if message.kind == HUSH:
            self._waiting = [entry for entry in self._waiting if entry[0] <= message.time or entry[2].kind != NOTE_ON]
            heapq.heapify(self._waiting)
            for channel in range(CHANNELS):
                for number in (RESET_CONTROLLERS, ALL_NOTES_OFF):
                    self._accept(Timed(message.time, channel, CONTROL, number, 0), now)
            return
        # What is about due keeps its order on a channel, or a Note Off could pass its note and leave it hanging.
        time = max(message.time, self._latest[message.channel])
        if time <= now + ALMOST_DUE:
            self._latest[message.channel] = time
        heapq.heappush(self._waiting, (time, next(self._arrivals), message))

    def _due(self, end: int, origin: float, now: float) -> Iterator[Message]:
        while self._waiting and (frame := max(self._waiting[0][0] - origin, 0) * RATE) < end:
            time, _, message = heapq.heappop(self._waiting)
            if not (message.is_strike and now - time > OVERDUE):
                yield int(frame), message.channel, message.kind, message.number, message.value
