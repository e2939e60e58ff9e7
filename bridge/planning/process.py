"""The planner in a process of its own, so that the model never delays a note. It is restarted if it dies."""

import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, get_args

from hcdmg.bridge.children import yield_to_bridge
from hcdmg.bridge.planning.jobs import Answer, Callback, Failure, Follow, Job, Notice, TakePresets
from hcdmg.engine.errors import UserError, cause_of
from hcdmg.presets import Preset

DIED = Failure("the planner stopped, and was restarted")


@dataclass(frozen=True)
class Ready:
    device: str


def _serve(connection: Connection, model: Path | None, device: str, stand_ins: Mapping[str, Preset]) -> None:
    yield_to_bridge()
    sys.setswitchinterval(0.0001)  # a live job gives up the interpreter often, and must get it back at once
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"], os.environ["HF_HUB_VERBOSITY"] = "1", "error"
    from hcdmg.bridge.planning.planner import Planner
    from hcdmg.engine.runtime.arranger import Arranger

    sending = threading.Lock()

    def send(message: object) -> None:
        with sending:
            connection.send(message)

    # Each kind has a thread, so that a live job waits for neither a whole window nor a download.
    threads = {kind: ThreadPoolExecutor(1) for kind in get_args(Job.__value__)}
    try:
        planner = Planner(Arranger(model, device, lambda notice: send(Notice(notice))))
        planner.arranger.model.load("harmony", "rhythm", "detail", "encode", "decode")
        for job in planner.first_jobs():
            threads[type(job)].submit(planner.answer, job).result()
    except Exception as error:
        send(Failure(cause_of(error)))
        return
    planner.answer(TakePresets(stand_ins))
    send(Ready(planner.arranger.device))

    live: list[Future[None]] = []  # the latest live job

    def answer(number: int, job: Job) -> None:
        if not isinstance(job, Follow):
            wait(live[:])  # the threads share one interpreter, and would halve its speed
        send((number, planner.answer(job)))

    with suppress(EOFError, OSError):
        while True:
            number, job = connection.recv()
            work = threads[type(job)].submit(answer, number, job)
            live[:] = [work] if isinstance(job, Follow) else live
    os._exit(0)  # the bridge has gone, and nobody waits for a job that is under way


class PlannerProcess:
    def __init__(
        self,
        model: Path | None,
        device: str,
        stand_ins: Mapping[str, Preset],
        post: Callable[[Callable[[], None]], None],
        say: Callable[[str], None],
    ) -> None:
        """`post` has a function called on the bridge's main thread."""
        self._arguments, self._post, self._say = (model, device, stand_ins), post, say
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
        process = context.Process(target=_serve, args=(theirs, *self._arguments), daemon=True, name="planner")
        process.start()
        self.process = process  # only now can `close` kill it
        theirs.close()
        try:
            greeting = self._next_message()
        except EOFError, OSError:
            greeting = Failure("the planner could not start")
        if isinstance(greeting, Failure):
            raise UserError(greeting.cause)
        return str(greeting.device)

    def _next_message(self) -> Any:
        """A notice that comes unasked says that the model has gone over to the CPU."""
        while isinstance(message := self._connection.recv(), Notice):
            self.device = "cpu"
            self._say(message.text)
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
            except EOFError, OSError:
                self._restart()

    def _restart(self) -> None:
        self.process.join()
        if self.process.exitcode == -signal.SIGTERM:  # the bridge has most likely been told to quit too
            time.sleep(1)
        said = ""
        while not self._closed:
            try:
                self._start()
                break
            except (UserError, OSError) as error:
                if said != (said := str(error)):
                    self._say(f"The planner cannot be restarted: {error}")
                time.sleep(1)
        for number in list(self._waiting):
            self._deliver(number, DIED)

    def _deliver(self, number: int, answer: Answer) -> None:
        if callback := self._waiting.pop(number, None):
            self._post(lambda: callback(answer))

    def close(self) -> None:
        self._closed = True
        self.process.kill()
