"""A stand-in for a DAW: it loops a short tune into the bridge, with clock."""

import threading
import time
from collections.abc import Callable
from typing import Any

from mido import Message

from hcdmg.bridge.app.server import Bridge
from hcdmg.bridge.clock.fit import TICKS
from hcdmg.bridge.sound.render import render_audio
from hcdmg.engine.cli import say

TEMPO, PASSES, LENGTH = 100, 2, 16
SPEAKERS_START = 10  # seconds
# Pitch, start and length.
TUNE = (
    *((64, 0, 1), (67, 1, 0.5), (69, 1.5, 0.5), (67, 2, 1.5), (64, 3.5, 0.5)),
    *((72, 4, 1), (71, 5, 0.5), (69, 5.5, 1.5), (64, 7, 0.5), (67, 7.5, 0.5)),
    *((69, 8, 1), (65, 9, 0.5), (69, 9.5, 0.5), (72, 10, 1), (74, 11, 0.5), (72, 11.5, 0.5)),
    *((71, 12, 1.5), (67, 13.5, 0.5), (62, 14, 1.5)),
)


class Demo:
    """It starts at once, and ends the bridge."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge, self._speakers = bridge, bridge.monitoring.speakers
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        if self._speakers:
            self._speakers.wait_until_settled(SPEAKERS_START)
        self._bridge.view.say("Demo: four bars, twice. The band follows them live, then plays its arrangement")
        _play(self._bridge.receive_midi)
        self._bridge.post(self._bridge.quit)

    def leave_recording(self) -> None:
        """Once the take is saved, and only if it could not be heard."""
        take = self._bridge.storage.archive.latest.get("take")
        if take and (not self._speakers or self._speakers.failure):
            render_audio(take, take.with_suffix(".wav"))
            say(f"The demo was not played through speakers; hear it in {take.with_suffix('.wav')}")


def _play(receive: Callable[[Any], None]) -> None:
    events = [(0.0, Message("start"))]
    for top in range(0, PASSES * LENGTH, LENGTH):
        events.append((top, Message("songpos", pos=0)))
        events += [(top + tick / TICKS, Message("clock")) for tick in range(LENGTH * TICKS)]
        for pitch, start, length in TUNE:
            events += [(top + start, Message("note_on", note=pitch, velocity=96))]
            events += [(top + start + length - 0.05, Message("note_off", note=pitch))]
    events.append((PASSES * LENGTH - 0.03, Message("stop")))
    began = time.perf_counter()
    for beat, message in sorted(events, key=lambda event: event[0]):
        time.sleep(max(began + beat * 60 / TEMPO - time.perf_counter(), 0))
        receive(message)
