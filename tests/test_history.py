"""What a pass, an undo or a reroll may change, and what it must leave."""

import mido
import numpy as np
import pytest
from studio import Studio
from tunes import moved, strikes, track, tune, write

from hcdmg.bridge.control.commands import Command, Surface
from hcdmg.engine.music.events import PROGRAM
from hcdmg.engine.music.midifile import dump_midi, parse_midi
from hcdmg.engine.song.file import open_song
from hcdmg.presets import CONTROLS, ControlError

TUNE = tune(16)


def pitches(studio):
    return studio.song.now.melody["pitch"].tolist()


def play_through(studio, notes, start=0, end=64):
    studio.locate(start)
    played = studio.roll(notes, start, end)
    studio.stop()
    return played


@pytest.fixture
def learned(studio):
    studio.load(TUNE)
    return studio


@pytest.mark.parametrize(
    "strays",
    [
        [(61, 9, 0.2, 30)],
        [(61 + key, 9 + key / 50, 0.2, 30) for key in range(5)],
        [(61, 0, 0.2, 30), (63, 1, 0.2, 30), (66, 2.5, 0.2, 30)],
        [(61, start, 0.2, 30) for start in (3, 18, 30, 47, 60)],
        [(61, 70, 0.2, 30)],
    ],
    ids=["one-key", "a-cluster", "three-in-a-bar", "five-far-apart", "after-the-end"],
)
def test_a_few_stray_notes_change_nothing(learned, strays):
    before = learned.song.now
    play_through(learned, strays, 0, 80)
    assert learned.song.now is before


def test_a_stray_note_spares_a_clip_that_came_during_the_pass(studio):
    studio.start()
    studio.roll([], 0, 2)
    studio.load(TUNE)
    studio.roll([(61, 9, 0.2, 30)], 2, 64)
    studio.stop()
    assert pitches(studio) == [note[0] for note in TUNE]


def test_a_phrase_played_over_a_muted_track_replaces_only_its_bars(learned):
    phrase = moved(tune(2, seed=7), 1, 32)
    play_through(learned, phrase)
    kept = [note for note in TUNE if not 32 <= note[1] < 40]
    assert pitches(learned) == [note[0] for note in sorted(kept + phrase, key=lambda note: note[1])]


@pytest.mark.parametrize(
    "notes",
    [[note for note in TUNE if not 20 <= note[1] < 28], [(61, start, 7.5, 90) for start in range(0, 64, 8)]],
    ids=["two-bars-deleted", "a-slow-melody"],
)
def test_a_pass_with_the_track_on_replaces_all_that_it_covers_and_can_be_undone(learned, notes):
    before = learned.piece
    play_through(learned, notes)
    assert pitches(learned) == [note[0] for note in notes]
    learned.control("undo")
    assert dump_midi(learned.piece) == dump_midi(before)


def test_chords_can_be_played_over_a_muted_melody(arranger):
    studio = Studio(arranger, chord_channel=5)
    studio.load(TUNE)
    play_through(studio, [(pitch, start, 4, 80, 5) for start in range(0, 64, 4) for pitch in (49, 53, 56)])
    assert pitches(studio) == [note[0] for note in TUNE]
    assert [name for _, name in studio.piece.markers] == ["Db"]


def test_undo_takes_back_a_pass_and_not_the_metre_before_it_and_redo_returns_it(studio):
    studio.control("metre", "3/4")
    play_through(studio, tune(32, beats=3), 0, 96)
    heard = studio.song.now
    studio.control("undo")
    assert (studio.song.now.bars, str(studio.song.now.metre_at(0))) == (0, "3/4")
    studio.control("redo")
    assert studio.song.now is heard
    assert heard.bars == 32


def test_during_a_first_hearing_undo_takes_back_the_control_and_keeps_the_melody(studio):
    studio.start()
    studio.roll(TUNE, 0, 18)
    studio.control("style", "jazz")
    studio.roll(TUNE, 18, 34)
    studio.control("undo")
    studio.roll(TUNE, 34, 64)
    studio.stop()
    assert (studio.settings.style, pitches(studio)) == ("free", [note[0] for note in TUNE])


def test_undoing_an_edit_keeps_the_rerolls_and_the_mute_before_it(learned):
    for control in (("section", 5, 8), ("reroll",), ("bass/reroll",), ("section",), ("drums/mute", 1)):
        learned.control(*control)
    before = dump_midi(learned.piece)
    play_through(learned, [(pitch + (start == 40), start, *rest) for pitch, start, *rest in TUNE])
    assert dump_midi(learned.piece) != before
    learned.planner = None  # nothing may be arranged again
    learned.control("undo")
    assert dump_midi(learned.piece) == before


def test_what_was_undone_outlasts_a_later_change(learned):
    learned.control("style", "jazz")
    jazz = learned.song.now
    learned.control("undo")
    learned.control("density", 1)
    learned.control("redo")
    assert learned.song.now is jazz
    with pytest.raises(ControlError, match="nothing to redo"):
        learned.control("redo")


@pytest.mark.parametrize("control", ["reroll", "bass/reroll"])
def test_rerolling_the_whole_song_also_changes_bars_that_were_rerolled(learned, control):
    learned.control("section", 5, 8)
    learned.control(control)
    before = learned.piece
    learned.control("section")
    learned.control(control)
    for top in range(0, 64, 16):
        assert strikes(learned.piece, top, top + 16, ["Bass"]) != strikes(before, top, top + 16, ["Bass"])


def test_a_note_that_the_daw_chases_does_not_enter_the_song(studio):
    melody = [*tune(2), (67, 8, 7, 90), *moved(tune(4, 1), 0, 16)]
    studio.load(melody)
    before = studio.song.now
    play_through(studio, [(67, 12, 3, 90), *melody], 12, 32)
    assert studio.song.now is before


@pytest.mark.parametrize("undo_at", [None, 42])
def test_bars_that_were_foreseen_are_not_kept(studio, arranger, undo_at):
    melody = [note for top in range(0, 64, 16) for note in moved(tune(4), 0, top)]
    studio.start()
    studio.roll(melody, 0, 38)
    assert studio.state == "Playing the arrangement"
    if undo_at:
        studio.control("density", 1)
        studio.roll(melody, 38, undo_at)
        studio.control("undo")
    studio.roll(melody, undo_at or 38, 64)
    studio.stop()
    assert studio.song.now.bars == 16
    assert undo_at or strikes(studio.piece) == strikes(arranger.arrange(melody, loop=True, humanize=0))


def programs_of(piece, name):
    expression = parse_midi(dump_midi(piece)).track(name).expression
    return expression["value"][expression["kind"] == PROGRAM].tolist()


def test_each_section_keeps_its_instruments_in_the_arrangement_and_in_the_take(learned):
    learned.control("style", "classical")
    learned.control("section", 9, 16)
    learned.control("style", "electronic")
    wanted = learned.song.now.beats["programs"][[0, 32], 0].tolist()
    play_through(learned, [])
    assert programs_of(learned.piece, "Bass") == programs_of(learned.takes[0], "Bass") == wanted
    assert wanted[0] != wanted[1]


def test_swing_never_moves_a_locked_straight_part_early(learned):
    learned.control("style", "rock")
    straight = learned.piece.track("Bass").notes["start"]
    learned.control("bass/lock", 1)
    learned.control("swing", 0.6)
    swung = learned.piece.track("Bass").notes["start"]
    assert (straight % 1 == 0.5).any()
    assert swung == pytest.approx(straight)


def test_each_surface_has_its_own_selection_and_errors(learned):
    class Other(Surface):
        errors = ()

        def reply(self, sender, name, *values):
            self.errors += values

    other = Other()
    learned.control("section", 1, 4)
    for style in ("jazz", "polka"):
        learned.dispatcher.dispatch(Command(learned.time, CONTROLS["style"], (style,), other))
    assert [learned.song.settings_at(bar).style for bar in (0, 12)] == ["jazz", "jazz"]
    assert (len(other.errors), learned.reports) == (1, [])


def test_only_the_songs_own_methods_change_it(learned):
    with pytest.raises(ValueError, match="read-only"):
        learned.song.now.band["chord"][0] = 0


def test_a_file_with_a_metre_map_plays_in_the_bridge_and_ends(arranger, tmp_path):
    changes = [(at, mido.MetaMessage("time_signature", numerator=beats)) for at, beats in ((0, 4), (16, 3), (28, 4))]
    melody = [*tune(4), *moved(tune(4, 1, beats=3), 0, 16), *moved(tune(4, 2), 0, 28)]
    source = write(tmp_path / "in.mid", track(melody, "Melody", extra=changes))
    piece = arranger.arrange(source, song=tmp_path / "a.hcdmg", humanize=0)
    studio = Studio(arranger, open_song(tmp_path / "a.hcdmg", arranger.library))
    before = studio.song.now
    assert play_through(studio, melody, 0, 56) == strikes(piece)
    assert studio.song.now is before
    assert studio.takes[0].metres == piece.metres
    assert np.isin([16, 19, 22, 25, 28], np.array(sorted(strikes(piece)), object)[:, 0] / 12).all()


def test_a_melody_that_goes_on_past_the_ending_takes_it_away(arranger, tmp_path):
    arranger.arrange(tune(4), song=tmp_path / "a.hcdmg")
    studio = Studio(arranger, open_song(tmp_path / "a.hcdmg", arranger.library))
    play_through(studio, [*tune(4), *moved(tune(4, 1), 0, 16)], 0, 32)
    assert (studio.song.now.ending, studio.song.now.bars) == (None, 8)
    assert len(strikes(studio.piece, 16, 20)) > len(strikes(studio.piece, 12, 16)) / 2
