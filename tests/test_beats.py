"""Files whose ticks are not their beats or bars, and those that must be left alone."""

import shutil
import sys

import mido
import numpy as np
import pytest
from processes import run
from tunes import moved, track, triads, tune, write, write_song
from wellknown import BLUES, TUNES, notes_of

from hcdmg.engine import Arranger, UserError
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.midifile import read_midi
from hcdmg.engine.music.notes import firsts
from hcdmg.engine.music.onsets import make_onsets
from hcdmg.engine.runtime.beatfile import DEFAULT_BEATS, read_beat_model
from hcdmg.engine.runtime.folder import DEFAULT_MODEL, TABLES
from hcdmg.engine.runtime.options import Options
from hcdmg.presets import ControlError

ODE, AULD = (notes_of(TUNES[name][2]) for name in ("Ode To Joy", "Auld Lang Syne"))


def player(bpm, wait=0.7, sway=0.03, drift=0.0):
    """From quarter notes to seconds. The tempo sways, and gains `drift` in sixteen bars of 4/4."""
    quarters = np.arange(-16, 4000)
    tempo = bpm * (1 + sway * np.sin(quarters / 5)) * (1 + drift * quarters.clip(0, 64) / 64)
    seconds = np.cumsum(60 / tempo)
    return lambda when: np.interp(when, quarters, seconds - seconds[16] + wait)


def performed(notes, seconds, scatter=0.015):
    """The same rows, timed in seconds."""
    random = np.random.default_rng(0)
    return [
        (pitch, seconds(start) + random.normal(0, scatter), 0.9 * (seconds(start + length) - seconds(start)), velocity)
        for pitch, start, length, velocity in notes
    ]


def at_120(notes):
    return [(pitch, 2 * start, 2 * length, velocity) for pitch, start, length, velocity in notes]


def recording(path, notes, seconds, scatter=0.015):
    return write(path, track(at_120(performed(notes, seconds, scatter))))


def sheet(path, notes, metre="4/4", bpm=100):
    upper, lower = map(int, metre.split("/"))
    signature = mido.MetaMessage("time_signature", numerator=upper, denominator=lower)
    return write(
        path, track(notes, extra=[(0, signature), (0, mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(bpm)))])
    )


def from_tick_0(notes):
    return moved(notes, 0, -notes[0][1])


def starts(notes):
    return np.array([start for _, start, _, _ in notes])


def bar_lines(request):
    """In quarter notes after the first note."""
    grid = request.piece.grid()
    return grid.edges[firsts(grid.bar)][1:] - request.melody.notes["start"][0]


@pytest.mark.parametrize(
    ("name", "bpm"), [("Ode To Joy", 104), ("Auld Lang Syne", 91), ("Amazing Grace", 108), ("Greensleeves", 99)]
)
def test_a_tune_played_without_a_click_gets_its_beats_metre_and_bars(arranger, tmp_path, name, bpm):
    metre, _, text = TUNES[name]
    request = arranger.request(recording(tmp_path / "in.mid", notes := notes_of(text), player(bpm)))
    assert request.piece.metres == [(0, Metre.parse(metre))]
    assert request.melody.notes["start"] == pytest.approx(starts(notes), abs=0.11)
    assert np.abs(np.diff(np.log([tempo for _, tempo in request.piece.tempos]))).max() < 0.04
    assert metre in request.bars_found
    assert "--beats file" in request.bars_found


def test_strict_playing_gets_one_tempo_and_the_command_says_so(tmp_path):
    source = recording(tmp_path / "in.mid", ODE, player(91, sway=0), scatter=0)
    said = run("hcdmg-arrange", source, "-o", tmp_path / "out.mid", "--humanize", 0).stdout.splitlines()
    assert "4/4 at about 91 BPM" in said[1]
    assert "--beats file" in said[1]
    piece = read_midi(tmp_path / "out.mid")
    assert piece.tempos == [(0, pytest.approx(91, abs=0.02))]
    assert piece.track("Melody").notes["start"] == pytest.approx(starts(ODE), abs=0.01)
    assert np.isin(np.arange(0, 60, 4), piece.track("Drums").notes["start"]).all()


def test_all_that_is_kept_stays_as_many_seconds_apart(arranger, tmp_path):
    seconds = player(91)
    extra = [
        (2 * seconds(8), mido.MetaMessage("lyrics", text="la")),
        (2 * seconds(16), mido.MetaMessage("marker", text="Chorus")),
        (2 * seconds(21), mido.Message("control_change", control=1, value=99)),
    ]
    bass = [(36, start, 2, 80) for start in range(0, 64, 4)]
    source = write(
        tmp_path / "in.mid",
        track(at_120(performed(ODE, seconds)), "Melody", extra=extra),
        track(at_120(performed(bass, seconds)), "Bass", 1),
        track(at_120(performed(triads(16), seconds, 0)), "Keys", 2),
    )
    arranger.arrange_file(source, tmp_path / "out.mid", keep={"bass": "Bass"}, chord_track="Keys")

    def timing(piece):
        melody, wheel = piece.track("Melody").notes, piece.track("Melody").expression
        marks = [piece.lyrics[0].time, wheel["time"][wheel["value"] == 99][0]]
        marks += [text.time for text in piece.texts if text.data == b"Chorus"][:1]
        times = [melody["start"], melody["start"] + melody["length"], piece.track("Bass").notes["start"], marks]
        return piece.seconds(np.concatenate(times)) - piece.seconds(melody["start"][0])

    arranged = read_midi(tmp_path / "out.mid")
    assert timing(arranged) == pytest.approx(timing(read_midi(source)), abs=0.003)
    assert arranged.track("Bass").notes["start"] == pytest.approx(starts(bass), abs=0.11)
    chords = arranger.arrange(source, chord_track="Keys").markers
    assert {start % 4 for start, _ in chords} == {0}


@pytest.mark.parametrize(
    ("name", "first_bar"),
    [("Auld Lang Syne", "1/4"), ("God Rest Ye", "1/4"), ("Amazing Grace", "1/4"), ("Greensleeves", "3/8")],
)
def test_a_pickup_at_tick_0_gets_a_bar_of_its_own(arranger, tmp_path, name, first_bar):
    metre, _, text = TUNES[name]
    notes, bar = notes_of(text), Metre.parse(metre).quarters
    request = arranger.request(sheet(tmp_path / "in.mid", from_tick_0(notes), metre))
    assert [str(own) for _, own in request.piece.metres] == [first_bar, metre]
    assert (bar_lines(request) + notes[0][1]) % bar == pytest.approx(0)
    assert "pickup" in request.bars_found
    assert arranger.request(tmp_path / "in.mid", Options(beats="file")).piece.metres == [(0, Metre.parse(metre))]


def test_a_waltz_in_a_file_that_names_no_metre_is_a_waltz(arranger, tmp_path):
    source = write(tmp_path / "in.mid", track(from_tick_0(notes_of(TUNES["Amazing Grace"][2]))))
    assert arranger.request(source).piece.metres == [(0, Metre(1, 4)), (1, Metre(3, 4))]
    assert arranger.request(source, Options(metre="4/4")).piece.metres[-1][1] == Metre(4, 4)


@pytest.mark.parametrize("scatter", [0, 0.02, 0.04])
def test_a_file_that_is_right_is_left_alone(arranger, tmp_path, scatter):
    syncopated = ("4/4", notes_of(BLUES))
    for metre, notes in [*((metre, notes_of(text)) for metre, _, text in TUNES.values()), syncopated]:
        loose = [(pitch, max(start, 0), *rest) for pitch, start, *rest in performed(notes, float, scatter * 100 / 60)]
        source = sheet(tmp_path / "in.mid", loose, metre)
        request, piece = arranger.request(source), read_midi(source)
        assert (request.bars_found, request.piece.metres, request.piece.tempos) == ("", piece.metres, piece.tempos)
        assert np.array_equal(request.performance.notes, piece.tracks[0].notes)


def test_a_free_melody_over_strict_tracks_keeps_their_grid(arranger, tmp_path):
    free = track(at_120(performed(ODE, player(104))), "Melody")
    assert not arranger.request(write(tmp_path / "in.mid", free, track(triads(18), "Keys", 1))).bars_found


@pytest.mark.parametrize(("pickup", "first_bar", "first_note"), [(2, "2/4", 0), (1.5, "2/4", 0.5), (0, "4/4", 0)])
def test_a_given_pickup_holds_whatever_the_notes_say(arranger, tmp_path, pickup, first_bar, first_note):
    for source in sheet(tmp_path / "in.mid", from_tick_0(AULD)), from_tick_0(AULD):
        request = arranger.request(source, Options(pickup=pickup))
        assert (str(request.piece.metres[0][1]), request.melody.notes["start"][0]) == (first_bar, first_note)
        assert bar_lines(request) % 4 == pytest.approx(pickup)


def test_tempo_metre_and_pickup_settle_a_recording(arranger, tmp_path):
    source = recording(tmp_path / "in.mid", ODE, player(104))
    for bpm in 52, 104, 208:
        tempos = arranger.request(source, Options(played_at=bpm)).piece.tempos
        assert np.median([tempo for _, tempo in tempos]) == pytest.approx(bpm, rel=0.04)
    assert bar_lines(arranger.request(source, Options(pickup=1)))[0] == pytest.approx(1, abs=0.1)
    assert arranger.request(source, Options(metre="2/4")).piece.metres == [(0, Metre(2, 4))]
    assert arranger.request(source, Options(beats="file")).piece.tempos == [(0, 120)]
    steadied = arranger.request(source, Options(tempo=80))
    assert steadied.piece.tempos == [(0, 80)]
    assert steadied.melody.notes["start"] == pytest.approx(starts(ODE), abs=0.11)


@pytest.mark.parametrize(("metre", "rhythm"), [("5/4", (1.5, 0.5, 1, 2)), ("7/8", (1, 0.5, 0.5, 1.5))])
def test_a_given_metre_may_be_any(arranger, tmp_path, metre, rhythm):
    lengths = np.tile(rhythm, 12)
    notes = list(zip([60, 62, 64, 67] * 12, lengths.cumsum() - lengths, lengths, [90] * 48, strict=True))
    piece = arranger.arrange(recording(tmp_path / "in.mid", notes, player(97)), metre=metre, pickup=0, played_at=100)
    assert piece.metres == [(0, Metre.parse(metre))]
    assert piece.track("Melody").notes["start"] == pytest.approx(starts(notes), abs=0.11)


def test_a_long_song_stays_on_its_bars_through_rests(arranger, tmp_path):
    notes = [note for verse in range(8) for note in moved(AULD, 0, 76 * verse)]
    request = arranger.request(recording(tmp_path / "in.mid", notes, player(91, sway=0.01)))
    assert request.piece.metres == [(0, Metre(4, 4))]
    assert request.melody.notes["start"] == pytest.approx(starts(notes), abs=0.125)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"beats": "guess"}, "one of auto, file, find"),
        ({"beats": "file", "played_at": 90}, "give one"),
        ({"played_at": 1000}, "from 40 to 240"),
        ({"pickup": -1}, "from 0 to"),
        ({"pickup": 4}, "shorter than a bar"),
        ({"beats": "find"}, "needs 4 to"),
    ],
)
def test_what_cannot_be_done_is_refused(arranger, options, cause):
    with pytest.raises((UserError, ControlError), match=cause):
        arranger.arrange(tune(1)[:2], **options)


def test_a_model_folder_without_a_beat_model_borrows_the_default(tmp_path):
    shutil.copy(DEFAULT_MODEL / TABLES, tmp_path)
    source = recording(tmp_path / "in.mid", ODE, player(104))
    assert "4/4 at about 10" in Arranger(tmp_path, "cpu").request(source).bars_found
    (tmp_path / DEFAULT_BEATS.name).write_bytes(DEFAULT_BEATS.read_bytes()[:-4] + b"oops")
    with pytest.raises(UserError, match="is damaged"):
        Arranger(tmp_path, "cpu").request(source)


def test_fitting_learns_where_the_notes_of_its_folder_lie(tmp_path):
    (tmp_path / "corpus").mkdir()
    command = sys.executable, "-m", "hcdmg.engine.training.beats_command", tmp_path / "corpus", "-o", tmp_path
    for seed in range(130):
        write_song(tmp_path / f"corpus/{seed}.mid", seed)
    result = run(*command, "--steps", 45)
    assert result.returncode == 0, result.stderr
    model, (pitch, start, length, velocity) = read_beat_model(tmp_path), np.array(tune(16, 999)).T
    scores, _ = model.scores(make_onsets(start / 2, (start + length) / 2, pitch, velocity))
    on_eighths = np.exp(scores[..., :24:3]).sum((1, 2))  # of 4/4, which an even guess gives an eighth of its chances
    assert on_eighths.mean() > 0.5
    assert set(np.flatnonzero(np.exp(model.gaps[0]) > 0.05)) <= {3, 6, 9, 12}  # the lengths in `RHYTHMS`
