"""Presets of the user's own, and styles in words."""

import pytest
from tunes import strikes, tune

from hcdmg.engine import Arranger
from hcdmg.engine.evaluation.prompts import TRAITS
from hcdmg.engine.music.palette import AXES
from hcdmg.engine.music.traits import TRAIT
from hcdmg.engine.training.captions import vocabulary
from hcdmg.presets import ControlError, Library

PRESET = 'base = "Jazz"\ndensity = 0.2\n[instruments]\nchords = 17\n[traits]\ndrums.present = 0\n'


@pytest.mark.parametrize("content", [PRESET.encode(), PRESET.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_users_preset(tmp_path, monkeypatch, content):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (folder := tmp_path / "hcdmg/presets").mkdir(parents=True)
    (folder / "Late Set.toml").write_bytes(content)
    (folder / "broken.toml").write_text("density =")
    piece = Arranger().arrange(tune(4), style="late set")
    assert (piece.track("Chords").program, len(piece.track("Drums").notes)) == (16, 0)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('base = "pop"\ndensty = 1', "unknown key 'densty'; allowed: base, prompt, density"),
        ('base = "pop"\nswing = 3', "swing must be a number from 0 to 1"),
        ('base = "polka"', "allowed: free, classical"),
        ("density = 1", "needs a prompt, or a base"),
        ('prompt = "x"\n[instruments]\nbass = [0]', "instruments.bass must be a whole number from 1 to 128"),
        ('prompt = "x"\n[traits]\nbass.colour = 1', "'bass.colour'; allowed: swing"),
        ('prompt = "x"\n[traits]\nswing = [1, 0]', r"traits.swing must be a number or \[lowest, highest\]"),
        ("prompt = x", "line 1"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_what_is_allowed(tmp_path, text, complaint):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ControlError, match=rf"mine\.toml: .*{complaint}"):
        Library(TRAIT, tmp_path)["mine"]


def test_a_blend_runs_from_one_preset_to_the_other(arranger):
    ends = [strikes(arranger.arrange(tune(8), style=style)) for style in ("ambient", "electronic")]
    blends = [strikes(arranger.arrange(tune(8), blend=("ambient", "electronic", amount))) for amount in (0, 0.6, 1)]
    assert [blends[0], blends[2]] == ends
    assert len(ends[0]) < len(blends[1]) < len(ends[1])


@pytest.mark.parametrize(
    ("trait", "less", "more"),
    [
        ("sparse or busy", "scarce", "a torrent of notes"),
        ("without or with drums", "ditch the percussion", "plenty of snare"),
        ("straight or swung", "robotic and exact", "swingy"),
        ("short or held", "stabby", "endless tones that never stop"),
        ("soft or loud", "barely audible", "thunderous"),
        ("plain or rich chords", "no-frills chords", "opulent harmony"),
    ],
)
def test_prompts_move_the_music(arranger, trait, less, more):
    measure = TRAITS[trait][0]
    right = [
        measure(arranger.arrange(tune(8, seed), prompt=less, seed=seed))
        < measure(arranger.arrange(tune(8, seed), prompt=more, seed=seed))
        for seed in range(10)
    ]
    assert sum(right) >= 9


def test_the_measured_prompts_are_not_captions():
    for (_, pairs), names in zip(TRAITS.values(), AXES, strict=True):
        phrases = {phrase for name in names for phrase in vocabulary()["trait"][name]}
        assert not phrases & {prompt for pair in pairs for prompt in pair}
