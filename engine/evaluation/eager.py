"""A checkpoint run in eager torch, in the place of its exported graphs."""

from collections.abc import Mapping
from functools import partial

import torch

from hcdmg.engine.model.cascade import as_tensors
from hcdmg.engine.model.checkpoint import Checkpoint
from hcdmg.engine.music.notes import Array
from hcdmg.engine.runtime.folder import DEFAULT_MODEL, Model
from hcdmg.export.exporter import model_tables, references


class EagerModel(Model):
    def __init__(self, saved: Checkpoint) -> None:
        self.folder, self.device = DEFAULT_MODEL, "cpu"  # a checkpoint has no beat model
        self._use(*model_tables(saved))
        self.graphs = {name: partial(_run, function) for name, function in references(saved.model.cpu().eval()).items()}


@torch.no_grad()
def _run(function: partial[dict[str, torch.Tensor]], feeds: Mapping[str, Array]) -> dict[str, Array]:
    return {name: value.numpy() for name, value in function(as_tensors(dict(feeds), torch.device("cpu"))).items()}
