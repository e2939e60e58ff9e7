"""A file is replaced only if the user named it exactly, or hcdmg wrote it."""

import wave

import mido
import pytest
from matplotlib.image import imread
from processes import run
from tunes import track, tune, write

from hcdmg.engine.music.midifile import read_midi


@pytest.fixture
def arrange(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    write(tmp_path / "a/tune.mid", track(tune(2)))
    return lambda *words: run("hcdmg-arrange", *words, cwd=tmp_path)


@pytest.mark.parametrize(
    ("theirs", "options"),
    [
        ("b/tune.mid", ["-o", "b/"]),
        ("a/tune.band.mid", []),
        ("b/mix.wav", ["-o", "b/mix.mid", "--audio"]),
        ("b/tune.png", ["-o", "b", "--plot"]),
    ],
)
def test_another_persons_file_is_left_alone(arrange, tmp_path, theirs, options):
    before = write(tmp_path / theirs, track(tune(1, 5))).read_bytes()
    result = arrange("a/tune.mid", *options)
    assert (result.returncode, result.stderr.split()[1:3]) == (1, [theirs, "exists,"])
    assert (tmp_path / theirs).read_bytes() == before
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 2


def test_a_file_that_is_named_is_replaced(arrange, tmp_path):
    write(tmp_path / "b/tune.mid", track(tune(1, 5)))
    assert arrange("a/tune.mid", "-o", "b/tune.mid").returncode == 0
    assert read_midi(tmp_path / "b/tune.mid").track("Bass")


def test_our_own_files_are_replaced_until_someone_edits_them(arrange, tmp_path):
    contents = []
    for seed in (1, 2):
        assert arrange("a/tune.mid", "-o", "b/", "--plot", "--audio", "--seed", seed).returncode == 0
        contents += [path.read_bytes() for path in (tmp_path / "b").iterdir()]
    assert len(set(contents)) == 6
    assert imread(tmp_path / "b/tune.png").shape[0] == 600
    with wave.open(str(tmp_path / "b/tune.wav")) as sound:
        assert sound.getnframes() > 4 * sound.getframerate()
    edited = mido.MidiFile(tmp_path / "b/tune.mid")
    next(message for message in edited.tracks[2] if message.type == "note_on").velocity ^= 1
    edited.save(tmp_path / "b/tune.mid")
    assert "is not as hcdmg wrote it" in arrange("a/tune.mid", "-o", "b/").stderr


@pytest.mark.parametrize("options", [[], ["-o", "b/"]])
@pytest.mark.parametrize("runs", [[["mid", "midi", "kar"]], [["midi"], ["kar"], ["mid"]]])
def test_inputs_that_differ_only_in_suffix_have_outputs_of_their_own(arrange, tmp_path, options, runs):
    for bars, suffix in ((3, "midi"), (4, "kar")):
        write(tmp_path / f"a/tune.{suffix}", track(tune(bars)))
    for suffixes in runs:
        assert arrange(*(f"a/tune.{suffix}" for suffix in suffixes), *options).returncode == 0
    outputs = tmp_path.glob("b/*" if options else "a/*.band.mid")
    melodies = sorted(len(read_midi(path).track("Melody").notes) for path in outputs)
    assert melodies == [len(tune(bars)) for bars in (2, 3, 4)]
