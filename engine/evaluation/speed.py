"""The speed benchmark: each feature through each interface, on one core, on melodies drawn afresh."""

import importlib.util
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from hcdmg.bridge.app.rehearsal import Rehearsal
from hcdmg.bridge.planning.planner import Planner
from hcdmg.bridge.playing.session import Setup
from hcdmg.engine.evaluation import speed_bridge
from hcdmg.engine.evaluation.melodies import random_melody
from hcdmg.engine.evaluation.report import Report
from hcdmg.engine.music.midifile import dump_midi
from hcdmg.engine.music.notes import starting_in
from hcdmg.engine.music.piece import DEFAULT_TEMPO
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.runtime.encoder import text_encoder
from hcdmg.engine.runtime.folder import DEFAULT_MODEL
from hcdmg.engine.runtime.options import Options
from hcdmg.engine.song.song import Song

type Job = Callable[[int, int], Callable[[], object]]  # from bars and a seed to the work that is timed


def milliseconds(job: Job, bars: int, repeats: int) -> float:
    """The median, each time on another melody."""
    times = []
    for _ in range(repeats):
        work = job(bars, random.randrange(2**31))
        began = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def _command(*words: object) -> Callable[[], object]:
    return partial(subprocess.run, list(map(str, words)), check=True, capture_output=True)


class Bench:
    def __init__(self, arranger: Arranger, model: Path | None, scratch: Path, sizes: Sequence[int]) -> None:
        self.arranger, self.model, self.scratch, self.sizes = arranger, model or DEFAULT_MODEL, scratch, sizes
        self.options = ["--model", str(self.model), "--device", arranger.device]

    def by_size(self, job: Job, repeats: int) -> dict[str, float]:
        job(4, 0)()
        return {f"{bars} bars": milliseconds(job, bars, max(repeats * 16 // max(bars, 16), 1)) for bars in self.sizes}

    def melody(self, bars: int, seed: int) -> Path:
        (path := self.scratch / "melody.mid").write_bytes(dump_midi(random_melody(bars, seed)))
        return path

    def python(self, arranger: Arranger, **options: object) -> Job:
        return lambda bars, seed: partial(
            arranger.arrange_file, self.melody(bars, seed), self.scratch / "band.mid", **options
        )

    def _arranged_song(self, bars: int, seed: int) -> Song:
        song, _ = self.arranger.song_for(random_melody(bars, seed), Options())
        self.arranger.fill(song)
        return song

    def edit(self, bars: int, seed: int) -> Callable[[], object]:
        """A bar of the melody is played a tone higher, and the bridge's planner gives it new notes."""
        song, bar = self._arranged_song(bars, seed), seed % bars
        notes = starting_in(song.now.melody, 4 * bar, 4 * bar + 4)
        notes["pitch"] += 2
        rehearsal = Rehearsal(Planner(self.arranger), song, Setup())

        def work() -> None:
            song.hear_clip(notes, DEFAULT_TEMPO)
            rehearsal.settle(0.0)

        return work

    def suggest(self, bars: int, seed: int) -> Callable[[], object]:
        return partial(self.arranger.suggest_in, self._arranged_song(bars, seed), seed % bars + 1)

    def command(self, *options: str) -> Job:
        program = Path(sys.executable).with_name("hcdmg-arrange")
        return lambda bars, seed: _command(
            program, self.melody(bars, seed), "-o", self.scratch / "band.mid", *self.options, *options
        )

    def mma(self, bars: int, seed: int) -> Callable[[], object]:
        """MMA is handed its chords, so it does only part of the work."""
        names = random.Random(seed).choices(["C", "F", "G", "Am", "Dm", "Em"], k=bars)
        (path := self.scratch / "song.mma").write_text("\n".join(["Tempo 120", "Groove PopBallad", *names, ""]))
        return _command("mma", "-m", 10 * bars, path)

    def share_of_mma(self, bars: int, repeats: int) -> float:
        """The two take turns, since a shared machine's speed drifts."""
        ours = self.python(self.arranger)
        return statistics.median(milliseconds(ours, bars, 1) / milliseconds(self.mma, bars, 1) for _ in range(repeats))

    def arranging(self) -> dict[str, dict[str, float]]:
        rows = {"Python, file to file": self.by_size(self.python(self.arranger), 41)}
        if shutil.which("mma"):
            rows["mma, start to exit"] = self.by_size(self.mma, 21)
        rows["hcdmg-arrange, start to exit"] = self.by_size(self.command(), 7)
        rows["hcdmg-arrange --live"] = self.by_size(self.command("--live"), 3)
        rows["an edit, to new notes"] = self.by_size(self.edit, 31)
        rows["suggest"] = self.by_size(self.suggest, 21)
        for steps in (16, 32, 64):
            rows[f"Python, {steps} steps"] = {"16 bars": milliseconds(self.python(self.arranger, steps=steps), 16, 11)}
        text_encoder()

        def new_prompt(bars: int, seed: int) -> Callable[[], object]:
            return self.python(self.arranger, prompt=f"warm and slow, take {seed}")(bars, seed)

        return rows | {"Python, a new prompt": {"16 bars": milliseconds(new_prompt, 16, 21)}}

    def with_torch(self, report: Report) -> None:
        import torch

        from hcdmg.engine.evaluation import speed_training
        from hcdmg.engine.evaluation.eager import EagerModel
        from hcdmg.engine.model.checkpoint import Checkpoint

        torch.set_num_threads(1)
        saved = Checkpoint.load(DEFAULT_MODEL)
        rows = {"Python on eager torch": self.by_size(self.python(Arranger(EagerModel(saved))), 11)}
        rows["screening a song"] = self.by_size(speed_training.screening(self.arranger, self.scratch), 5)
        report.table("With torch (ms)", rows)
        report.table("Training and export", speed_training.train_and_export(self.arranger, saved, self.scratch))


def run(arranger: Arranger, model: Path | None, sizes: Sequence[int], report: Report) -> None:
    cores = os.sched_getaffinity(0) if sys.platform == "linux" else None
    if sys.platform == "linux" and cores:
        os.sched_setaffinity(0, {min(cores)})  # child processes inherit it
    pinned = "one core" if cores else "one thread"
    report.say(f"{platform.platform()}, Python {platform.python_version()}, {pinned}, device {arranger.device}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arranger, model, Path(scratch), sizes)
        rows = bench.arranging()
        with speed_bridge.RunningBridge(bench.options, Path(scratch)) as bridge:
            rows["OSC, clip to answer"] = bench.by_size(bridge.round_trip, 7)
            load = bridge.load()
        report.table("Arranging (ms, median)", rows)
        if shutil.which("mma"):
            shares = {f"{bars} bars": bench.share_of_mma(bars, max(640 // max(bars, 16), 3)) for bars in sizes}
            report.table("As a share of mma's time", {"Python, file to file": shares})
        report.table("Live, from the last note heard (ms)", speed_bridge.live_latency(arranger))
        report.table("The bridge, all its processes", load)
        if importlib.util.find_spec("torch"):
            bench.with_torch(report)
