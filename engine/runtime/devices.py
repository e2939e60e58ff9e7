"""Running ONNX graphs on the CPU or on CUDA."""

import contextlib
import io
from collections.abc import Mapping
from typing import Any

import onnxruntime

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.notes import Array

DEVICES = ("auto", "cpu", "cuda")
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
SILENT = 4


def session_options() -> Any:
    """One thread: a DAW leaves us one core, and these graphs are too small to gain from more."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = SILENT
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


def _cuda_session(content: bytes) -> Any:
    if obstacle := cuda_obstacle():
        raise UserError(f"CUDA is not available: {obstacle}, or use --device cpu")
    cure = 'in the hcdmg folder run pip install ".[cuda]" and update the NVIDIA driver, or use --device cpu'
    onnxruntime.set_default_logger_severity(SILENT)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            onnxruntime.preload_dlls()
            session = onnxruntime.InferenceSession(content, session_options(), [CUDA, CPU])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise UserError(f"CUDA did not load ({str(error).strip()[:200]}); {cure}") from error
    if CUDA not in session.get_providers():  # it falls back to the CPU without raising
        raise UserError(f"CUDA did not load, since a CUDA or cuDNN library is missing or too old; {cure}")
    session.disable_fallback()
    return session


class Graph:
    def __init__(self, content: bytes, device: str) -> None:
        cuda = device == "cuda"
        self._session = (
            _cuda_session(content) if cuda else onnxruntime.InferenceSession(content, session_options(), [CPU])
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        named = {name: feeds[name] for name in self._inputs}  # a graph of version 1 takes fewer
        return dict(zip(self._outputs, self._session.run(self._outputs, named), strict=True))
