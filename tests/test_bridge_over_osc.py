"""The bridge as a real process with no MIDI system, driven over UDP."""

import contextlib
import os
import pty
import random
import signal
import subprocess
import time

import psutil
import pytest
from processes import free_port, hanging, run, wait_for
from pythonosc.osc_message_builder import build_msg
from tunes import tune

from hcdmg.engine.music.midifile import read_midi
from hcdmg.presets import CONTROLS

TUNE = tune(4)


@pytest.fixture
def playing(start_bridge):
    bridge = start_bridge("--tempo", 240, "--bars", 4)
    bridge.send("subscribe")
    bridge.load(TUNE)
    bridge.send("play")
    bridge.plays_on()
    return bridge


def test_oscsend_changes_the_notes(start_bridge, arranger):
    bridge = start_bridge()

    def oscsend(name, *arguments):
        assert run("oscsend", "127.0.0.1", bridge.port, f"/hcdmg/{name}", *arguments).returncode == 0

    oscsend("melody", "ffff" * len(TUNE), *(value for note in TUNE for value in note))
    usual = bridge.arrangement()
    expected = arranger.arrange(TUNE, loop=True, humanize=0).track("Bass").notes
    assert usual["bass"] == pytest.approx(
        [v for note in expected[["pitch", "start", "length", "velocity"]].tolist() for v in note]
    )
    oscsend("density", "f", 1)
    assert sum(map(len, bridge.arrangement().values())) > sum(map(len, usual.values()))
    oscsend("style", "s", "classical")
    assert set(bridge.arrangement()) == {"bass", "chords", "pad"}
    oscsend("style", "s", "polka")
    assert "allowed: free, classical" in bridge.reply("error")[1]
    oscsend("save")
    assert len(read_midi(bridge.takes / bridge.reply("saved")[1]).track("Melody").notes) == len(TUNE)


def test_subscribers_get_the_band_and_each_value(playing):
    playing.send("bass/level", 0.25)
    playing.reply("bass/level", 0.25)
    playing.reply("position", 3, 1)
    playing.send("ping")
    playing.reply("pong")
    names = {reply[0] for reply in playing.replies}
    assert names >= {"chord", "status", "tempo", "drums/note", "bass/note"}
    assert names >= {name for name, control in CONTROLS.items() if control.changes} - {"blend"}


def test_a_prompt_is_taken_up_while_the_band_plays(playing):
    playing.send("prompt", "no", "drums", "at", "all")
    playing.reply("prompt", "no drums at all")
    assert "drums" not in playing.arrangement()
    playing.plays_on()


def test_offline_the_presets_work_and_a_prompt_says_what_is_missing(start_bridge, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    bridge = start_bridge("--style", "jazz")
    bridge.load(TUNE)
    before = bridge.arrangement()
    bridge.send("prompt", "dreamy")
    assert "text encoder" in bridge.reply("error")[1]
    assert bridge.arrangement() == before != {}


def test_the_planner_is_restarted_while_the_band_plays_on(playing):
    (planner,) = [
        child for child in psutil.Process(playing.process.pid).children() if "spawn_main" in str(child.cmdline())
    ]
    planner.kill()
    playing.send("style", "classical")
    playing.plays_on()
    assert "drums" not in playing.arrangement()
    assert playing.stop() == 0
    assert not hanging(playing.notes)


def test_after_a_kill_the_song_plays_the_same_and_the_take_is_recovered(start_bridge, tmp_path):
    bridge = start_bridge("--song", song := tmp_path / "my song.hcdmg", "--tempo", 240, "--bars", 4)
    bridge.send("subscribe")
    bridge.load(TUNE)
    bridge.send("section", 3, 4)
    bridge.send("style", "jazz")
    bridge.send("bass/reroll")
    before = bridge.arrangement()
    bridge.send("play")
    bridge.reply("position", 4, 1)
    bridge.stop(signal.SIGKILL)
    again = start_bridge("--song", song)
    assert again.arrangement() == before
    assert len(read_midi(again.takes / again.said(r"Saved the take: .*/(take.*)")[1]).track("Drums").notes)


def test_garbage_and_floods_leave_the_band_playing(playing):
    choose = random.Random(0)
    values = [0, 1, -1, 0.5, 3, 1e30, float("nan"), "jazz", "", "\x1b[2J", b"blob", True, 2**40]
    # Not those that stop the band because they are asked to, nor subscriptions, which would send to other ports.
    names = sorted(set(CONTROLS) - {"stop", "end", "sync", "subscribe", "clear", "undo", "prompt"})
    for number in range(6000):
        packet = bytearray(
            build_msg(f"/hcdmg/{choose.choice(names)}", choose.choices(values, k=choose.randrange(5))).dgram
        )
        if number % 2:
            packet[choose.randrange(len(packet)) :] = choose.randbytes(choose.choice((0, 1, 4, 300)))
        playing.send_packet(b"#bundle\0" + bytes(8) + choose.randbytes(4) + packet if number % 7 == 0 else packet)
        playing.send("density", choose.random())
        time.sleep(0.001 * (number % 5 == 0))
    wait_for(lambda: playing.send("ping") or ("pong",) in playing.replies[-3:])
    drums_back = ("drums/mute", 0), ("drums/level", 1), ("drums/keep", 0)
    for name, *arguments in [("section",), ("tempo", 240), *drums_back, ("style", "pop")]:
        playing.send(name, *arguments)
    playing.plays_on()
    assert playing.stop() == 0
    assert not hanging(playing.notes)
    assert "internal error" not in "".join(playing.lines) + str(playing.replies)
    assert "\x1b" not in "".join(playing.lines) + str([reply[1] for reply in playing.replies if reply[0] == "error"])


def test_pure_data_runs_the_shipped_patch(start_bridge, tmp_path):
    assert run("hcdmg-bridge", "--controllers", tmp_path).returncode == 0
    # The patch as shipped, moved to ports that are free. A second patch presses a button once the first has been
    # told the style, and moves a fader when that has changed.
    port, reply_port, patch = free_port(), free_port(), tmp_path / "hcdmg.pd"
    patch.write_text(patch.read_text().replace("1 8000", f"1 {port}").replace("listen 9000", f"listen {reply_port}"))
    (tmp_path / "finger.pd").write_text(
        "#N canvas 0 0 300 300 12;\n#X obj 0 0 r hcdmg-style-shown;\n#X obj 0 0 route set;\n"
        "#X obj 0 0 route free classical;\n"
        "#X obj 0 0 s hcdmg-style-classical;\n#X msg 0 0 0.25;\n#X obj 0 0 s hcdmg-bass-level-shown;\n"
        "#X connect 0 0 1 0;\n#X connect 1 0 2 0;\n#X connect 2 0 3 0;\n#X connect 2 1 4 0;\n#X connect 4 0 5 0;\n"
    )
    command = ["pd", "-nogui", "-noaudio", "-nomidi", "-stderr", patch, tmp_path / "finger.pd"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as pd:
        try:
            for _ in range(2):  # the second bridge is a restart
                bridge = start_bridge(port=port, reply_port=reply_port)
                bridge.load(TUNE)
                bridge.said("Style: classical")
                bridge.send("subscribe", bridge.own_port)
                bridge.reply("bass/level", 0.25)
                bridge.send("tempo", 240)
                bridge.send("play")
                bridge.plays_on(20)
                assert {note[0] for note in bridge.notes} <= {"bass/note", "chords/note", "pad/note"}
                assert max(velocity for name, _, velocity in bridge.notes if name == "bass/note") <= 32
                bridge.stop()
        finally:
            pd.terminate()
        assert "couldn't create" not in pd.stderr.read()


def test_the_terminal_view_shows_text_as_text_and_takes_keys(tmp_path):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    command = ["hcdmg-bridge", "--jack", "--takes", tmp_path, "--osc-port", "0", "--prompt", "[bold]soft\x1b]0;x\x07"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "JACK_DEFAULT_SERVER": "hcdmg-none"}
    screen = bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            screen.extend(os.read(ours, 65536))
        return text.encode() in screen

    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as bridge:
        try:
            wait_for(lambda: shows(r'"[bold]soft\x1b]0;x\x07"') and shows("nothing has arrived yet"))
            for key, text in ((b"3", "jazz   seed 0"), (b"r", "jazz   seed 1"), (b"s", "no melody to save")):
                os.write(ours, key)
                wait_for(lambda text=text: shows(text))
            os.write(ours, b"q")
            assert wait_for(lambda: shows("") and bridge.poll() is not None)
            assert bridge.returncode == 0
        finally:
            bridge.kill()
