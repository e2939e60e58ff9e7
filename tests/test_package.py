"""What is shipped: the weights, the commands, and the files that derive from the table of controls."""

import json
import re
import sys
import zlib
from pathlib import Path

import pytest
from processes import run

from hcdmg.engine.runtime.folder import DEFAULT_MODEL
from hcdmg.presets import CONTROLS
from hcdmg.presets.controls import REPLIES
from tools.generated import generated_files

ROOT = Path(__file__).parent.parent
COMMANDS = [f"hcdmg-{name}" for name in ("arrange", "bridge", "eval", "export", "train")]


def test_the_weights_stay_small():
    sizes = [path.stat().st_size for path in DEFAULT_MODEL.iterdir()]
    assert sum(sizes) < 40e6
    assert max(sizes) < 16 * 2**20


@pytest.mark.parametrize("command", COMMANDS)
def test_version_and_help(command):
    assert re.fullmatch(rf"{command} \d+\.\d+\.\d+\n", run(command, "--version").stdout)
    assert f"examples:\n  {command}" in run(command, "--help").stdout


def test_a_command_names_the_extra_that_it_needs():
    code = "import sys; sys.modules['torch'] = None; from hcdmg.export.command import main; main()"
    assert 'pip install ".[train]"' in run(sys.executable, "-c", code, "checkpoint").stderr


def test_the_generated_files_are_current():
    for name, content in generated_files().items():
        stored, unpack = (ROOT / name).read_bytes(), zlib.decompress if name.endswith(".tosc") else bytes
        assert unpack(stored) == unpack(content), f"{name} is out of date: run python -m tools"


def pure_data_addresses(text):
    sent = [words.replace(" ", "/") for words in re.findall(r"oscformat hcdmg ([\w ]+);", text)]
    chains = re.findall(r"r hcdmg-in;\n((?:#X obj \d+ \d+ route \w+;\n)+)", text)
    return sent + ["/".join(re.findall(r"route (\w+)", chain)) for chain in chains]


def test_every_address_in_the_controllers_is_in_the_table():
    folder = ROOT / "bridge/controllers"
    patcher = json.loads((folder / "hcdmg.maxpat").read_text())["patcher"]
    found = [
        pure_data_addresses((folder / "hcdmg.pd").read_text()),
        re.findall(r"/hcdmg/([\w/]+)", " ".join(each["box"].get("text", "") for each in patcher["boxes"])),
        re.findall(r"/hcdmg/([\w/]+)", zlib.decompress((folder / "hcdmg.tosc").read_bytes()).decode()),
    ]
    for addresses in found:
        assert (
            {"subscribe", "style", "density", "pad/mute", "status"}
            <= set(addresses)
            <= CONTROLS.keys() | REPLIES.keys()
        )


def test_links_in_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 8
    assert [link for link in links if not link.exists()] == []
