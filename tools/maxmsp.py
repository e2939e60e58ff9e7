"""The Max patch: the panel in presentation mode, and its wiring below."""

import json
import re
from typing import Any

from hcdmg.bridge.midi.ports import DEFAULT_CHANNELS
from hcdmg.presets import CONTROLS
from hcdmg.presets.controls import PREFIX
from tools.panel import HEIGHT, REPLY_PORT, RESUBSCRIBE_MS, SEND_PORT, WIDTH, Widget, widgets

OUT, IN = "hcdmg-out", "hcdmg-in"


class Patcher:
    def __init__(self) -> None:
        self.boxes: list[dict[str, Any]] = []
        self.lines: list[dict[str, Any]] = []
        self._chains = 0

    def box(self, kind: str, rectangle: tuple[int, ...], shown: bool = False, **attributes: Any) -> str:
        box = {"id": f"obj-{len(self.boxes) + 1}", "maxclass": kind, "patching_rect": rectangle, **attributes}
        self.boxes.append({"box": box | ({"presentation": 1, "presentation_rect": rectangle} if shown else {})})
        return str(box["id"])

    def connect(self, source: str, target: str, outlet: int = 0, inlet: int = 0, hidden: bool = False) -> None:
        self.lines.append(
            {"patchline": {"source": [source, outlet], "destination": [target, inlet], "hidden": int(hidden)}}
        )

    def chain(self, *texts: str) -> list[str]:
        """Objects one below another, each feeding the next. A text that starts with an address is a message."""
        row, column = divmod(self._chains, 8)
        self._chains += 1
        boxes = [
            self.box(
                "message" if text.startswith(PREFIX) else "newobj",
                (20 + 210 * column, HEIGHT + 80 + 170 * row + 30 * index, 200, 22),
                text=text,
            )
            for index, text in enumerate(texts)
        ]
        for source, target, text in zip(boxes, boxes[1:], texts[1:], strict=False):
            self.connect(source, target, inlet=int(text == "gate"))  # a gate's data goes in on the right
        return boxes


def _add(patcher: Patcher, widget: Widget) -> None:
    left, top, width, height = widget.box
    below = (left, top + 14, width, 22)
    if widget.kind in ("button", "toggle"):
        latching = int(widget.kind == "toggle")
        control = patcher.box("textbutton", widget.box, True, text=widget.label, texton=widget.label, mode=latching)
    elif widget.kind == "heading":
        patcher.box("comment", (left, top + 8, width, height - 8), True, text=widget.label, fontsize=16, fontface=1)
        return
    else:
        patcher.box("comment", (left, top - 6, width, 20), True, text=widget.label)
        shapes: dict[str, tuple[str, dict[str, Any]]] = {
            "fader": ("slider", {"floatoutput": 1, "size": 1.0, "orientation": 1}),
            "number": ("flonum", {"minimum": 20.0, "maximum": 300.0}),
            "entry": ("textedit", {"keymode": 1, "lines": 1}),
            "readout": ("message", {"text": "", "ignoreclick": 1}),
            "list": ("message", {"text": "", "ignoreclick": 1}),
        }
        control = patcher.box(shapes[widget.kind][0], below, True, **shapes[widget.kind][1])
    if widget.sends:
        wording = {
            "button": [f"{widget.address} {widget.argument}".strip()],
            "entry": ["route text", f"prepend {widget.address}"],
        }
        patcher.connect(
            control, patcher.chain(*wording.get(widget.kind, [f"prepend {widget.address}"]), f"s {OUT}")[0], hidden=True
        )
    if widget.follows:
        patcher.connect(patcher.chain(f"r {IN}", f"route {widget.address}", "prepend set")[-1], control, hidden=True)


def _switch(patcher: Patcher, index: int, label: str) -> str:
    return patcher.box("textbutton", (20 + 270 * index, HEIGHT - 8, 262, 26), True, text=label, texton=label, mode=1)


def _add_network(patcher: Patcher) -> None:
    patcher.chain(f"r {OUT}", f"udpsend 127.0.0.1 {SEND_PORT}")
    patcher.chain(f"udpreceive {REPLY_PORT}", f"s {IN}")
    patcher.chain("loadmess 1", f"metro {RESUBSCRIBE_MS}", CONTROLS["subscribe"].address, f"s {OUT}")
    patcher.chain(f"r {IN}", f"route {PREFIX}error", "print hcdmg")


def _add_transport(patcher: Patcher) -> None:
    _, gate, transport = patcher.chain("metro 16n @quantize 16n @active 1", "gate", "transport")
    ticks, _, pair, *_ = patcher.chain("f", "/ 480.", "pack 0. 120.", f"prepend {CONTROLS['sync'].address}", f"s {OUT}")
    (last,) = patcher.chain("t b")
    patcher.connect(_switch(patcher, 0, "follow Max's transport"), gate, hidden=True)
    # Outlets fire from right to left, so the position and the tempo are stored, and the leftmost outlet sends them.
    patcher.connect(transport, ticks, outlet=7, inlet=1)
    patcher.connect(transport, pair, outlet=4, inlet=1)
    patcher.connect(transport, last)
    patcher.connect(last, ticks)


def _add_midi(patcher: Patcher) -> None:
    notein, pair, gate, *_ = patcher.chain(
        "notein", "pack 0 0", "gate", f"prepend {CONTROLS['note'].address}", f"s {OUT}"
    )
    patcher.connect(notein, pair, outlet=1, inlet=1)
    patcher.connect(_switch(patcher, 1, "send Max's MIDI input as the melody"), gate, hidden=True)
    playing = _switch(patcher, 2, "play the band on Max's MIDI output")
    for part, channel in DEFAULT_CHANNELS.items():
        _, _, gate, _ = patcher.chain(f"r {IN}", f"route {PREFIX}{part}/note", "gate", f"noteout {channel}")
        patcher.connect(playing, gate, hidden=True)


def max_patch() -> str:
    patcher = Patcher()
    for add in (_add_network, _add_transport, _add_midi):
        add(patcher)
    for widget in widgets():
        _add(patcher, widget)
    window = {"fileversion": 1, "rect": [60, 80, WIDTH, HEIGHT + 40], "openinpresentation": 1}
    text = json.dumps({"patcher": window | {"boxes": patcher.boxes, "lines": patcher.lines}})
    return re.sub(r' ?(\{"(box|patchline)")', r"\n\1", text) + "\n"
