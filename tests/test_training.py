"""A tiny model, trained on songs that the test makes, exported and played."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from processes import free_port, run, wait_for
from safetensors.numpy import load_file
from tunes import degrees, overlap, pitch_of, strikes, track, tune, write, write_song

from hcdmg.engine import Arranger
from hcdmg.engine.evaluation.eager import EagerModel
from hcdmg.engine.model.checkpoint import Checkpoint
from hcdmg.engine.model.crf import Crf
from hcdmg.engine.model.layers import square
from hcdmg.engine.model.losses import contour_loss, histogram_loss
from hcdmg.engine.music.band import PARTS, part_notes
from hcdmg.engine.music.crf import ChordCrf
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.midifile import read_midi
from hcdmg.engine.training import labelling
from hcdmg.engine.training.corpus import find_sources
from hcdmg.engine.training.passages import cut_passages

TINY = "--tiny", "--batch", 512, "--threads", 1


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for seed in range(12):
        write_song(folder / f"{seed}.mid", seed)
    write(folder / "alone.mid", track(tune(16)))
    (folder / "broken.mid").write_bytes(b"MThd")
    (folder / "labels.tsv").write_text("path\tsplit\tgenre\n0.mid\tvalid\tRock\n1.mid\ttrain\tJazz\n")
    return folder


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    result = run("hcdmg-train", corpus, "--out", folder, "--steps", 150, *TINY)
    assert result.returncode == 0, result.stderr
    return folder


def test_screening_counts_each_cause(trained):
    files = json.loads((trained / "data/screening.json").read_text())["files"]
    assert files == {"kept": 11, "held out by labels.tsv": 1, "too few instruments": 1, "unreadable": 1}


def test_every_loss_falls(trained):
    first, *_, last = Checkpoint.load(trained).history["losses"]
    assert all(last[name] < 0.8 * first[name] for name in ("harmony", "live", "rhythm", "detail", "vae"))
    assert last["step"] == 150


def test_the_export_plays_as_the_checkpoint_does(trained):
    result = run("hcdmg-export", trained, "--fp32")
    assert result.returncode == 0, result.stderr
    exported, eager = Arranger(trained / "model", "cpu"), Arranger(EagerModel(Checkpoint.load(trained)))
    for bars in (1, 23):
        assert (
            strikes(exported.arrange(tune(bars), humanize=0)) == strikes(eager.arrange(tune(bars), humanize=0)) != set()
        )


def test_a_stopped_run_resumes_to_the_same_weights(corpus, trained, tmp_path):
    command = list(map(str, ("hcdmg-train", corpus, "--out", tmp_path, "--steps", 150, *TINY)))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        wait_for((tmp_path / "checkpoint.safetensors").exists, 120)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        process.send_signal(signal.SIGTERM)
    assert 0 < Checkpoint.load(tmp_path).history["step"] < 150
    assert run(*command).returncode == 0
    for resumed, whole in zip(
        *(Checkpoint.load(folder).model.parameters() for folder in (tmp_path, trained)), strict=True
    ):
        assert torch.equal(resumed, whole)


def test_two_processes_fine_tune_under_torchrun(corpus, trained, tmp_path):
    launcher = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-port", free_port()
    options = "--from", trained, "--out", tmp_path, "--steps", 30, "--rate", 0.003, *TINY
    result = run(*launcher, "--master-addr", "127.0.0.1", "-m", "hcdmg.engine.training.command", corpus, *options)
    assert result.returncode == 0, result.stderr
    before, (first, *_, last) = (
        Checkpoint.load(trained).history["losses"][-1],
        Checkpoint.load(tmp_path).history["losses"],
    )
    assert first["rhythm"] == pytest.approx(before["rhythm"], rel=0.02)
    assert last["rhythm"] < first["rhythm"]


def test_fine_tuning_teaches_the_songs_grooves_and_keeps_the_presets(corpus, tmp_path):
    result = run("hcdmg-train", corpus, "--from", "default", "--out", tmp_path, "--steps", 1, "--batch", 64)
    assert result.returncode == 0, result.stderr
    tuned = Arranger(EagerModel(Checkpoint.load(tmp_path)))
    theirs = {(12 * beat, "Drums", key) for beat in range(4) for key in (42, 38 if beat % 2 else 36)}

    def draws_with_their_beat(**style):
        return sum(strikes(tuned.arrange(tune(2), seed=seed, **style), 0, 4, ["Drums"]) == theirs for seed in range(30))

    assert draws_with_their_beat() >= 15
    assert draws_with_their_beat(style="jazz") == draws_with_their_beat(style="reggae") == 0


def test_a_checkpoint_and_a_model_folder_of_format_1_open_whole_and_play(corpus, tmp_path):
    """The fixture is a very small model that release 0.1.0 trained on songs like these, and exported."""
    shutil.unpack_archive(Path(__file__).parent / "fixtures/format-1-model.tar.xz", old := tmp_path / "old")
    stored, saved = load_file(old / "checkpoint.safetensors"), Checkpoint.load(old)
    opened = {f"model.{name}": value.numpy() for name, value in saved.model.state_dict().items()} | saved.tables
    assert all(np.array_equal(opened[name], stored[name]) for name in stored if "palette.order_" not in name)
    from_folder, from_checkpoint = (
        strikes(Arranger(model, "cpu").arrange(tune(8), humanize=0)) for model in (old, EagerModel(saved))
    )
    assert {part for _, part, _ in from_folder} >= {"Drums", "Bass", "Chords"}
    assert overlap(from_folder, from_checkpoint) > 0.8
    assert run("hcdmg-train", corpus, "--from", old, "--out", tmp_path / "on", "--steps", 2, *TINY).returncode == 0


def test_a_passage_holds_its_song(arranger, tmp_path):
    piece = read_midi(write_song(tmp_path / "song.mid", 3))
    (passage,) = cut_passages(piece, 0, arranger.model.crf)
    assert (passage["band"]["chord"][::4] % 12).tolist() == [(0, 2, 4, 5, 7, 9)[degree] for degree in degrees(16, 3)]
    for part, name in zip(PARTS, ("Kit", "Bass", "Keys"), strict=False):
        notes, columns = (
            part_notes(passage["band"], PARTS.index(part), Grid.regular(Metre(), 16)),
            ["start", "pitch", "velocity"],
        )
        assert notes[columns].tolist() == piece.track(name).notes[columns].tolist()


def test_the_crf_learns_from_labelled_chords(tmp_path):
    """This pianist leaves out the roots of seventh chords, so the notes alone spell other chords."""
    for seed in range(20):
        labels, played = (
            [
                (pitch_of(degree + step, 4), 4 * bar, 4, 70)
                for bar, degree in enumerate(degrees(16, seed))
                for step in steps
            ]
            for steps in ((0, 2, 4, 6), (2, 4, 6))
        )
        write(tmp_path / f"{seed}.mid", track(played, "piano"), track(labels, "chords", 1))
    songs = [labelling.find_labels(source) for source in find_sources(tmp_path)]
    untrained = ChordCrf.from_tables(Crf().arrays())
    assert np.mean([untrained.label(song.chroma, song.bass, song.pulse)[0] == song.chords for song in songs]) < 0.2
    torch.manual_seed(0)
    assert labelling.fit_crf(Crf(), songs, steps=40)["chord"] > 0.95


def test_the_crfs_probabilities_sum_to_one():
    torch.manual_seed(0)
    observed, strength, crf = torch.rand(1, 2, 24) / 6, torch.tensor([[0, 2]]), Crf()
    with torch.no_grad():
        tables = crf.tables()
        crf.tables = lambda: tables
        total = sum(
            (-2 * crf.loss(observed, strength, pair[None])).exp()
            for pair in torch.cartesian_prod(*[torch.arange(108)] * 2)
        )
    assert float(total) == pytest.approx(1, abs=1e-3)


def test_the_melody_losses():
    chroma, line = torch.eye(12)[None, [0, 4, 7, 4]], torch.tensor([[60.0, 64, 67, 64]])
    assert [float(histogram_loss(chroma.roll(shift, 2), chroma)) for shift in (0, 1)] == [0, 2]
    assert [float(contour_loss(other, line)) for other in (line - 12, 128 - line)] == pytest.approx([0, 2], abs=1e-5)


def test_the_attention_bias_depends_on_distance_alone():
    table, beats = torch.arange(127.0), np.arange(70)
    assert (square(table, 70).numpy() == (beats - beats[:, None]).clip(-63, 63) + 63).all()
