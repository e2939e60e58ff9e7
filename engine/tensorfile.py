"""Safetensors files with a format version and a JSON header. Nothing is ever unpickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.notes import Array


def write_tensors(path: Path, kind: str, version: int, arrays: Mapping[str, Array], header: Mapping[str, Any]) -> None:
    metadata = {"hcdmg": json.dumps({"kind": kind, "format": version, **header})}
    content = safetensors.numpy.save({name: np.asarray(a, order="C") for name, a in arrays.items()}, metadata)
    write_whole(path, content, durable=True)


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Array], dict[str, Any]]:
    if not path.is_file():
        raise UserError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["hcdmg"])
            found_kind, found_version = header["kind"], int(header["format"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged, or is not an hcdmg {kind}") from error
    if found_kind != kind:
        raise UserError(f"{path} is not an hcdmg {kind}")
    if found_version > version:
        raise UserError(f"{path} has format {found_version} and this release reads up to {version}; upgrade hcdmg")
    return arrays, header
