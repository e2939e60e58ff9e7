"""Running ONNX graphs on the CPU or on CUDA."""

import contextlib
import io
import re
from collections.abc import Mapping
from typing import Any

import onnxruntime

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.notes import Array

DEVICES = ("auto", "cpu", "cuda")
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
SILENT = 4
INSTALL_CUDA = 'in the hcdmg folder run pip install ".[cuda]" and update the NVIDIA driver'

onnxruntime.disable_telemetry_events()  # for a program that imported ONNX Runtime before it imported us


class CudaError(UserError):
    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(f"{cause}; {cure}, or use --device cpu")


def session_options() -> Any:
    """One thread: a DAW leaves us one core, and these graphs are too small to gain from more."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = SILENT
    options.enable_cpu_mem_arena = False  # each graph would keep the memory of its longest window for ever
    return options


def cuda_obstacle() -> str | None:
    """Why CUDA cannot work here, as far as that shows without loading it."""
    import ctypes
    import sys

    if CUDA not in onnxruntime.get_available_providers():
        return "this ONNX Runtime has no CUDA provider; keep onnxruntime-gpu installed and remove onnxruntime"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver was found; install one"
    return None


def _brief(error: Exception) -> str:
    """ONNX Runtime names the node and its own source file first, and the cause after them."""
    text = " ".join(str(error).split())
    cause = re.search(r"(CUDA|CUBLAS|CUDNN) failure [^;]*|(cuDNN|Failed to (allocate|load)) [^;]*", text)
    return (cause[0].strip() if cause else text)[:200]


def _cuda_session(content: bytes) -> Any:
    if obstacle := cuda_obstacle():
        raise UserError(f"CUDA is not available: {obstacle}, or use --device cpu")
    onnxruntime.set_default_logger_severity(SILENT)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            onnxruntime.preload_dlls()
            session = onnxruntime.InferenceSession(content, session_options(), [CUDA, CPU])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise CudaError(f"CUDA did not load ({_brief(error)})", INSTALL_CUDA) from error
    if CUDA not in session.get_providers():  # it falls back to the CPU without raising
        raise CudaError("CUDA did not load, since a CUDA or cuDNN library is missing or too old", INSTALL_CUDA)
    session.disable_fallback()
    return session


class Graph:
    def __init__(self, content: bytes, device: str) -> None:
        self._on_cuda = cuda = device == "cuda"
        self._session = (
            _cuda_session(content) if cuda else onnxruntime.InferenceSession(content, session_options(), [CPU])
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        named = {name: feeds[name] for name in self._inputs}  # a graph of version 1 takes fewer
        try:
            results = self._session.run(self._outputs, named)
        except Exception as error:  # a missing cuDNN, or a full GPU, shows only now
            if not self._on_cuda:
                raise
            out_of_memory = re.search("memory|alloc_failed", str(error), re.IGNORECASE)
            cure = "close other programs that use the GPU" if out_of_memory else INSTALL_CUDA
            raise CudaError(f"CUDA failed ({_brief(error)})", cure) from error
        return dict(zip(self._outputs, results, strict=True))
