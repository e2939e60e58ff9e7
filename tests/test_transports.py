"""Each way in which real transports behave, on a simulated clock."""

import numpy as np
import pytest
from studio import Studio, empty_song
from tunes import moved, strikes, tune

from hcdmg.engine.music.grid import Metre
from hcdmg.presets import ControlError

TUNE = tune(4)


@pytest.fixture
def looped(arranger):
    return strikes(arranger.arrange(TUNE, loop=True, humanize=0))


@pytest.mark.parametrize("bpm", [70, 120, 180])
@pytest.mark.parametrize("stopping", [True, False], ids=["stop-and-continue", "position-while-running"])
def test_every_pass_after_the_first_plays_what_a_file_gets(arranger, bpm, stopping):
    studio = Studio(arranger, bpm=bpm, jitter=0.002)
    studio.start()
    studio.roll(TUNE, 0, 16)
    expected = strikes(arranger.arrange(TUNE, loop=True, humanize=0, tempo=bpm))
    assert studio.loop(TUNE, 3, stopping=stopping) == [expected] * 3
    assert {part for _, part, _ in expected} == {"Drums", "Bass", "Chords", "Pad"}
    assert np.abs(studio.lateness(0, 1.0)).max() < 1.5
    studio.stop()
    assert not studio.sounding
    assert len(studio.takes) == 1


def test_a_foreseen_downbeat_is_sent_before_the_pass_is_learned(studio, monkeypatch):
    studio.start()
    studio.roll(TUNE, 0, 16)
    studio.loop(TUNE, 2)
    wrap, struck = studio.time, []
    monkeypatch.setattr(
        studio.session.listener, "end_pass", lambda *_, **__: struck.append(studio.strikes(wrap, wrap + 0.1))
    )
    studio.at(wrap - 0.001, studio.clock.stop)
    studio.at(wrap + 0.001, studio.clock.locate, 0)
    studio.at(wrap + 0.002, lambda _: studio.clock.resume())
    assert struck[0]


def test_the_band_comes_in_at_bar_two(studio):
    studio.start()
    assert min(studio.roll(TUNE, 0, 16))[0] == 4 * 12


def test_the_downbeat_after_start_is_played(studio, looped):
    studio.load(TUNE)
    studio.start()
    assert studio.roll(TUNE, 0, 16) == looped
    assert min(looped)[0] == 0


@pytest.mark.parametrize("bpm", [60, 117, 126, 200])
def test_a_change_of_tempo_is_followed_within_two_beats(studio, bpm):
    studio.load(tune(8))
    studio.start()
    studio.roll([], 0, 8)
    studio.bpm, changed = bpm, studio.time
    studio.roll([], 8, 32)
    assert np.abs(studio.lateness(changed + 120 / bpm, changed)).max() < 5
    assert studio.transport.tempo == pytest.approx(bpm, abs=0.2)


def test_clocks_that_are_held_up_and_arrive_in_a_burst_keep_the_tempo(studio):
    studio.start()
    studio.roll([], 0, 4)
    for tick in range(12):
        studio.at(max(studio.time + tick / 48, studio.time + 0.11), studio.clock.tick)
        assert studio.transport.tempo == pytest.approx(120, abs=0.5)


@pytest.mark.parametrize(("start", "end"), [(0, 7), (2, 9.5), (4, 8), (0.25, 3.25)])
def test_loops_of_any_length(studio, start, end):
    passes = studio.loop(TUNE, 5, start, end)
    assert passes[3] == passes[4]
    assert passes[4]


def test_locating_while_playing(studio, arranger):
    melody = tune(8)
    studio.load(melody)
    studio.start()
    studio.roll(melody, 0, 5.5)
    studio.locate(20)
    expected = strikes(arranger.arrange(melody, loop=True, humanize=0), 20, 28)
    played = studio.roll(melody, 20, 28)
    assert played >= expected
    assert all(time == 0 for time, _, _ in played - expected)  # notes held over the bar line are struck again


def test_clock_while_stopped_moves_nothing(studio, looped):
    studio.load(TUNE)
    assert not studio.roll([], 0, 5)
    assert "no Start" in studio.state
    studio.start()
    assert studio.roll([], 0, 16) == looped


def test_start_after_song_position_means_continue(studio):
    studio.at(studio.time - 0.01, studio.clock.locate, 32)
    studio.start()
    studio.roll([], 8, 9)
    assert studio.session.place == pytest.approx(9, abs=0.05)


def test_continue_goes_on_from_the_stop(studio):
    studio.start()
    studio.roll([], 0, 6)
    studio.stop()
    studio.clock.resume()
    studio.roll([], 6, 7)
    assert studio.session.place == pytest.approx(7, abs=0.05)


def reset_all_channels(studio, numbers):
    for channel in range(16):
        for number in numbers:
            studio.session.control_change(studio.time, channel, number, 0)


@pytest.mark.parametrize(
    ("resets", "unit"), [((64, 123), 24), ((120, 123), 4), ((), 4)], ids=["ardour", "reaper", "live"]
)
def test_song_position_in_clocks_or_sixteenths(studio, resets, unit):
    studio.start()
    studio.roll([], 0, 16)
    reset_all_channels(studio, resets)
    studio.locate(12, unit=unit)
    studio.roll([], 12, 13)
    assert studio.session.place == pytest.approx(13, abs=0.05)


def test_notes_that_come_just_before_their_clock(studio):
    pitch, _, length, _ = TUNE[0]
    for number in range(3):
        studio.at(studio.time - 0.0057, studio.session.note, 0, pitch, 90)
        studio.locate(0) if number else studio.start()
        reset_all_channels(studio, (64, 123))
        studio.roll([(pitch, length, 0, 0), *TUNE[1:]], 0, 16)
    melody = studio.song.now.melody
    assert melody["pitch"].tolist() == [note[0] for note in TUNE]
    assert melody["length"][0] == pytest.approx(length, abs=0.05)


def test_lost_clock_ends_the_notes_and_says_so(studio):
    studio.load(TUNE)
    studio.start()
    studio.roll([], 0, 4.25)
    assert studio.sounding
    studio.wait(1)
    assert not studio.sounding
    assert "clock stopped" in studio.state
    assert studio.roll([], 4.25, 8)


def test_a_clip_of_known_length_while_the_position_runs_on(arranger, looped):
    studio = Studio(arranger, bars=4)
    studio.start()
    passes = [studio.roll(moved(TUNE, 0, top), top, top + 16) for top in range(0, 48, 16)]
    assert passes[1:] == [looped] * 2
    assert studio.song.now.bars == 4


def test_a_clip_is_noticed_to_repeat_and_to_stop_repeating(studio):
    studio.start()
    passes = [studio.roll(moved(TUNE, 0, top), top, top + 16) for top in range(0, 80, 16)]
    assert studio.state == "Playing the arrangement"
    assert passes[3] == passes[4]
    studio.roll(moved(tune(4, seed=5), 1, 80), 80, 90)
    assert "live" in studio.state


def test_latency_sends_early_even_across_a_wrap(arranger, looped):
    studio = Studio(arranger, latency=0.015)
    assert studio.loop(TUNE, 4)[3] == looped
    assert studio.lateness(17, 1.0) == pytest.approx(-15, abs=1)


def test_switching_the_loop_off_plays_on(studio):
    melody = tune(8)
    studio.load(melody)
    studio.loop(melody, 3)
    studio.roll(melody, 16, 20)
    assert studio.session.conductor.segment.place == pytest.approx(20)


def test_without_clock_or_tempo_it_says_so_and_does_not_guess(studio):
    assert not studio.roll(TUNE, 0, 16, clock=False)
    assert "no clock" in studio.state
    assert "--tempo" in studio.state
    with pytest.raises(ControlError, match="no tempo"):
        studio.control("play")


def test_with_a_tempo_the_first_note_is_the_downbeat(arranger):
    studio = Studio(arranger, bpm=90, tempo=90)
    studio.wait(3.3)
    assert min(studio.roll(TUNE, 0, 16, clock=False))[0] == 4 * 12
    studio.wait(30)
    assert not studio.transport.rolling  # the player has left
    assert not studio.sounding


def test_count_in(arranger):
    studio = Studio(arranger, tempo=120, count_in=True)
    clicks = studio.roll([(60, 0, 0.5, 90)], 0, 4, clock=False)
    assert sorted(clicks) == [(12 * beat, "Drums", 37) for beat in range(4)]
    studio.roll(TUNE, 0, 16, clock=False)
    assert studio.song.now.melody["pitch"].tolist() == [note[0] for note in TUNE]


def test_tapping_gives_the_tempo(studio):
    for _ in range(4):
        studio.control("tap")
        studio.wait(0.6)
    assert studio.transport.tempo == pytest.approx(100)


def test_sync_follows_another_transport_round_its_loop_and_to_its_stop(studio, looped):
    studio.load(TUNE)
    for _ in range(3):
        began = studio.time
        for beat in range(16):
            studio.control("sync", beat, 120)
            studio.wait(0.5)
    assert studio.strikes(began, studio.time) == looped
    studio.wait(2)
    assert not studio.transport.rolling
    assert not studio.sounding


@pytest.mark.parametrize("text", ["3/4", "6/8", "7/8"])
def test_other_metres_play_what_a_file_gets(arranger, text):
    metre = Metre.parse(text)
    melody = tune(4, beats=metre.quarters)
    studio = Studio(arranger, empty_song(metre))
    passes = studio.loop(melody, 3, 0, 4 * metre.quarters)
    assert passes[2] == strikes(arranger.arrange(melody, loop=True, humanize=0, metre=text))


def test_a_note_that_the_loop_cuts_off_is_not_the_next_downbeat(studio):
    studio.loop([*TUNE, (50, 15.93, 1, 90)], 3)
    assert studio.song.now.melody["pitch"].tolist() == [note[0] for note in TUNE]


def test_a_wrap_is_made_ready_before_its_clock_and_sounds_only_with_it(studio):
    studio.load(tune(4))
    studio.start()
    studio.roll([], 0, 8)
    studio.locate(0)
    struck = sum(bool(sent.velocity) for sent in studio.sent)
    assert studio.session.conductor.segment.place == 0
    studio.wait(0.01)
    assert sum(bool(sent.velocity) for sent in studio.sent) == struck
    assert studio.roll([], 0, 4) == strikes(studio.piece, 0, 4)


@pytest.mark.parametrize(("metre", "start"), [("1/8", 0), ("4/4", 3.5)])
def test_a_melody_may_begin_just_before_a_bar_line(studio, metre, start):
    studio.control("metre", metre)
    studio.locate(start)
    studio.roll(moved(TUNE, 0, start), start, start + 16)
    studio.stop()
    assert (len(studio.song.now.melody), studio.reports) == (len(TUNE), [])
