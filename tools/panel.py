"""The panel that all three controllers show."""

from dataclasses import dataclass
from typing import Literal

from hcdmg.presets import BROAD_STYLES, CONTROLS, PARTS
from hcdmg.presets.controls import PREFIX
from hcdmg.presets.library import FADERS

WIDTH, HEIGHT = 840, 560
MARGIN, GAP, ROW = 20, 8, 36
SEND_PORT, REPLY_PORT = 8000, 9000
RESUBSCRIBE_MS = 2000


@dataclass(frozen=True)
class Widget:
    kind: Literal["heading", "button", "toggle", "fader", "number", "entry", "readout"]
    label: str
    box: tuple[int, int, int, int]  # left, top, width, height
    name: str = ""  # of a control, or of a reply
    argument: str = ""

    @property
    def address(self) -> str:
        return PREFIX + self.name

    @property
    def follows(self) -> bool:
        return self.kind in ("toggle", "fader", "number", "readout")


def _box(column: float, top: int, columns: float = 1) -> tuple[int, int, int, int]:
    """On a grid of eight columns."""
    pitch = (WIDTH - 2 * MARGIN + GAP) / 8
    return round(MARGIN + column * pitch), top, round(columns * pitch) - GAP, ROW


def widgets() -> list[Widget]:
    found = [
        Widget("readout", "status", _box(0, 24, 5), "status"),
        Widget("readout", "chord", _box(5, 24), "chord"),
        Widget("readout", "style", _box(6, 24, 2), "style"),
        Widget("entry", "style in words, then Enter", _box(0, 136, 8), "prompt"),
        Widget("number", "tempo", _box(6, 502, 2), "tempo"),
    ]
    found += [Widget("button", style, _box(index, 76), "style", style) for index, style in enumerate(BROAD_STYLES)]
    found += [Widget("fader", name, _box(2 * index, 196, 2), name) for index, name in enumerate(FADERS)]
    for index, part in enumerate(PARTS):
        top = 256 + index * (ROW + 12)
        found.append(Widget("heading", part.title(), _box(0, top)))
        for column, field, kind in ((1, "mute", "toggle"), (2, "lock", "toggle"), (3, "reroll", "button")):
            found.append(Widget(kind, field, _box(column, top), f"{part}/{field}"))  # type: ignore[arg-type]
        for column, field in ((4, "level"), (6, "density")):
            found.append(Widget("fader", field, _box(column, top, 2), f"{part}/{field}"))
    for top, names in ((456, "reroll undo fill clear save"), (502, "play stop end tap panic")):
        found += [
            Widget("button", name, _box(index, top), CONTROLS[name].name) for index, name in enumerate(names.split())
        ]
    return found
