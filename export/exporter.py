"""Writing a model folder, and checking each graph in it against torch."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from hcdmg.engine.errors import UserError
from hcdmg.engine.model.cascade import Cascade, as_tensors, blank_inputs
from hcdmg.engine.model.checkpoint import Checkpoint
from hcdmg.engine.model.stages import Stage
from hcdmg.engine.music.band import silence
from hcdmg.engine.music.detail import encode_detail
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.traits import TRAIT, USUAL
from hcdmg.engine.runtime.devices import Graph
from hcdmg.engine.runtime.encoder import text_encoder
from hcdmg.engine.runtime.folder import write_folder
from hcdmg.engine.runtime.sampling import time_steps
from hcdmg.export import graphs, precision
from hcdmg.export.graphs import Tensors
from hcdmg.presets import Library

# The error that each precision may have, as a share of the torch output's spread.
TOLERANCE = {"int8": 0.15, "half": 0.02, "single": 0.001}
CHECKED_BARS = (1, 5, 20)


def export(saved: Checkpoint, folder: Path, device: str = "cpu", quantised: bool = True) -> dict[str, float]:
    """Returns each graph's error against torch. Nothing is written if one is too large."""
    model = saved.model.to(device).eval()
    forms = {"cpu": precision.int8 if quantised else precision.single, "cuda": precision.half}
    files, errors = {}, {}
    for name, reference in references(model).items():
        halves = _trace(model, name, reference, device)
        for target, convert in forms.items():
            converted = [convert(half) for half in halves]
            content = (graphs.with_loop(*converted) if len(halves) > 1 else converted[0]).SerializeToString()
            graph = Graph(content, device if target == "cuda" else "cpu")
            error = max(_error(graph, reference, _example(model, name, bars), device) for bars in CHECKED_BARS)
            if not error <= TOLERANCE[convert.__name__]:
                raise UserError(f"the {convert.__name__} {name} graph differs from torch by {error:.1%}")
            files[name, target], errors[f"{name} ({convert.__name__})"] = content, error
    write_folder(folder, files, *model_tables(saved))
    return errors


def model_tables(saved: Checkpoint) -> tuple[dict[str, Array], dict[str, Any]]:
    """All of a model folder but its graphs. The presets' embeddings are in it, so that they need no download."""
    prompts = [preset.prompt for preset in Library(TRAIT).built_in.values()]
    tables = saved.tables | saved.model.crf.arrays() | {"prompts": np.array([text_encoder()(text) for text in prompts])}
    return tables, {"config": asdict(saved.model.config), "prompts": prompts}


def references(model: Cascade) -> dict[str, partial[Tensors]]:
    """What each graph computes, in eager torch."""
    stages = {name: partial(_sample, stage) for name, stage in model.stages.items()}
    return stages | {"encode": partial(graphs.encode, model.vae), "decode": partial(graphs.decode, model.vae)}


def _trace(model: Cascade, name: str, reference: partial[Tensors], device: str) -> list[onnx.ModelProto]:
    if name in model.stages:
        inputs = as_tensors(blank_inputs(graphs.EXAMPLE_BARS)[name], torch.device(device))
        return list(graphs.stage_halves(model.stages[name], inputs))
    example = as_tensors(_example(model, name, graphs.EXAMPLE_BARS), torch.device(device))
    return [graphs.trace(model.vae, reference, example)]


def _sample(stage: Stage, feeds: Tensors) -> Tensors:
    condition, noisy = stage.denoiser.condition(feeds), feeds["noise"]
    for time, next_time in zip(feeds["times"], feeds["next_times"], strict=True):
        noisy, result = stage.step(noisy, time, next_time, feeds["given"], feeds["known"], condition)
    return {"result": result}


def _example(model: Cascade, name: str, bars: int) -> dict[str, Array]:
    """Random inputs of the right shapes, mostly zeros as real ones are."""
    random = np.random.default_rng(bars)
    if name in model.stages:
        arrays = blank_inputs(bars)[name]
        noise = random.standard_normal((1, 4 * bars, model.stages[name].denoiser.read_noisy.in_features), np.float32)
        # Few steps, and none near the end, where a rounding error may tip a choice.
        times = {key: value[:2] for key, value in time_steps(12).items()}
        style = random.standard_normal(arrays["style"].shape, np.float32) / 20
        others = {"noise": noise, "given": noise > 1, "known": np.sign(noise), "style": style} | times
        by_beat = [key for key in ("beats", "outline", "groove") if key in arrays]
        return arrays | {key: (random.random(arrays[key].shape) < 0.1).astype(np.float32) for key in by_beat} | others
    arrays = encode_detail(silence(4 * bars)[None], USUAL[None])
    arrays = {key: (random.random(value.shape) < (0.3 if key == "bits" else 0.04)) for key, value in arrays.items()}
    if name == "decode":
        latents = random.standard_normal((1, 4 * bars, 4 * model.config.latent))
        arrays = {"latents": latents, "bits": arrays["bits"], "shape": arrays["shape"]}
    return {key: value.astype(np.float32) for key, value in arrays.items()}


@torch.no_grad()
def _error(graph: Graph, reference: Callable[[Tensors], Tensors], feeds: dict[str, Array], device: str) -> float:
    found = graph(feeds)
    expected = {name: value.cpu().numpy() for name, value in reference(as_tensors(feeds, torch.device(device))).items()}
    return float(
        np.max([np.abs(found[name] - value).mean() / (value.std() + 1e-6) for name, value in expected.items()])
    )
