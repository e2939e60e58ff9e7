"""The panel's benchmark, in a headless Chromium."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from hcdmg.engine.evaluation.melodies import random_melody
from hcdmg.engine.evaluation.speed_bridge import RunningBridge
from hcdmg.engine.music.midifile import dump_midi

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
SIZES = (20, 200, 2000)  # bars
EDITS = 15
# Each waits for a song that passes a test, and then for the frame that shows it.
UNTIL = """const { store, watch, send } = await import("./store.js");
const until = (test) => new Promise((done) => {
    const check = () => test(store.song) && requestAnimationFrame(() => done(performance.now()));
    watch(["song"], check);
    check();
});"""
ARRANGED = f"async () => {{ {UNTIL} await until((song) => song.bars && !song.stale.length); }}"
EDIT = f"""async (bar) => {{ {UNTIL}
    const began = performance.now();
    send("chords", `${{bar + 1}}: F#m7`);
    const shown = await until((song) => song.chords[bar][1]);
    return [shown - began, (await until((song) => !song.stale.length)) - began];
}}"""
SCROLL = """async () => {
    const roll = document.querySelector("#roll"), times = [];
    while (times.length < 240) {
        roll.scrollLeft += 40;
        times.push(await new Promise(requestAnimationFrame));
    }
    return times;
}"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*OFFLINE, ONLY_LOOPBACK])
        yield browser
        browser.close()


def _measure(page: Page, bars: int) -> dict[str, float]:
    page.evaluate(ARRANGED)
    edits = []
    for bar in np.linspace(0, bars - 1, EDITS).astype(int).tolist():
        time.sleep(0.4)
        edits.append(page.evaluate(EDIT, bar))
    shown, arranged = np.median(edits, 0).tolist()
    frames = np.diff(page.evaluate(SCROLL))
    return {"a chord shows": shown, "its new notes show": arranged, "a frame, p95": float(np.percentile(frames, 95))}


def panel_table(options: list[str]) -> dict[str, dict[str, float]]:
    """In ms, from the page's command to the frame that shows it, and between frames while it scrolls."""
    rows = {}
    with chromium() as browser, tempfile.TemporaryDirectory() as scratch:
        for bars in SIZES:
            (source := Path(scratch, "tune.mid")).write_bytes(dump_midi(random_melody(bars, time.time_ns())))
            with RunningBridge([str(source), *options], Path(scratch)) as bridge:
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.goto(bridge.panel)
                page.locator("#offline").wait_for(state="hidden")
                rows[f"{bars} bars"] = _measure(page, bars) | {"MB resident": bridge.megabytes}
                page.close()
    return rows
