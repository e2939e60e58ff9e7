"""Finding the melody in files as programs and players deliver them, and keeping what they state."""

import random

import mido
import numpy as np
import pytest
import symusic
from hypothesis import given
from hypothesis import strategies as st
from processes import run
from tunes import degrees, moved, pitch_of, strikes, track, triads, tune, write

from hcdmg.engine.music.midifile import read_midi
from hcdmg.engine.music.notes import make_notes
from hcdmg.engine.music.ornaments import principal_notes
from hcdmg.presets import Settings

TUNE = moved(tune(16, 1), 2)  # in D
VERSE, CHORUS = [note for note in TUNE if note[1] < 32], [note for note in TUNE if note[1] >= 32]
KEYS = moved(triads(16, 1), 2)
BASS = [
    (pitch_of(degree, 3) + 2, 4 * bar + beat, 1, 90) for bar, degree in enumerate(degrees(16, 1)) for beat in range(4)
]
BACKING = track(KEYS, "Keys", 4), track(BASS, "Low", 5, program=33)
COLUMNS = ["pitch", "start", "length", "velocity"]


def control(number, value, channel=0, at=0):
    return at, mido.Message("control_change", channel=channel, control=number, value=value)


def program(number, channel=0, at=0):
    return at, mido.Message("program_change", channel=channel, program=number)


def exclusive(text):
    return 0, mido.Message("sysex", data=bytes.fromhex(text))


def meta(kind, at=0, **fields):
    return at, mido.MetaMessage(kind, **fields)


def dealt(notes, channels, **options):
    """One track whose notes take turns on these channels."""
    hands = [track(notes[index :: len(channels)], None, own, **options) for index, own in enumerate(channels)]
    return mido.merge_tracks(hands)


def timed(path, *kinds):
    """(quarter note, message) for the first track."""
    file, found, now = mido.MidiFile(path), [], 0
    for message in file.tracks[0]:
        now += message.time
        found += [(now / file.ticks_per_beat, message.copy(time=0))] * (message.type in kinds)
    return found


@pytest.fixture
def arrange(arranger, tmp_path):
    def through_files(*tracks, kind=1, **options):
        arranger.arrange_file(write(tmp_path / "in.mid", *tracks, kind=kind), tmp_path / "out.mid", **options)
        return read_midi(tmp_path / "out.mid")

    return through_files


def melody_of(piece):
    return piece.track("Melody").notes[COLUMNS].tolist()


MPE_ZONE = track([], extra=[control(101, 0), control(100, 6), control(6, 15)])
STRINGS = [[note for note in TUNE if low <= note[0] < low + 5] for low in range(60, 85, 5)]
GS_PITCHED, XG_PITCHED = exclusive("41 10 42 12 40 10 15 00 1b"), exclusive("43 10 4c 08 09 07 00")
XG_ON = exclusive("43 10 4c 00 00 7e 00")
CONGAS = [(60 + beat % 5, beat / 2, 0.25, 90) for beat in range(128)]
WHOLE = {
    "MPE": [mido.merge_tracks([MPE_ZONE, dealt(TUNE, range(1, 16))])],
    "MPE that is not declared": [dealt(TUNE, range(1, 16))],
    "MPE beside a band": [dealt(TUNE, range(6, 9), program=73), *BACKING],
    "a track for each channel": [track(TUNE[own::6], f"Seaboard {own}", own) for own in range(6)],
    "strings": [mido.merge_tracks([track(own, None, string, program=25) for string, own in enumerate(STRINGS)])],
    "programs": [track(TUNE, extra=[program(73 - bar % 2, at=4 * bar) for bar in range(16)]), *BACKING],
    "tracks by name": [track(VERSE, "Vocal verse"), track(CHORUS, "Vocal chorus", 1), *BACKING],
    "tracks by number": [track(VERSE, "Melody 1"), *BACKING, track(CHORUS, "Melody 2", 1)],
    "tracks alone": [track(VERSE, "Flute", program=73), track(CHORUS, "Violin", 1, program=40)],
    "tracks in a band": [track(VERSE, "Flute", program=73), *BACKING, track(CHORUS, "Oboe", 1, program=68)],
    "GS makes channel 10 pitched": [track(TUNE, None, 9, extra=[GS_PITCHED]), *BACKING],
    "XG makes channel 10 pitched": [track(TUNE, None, 9, extra=[XG_PITCHED]), *BACKING],
    "GM2 makes channel 10 pitched": [track(TUNE, None, 9, extra=[control(0, 121, 9)]), *BACKING],
    "GS drums": [track(CONGAS, "Melody", 10, extra=[exclusive("41 10 42 12 40 1a 15 02 0f")]), track(TUNE)],
    "XG drums": [track(CONGAS, "Melody", 2, extra=[XG_ON, control(0, 127, 2)]), track(TUNE)],
    "GS bank 127 is pitched": [track(TUNE, extra=[control(0, 127)]), *BACKING],
    "a short bass on its channel": [track(TUNE), track([(p - 2, s, 0.25, v) for p, s, _, v in BASS[::2]], "Synth")],
    "a drone": [track([(74, beat, 1, 99) for beat in range(64)], "Voice", 1, program=73), track(TUNE)],
    "a choir": [track(moved(KEYS, 12), "Vocals", 1, program=52), track(TUNE, "Sax", program=65), BACKING[1]],
    "stabs": [track([(p + 12, s + 1.5, 0.25, 120) for p, s, *_ in KEYS], "Brass", 1, program=61), track(TUNE)],
    "a solo": [track(moved(tune(5, 7), 14, 32), "Solo", 1, program=73), track(TUNE, program=65), *BACKING],
}


@pytest.mark.parametrize("name", WHOLE)
def test_the_whole_melody_is_found_and_gets_the_band_of_a_clean_file(arrange, name):
    piece, clean = arrange(*WHOLE[name]), arrange(track(TUNE))
    assert melody_of(piece) == TUNE
    assert strikes(piece) == strikes(clean)


def test_the_voices_of_a_hymn_on_one_track_stay_apart(arranger, tmp_path):
    voices = [track(moved(TUNE, -5 * index), None, index) for index in range(4)]
    assert len(read_midi(write(tmp_path / "hymn.mid", mido.merge_tracks(voices), kind=0)).tracks) == 4


def test_the_track_that_sings_the_lyrics_is_the_melody(arrange):
    parts = [moved(tune(16, seed), 2) for seed in (3, 4)]
    for sung in parts:
        words = track([], extra=[meta("lyrics", start, text="la") for _, start, *_ in sung])
        assert melody_of(arrange(words, *(track(own, None, index) for index, own in enumerate(parts)))) == sung


def test_a_close_choice_names_the_runner_up_and_several_tracks_can_be_chosen(tmp_path):
    twins = track(TUNE, "Flute", program=73), track(moved(TUNE, 3), "Oboe", 1, program=73)
    close = run("hcdmg-arrange", write(tmp_path / "close.mid", *twins, *BACKING)).stdout.splitlines()
    assert sorted(line.count("(Flute)") + 2 * line.count("(Oboe)") for line in close[:2]) == [1, 2]
    assert "may also be" in close[1]
    source = write(tmp_path / "clear.mid", track(VERSE, "Melody"), track(CHORUS, "Horn", 1), *BACKING)
    assert "may also be" not in run("hcdmg-arrange", source).stdout
    run("hcdmg-arrange", source, "--track", "horn", "--track", 1)
    assert melody_of(read_midi(tmp_path / "clear.band.mid")) == TUNE


def test_each_note_of_an_mpe_part_keeps_its_own_bend(arrange, tmp_path):
    def bend(channel, amount, at):
        return at, mido.Message("pitchwheel", channel=channel, pitch=amount)

    first = track([(60, 0, 2.5, 90)], None, 1, extra=[bend(1, 300, 1), bend(1, 900, 2.25)])
    second = track([(64, 2, 2, 90)], None, 2, extra=[bend(2, -50, 1.75), bend(2, -200, 3)])
    arrange(mido.merge_tracks([MPE_ZONE, first, second, track([(67, 4, 4, 90)], None, 3)]))
    assert timed(tmp_path / "out.mid", "pitchwheel") == [
        bend(0, 300, 1),
        bend(0, -50, 2),
        bend(0, -200, 3),
        bend(0, 0, 4),
    ]
    assert timed(tmp_path / "out.mid", "control_change") == [control(101, 0), control(100, 0), control(6, 48)]


def test_tracks_that_take_turns_keep_their_instruments(arrange, tmp_path):
    arrange(track(VERSE, "Flute", program=73, extra=[control(7, 60)]), track(CHORUS, "Violin", 1, program=40))
    changes = timed(tmp_path / "out.mid", "program_change", "control_change")
    assert changes == [program(73), control(7, 60), control(7, 100, at=32), program(40, at=32)]


def test_a_program_and_a_volume_may_be_set_in_another_track(arrange, tmp_path):
    arrange(track([], extra=[program(73, 3), control(7, 110, 3), program(5, 4)]), track(TUNE, None, 3))
    assert timed(tmp_path / "out.mid", "program_change", "control_change") == [program(73), control(7, 110)]


def test_the_patterns_of_a_type_2_file_follow_one_another(arrange):
    second = track(moved(CHORUS, 0, -32), "B", extra=[meta("set_tempo", tempo=400_000)])
    piece = arrange(track(VERSE, "A"), second, kind=2)
    assert (melody_of(piece), piece.tempos) == (TUNE, [(0, 120), (32, 150)])


@given(st.integers(0, len(TUNE) - 1), st.sampled_from(["note_on", "note_off"]))
def test_a_lost_message_affects_one_note(tmp_path_factory, index, kind):
    damaged = track([(pitch, start, length - 0.125, velocity) for pitch, start, length, velocity in TUNE])
    whole = read_midi(write(path := tmp_path_factory.getbasetemp() / "lost.mid", damaged)).tracks[0].notes
    lost = [place for place, message in enumerate(damaged) if message.type == kind][index]
    damaged[lost] = mido.MetaMessage("text", time=damaged[lost].time)
    found = read_midi(write(path, damaged)).tracks[0].notes
    assert np.delete(found, [index] * (kind == "note_off")).tolist() == np.delete(whole, index).tolist()
    assert kind == "note_on" or 0 < found["length"][index] <= max(TUNE[index][2], 4 * (index == len(TUNE) - 1))


def test_overlapping_notes_of_one_pitch_end_in_their_order(tmp_path):
    notes = [(60, 0, 1.25, 90), (60, 1, 2, 80), (60, 4, 1, 70)]
    assert read_midi(write(tmp_path / "in.mid", track(notes))).tracks[0].notes[COLUMNS].tolist() == notes


def on_the_beat(notes):
    for pitch, start, length, velocity in notes:
        late = 0.125 * (start % 4 == 0)
        yield from [(pitch + 1, start, 0.125, velocity)] * bool(late)
        yield pitch, start + late, length - late, velocity


LATE = moved(TUNE, 0, 8)
BAR_OPENERS = [note for note in LATE if note[1] % 4 == 0]
ORNAMENTED = {
    "low key switches": [
        *LATE,
        *((13 + index % 3, start - 0.25, 0.25, 99) for index, (_, start, *_) in enumerate(LATE)),
    ],
    "a switch in the rest": [*LATE, (24, 0, 4, 99)],
    "switches two octaves down": [*LATE, *((37 + bar % 2, 4 * bar, 0.5, 99) for bar in range(2, 18, 3))],
    "high switches": [*LATE, *((103, 4 * bar, 0.25, 99) for bar in range(0, 18, 3))],
    "graces on the beat": list(on_the_beat(LATE)),
    "two graces before it": [
        *LATE,
        *((p // 12 * 12 + 1 + 2 * n, s - n / 8, 0.125, 80) for p, s, *_ in BAR_OPENERS for n in (2, 1)),
    ],
    "blips": [*LATE, *((pitch + 13, start + 0.25, 0.03125, 90) for pitch, start, *_ in BAR_OPENERS)],
    "brushed keys": [*LATE, *((pitch + 1, start, 0.25, 9) for pitch, start, *_ in BAR_OPENERS)],
}


@pytest.mark.parametrize("name", ORNAMENTED)
def test_ornaments_stay_in_the_output_and_are_not_harmonised(arrange, name):
    piece = arrange(track(ORNAMENTED[name]))
    assert sorted(melody_of(piece)) == sorted(ORNAMENTED[name])
    assert strikes(piece) == strikes(arrange(track(LATE)))


@pytest.mark.parametrize("name", ORNAMENTED)
def test_the_bridge_does_not_harmonise_them_either(studio, arranger, name):
    studio.start()
    studio.roll(ORNAMENTED[name], 0, 72)
    studio.stop()
    heard = studio.piece
    assert len(heard.track("Melody").notes) == len(ORNAMENTED[name])
    assert strikes(heard) == strikes(arranger.arrange(LATE, loop=True, humanize=0))


def test_a_key_switch_does_not_start_the_band(studio):
    studio.control("tempo", 120)
    studio.roll([(24, 0, 0.5, 99)], 0, 2, clock=False)
    assert not studio.transport.rolling
    studio.roll([(60, 0, 0.5, 99)], 0, 1, clock=False)
    assert studio.transport.rolling


@pytest.mark.parametrize("pitch", [TUNE[4][0], 90])
def test_in_the_bridge_a_lost_note_off_affects_one_note(studio, pitch):
    studio.start()
    studio.roll(TUNE[:4], 0, start := TUNE[4][1])
    studio.at(studio.time, studio.session.note, 0, pitch, 90)
    studio.roll(TUNE[5:], start, 64)
    studio.stop()
    assert studio.song.now.melody["length"] == pytest.approx([note[2] for note in TUNE], abs=0.05)


@pytest.mark.parametrize("low", [12, 38])
def test_a_track_of_key_switches_is_no_melody_and_goes_with_its_channel(arrange, low):
    switches = [(low + index % 4, start, 0.125, 99) for index, (_, start, *_) in enumerate(TUNE)]
    piece = arrange(track(switches, "Melody KS"), track(TUNE, "Violin"))
    assert sorted(melody_of(piece)) == sorted(TUNE + switches)
    assert strikes(piece) == strikes(arrange(track(TUNE)))


def test_runs_staccato_and_low_tunes_are_no_ornaments():
    choose = random.Random(0)
    run_up = [*((60 + step, step / 8, 0.125, 90) for step in range(8)), (72, 1, 2, 90), (67, 3, 1, 90)]
    staccato = [(pitch, start, choose.choice((0.08, length)), velocity) for pitch, start, length, velocity in TUNE]
    music_box = sorted([*moved(TUNE, 24), *moved(BASS, 12)], key=lambda note: (note[1], note[0]))
    for notes in (run_up, staccato, moved(TUNE, -30), music_box):
        pitch, start, length, velocity = np.transpose(notes)
        assert principal_notes(make_notes(start, length, pitch, velocity))[COLUMNS].tolist() == notes


def test_words_and_markers_keep_their_bytes(arrange, tmp_path):
    stated = [
        meta("copyright", text="\xa9 1900"),
        meta("marker", 0, text="F"),
        meta("lyrics", 1, text="größer"),
        meta("lyrics", 2, text="桜".encode("shift_jis").decode("latin-1")),
        meta("text", 3, text="\\Karaoke"),
        meta("marker", 32, text="Chorus"),
    ]
    arrange(track([], extra=stated), track(TUNE))
    first = timed(tmp_path / "out.mid", "copyright", "marker", "lyrics", "text")
    assert [event for event in first if event in stated] == stated
    assert sum(len(own.notes) > 0 for own in symusic.Score(tmp_path / "out.mid").tracks) == 5


def test_an_arrangement_arranged_again_has_only_its_new_chords(arranger, arrange, tmp_path):
    arrange(track(TUNE, extra=[meta("marker", 32, text="Chorus")]))
    again = arranger.arrange_file(tmp_path / "out.mid", tmp_path / "again.mid", seed=5, style="jazz")
    written = [(time, message.text) for time, message in timed(tmp_path / "again.mid", "marker")]
    assert sorted(written) == sorted(again.markers + again.sections)
    assert (32, "Chorus") in again.sections


def ending_on(pitch, notes):
    return [*notes[:-1], (pitch, *notes[-1][1:])]


NO_F = ending_on(69, [note for note in tune(8, 2) if note[0] % 12 != 5])
HARMONIC_MINOR = ending_on(69, [(pitch + (pitch % 12 == 7), *rest) for pitch, *rest in tune(16, 1)])


@pytest.mark.parametrize(
    ("notes", "signatures", "key", "kept"),
    [
        (NO_F, ["G"], "G", ["G"]),
        (ending_on(62, TUNE), ["D"], "D", ["D"]),
        (ending_on(71, TUNE), ["D"], "Bm", ["D"]),
        (HARMONIC_MINOR, ["Am"], "Am", ["Am"]),
        (TUNE, ["C"], None, []),
        (TUNE, ["Eb"], None, []),
        (ending_on(67, NO_F), ["C"], None, ["C"]),
        ([*VERSE, *moved(CHORUS, 1)], ["D", "Eb"], None, ["D", "Eb"]),
    ],
)
def test_a_key_signature_is_used_and_kept_unless_the_notes_contradict_it(
    arranger, arrange, tmp_path, notes, signatures, key, kept
):
    stated = [meta("key_signature", 32 * index, key=name) for index, name in enumerate(signatures)]
    piece = arrange(track(notes, extra=stated))
    assert arranger.request(tmp_path / "in.mid").in_its_key(Settings()) == Settings(key=key)
    assert [message.key for _, message in timed(tmp_path / "out.mid", "key_signature")] == kept
    assert strikes(piece) == strikes(arrange(track(notes), key=key))


def test_a_key_that_is_given_overrules_the_signature(arrange, tmp_path):
    piece = arrange(track(NO_F, extra=[meta("key_signature", key="G")]), key="F")
    assert [message.key for _, message in timed(tmp_path / "out.mid", "key_signature")] == ["F"]
    assert strikes(piece) == strikes(arrange(track(NO_F), key="F"))
