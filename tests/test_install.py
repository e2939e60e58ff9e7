"""The install that users get: the wheel with no extras, in an empty environment outside the checkout."""

import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from processes import run
from tunes import strikes, track, tune, write

from hcdmg.engine.music.midifile import read_midi
from hcdmg.engine.runtime.encoder import text_encoder

ROOT = Path(__file__).parent.parent
PACKAGES = ("bridge", "engine", "export", "presets")


def succeeded(*words, **options):
    result = run(*words, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    unshipped = shutil.ignore_patterns(".*", "build", "runs", "node_modules", "__pycache__", "*.egg-info")
    source = shutil.copytree(ROOT, folder / "source", ignore=unshipped)
    succeeded(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, source)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    succeeded(sys.executable, "-m", "venv", folder)
    succeeded(folder / "bin/pip", "install", "--no-compile", wheel)
    yield folder / "bin"
    shutil.rmtree(folder)


def users_environment(home):
    """An empty home, and none of the switches that importing hcdmg has set in this process."""
    home.mkdir(exist_ok=True)
    ours = re.compile(r"TELEMETRY|^XDG_|^HF_HOME$|^HF_HUB_CACHE$|^PYTHONPATH$|^CI$")
    return {name: value for name, value in os.environ.items() if not ours.search(name)} | {"HOME": str(home)}


@pytest.fixture
def as_user(installed, tmp_path):
    def command(name, *words):
        return succeeded(installed / name, *words, cwd=tmp_path, env=users_environment(tmp_path / "home"))

    return command


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_the_wheel_holds_every_file(wheel):
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("hcdmg/")}
    assert shipped == {f"hcdmg/{name}/{file}" for name in PACKAGES for file in files_in(wheel.parent / "source" / name)}


def test_the_demo_saves_a_take_and_nothing_else(as_user, jack_server, tmp_path):
    take = re.search(r"Saved the take: (.*)", as_user("hcdmg-bridge", "--demo", "--jack").stdout)[1]
    assert len(strikes(read_midi(Path(take)))) > 50
    assert {Path(name).parent.as_posix() for name in files_in(tmp_path / "home")} == {"Music/hcdmg"}


def test_a_batch_stores_no_device_id(as_user, tmp_path):
    sources = [write(tmp_path / f"{seed}.mid", track(tune(4, seed))) for seed in range(3)]
    as_user("hcdmg-arrange", *sources, "-o", "band/", "--style", "jazz")
    assert [bool(strikes(read_midi(tmp_path / "band" / source.name))) for source in sources] == [True] * 3
    assert files_in(tmp_path / "home") == []


def test_a_prompt_downloads_the_encoder_and_then_needs_no_network(as_user, tmp_path, monkeypatch):
    write(tmp_path / "tune.mid", track(tune(8)))
    as_user("hcdmg-arrange", "tune.mid", "-o", "first.mid", "--prompt", "slow and warm")
    stored = files_in(tmp_path / "home")
    assert [name for name in stored if not re.match(r"\.cache/huggingface/(hub|xet)/", name)] == []
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    as_user("hcdmg-arrange", "tune.mid", "-o", "second.mid", "--prompt", "slow and warm")
    assert strikes(read_midi(tmp_path / "first.mid")) == strikes(read_midi(tmp_path / "second.mid")) != set()


@pytest.mark.parametrize("module", ["engine.runtime.encoder", "export.precision"])
def test_telemetry_is_off_whichever_module_comes_first(module, tmp_path):
    code = f"""
import hcdmg.{module}, huggingface_hub.constants as hub
from hcdmg.engine import Arranger
Arranger().arrange(bars=1)
print(hub.HF_HUB_DISABLE_TELEMETRY)"""
    assert succeeded(sys.executable, "-c", code, env=users_environment(tmp_path)).stdout == "True\n"
    assert files_in(tmp_path) == []


def test_the_encoder_agrees_with_sentence_transformers():
    """The fixture holds its all-MiniLM-L6-v2 embeddings, since it needs an older tokenizers than hcdmg does."""
    expected = json.loads((ROOT / "tests/fixtures/embeddings.json").read_text("utf-8"))
    assert min(text_encoder()(prompt) @ np.array(embedding) for prompt, embedding in expected.items()) > 0.98


def test_a_prompt_longer_than_the_encoders_limit_is_cut():
    slow, fast = (text_encoder()("quiet " * 600 + word) for word in ("slow", "fast"))
    assert (slow == fast).all()
