"""Chords that keep to the key of the whole tune, and come home."""

import numpy as np
import pytest
from tunes import chords_of, moved
from wellknown import BLUES, TUNES, notes_of

from hcdmg.engine.music.chords import HAS_SEVENTH, NAMES, TONES
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.melody import encode_melody
from hcdmg.engine.music.symbols import Symbol

TWINKLE = notes_of(TUNES["Twinkle"][2])
OUTSIDE_C = [1, 3, 6, 8, 10]


@pytest.mark.parametrize("name", TUNES)
def test_a_well_known_tune_ends_on_its_tonic_and_its_chords_move(arranger, name):
    metre, key, text = TUNES[name]
    melody, tonic, bar = notes_of(text), Symbol.parse(key).chord, Metre.parse(metre).quarters
    for seed in range(3):
        piece = arranger.arrange(melody, metre=metre, seed=seed)
        assert piece.markers[-1][1] == key
        assert piece.track("Bass").notes["pitch"][-1] % 12 == tonic % 12
        assert np.diff([time for time, _ in piece.markers]).max() <= 4 * bar


def test_a_plain_tune_gets_plain_chords_unless_the_style_asks_for_more(arranger):
    def sevenths(**style):
        return np.mean(
            [HAS_SEVENTH[chords_of(arranger.arrange(TWINKLE, seed=seed, **style), np.arange(44))] for seed in range(6)]
        )

    assert sevenths() < 0.1 < 0.3 < sevenths(style="jazz")


def test_a_tune_that_stops_off_the_tonic_is_resolved_in_one_more_bar(arranger):
    half_close = [*TWINKLE[:-1], (60, 46, 2, 90), (71, 48, 4, 90)]
    piece = arranger.arrange(half_close)
    assert piece.markers[-1] == (52, "C")
    assert TONES[chords_of(piece, [48])[0], 11]


@pytest.mark.parametrize("bar", [1, 3, 6])
def test_a_rerolled_bar_stays_in_the_key_of_the_whole_tune(studio, bar):
    studio.load(TWINKLE)
    studio.control("section", bar)
    for _ in range(7):
        studio.control("reroll")
        piece = studio.piece
        assert not TONES[chords_of(piece, 4 * (bar - 1) + np.arange(4))][:, OUTSIDE_C].any()


def test_the_ending_of_the_bridge_is_the_tonic(studio):
    melody = moved(TWINKLE, 2)
    studio.load(melody)
    studio.start()
    studio.roll(melody, 0, 18)
    studio.control("end")
    bass = [pitch for _, part, pitch in sorted(studio.roll(melody, 18, 28)) if part == "Bass"]
    assert bass[-1] % 12 == 2


def test_a_blues_gets_its_sevenths(arranger):
    played = [
        chords_of(arranger.arrange(notes_of(BLUES), style="blues", seed=seed), np.arange(44)) for seed in range(4)
    ]
    assert np.isin(played, [NAMES.index(name) for name in ("C7", "F7", "G7")]).mean() > 0.6


def test_the_key_finder_follows_a_transposition_and_a_modulation(arranger):
    grid = Grid.regular(Metre(), 24)
    request = arranger.request([*moved(TWINKLE, 3), *moved(TWINKLE, 4, 48)])
    keys, _ = arranger.model.keyfinder.keys(encode_melody(request.melody.notes, grid), grid.pulse)
    assert keys.tolist() == [3] * 48 + [4] * 48
