"""The bridge's part of the speed benchmark."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from pythonosc.osc_message_builder import build_msg

from hcdmg.bridge.app.rehearsal import first_pass
from hcdmg.bridge.planning.jobs import Answer, Follow, Job
from hcdmg.bridge.planning.planner import Planner
from hcdmg.engine.evaluation.melodies import random_melody
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.runtime.options import Options

HOST = "127.0.0.1"
NOTES_A_CLIP = 1600
SECONDS_MEASURED = 12


def live_latency(arranger: Arranger) -> dict[str, dict[str, float]]:
    """The planner's time for each beat of a first pass. A beat whose chord holds needs no new notes."""
    times: dict[bool, list[float]] = {False: [], True: []}

    class Timed(Planner):
        def answer(self, job: Job) -> Answer:
            began = time.perf_counter()
            plan = super().answer(job)
            if isinstance(job, Follow):
                times[plan is not None].append(1000 * (time.perf_counter() - began))
            return plan

    for seed in range(10):
        song, request = arranger.song_for(random_melody(32, time.time_ns() + seed), Options([("seed", seed)]))
        assert request
        first_pass(Timed(arranger), request, song)
    kinds = {"chord settled, and it holds": times[False], "chord settled, and new notes planned": times[True]}
    return {
        name: {"beats": len(own), "p50": float(np.median(own)), "p99": float(np.percentile(own, 99))}
        for name, own in kinds.items()
    }


class RunningBridge:
    """hcdmg-bridge as a real process, driven over OSC."""

    def __init__(self, options: list[str], scratch: Path) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        self._socket.bind((HOST, 0))
        self._socket.settimeout(60)
        command = [str(Path(sys.executable).with_name("hcdmg-bridge")), *options, "--takes", str(scratch)]
        command += ["--osc-port", "0", "--osc-reply-port", str(self._socket.getsockname()[1])]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self._port = int(self._said("OSC: send to").split(";")[0].rpartition(":")[2])
        self.panel = self._said("Panel:").split()[-1]

    def _said(self, beginning: str) -> str:
        return next(line for line in self._process.stdout or () if line.startswith(beginning))

    @property
    def _processes(self) -> list[Any]:
        bridge = psutil.Process(self._process.pid)
        return [bridge, *bridge.children()]

    @property
    def megabytes(self) -> float:
        return float(sum(process.memory_info().rss for process in self._processes)) / 1e6

    def __enter__(self) -> RunningBridge:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.communicate()
        self._socket.close()

    def send(self, name: str, *values: Any) -> None:
        self._socket.sendto(build_msg(f"/hcdmg/{name}", list(values)).dgram, (HOST, self._port))

    def _wait_for(self, name: str) -> None:
        while not self._socket.recv(65535).startswith(f"/hcdmg/{name}\0".encode()):
            pass

    def round_trip(self, bars: int, seed: int) -> Callable[[], object]:
        notes = random_melody(bars, seed).tracks[0].notes[["pitch", "start", "length", "velocity"]]
        self.send("clear")
        time.sleep(0.3)  # answers are rate-limited

        def work() -> None:
            for first in range(0, len(notes), NOTES_A_CLIP):
                self.send("melody", *(value for note in notes[first : first + NOTES_A_CLIP].tolist() for value in note))
                self.send("ping")
                self._wait_for("pong")
            self.send("arrange")
            self._wait_for("arranged")

        return work

    def load(self) -> dict[str, dict[str, float]]:
        """After a prompt, so that the text encoder is in memory too."""
        self.send("clear")
        self.send("prompt", "a warm and easy groove")
        self.send("tempo", 120)
        time.sleep(3)
        return {
            "stopped": self._measure(lambda: time.sleep(SECONDS_MEASURED)),
            "following live": self._measure(self._play),
        }

    def _play(self) -> None:
        for _, length, pitch, velocity, _ in (
            random_melody(SECONDS_MEASURED // 2, time.time_ns()).tracks[0].notes.tolist()
        ):
            self.send("note", pitch, velocity)
            time.sleep(length / 2)
            self.send("note", pitch, 0)

    def _measure(self, meanwhile: Callable[[], None]) -> dict[str, float]:
        processes = self._processes
        before, began = sum(sum(process.cpu_times()[:2]) for process in processes), time.perf_counter()
        meanwhile()
        used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
        return {"% of a core": 100 * used / (time.perf_counter() - began), "MB resident": self.megabytes}
