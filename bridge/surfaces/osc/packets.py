"""From a UDP packet to controls and their values, taking each sender's quirks for what it meant."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from pythonosc.osc_message import OscMessage, ParseError

from hcdmg.presets import CONTROLS, ControlError
from hcdmg.presets.controls import PREFIX, Control
from hcdmg.presets.values import Switch

BUNDLE = b"#bundle\0"
DEEPEST_BUNDLE, MOST_IN_BUNDLE = 4, 256
LONGEST_ADDRESS = 512
SIZES = {"i": 4, "f": 4, "s": 4, "d": 8, "h": 8, "T": 0, "F": 0}
_HEAD = re.compile(rb"(/[^\0]*)\0{1,4}(?:,([^\0]*)\0)?")


def split_packet(packet: bytes, depth: int = 0) -> Iterator[bytes]:
    """The messages, at once whatever their time tags. python-osc's bundle parser hangs on a negative size."""
    if not packet.startswith(BUNDLE):
        yield packet
        return
    position = len(BUNDLE) + 8
    for _ in range(MOST_IN_BUNDLE):
        if position >= len(packet):
            return
        size = int.from_bytes(packet[position : position + 4])
        position += 4 + size
        if position > len(packet) or depth >= DEEPEST_BUNDLE:
            raise ControlError("a bundle is malformed, or nested too deeply")
        yield from split_packet(packet[position - size : position], depth + 1)
    if position < len(packet):
        raise ControlError(f"a bundle has more than {MOST_IN_BUNDLE} elements")


def read_message(message: bytes) -> tuple[Control, tuple[Any, ...]] | None:
    """None for what means nothing: a button's release, or a touch."""
    address, arguments = _parse(message)
    path, *typed = address.split()  # people type arguments into the address
    path, arguments = path.lower().rstrip("/"), [*typed, *arguments]
    if path.endswith("/z"):
        return None
    control = CONTROLS.get(path.removeprefix(PREFIX))
    if not control:
        close = difflib.get_close_matches(path[:40], [control.address for control in CONTROLS.values()], 1, 0.8)
        hint = "wildcards are not accepted" if set(path) & set("*?[{") else f"did you mean {close[0]}?" if close else ""
        raise ControlError(f"unknown address {path[:60]!r}" + f"; {hint}" * bool(hint))
    if len(arguments) == 1 and isinstance(arguments[0], str) and len(control.values) > 1:
        arguments = arguments[0].split()  # a text field sends all that was typed as one
    is_button = not control.values or (control.name == "subscribe" and arguments in ([0], [1]))
    if is_button and len(arguments) == 1:
        return (control, ()) if arguments == ["bang"] or Switch("a button").read(arguments[0]) else None
    try:
        return control, control.read(arguments)
    except ControlError as error:
        raise ControlError(f"{control.address}: {error}") from None


def _parse(message: bytes) -> tuple[str, list[Any]]:
    head = _HEAD.match(message)
    if not head or len(head[1]) > LONGEST_ADDRESS:
        raise ControlError("not an OSC message")
    tags = (head[2] or b"").decode("latin-1")
    if not set(tags) <= SIZES.keys():
        raise ControlError("only numbers, text, true and false are accepted")
    try:
        parsed = OscMessage(message)
    except (ParseError, ValueError) as error:
        raise ControlError("a message is malformed, or its text is not UTF-8") from error
    # python-osc pads a number that is cut short.
    texts = sum(len(value.encode()) // 4 * 4 for value in parsed.params if isinstance(value, str))
    if tags and len(message) < -(-head.end() // 4) * 4 + sum(SIZES[tag] for tag in tags) + texts:
        raise ControlError("a message is cut short")
    return parsed.address, parsed.params
