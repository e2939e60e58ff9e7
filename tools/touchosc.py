"""The TouchOSC layout."""

import uuid
import zlib
from typing import Any

import py2tosc
from py2tosc import ui

from hcdmg.presets import CONTROLS
from tools.panel import HEIGHT, RESUBSCRIBE_MS, WIDTH, Widget, widgets

COLOURS = {"button": "#3f7fc4", "toggle": "#e0533d", "fader": "#4fa884", "number": "#4fa884"}
SCRIPT = f"""local last = 0

-- Asking again and again finds the bridge after either side restarts.
function update()
  if getMillis() - last > {RESUBSCRIBE_MS} then
    last = getMillis()
    sendOSC('{CONTROLS["subscribe"].address}')
  end
end
"""


def _label(text: str, box: tuple[int, int, int, int], **properties: Any) -> Any:
    label = py2tosc.label(
        name=text, frame=box, interactive=False, **{"background": False, "outline": False} | properties
    )
    next(value for value in label.values if value.key == "text").default = text
    return label


def _controls(widget: Widget) -> list[Any]:
    common: dict[str, Any] = {"name": widget.name, "frame": widget.box, "color": COLOURS.get(widget.kind)}
    match widget.kind:
        case "button":
            arguments = [ui.const(widget.argument)] if widget.argument else []
            control = py2tosc.button(
                messages=[ui.osc(widget.address, args=arguments, on="RISE", receive=False)], **common
            )
        case "toggle":
            control = py2tosc.button(
                messages=[ui.osc(widget.address)], button_type=py2tosc.ButtonType.TOGGLE_PRESS, **common
            )
        case "fader" | "number":
            value = ui.value(scale=(40, 220) if widget.kind == "number" else (0, 1))
            control = py2tosc.fader(
                messages=[ui.osc(widget.address, args=[value])], orientation=py2tosc.Orientation.EAST, **common
            )
        case "readout":
            message = ui.osc(widget.address, args=[ui.value("text", conversion="STRING")], var="text", send=False)
            return [
                _label(
                    widget.label,
                    widget.box,
                    messages=[message],
                    outline=True,
                    text_size=11 if widget.name in ("status", "sections") else 18,
                )
            ]
        case "entry" | "list":  # TouchOSC has no control for typing, and so none to ask for a list with
            return []
        case _:
            return [_label(widget.label, widget.box, text_size=18)]
    return [control, _label(widget.label, widget.box)]


def touchosc_layout() -> bytes:
    children = [control for widget in widgets() for control in _controls(widget)]
    root = py2tosc.group(name="hcdmg", frame=(0, 0, WIDTH, HEIGHT), children=children, script=SCRIPT)
    document = py2tosc.Document(root=root)
    for number, control in enumerate([root, *children]):
        control.id = str(uuid.UUID(int=number + 1))  # the same file each time
    if issues := py2tosc.validate(document):
        raise ValueError(issues)
    return zlib.compress(py2tosc.dumps(document).encode())
