"""The planner in a process of its own, so that the model never delays a note. It is restarted if it dies."""

import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hcdmg.bridge.jobs import Answer, Embed, Failure, Job, Ready
from hcdmg.engine.errors import UserError

Callback = Callable[[Answer], None]
DIED = Failure("the planner stopped, and was restarted")


@dataclass(frozen=True)
class FellBack:
    """Sent unasked, when the model has gone over to the CPU."""

    notice: str


def _serve(connection: Connection, model: Path | None, device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the bridge, which then closes the pipe
    sys.setswitchinterval(0.001)
    if sys.platform != "win32":
        os.nice(5)  # notes and audio come first
    if sys.platform == "linux":
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # waking, it does not push them off their core
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"], os.environ["HF_HUB_VERBOSITY"] = "1", "error"
    from hcdmg.bridge.planner import Planner
    from hcdmg.engine.runtime.arranger import Arranger

    sending = threading.Lock()

    def send(message: object) -> None:
        with sending:
            connection.send(message)

    try:
        planner = Planner(Arranger(model, device, lambda notice: send(FellBack(notice))))
        planner.arranger.model.load("harmony", "rhythm", "detail", "encode", "decode")
        planner.arranger.arrange(bars=4)  # the first run is slow
    except UserError as error:
        send(Failure(str(error)))
        return
    send(Ready(planner.arranger.device))

    def answer(number: int, job: Job) -> None:
        send((number, planner.answer(job)))

    with suppress(EOFError, OSError):
        while True:
            number, job = connection.recv()
            if isinstance(job, Embed):  # it may have to download
                threading.Thread(target=answer, args=(number, job), daemon=True).start()
            else:
                answer(number, job)


class PlannerProcess:
    def __init__(
        self, model: Path | None, device: str, post: Callable[[Callable[[], None]], None], say: Callable[[str], None]
    ) -> None:
        """`post` has a function called on the bridge's main thread."""
        self._arguments, self._post, self._say = (model, device), post, say
        self._numbers = count()
        self._waiting: dict[int, Callback] = {}
        self._outbox: queue.SimpleQueue[tuple[int, Job]] = queue.SimpleQueue()
        self._closed = False
        self.device = self._start()
        for work in (self._send, self._receive):
            threading.Thread(target=work, daemon=True).start()

    def _start(self) -> str:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, *self._arguments), daemon=True, name="planner")
        self.process.start()
        theirs.close()
        try:
            greeting = self._next_message()
        except (EOFError, OSError):
            greeting = Failure("the planner could not start")
        if isinstance(greeting, Failure):
            raise UserError(greeting.cause)
        return str(greeting.device)

    def _next_message(self) -> Any:
        while isinstance(message := self._connection.recv(), FellBack):
            self.device = "cpu"
            self._say(message.notice)
        return message

    def submit(self, job: Job, callback: Callback) -> None:
        self._waiting[number := next(self._numbers)] = callback
        self._outbox.put((number, job))

    def _send(self) -> None:
        while True:
            numbered = self._outbox.get()
            with suppress(OSError):  # the receiver notices, and answers for it
                self._connection.send(numbered)

    def _receive(self) -> None:
        while not self._closed:
            try:
                self._deliver(*self._next_message())
            except (EOFError, OSError):
                self._restart()

    def _restart(self) -> None:
        self.process.join()
        while not self._closed:
            try:
                self._start()
                break
            except UserError:
                time.sleep(1)
        for number in list(self._waiting):
            self._deliver(number, DIED)

    def _deliver(self, number: int, answer: Answer) -> None:
        if callback := self._waiting.pop(number, None):
            self._post(lambda: callback(answer))

    def close(self) -> None:
        self._closed = True
        self.process.kill()
