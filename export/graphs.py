"""The model as ONNX graphs of any length. Each stage is one graph that holds its whole denoising loop."""

import logging
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import onnx
import torch
from onnx import compose, helper
from torch import Tensor, nn

from hcdmg.engine.model.denoiser import Condition
from hcdmg.engine.model.stages import Stage
from hcdmg.engine.model.vae import Vae

type Tensors = dict[str, Tensor]
OPSET = 20  # the first with a Gelu operator
EXAMPLE_BARS = 7  # 28 beats: no other axis has that size, so it marks the axes that count beats
PER_STEP = ("noisy", "time", "next_time")
DECODED = ("roll", "voices", "touch", "kit")


class _Function(nn.Module):
    def __init__(self, owner: nn.Module, names: Sequence[str], function: Callable[[Tensors], Tensors]) -> None:
        super().__init__()
        self.owner, self.names, self.function = owner, names, function

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(dict(zip(self.names, tensors, strict=True))).values())


def trace(owner: nn.Module, function: Callable[[Tensors], Tensors], example: Tensors) -> onnx.ModelProto:
    dynamic = torch.export.Dim.DYNAMIC
    shapes = tuple(
        {axis: dynamic for axis, size in enumerate(t.shape) if size == 4 * EXAMPLE_BARS} for t in example.values()
    )
    for noisy_library in ("torch.onnx", "onnxscript"):
        logging.getLogger(noisy_library).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Function(owner, list(example), function).eval(),
            tuple(tensor.clone() for tensor in example.values()),
            input_names=list(example),
            output_names=list(function(example)),
            dynamic_shapes=(shapes,),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter's notes hold source paths, and its shapes trip the quantiser.
    graph = model.graph
    annotated: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for item in annotated:
        item.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model


def _flat(condition: Condition) -> Tensors:
    tensors = [condition.beats, condition.song, *condition.biases, *condition.chords, *condition.groove]
    return {f"condition_{index}": tensor for index, tensor in enumerate(tensors)}


def stage_halves(stage: Stage, inputs: Tensors) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """The graph that runs once, and the one that runs at each step."""

    layout = stage.denoiser.condition(inputs)
    biases, chords = len(layout.biases), len(layout.biases) + len(layout.chords)

    def prepare(tensors: Tensors) -> Tensors:
        return _flat(stage.denoiser.condition(tensors))

    def step(tensors: Tensors) -> Tensors:
        noisy, time, next_time, given, known, beats, song, *rest = tensors.values()
        condition = Condition(beats, song, rest[:biases], rest[biases:chords], rest[chords:])
        following, result = stage.step(noisy, time, next_time, given, known, condition)
        return {"following": following, "estimate": result}

    noisy = inputs["beats"].new_zeros(*inputs["beats"].shape[:2], stage.denoiser.read_noisy.in_features)
    times = noisy.new_ones(1)
    state = dict(zip(PER_STEP, (noisy, times, times), strict=True)) | {"given": noisy > 0, "known": noisy}
    with torch.no_grad():
        example = state | {name: tensor.contiguous() for name, tensor in prepare(inputs).items()}
    return trace(stage, prepare, inputs), trace(stage, step, example)


def with_loop(once: onnx.ModelProto, step: onnx.ModelProto) -> onnx.ModelProto:
    """Scan `step` over the times, so that nothing returns to Python, or leaves the GPU, between steps."""
    declared = {value.name: value for value in step.graph.input}
    body = compose.add_prefix_graph(step.graph, "step/", rename_inputs=False, rename_outputs=False)
    del body.input[len(PER_STEP) :]  # the others are read from the graph around it
    for value in (*body.input, *body.output):
        for axis in value.type.tensor_type.shape.dim:
            axis.ClearField("dim_param")
    graph = once.graph
    graph.input.extend([declared["given"], declared["known"]])
    graph.input.append(helper.make_value_info("noise", declared["noisy"].type))
    for name in ("times", "next_times"):
        graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["steps", 1]))
    graph.initializer.append(helper.make_tensor("last_step", onnx.TensorProto.INT64, [], [-1]))
    graph.node.append(
        helper.make_node(
            "Scan", ["noise", "times", "next_times"], ["sample", "estimates"], body=body, num_scan_inputs=2
        )
    )
    graph.node.append(helper.make_node("Gather", ["estimates", "last_step"], ["result"]))
    graph.ClearField("output")
    graph.output.append(helper.make_value_info("result", body.output[1].type))
    known_domains = {opset.domain for opset in once.opset_import}
    once.opset_import.extend(opset for opset in step.opset_import if opset.domain not in known_domains)
    return once


def encode(vae: Vae, tensors: Tensors) -> Tensors:
    return {"latents": vae.encode(tensors)[0].flatten(2)}


def decode(vae: Vae, tensors: Tensors) -> Tensors:
    decoded: Tensors = vae(tensors["latents"].unflatten(2, (4, -1)), tensors)
    return {name: decoded[name] for name in DECODED}
