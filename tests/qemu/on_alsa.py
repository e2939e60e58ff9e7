"""The ports on a real ALSA sequencer, against ALSA's own programs. tests/alsa runs these in a slow guest."""

import re
import signal
import subprocess
from contextlib import closing, contextmanager
from functools import partial

import mido
import pytest
from processes import hanging, run, wait_for

from hcdmg.bridge.midi.driver import Driver
from hcdmg.bridge.midi.port_names import Wire
from hcdmg.bridge.midi.ports import INPUT, OUTPUT, Ports, Routing

BASS = 1
eventually = partial(wait_for, seconds=600)


def ours(name):
    """The address of a port of the bridge's."""
    clients = run("aconnect", "--list").stdout.split("client ")
    return next((f"{own.split(':')[0]}:0" for own in clients if "'hcdmg'" in own and f"'{name}" in own), None)


@contextmanager
def started(log, *words):
    with log.open("w") as file, subprocess.Popen(list(map(str, words)), stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dumped(log, *options):
    """Gives a function for the notes that have reached aseqdump, as (channel from 0, pitch, velocity)."""

    def notes():
        found = re.findall(r"Note (on|off) +(\d+), note (\d+)(?:, velocity (\d+))?", log.read_text())
        return [
            (int(channel), int(pitch), int(velocity) if kind == "on" else 0) for kind, channel, pitch, velocity in found
        ]

    with started(log, "stdbuf", "-oL", "aseqdump", *options):
        eventually(lambda: "Waiting for data" in log.read_text())
        yield notes


@pytest.fixture
def melody(tmp_path):
    """Four bars."""
    notes = [(kind, pitch) for pitch in (72, 76, 79, 76) * 4 for kind in ("note_on", "note_off")]
    track = mido.MidiTrack(mido.Message(kind, note=pitch, time=480 * (kind == "note_off")) for kind, pitch in notes)
    mido.MidiFile(tracks=[track]).save(path := tmp_path / "melody.mid")
    return path


def test_our_own_ports_carry_clock_in_and_notes_out(tmp_path):
    heard = []
    with closing(Ports(Routing("Flûte"), heard.append, print)) as ports:
        messages = [mido.Message("start"), mido.Message("clock"), mido.Message("songpos", pos=300)]
        with closing(Driver()) as driver, closing(driver.open(Wire("hcdmg:Flûte In"))) as daw:
            for message in messages:
                daw.send(message.bytes())
            eventually(lambda: len(heard) == len(messages))
        assert heard == messages
        with dumped(tmp_path / "dump", "--port", ours("Flûte Out")) as notes:
            ports.send(BASS, "note_on", note=40, velocity=90)
            assert eventually(notes) == [(1, 40, 90)]


def test_a_synth_is_reopened_under_another_client_number(tmp_path):
    with dumped(tmp_path / "first"):
        ports = Ports(Routing(out_port="aseqdump"), print, print)
    with closing(ports):
        eventually(lambda: not ports.name_of(OUTPUT))
        with closing(Ports(Routing("Other"), print, print)), dumped(tmp_path / "second") as notes:
            eventually(lambda: ports.name_of(OUTPUT))
            ports.send(BASS, "note_on", note=40, velocity=90)
            assert eventually(notes) == [(1, 40, 90)]


def test_one_cable_serves_both_ways_and_closes_under_a_flood(tmp_path):
    flood = mido.MidiTrack(mido.Message("note_on", time=2) for _ in range(100_000))
    mido.MidiFile(tracks=[flood]).save(tmp_path / "flood.mid")
    with started(tmp_path / "log", "aplaymidi", "--port", "Midi Through", tmp_path / "flood.mid"):
        for _ in range(20):
            heard = []
            with closing(Ports(Routing("through"), heard.append, print)) as ports:
                assert ports.name_of(INPUT) == ports.name_of(OUTPUT) == "Midi Through:Midi Through Port-0"
                eventually(lambda heard=heard: len(heard) > 10)


def test_the_bridge_follows_a_melody_and_ends_its_notes(melody, tmp_path):
    log, options = tmp_path / "log", ("--tempo", 120, "--takes", tmp_path, "--no-panel")
    with started(log, "hcdmg-bridge", *options) as bridge:
        eventually(lambda: "The model runs" in log.read_text() or bridge.poll() is not None)
        assert 'clock to "HCDMG In"' in log.read_text()
        with dumped(tmp_path / "dump", "--port", ours("HCDMG Out")) as notes:
            eventually(lambda: run("aplaymidi", "--port", ours("HCDMG In"), melody) and notes())
            bridge.send_signal(signal.SIGINT)
            assert bridge.wait(600) == 0
            eventually(lambda: not hanging(notes()))
    tracks = {track.name for take in tmp_path.glob("take-*.mid") for track in mido.MidiFile(take).tracks}
    assert {"Melody", "Drums"} <= tracks
