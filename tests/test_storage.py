"""Songs and takes on disk: through clears, restarts, damage and writes that fail."""

import random
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import mock

import mido
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from processes import hanging, run, wait_for
from studio import Studio, empty_song
from tunes import moved, strikes, track, tune, write

from hcdmg.bridge.storage.storage import Storage
from hcdmg.engine import UserError
from hcdmg.engine.music.midifile import dump_midi, read_midi
from hcdmg.engine.song.encoding import encoded
from hcdmg.engine.song.file import open_song, save_song
from hcdmg.engine.song.notes import song_piece
from hcdmg.engine.tensorfile import read_tensors, write_tensors
from hcdmg.presets import ControlError

TUNE, OTHER = tune(4), moved(tune(4, seed=3), 1)


def disk_is_full():
    """Every file is written through `Path.open`."""
    real = Path.open

    def failing(path, mode="r", *arguments, **options):
        if "r" not in mode:
            raise OSError(28, "No space left on device")
        return real(path, mode, *arguments, **options)

    return mock.patch.object(Path, "open", failing)


class Saving(Studio):
    def __init__(self, arranger, folder, named=None):
        song = open_song(named, arranger.library) if named and named.exists() else empty_song()
        super().__init__(arranger, song)
        self.storage = Storage(song, named, folder, arranger.library, self.report)

    def append(self, rows):
        self.storage.takes.append(rows)

    def finish(self):
        self.storage.takes.finish()

    def save(self):
        self.storage.autosave.save()
        return self.storage.writer.flush()

    def play(self, notes, end=16):
        self.start()
        self.roll(notes, 0, end)
        self.stop()


def melodies_in(folder, arranger):
    return sorted(open_song(path, arranger.library).now.melody["pitch"].tolist() for path in folder.glob("*.hcdmg"))


@pytest.mark.parametrize("name", [None, "mine.hcdmg"])
@pytest.mark.parametrize("undos", [0, 1, 2])
@pytest.mark.parametrize("saving_between", [False, True])
def test_a_tune_after_clear_never_takes_the_file_of_the_one_before(arranger, tmp_path, name, undos, saving_between):
    studio = Saving(arranger, tmp_path, name and tmp_path / name)
    studio.load(TUNE)
    studio.save()
    for step in (
        lambda: studio.control("clear"),
        lambda: studio.load(OTHER),
        *[lambda: studio.control("undo")] * undos,
    ):
        step()
        if saving_between:
            studio.save()
    studio.storage.close()
    stored = melodies_in(tmp_path, arranger)
    assert all([note[0] for note in notes] in stored for notes in (TUNE, OTHER))
    assert name or len(stored) == 2


def test_a_songs_file_holds_nothing_of_another_tune(arranger, tmp_path):
    studio = Saving(arranger, tmp_path / "takes", tmp_path / "mine.hcdmg")
    studio.load(TUNE)
    studio.control("clear")
    studio.load(OTHER)
    studio.storage.close()
    history = open_song(tmp_path / "mine.hcdmg", arranger.library).history
    assert {len(version.melody) and version.melody["pitch"][0] for version in (*history.past, history.now)} == {
        0,
        OTHER[0][0],
    }


def test_a_write_that_fails_is_tried_again_and_no_take_is_lost(arranger, tmp_path):
    studio = Saving(arranger, tmp_path)
    with disk_is_full():
        studio.play(TUNE)
        assert studio.save()
        assert "No space" in studio.storage.writer.failure
    studio.play(TUNE[:8], 8)
    wait_for(lambda: not studio.storage.writer.failure and len(list(tmp_path.glob("take-*.mid"))) == 2)
    studio.storage.close()
    assert sorted(len(read_midi(path).track("Melody").notes) for path in tmp_path.glob("take-*.mid"))[1] == len(TUNE)
    assert melodies_in(tmp_path, arranger) == [studio.song.now.melody["pitch"].tolist()]
    assert [path.name for path in tmp_path.glob(".*")] == []


def test_a_song_that_cannot_be_written_at_the_end_is_rescued_and_the_exit_code_says_so(
    start_bridge, arranger, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    bridge = start_bridge("--song", song := tmp_path / "mine.hcdmg")
    wait_for(song.exists)
    song.unlink()
    song.mkdir()  # it is in the way even for root
    bridge.load(TUNE)
    bridge.said("Could not save the song")
    assert bridge.stop() == 1
    rescued = Path(bridge.said(r"kept in (.*) instead")[1])
    assert len(open_song(rescued, arranger.library).now.melody) == len(TUNE)


def test_the_same_command_again_keeps_the_sections_and_a_mute_lasts_one_run(start_bridge, tmp_path):
    options = "--song", tmp_path / "s.hcdmg", "--style", "jazz", "--density", 0.6
    bridge = start_bridge(*options)
    bridge.load(TUNE)
    for message in (("section", 3, 4), ("style", "rock"), ("density", 0.9)):
        bridge.send(*message)
    before = bridge.arrangement()
    assert bridge.stop() == 0
    for extra, silent in ((["--drums-mute"], ["drums"]), ([], [])):
        again = start_bridge(*options, *extra)
        assert again.arrangement() == {part: notes for part, notes in before.items() if part not in silent}
        assert again.stop() == 0


def test_a_second_program_on_one_song_is_refused(start_bridge, tmp_path):
    bridge = start_bridge("--song", song := tmp_path / "s.hcdmg")
    bridge.load(TUNE)
    wait_for(song.exists)
    (tmp_path / "link.hcdmg").symlink_to(song)
    for command in (("hcdmg-bridge", "--jack", "--takes", tmp_path), ("hcdmg-arrange",)):
        result = run(*command, "--song", tmp_path / "link.hcdmg", timeout=60)
        assert (result.returncode, "open in another hcdmg" in result.stderr) == (1, True)
    bridge.stop(signal.SIGKILL)
    assert run("hcdmg-arrange", "--song", song).returncode == 0


def test_a_song_opens_and_is_arranged_further_when_its_preset_is_gone(start_bridge, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    preset = tmp_path / "hcdmg/presets/mine.toml"
    preset.parent.mkdir(parents=True)
    preset.write_text('base = "classical"\nswing = 0.3\n')
    bridge = start_bridge("--song", song := tmp_path / "s.hcdmg", "--style", "mine")
    bridge.load(TUNE)
    before = bridge.arrangement()
    bridge.stop()
    preset.unlink()
    again = start_bridge("--song", song)
    again.said("'mine' is gone")
    assert again.arrangement() == before
    again.send("reroll")
    assert again.arrangement().keys() == before.keys() == {"bass", "chords", "pad"}
    assert again.arrangement() != before


def test_a_song_of_format_1_opens_without_its_preset_and_can_be_edited(tmp_path):
    arrays, header = read_tensors(Path(__file__).parent / "fixtures/format-1.hcdmg", "song", 1)
    for section in header["sections"]:
        section["settings"] |= {"style": "gone", "blend": None, "prompt": ""}
    write_tensors(song := tmp_path / "old.hcdmg", "song", 1, arrays, header)
    result = run("hcdmg-arrange", "--song", song, "--chords", "2: Db")
    assert (result.returncode, "'gone' is gone" in result.stderr, "| Db |" in result.stdout) == (0, True, True)


def test_a_damaged_song_never_opens_with_other_content(studio, arranger, tmp_path):
    studio.load(TUNE)
    save_song(studio.song.history, path := tmp_path / "a.hcdmg", arranger.library)
    whole, choose, refused = path.read_bytes(), random.Random(0), 0
    for place in [*range(500), *choose.sample(range(len(whole)), 300)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << choose.randrange(8)
        path.write_bytes(damaged)
        try:
            assert encoded(open_song(path, arranger.library).now) == encoded(studio.song.now)
        except UserError:
            refused += 1
    assert refused > 780


def test_a_take_from_the_bridge_is_worked_on_as_a_file_and_goes_back(start_bridge, tmp_path):
    bridge = start_bridge("--song", song := tmp_path / "take.hcdmg")
    bridge.load(TUNE)
    bridge.send("bass/reroll")
    bridge.send("save")
    saved = read_midi(Path(bridge.reply("saved")[1]))
    bridge.stop()
    stored = song.read_bytes()
    assert run("hcdmg-arrange", song).returncode == 0
    piece = read_midi(tmp_path / "take.band.mid")
    assert (strikes(piece, 0, 16), song.read_bytes()) == (strikes(saved), stored)
    assert strikes(piece, 16)  # the ending
    assert run("hcdmg-arrange", "--song", song, "--style", "classical", "--loop").returncode == 0
    again = start_bridge("--song", song)
    assert again.arrangement().keys() == {"bass", "chords", "pad"}
    for _ in range(2):
        again.send("undo")
        again.send("save")
    assert "drums" in again.arrangement()


def test_a_song_keeps_all_that_its_file_had(arranger, tmp_path):
    extra = [
        (0, mido.MetaMessage("key_signature", key="C")),
        (1, mido.MetaMessage("lyrics", text="la")),
        (2, mido.Message("pitchwheel", pitch=900)),
        (8, mido.MetaMessage("set_tempo", tempo=400_000)),
        (8, mido.MetaMessage("marker", text="here")),
    ]
    source = write(tmp_path / "in.mid", track(TUNE, "Melody", program=73, extra=extra, ticks=96), ticks=96)
    piece = arranger.arrange(source, song=tmp_path / "a.hcdmg")
    assert dump_midi(arranger.arrange(tmp_path / "a.hcdmg")) == dump_midi(piece)
    assert (len(piece.lyrics), len(piece.tempos), len(piece.track("Melody").expression) > 0) == (1, 2, True)


def test_sigquit_ends_the_notes(start_bridge):
    bridge = start_bridge("--tempo", 60, "--style", "ambient")
    bridge.send("subscribe")
    bridge.load(TUNE)
    bridge.arrangement()
    bridge.send("play")
    wait_for(lambda: hanging(bridge.notes))
    assert bridge.stop(signal.SIGQUIT) == 0
    assert not hanging(bridge.notes)


@pytest.mark.parametrize("closing", ["{} >&-", "{} | true"])
def test_a_closed_standard_output_is_no_error(tmp_path, closing):
    source = write(tmp_path / "in.mid", track(TUNE))
    bridge = f"timeout --preserve-status 6 hcdmg-bridge --jack --osc-port 0 --takes {tmp_path}"
    for command in (f"hcdmg-arrange {source}", f"JACK_DEFAULT_SERVER=hcdmg-none {bridge}"):
        result = subprocess.run(["bash", "-o", "pipefail", "-c", closing.format(command)], capture_output=True)
        assert (result.returncode, result.stderr) == (0, b"")
    assert (tmp_path / "in.band.mid").exists()


CONTROL = st.one_of(
    st.tuples(st.sampled_from(["reroll", "bass/reroll", "clear"])),
    st.tuples(st.just("style"), st.sampled_from(["jazz", "rock", "free"])),
    st.tuples(st.sampled_from(["drums/mute", "bass/lock"]), st.booleans()),
    st.tuples(st.just("density"), st.floats(0, 1)),
    st.tuples(st.just("chords"), st.sampled_from(["Am F", "3: Eb", ""])),
    st.tuples(st.just("form"), st.sampled_from(["1:verse 3:chorus", ""])),
    st.tuples(st.just("intro"), st.integers(1, 2)),
    st.tuples(st.just("metre"), st.sampled_from(["4/4", "3/4"])),
    st.tuples(st.just("section"), st.integers(0, 2), st.integers(2, 4)),
)
MELODIES = st.sampled_from([TUNE, OTHER, TUNE[:5], moved(TUNE, 0, 8), [(61, 5, 0.2, 40)], []])


def test_undo_and_redo_are_exact_and_every_state_is_on_disk_or_in_the_history(arranger, tmp_path):
    def state_of(song):
        """All that the user can hear or see of it."""
        return dump_midi(song_piece(song, arranger.library)), song.now.settings

    class User(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder, self.full_disk = Path(tempfile.mkdtemp(dir=tmp_path)), ExitStack()
            self.studio = Saving(arranger, self.folder)
            self.undone, self.earlier, self.had = [], [], set()

        def act(self, action):
            """Each action is one step, or changes nothing."""
            song, before = self.studio.song, state_of(self.studio.song)
            version = song.now
            self.studio.wait(1.1)
            action()
            self.studio.wait(0.2)
            if song.now is not version:
                self.earlier.append(before)
            self.note_state()

        def note_state(self):
            if self.studio.song.now.bars:
                self.had.add(state_of(self.studio.song))

        @rule(notes=MELODIES, end=st.sampled_from([6, 16, 24]))
        def play_a_pass(self, notes, end):
            self.act(lambda: self.studio.play(notes, end))

        @rule(notes=MELODIES.filter(bool))
        def send_a_clip(self, notes):
            self.act(lambda: self.studio.load(notes))

        @rule(control=CONTROL)
        def use_a_control(self, control):
            self.act(lambda: self.studio.control(*control))

        @rule(forwards=st.booleans())
        def undo_or_redo(self, forwards):
            source, target = (self.undone, self.earlier) if forwards else (self.earlier, self.undone)
            if source:
                target.append(state_of(self.studio.song))
                self.studio.control("redo" if forwards else "undo")
                assert state_of(self.studio.song) == source.pop()

        @rule(failing=st.booleans())
        def fill_or_free_the_disk(self, failing):
            self.full_disk.close()
            if failing:
                self.full_disk.enter_context(disk_is_full())
            self.studio.save()

        @rule(which=st.integers(0, 3))
        def restart(self, which):
            last, was_named = self.studio.song, self.studio.song.now.tune
            self.quit()
            paths = sorted(self.folder.glob("*.hcdmg"))
            self.studio = Saving(arranger, self.folder, paths[which % len(paths)] if paths and which else None)
            self.undone, self.earlier = [], []
            stored = [state_of(open_song(path, arranger.library)) for path in paths]
            assert not was_named or state_of(last) in stored

        def quit(self):
            self.full_disk.close()
            self.studio.storage.close()
            reachable = set()
            for path in self.folder.glob("*.hcdmg"):
                song = open_song(path, arranger.library)
                for move in (song.undo, song.redo):
                    with suppress(ControlError):
                        while True:
                            reachable.add(state_of(song))
                            move()
            assert self.had <= reachable

        def teardown(self):
            self.quit()

    run_state_machine_as_test(User, settings=settings(max_examples=25, stateful_step_count=20))
