"""The panel that all three controllers show."""

from dataclasses import dataclass
from typing import Literal

from hcdmg.presets import BUILT_IN, CONTROLS, PARTS
from hcdmg.presets.controls import PREFIX
from hcdmg.presets.library import FADERS

WIDTH, HEIGHT = 840, 772
MARGIN, GAP, ROW = 20, 8, 36
SEND_PORT, REPLY_PORT = 8000, 9000
RESUBSCRIBE_MS = 2000


@dataclass(frozen=True)
class Widget:
    kind: Literal["heading", "button", "toggle", "fader", "number", "entry", "readout", "list"]
    label: str
    box: tuple[int, int, int, int]  # left, top, width, height
    name: str = ""  # of a control, or of a reply
    argument: str = ""

    @property
    def address(self) -> str:
        return PREFIX + self.name

    @property
    def sends(self) -> bool:
        return self.kind not in ("heading", "readout", "list")

    @property
    def follows(self) -> bool:
        return self.kind in ("toggle", "fader", "number", "readout", "list")


def _box(column: float, top: int, columns: float = 1) -> tuple[int, int, int, int]:
    """On a grid of eight columns."""
    pitch = (WIDTH - 2 * MARGIN + GAP) / 8
    return round(MARGIN + column * pitch), top, round(columns * pitch) - GAP, ROW


def widgets() -> list[Widget]:
    found = [
        Widget("readout", "status", _box(0, 24, 5), "status"),
        Widget("readout", "chord", _box(5, 24), "chord"),
        Widget("readout", "style", _box(6, 24, 2), "style"),
        Widget("entry", "style in words, then Enter", _box(0, 252, 8), "prompt"),
        Widget("entry", "chords: Am F C G or 7: Fm", _box(0, 300, 4), "chords"),
        Widget("entry", "form: 1:verse 9:chorus", _box(4, 300, 4), "form"),
        Widget("readout", "sections", _box(0, 348, 4), "sections"),
        Widget("entry", "suggest for bar", _box(4, 348, 1.3), "suggest"),
        Widget("list", "suggestions", _box(5.3, 348, 2.7), "suggestions"),
        Widget("entry", "change only bars: 9 16 (0 for all)", _box(6, 668, 2), "section"),
        Widget("number", "tempo", _box(6, 714, 2), "tempo"),
    ]
    for index, style in enumerate(BUILT_IN):
        row, column = divmod(index, 8)
        found.append(Widget("button", style, _box(column, 76 + row * (ROW + 6)), "style", style))
    found += [
        Widget("fader", name, _box(1.6 * index, 408, 1.6), name) for index, name in enumerate((*FADERS, "energy"))
    ]
    for index, part in enumerate(PARTS):
        top = 468 + index * (ROW + 12)
        found.append(Widget("heading", part.title(), _box(0, top)))
        for column, field, kind in ((1, "mute", "toggle"), (2, "lock", "toggle"), (3, "reroll", "button")):
            found.append(Widget(kind, field, _box(column, top), f"{part}/{field}"))  # type: ignore[arg-type]
        for column, field in ((4, "level"), (6, "density")):
            found.append(Widget("fader", field, _box(column, top, 2), f"{part}/{field}"))
    for top, names in ((668, "reroll undo redo fill clear save"), (714, "play stop end tap panic")):
        found += [
            Widget("button", name, _box(index, top), CONTROLS[name].name) for index, name in enumerate(names.split())
        ]
    return found
