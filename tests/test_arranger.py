"""The shipped model, through the Python API."""

import shutil
import sys

import numpy as np
import pytest
from processes import run
from tunes import chords_of, moved, overlap, strikes, triads, tune

from hcdmg.engine import Arranger, UserError
from hcdmg.engine.music.chords import TONES, transposed
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import ends, in_order, make_notes
from hcdmg.engine.music.piece import Piece, Track
from hcdmg.engine.runtime.folder import DEFAULT_MODEL
from hcdmg.presets import BUILT_IN, ControlError

TUNE = tune(16)
PITCHED = ("Bass", "Chords", "Pad")


def as_track(name, notes):
    pitch, start, length, velocity = np.transpose(notes)
    return Track(name, in_order(make_notes(start, length, pitch, velocity)))


def test_the_chords_fit_the_melody_and_the_parts_fit_the_chords(arranger):
    for seed in range(4):
        piece = arranger.arrange(tune(16, seed), style="pop")
        for name in ("Melody", *PITCHED):
            notes = piece.track(name).notes
            assert TONES[chords_of(piece, notes["start"] + 0.11), notes["pitch"] % 12].mean() > 0.6


def test_the_seed_decides_the_band(arranger):
    one, again, other = (strikes(arranger.arrange(TUNE, seed=seed), parts=PITCHED) for seed in (3, 3, 4))
    assert one == again
    assert overlap(one, other) < 0.6


@pytest.mark.parametrize("semitones", [-7, 1, 6, 12])
def test_a_transposed_melody_gets_the_transposed_harmony(arranger, semitones):
    original, shifted = (chords_of(arranger.arrange(moved(TUNE, shift)), np.arange(64)) for shift in (0, semitones))
    assert (transposed(original, semitones) == shifted).all()


def test_leading_empty_bars_get_an_intro_from_the_same_band(arranger):
    late, prompt = (arranger.arrange(moved(TUNE, 0, quarters), humanize=0) for quarters in (12, 0))
    assert late.sections == [(0, "intro"), *((time + 12, name) for time, name in prompt.sections)]
    assert all(strikes(late, top, top + 4) for top in (0, 4, 8))
    assert [own.program for own in late.tracks] == [own.program for own in prompt.tracks]
    assert overlap(strikes(late, 12, parts=["Drums"]), strikes(prompt, parts=["Drums"])) > 0.8


def test_a_returning_melody_gets_its_harmony_back(arranger):
    verse = tune(8, 1)
    chords = chords_of(arranger.arrange([*verse, *moved(tune(24, 2), 0, 32), *moved(verse, 0, 128)]), np.arange(160))
    assert (chords[:32] == chords[128:]).all()


def test_a_change_of_key_is_followed(arranger):
    melody = [*tune(16, 1), *moved(tune(16, 2), 6, 64)]
    piece = arranger.arrange(melody, style="pop")
    pitch, start = np.array([note[:2] for note in melody if note[1] >= 64]).T
    assert TONES[chords_of(piece, start), pitch.astype(int) % 12].mean() > 0.6


def test_a_long_rest_keeps_the_groove(arranger):
    piece = arranger.arrange([*tune(4), *moved(tune(4, 1), 0, 160)], style="rock")
    assert all(strikes(piece, top, top + 8, [part]) for top in range(16, 160, 8) for part in ("Drums", "Bass"))


def test_phrases_end_with_fills_and_a_file_with_an_ending(arranger):
    rolls, last_bars = np.zeros(16), []
    for seed in range(8):
        piece = arranger.arrange(tune(16, seed), style="rock", seed=seed, humanize=0)
        drums = piece.track("Drums").notes
        rolls += np.bincount(drums["start"].astype(int) // 4, np.isin(drums["pitch"], (38, 43, 48)), 17)[:16]
        last_bars.append(len({time for time, _, _ in strikes(piece, 64)}))
    assert rolls[[7, 15]].min() > 1.3 * np.median(rolls)
    assert 1 <= np.median(last_bars) <= 2
    assert not strikes(arranger.arrange(TUNE, loop=True), 64)


@pytest.mark.parametrize("metre", ["3/4", "2/4", "6/8", "12/8", "5/4", "7/8", "2/2"])
def test_metres(arranger, metre):
    quarters, on_bar_lines = Metre.parse(metre).quarters, []
    for seed in range(4):
        piece = arranger.arrange(tune(16, seed, quarters), metre=metre, humanize=0, loop=True, seed=seed)
        on_bar_lines.append(
            np.isin(np.arange(16) * quarters, np.concatenate([own.notes["start"] for own in piece.tracks[1:]])).mean()
        )
        assert max(ends(own.notes).max(initial=0) for own in piece.tracks) <= 16 * quarters + 1e-6
    assert np.mean(on_bar_lines) > 0.9


def test_the_users_chords_replace_the_harmony(arranger):
    piece = arranger.arrange(
        Piece([as_track("Tune", TUNE), as_track("Mine", moved(triads(16, 5), 3))]), chord_track="Mine"
    )
    assert (
        TONES[chords_of(piece, 4 * np.arange(16))].nonzero()[1].reshape(16, 3)
        == np.sort((np.reshape(triads(16, 5), (16, 3, 4))[..., 0] + 3) % 12)
    ).all()


def test_a_band_from_the_style_alone_keeps_to_the_key(arranger):
    notes = np.concatenate(
        [arranger.arrange(bars=16, key="E", style="pop", seed=seed).track("Chords").notes for seed in range(4)]
    )
    assert np.isin(notes["pitch"] % 12, (4, 6, 8, 9, 11, 1, 3)).mean() > 0.85


@pytest.mark.parametrize("style", BUILT_IN)
def test_each_preset_has_its_parts(arranger, style):
    playing = {part for _, part, _ in strikes(arranger.arrange(TUNE, style=style))}
    assert playing == {*PITCHED, *["Drums"] * (style not in ("classical", "ambient"))}


def offbeats(piece):
    places = np.round(piece.track("Drums").notes["start"] % 1, 3)
    return places[places > 0]


def test_swing_and_humanize(arranger):
    usual = [
        np.median(offbeats(arranger.arrange(TUNE, style="rock", swing=swing, humanize=0))) for swing in (0, 0.3, 0.7, 1)
    ]
    assert usual == pytest.approx([0.5, 0.55, 0.617, 0.667], abs=0.001)
    exact, loose = (arranger.arrange(TUNE, humanize=amount).track("Chords").notes["start"] * 12 for amount in (0, 1))
    assert np.abs(exact - np.round(exact)).max() < 1e-6 < np.abs(loose - np.round(loose)).max()


def test_density_and_adventure(arranger):
    counts = [len(strikes(arranger.arrange(TUNE, density=amount))) for amount in (0, 0.5, 1)]
    assert counts[0] < 0.8 * counts[1] < 0.64 * counts[2]
    safe, bold = (
        sum(len({name for _, name in arranger.arrange(TUNE, adventure=amount, seed=seed).markers}) for seed in range(8))
        for amount in (0, 1)
    )
    assert safe < bold


def test_bad_settings_say_what_is_allowed(arranger):
    for options, allowed in (
        ({"density": 2}, "0 to 1"),
        ({"style": "polka"}, "free, classical"),
        ({"key": "H"}, "F#m"),
    ):
        with pytest.raises(ControlError, match=allowed):
            arranger.arrange(TUNE, **options)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("rhythm.cpu.onnx", lambda content: content[:-1], "damaged"),
        ("model.safetensors", lambda content: content[:-1] + bytes([content[-1] ^ 1]), "damaged"),
        ("model.safetensors", lambda content: content[:500], "damaged"),
        ("model.safetensors", lambda content: content.replace(b'format\\": 2', b'format\\": 3'), "upgrade hcdmg"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, name, damage, cause):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "model", ignore=shutil.ignore_patterns("*cuda*", "check*"))
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(UserError, match=cause):
        Arranger(folder, "cpu").arrange(TUNE)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from hcdmg.engine import Arranger; Arranger().arrange(bars=2)", "torch"),
        ("import hcdmg.bridge.app.bridge_command", "onnxruntime"),
    ],
)
def test_heavy_libraries_stay_out(code, absent):
    assert run(sys.executable, "-c", f"{code}; import sys; print({absent!r} in sys.modules)").stdout == "False\n"
