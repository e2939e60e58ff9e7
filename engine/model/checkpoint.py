"""Checkpoints: the networks, and the tables that are fitted beside them."""

import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hcdmg.engine.errors import UserError
from hcdmg.engine.model.cascade import Cascade
from hcdmg.engine.model.config import Config
from hcdmg.engine.music.notes import Array
from hcdmg.engine.runtime.folder import FORMAT as FOLDER_FORMAT
from hcdmg.engine.runtime.folder import TABLES, current_tables
from hcdmg.engine.tensorfile import read_tensors, write_tensors

FORMAT = 2
NAME = "checkpoint.safetensors"
WEIGHTS = "model."
PLAN_LAYERS = re.compile(r"denoiser\.(read_plan|gate)\.")


@dataclass
class Checkpoint:
    model: Cascade
    tables: dict[str, Array]
    history: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path, precision: type[np.floating] = np.float16) -> None:
        weights = {
            WEIGHTS + name: value.cpu().numpy().astype(precision) for name, value in self.model.state_dict().items()
        }
        header = {"config": asdict(self.model.config), "history": self.history}
        write_tensors(path, "checkpoint", FORMAT, weights | self.tables, header)

    @classmethod
    def load(cls, path: Path, **switches: Any) -> Checkpoint:
        """`path` is the file or its folder. `switches` change the parts of the config that have no weights."""
        path = path / NAME if path.is_dir() else path
        arrays, header = read_tensors(path, "checkpoint", FORMAT)
        weights = {name.removeprefix(WEIGHTS): arrays.pop(name) for name in list(arrays) if name.startswith(WEIGHTS)}
        try:
            model = Cascade(replace(Config(**header["config"]), **switches))
            state = {name: torch.from_numpy(value).float() for name, value in weights.items()}
            if header["format"] == 1:  # it lacks the layers that read the plan, which are zeros in a new model
                state |= {name: zeros for name, zeros in model.state_dict().items() if PLAN_LAYERS.search(name)}
            model.load_state_dict(state)
            return cls(model, current_tables(arrays or _beside(path), header["format"]), header["history"])
        except (KeyError, TypeError, RuntimeError) as error:
            raise UserError(f"{path} is damaged: its weights do not fit its config") from error


def _beside(path: Path) -> dict[str, Array]:
    """The default checkpoint lies in its model folder, and shares the tables with it."""
    tables, _ = read_tensors(path.parent / TABLES, "model", FOLDER_FORMAT)
    return {name: table for name, table in tables.items() if not name.startswith(("crf.", "prompts"))}
