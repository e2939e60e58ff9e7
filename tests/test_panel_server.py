"""Who may reach the panel, and what a page that misbehaves can do."""

import base64
import http.client
import json
import random
import socket
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from processes import hanging, run, wait_for
from tunes import track, tune, write
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from hcdmg.bridge.surfaces.panel.views import without_paths
from hcdmg.engine.music.midifile import LARGEST_FILE, read_midi


def page_socket(address, **options):
    origin = {"origin": f"http://{urlsplit(address).netloc}"}
    return connect(address.replace("http", "ws", 1) + "socket", proxy=None, max_size=None, **origin | options)


def answer(page, kind, **request):
    page.send(json.dumps(request))
    while kind not in (message := json.loads(page.recv(30))):
        pass
    return message[kind]


def test_only_this_machines_browser_with_the_token_gets_in(start_bridge):
    bridge = start_bridge()
    address = urlsplit(bridge.panel)

    def status(path=address.path, **headers):
        connection = http.client.HTTPConnection(address.netloc, timeout=30)
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status

    assert (status(), status(address.path + "main.js"), status(address.path.rstrip("/"))) == (200, 200, 302)
    assert {status(path) for path in ("/", "/main.js", "/wrong/", address.path[:-2] + "/")} == {403}
    assert status(Host=f"other.example:{address.port}") == status(Origin="http://other.example") == 403
    assert status(address.path + "../server.py") == 404
    for origin in (None, "null", "http://other.example", f"http://127.0.0.1:{address.port + 1}"):
        with pytest.raises(InvalidStatus, match="403"):
            page_socket(bridge.panel, origin=origin)
    assert {own.laddr.ip for own in psutil.Process(bridge.process.pid).net_connections()} == {"127.0.0.1"}
    assert urlsplit(start_bridge().panel).path != address.path


def test_the_port_is_chosen_or_there_is_none(start_bridge, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("hcdmg-bridge", "--jack", "--takes", tmp_path, "--osc-port", 0, "--panel-port", port)
    assert (result.returncode, "try another --panel-port" in result.stderr) == (1, True)
    assert urlsplit(start_bridge("--panel-port", port).panel).port == port
    assert not psutil.Process(start_bridge("--no-panel").process.pid).net_connections("tcp")


def test_open_hands_the_browser_a_private_file_and_no_token(start_bridge, tmp_path, monkeypatch):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    bridge = start_bridge("--open")
    opened = wait_for(lambda: (tmp_path / "arguments").exists() and (tmp_path / "arguments").read_text().strip())
    file = Path(urlsplit(opened).path)
    assert (bridge.panel in file.read_text(), file.stat().st_mode & 0o077) == (True, 0)
    assert urlsplit(bridge.panel).path not in opened
    bridge.stop()
    assert not file.exists()


def test_files_have_their_limits_and_no_answer_names_a_path(start_bridge, tmp_path):
    bridge = start_bridge()
    source = write(tmp_path / "outside.mid", track(tune(4)))
    (bridge.takes / "song-1.hcdmg").write_bytes(b"damaged")
    with page_socket(bridge.panel) as page:
        large = base64.b64encode(bytes(LARGEST_FILE + 1)).decode()
        errors = [
            answer(page, "error", **request)["text"]
            for request in (
                {"upload": "large.mid", "content": large},
                {"reopen": "song-1.hcdmg"},
                {"reopen": "../outside.mid"},
                {"control": "like", "values": [str(source)]},
                {"download": "mid", "part": ""},
            )
        ]
        assert errors == [
            "large.mid is larger than the limit of 16 MB",
            "song-1.hcdmg is damaged, or is not an hcdmg song",
            "that song is no longer in the folder",
            "a page sends the file itself, and no path",
            "there is no melody to save yet",
        ]
        assert answer(page, "recent", recent=True) == {"songs": []}


def test_a_song_that_another_bridge_has_open_is_not_taken(start_bridge):
    first, second = start_bridge(), start_bridge()
    first.load(tune(4))
    name = first.said(r"kept in .*/(song-.*hcdmg)")[1]
    first.arrangement()
    with page_socket(second.panel) as page:
        assert answer(page, "error", reopen=name)["text"].startswith(f"{name} is open in another hcdmg")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[Errno 28] No space: '/home/a b/My Music/song.hcdmg'", "[Errno 28] No space: 'song.hcdmg'"),
        (r"C:\Users\Ana María\tune.mid is damaged", "tune.mid is damaged"),
        (r"\\server\share\tune.mid cannot be read", "tune.mid cannot be read"),
        ("try Am, G/B or 3/4, and C / G", "try Am, G/B or 3/4, and C / G"),
    ],
)
def test_folders_are_left_out_of_messages(text, shown):
    assert without_paths(text) == shown


def test_garbage_a_flood_and_a_page_that_reads_nothing_leave_the_band_playing(start_bridge):
    bridge = start_bridge("--tempo", 240, "--bars", 4, "--style", "pop", "--no-sound")
    bridge.send("subscribe")
    bridge.load(tune(4))
    bridge.send("play")
    choose = random.Random(0)
    values = [0, 1, -1, 0.5, 1e30, "jazz", "", None, [], [1, 3], {}, {"1": "melody"}, True]
    names = ["control", "values", "bars", "upload", "content", "open", "like", "download", "part", "reopen", "reveal"]

    def flood(page):
        with suppress(ConnectionClosed):
            for _ in range(20_000):
                page.send(json.dumps({"control": "density", "values": [choose.random()]}))

    with page_socket(bridge.panel, max_queue=1, close_timeout=0) as deaf, page_socket(bridge.panel) as page:
        threading.Thread(target=flood, args=(deaf,), daemon=True).start()
        errors = [
            answer(page, "error", **{name: choose.choice(values) for name in choose.sample(names, 3)} | {"bars": "x"})
            for _ in range(3)
        ]
        for _ in range(200):
            page.send(json.dumps({name: choose.choice(values) for name in choose.sample(names, choose.randrange(4))}))
            page.send(choose.choice([b"\xff", "[", "[" * 5000, "null", '{"control": "mark", "values": [{}]}']))
        page.send(json.dumps({"recent": True}))
        while "recent" not in (message := json.loads(page.recv(30))):
            errors += [message["error"]] if "error" in message else []
        bridge.plays_on()
        assert bridge.stop() == 0
    assert len(errors) > 300
    assert [error for error in errors if "internal" in error["text"]] == []
    assert not hanging(bridge.notes)


def test_a_page_that_closes_lets_go_of_its_keys(start_bridge):
    bridge = start_bridge("--tempo", 240, "--no-sound")
    bridge.send("subscribe")
    with page_socket(bridge.panel) as page:
        answer(page, "done", control="note", values=[60, 90], confirm=True)
    bridge.reply("position", 4, 1)
    bridge.stop()
    take = read_midi(Path(bridge.said(r"Saved the take: (.*)")[1]))
    assert 0 < take.track("Melody").notes["length"][0] < 8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["missing.mid"], "missing.mid does not exist"),
        (["tune.mid", "--track", "Oboe"], "has no track 'Oboe'"),
        (["missing.hcdmg"], "does not exist"),
    ],
)
def test_a_file_that_cannot_be_used_ends_the_bridge(tmp_path, options, cause):
    write(tmp_path / "tune.mid", track(tune(4)))
    result = run("hcdmg-bridge", *options, "--jack", "--osc-port", 0, "--takes", "takes", cwd=tmp_path, timeout=60)
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (1, True, False)
