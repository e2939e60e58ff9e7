"""The training loop: the VAE and the three stages under one joint loss (ERLD-HC eq. 15)."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, distributed, nn

from hcdmg.engine.model import checkpoint, losses
from hcdmg.engine.model.cascade import as_tensors
from hcdmg.engine.model.checkpoint import Checkpoint
from hcdmg.engine.training.batches import Batch, Batches
from hcdmg.engine.training.muon import Muon

STATE = "resume.safetensors"
MOMENTS = "optimiser."
WARM_UP = 0.01  # share of the run
SAVE_EVERY = 60  # seconds


@dataclass(frozen=True)
class Schedule:
    minutes: float
    steps: int | None = None  # if set, this ends the run, and not the time
    tokens: int = 4096  # beats a batch and process
    rate: float = 3e-3
    seed: int = 0
    vae_alone: float = 0.05  # the first share of the run; then the VAE only drifts, so that the latents hold still


def warm_cosine(progress: float) -> float:
    return min(progress / WARM_UP + 0.02, 1) * (1 + math.cos(math.pi * min(progress, 1))) / 2


class Trainer:
    def __init__(self, saved: Checkpoint, batches: Batches, schedule: Schedule, device: torch.device) -> None:
        self.saved, self.batches, self.schedule, self.device = saved, batches, schedule, device
        self.model = saved.model.to(device)
        self.history = saved.history
        for name, start in {"step": 0, "seconds": 0.0, "losses": [], "fine_tuning": False}.items():
            self.history.setdefault(name, start)
        self.rank, self.processes = 0, 1
        if distributed.is_initialized():
            self.rank, self.processes = distributed.get_rank(), distributed.get_world_size()
        self.parameters = {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}
        fast_bfloat = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
        self.autocast = torch.autocast(device.type, torch.bfloat16, fast_bfloat)
        self.optimisers = self._optimisers(torch.bfloat16 if fast_bfloat else torch.float32)

    def _optimisers(self, precision: torch.dtype) -> list[torch.optim.Optimizer]:
        """Muon for the hidden matrices, AdamW for the rest."""

        def groups(hidden: bool) -> list[dict[str, object]]:
            chosen = {
                name: weight
                for name, weight in self.parameters.items()
                if hidden == (weight.ndim == 2 and (".blocks." in name or "code_" in name))
            }
            return [
                {"params": [w for name, w in chosen.items() if name.startswith("vae") == vae]} for vae in (False, True)
            ]

        return [
            Muon(groups(True), precision),
            torch.optim.AdamW(groups(False), betas=(0.9, 0.98), weight_decay=0.01, fused=True),
        ]

    @property
    def progress(self) -> float:
        done = self.history["step"] / self.schedule.steps if self.schedule.steps else None
        return float(self.history["seconds"] / 60 / self.schedule.minutes if done is None else done)

    @property
    def _joint_from(self) -> float:
        return 0.0 if self.history["fine_tuning"] else self.schedule.vae_alone

    def losses(self, batch: Batch, backward: bool = False, vae_alone: bool = False) -> dict[str, float]:
        inputs = {stage: as_tensors(arrays, self.device) for stage, arrays in batch.inputs.items()}
        harmony, band = as_tensors(batch.harmony_truth, self.device), as_tensors(batch.band_truth, self.device)
        share = max(len(band["bits"]) // 16, 1) if backward and not vae_alone else len(band["bits"])
        terms: dict[str, Callable[[], Tensor]] = {
            "live" if batch.live else "harmony": lambda: losses.harmony_loss(
                self.model, inputs["harmony"], harmony, batch.live
            ),
            "rhythm": lambda: losses.rhythm_loss(self.model, inputs["rhythm"], band),
            "detail": lambda: losses.detail_loss(self.model, inputs["detail"], band),
            "vae": lambda: self.model.vae.loss({name: value[:share] for name, value in band.items()}),
        }
        values = {}
        for name in ["vae"] if vae_alone else terms:
            with self.autocast:
                loss = terms[name]()
            if backward:  # term by term, so that each one's activations are still in the cache
                loss.backward()
            values[name] = loss.item()
        return values

    def step(self) -> dict[str, float]:
        began = time.perf_counter()
        number = self.history["step"] * self.processes + self.rank
        torch.manual_seed(self.schedule.seed << 32 | number)
        self.model.zero_grad()
        vae_alone = self.progress < self._joint_from
        batch = self.batches.draw(number, self.schedule.tokens // (4 if vae_alone else 1), self.schedule.seed)
        values = self.losses(batch, True, vae_alone)
        if self.processes > 1:
            self._average_gradients()
        for part in (*self.model.stages.values(), self.model.vae):
            nn.utils.clip_grad_norm_(part.parameters(), 1.0)
        start, length = (0, self._joint_from) if vae_alone else (self._joint_from, 1 - self._joint_from)
        rate = self.schedule.rate * warm_cosine((self.progress - start) / length)
        vae_rate = rate * (2 if vae_alone else 0.005)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"], optimiser.param_groups[1]["lr"] = rate, vae_rate
            optimiser.step()
        spent = torch.tensor(time.perf_counter() - began, device=self.device)
        if self.processes > 1:  # every process must see the same progress
            distributed.broadcast(spent, 0)
        self.history["step"] += 1
        self.history["seconds"] += spent.item()
        return values

    def _average_gradients(self) -> None:
        gradients = [weight.grad for weight in self.parameters.values() if weight.grad is not None]
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / self.processes
        distributed.all_reduce(flat)
        for gradient, average in zip(gradients, flat.split([gradient.numel() for gradient in gradients]), strict=True):
            gradient.copy_(average.view_as(gradient))

    @torch.no_grad()
    def validate(self, batches: Batches) -> dict[str, float]:
        """The mean losses on the same few batches and the same noise each time."""
        torch.manual_seed(0)
        rows = [self.losses(batches.draw(number, self.schedule.tokens // 2, 0)) for number in range(8)]
        return {name: float(np.mean([row[name] for row in rows if name in row])) for name in rows[0] | rows[3]}

    def save(self, folder: Path) -> None:
        names: dict[Tensor, str] = {weight: name for name, weight in self.parameters.items()}
        moments = {
            f"{MOMENTS}{names[weight]}/{key}": value.cpu().numpy()
            for optimiser in self.optimisers
            for weight, state in optimiser.state.items()
            for key, value in state.items()
        }
        Checkpoint(self.model, self.saved.tables | moments, self.history).save(folder / STATE, np.float32)
        self.saved.save(folder / checkpoint.NAME)

    def restore_optimisers(self) -> None:
        """Move the moments that `save` stored from the checkpoint's tables into the optimisers."""
        owner = {
            w: optimiser for optimiser in self.optimisers for group in optimiser.param_groups for w in group["params"]
        }
        for stored in [name for name in self.saved.tables if name.startswith(MOMENTS)]:
            name, key = stored.removeprefix(MOMENTS).split("/")
            weight = self.parameters[name]
            owner[weight].state[weight][key] = torch.from_numpy(self.saved.tables.pop(stored)).to(self.device)
