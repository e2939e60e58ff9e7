"""The CUDA path. What needs a GPU is skipped without one."""

import pytest
from processes import run
from tunes import overlap, strikes, tune

from hcdmg.engine import Arranger, UserError
from hcdmg.engine.runtime.devices import Graph, cuda_obstacle
from hcdmg.engine.runtime.folder import DEFAULT_MODEL

OBSTACLE = cuda_obstacle()
with_gpu = pytest.mark.skipif(bool(OBSTACLE), reason=f"CUDA is not available: {OBSTACLE}")
without_gpu = pytest.mark.skipif(not OBSTACLE, reason="this machine has a GPU")


def agreement(one, other):
    shares = [
        overlap(*(strikes(each.arrange(tune(4, seed), humanize=0)) for each in (one, other))) for seed in range(5)
    ]
    return sum(shares) / len(shares)


@without_gpu
def test_cuda_fails_with_cause_and_cure_and_auto_takes_the_cpu(tmp_path):
    result = run("hcdmg-arrange", "--bars", 2, "-o", tmp_path / "a.mid", "--device", "cuda")
    assert (result.returncode, result.stderr) == (
        1,
        f"hcdmg-arrange: CUDA is not available: {OBSTACLE}, or use --device cpu\n",
    )
    assert Arranger().device == "cpu"


@without_gpu
def test_a_silent_fall_back_to_the_cpu_is_caught(monkeypatch, caplog):
    """As on a machine with a driver but no CUDA libraries."""
    monkeypatch.setattr("hcdmg.engine.runtime.devices.cuda_obstacle", lambda: None)
    monkeypatch.setattr("hcdmg.engine.runtime.arranger.cuda_obstacle", lambda: None)
    with pytest.raises(UserError, match=r"CUDA did not load.*\[cuda\]"):
        Arranger(device="cuda")
    assert Arranger(device="auto").device == "cpu"
    assert [message[:32] for message in caplog.messages] == ["Using the CPU. CUDA did not load"]


# Stands in for a GPU that breaks: CUDA sessions run on the CPU, and fail once the file BROKEN exists.
FAILING_GPU = """
import os, time
from hcdmg.engine.runtime import devices

class Session(devices.onnxruntime.InferenceSession):
    def __init__(self, content, options, providers):
        super().__init__(content, options, [devices.CPU])
        self.asked = providers

    def get_providers(self):
        return self.asked

    def run(self, *arguments):
        if devices.CUDA not in self.asked:
            time.sleep(0 if os.path.exists(os.environ["BROKEN"]) else 0.3)  # so that auto takes CUDA
        elif os.path.exists(os.environ["BROKEN"]):
            raise RuntimeError("Non-zero status code in node MatMul_7.\\n" + os.environ["CAUSE"] + " ; GPU=0")
        return super().run(*arguments)

devices.onnxruntime.InferenceSession, devices.cuda_obstacle = Session, lambda: None
"""


@pytest.fixture
def break_gpu(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(FAILING_GPU)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("BROKEN", str(tmp_path / "broken"))
    monkeypatch.setenv("CAUSE", "CUDA failure 2: out of memory")
    return (tmp_path / "broken").touch


@pytest.mark.parametrize(
    ("cause", "cure"),
    [("CUDA failure 2: out of memory", "close other programs"), ("cuDNN is unavailable", 'pip install ".[cuda]"')],
)
@pytest.mark.parametrize(("device", "code", "opening"), [("cuda", 1, ""), ("auto", 0, "Using the CPU. ")])
def test_a_failure_at_run_time_is_one_line(break_gpu, monkeypatch, tmp_path, cause, cure, device, code, opening):
    monkeypatch.setenv("CAUSE", cause)
    break_gpu()
    result = run("hcdmg-arrange", "--bars", 2, "-o", tmp_path / "a.mid", "--device", device)
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"hcdmg-arrange: {opening}CUDA failed ({cause}); ")
    assert cure in line
    assert (result.returncode, (tmp_path / "a.mid").exists()) == (code, not code)


def test_the_bridge_goes_on_with_the_cpu_when_cuda_fails_later(break_gpu, start_bridge):
    bridge = start_bridge()
    bridge.said("The model runs on CUDA")
    break_gpu()
    bridge.load(tune(4))
    assert bridge.arrangement()["bass"]
    assert bridge.said("Using the CPU. CUDA failed")


def test_the_half_precision_graphs_play_the_same_band(arranger):
    half = Arranger(device="cpu")
    half.model.graphs = {
        path.name.split(".")[0]: Graph(path.read_bytes(), "cpu") for path in DEFAULT_MODEL.glob("*.cuda.onnx")
    }
    assert len(half.model.graphs) == 5
    assert agreement(half, arranger) > 0.6


@with_gpu
def test_the_shipped_model_on_cuda(arranger):
    assert agreement(Arranger(device="cuda"), arranger) > 0.6


@with_gpu
def test_the_bridge_shows_its_device(start_bridge):
    assert start_bridge("--device", "cuda").said("The model runs on CUDA")


@with_gpu
def test_export_on_cuda(tmp_path):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this build of torch has no CUDA")
    assert run("hcdmg-export", DEFAULT_MODEL, "-o", tmp_path, "--device", "cuda").returncode == 0
    assert strikes(Arranger(tmp_path, "cuda").arrange(tune(4)))
