"""Without a DAW: locate, loop, solo, the song's melody, chords on trial, and sections by hand."""

import pytest
from studio import Studio
from tunes import strikes, tune

from hcdmg.bridge.playing.audition import Audition
from hcdmg.bridge.playing.guide import Guide
from hcdmg.engine.song.excerpt import excerpt
from hcdmg.presets import ControlError

TUNE = tune(8)
BEAT = 0.5  # seconds


@pytest.fixture
def loaded(arranger):
    studio = Studio(arranger)
    studio.control("style", "rock")
    studio.load(TUNE)
    return studio


def played(studio, quarters):
    began = studio.time
    studio.wait(quarters * BEAT)
    return studio.strikes(began, studio.time)


def test_a_loop_plays_its_bars_each_time_and_changes_nothing(loaded):
    before = loaded.song.now
    loaded.control("loop", 3, 4)
    loaded.control("play")
    passes = [played(loaded, 8) for _ in range(3)]
    assert passes[0] == passes[1] == passes[2] >= strikes(loaded.piece, 8, 16)
    loaded.wait(BEAT)
    loaded.control("loop")
    loaded.wait(7 * BEAT)
    assert played(loaded, 8) == strikes(loaded.piece, 16, 24)
    assert loaded.song.now is before


def test_locate_jumps_and_play_starts_there(loaded):
    loaded.control("play")
    loaded.wait(1.3)
    loaded.control("locate", 5)
    assert played(loaded, 8) >= strikes(loaded.piece, 16, 24)
    loaded.control("stop")
    assert not loaded.sounding
    loaded.control("play")
    assert played(loaded, 8) >= strikes(loaded.piece, 16, 24)


def test_a_new_song_starts_in_bar_1(loaded):
    loaded.control("loop", 3, 4)
    loaded.control("clear")
    loaded.control("play")
    loaded.wait(9 * BEAT)
    assert loaded.session.place == pytest.approx(9)


def test_the_tempo_is_kept_with_the_song_and_is_no_step(loaded):
    steps = len(loaded.song.history.past)
    loaded.control("tempo", 87)
    assert (loaded.piece.tempos, len(loaded.song.history.past)) == ([(0, 87)], steps)


def test_under_a_daw_it_is_the_daw_that_loops(loaded):
    loaded.start()
    loaded.roll([], 0, 2)
    with pytest.raises(ControlError, match="following MIDI clock"):
        loaded.control("loop", 1, 2)


def test_a_solo_is_heard_at_once_and_is_no_part_of_the_song(loaded):
    whole = strikes(loaded.piece)
    loaded.control("play")
    loaded.wait(BEAT * 1.1)
    loaded.control("bass/solo", 1)
    assert {part for part, _ in loaded.sounding} <= {1}
    assert {part for _, part, _ in played(loaded, 8)} == {"Bass"}
    assert strikes(loaded.piece) == whole
    loaded.control("bass/solo", 0)
    assert {part for _, part, _ in played(loaded, 8)} >= {"Bass", "Drums"}


def test_the_guide_plays_the_melody_until_the_user_does(loaded):
    sent, began = [], loaded.time
    guide = Guide(loaded.session, lambda pitch, velocity: sent.append((loaded.time, pitch, velocity)))

    def listen(quarters):
        for _ in range(quarters * 50):
            guide.advance()
            loaded.wait(BEAT / 50)

    loaded.control("loop", 1, 2)
    loaded.control("play")
    listen(16)
    heard = [(pitch, round((time - began) / BEAT * 2) / 2 % 8) for time, pitch, velocity in sent if velocity]
    assert heard == [note[:2] for note in TUNE if note[1] < 8] * 2
    loaded.control("note", 72, 90)
    listen(4)
    assert len(sent) == 2 * len(heard)


def test_a_chord_on_trial_sounds_under_its_bars_melody(loaded):
    band, melody = [], []
    audition = Audition(lambda *note: band.append(note), lambda *note: melody.append(note))
    audition.play(0, loaded.song.now, 1, "Fm/Ab", 120)
    time = 0.0
    while time < 99:
        time = audition.advance(time)
    assert {(part, pitch % 12) for part, pitch, _ in band} == {(1, 8), (2, 5), (2, 8), (2, 0)}
    assert [pitch for pitch, velocity in melody if velocity] == [note[0] for note in TUNE if 4 <= note[1] < 8]
    assert [bool(note[-1]) for note in band + melody].count(True) == len(band + melody) / 2


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("mark", 9, "outro"), "no bar 9"),
        (("mark", 1), "no section follows another"),
        (("move", 4, 3), "no section begins in bar 4"),
        (("move", 5, 1), "bars 2 to 8"),
    ],
)
def test_a_section_that_cannot_be_is_refused(loaded, command, cause):
    loaded.control("form", "1:verse 5:chorus")
    with pytest.raises(ControlError, match=cause):
        loaded.control(*command)
    assert loaded.song.now.form == ((0, "verse"), (4, "chorus"))


def test_an_excerpt_begins_with_what_holds_there(arranger):
    piece = arranger.arrange([(60, 0, 6, 90), (64, 6, 1, 90), (67, 7.95, 4, 90)], tempo=90, chords="C Am F")
    cut = excerpt(piece, 4, 8)
    assert cut.track("Melody").notes[["pitch", "start", "length"]].tolist() == [(60, 0, 2), (64, 2, 1)]
    assert (cut.tempos, cut.markers) == ([(0, 90)], [(0, "Am")])
