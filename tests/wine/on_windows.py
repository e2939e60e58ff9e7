"""The Windows build under Wine. tests/windows runs these. None of them depends on how fast the machine is."""

import time
import wave
from itertools import cycle
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import mido
import pytest
from processes import hanging
from websockets.sync.client import connect
from wine.machine import ARRANGE, BRIDGE, PATIENCE, LoopMidi, Program, eventually

PITCHES = (72, 76, 79, 76)
KINDS = "note_on", "note_off"
BAND = {"Drums", "Bass", "Chords", "Pad"}
CTRL_C, CTRL_LEFT, CTRL_END, UP = "\x03", "\x1b[1;5D", "\x1b[1;5F", "\x1b[A"


@pytest.fixture(scope="module", autouse=True)
def demo(tmp_path_factory):
    """It lasts 20 s, so it runs beside the other tests."""
    folder = tmp_path_factory.mktemp("demo")
    program = Program(folder, "-c", BRIDGE, "--demo", "--takes", ".")
    yield program, folder
    program.process.kill()


@pytest.fixture
def start(tmp_path):
    started = []

    def python(*words, **options):
        started.append(Program(tmp_path, *words, **options))
        return started[-1]

    yield python
    for program in started:
        print(program.output)
        program.process.kill()


@pytest.fixture
def start_bridge(start):
    always = "--takes", ".", "--osc-port", 0, "--tempo", 200, "--style", "ambient"
    return lambda *words, **options: start("-c", BRIDGE, *always, *words, **options)


@pytest.fixture
def loop_midi(tmp_path):
    return LoopMidi(tmp_path)


def play_until_the_band_holds_a_note(melody, band):
    eventually(lambda: melody.listeners)
    before, pitches = len(band.notes), cycle(PITCHES)

    def play_one():
        melody.send(0x90, pitch := next(pitches), 100)
        time.sleep(0.25)
        melody.send(0x80, pitch, 0)
        return {channel for channel, _ in hanging(band.notes[before:])} - {10}

    eventually(play_one)


def pitches_by_track(path):
    tracks = {own.name: {each.note for each in own if each.type == "note_on"} for own in mido.MidiFile(path).tracks}
    return {name: pitches for name, pitches in tracks.items() if pitches}


def assert_ended_well(folder, band):
    eventually(lambda: not hanging(band.notes))
    takes = [pitches_by_track(path) for path in folder.glob("take-*.mid")]
    assert any(PITCHES[0] in take.get("Melody", ()) and BAND & set(take) for take in takes)
    assert not list(folder.glob(".*"))


def close_console(start, bridge):
    assert start(Path(__file__).with_name("close_console.py"), bridge.said(r"Process (\d+)\n")[1]).ended() == 0
    bridge.ended()


def is_audible(path):
    with wave.open(str(path)) as sound:
        return sound.getnframes() > sound.getframerate() and any(sound.readframes(sound.getnframes()))


def test_a_batch_expands_wildcards_renders_audio_and_spares_an_open_file(start, tmp_path):
    notes = [mido.Message(kind, note=pitch, time=480 * (kind == "note_off")) for pitch in PITCHES * 4 for kind in KINDS]
    for name in ("a.mid", "Flûte [2].mid"):
        mido.MidiFile(tracks=[mido.MidiTrack(notes)]).save(tmp_path / name)
    assert start("-c", ARRANGE, "*.mid", "-o", "band\\", "--audio").ended() == 0
    for name in ("a", "Flûte [2]"):
        assert BAND & set(pitches_by_track(tmp_path / f"band/{name}.mid"))
        assert is_audible(tmp_path / f"band/{name}.wav")
    before = (tmp_path / "band/a.mid").read_bytes()
    again = start("-c", f"held = open('band/a.mid'); {ARRANGE}", "a.mid", "-o", "band\\", "--seed", 5)
    assert again.ended() == 1
    assert "is open in another program" in again.output
    assert (tmp_path / "band/a.mid").read_bytes() == before
    assert not list(tmp_path.glob("band/.*"))


def test_special_keys_are_no_commands_and_the_console_is_left_as_it_was(start, tmp_path):
    code = """
import ctypes, msvcrt, pathlib, queue
from hcdmg.bridge.surfaces.terminal.keyboard import single_keys
def mode():
    ctypes.windll.kernel32.GetConsoleMode(msvcrt.get_osfhandle(0), ctypes.byref(value := ctypes.c_ulong()))
    return value.value
before, keys, typed = mode(), queue.SimpleQueue(), ""
with single_keys(keys.put):
    print("Ready")
    while "q" not in typed:
        typed += keys.get()
pathlib.Path("typed").write_text(typed, "utf-8")
assert mode() == before != 0"""
    program = start("-c", code, console=True)
    program.said("Ready")
    program.press(f"r{CTRL_LEFT}{CTRL_END}{UP}àq")
    assert program.ended() == 0
    assert (tmp_path / "typed").read_text("utf-8") == "ràq"


def test_one_cable_with_an_accent_and_ctrl_c(start_bridge, loop_midi, tmp_path):
    loop_midi.add("Piano")
    cable = loop_midi.add("Flûte")
    bridge = start_bridge("--port", "flûte", console=True)
    play_until_the_band_holds_a_note(cable, cable)
    bridge.press(CTRL_C)
    assert bridge.ended() == 0
    assert_ended_well(tmp_path, cable)


def test_two_cables_the_panel_and_closing_the_console(start, start_bridge, loop_midi, tmp_path):
    melody, band = loop_midi.add("loopMIDI Port"), loop_midi.add("loopMIDI Port 1")
    bridge = start_bridge("--port", "loopMIDI")
    address, host = bridge.said(r"Panel: (http://([^/]+)\S+)\n").groups()
    assert b"<html" in build_opener(ProxyHandler({})).open(address, timeout=PATIENCE).read()
    socket_address = address.replace("http", "ws", 1) + "socket"
    with connect(socket_address, origin=f"http://{host}", proxy=None, open_timeout=PATIENCE) as page:
        eventually(lambda: "loopMIDI Port 1" in page.recv(PATIENCE))
    play_until_the_band_holds_a_note(melody, band)
    close_console(start, bridge)
    assert_ended_well(tmp_path, band)
    assert not melody.carried


def test_cables_that_come_late_are_held_and_are_unplugged(start, start_bridge, loop_midi, tmp_path):
    bridge = start_bridge()
    bridge.said("no input port matches")
    first_melody = loop_midi.add("HCDMG In")
    bridge.said('clock to "HCDMG In"')
    loop_midi.add("HCDMG Out", held=True)
    bridge.said("HCDMG Out cannot be opened")
    play_until_the_band_holds_a_note(first_melody, loop_midi.add("HCDMG Out"))
    for name in ("HCDMG Out", "HCDMG In"):
        loop_midi.remove(name)
        bridge.said(f"{name} has vanished")
    band, melody = loop_midi.add("HCDMG Out"), loop_midi.add("HCDMG In")
    play_until_the_band_holds_a_note(melody, band)
    close_console(start, bridge)
    assert not first_melody.carried + melody.carried
    assert list(tmp_path.glob("take-*.mid"))


def test_the_demo(demo):
    program, folder = demo
    assert program.ended() == 0, program.output
    (take,) = folder.glob("take-*.mid")
    assert BAND & set(pitches_by_track(take))
    assert is_audible(take.with_suffix(".wav"))
