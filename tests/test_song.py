"""Learning, editing and keeping a song, and the controls that change it."""

import json
from pathlib import Path

import numpy as np
import pytest
from studio import Studio
from tunes import moved, overlap, strikes, tune

from hcdmg.bridge.app.rehearsal import first_pass
from hcdmg.bridge.control.dispatcher import Dispatcher
from hcdmg.bridge.control.exports import Exports
from hcdmg.bridge.control.monitoring import Monitoring
from hcdmg.bridge.planning.planner import Planner
from hcdmg.bridge.surfaces.midi import MidiControls
from hcdmg.engine import UserError
from hcdmg.engine.music.chords import NAMES
from hcdmg.engine.runtime.options import Options
from hcdmg.engine.song.file import open_song, save_song
from hcdmg.engine.song.notes import song_piece
from hcdmg.presets import CONTROLS, ControlError

TUNE = tune(8)


def arranged(studio, *span, **parts):
    return strikes(studio.piece, *span, **parts)


@pytest.fixture
def loaded(studio):
    studio.load(TUNE)
    return studio


def edited(notes):
    return [(pitch + 1 if 16 <= start < 20 else pitch, start, *rest) for pitch, start, *rest in notes]


@pytest.mark.parametrize("by_clip", [False, True])
def test_an_edit_changes_the_band_there_and_leaves_the_rest(loaded, by_clip):
    before = [arranged(loaded, *span) for span in ((0, 16), (16, 20), (20, 32))]
    loaded.load(edited(TUNE)) if by_clip else loaded.loop(edited(TUNE), 2, 0, 32)
    after = [arranged(loaded, *span) for span in ((0, 16), (16, 20), (20, 32))]
    assert [one == other for one, other in zip(before, after, strict=True)] == [True, False, True]


def test_a_long_song_heard_once_is_what_a_file_gets(studio, arranger):
    melody = tune(30)
    studio.start()
    studio.roll(melody, 0, 120)
    studio.stop()
    assert arranged(studio) == strikes(arranger.arrange(melody, loop=True, humanize=0))


def test_notes_held_over_bar_lines_are_learned_once(studio):
    melody = [(60, 0, 3, 90), (64, 3, 6, 90), (67, 9, 2.5, 90), (65, 11.5, 4, 90)]
    studio.loop(melody, 2)
    edits = studio.song.revision
    studio.loop(melody, 2)
    assert studio.song.revision == edits
    assert studio.song.now.melody["length"] == pytest.approx([3, 6, 2.5, 4], abs=0.05)


def test_a_silent_pass_erases_nothing(studio):
    heard = studio.loop(TUNE, 2, 0, 32)[1]
    assert studio.loop([], 2, 0, 32) == [heard] * 2


def test_another_melody_is_followed_live_and_then_replaces_the_first(loaded):
    other = moved(tune(8, seed=3), 6)
    loaded.start()
    loaded.roll(other, 0, 6)
    assert "live" in loaded.state
    loaded.roll(other, 6, 32)
    loaded.loop(other, 1, 0, 32)
    assert loaded.state == "Playing the arrangement"
    assert loaded.song.now.melody["pitch"].tolist() == [note[0] for note in other]


def test_the_pedal_holds_notes_and_a_left_hand_does_not_hide_the_tune(studio):
    studio.start()
    studio.session.control_change(studio.time, 0, 64, 127)
    studio.roll([(72, 0, 0.5, 90), (48, 0, 0.5, 60)], 0, 2)
    studio.session.control_change(studio.time, 0, 64, 0)
    studio.roll([], 2, 4)
    melody = studio.song.now.melody
    assert melody["length"] + melody["pedal"] == pytest.approx([2, 2], abs=0.05)


def live(arranger, notes):
    song, request = arranger.song_for(notes, Options())
    return first_pass(Planner(arranger), request, song)


@pytest.mark.parametrize("beat", [6, 13, 20])
def test_live_nothing_depends_on_what_is_yet_to_come(arranger, beat):
    changed = [(pitch + 3 * (start >= beat), start, *rest) for pitch, start, *rest in TUNE]
    one, other = live(arranger, TUNE), live(arranger, changed)
    assert strikes(one, 0, beat + 1) == strikes(other, 0, beat + 1)
    assert strikes(one, beat + 1) != strikes(other, beat + 1)


def test_live_the_band_waits_out_a_pickup(arranger):
    assert min(strikes(live(arranger, [(67, 3, 1, 90), *moved(TUNE, 0, 4)])))[0] == 4 * 12


def test_the_users_chords_are_followed_live_and_kept(arranger):
    studio = Studio(arranger, chord_channel=5)
    blocks = [
        (pitch, 4 * bar, 4, 80, 5) for bar, root in enumerate((49, 54, 56, 51)) for pitch in (root, root + 3, root + 7)
    ]
    studio.start()
    studio.roll([*tune(4), *blocks], 0, 8.5)
    assert NAMES[studio.session.conductor.chords_ahead(8.25)["chord"][0]] == "Abm"
    studio.loop([*tune(4), *blocks], 2)
    assert [NAMES[chord] for chord in studio.song.now.band["chord"][:16:4]] == ["Dbm", "F#m", "Abm", "Ebm"]


def test_a_change_of_style_is_heard_at_the_next_bar_line(loaded):
    before = [arranged(loaded, 5, 8), arranged(loaded, 8, 16)]
    loaded.start()
    loaded.roll([], 0, 5)
    loaded.control("style", "Jazz")
    assert loaded.roll([], 5, 8) == before[0]
    assert loaded.roll([], 8, 16) == arranged(loaded, 8, 16) != before[1]


def test_mute_and_panic_act_at_once(loaded):
    loaded.control("style", "ambient")
    loaded.start()
    beat = next(
        beat for beat in range(16) if loaded.roll([], beat, beat + 1) and {2, 3} <= dict(loaded.sounding).keys()
    )
    loaded.control("pad/mute", 1)
    assert {part for part, _ in loaded.sounding} & {2, 3} == {2}
    loaded.control("panic")
    assert not loaded.sounding
    assert {part for _, part, _ in loaded.roll([], beat + 1, 32)} == {"Bass", "Chords"}


def test_level_scales_velocity(loaded):
    loaded.loop([], 1, 0, 15.9)
    loaded.control("bass/level", 0.5)
    loaded.loop([], 1, 0, 15.9)
    velocities = [sent.velocity for sent in loaded.sent if sent.part == 1 and sent.velocity]
    full, half = velocities[: len(velocities) // 2], velocities[len(velocities) // 2 :]
    assert half == [-(-velocity // 2) for velocity in full]


@pytest.mark.parametrize("part", ["Drums", "Bass", "Chords", "Pad"])
def test_rerolling_one_part_leaves_the_others_note_for_note(loaded, part):
    before = loaded.piece
    loaded.control(f"{part.lower()}/reroll")
    after = loaded.piece
    for one, other in zip(before.tracks, after.tracks, strict=True):
        assert (one.notes.tobytes() == other.notes.tobytes()) == (one.name != part)


def test_a_locked_part_survives_a_new_style(loaded):
    bass, drums = (arranged(loaded, parts=[part]) for part in ("Bass", "Drums"))
    loaded.control("bass/lock", 1)
    loaded.control("style", "electronic")
    assert arranged(loaded, parts=["Bass"]) == bass
    assert arranged(loaded, parts=["Drums"]) != drums


def test_sections_keep_their_own_styles_and_rerolls(loaded):
    loaded.control("style", "rock")
    loaded.control("section", 1, 4)
    loaded.control("style", "ambient")
    verse, chorus = arranged(loaded, 0, 16), arranged(loaded, 16, 32)
    assert ["Drums" in {part for _, part, _ in section} for section in (verse, chorus)] == [False, True]
    loaded.control("section", 5, 8)
    loaded.control("reroll")
    assert arranged(loaded, 0, 16) == verse
    assert arranged(loaded, 16, 32) != chorus


def test_undo_brings_back_the_very_notes_and_a_fader_move_is_one_step(loaded):
    before = arranged(loaded)
    for amount in (0.6, 0.7, 0.9):
        loaded.control("density", amount)
    loaded.control("clear")
    assert not arranged(loaded)
    loaded.control("undo")
    assert len(arranged(loaded)) > len(before)
    loaded.control("undo")
    assert arranged(loaded) == before


def test_undo_keeps_melody_that_was_heard_since(studio):
    studio.control("style", "jazz")
    studio.loop(TUNE, 1, 0, 32)
    studio.control("undo")
    assert (studio.settings.style, studio.song.now.bars) == ("free", 8)
    with pytest.raises(ControlError, match="nothing to undo"):
        studio.control("undo")


def test_a_fill_is_played_once(loaded):
    usual = arranged(loaded, 8, 12)
    loaded.start()
    loaded.roll([], 0, 5)
    loaded.control("fill")
    loaded.roll([], 5, 8)
    changed = loaded.roll([], 8, 12) ^ usual
    assert {part for _, part, _ in changed} == {"Drums"}
    assert arranged(loaded, 8, 12) == usual


def test_end_plays_one_more_bar_and_stops(loaded):
    loaded.control("tempo", 120)
    loaded.control("play")
    loaded.roll([], 0, 5, clock=False)
    loaded.control("end")
    ending = {(time, part) for time, part, _ in loaded.roll([], 5, 20, clock=False) if time >= 3 * 12}
    assert min(ending)[0] == 3 * 12
    assert max(ending)[0] < 7 * 12
    assert not loaded.transport.rolling
    assert not loaded.sounding


def test_a_new_metre_keeps_the_melody(loaded):
    loaded.control("metre", "3/4")
    assert (loaded.song.now.bars, len(loaded.song.now.melody)) == (11, len(TUNE))
    assert arranged(loaded)


def test_midi_controllers_reach_the_controls(loaded):
    surface = MidiControls(loaded.dispatcher.dispatch, pytest.fail)
    surface.control_change(0, CONTROLS["density"].cc, 127)
    surface.control_change(0, CONTROLS["pad/mute"].cc, 127)
    for press_and_release in (127, 0):
        surface.control_change(0, CONTROLS["reroll"].cc, press_and_release)
    settings = loaded.settings
    assert (settings.density, settings.pad.mute, settings.seed) == (1, True, 1)


def test_every_action_of_the_table_is_carried_out(studio):
    actions = {name for name, control in CONTROLS.items() if not control.changes}
    others = Exports(studio.session, None).actions | Monitoring(studio.session, pytest.fail).actions
    assert actions - Dispatcher(studio.session, others).actions.keys() == {"subscribe"}


def test_a_saved_song_plays_the_same_notes(loaded, arranger, tmp_path):
    loaded.control("section", 3, 6)
    loaded.control("blend", "jazz", "rock", 0.25)
    loaded.control("key", "F#m")
    loaded.load(edited(TUNE))
    save_song(loaded.song.history, tmp_path / "a.hcdmg", loaded.session.library)
    reopened = Studio(arranger, open_song(tmp_path / "a.hcdmg", arranger.library))
    assert reopened.song.now.settings == loaded.song.now.settings
    assert reopened.loop([], 1, 0, 32) == loaded.loop([], 1, 0, 32)


def test_a_song_of_format_1_opens_whole(arranger, tmp_path):
    """Release 0.1.0 wrote the song, and beside it the notes that it played from it."""
    stored = Path(__file__).parent / "fixtures/format-1.hcdmg"
    assert b'format\\": 1' in stored.read_bytes()
    save_song(open_song(stored, arranger.library).history, tmp_path / "again.hcdmg", arranger.library)
    expected = json.loads(stored.with_suffix(".json").read_text())
    for path in (stored, tmp_path / "again.hcdmg"):
        piece = song_piece(open_song(path, arranger.library), arranger.resolver.library)
        assert [list(marker) for marker in piece.markers] == expected["markers"]
        for track in piece.tracks:
            played = np.array(track.notes[["start", "length", "pitch", "velocity"]].tolist())
            assert played == pytest.approx(np.array(expected[track.name]), abs=1e-3)


def test_a_damaged_or_newer_song_is_refused(loaded, arranger, tmp_path):
    save_song(loaded.song.history, path := tmp_path / "a.hcdmg", loaded.session.library)
    whole = path.read_bytes()
    for content, cause in ((whole[:-9], "damaged"), (whole.replace(b'format\\": 3', b'format\\": 9'), "upgrade")):
        path.write_bytes(content)
        with pytest.raises(UserError, match=cause):
            open_song(path, arranger.library)


def test_the_take_holds_each_pass_one_after_another_with_its_tempo(studio):
    passes = studio.loop(tune(4), 2)
    studio.bpm = 90
    passes += studio.loop(tune(4), 1)
    studio.stop()
    (take,) = studio.takes
    assert take.track("Melody").notes["pitch"].tolist() == [note[0] for note in tune(4)] * 3
    assert [strikes(take, top, top + 16) for top in (0, 16)] == passes[:2]
    assert overlap(strikes(take, 32, 48), passes[1]) == 1
    assert take.tempo_at([0, 40]) == pytest.approx([120, 90], abs=1)
