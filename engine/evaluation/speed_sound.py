"""The sampler's benchmark. The speakers play into a JACK server of its own, and are recorded."""

import gc
import importlib.util
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Self
from unittest import mock

import numpy as np
import psutil

from hcdmg.bridge.sound.device import CLIENT, PERIOD, PERIODS
from hcdmg.bridge.sound.render import wav_of
from hcdmg.bridge.sound.speakers import Speakers
from hcdmg.bridge.sound.stream import PART_ON
from hcdmg.bridge.sound.waveform import RATE
from hcdmg.engine.evaluation.melodies import random_melody
from hcdmg.engine.music.channels import DRUM_CHANNEL
from hcdmg.engine.music.notes import Array, ends
from hcdmg.engine.music.piece import DEFAULT_TEMPO, Piece
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.runtime.options import Options

STYLES = ("pop", "rock", "jazz", "ambient")
BARS = 8
JACK_PERIOD = 256  # frames
CLAVES, STRIKES, STRIKE_EVERY = 75, 40, 0.3
BYTES_A_SECOND = 4 * RATE


class JackRecorder:
    """Records what the speakers play, and when each of JACK's periods was ready."""

    def __init__(self) -> None:
        import jack

        gc.freeze()  # a full collection here would hold up JACK, and count as the speakers' dropout
        self._periods: list[tuple[float, Array]] = []
        self._client = jack.Client("recorder")
        self._input = self._client.inports.register("in")
        self._client.set_process_callback(self._process)
        self._client.activate()
        for side in self._client.get_ports(CLIENT, is_audio=True, is_output=True):
            self._client.connect(side, self._input)

    def _process(self, _frames: int) -> None:
        self._periods.append((time.perf_counter(), self._input.get_array() / 2))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self._client.close()

    @property
    def sound(self) -> Array:
        """The mean of left and right."""
        return np.concatenate([np.zeros(0), *(period for _, period in self._periods[:])])

    @property
    def period_times(self) -> Array:
        return np.array([ready for ready, _ in self._periods[:]])

    def time_of(self, frames: Array) -> Array:
        """By `perf_counter`, if each period began to play as it was ready."""
        periods, within = np.divmod(frames, len(self._periods[0][1]))
        return np.asarray(self.period_times[periods] + within / RATE)


def onsets(sound: Array, apart: float = 0.1) -> Array:
    """The frames at which short, equally loud sounds begin."""
    loud = np.flatnonzero(np.abs(sound) > np.abs(sound).max() / 4)
    return loud[np.diff(loud, prepend=-RATE) > apart * RATE]


@contextmanager
def _running(*command: object) -> Iterator[None]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def _latency(speakers: Speakers) -> dict[str, float]:
    struck = []
    with JackRecorder() as recorder:
        for _ in range(STRIKES):
            struck.append(time.perf_counter())
            speakers.note(struck[-1], DRUM_CHANNEL, CLAVES, 127)
            time.sleep(STRIKE_EVERY)
    delays = 1000 * (recorder.time_of(onsets(recorder.sound)) - struck)
    return {"least": float(delays.min()), "p50": float(np.median(delays)), "most": float(delays.max())}


def _perform(speakers: Speakers, piece: Piece) -> None:
    channels, notes = {part: channel for channel, part in PART_ON.items()}, []
    for track in piece.tracks:
        speakers.program(channel := channels[track.name.lower()], track.program)
        for end, (start, _, pitch, velocity, _) in zip(ends(track.notes).tolist(), track.notes.tolist(), strict=True):
            notes += [(start, velocity, channel, pitch), (end, 0, channel, pitch)]
    began = time.perf_counter()
    for quarter, velocity, channel, pitch in sorted(notes):
        due = began + quarter * 60 / DEFAULT_TEMPO
        time.sleep(max(due - time.perf_counter(), 0))
        speakers.note(due, channel, pitch, velocity)


def _load(speakers: Speakers, piece: Piece | None) -> dict[str, float]:
    """A dropout is a wait for a period that is longer than all that a sound card would hold."""
    process = psutil.Process(speakers.process.pid)
    with JackRecorder() as recorder:
        before, began = sum(process.cpu_times()[:2]), time.perf_counter()
        if piece:
            _perform(speakers, piece)
        else:
            time.sleep(4 * BARS * 60 / DEFAULT_TEMPO)
        share = (sum(process.cpu_times()[:2]) - before) / (time.perf_counter() - began)
    waits = 1000 * np.diff(recorder.period_times)
    return {
        "% of a core": 100 * share,
        "MB resident": process.memory_info().rss / 1e6,
        "longest wait, ms": float(waits.max()),
        "dropouts": int((waits > PERIOD * PERIODS).sum()),
    }


def _render_speed(piece: Piece) -> dict[str, float]:
    began = time.process_time()
    seconds = len(wav_of(piece)) / BYTES_A_SECOND
    return {"times real time": seconds / (time.process_time() - began)}


def sound_tables(arranger: Arranger) -> dict[str, dict[str, dict[str, float]]]:
    """By title. Those of the speakers need jackd and the package jack-client."""
    pieces = {}
    for style in STYLES:
        song, _ = arranger.song_for(random_melody(BARS, time.time_ns()), Options([("style", style)]))
        pieces[style] = arranger.fill(song)
    tables = {"Rendering a WAV": {style: _render_speed(piece) for style, piece in pieces.items()}}
    if not shutil.which("jackd") or not importlib.util.find_spec("jack"):
        return tables
    server = "hcdmg-speed"
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, JACK_DEFAULT_SERVER=server, JACK_NO_AUDIO_RESERVATION="1"))
        driver = "-d", "dummy", "-r", RATE, "-p", JACK_PERIOD
        stack.enter_context(_running("jackd", "-n", server, "-S", *driver))  # in real time, if it may
        subprocess.run(["jack_wait", "-s", server, "-w", "-t", "10"], check=True, capture_output=True)
        speakers = stack.enter_context(closing(Speakers(print)))
        if not speakers.wait_until_settled(30):
            return tables
        stack.enter_context(_running(sys.executable, "-c", "while True: pass"))
        tables["Key to sound, beside a busy process (ms)"] = {"at JACK's output": _latency(speakers)}
        played = {"silent": None, **pieces}
        tables["The speakers, beside a busy process"] = {name: _load(speakers, own) for name, own in played.items()}
    return tables
