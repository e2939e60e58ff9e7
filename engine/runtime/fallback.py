"""A model on CUDA that goes over to the CPU when CUDA fails, for `--device auto`."""

from collections.abc import Callable, Mapping
from pathlib import Path

from hcdmg.engine.music.notes import Array
from hcdmg.engine.runtime.devices import CudaError
from hcdmg.engine.runtime.folder import Model


class FallbackModel(Model):
    def __init__(self, folder: Path, report: Callable[[str], None]) -> None:
        super().__init__(folder, "cuda")
        self._report = report

    def load(self, *graphs: str) -> None:
        try:
            super().load(*graphs)
        except CudaError as error:
            self._use_cpu(error)
            super().load(*graphs)

    def run(self, graph: str, feeds: Mapping[str, Array]) -> dict[str, Array]:
        try:
            return super().run(graph, feeds)
        except CudaError as error:
            self._use_cpu(error)
            return super().run(graph, feeds)

    def _use_cpu(self, error: CudaError) -> None:
        self.device, self.graphs = "cpu", {}
        self._report(f"Using the CPU. {error}")
