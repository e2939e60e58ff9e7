"""The terminal: a live view, or plain lines. A thread does the printing, since a terminal can block."""

import sys
import threading
from collections import deque
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from hcdmg.bridge.control.snapshot import Snapshot
from hcdmg.bridge.control.state import Surroundings
from hcdmg.bridge.surfaces.terminal.surface import HELP, Cursor
from hcdmg.engine.cli import printable, say
from hcdmg.presets import PARTS

FRAME = 0.12  # seconds
BARS_SHOWN = 32


class View:
    def __init__(self) -> None:
        self.snapshot: Snapshot | None = None
        self.cursor = Cursor()
        self.is_live = bool(sys.stdout and sys.stdout.isatty())
        self._lines: deque[str] = deque(maxlen=256)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._draw if self.is_live else self._log, daemon=True)
        self._thread.start()

    def say(self, line: str) -> None:
        self._lines.append(printable(line))

    def _news(self) -> list[str]:
        return [self._lines.popleft() for _ in range(len(self._lines))]

    def _log(self) -> None:
        said: set[str] = set()
        done = False
        while not done:
            done, snapshot = self._done.wait(FRAME), self.snapshot
            now = [printable(line) for line in (f"Style: {style_name(snapshot)}", snapshot.state)] if snapshot else []
            for line in [*self._news(), *(line for line in now if line not in said)]:
                say(line)
            said = set(now)

    def _draw(self) -> None:
        console, shown, done = Console(), None, False
        with suppress(OSError), Live(console=console, auto_refresh=False, redirect_stderr=False) as live:
            while not done:
                done = self._done.wait(FRAME)
                for line in self._news():
                    console.print(Text(line))
                if self.snapshot and shown != (shown := (self.snapshot, self.cursor)):
                    live.update(panel(self.snapshot, self.cursor), refresh=True)

    def close(self) -> None:
        self._done.set()
        self._thread.join(1)


def style_name(snapshot: Snapshot) -> str:
    settings = snapshot.settings_in(None)
    name = "{} to {}, {:.0%}".format(*settings.blend) if settings.blend else settings.style
    return (f'"{settings.prompt}"' if settings.prompt else name) + " (loading another)" * snapshot.around.loading


def _connections(around: Surroundings) -> str:
    ports = f"{around.midi_in or '(none)'} -> {around.midi_out or '(none)'}"
    link = "" if around.link_peers is None else f"Link peers {around.link_peers}"
    speakers = f"speakers {around.sound}" * (around.sound != "off")
    return "   ".join(filter(None, (ports, f"OSC {around.osc or 'off'}", link, speakers, around.device.upper())))


def panel(snapshot: Snapshot, cursor: Cursor) -> RenderableType:
    version, settings = snapshot.song.now, snapshot.settings_in(None)
    first_shown = snapshot.bar // BARS_SHOWN * BARS_SHOWN
    bars = Text(f"{first_shown + 1} ", "dim")
    for bar in range(first_shown, first_shown + BARS_SHOWN):
        heard = version.is_heard(version.grid.first_beat(bar + 1) - 1)
        bars.append("■" if heard else "·", "bold yellow not dim" if bar == snapshot.bar else "not dim")
        bars.append(" " * (bar % 4 == 3))
    parts = Text()
    for name, active, own in zip(PARTS, snapshot.active, settings.parts, strict=True):
        marks = " (muted)" * own.mute + " (solo)" * (name in snapshot.soloed) + " (locked)" * own.lock
        colour = "green" if active else "dim"
        parts.append(f"{'●' if active else '○'} ", colour)
        parts.append(name, colour + " underline" * (name == cursor.part)).append(f"{marks}   ", colour)
    tempo = f"{snapshot.tempo:.0f} BPM" if snapshot.tempo else "no tempo"
    energy = "" if settings.energy is None else f"   energy {settings.energy:.1f}"
    section = next((own.name for own in version.sections if own.first_bar <= snapshot.bar < own.end), "")
    rows = {
        "Ports": Text(printable(_connections(snapshot.around))),
        "Time": Text(
            f"bar {snapshot.bar + 1}, beat {snapshot.beat + 1}   {snapshot.metre}   {tempo}   {snapshot.clock}"
        ),
        "Chord": Text.assemble(
            (f"{snapshot.chord or '-':8}", "bold"), f"next {snapshot.next_chord or '-':8}key {snapshot.key or '-'}"
        ),
        "Style": Text(printable(f"{style_name(snapshot)}   seed {settings.seed}{energy}")),
        "Band": parts,
        "Heard": bars.append(printable(f"  {section}")),
    }
    if snapshot.around.unsaved:
        rows["Disk"] = Text(printable(snapshot.around.unsaved), "red")
    table = Table.grid(padding=(0, 2))
    for name, row in rows.items():
        table.add_row(Text(name, "dim"), row)
    typing = Text(printable(f" {cursor.field}: {cursor.text}▏")).append("   Enter sends it, Esc drops it", "dim")
    footer = typing if cursor.field else Text(HELP, "dim")
    state = Text(printable(snapshot.state), "green" if snapshot.playing else "yellow")
    return Group(Panel(Group(table, state), title="hcdmg", title_align="left"), footer)
