"""The whole bridge through the speakers, recorded from a real JACK server."""

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect
from processes import JackDaw, run, wait_for
from recording import Recording, cut, level, pitch_of, read_wav
from tunes import track, write

from hcdmg.bridge.sound.waveform import RATE
from hcdmg.engine.music.midifile import read_midi
from hcdmg.presets import PARTS

PITCHES = (60, 67, 64, 72)
STACCATO = [(pitch, 2 * index, 0.5, 110) for index, pitch in enumerate(PITCHES)]  # a second apart
CLARINET = 71


def speakers_are_on(panel):
    wait_for(lambda: panel.knows("store.status.sound") == "on")


def test_play_in_the_panel_sounds_the_melody_and_then_the_band(jack_server, start_bridge, open_panel, tmp_path):
    source = write(tmp_path / "tune.mid", track(STACCATO, program=CLARINET))
    bridge = start_bridge(source, "--chords", "F#m", "--style", "rock", *(f"--{part}-mute" for part in PARTS))
    panel = open_panel(bridge)
    panel.button("Keys").click()
    speakers_are_on(panel)
    with Recording() as recording:
        panel.button("Play").click()
        wait_for(lambda: level(recording.sound[-4800:]) > -50)
        expect(panel("#state")).to_contain_text("stopped")
        recording.record(0.5)
    sound = recording.sound
    first = np.flatnonzero(np.abs(sound) > 0.01)[0]
    for second, pitch in enumerate(PITCHES):
        due = recording.time_of(first) + second
        assert pitch_of(recording.between(due + 0.05, due + 0.3), 55, 80) == pytest.approx(pitch, abs=0.3)
        assert level(recording.between(due, due + 0.3)) > level(recording.between(due + 0.6, due + 0.9)) + 10

    for name in ("Mute bass", "Solo bass"):
        panel.button(name).click()
    bridge.send("subscribe")
    with Recording() as recording:
        panel.button("Play").click()
        wait_for(lambda: level(recording.sound[-4800:]) > -50)
        recording.record(0.3)
    first = np.flatnonzero(np.abs(recording.sound) > 0.003)[0]
    pitch = wait_for(lambda: bridge.notes)[0][1]
    assert pitch_of(recording.sound[first:][: RATE // 4], pitch - 5, pitch + 5) == pytest.approx(pitch, abs=0.5)
    assert bridge.stop() == 0


def test_beside_a_daw_the_speakers_are_off_unless_asked_for(jack_server, start_bridge, open_panel):
    bridge = start_bridge()
    panel = open_panel(bridge)
    panel.button("Keys").click()
    speakers_are_on(panel)
    with JackDaw() as daw:
        daw.send(0xFA)
        expect(panel.button("Sound")).to_have_attribute("aria-pressed", "false")
        panel.button("Sound").click()
        speakers_are_on(panel)
        with Recording() as recording:
            wait_for(lambda: daw.send(0x90, 69, 110) or level(recording.record(0.3)) > -50)
            assert pitch_of(recording.record(0.3), 55, 80) == pytest.approx(69, abs=0.3)
    assert bridge.stop() == 0


def test_the_wheel_bends_the_melody_until_a_panic(jack_server, start_bridge, open_panel):
    bridge = start_bridge("--sound")
    speakers_are_on(open_panel(bridge))
    with JackDaw() as daw, Recording() as recording:

        def a_sounds_as(pitch):
            daw.send(0x90, 69, 110)
            sound = recording.record(0.3)
            return level(sound) > -50 and pitch_of(sound, 60, 80) == pytest.approx(pitch, abs=0.3)

        daw.send(0xE0, 0, 0)
        wait_for(lambda: a_sounds_as(67))
        bridge.send("panic")
        wait_for(lambda: a_sounds_as(69))
    assert bridge.stop() == 0


def test_midi_plays_on_when_the_sound_is_lost(jack_server, start_bridge):
    bridge = start_bridge("--sound", "--chords", "C F", "--tempo", 240)
    bridge.send("subscribe")
    bridge.send("play")
    children = psutil.Process(bridge.process.pid).children
    (speakers,) = wait_for(lambda: [own for own in children() if "libjack" in str(own.memory_maps())])
    speakers.terminate()
    bridge.said("sound's process has stopped")
    bridge.plays_on()
    assert bridge.stop() == 0


def test_with_neither_midi_nor_audio_the_demo_says_so_and_leaves_a_wav(no_audio_device, tmp_path):
    result = run("hcdmg-bridge", "--demo", "--jack", "--takes", tmp_path)
    (take,) = tmp_path.glob("take-*.mid")
    assert (result.returncode, result.stderr) == (0, "")
    assert all(text in result.stdout for text in ("No audio device", str(take), str(take.with_suffix(".wav"))))
    assert [own.name for own in read_midi(take).tracks] == ["Melody", "Drums", "Bass", "Chords", "Pad"]
    assert level(cut(read_wav(take.with_suffix(".wav").read_bytes()), 10, 19)) > -35
