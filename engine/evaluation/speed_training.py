"""The part of the speed benchmark that needs torch."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from hcdmg.engine.evaluation.melodies import random_melody
from hcdmg.engine.model.checkpoint import Checkpoint
from hcdmg.engine.music.inputs import STYLE_SIZE
from hcdmg.engine.music.midifile import read_midi
from hcdmg.engine.music.notes import Array
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.training.batches import LENGTHS, Batches
from hcdmg.engine.training.passages import cut_passages
from hcdmg.engine.training.trainer import Schedule, Trainer
from hcdmg.export.exporter import export


def screening(arranger: Arranger, scratch: Path) -> Callable[[int, int], Callable[[], Array]]:
    def screen(path: Path) -> Array:
        return cut_passages(read_midi(path), 0, arranger.model.crf)

    def job(bars: int, seed: int) -> Callable[[], Array]:
        arranger.arrange_file(random_melody(bars, seed), path := scratch / "song.mid")
        return partial(screen, path)

    return job


def train_and_export(arranger: Arranger, saved: Checkpoint, scratch: Path) -> dict[str, dict[str, float]]:
    began = time.perf_counter()
    export(saved, scratch / "model")
    exporting = time.perf_counter() - began
    passages = screening(arranger, scratch)(160, 0)()
    batches = Batches(
        passages, np.zeros((len(passages), STYLE_SIZE)), np.arange(len(passages)), arranger.model.keyfinder
    )
    schedule = Schedule(minutes=60, vae_alone=0)
    trainer = Trainer(Checkpoint(saved.model.train(), {}), batches, schedule, torch.device("cpu"))
    for _ in LENGTHS:
        trainer.step()
    beats = schedule.tokens * len(LENGTHS) / trainer.history["seconds"]
    return {"training, beats a second": {"value": beats}, "export with its checks, seconds": {"value": exporting}}
