"""The beat model's file. It stands apart from the graphs, since the playing process loads it without ONNX Runtime."""

import zlib
from collections.abc import Mapping
from pathlib import Path

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.beatmodel import BeatModel
from hcdmg.engine.music.notes import Array
from hcdmg.engine.tensorfile import read_tensors, write_tensors

DEFAULT_BEATS = Path(__file__).parent.parent / "weights" / "beats.safetensors"
KIND, FORMAT = "beat model", 1


def checksum_of(tables: Mapping[str, Array]) -> int:
    return zlib.crc32(b"".join(tables[name].tobytes() for name in sorted(tables)))


def write_beat_model(folder: Path, tables: Mapping[str, Array]) -> Path:
    write_tensors(path := folder / DEFAULT_BEATS.name, KIND, FORMAT, tables, {"checksum": checksum_of(tables)})
    return path


def read_beat_model(folder: Path | None = None) -> BeatModel:
    """That of a model folder, or else the default's."""
    path = own if folder and (own := folder / DEFAULT_BEATS.name).exists() else DEFAULT_BEATS
    tables, header = read_tensors(path, KIND, FORMAT)
    if checksum_of(tables) != header.get("checksum"):
        raise UserError(f"{path} is damaged")
    return BeatModel.from_tables(tables)
