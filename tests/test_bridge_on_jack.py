"""The bridge as a real process, on real JACK ports, with the shipped model."""

import signal
import sys
from collections import Counter
from contextlib import closing

import pytest
from processes import JackDaw, hanging, run, wait_for
from tunes import overlap, strikes, tune

from hcdmg.engine.music.midifile import read_midi

pytestmark = pytest.mark.usefixtures("jack_server")
TUNE = tune(4)
CHANNELS = {10: "Drums", 2: "Bass", 3: "Chords", 4: "Pad"}


def test_a_looped_melody_gets_its_band_and_its_take(start_bridge, arranger):
    bridge = start_bridge()
    with JackDaw() as daw:
        played = daw.loop(TUNE, 16, 3, tempo=180)
        take = read_midi(bridge.takes / bridge.said(r"Saved the take: .*/(take.*)")[1])
        assert not hanging(daw.notes)
        assert not any(data[0] >> 4 == 0xC for _, data in daw.heard)
    assert bridge.stop() == 0
    expected = strikes(arranger.arrange(TUNE, loop=True, humanize=0, tempo=180))
    last_pass = Counter((CHANNELS[channel], pitch) for beat, channel, pitch in played if 31.9 < beat < 47.9)
    assert {part for part, _ in last_pass} == set(CHANNELS.values())
    assert overlap(set(last_pass), {note[1:] for note in expected}) > 0.8
    assert min(played)[0] == pytest.approx(4, abs=0.3)
    assert take.track("Melody").notes["pitch"].tolist() == [note[0] for note in TUNE] * 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_every_note_and_saves_the_take(start_bridge, number):
    bridge = start_bridge("--tempo", 60, "--style", "ambient")
    with JackDaw() as daw:
        bridge.load(TUNE)
        bridge.send("play")
        wait_for(lambda: daw.notes and daw.frame - daw.heard[0][0] > 48000 and hanging(daw.notes))
        assert bridge.stop(number) == 0
        assert not hanging(daw.notes)
    assert len(list(bridge.takes.glob("take-*.mid"))) == 1


def test_channels_part_ports_and_program_changes(start_bridge):
    bridge = start_bridge("--port", "Studio", "--part-port", "drums=Kit", "--channel", "bass=7", "--program-changes")
    with JackDaw("Studio In", ["Studio Out"]) as daw, JackDaw(None, [":Kit"]) as kit:
        bridge.send("subscribe")
        bridge.load(TUNE)
        daw.send(0xC0, 3)
        daw.send(0xCF, 2)
        bridge.reply("style", "jazz")
        assert ("style", "rock") not in bridge.replies
        bridge.arrangement()
        daw.loop([], 16, 1)
        assert {note[0] for note in kit.notes} == {10}
        assert {note[0] for note in daw.notes} == {7, 3, 4}
        assert {data[0] % 16 + 1 for _, data in daw.heard if data[0] >> 4 == 0xC} == {7, 3, 4}


def test_one_cable_serves_both_ways_and_is_reopened_when_it_returns(start_bridge):
    import jack

    def cable():
        client, ends = jack.Client("Cable"), []

        @client.set_process_callback
        def _(frames):
            for inward, outward in ends:
                outward.clear_buffer()
                for at, data in inward.incoming_midi_events():
                    outward.write_midi_event(at, data)

        client.activate()  # before it has ports, since nothing can be connected to those of an inactive client
        ends.append((client.midi_inports.register("loopMIDI a"), client.midi_outports.register("loopMIDI b")))
        return closing(client)

    with cable():
        bridge = start_bridge("--port", "LOOPmidi")
        bridge.said('clock to "Cable:loopMIDI b"')
    bridge.said("(?s)has vanished.*has vanished")
    with cable():
        bridge.said(r'(?s)vanished.*take the band from "Cable:loopMIDI a".*clock to "Cable')
        with JackDaw("Cable:", ["Cable:"]) as daw:
            assert {channel for _, channel, _ in daw.loop(TUNE, 16, 1)} >= {1, 2, 3, 10}
        take = read_midi(bridge.takes / bridge.said(r"Saved the take: .*/(take.*)")[1])
    assert take.track("Melody").notes["pitch"].tolist() == [note[0] for note in TUNE]


def test_the_ports_come_back_with_the_jack_server(start_bridge, jack_server):
    bridge = start_bridge()
    assert "hcdmg" in run("hcdmg-bridge", "--list-ports", "--jack").stdout
    jack_server.stop()
    bridge.said("MIDI system stopped")
    jack_server.start()  # it probes the server with a client, which may leave just as the bridge's first one opens
    bridge.said("(?s)MIDI system stopped.*clock to")
    with JackDaw() as daw:
        assert daw.loop(TUNE[:8], 8, 1), "".join(bridge.lines)
    assert bridge.stop() == 0


def test_an_input_is_closed_while_a_message_waits_for_the_interpreter():
    code = """
import sys
from hcdmg.bridge.midi.driver import Driver
from hcdmg.bridge.midi.port_names import Wire
driver = Driver(jack=True)
sys.setswitchinterval(60)
for _ in range(3):
    melody = driver.open(Wire("Melody", virtual=True), lambda message: None)
    daw = driver.open(Wire(next(name for name in driver.names(output=True) if name.endswith("Melody"))))
    daw.send([0xF8])
    sum(range(3_000_000))
    melody.close()
    daw.close()
driver.close()"""
    result = run(sys.executable, "-X", "dev", "-c", code, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
