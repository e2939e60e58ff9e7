"""Parts that have a groove, genres that have their rhythm, and a band that plays like the user's file."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from processes import run
from studio import Studio
from tunes import moved, strikes, track, triads, tune, write, write_song

from hcdmg.engine import UserError
from hcdmg.engine.music.band import encode_part
from hcdmg.engine.music.formfinder import FormFinder
from hcdmg.engine.music.groove import measure_grooves
from hcdmg.engine.music.outline import regular_outline
from hcdmg.engine.music.traits import measure_traits
from hcdmg.engine.runtime.prompt import read_prompt
from hcdmg.engine.song.file import open_song, save_song
from hcdmg.engine.song.notes import song_piece
from hcdmg.engine.training.passages import PASSAGE
from hcdmg.engine.training.rhythms import find_rhythms
from hcdmg.presets import Preset
from hcdmg.presets.library import GROOVES

PARTS = ("Drums", "Bass", "Chords", "Pad")
TUNE = tune(16)
# A bar that no preset would draw by chance: (key, quarter note, velocity).
BEAT = [
    (36, 0, 120),
    (36, 0.75, 90),
    (36, 2.5, 100),
    (38, 1.25, 110),
    (38, 3, 110),
    *((51, at, 60) for at in (0, 1, 2, 3)),
]
LOOP = [(key, 4 * bar + start, 0.1, velocity) for bar in range(2) for key, start, velocity in BEAT]


def bars_of(piece, part, count=16):
    """Each bar's notes, with their velocities."""
    notes = piece.track(part).notes
    bar, place = np.divmod(np.round(notes["start"] * 12).astype(int), 48)
    rows = np.column_stack([place, notes["pitch"], notes["velocity"]])
    return [frozenset(map(tuple, rows[bar == number].tolist())) for number in range(count)]


def recurring(bars):
    counts = Counter(filter(None, bars))
    return sum(count for count in counts.values() if count > 1) / max(counts.total(), 1)


def test_each_part_repeats_some_of_its_bars_and_varies_others(arranger):
    """Velocities count too, and these tunes change chord at random."""
    pieces = [arranger.arrange(tune(16, seed), style="pop", seed=seed, humanize=0) for seed in range(12)]
    for part in PARTS:
        assert 0.25 < np.mean([recurring(bars_of(piece, part)) for piece in pieces]) < 0.95


def test_a_verse_that_returns_in_another_window_is_played_as_before(arranger, monkeypatch):
    """Unless it grows, so every section is given one energy here."""
    found = FormFinder.sections

    def level(*arguments, **options):
        return [replace(section, energy=0.0, swell=()) for section in found(*arguments, **options)]

    monkeypatch.setattr(FormFinder, "sections", level)
    verse = tune(8, 1)
    melody = [*verse, *moved(tune(16, 2), 0, 32), *moved(verse, 0, 96), *moved(tune(8, 3), 0, 128)]
    for seed in range(3):
        piece = arranger.arrange(melody, style="rock", seed=seed, humanize=0)
        for part in PARTS:
            bars = bars_of(piece, part, 32)
            assert bars[1:7] == bars[25:31]


def test_the_band_repeats_itself_on_a_first_hearing(arranger):
    chords = [(pitch, start, 4, 70, 1) for bar in range(12) for pitch, start, _, _ in moved(triads(1), 0, 4 * bar)]
    studio = Studio(arranger, chord_channel=1)
    studio.start()
    played = studio.roll([*tune(12), *chords], 0, 48)
    for part in PARTS[:3]:
        bars = [
            frozenset((at % 48, key) for at, name, key in played if (name, at // 48) == (part, n)) for n in range(12)
        ]
        assert recurring(bars) > 0.35


@pytest.mark.parametrize("genre", GROOVES)
def test_a_genre_has_its_rhythm(arranger, genre):
    """The same signs label the corpus, so this shows that they come through to the notes."""
    beats, shown = 3 if genre == "waltz" else 4, []
    tempo = {"house": 124, "hiphop": 90, "doowop": 70, "reggae": 80}.get(genre, 120)
    for seed in range(12):
        melody = tune(24, seed, beats)
        piece = arranger.arrange(melody, style=genre, seed=seed, tempo=tempo, metre=f"{beats}/4", loop=True, humanize=0)
        passage, grid = np.zeros(1, PASSAGE), piece.grid().cut(0, 64)
        band, outline = passage["band"][0], regular_outline(grid, 0)
        for part, own in enumerate(piece.tracks[1:]):
            encode_part(band, part, own.notes, grid)
        passage["groove"] = measure_grooves(band, grid.pulse, outline, measure_traits(band, grid))
        passage["pulse"], passage["tempo"] = grid.pulse, tempo
        passage["programs"] = [own.program for own in piece.tracks[2:]]
        shown.append(find_rhythms(passage)[0, GROOVES.index(genre)])
    assert sum(shown) >= 4  # the signs are strict: each shows in at most one passage in 70 of the corpus


@pytest.mark.parametrize(
    ("prompt", "genre"),
    [
        ("a laid-back Jamaican groove", "reggae"),
        ("smooth bossa with nylon guitar", "bossa"),
        ("brutal thrash riffing", "metal"),
        ("Hip-Hop, please", "hiphop"),
        ("a slow 12/8 ballad", "doowop"),
        ("slow and warm, no drums", ""),
        ("a reggaeton version of my song", "reggaeton"),
        ("slow swing with piano", "swing"),
        ("funk metal", "metal"),
        ("reggae with disco strings", "reggae"),
        ("pop, not country", ""),
        ("rock with more swing", ""),
        ("a rock band", ""),
    ],
)
def test_a_prompt_names_its_genre(arranger, prompt, genre):
    assert read_prompt(Preset(prompt), arranger.model.wishes, arranger.resolver.library).preset.groove == genre


@pytest.mark.parametrize(
    ("prompt", "programs"),
    [
        ("soft bossa nova with nylon guitar", {"Chords": 24}),
        ("Rhodes, upright bass and strings", {"Chords": 4, "Bass": 32, "Pad": 48}),
        ("reggae with banjos and a tuba", {"Chords": 105, "Bass": 58}),
        ("piano and harp", {"Chords": 0, "Pad": 46}),
        ("an electric piano ballad", {"Chords": 4}),
    ],
)
def test_a_named_instrument_is_the_one_that_plays(arranger, prompt, programs):
    for seed in range(3):
        piece = arranger.arrange(TUNE, prompt=prompt, seed=seed)
        assert {part: piece.track(part).program for part in programs if len(piece.track(part).notes)} == programs


def test_a_refused_instrument_does_not_play(arranger):
    for seed in range(6):
        piece = arranger.arrange(tune(4), prompt="gospel without organ, no drums", seed=seed)
        assert not {own.program for own in piece.tracks[2:]} & set(range(16, 24))
        assert not len(piece.track("Drums").notes)


def test_a_prompt_that_says_nothing_known_is_reported(arranger, studio, tmp_path, caplog):
    arranger.arrange(tune(2), prompt="gentle piano")
    assert not caplog.messages
    arranger.arrange(tune(2), prompt="my tax return is due")
    studio.control("prompt", "my tax return is due")
    source = write(tmp_path / "tune.mid", track(tune(2)))
    result = run("hcdmg-arrange", source, "--prompt", "my tax return is due")
    assert result.returncode == 0
    for said in (*caplog.messages, *studio.reports, result.stderr):
        assert "'my tax return is due' names no genre" in said
    assert len(caplog.messages) == len(studio.reports) == 1


def plain_bars(piece):
    wanted = {(round(start * 12), "Drums", key) for key, start, _ in BEAT}
    return sum(strikes(piece, 4 * bar, 4 * bar + 4, ["Drums"]) == wanted for bar in range(16))


@pytest.mark.parametrize(("channel", "lead"), [(9, 0), (0, 0), (9, 4)])
def test_the_band_plays_the_users_drum_loop(arranger, tmp_path, channel, lead):
    loop = write(tmp_path / "loop.mid", track(moved(LOOP, 0, lead), channel=channel))
    piece = arranger.arrange(TUNE, like=loop, style="jazz", swing=0, humanize=0)
    assert plain_bars(piece) >= 14  # the others are fills
    drums = piece.track("Drums").notes
    assert drums["velocity"][drums["start"] == 4].tolist() == pytest.approx([120, 60], abs=5)
    assert piece.track("Bass").program == 32
    assert all(len(piece.track(part).notes) for part in PARTS)


def test_a_blend_leaves_the_users_drum_loop_alone(arranger, tmp_path):
    loop = write(tmp_path / "loop.mid", track(LOOP, channel=9))
    assert plain_bars(arranger.arrange(TUNE, like=loop, blend=("rock", "pop", 0.3), humanize=0)) >= 14


def test_the_band_takes_the_grooves_and_sounds_of_a_song_but_not_its_chords(arranger, tmp_path):
    piece = arranger.arrange(moved(TUNE, 6), like=write_song(tmp_path / "song.mid", 1), humanize=0, loop=True)
    assert (piece.track("Bass").program, piece.track("Chords").program) == (33, 0)
    assert piece.track("Bass").notes["start"].tolist() == list(range(64))
    assert np.isin(piece.track("Bass").notes["pitch"] % 12, (6, 8, 10, 11, 1, 3, 5)).mean() > 0.9


def test_like_in_the_bridge_is_kept_with_the_song_and_a_bad_file_changes_nothing(studio, tmp_path):
    (tmp_path / "text.mid").write_text("no MIDI")
    studio.load(TUNE)
    studio.control("like", str(loop := write(tmp_path / "loop.mid", track(LOOP, channel=9))))
    for bad in ("text.mid", "absent.mid"):
        studio.control("like", str(tmp_path / bad))
        assert bad in studio.reports.pop()
    save_song(studio.song.history, tmp_path / "song.hcdmg", studio.session.library)
    loop.unlink()
    song = open_song(tmp_path / "song.hcdmg", studio.session.library)
    assert song.settings_at(0).like == str(loop)
    assert plain_bars(song_piece(song, studio.session.library)) >= 14
    studio.control("like")
    assert plain_bars(studio.piece) == 0


def test_a_file_with_nothing_to_take_is_refused(arranger, tmp_path):
    with pytest.raises(UserError, match=r"tune\.mid has no accompaniment"):
        arranger.arrange(TUNE, like=write(tmp_path / "tune.mid", track(TUNE, "Melody")))
