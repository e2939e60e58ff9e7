"""What Windows and Max need, as far as it can be tried without them. tests/windows has the rest."""

import json
import struct
from importlib.resources import files
from pathlib import Path

import pytest

from hcdmg.bridge.app.targets import Targets
from hcdmg.bridge.surfaces.terminal.keyboard import typed_in
from hcdmg.engine.cli import expanded
from hcdmg.engine.files import write_whole

ROOT = Path(__file__).parent.parent


def test_wildcards_are_expanded_as_by_a_shell(tmp_path):
    for name in ("b.mid", "a [1].mid", "a 1.mid", "a.txt", ".hidden.mid"):
        (tmp_path / name).touch()
    found = expanded([tmp_path / name for name in ("*.mid", "a [1].mid", "?.txt", "*.kar")])
    assert [path.name for path in found] == ["a 1.mid", "a [1].mid", "b.mid", "a [1].mid", "a.txt", "*.kar"]


def test_console_records_give_the_letters_that_were_typed():
    def key(unit, down=True, repeats=1, kind=1):
        return struct.pack("<HHiHHHHI", kind, 0, down, repeats, 0x25, 0x4B, unit, 0)

    arrow, mouse, clef = key(0), key(ord("s"), kind=2), key(0xD834) + key(0xDD1E)
    assert typed_in(key(0xE0) + key(0xE0, down=False) + arrow + mouse + key(ord("+"), repeats=2) + clef) == "à++𝄞"


@pytest.mark.parametrize(("refusals", "content"), [(3, b"new"), (1000, b"old")])
def test_a_file_that_is_held_for_a_moment_is_replaced(refusals, content, tmp_path, monkeypatch):
    (path := tmp_path / "song").write_bytes(b"old")
    replace, left = Path.replace, iter(range(refusals, 0, -1))

    def held(new, target):
        if next(left, 0):
            error = PermissionError()
            error.winerror = 5
            raise error
        return replace(new, target)

    monkeypatch.setattr(Path, "replace", held)
    try:
        write_whole(path, b"new")
    except PermissionError as error:
        assert "open in another program" in str(error)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [content]


def test_files_are_told_apart_on_a_drive_that_numbers_none(tmp_path, monkeypatch):
    source, target = tmp_path / "tune.mid", tmp_path / "band.mid"
    source.touch()
    target.touch()
    stat = Path.stat
    monkeypatch.setattr(Path, "stat", lambda path, **_: type(own := stat(path))((own.st_mode, 0, *own[2:])))
    assert Targets([source], str(target), []).claim(source) == {".mid": target}


def test_the_bridge_never_reads_the_clock_that_is_coarse_on_windows():
    assert [path.name for path in (ROOT / "bridge").rglob("*.py") if "monotonic" in path.read_text("utf-8")] == []


def test_the_max_patch_stores_position_and_tempo_before_it_sends():
    """Outlets fire from right to left, and only a left inlet makes an object send."""
    patcher = json.loads(files("hcdmg.bridge").joinpath("controllers/hcdmg.maxpat").read_text())["patcher"]
    (transport,) = [own["box"]["id"] for own in patcher["boxes"] if own["box"].get("text") == "transport"]
    lines = [own["patchline"] for own in patcher["lines"] if own["patchline"]["source"][0] == transport]
    in_order = sorted(lines, key=lambda line: -line["source"][1])
    assert [line["destination"][1] for line in in_order] == [1, 1, 0]
