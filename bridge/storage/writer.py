"""A thread that writes files, so that a slow disk delays no note. What fails is tried again until it succeeds."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from hcdmg.engine.errors import cause_of

RETRY = 1.0  # seconds


@dataclass(eq=False)
class Task:
    name: str  # of what is saved
    work: Callable[[], object]
    due: float = 0.0


class Writer:
    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._tasks: dict[Hashable, Task] = {}
        self._failures: dict[Hashable, str] = {}
        self._changed, self._working = threading.Condition(), threading.Lock()
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def failure(self) -> str:
        """Why something is unsaved, or nothing."""
        return next(iter(self._failures.copy().values()), "")

    def submit(self, key: Hashable, name: str, work: Callable[[], object]) -> None:
        """It takes the place of one with the same key that has yet to succeed."""
        with self._changed:
            waiting = self._tasks.get(key)
            self._tasks[key] = Task(name, work, waiting.due if waiting else 0.0)
            self._changed.notify()

    def flush(self) -> list[Hashable]:
        """Try each task now. Returns the keys of those that fail."""
        self._attempt_those_due(float("inf"))
        with self._changed:
            return list(self._tasks)

    def withdraw(self, key: Hashable) -> None:
        with self._working, self._changed:
            self._tasks.pop(key, None)
            self._failures.pop(key, None)

    def _run(self) -> None:
        while True:
            with self._changed:
                due = min((task.due for task in self._tasks.values()), default=None)
                self._changed.wait(None if due is None else max(due - time.perf_counter(), 0))
            self._attempt_those_due(time.perf_counter())

    def _attempt_those_due(self, now: float) -> None:
        with self._working:
            with self._changed:
                due = [(key, task) for key, task in self._tasks.items() if task.due <= now]
            for key, task in due:
                self._attempt(key, task)

    def _attempt(self, key: Hashable, task: Task) -> None:
        try:
            task.work()
        except Exception as error:  # whatever it was, the work must not be dropped
            if key not in self._failures:
                self._report(f"Could not save the {task.name}, and will keep trying: {cause_of(error)}")
            with self._changed:
                self._failures[key] = f"the {task.name} is not saved: {cause_of(error)}"
                self._tasks[key].due = time.perf_counter() + RETRY
            return
        with self._changed:
            if self._tasks[key] is task:
                del self._tasks[key]
        if self._failures.pop(key, None):
            self._report(f"The {task.name} has been saved after all")
