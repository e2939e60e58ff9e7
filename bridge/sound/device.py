"""The speakers' own process. A device's callback needs the GIL, so it can share an interpreter with no other work."""

import gc
import os
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

import miniaudio
from miniaudio import Backend

from hcdmg.bridge.sound.bank import decode_all
from hcdmg.bridge.sound.stream import Stream
from hcdmg.bridge.sound.waveform import RATE
from hcdmg.engine.errors import UserError

CLIENT = "hcdmg-sound"
PERIOD, PERIODS = 5, 3  # ms, and how many of them the device holds
# A running JACK owns the sound card. miniaudio settles on the first system that loads, even if that has no device.
BACKENDS = (Backend.JACK, Backend.WASAPI, Backend.COREAUDIO, Backend.PULSEAUDIO, Backend.ALSA)
WATCH_EVERY, MOST_IDLE = 0.05, 40  # seconds, and how many looks may find that the device has asked for nothing
TIME_TO_CLOSE = 1.0  # seconds
READY = ""
NO_DEVICE = "No audio device was found. Connect speakers or headphones, and turn the sound on again"
VANISHED = "The audio device has vanished. Connect it, and turn the sound on again"
NO_SAMPLES = "The samples are missing or damaged. Install hcdmg again"


def serve(messages: Connection, news: Connection) -> None:
    """Sends READY once there is sound, and the cause once there is none. It ends when `messages` is closed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # ALSA and JACK complain there
    for name in ("SIGINT", "SIGQUIT", "SIGBREAK", "SIGHUP"):  # these are for the bridge
        signal.signal(getattr(signal, name, signal.SIGINT), signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    sys.setswitchinterval(0.0002)
    stream, done = Stream(), threading.Event()
    threading.Thread(target=_receive, args=(messages, stream, done), daemon=True).start()
    with ExitStack() as stack:
        try:
            # It must be closed: JACK keeps its other clients waiting for one that just disappears.
            device = stack.enter_context(_open_device())
            _load_samples()
            _play(device, stream, news, done)
        except UserError as error:
            news.send(str(error))
        finally:
            _exit_soon()
    os._exit(0)


def _receive(messages: Connection, stream: Stream, done: threading.Event) -> None:
    with suppress(EOFError, OSError):
        while True:
            stream.inbox.extend(messages.recv())
    done.set()
    _exit_soon()


def _exit_soon() -> None:
    """Opening or closing a device can hang."""
    threading.Timer(TIME_TO_CLOSE, os._exit, (0,)).start()


def _open_device() -> miniaudio.PlaybackDevice:
    for backend in BACKENDS:
        with suppress(miniaudio.MiniaudioError):
            return miniaudio.PlaybackDevice(
                miniaudio.SampleFormat.FLOAT32, 2, RATE, PERIOD, None, PERIODS, [backend], app_name=CLIENT
            )
    raise UserError(NO_DEVICE)


def _load_samples() -> None:
    try:
        decode_all()
    except (UserError, miniaudio.DecodeError) as error:
        raise UserError(NO_SAMPLES) from error
    gc.freeze()


def _play(device: miniaudio.PlaybackDevice, stream: Stream, news: Connection, done: threading.Event) -> None:
    """miniaudio does not always say that a device has gone, but it stops asking for sound."""
    next(blocks := stream.blocks())
    try:
        device.start(blocks)
    except miniaudio.MiniaudioError as error:
        raise UserError(NO_DEVICE) from error
    reached = idle = 0
    while idle < MOST_IDLE:  # counted, not timed, since the computer may sleep
        if done.wait(WATCH_EVERY):
            return
        frame = stream.sampler.frame
        if frame and not reached:
            news.send(READY)
        reached, idle = frame, idle + 1 if frame == reached else 0
    raise UserError(VANISHED if reached else NO_DEVICE)
