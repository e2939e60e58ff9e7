"""The sampler: in WAV files, on a simulated device, and through the speakers on a real JACK server."""

import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from processes import run, wait_for
from recording import Recording, cut, level, pitch_of, read_wav
from tunes import track, tune, write

from hcdmg.bridge.sound.bank import BANK, KIT, instruments
from hcdmg.bridge.sound.effects import CEILING, LOOK_AHEAD, Limiter
from hcdmg.bridge.sound.render import render_audio, wav_of
from hcdmg.bridge.sound.sampler import MOST_VOICES, Sampler
from hcdmg.bridge.sound.speakers import MOST_WAITING, Speakers
from hcdmg.bridge.sound.stream import HUSH, PART_ON, Stream, Timed
from hcdmg.bridge.sound.waveform import RATE
from hcdmg.engine.errors import UserError
from hcdmg.engine.evaluation.speed_sound import onsets
from hcdmg.engine.music.events import BEND, CONTROL, NOTE_ON, PROGRAM, in_time, make_messages
from hcdmg.engine.music.notes import make_notes
from hcdmg.engine.music.piece import Piece, Track
from hcdmg.engine.music.traits import TRAIT
from hcdmg.presets import Library
from tools.samples import BASSES, KEPT

ORGAN, CLARINET, CLAVES = 16, 71, 75
SOUNDFONT = Path("/usr/share/sounds/sf2/TimGM6mb.sf2")
SILENCE = -70
WITH_SUB_OCTAVE = (16, 17, 18)


def stereo(*tracks, tempos=((0.0, 60.0),)):
    """A quarter note is a second."""
    return read_wav(wav_of(Piece(list(tracks), tempos=list(tempos))))


def melody(notes, program=CLARINET, *messages):
    """Each of `messages` is (time, kind, number, value)."""
    expression = in_time(*(make_messages([time], *rest) for time, *rest in messages))
    return Track("Melody", notes, program, expression=expression)


def played(*arguments):
    return stereo(melody(*arguments)).mean(1)


def drums(*notes):
    return Track("Drums", make_notes(*notes), is_drum=True)


def test_the_bank_is_small_and_has_every_instrument_that_a_preset_names():
    assert BANK.stat().st_size < 11e6
    assert "Frank Wen" in (BANK.parent / "LICENSE.txt").read_text(encoding="utf-8")
    presets = Library(TRAIT).built_in.values()
    named = {program for preset in presets for programs in preset.instruments.values() for program in programs}
    assert len({id(instruments()[program]) for program in named}) == len(named) > 50
    for zones in instruments()[:KIT]:
        assert all(any(zone.covers(key, velocity) for zone in zones) for key in range(128) for velocity in (1, 127))


def test_every_instrument_is_in_tune_and_about_as_loud_as_the_others():
    levels = []
    for program in set(KEPT) - {KIT, 9, 14}:  # bells have no harmonics
        for key in (33, 50) if program in BASSES else (55, 76):
            sampler, lowest = Sampler(["melody"]), key - 12 * (program in WITH_SUB_OCTAVE)
            sampler.render(1024, [(0, 0, PROGRAM, 0, program), (0, 0, NOTE_ON, key, 100)])
            sound = np.concatenate([sampler.render(1024, []) for _ in range(20)]).mean(1)
            assert pitch_of(sound, lowest - 3, lowest + 3) == pytest.approx(lowest, abs=0.35), (program, key)
            levels.append(level(sound))
    assert np.ptp(np.percentile(levels, [10, 90])) < 8


def test_a_file_follows_its_tempo_map_to_the_sample():
    sound = stereo(drums(np.arange(4), 0, CLAVES), tempos=[(0, 120), (1.5, 50)]).mean(1)
    found = onsets(sound)
    assert found[0] < 0.004 * RATE
    assert found - found[0] == pytest.approx(np.array([0, 0.5, 1.35, 2.55]) * RATE, abs=2)


def test_a_note_is_held_past_its_sample_and_dies_away_without_a_click():
    sound = played(make_notes([0], 8, 57), ORGAN)
    assert pitch_of(cut(sound, 7, 8), 40, 60) == pytest.approx(45, abs=0.15)
    assert level(cut(sound, 6, 8)) == pytest.approx(level(cut(sound, 2, 4)), abs=3)
    assert SILENCE < level(cut(sound, 8.2, 8.4)) < level(cut(sound, 7, 8)) - 15  # the reverb
    assert level(sound[-2000:]) < -85
    corners = np.abs(np.diff(cut(sound, 0.1, 10), 4))
    assert corners.max() < 6 * np.percentile(corners, 90)


def test_a_program_change_is_for_the_notes_after_it():
    changed = played(make_notes([0, 3], 0.5, 60), CLARINET, (0.2, PROGRAM, 0, ORGAN))
    for start, program in ((0, CLARINET), (3, ORGAN)):
        assert cut(changed, start, start + 1) == pytest.approx(played(make_notes([0], 0.5), program)[:RATE], abs=1e-3)


def test_bends_follow_their_range():
    wider = [(1.9, CONTROL, 101, 0), (1.9, CONTROL, 100, 0), (1.9, CONTROL, 6, 7)]
    another_parameter = [(2.9, CONTROL, 100, 1), (2.9, CONTROL, 6, 64)]
    sound = played(make_notes([0], 4, 64), CLARINET, (1, BEND, 0, 0), *wider, *another_parameter)
    heard = [pitch_of(cut(sound, second + 0.4, second + 0.8), 54, 70) for second in range(4)]
    assert heard == pytest.approx([64, 62, 57, 57], abs=0.2)


def test_velocity_volume_expression_and_pan():
    def sides(velocity, *messages):
        sound = cut(stereo(melody(make_notes([0], 0.5, 60, velocity), 0, *messages)), 0, 0.5)
        return np.array([level(side) for side in sound.T])

    usual = sides(100)
    assert sides(50) - usual == pytest.approx([-9, -9], abs=1)
    assert sides(100, (0, CONTROL, 7, 50)) - usual == pytest.approx([-12, -12], abs=0.5)
    assert sides(100, (0, CONTROL, 11, 64)) - usual == pytest.approx([-12, -12], abs=0.5)
    left, right = sides(100, (0, CONTROL, 10, 0))
    assert left > right + 10


def test_the_pedal_holds_a_note_only_if_it_is_lifted_in_the_end():
    down, up = (0.1, CONTROL, 64, 127), (3, CONTROL, 64, 0)
    held = played(make_notes([0], 0.5), ORGAN, down, up)
    assert level(cut(held, 2.5, 3)) > -30 > level(cut(held, 3.5, 4)) + 20
    assert len(played(make_notes([0], 0.5), ORGAN, down)) < 2.5 * RATE


def test_a_closed_hi_hat_chokes_an_open_one():
    ringing, choked = (stereo(drums([0, 0.15], 0.05, [46, second], [127, 1])) for second in (CLAVES, 42))
    assert level(cut(choked, 0.25, 0.5)) < level(cut(ringing, 0.25, 0.5)) - 10


def test_the_melody_is_heard_over_each_part(arranger):
    piece = arranger.arrange(tune(4), style="rock")
    parts = [own for own in piece.tracks if len(own.notes)]
    levels = [level(cut(stereo(own, tempos=piece.tempos), 0, 8)) for own in parts]
    assert parts[0].name == "Melody"
    assert levels[0] - 25 < min(levels[1:]) <= max(levels[1:]) < levels[0] + 3


def test_a_crowd_of_notes_is_limited_and_not_clipped():
    crowd = melody(make_notes(np.zeros(88), 0.5, np.arange(21, 109), 127), 0, (0, CONTROL, 7, 127))
    sound = stereo(crowd)
    assert 0.8 < np.abs(sound).max() < 0.9
    highest = replace(crowd, notes=crowd.notes[-MOST_VOICES:])
    assert np.array_equal(sound, stereo(highest))
    limiter, sine = Limiter(), 3 * np.sin(np.arange(9600) * 2 * np.pi / 48, dtype=np.float32)
    limited = np.concatenate([limiter.process(np.stack([block, block]))[0] for block in sine.reshape(-1, 240)])
    assert limited[LOOK_AHEAD:][480:] == pytest.approx(sine[480:-LOOK_AHEAD] * CEILING / 3, abs=0.01)


def test_an_empty_piece_is_an_empty_wav_and_an_endless_one_is_refused():
    assert not stereo().any()
    assert not stereo(melody(make_notes())).any()
    with pytest.raises(UserError, match="30 minutes"):
        stereo(melody(make_notes([0, 1801])))
    with pytest.raises(UserError, match="500,000"):
        stereo(drums(np.linspace(0, 60, 500_001)))


def test_audio_needs_nothing_installed(tmp_path):
    source, commands = write(tmp_path / "tune.mid", track(tune(2))), Path(sys.executable).parent
    silent_band = [f"--{part}-mute" for part in ("drums", "bass", "chords", "pad")]
    result = run(commands / "hcdmg-arrange", source, "--audio", *silent_band, env=os.environ | {"PATH": ""})
    assert result.returncode == 0, result.stderr
    sound = read_wav((tmp_path / "tune.band.wav").read_bytes()).mean(1)
    heard = [pitch_of(cut(sound, start / 2 + 0.05, start / 2 + 0.25), 55, 84) for _, start, _, _ in tune(2)]
    assert heard == pytest.approx([note[0] for note in tune(2)], abs=0.3)


def test_a_soundfont_goes_through_fluidsynth(tmp_path, monkeypatch):
    source, target = write(tmp_path / "tune.mid", track(tune(1))), tmp_path / "tune.wav"
    render_audio(source, target, SOUNDFONT)
    theirs = read_wav(target.read_bytes())
    render_audio(source, target)
    assert level(theirs) > -60
    assert not np.array_equal(theirs, read_wav(target.read_bytes()))
    for font, complaint in ((source, "is not a SoundFont"), (tmp_path / "none.sf2", "is not a file")):
        with pytest.raises(UserError, match=complaint):
            render_audio(source, target, font)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match="needs FluidSynth"):
        render_audio(source, target, SOUNDFONT)


def streamed(messages, seconds, burst=1):
    """On a device that asks for `burst` blocks at once, and often late. Each message is (arrival, *Timed)."""
    stream, blocks, lateness = Stream(), [], np.random.default_rng(0).choice([0, 0.001, 0.004], 200 * seconds)
    for index in range(200 * seconds):
        now = 100 + index // burst * burst / 200 + lateness[index // burst]
        while messages and 100 + messages[0][0] <= now:
            (_, due, *rest), *messages = messages
            stream.inbox.append(Timed(100 + due, *rest))
        blocks.append(stream.render(240, now))
    return np.concatenate(blocks)


@pytest.mark.parametrize("burst", [1, 4])
def test_live_notes_have_one_latency_to_the_sample(burst):
    times = np.array([0.5, 0.8013, 1.1071, 1.4189, 1.7042])
    strikes = [(due + late, due, 9, NOTE_ON, CLAVES, 100) for due, late in zip(times, np.arange(5) / 1500, strict=True)]
    delays = onsets(streamed(strikes, 2, burst).mean(1)) - times * RATE
    assert np.ptp(delays) <= 2
    assert 0 < delays[0] / RATE < 0.01 + burst / 200


def test_live_and_in_a_file_the_mix_is_the_same():
    tracks = [Track(part.title(), make_notes([0], 0.5, 38 + 5 * n), 4, n == 9) for n, part in PART_ON.items()]
    messages = [(0, 0, channel, PROGRAM, 0, 4) for channel in PART_ON]
    messages += [(0, due, n, NOTE_ON, 38 + 5 * n, velocity) for due, velocity in ((0.5, 90), (1, 0)) for n in PART_ON]
    live, filed = streamed(messages, 2), stereo(*tracks)
    delay = onsets(live[:, 0])[0] - onsets(filed[:, 0])[0]
    assert np.abs(live[delay:][:RATE] - filed[:RATE]).max() < 0.002


STRIKE, LIFT, PEDAL = (0, NOTE_ON, 60, 100), (0, NOTE_ON, 60, 0), (0, CONTROL, 64, 127)


@pytest.mark.parametrize(
    ("messages", "sounds_on"),
    [
        ([(0.1, 0.1, *STRIKE)], True),
        ([(0.1, 0.1, *STRIKE), (0.1, 0.09, *LIFT)], False),
        ([(0.1, 0.1, *STRIKE), (0.2, 0.2, *STRIKE), (0.3, 0.3, *LIFT)], False),
        ([(0.1, 0.1, *STRIKE), (0.2, 0.2, *PEDAL), (0.3, 0.3, *LIFT)], True),
        ([(0.1, 0.1, *STRIKE), (0.2, 0.2, *PEDAL), (0.3, 0.3, *LIFT), (0.4, 0.4, 0, CONTROL, 64, 0)], False),
        ([(0.1, 0.1, *STRIKE), (0.2, 0.2, *PEDAL), (0.3, 0.3, 0, HUSH, 0, 0)], False),
        ([(0.1, 0.5, *STRIKE), (0.3, 0.3, 0, HUSH, 0, 0)], False),
        ([(0.3, 0.3, 0, HUSH, 0, 0), (0.3, 0.299, *STRIKE)], True),
        ([(0.9, 0.1, *STRIKE)], False),
    ],
)
def test_no_note_hangs_and_none_is_lost(messages, sounds_on):
    sound = streamed([(0, 0, 0, PROGRAM, 0, ORGAN), *messages], 2)
    assert (level(cut(sound, 1.8, 2)) > SILENCE) == sounds_on


@pytest.fixture
def start_speakers(capfd):
    started = []

    def start():
        reports = []
        started.append(Speakers(reports.append))
        started[-1].wait_until_settled(60)
        return started[-1], reports

    yield start
    for speakers in started:
        speakers.close()
        assert not speakers.process.is_alive()
    assert capfd.readouterr().err == ""


def test_the_speakers_play_the_right_pitches_at_the_right_times(jack_server, start_speakers):
    speakers, reports = start_speakers()
    assert speakers.ready, speakers.failure
    assert not any("onnxruntime" in area.path for area in psutil.Process(speakers.process.pid).memory_maps())
    os.kill(speakers.process.pid, signal.SIGINT)
    notes, struck = [(0, CLARINET, 67), (1, 33, 40), (2, 0, 60)], []
    with Recording() as recording:
        for channel, program, pitch in notes:
            speakers.program(channel, program)
            struck.append(time.perf_counter() + 0.2)
            speakers.note(struck[-1], channel, pitch, 110)
            recording.record(0.6)
            speakers.note(time.perf_counter(), channel, pitch, 0)
            wait_for(lambda: level(recording.record(0.05)) < -60)
    for due, (_, _, pitch) in zip(struck, notes, strict=True):
        first = recording.frame_at(due - 0.2)
        first += np.flatnonzero(np.abs(recording.sound[first:]) > 0.01)[0]
        assert -0.03 < recording.time_of(first) - due < 0.3
        assert pitch_of(cut(recording.sound[first:], 0.02, 0.3)) == pytest.approx(pitch, abs=0.3)
    speakers.close()
    assert (reports, speakers.failure, speakers.ready) == ([], "", False)


def test_a_stopped_process_delays_nobody_and_leaves_no_note_hanging(jack_server, start_speakers):
    speakers, reports = start_speakers()
    with Recording() as recording:
        speakers.program(0, ORGAN)
        speakers.note(time.perf_counter() + 0.2, 0, 60, 100)
        wait_for(lambda: level(recording.record(0.05)) > -40)
        os.kill(speakers.process.pid, signal.SIGSTOP)
        for index in range(6 * MOST_WAITING):
            speakers.control_change(time.perf_counter(), 5, 1, index % 128)
            if index == 3 * MOST_WAITING:
                speakers.note(time.perf_counter(), 0, 60, 0)
        for nonsense in ((np.nan, 0, 60, 90), (0, 16, 60, 90), (0, 0, -1, 90)):
            speakers.note(*nonsense)
        assert len(speakers._outbox) <= MOST_WAITING
        os.kill(speakers.process.pid, signal.SIGCONT)
        wait_for(lambda: level(recording.record(0.2)) < SILENCE)
        speakers.note(time.perf_counter() + 0.2, 0, 64, 100)
        wait_for(lambda: level(recording.record(0.05)) > -40)
    assert reports == []
    os.kill(speakers.process.pid, signal.SIGSTOP)
    speakers.close()
    assert not speakers.process.is_alive()
    jack_server.process.kill()  # it would wait ten seconds for the client that was killed


@pytest.mark.parametrize("cause", ["device has vanished", "process has stopped"])
def test_a_loss_of_sound_is_reported_once(jack_server, start_speakers, cause):
    speakers, reports = start_speakers()
    assert speakers.ready
    (jack_server.stop if "device" in cause else speakers.process.kill)()
    wait_for(lambda: speakers.note(time.perf_counter(), 0, 60, 90) or reports)
    speakers.all_notes_off()
    speakers.close()
    assert reports == [speakers.failure]
    assert cause in speakers.failure
    assert not speakers.ready
    jack_server.process.kill()


def test_without_a_device_the_speakers_say_so(start_speakers, no_audio_device):
    speakers, reports = start_speakers()
    speakers.note(time.perf_counter(), 0, 60, 90)
    assert not speakers.ready
    assert reports == [speakers.failure]
    assert speakers.failure.startswith("No audio device")


def test_the_process_ends_with_its_parent(jack_server):
    code = "import os; from hcdmg.bridge.sound.speakers import Speakers; s = Speakers(print)\n"
    code += "print(s.wait_until_settled(60), flush=True); os.kill(os.getpid(), 9)"
    # The child shares this output, so it is read to its end only once that has gone too.
    assert run(sys.executable, "-c", code, timeout=90).stdout == "True\n"
