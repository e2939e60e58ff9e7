"""The model folder: five ONNX graphs for each device, and `model.safetensors` with the tables."""

import zlib
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.beatmodel import BeatModel
from hcdmg.engine.music.crf import ChordCrf
from hcdmg.engine.music.dynamics import Dynamics
from hcdmg.engine.music.formfinder import FormFinder
from hcdmg.engine.music.keyfinder import KeyFinder
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.palette import Palette
from hcdmg.engine.music.picker import MelodyPicker
from hcdmg.engine.music.wishes import WishReader
from hcdmg.engine.runtime.beatfile import checksum_of, read_beat_model
from hcdmg.engine.runtime.devices import Graph
from hcdmg.engine.runtime.upgrade import knows_form, upgraded, with_form
from hcdmg.engine.tensorfile import read_tensors, write_tensors

DEFAULT_MODEL = Path(__file__).parent.parent / "weights"
FORMAT = 2
TABLES = "model.safetensors"


def _file_name(graph: str, device: str) -> str:
    return f"{graph}.{device}.onnx"


def write_folder(
    folder: Path, graphs: Mapping[tuple[str, str], bytes], tables: Mapping[str, Array], header: Mapping[str, Any]
) -> None:
    checksums = {TABLES: checksum_of(tables)}
    for key, content in graphs.items():
        write_whole(folder / _file_name(*key), content)
        checksums[_file_name(*key)] = zlib.crc32(content)
    write_tensors(folder / TABLES, "model", FORMAT, tables, {**header, "checksums": checksums})


def current_tables(tables: dict[str, Array], version: int) -> dict[str, Array]:
    """The tables of a model folder or a checkpoint, as the current version has them."""
    if version > 1 and knows_form(tables):
        return tables
    default, _ = read_tensors(DEFAULT_MODEL / TABLES, "model", FORMAT)
    return with_form(tables if version > 1 else upgraded(tables, default), default)


class Model:
    """A model folder, loaded for one device. Each graph is loaded when it is first run."""

    def __init__(self, folder: Path, device: str) -> None:
        if not (folder / TABLES).is_file():
            raise UserError(f"{folder} is not a model folder: it has no {TABLES}. hcdmg-export writes one")
        tables, header = read_tensors(folder / TABLES, "model", FORMAT)
        self.folder, self.device = folder, device
        self.graphs: dict[str, Callable[[Mapping[str, Array]], dict[str, Array]]] = {}
        try:
            self._checksums: dict[str, int] = header["checksums"]
            self._verify(TABLES, checksum_of(tables))
            self._use(current_tables(tables, header["format"]), header)
        except (KeyError, TypeError) as error:
            raise UserError(f"{folder / TABLES} is damaged: it lacks {error}") from error

    def _use(self, tables: Mapping[str, Array], header: Mapping[str, Any]) -> None:
        self.latent: int = header["config"]["latent"]
        self.uses_crf: bool = header["config"]["crf"] != "none"
        self.prompts: dict[str, Array] = dict(zip(header["prompts"], tables["prompts"], strict=True))
        self.crf, self.palette = ChordCrf.from_tables(tables), Palette.from_tables(tables)
        self.picker, self.keyfinder = MelodyPicker.from_tables(tables), KeyFinder.from_tables(tables)
        self.wishes, self.richness = WishReader.from_tables(tables), tables["richness"]
        self.formfinder, self.dynamics = FormFinder.from_tables(tables), Dynamics.from_tables(tables)

    @cached_property
    def beats(self) -> BeatModel:
        return read_beat_model(self.folder)

    def _verify(self, name: str, checksum: int) -> None:
        if checksum != self._checksums.get(name):
            raise UserError(f"{self.folder / name} is damaged or belongs to another model; export the model again")

    def load(self, *graphs: str) -> None:
        for graph in (graph for graph in graphs if graph not in self.graphs):
            path = self.folder / _file_name(graph, self.device)
            if not path.is_file():
                raise UserError(f"{path} is missing; export the model again")
            content = path.read_bytes()
            self._verify(path.name, zlib.crc32(content))
            self.graphs[graph] = Graph(content, self.device)

    def run(self, graph: str, feeds: Mapping[str, Array]) -> dict[str, Array]:
        self.load(graph)
        return self.graphs[graph](feeds)
