"""A band that keeps time with a simulated player, and the own clock's pickup."""

import numpy as np
import pytest
from processes import run
from studio import Studio, empty_song
from test_beats import AULD, ODE, from_tick_0, performed, player, recording, starts
from tunes import moved
from wellknown import TUNES, notes_of

from hcdmg.engine.music.barslots import USUAL_METRES
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.midifile import read_midi

GRACE, BIRTHDAY = (notes_of(TUNES[name][2]) for name in ("Amazing Grace", "Happy Birthday"))


class Stage(Studio):
    """It notes where the band was at each moment."""

    def __init__(self, arranger, song=None, follow=True, **setup):
        super().__init__(arranger, song, follow=follow, **setup)
        self.moments = {}

    def settle(self, time):
        super().settle(time)
        if self.transport.rolling:
            self.moments[time] = self.session.place

    def play(self, notes):
        """They are timed in seconds."""
        events = [(start, pitch, velocity) for pitch, start, _, velocity in notes]
        for self.time, pitch, velocity in sorted(
            events + [(start + length, pitch, 0) for pitch, start, length, _ in notes]
        ):
            self.at(self.time, self.session.note, 0, pitch, velocity)

    def tap(self, times):
        for time in times:
            self.at(time, self.session.tap)

    def times_of(self, places):
        return np.interp(places, list(self.moments.values()), list(self.moments))

    @property
    def entry(self):
        return next(sent.time for sent in self.sent if sent.velocity)


@pytest.mark.parametrize("drift", [0.1, -0.1])
def test_after_a_count_in_the_band_drifts_with_the_player(arranger, drift):
    stage, seconds = Stage(arranger, tempo=100, count_in=True), player(100, 1 + 2.4, sway=0, drift=drift)
    stage.control("play")
    stage.play(performed(ODE, seconds))
    assert [sent.time for sent in stage.sent if sent.velocity][:4] == pytest.approx(1 + 0.6 * np.arange(4), abs=1e-3)
    times = stage.times_of(np.arange(62))
    assert np.abs(times - seconds(np.arange(62))).max() < 0.06
    assert np.abs(np.diff(np.log(np.diff(times)))).max() < 0.08
    assert stage.transport.source.name == "your playing"
    assert stage.song.now.melody["start"][:50] == pytest.approx(starts(ODE)[:50], abs=0.125)


def test_the_band_goes_on_through_rests_and_wrong_notes(arranger):
    stage, seconds = Stage(arranger), player(104, 4, sway=0, drift=0.05)
    stage.tap(seconds(np.arange(-4, 0)))
    notes = [(pitch + (start % 7 == 3), start, *rest) for pitch, start, *rest in ODE if not 24 <= start < 32]
    stage.play(performed(notes + [(66, start, 0.1, 60) for start in (9.4, 18.6, 37.15, 45.85)], seconds))
    assert np.abs(stage.times_of(np.arange(62)) - seconds(np.arange(62))).max() < 0.08
    assert any(sent.velocity and seconds(28) < sent.time < seconds(31) for sent in stage.sent)


@pytest.mark.parametrize(("notes", "metre", "bpm"), [(ODE, "4/4", 104), (AULD, "4/4", 91), (GRACE, "3/4", 108)])
def test_it_listens_and_comes_in_on_a_downbeat(arranger, notes, metre, bpm):
    stage, seconds, bar = Stage(arranger, metres=USUAL_METRES), player(bpm, 2), Metre.parse(metre).quarters
    played = performed(notes, seconds)
    assert not stage.session.is_listening
    stage.play(played[:4])
    assert (stage.session.is_listening, stage.transport.rolling, stage.sent) == (True, False, [])
    stage.play(played[4:])
    assert not stage.session.is_listening
    first_full_bar = int(notes[0][1] > 0)
    assert np.abs(seconds(bar * (first_full_bar + np.arange(2, 9))) - stage.entry).min() < 0.09
    assert stage.song.now.metre_at(0) == Metre.parse(metre)
    stage.wait(30)
    assert (stage.transport.rolling, stage.sounding) == (False, set())
    for melody in stage.song.now.melody, stage.takes[0].track("Melody").notes:
        assert melody["pitch"].tolist() == [pitch for pitch, *_ in notes]
        assert melody["start"] == pytest.approx(starts(notes), abs=0.2)


def test_two_bars_are_enough_when_metre_and_pickup_are_known(arranger):
    stage, seconds = Stage(arranger, pickup=1), player(91, 2)
    stage.play(performed(AULD[:20], seconds))
    assert stage.entry == pytest.approx(seconds(12), abs=0.09)


def test_a_metre_that_the_user_set_stands(arranger):
    stage = Stage(arranger, metres=USUAL_METRES)
    stage.control("metre", "2/4")
    stage.play(performed(ODE[:30], player(104, 2)))
    assert stage.transport.rolling
    assert stage.song.now.metre_at(0) == Metre(2, 4)


def test_notes_before_a_long_pause_are_forgotten(arranger):
    stage = Stage(arranger)
    stage.play([(72, 1, 0.2, 90), (71, 1.37, 0.2, 90)])
    stage.wait(5)
    assert not stage.session.is_listening
    stage.play(performed(ODE[:30], player(104, 8)))
    assert stage.song.now.melody["start"][:20] == pytest.approx(starts(ODE)[:20], abs=0.2)


def test_a_known_song_is_joined_at_the_players_bar(arranger):
    stage, seconds = Stage(arranger), player(91, 2)
    stage.load(moved(AULD, 0, 8))
    stage.play(performed(AULD[:30], seconds))
    assert stage.state == "Playing the arrangement"
    assert stage.times_of(np.arange(28, 40)) == pytest.approx(seconds(np.arange(20, 32)), abs=0.09)
    assert np.abs(seconds(4 * np.arange(2, 6)) - stage.entry).min() < 0.09


def test_taps_set_the_band_right(arranger):
    stage = Stage(arranger, tempo=100)
    stage.control("play")
    stage.play(performed(ODE[:8], player(100, 1, sway=0)))
    stage.tap(6.1 + 0.45 * np.arange(4))
    stage.wait(6)
    beats = stage.times_of(np.arange(15, 19))
    assert (beats - 6.1) / 0.45 == pytest.approx(np.round((beats - 6.1) / 0.45), abs=0.01)


def test_midi_clock_goes_before_the_player(arranger):
    stage = Stage(arranger)
    stage.play(performed(ODE[:3], player(104, 1.5)))
    stage.wait(0.5)
    stage.start()
    assert min(stage.roll(ODE, 0, 8))[0] == 4 * 12
    assert (stage.transport.source.name, stage.session.is_listening) == ("MIDI clock", False)


def test_a_flood_of_notes_hangs_none(arranger):
    stage, random = Stage(arranger), np.random.default_rng(0)
    stage.play([(int(random.integers(40, 90)), 1 + start, 0.01, 90) for start in np.sort(random.uniform(0, 12, 600))])
    stage.control("stop")
    assert (stage.transport.rolling, stage.sounding) == (False, set())


def test_on_its_own_clock_the_first_note_may_be_a_pickup(arranger):
    song = empty_song()
    song.set_metre(Metre(3, 4))
    stage = Stage(arranger, song, follow=False, tempo=120, pickup=1)
    stage.play(performed(from_tick_0(BIRTHDAY), player(120, 2, sway=0), scatter=0))
    stage.control("stop")
    assert stage.entry == pytest.approx(2.5, abs=1e-3)
    assert song.now.melody["start"] == pytest.approx(starts(BIRTHDAY))
    assert stage.takes[0].track("Melody").notes["start"] == pytest.approx(starts(BIRTHDAY))


def test_the_command_writes_the_bands_beats_as_the_tempo_map(arranger, tmp_path):
    seconds = player(104, drift=0.08)
    source = recording(tmp_path / "in.mid", ODE, seconds)
    result = run("hcdmg-arrange", source, "--live", "--follow", "--humanize", 0, "-o", tmp_path / "out.mid")
    assert "The band heard 4/4" in result.stdout, result.stderr
    piece, played = read_midi(tmp_path / "out.mid"), read_midi(source).tracks[0].notes
    melody = piece.seconds(piece.track("Melody").notes["start"])
    wait = played["start"][0] / 2 - melody[0]
    assert melody + wait == pytest.approx(played["start"] / 2, abs=0.003)
    assert piece.seconds(np.arange(62)) + wait == pytest.approx(seconds(np.arange(62)), abs=0.08)
    stage = Stage(arranger, metres=USUAL_METRES)
    stage.play([(pitch, start / 2, length / 2, velocity) for start, length, pitch, velocity, _ in played.tolist()])
    assert piece.seconds(np.arange(24, 62)) + wait == pytest.approx(stage.times_of(np.arange(24, 62)), abs=0.002)
    assert piece.seconds(piece.track("Drums").notes["start"][0]) + wait == pytest.approx(stage.entry, abs=0.002)


def test_the_command_says_what_it_cannot_follow(tmp_path):
    source = recording(tmp_path / "in.mid", ODE[:4], player(104))
    assert "too short to follow" in run("hcdmg-arrange", source, "--live", "--follow").stderr
    assert "goes with --live" in run("hcdmg-arrange", source, "--follow").stderr
