"""The musician's own chords, form and parts: in Python, on the command line, over OSC and in the bridge."""

from dataclasses import replace

import mido
import numpy as np
import pytest
from processes import run
from studio import Studio
from tunes import chords_of, moved, overlap, strikes, track, tune, write
from wellknown import TUNES, notes_of

from hcdmg.bridge.app.rehearsal import first_pass
from hcdmg.bridge.planning.planner import Planner
from hcdmg.bridge.surfaces.terminal.surface import TerminalSurface
from hcdmg.engine.music.chords import TONES
from hcdmg.engine.music.midifile import read_midi
from hcdmg.engine.music.spelling import typed_symbol
from hcdmg.engine.music.symbols import INTERVALS
from hcdmg.engine.runtime.options import Options
from hcdmg.engine.song.file import open_song
from hcdmg.presets import ControlError, PartSettings

TUNE = tune(16)
PITCHED = ("Bass", "Chords", "Pad")
TWINKLE = notes_of(TUNES["Twinkle"][2])
SONG = [note for index, seed in enumerate((1, 2, 1, 2)) for note in moved(tune(8, seed), 0, 32 * index)]


def names_at(piece, times):
    starts, names = zip(*piece.markers, strict=True)
    return [names[index] for index in np.searchsorted(starts, times, side="right") - 1]


def by_bar(piece, bars, first=0):
    return names_at(piece, first + 4 * np.arange(bars))


def markers(*named):
    return [(time, mido.MetaMessage("marker", text=text)) for time, text in named]


@pytest.mark.parametrize(
    ("meant", "typed"),
    [
        ("Am", "am Amin A- AMIN Aminor Ami"),
        ("A", "a AM Amaj Amajor"),
        ("Am7", "A-7 Amin7 am7 Ami7"),
        ("Cmaj7", "CΔ CΔ7 C△ CM7 Cma7 C^7 cmaj7 CMAJ7 Cj7"),
        ("F#", "F♯ f# Gb G♭"),
        ("Bb", "bb B♭"),
        ("Bm7b5", "Bø Bø7 Bm7-5 Bm7(b5) B-7♭5"),
        ("Bdim7", "B°7 Bo7 Bdim7"),
        ("Caug", "C+ Caug"),
        ("Dsus4", "Dsus D4"),
        ("G7sus4", "G7sus"),
        ("G/B", "g/b"),
        ("C6add9", "C6/9 C69"),
        ("Cmmaj7", "CmM7 Cm(maj7) C-Δ7 CmMaj7"),
        ("E7#9", "E7(#9) E7+9"),
        ("N.C.", "N.C. NC n.c."),
    ],
)
def test_chords_as_people_type_them(meant, typed):
    assert {typed_symbol(text).name(0) for text in typed.split()} == {meant}


@pytest.mark.parametrize(
    "text", ["Am F C G/B", "am, f, c, g/b", "Am-F-C-G/B", "Am - F - C - G/B", "|: Am | F |\n| C | G/B :|"]
)
def test_a_progression_is_repeated_exactly_and_the_band_ends_at_home(arranger, text):
    piece = arranger.arrange([*TUNE, (60, 62, 1, 90)], chords=text)
    assert by_bar(piece, 17) == ["Am", "F", "C", "G/B"] * 4 + ["C"]


@pytest.mark.parametrize(("text", "named"), [("Am Hm C", "'Hm'"), ("7: Cblah", "'Cblah'"), ("40: C", "no bar 40")])
def test_what_is_wrong_with_the_chords_is_named(arranger, text, named):
    with pytest.raises(ControlError, match=named):
        arranger.arrange(TUNE, chords=text)


def test_bar_lines_share_a_bar_and_a_question_mark_is_the_models(arranger):
    piece = arranger.arrange(TUNE, chords="Db Gb | Ab / / Eb | ? | %")
    assert names_at(piece, range(8)) == ["Db", "Db", "Gb", "Gb", "Ab", "Ab", "Ab", "Eb"]
    assert not {"Db", "Gb", "Ab", "Eb"} & set(names_at(piece, range(8, 16)))


def test_a_progression_begins_after_a_pickup_and_after_empty_bars(arranger):
    piece = arranger.arrange([(67, 11, 1, 90), *moved(TUNE, 0, 12)], chords="Dm G7 C")
    assert by_bar(piece, 6, 12) == ["Dm", "G7", "C"] * 2


@pytest.mark.parametrize("quality", INTERVALS)
def test_each_quality_is_played_with_its_tones_and_no_others(arranger, quality):
    piece = arranger.arrange(chords=f"C{quality}", bars=4, style="pop", loop=True)
    played = np.bincount(np.concatenate([piece.track(name).notes["pitch"] for name in PITCHED]) % 12, minlength=12)
    assert played[[tone for tone in INTERVALS[quality] if tone != 7]].all()
    assert played[list(INTERVALS[quality])].sum() > 0.85 * played.sum()


def test_one_bar_is_kept_exactly_and_far_bars_are_left_alone(arranger):
    plain, edited = arranger.arrange(SONG), arranger.arrange(SONG, chords=["7: Fm", "20: Ab | Bb"])
    assert [names_at(edited, range(top, top + 4)) for top in (24, 76, 80)] == [
        [name] * 4 for name in ("Fm", "Ab", "Bb")
    ]
    for span in ((0, 19), (32, 71), (88, 200)):
        assert strikes(edited, *span) == strikes(plain, *span)
    assert strikes(edited, parts=["Drums"]) == strikes(plain, parts=["Drums"])


def test_under_no_chord_only_the_drums_play(arranger):
    piece = arranger.arrange(TUNE, chords="3: N.C.", style="rock", humanize=0)
    assert names_at(piece, [8, 11]) == ["N.C."] * 2
    assert {part for _, part, _ in strikes(piece, 8, 12)} == {"Drums"}
    for notes in (piece.track(name).notes for name in PITCHED):
        assert (notes["start"] + notes["length"])[notes["start"] < 8].max(initial=0) <= 8.25


def test_chords_names_the_part_when_it_is_given_settings(arranger):
    assert not len(arranger.arrange(TUNE, chords=PartSettings(mute=True)).track("Chords").notes)


def test_chords_alone_are_a_backing_track_whose_chart_can_be_typed_again(arranger, tmp_path):
    result = run("hcdmg-arrange", "--chords", "Am | F G | C / / E7 | Dm", "-o", tmp_path / "b.mid")
    chart = result.stdout.partition("1: ")[2].strip()
    assert chart == "Am | F G | C / / E7 | Dm | Am"
    assert strikes(read_midi(tmp_path / "b.mid"), 12, 16, ["Bass"])


def test_chord_markers_count_unless_they_are_our_own(arranger, tmp_path):
    sheet = write(
        tmp_path / "sheet.mid", track(TUNE, extra=markers((0, "am"), (8, "Eb"), (10, "F♯".encode().decode("latin-1"))))
    )
    assert names_at(arranger.arrange(sheet), [0, 7, 8, 10, 40]) == ["Am", "Am", "Eb", "F#", "F#"]
    ours = arranger.arrange_file(TUNE, tmp_path / "ours.mid", chords="Db | Db | Ab")
    saved_again = mido.MidiFile(tmp_path / "ours.mid")
    saved_again.save(tmp_path / "again.mid")
    again = arranger.arrange(tmp_path / "again.mid")
    assert (again.markers, again.sections) == (arranger.arrange(TUNE).markers, ours.sections)
    assert not again.texts
    next(message for message in saved_again.tracks[0] if getattr(message, "text", "") == "Db").text = "Ebm"
    saved_again.save(tmp_path / "edited.mid")
    assert by_bar(arranger.arrange(tmp_path / "edited.mid"), 16).count("Ebm") == 2


def test_rehearsal_letters_are_sections_and_not_chords(arranger, tmp_path):
    piece = arranger.arrange(write(tmp_path / "a.mid", track(SONG, extra=markers((0, "A"), (32, "B"), (64, "A")))))
    assert piece.sections == [(0, "A"), (32, "B"), (64, "A")]
    assert "B" not in dict(piece.markers).values()


def test_a_lone_intro_marker_does_not_make_the_whole_song_an_intro(arranger, tmp_path):
    piece = arranger.arrange(write(tmp_path / "a.mid", track(SONG, extra=markers((0, "Intro")))))
    assert piece.sections == arranger.arrange(SONG).sections


def energy_of(piece, start, end):
    return sum(
        track.notes["velocity"][(track.notes["start"] >= start) & (track.notes["start"] < end)].sum()
        for track in piece.tracks[1:]
    )


def test_markers_give_the_form_and_the_option_overrules_them(arranger, tmp_path):
    named = markers((0, "Verse 1"), (32, "Chorus"), (64, "Verse 2"), (96, "Chorus"))
    source = write(tmp_path / "a.mid", track(SONG, extra=named))
    marked = arranger.arrange_file(source, tmp_path / "out.mid", style="pop")
    typed = arranger.arrange(source, style="pop", form="1:chorus 9:verse 17:chorus 25:verse")
    assert [name for _, name in marked.sections] == ["Verse 1", "Chorus", "Verse 2", "Chorus"]
    assert [meta.data for meta in read_midi(tmp_path / "out.mid").texts].count(b"Chorus") == 2
    assert energy_of(marked, 32, 64) > 1.1 * energy_of(marked, 64, 96)
    assert energy_of(typed, 64, 96) > 1.1 * energy_of(typed, 32, 64)
    assert not typed.texts
    with pytest.raises(ControlError, match="1:verse 9:chorus"):
        arranger.arrange(source, form="verse chorus")


@pytest.mark.parametrize("loop", [False, True])
def test_energy_moves_the_whole_band(arranger, loop):
    levels = [energy_of(arranger.arrange(TUNE, energy=energy, loop=loop), 0, 64) for energy in (0, 0.5, 1)]
    assert 1.15**2 * levels[0] < 1.15 * levels[1] < levels[2]


def test_options_after_a_section_are_confined_to_it(tmp_path):
    source, form = write(tmp_path / "a.mid", track(SONG)), ("--form", "1:verse 9:chorus 17:verse 25:chorus")
    sections = "--section", "chorus", "--energy", 1, "--section", "1-4", "--drums-mute"
    for name, options in (("plain", ()), ("own", sections)):
        result = run("hcdmg-arrange", source, "--style", "rock", *form, *options, "-o", tmp_path / f"{name}.mid")
        assert "chorus   25: " in result.stdout
    plain, own = (read_midi(tmp_path / f"{name}.mid") for name in ("plain", "own"))
    assert all(energy_of(own, top, top + 32) > 1.1 * energy_of(plain, top, top + 32) for top in (32, 96))
    assert (strikes(own, 64, 95), strikes(own, 0, 15, ["Drums"])) == (strikes(plain, 64, 95), set())
    assert "verse, chorus" in run("hcdmg-arrange", source, *form, "--section", "bridge", "--seed", 1).stderr


@pytest.mark.parametrize("pickup", [False, True])
def test_an_intro_is_put_before_a_melody_that_has_no_room_for_one(arranger, tmp_path, pickup):
    metres = [(at, mido.MetaMessage("time_signature", numerator=beats)) for at, beats in ((0, 1), (1, 4))] * pickup
    words = [(pickup, mido.MetaMessage("lyrics", text="la"))]
    source = write(tmp_path / "a.mid", track([(67, 0, 1, 90)] * pickup + moved(TUNE, 0, pickup), extra=metres + words))
    piece = arranger.arrange(source, intro=4, chords="5: Fm")
    assert (piece.track("Melody").notes["start"][int(pickup)], piece.lyrics[0].time, len(piece.metres)) == (16, 16, 1)
    assert all(strikes(piece, top, top + 4) for top in range(0, 16, 4))
    assert (piece.sections[0], names_at(piece, [16])) == ((0, "intro"), ["Fm"])


def test_an_intro_and_a_band_without_a_melody_do_not_sit_on_one_chord(arranger):
    for options in ({"source": TUNE, "intro": 8}, {"bars": 9}):
        pieces = [arranger.arrange(**options, style="pop", seed=seed) for seed in range(8)]
        assert np.median([len(set(by_bar(piece, 8))) for piece in pieces]) >= 3


def test_suggestions_are_other_chords_that_suit_the_melody(arranger):
    piece, held = arranger.arrange(TWINKLE), []
    melody = piece.track("Melody").notes
    for bar in range(12):
        names = arranger.suggest(TWINKLE, bar + 1)
        own = melody["pitch"][melody["start"] // 4 == bar] % 12
        held.append([TONES[typed_symbol(name).chord, own].mean() for name in names])
        assert len(set(names)) == 5
        assert len(now := set(names_at(piece, range(4 * bar, 4 * bar + 4)))) > 1 or not now & set(names)
    assert np.mean(held, 0)[:3].min() > 1.5 * np.mean(TONES)  # what any chord would hold
    with pytest.raises(ControlError, match="no bar 99"):
        arranger.suggest(TWINKLE, 99)


ROOTS = (45, 38, 46, 40)
BASS = [(ROOTS[bar % 4], 4 * bar + at + 0.013, 0.7, 71 + bar) for bar in range(16) for at in (0, 1.5, 3)]
DRUMS = [
    (key, 4 * bar + at, 0.1, 99) for bar in range(16) for key, at in ((36, 0), (36, 1.5), (36, 3), (38, 2), (81, 1))
]
HELD = [(pitch, 4 * bar, 3.5, 90) for bar, pitch in enumerate((76, 74, 74, 76) * 4)]


@pytest.mark.parametrize("melody", [HELD, []], ids=["with-a-melody", "without"])
def test_kept_parts_stay_exactly_and_the_chords_follow_them(tmp_path, melody):
    own = track(BASS, "Mine", 1, program=38), track(DRUMS, "Kit", 9)
    source = write(tmp_path / "a.mid", *own, *[track(melody, "Voice")] * bool(melody))
    assert run("hcdmg-arrange", source, "--keep", "bass=Mine", "--keep", "drums=kit").returncode == 0
    given, piece = read_midi(source), read_midi(tmp_path / "a.band.mid")
    piece = replace(
        piece, markers=[(meta.time, meta.data.decode()) for meta in piece.texts if typed_symbol(meta.data.decode())]
    )
    for name, theirs in (("Bass", "Mine"), ("Drums", "Kit")):
        assert piece.track(name).notes.tolist() == given.track(theirs).notes.tolist()
    assert piece.track("Bass").program == 38
    assert np.mean(chords_of(piece, 4 * np.arange(16)) % 12 == np.tile(ROOTS, 4) % 12) > 0.8


def test_the_bass_locks_to_kept_drums(arranger, tmp_path):
    source = write(tmp_path / "a.mid", track(TUNE, "Melody"), track(DRUMS, "Kit", 9))

    kicks = {round(12 * start) for key, start, _, _ in DRUMS if key == 36}

    def with_the_kick(**options):
        pieces = (arranger.arrange(source, seed=seed, humanize=0, **options) for seed in range(8))
        return np.mean([overlap(kicks, {time for time, _, _ in strikes(piece, 0, 64, ["Bass"])}) for piece in pieces])

    assert with_the_kick(keep={"drums": "Kit"}) > 1.4 * with_the_kick()


def test_in_the_bridge_a_kept_part_is_followed_and_saved_but_not_played_back(arranger):
    studio = Studio(arranger, kept={"bass": 1})
    played = studio.loop([*HELD, *((*note, 1) for note in BASS)], 2, 0, 64)
    assert [{part for _, part, _ in own} >= {"Drums", "Chords"} for own in played] == [True, True]
    assert "Bass" not in {part for own in played for _, part, _ in own}
    assert studio.piece.track("Bass").notes["pitch"].tolist() == [note[0] for note in BASS]
    assert np.mean(chords_of(studio.piece, 4 * np.arange(16)) % 12 == np.tile(ROOTS, 4) % 12) > 0.8
    studio.control("bass/keep", 0)
    assert "Bass" in {part for _, part, _ in studio.loop(HELD, 1, 0, 64)[0]}


def test_a_part_is_rerolled_and_another_locked_in_a_song_file(arranger, tmp_path):
    first = arranger.arrange(TUNE, song=(song := tmp_path / "a.hcdmg"))

    def changed_by(*options):
        before = arranger.arrange(song)
        assert run("hcdmg-arrange", "--song", song, *options).returncode == 0
        after = arranger.arrange(song)
        return {name for name in ("Drums", *PITCHED) if strikes(before, parts=[name]) != strikes(after, parts=[name])}

    assert changed_by("--reroll", "bass") == {"Bass"}
    assert changed_by("--reroll", "--drums-lock") == set(PITCHED)
    assert changed_by("--no-drums-lock", "--section", "9-12", "--reroll", "drums") == {"Drums"}
    assert strikes(arranger.arrange(song), 0, 31, ["Drums"]) == strikes(first, 0, 31, ["Drums"])


def test_the_same_progression_again_keeps_later_changes_and_a_number_counts_whole_choruses(arranger, tmp_path):
    arranger.arrange(
        SONG, chords=["C G", "3: Eb"], form="1:chorus 9:chorus 17:verse 25:chorus", song=tmp_path / "a.hcdmg"
    )
    piece = arranger.arrange(tmp_path / "a.hcdmg", chords="C G", sections={"chorus 2": {"chords": "Ab"}})
    assert by_bar(piece, 32) == ["C", "G", "Eb", "G"] + ["C", "G"] * 10 + ["Ab"] * 8


def test_chords_form_and_suggestions_over_osc(start_bridge, arranger, tmp_path):
    bridge = start_bridge("--song", song := tmp_path / "a.hcdmg", "--form", "1:verse 9:chorus")
    bridge.send("subscribe")
    bridge.load(TUNE)
    bridge.reply("sections", "1:verse 9:chorus")
    bridge.send("chords", "7:", "Fm")
    bridge.send("section", "9 12")
    bridge.send("chords", "Eb Bb")
    bridge.send("chords", "Xm")
    assert "'Xm'" in bridge.reply("error")[1]
    bridge.arrangement()
    bridge.send("suggest", 7)
    _, bar, *names = bridge.reply("suggestions")
    assert (bar, len(names), "Fm" in names) == (7, 5, False)
    bridge.stop()
    assert open_song(song, arranger.library).now.named == ((0, "verse"), (8, "chorus"))
    assert names_at(arranger.arrange(song), [24, 32, 36, 40, 44]) == ["Fm", "Eb", "Bb", "Eb", "Bb"]


def test_in_the_bridge_chords_alone_go_round_and_a_new_melody_is_played_over_them(studio):
    studio.control("chords", "Db Ebm Ab")
    studio.start()
    rounds = [studio.roll([], top, top + 24) for top in (0, 24)]
    assert rounds[0] == rounds[1] != set()
    studio.roll(moved(TUNE, 0, 48), 48, 66)
    assert studio.session.conductor.chords_ahead(65.5)["chord"][0] == typed_symbol("Ebm").chord


def test_a_song_that_has_been_heard_gets_its_form_and_a_short_loop_stays_steady(studio, arranger):
    studio.loop(SONG, 1, 0, 64)
    studio.stop()
    assert {section.energy for section in studio.song.now.sections} == {0}
    studio.loop(SONG, 1, 0, 128)
    studio.stop()
    assert studio.piece.sections == arranger.arrange(SONG, loop=True).sections
    assert len({section.energy for section in studio.song.now.sections}) > 1


def test_on_a_first_hearing_a_phrase_that_returns_gets_the_chords_that_the_song_has_for_it(studio):
    melody, played = [*tune(8, 1), *moved(tune(5, 2), 0, 32), *moved(tune(8, 1), 0, 52)], []
    studio.start()
    for beat in range(84):
        studio.roll(
            [(pitch, start, min(length, beat + 1 - start), 90) for pitch, start, length, _ in melody], beat, beat + 1
        )
        played.append(studio.session.conductor.chords_ahead(beat + 0.5)["chord"][0])
    assert played[60:] == studio.song.now.band["chord"][8:32].tolist()


def test_live_files_follow_typed_chords(arranger):
    song, request = arranger.song_for(TUNE, Options([("chords", "Db Ab")]))
    assert by_bar(first_pass(Planner(arranger), request, song), 4, 4) == ["Ab", "Db"] * 2


def test_the_terminal_has_keys_for_parts_and_fields_for_text(studio):
    studio.load(TUNE)
    terminal = TerminalSurface(studio.dispatcher.dispatch, pytest.fail, {"q": pytest.fail})
    for keys in (
        "\t",
        "m",
        "l",
        "\t",
        "n",
        "+",
        "\x1b[A",
        "/",
        "q",
        "no drumz",
        "\x7f",
        "s\n",
        "=",
        "F♯",
        "\r",
        "/",
        "x",
        "\x1b",
    ):
        terminal.keys(studio.time, keys.replace("q", "quiet, "), studio.settings)
        studio.wait(0.1)
    settings = studio.settings
    assert settings.bass == replace(PartSettings(), mute=True, lock=True)
    assert (settings.chords.rerolls, settings.energy, settings.prompt) == (1, 0.6, "quiet, no drums")
    assert by_bar(studio.piece, 2) == ["F#"] * 2
