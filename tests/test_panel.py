"""Each of the panel's jobs, in a real browser against the real bridge."""

import os
import re
import time
import wave
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect
from processes import JackDaw, hanging, wait_for
from tunes import moved, strikes, track, tune, write, write_song

from hcdmg.engine.music.midifile import read_midi
from hcdmg.presets import CONTROLS, PARTS

TUNE = tune(16)
MARKUP = "<img src=x onerror=alert(1)>"


def arranged(panel):
    wait_for(lambda: panel.knows("store.song.bars > 0 && !store.song.stale.length && !store.status.loading"))


def changed(panel, part, before):
    wait_for(lambda: panel.notes(part) != before)
    arranged(panel)
    return panel.notes(part)


def within(notes, start, end):
    return [note for note in notes if start - 0.1 <= note[0] < end - 0.1]


def form(panel):
    return panel.knows("store.song.sections.map((own) => [own.bar + 1, own.name])")


@pytest.fixture
def tune_file(tmp_path):
    return write(tmp_path / "tune.mid", track(TUNE))


@pytest.fixture
def song(start_bridge, open_panel, tune_file):
    """A page with sixteen bars and their band. Its bridge is `song.bridge`."""
    bridge = start_bridge(tune_file, "--style", "pop", "--form", "1:verse 9:chorus", "--no-sound")
    panel = open_panel(bridge)
    panel.bridge = bridge
    bridge.send("subscribe")
    arranged(panel)
    return panel


def test_the_roll_shows_the_song_and_zooms(song):
    assert [(pitch, start) for start, _, pitch, _ in song.notes("melody")] == [note[:2] for note in TUNE]
    assert len(song.notes("bass")) == len(song.bridge.arrangement()["bass"]) / 4 > 0
    expect(song("#sections button")).to_have_text(["verse", "chorus"])
    expect(song("#title")).to_have_text("tune")
    colours_in = """(part) => {
        const canvas = document.querySelector("canvas"), head = document.querySelector(`[data-part=${part}]`);
        const { data } = canvas.getContext("2d").getImageData(0, head.offsetTop, canvas.width, head.offsetHeight);
        return data.filter((value, index) => index % 4 < 3 && value > 150).length;
    }"""
    wait_for(lambda: all(song.page.evaluate(colours_in, part) > 100 for part in ("melody", "bass", "drums")))
    narrow = song.chord(1).bounding_box()["width"]
    for _ in range(2):
        song.button("Zoom in").click()
    wait_for(lambda: song.chord(8).bounding_box()["width"] > 2 * narrow)
    song.page.mouse.move(600, 400)
    song.page.mouse.wheel(0, 2000)
    wait_for(lambda: song.page.evaluate("document.querySelector('#roll').scrollLeft") > 1000)
    song.button("Fit").click()
    expect(song.chord(17)).to_be_in_viewport()
    expect(song.chord(1)).to_be_in_viewport()


def test_every_control_of_the_table_is_on_the_page(song):
    bound = set(song.page.eval_on_selector_all("[data-control]", "all => all.map((own) => own.dataset.control)"))
    page = Path(__file__).parent.parent / "bridge/surfaces/panel/page"
    scripts = " ".join(script.read_text() for script in page.glob("*.js"))
    bound |= {name for name in CONTROLS if re.search(rf'(send\(|change\(|\? |: )"{name}"', scripts)}
    assert CONTROLS.keys() - bound == {"section", "sync", "ping", "melody", "arrange", "subscribe"}


def test_a_chord_is_heard_chosen_typed_and_given_back(song):
    song.chord(3).click()
    offered = song("#suggestions button:not(.icon)")
    expect(offered).to_have_count(5)
    name = offered.nth(1).text_content()
    song.button(f"Hear {name}").click()
    wait_for(lambda: len(song.bridge.notes) >= 8 and not hanging(song.bridge.notes))
    offered.nth(1).click()
    expect(song.chord(3)).to_have_text(name)
    expect(song.chord(3)).to_have_class("users")
    song.chord(7).click()
    song.type_into("#chord-text", "Hm9x")
    expect(song("#chord-editor .problem")).to_contain_text("Hm9x")
    song.type_into("#chord-text", "fm Ab/C")
    expect(song.chord(7).locator("span")).to_have_text(["Fm", "Ab/C"])
    song.chord(3).click()
    song.button("Let the band choose").click()
    expect(song.chord(3)).not_to_have_class("users")
    expect(song.chord(7)).to_have_class("users")
    expect(song("#scope")).to_have_text("Whole song")


def test_selected_bars_are_rerolled_restyled_and_looped(song):
    before = song.notes("drums")
    song.select(5, 6)
    expect(song("#scope")).to_have_text("Bars 5–6")  # noqa: RUF001
    for change in (song.button("Reroll").click, song.button("reggae").click, lambda: song.control("energy").fill("1")):
        latest = song.notes("drums")
        change()
        after = changed(song, "drums", latest)
        assert (within(after, 0, 16), within(after, 24, 99)) == (within(before, 0, 16), within(before, 24, 99))
    song.button("Loop").click()
    song.type_into('[data-control="tempo"]', "300")
    song.button("Play").click()
    wait_for(lambda: song.bridge.replies.count(("position", 6, 2)) >= 2)
    assert 16 <= song.knows("store.status.place") < 24
    x = song("#playhead").bounding_box()["x"]
    assert song.chord(5).bounding_box()["x"] - 1 <= x <= song.chord(7).bounding_box()["x"] + 1
    song.button("Stop").click()
    song.button("Whole song").click()
    expect(song.button("pop")).to_have_attribute("aria-pressed", "false")  # the playhead is in the loop
    song.button("To the start").click()
    expect(song.button("pop")).to_have_attribute("aria-pressed", "true")
    wait_for(lambda: not hanging(song.bridge.notes))


def test_sections_are_renamed_split_moved_and_joined(song):
    for _ in range(2):
        song("#sections button").nth(1).click()
    song.type_into("#section-name", MARKUP)
    wait_for(lambda: form(song) == [[1, "verse"], [9, MARKUP]])
    expect(song("#sections button").nth(1)).to_have_text(MARKUP)
    song.dialog_has_closed()
    song.page.keyboard.press("n")
    song.type_into("#section-split-at", "13")
    wait_for(lambda: form(song) == [[1, "verse"], [9, MARKUP], [13, MARKUP]])
    arranged(song)
    song("#sections .edge").nth(1).hover()
    song.page.mouse.down()
    song.page.mouse.move(song.chord(5).bounding_box()["x"], 100, steps=3)
    song.page.mouse.up()
    wait_for(lambda: form(song) == [[1, "verse"], [5, MARKUP], [13, MARKUP]])
    for _ in range(2):
        song("#sections button").nth(2).click()
    song.button("Join to the one before").click()
    song.bridge.reply("sections", f"1:verse 5:{MARKUP}")
    assert song("main img").count() == 0


def test_a_part_is_locked_rerolled_muted_and_soloed_and_undo_is_exact(song):
    bass, drums = song.notes("bass"), song.notes("drums")
    song.button("Lock bass").click()
    song.button("Reroll").click()
    new_drums = changed(song, "drums", drums)
    assert song.notes("bass") == bass
    song.button("Undo").click()
    assert changed(song, "drums", new_drums) == drums
    song.button("Redo").click()
    assert changed(song, "drums", drums) == new_drums
    keys = song.notes("chords")
    song.button("Reroll chords").click()
    changed(song, "chords", keys)
    assert song.notes("drums") == new_drums
    song.button("Mute drums").click()
    song.bridge.reply("drums/mute", 1)
    song.button("Solo drums").click()
    song.button("Loop").click()
    song.type_into('[data-control="tempo"]', "300")
    song.button("Play").click()
    expect(song("#state")).to_contain_text("soloed is muted")
    song.button("Solo bass").click()
    song.bridge.plays_on(8)
    assert {note[0] for note in song.bridge.notes} == {"bass/note"}


def test_two_pages_osc_and_the_terminal_stay_in_step(song, open_panel):
    other, bridge = open_panel(song.bridge, size=(820, 1180)), song.bridge
    song.type_into('[data-control="prompt"]', f"no drums {MARKUP}")
    expect(other.control("prompt")).to_have_value(f"no drums {MARKUP}")
    bridge.reply("prompt", f"no drums {MARKUP}")
    bridge.said('Style: "no drums')
    other.control("swing").fill("0.75")
    expect(song.control("swing")).to_have_value("0.75")
    bridge.send("style", "jazz")
    for page in (song, other):
        expect(page.button("jazz")).to_have_attribute("aria-pressed", "true")
        assert page.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    song.select(1, 2)
    expect(other("#scope")).to_have_text("Whole song")


def test_the_keyboard_alone_edits_a_chord_and_plays(song):
    song("#roll").focus()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        song.page.keyboard.press(key)
    song.page.keyboard.type("Eb\n")
    expect(song.chord(2)).to_have_text("Eb")
    song.dialog_has_closed()
    for key in ("Shift+ArrowRight", "l", "Space"):
        song.page.keyboard.press(key)
    wait_for(lambda: song.knows("store.status.rolling && store.status.loop") == [4, 12])
    song.page.keyboard.press("Control+z")
    expect(song.chord(2)).not_to_have_class("users")


def test_the_result_is_downloaded_and_saved(start_bridge, open_panel, tune_file, tmp_path, monkeypatch):
    (opener := tmp_path / "xdg-open").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/shown\n')
    opener.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    bridge = start_bridge(tune_file, "--style", "rock")
    panel = open_panel(bridge)
    arranged(panel)
    download = panel.download("MIDI")
    whole = read_midi(download.path())
    assert (download.suggested_filename, len(whole.track("Melody").notes)) == ("tune.band.mid", len(TUNE))
    assert len(whole.track("Drums").notes) == len(panel.notes("drums")) > 0
    panel.select(5, 6)
    drums = read_midi(panel.download("MIDI", "Drums").path())
    assert [own.name for own in drums.tracks] == ["Drums"]
    assert strikes(drums, parts=["Drums"]) == strikes(whole, 16, 24, ["Drums"])
    with wave.open(str(panel.download("WAV").path())) as sound:
        assert 4 <= sound.getnframes() / sound.getframerate() < 9
        assert len(set(sound.readframes(48_000))) > 100
    panel.button("Export").click()
    panel.control("save").click()
    panel.button("Show in folder").click()
    wait_for(lambda: (tmp_path / "shown").exists() and (tmp_path / "shown").read_text() == f"{bridge.takes}\n")
    assert strikes(read_midi(next(bridge.takes.glob("arrangement-*.mid")))) == strikes(whole)
    assert str(tmp_path) not in panel.page.content()


def test_a_dropped_file_has_its_track_picked_and_the_last_song_is_reopened(start_bridge, open_panel, tmp_path):
    bridge = start_bridge()
    panel = open_panel(bridge)
    expect(panel("#empty")).to_be_visible()
    panel.drop("notes.mid", b"not MIDI at all")
    expect(panel(".toast.problem")).to_contain_text("notes.mid", ignore_case=True)
    source = write_song(tmp_path / "band.mid", 1)
    panel.drop(f"{MARKUP}.mid", source.read_bytes())
    menus = panel("#tracks select")
    expect(menus.first).to_have_value("melody")
    expect(panel("#title")).to_have_text(MARKUP)
    menus.first.select_option("")
    menus.nth(1).select_option("melody")
    menus.nth(3).select_option("drums")
    panel.button("Use these").click()
    wait_for(lambda: len(panel.notes("melody")) == 64)
    expect(panel('[data-part="drums"] small')).to_have_text("yours")
    arranged(panel)
    before = {part: panel.notes(part) for part in PARTS}
    bridge.said("The song is kept")
    assert bridge.stop() == 0

    panel = open_panel(start_bridge())
    panel("#empty .recent button").first.click()
    arranged(panel)
    assert {part: panel.notes(part) for part in PARTS} == before
    panel.drop("other.mid", write(tmp_path / "other.mid", track(moved(tune(4), 2))).read_bytes())
    expect(panel("#title")).to_have_text("other")
    panel.button("Open").click()
    panel("#open-dialog .recent button").filter(has_text=MARKUP).first.click()
    expect(panel("#title")).to_have_text(MARKUP)
    assert panel.notes("bass") == before["bass"]


def test_typed_chords_play_as_a_backing_track(start_bridge, open_panel):
    bridge = start_bridge("--no-sound")
    panel = open_panel(bridge)
    panel("#way-chords").click()
    panel.page.keyboard.type("Am F C G/B\n")
    expect(panel("#chords button")).to_have_text(["Am", "F", "C", "G/B"])
    panel.button("Play").click()
    expect(panel("#state")).to_contain_text("no MIDI output is open; turn on the sound")
    bridge.send("subscribe")
    expect(panel("#state")).to_have_text("Playing the arrangement")
    bridge.plays_on(10)


def test_the_computers_keys_give_the_band_a_melody(start_bridge, open_panel):
    bridge = start_bridge("--no-sound", "--tempo", 240)
    panel = open_panel(bridge)
    bridge.send("subscribe")
    panel("#way-keys").click()
    for key in "adgkgd":
        panel.page.keyboard.press(key, delay=250)
    bridge.plays_on(4)
    wait_for(lambda: [note[2] for note in panel.notes("melody")] == [60, 64, 67, 72, 67, 64])


def test_it_shows_what_arrives_and_why_the_band_is_silent(jack_server, start_bridge, open_panel):
    panel = open_panel(start_bridge())
    expect(panel("#signals .active")).to_have_text(["In: HCDMG In", "Out: HCDMG Out", re.compile("OSC")])
    with JackDaw() as daw:
        daw.due = [(daw.frame + 12_000 * step, bytes([0x90, 60, 90 * (step % 2)])) for step in range(200)]
        expect(panel("#signals .active").first).to_have_text("Notes")
        expect(panel("#state")).to_contain_text("notes arrive but no clock; have the DAW send MIDI clock")
        daw.due = [(daw.frame + 1000 * step, bytes([0xF8])) for step in range(2000)]
        expect(panel("#signals .active").first).to_have_text("Clock")
        expect(panel("#state")).to_contain_text("no Start came")


def test_it_reconnects_by_itself_and_says_when_the_bridge_has_gone(song):
    port = int(re.search(r":(\d+)/", song.bridge.panel)[1])
    children = psutil.Process(song.bridge.process.pid).children()
    (server,) = [own for own in children if any(socket.laddr.port == port for socket in own.net_connections())]
    server.kill()
    expect(song("#offline")).to_be_visible()
    song.bridge.send("style", "funk")
    expect(song.button("funk")).to_have_attribute("aria-pressed", "true")
    expect(song("#offline")).to_be_hidden()
    assert song.bridge.stop() == 0
    expect(song("#offline")).to_contain_text("Not connected")


def test_bars_that_were_found_are_shown_and_can_be_overruled(start_bridge, open_panel, tmp_path):
    panel = open_panel(start_bridge())
    unclicked = [(pitch, 0.7 + 1.23 * start, 1.1 * length, 90) for pitch, start, length, _ in TUNE]
    panel.drop("free.mid", write(tmp_path / "free.mid", track(unclicked)).read_bytes())
    expect(panel("#bars-found")).to_contain_text("not on the file's beats")
    assert all(abs(2 * start - round(2 * start)) < 0.1 for start, *_ in panel.notes("melody"))
    panel('[name="beats"]').select_option("file")
    panel.button("Use these").click()
    wait_for(lambda: panel.notes("melody")[0][0] == pytest.approx(0.7, abs=0.01))


def test_it_shows_that_the_band_follows_the_player(start_bridge, open_panel):
    bridge = start_bridge("--follow", "--no-sound")
    panel = open_panel(bridge)
    expect(panel("#signals")).to_contain_text("Your playing")
    bridge.send("note", 60, 90)
    bridge.said("Listening for your pulse")
    bridge.send("subscribe")
    wait_for(lambda: time.sleep(0.5) or bridge.send("tap") or panel.knows("store.status.rolling"))
    expect(panel("#signals .active").first).to_have_text("Your playing")
