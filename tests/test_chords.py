"""The user's chords: reading them, naming them, and playing them as given."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studio import Studio
from tunes import moved, track, tune, write

from hcdmg.bridge.control.snapshot import snapshot_of
from hcdmg.engine.music.chordtrack import read_chords
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.notes import ends, make_notes
from hcdmg.engine.music.symbols import INTERVALS, Symbol
from hcdmg.engine.song.file import open_song, save_song
from hcdmg.engine.song.notes import song_piece

QUALITIES = {
    "": (0, 4, 7),
    "m": (0, 3, 7),
    "sus4": (0, 5, 7),
    "sus2": (0, 2, 7),
    "dim": (0, 3, 6),
    "aug": (0, 4, 8),
    "6": (0, 4, 7, 9),
    "m6": (0, 3, 7, 9),
    "7": (0, 4, 7, 10),
    "maj7": (0, 4, 7, 11),
    "m7": (0, 3, 7, 10),
    "m7b5": (0, 3, 6, 10),
    "dim7": (0, 3, 6, 9),
    "7sus4": (0, 5, 7, 10),
    "add9": (0, 2, 4, 7),
    "madd9": (0, 2, 3, 7),
    "9": (0, 2, 4, 7, 10),
    "m9": (0, 2, 3, 7, 10),
    "maj9": (0, 2, 4, 7, 11),
}
TYPED_ONLY = {
    "5": (0, 7),
    "add11": (0, 4, 5, 7),
    "6add9": (0, 2, 4, 7, 9),
    "m6add9": (0, 2, 3, 7, 9),
    "mmaj7": (0, 3, 7, 11),
    "7b5": (0, 4, 6, 10),
    "7#5": (0, 4, 8, 10),
    "7b9": (0, 1, 4, 7, 10),
    "7#9": (0, 3, 4, 7, 10),
    "7#11": (0, 4, 6, 7, 10),
    "7b13": (0, 4, 7, 8, 10),
    "7alt": (0, 3, 4, 8, 10),
    "7sus2": (0, 2, 7, 10),
    "9sus4": (0, 2, 5, 7, 10),
    "11": (0, 2, 5, 7, 10),
    "13": (0, 4, 7, 9, 10),
    "13sus4": (0, 5, 7, 9, 10),
    "m11": (0, 3, 5, 7, 10),
    "m13": (0, 3, 7, 9, 10),
    "maj7#11": (0, 4, 6, 7, 11),
    "maj13": (0, 4, 7, 9, 11),
}
# Inverted, these have the notes of another chord.
TWO_NAMES = {"sus4", "sus2", "aug", "6", "m6", "m7", "m7b5", "dim7", "add9", "madd9"}


def table(notes):
    pitch, start, length, velocity = np.transpose(notes)
    return make_notes(start, length, pitch, velocity)


def read(notes, bars=1, metre="4/4", **options):
    rows = read_chords(table(notes), table(tune(4)), Grid.regular(Metre.parse(metre), bars), **options)
    return [Symbol(*row) for row in rows.tolist()]


def names(notes, *arguments, **options):
    return " ".join(own.name(0) if own.chord >= 0 else "?" for own in read(notes, *arguments, **options))


def sound_of(symbol):
    """The pitch classes, and the bass note."""
    root, bass = symbol.chord % 12, (symbol.chord + symbol.slash) % 12
    return {(root + interval) % 12 for interval in QUALITIES[symbol.quality]} | {bass}, bass


def played(*strikes, step=1.0, length=None):
    """A strike is a pitch, several, or none."""
    return [
        (int(pitch), index * step, length or step, 80)
        for index, strike in enumerate(strikes)
        for pitch in np.atleast_1d(strike)
    ]


@st.composite
def voicings(draw):
    """A root, a quality, and its rising pitches in any inversion, spread and doubling."""
    root, quality = draw(st.integers(0, 11)), draw(st.sampled_from(list(QUALITIES)))
    tones = [(root + interval) % 12 for interval in QUALITIES[quality]]
    octaves = st.sets(st.integers(2, 7), min_size=1, max_size=4)
    return root, quality, sorted(tone + 12 * octave for tone in tones for octave in draw(octaves))


def assert_read_as(symbols, root, quality, pitches):
    (symbol,) = set(symbols)
    assert sound_of(symbol) == ({pitch % 12 for pitch in pitches}, pitches[0] % 12)
    if pitches[0] % 12 == root or quality not in TWO_NAMES:
        assert (symbol.chord % 12, symbol.quality) == (root, quality)


def test_every_quality_is_tested():
    assert INTERVALS == QUALITIES | TYPED_ONLY


@settings(max_examples=500)
@given(voicings(), st.sampled_from([1, 2, 4]), st.sampled_from([0, 0.015]))
def test_any_voicing_is_read_with_its_bass_note(voicing, strikes, roll):
    pitches = voicing[2]
    notes = [
        (pitch, 4 / strikes * strike + roll * index, 3.6 / strikes, 80)
        for strike in range(strikes)
        for index, pitch in enumerate(pitches)
    ]
    assert_read_as(read(notes), *voicing)


@settings(max_examples=400)
@given(st.integers(48, 59), st.sampled_from(list(QUALITIES)), st.integers(0, 4), st.data())
def test_any_broken_chord_is_read_with_its_bass_note(root, quality, inversion, data):
    ladder = [root + 12 * octave + interval for octave in range(5) for interval in QUALITIES[quality]][inversion:]
    size = len(QUALITIES[quality])
    figures = [*range(size)], [*range(size)][::-1], [*range(size + 1), *range(size - 1, 0, -1)], [*range(2 * size)]
    figure, step = data.draw(st.sampled_from(figures)), data.draw(st.sampled_from([1 / 2, 1 / 3, 1 / 4]))
    line = [ladder[figure[index % len(figure)]] for index in range(round(4 / step))]
    assert_read_as(read(played(*line, step=step)), root % 12, quality, sorted(line))


@given(st.integers(36, 59), st.sampled_from(["7", "maj7", "m7", "9", "m9"]), st.data())
def test_shells_are_read_without_their_fifth(root, quality, data):
    upper = [
        root + interval + 12 * data.draw(st.integers(0, 2)) for interval in QUALITIES[quality][1:] if interval != 7
    ]
    assert set(read(played([root, *upper], step=4))) == {Symbol.of(root % 12, quality, root % 12)}


C, AM, F, G7 = (60, 64, 67), (57, 60, 64), (53, 57, 60), (55, 59, 62, 65)


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        (played((45, 57, *AM), (41, *F, 65), (38, 50, 53, 57, 62), (40, 52, 55, 59, 64)), "Am F Dm Em"),
        (played(C, AM, step=2), "C C Am Am"),
        (played(C, AM, step=2, length=2.2), "C C Am Am"),
        (played(C, (64, 67, 72), step=2), "C C C/E C/E"),
        (played((43, *F), (42, *C), step=2), "F/G F/G C/F# C/F#"),
        (played(48, C, 43, C), "C C C C"),
        (played(50, (66, 69, 74), step=2), "D D D D"),
        (played(48, C, 43, G7), "C C G7 G7"),
        (played(48, C, 45, C), "C C Am7 Am7"),
        (played((36, *C), (64, 67, 72), (67, 72, 76), C), "C C C C"),
        (played([], C, [], C, length=0.25), "C C C C"),
        (played(48, 55, 52, 55, 45, 52, 48, 52, step=0.5), "C C Am Am"),
        (played(48, 52, 55, 52, 53, 60, 57, 53, step=0.5), "C C F F"),
        (played(48, 52, 55, 59), "Cmaj7 Cmaj7 Cmaj7 Cmaj7"),
        ([(48 + step, beat, 4 - beat, 80) for beat, step in enumerate((0, 4, 7, 10))], "C7 C7 C7 C7"),
        ([(60, 0, 4, 80), (64, 0, 4, 80), *played(57, 55, step=2)], "Am Am C/G C/G"),
        (played((45, 52), (41, 48), step=2), "Am Am F F"),
        (played((50, 60), (43, 53), step=2), "Dm7 Dm7 G7 G7"),
        (played(50, 43, step=2), "Dm Dm G G"),
        ([*played(C, step=1.5), *moved(played(F, step=2.5), 0, 1.5)], "C C F F"),
        ([*played(C, step=4), (12, 0, 0.25, 99)], "C C C C"),
    ],
)
def test_one_bar_as_players_play_it(notes, expected):
    assert names(notes) == expected


def test_a_chord_lasts_while_it_is_held_or_to_the_end_of_its_bar():
    notes = [*moved(played(C), 0, 3), *moved(played(F, step=3), 0, 11)]
    assert names(notes, 6, "3/4") == "? ? ? C C C ? ? ? ? ? F F F ? ? ? ?"
    assert names(notes, 6, "3/4", until_next=True) == "? ? ? C C C C C C C C F F F F F F F"


@pytest.mark.parametrize(
    ("sharps", "chords"),
    [
        (3, "A Bm7 C#m7 D/F# E7/G# F#m G#dim F C#7/E# G"),
        (-4, "Ab Bbm7 Db Eb7/G Gb Dbm C/E Ddim"),
        (0, "Bb Ab Eb/G E7/G# F#dim7 C#dim Fm/Ab Caug/G# C7/Bb"),
        (6, "F# G#m A#m B C#7 D#m E#dim"),
        (-6, "Gb Abm Bbm Cb Db7 Ebm Fdim"),
    ],
)
def test_names_are_spelled_for_the_key(sharps, chords):
    assert " ".join(Symbol.parse(name).name(sharps) for name in chords.split()) == chords


SHEET = "A6 C#m7 D/F# E9 F#m6 Bsus2 G#dim7 Aadd9 E E/G# Dmaj9 A"
TUNE = moved(tune(12, 1), 9)


def two_hands(sheet):
    sounds = [sound_of(Symbol.parse(name)) for name in sheet.split()]
    return played(*([36 + bass, 48 + bass, *(60 + tone for tone in tones)] for tones, bass in sounds), step=4)


def assert_played_as_given(piece, first_bar=0):
    for bar, name in list(enumerate(SHEET.split()))[first_bar:]:
        symbol, sounding = Symbol.parse(name), {}
        for part in ("Bass", "Chords", "Pad"):
            notes = piece.track(part).notes
            inside = (notes["start"] < 4 * bar + 3.85) & (ends(notes) > 4 * bar + 0.25)
            sounding[part] = set((notes["pitch"][inside] % 12).tolist())
        tones, bass = sound_of(symbol)
        if symbol.slash:
            assert sounding["Bass"] == {bass}, name
        if symbol.extension:
            assert set.union(*sounding.values()) <= tones, name
            assert sounding["Chords"] | sounding["Pad"] >= tones - {bass, (bass + 7) % 12}, name


@pytest.mark.parametrize("style", ["pop", "jazz", "classical", "ambient"])
def test_a_chord_track_is_named_for_its_key_and_played_as_given(arranger, tmp_path, style):
    source = write(tmp_path / "sheet.mid", track(TUNE), track(two_hands(SHEET), "Chords", 1))
    piece = arranger.arrange(source, chord_track="Chords", style=style, loop=True)
    assert piece.markers == [(4 * bar, name) for bar, name in enumerate(SHEET.split())]
    assert_played_as_given(piece)


def test_the_models_own_chords_are_spelled_for_the_key(arranger):
    named = {name for seed in range(3) for _, name in arranger.arrange(moved(tune(16, seed), 4), adventure=0).markers}
    assert any(name.startswith("C#m") for name in named)
    assert not any(name.startswith(("Dbm", "Abm", "Gb", "Ebm")) for name in named)


@pytest.mark.parametrize("bar", [1, 5])
def test_one_chord_stays_in_its_bar_though_the_melody_returns(arranger, tmp_path, bar):
    melody = [note for times in range(6) for note in moved(tune(4, 1), 0, 16 * times)]
    source = write(
        tmp_path / "in.mid", track(melody), track(moved(played((54, 58, 61), step=4), 0, 4 * bar), "Mine", 1)
    )
    for seed in range(3):
        markers = arranger.arrange(source, chord_track="Mine", seed=seed).markers
        (index,) = [index for index, (_, name) in enumerate(markers) if Symbol.parse(name).chord == 6]
        assert (markers[index][0], markers[index + 1][0]) == (4 * bar, 4 * bar + 4)


def test_the_chord_channel_is_read_shown_played_and_saved_the_same_way(arranger, tmp_path):
    studio = Studio(arranger, chord_channel=5)
    studio.control("key", "A")
    studio.control("style", "pop")
    held_over = [(*note[:2], 4.1 if note[0] < 48 else 3.9, note[3], 5) for note in two_hands(SHEET)]
    studio.start()
    studio.roll([*TUNE, *held_over], 0, 48)
    shown = snapshot_of(studio.session).chord
    studio.stop()
    assert shown == "A"
    assert_played_as_given(studio.takes[0], first_bar=1)
    save_song(studio.song.history, tmp_path / "song.hcdmg", studio.session.library)
    piece = song_piece(open_song(tmp_path / "song.hcdmg", arranger.library), studio.session.library)
    assert " ".join(name for _, name in piece.markers) == SHEET
    assert_played_as_given(piece)
