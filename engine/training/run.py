"""A training run in its folder: prepare or reuse the data, start or resume, train, and save as it goes."""

import json
import os
import signal
import time
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress
from torch import distributed

from hcdmg.engine.errors import UserError
from hcdmg.engine.model.cascade import Cascade
from hcdmg.engine.model.checkpoint import Checkpoint
from hcdmg.engine.model.config import Config
from hcdmg.engine.model.crf import Crf
from hcdmg.engine.music.keyfinder import KeyFinder
from hcdmg.engine.training import dataset
from hcdmg.engine.training.batches import Batches
from hcdmg.engine.training.trainer import SAVE_EVERY, STATE, Schedule, Trainer


@dataclass(frozen=True)
class Run:
    corpus: Path
    folder: Path
    schedule: Schedule
    config: Config = field(default_factory=Config)
    switches: dict[str, Any] = field(default_factory=dict)  # changes to the config, also to that of `base`
    base: Path | None = None  # fine-tune this checkpoint
    data: Path | None = None  # where the prepared corpus lies, if not in `folder`
    device: str = "auto"
    jobs: int = 1
    crf: Crf | None = None  # in place of the one that was fitted with the data


def train(run: Run) -> Checkpoint:
    device = _join_processes(run.device)
    first = not distributed.is_initialized() or distributed.get_rank() == 0
    data = run.data or run.folder / "data"
    base = Checkpoint.load(run.base, **run.switches) if run.base else None
    torch.manual_seed(run.schedule.seed)
    if first and not dataset.is_prepared(data):
        dataset.prepare(run.corpus, data, run.base, run.jobs)
    if distributed.is_initialized():
        distributed.barrier()
    prepared_from = json.loads((data / dataset.REPORT).read_bytes())["folder"]
    if prepared_from != str(run.corpus.resolve()):
        raise UserError(f"{run.folder} holds a run on {prepared_from}; choose another --out")
    passages, styles, aside = dataset.load(data)
    saved = Checkpoint.load(run.folder / STATE) if (run.folder / STATE).exists() else _start(run, data, base)
    keyfinder = KeyFinder.from_tables(saved.tables)
    trainer = Trainer(saved, Batches(passages, styles, np.flatnonzero(~aside), keyfinder), run.schedule, device)
    trainer.restore_optimisers()
    validation = Batches(passages, styles, np.flatnonzero(aside if aside.any() else ~aside), keyfinder)
    _loop(trainer, validation, run.folder if first else None)
    if distributed.is_initialized():
        distributed.destroy_process_group()
    return saved


def _join_processes(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("torch finds no CUDA device; install a CUDA build of torch, or use --device cpu")
    device = torch.device("cpu")
    if name != "cpu" and torch.cuda.is_available():
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))))
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:  # set by torchrun; the others wait while the first one screens
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=6))
    return device


def _start(run: Run, data: Path, base: Checkpoint | None) -> Checkpoint:
    torch.manual_seed(run.schedule.seed)
    model = base.model if base else Cascade(replace(run.config, **run.switches))
    tables = dataset.load_tables(data, model.crf)
    if run.crf:
        model.crf.load_state_dict(run.crf.state_dict())
    return Checkpoint(model, tables, {"fine_tuning": bool(base)})


def _loop(trainer: Trainer, validation: Batches, folder: Path | None) -> None:
    """Only the process that is given the `folder` reports and saves."""
    stopped: list[int] = []
    handlers = {
        number: signal.signal(number, lambda n, _: stopped.append(n)) for number in (signal.SIGINT, signal.SIGTERM)
    }

    def record() -> None:
        if folder:
            values = trainer.validate(validation)
            trainer.history["losses"].append({"step": trainer.history["step"]} | values)
            trainer.save(folder)
            figures = ", ".join(f"{name} {value:.3f}" for name, value in values.items())
            print(f"{min(trainer.progress, 1):4.0%} step {trainer.history['step']}: {figures}", flush=True)

    record()
    saved_at = time.monotonic()
    with Progress(disable=folder is None) as bars:
        bar = bars.add_task("Training", total=1)
        while trainer.progress < 1 and not stopped:
            trainer.step()
            bars.update(bar, completed=trainer.progress)
            if time.monotonic() - saved_at > SAVE_EVERY:
                record()
                saved_at = time.monotonic()
    record()
    for number, handler in handlers.items():
        signal.signal(number, handler)
    if stopped:
        raise KeyboardInterrupt
