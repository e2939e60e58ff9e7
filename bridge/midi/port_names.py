"""Choosing MIDI ports by name. This needs no driver."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

DEFAULT_NAME = "HCDMG"
CLIENT = "hcdmg"


@dataclass(frozen=True)
class Wire:
    name: str
    virtual: bool = False  # a port of our own, and not one to connect to


def plain_names(ports: Sequence[str], windows: bool) -> list[str]:
    """Without what the driver appends: WinMM an index that differs by direction, ALSA the client's number."""
    if windows:
        return [re.sub(r" \d+$", "", name) for name in ports]
    return [re.sub(r" \d+:\d+$", "", name) for name in ports]


def matches(wanted: str, ports: Sequence[str], windows: bool) -> list[str]:
    """The plain names that hold `wanted`, or only that which is exactly it. Another bridge's ports never match."""
    names = sorted({name for name in plain_names(ports, windows) if not re.match(rf"{CLIENT}(-\d+)?:", name)})
    wanted = wanted.strip().lower()
    as_listed = [
        plain for port, plain in zip(ports, plain_names(ports, windows), strict=True) if port.lower() == wanted
    ]
    exact = [name for name in names if wanted in (name.lower(), name.lower().rpartition(":")[2])]
    return exact or as_listed or [name for name in names if wanted in name.lower()]


def choose_input(wanted: str | None, inputs: Sequence[str], windows: bool) -> Wire | None:
    """None means that there is nothing to connect to yet, and that Windows cannot make a port."""
    found = _candidates(wanted, inputs, windows, unless="out")
    if found:
        return Wire(min(found, key=lambda name: (_says(name, "out"), not _says(name, "in"))))
    return None if windows else Wire(f"{_stem(wanted)} In", virtual=True)


def choose_output(wanted: str | None, chosen_input: Wire | None, outputs: Sequence[str], windows: bool) -> Wire | None:
    """The second of two matching cables, else the one that also serves as input."""
    found = _candidates(wanted, outputs, windows, unless="in")
    if wanted and not found:
        found = [name for name in plain_names(outputs, windows) if Wire(name) == chosen_input]
    if found:
        return Wire(min(found, key=lambda name: (Wire(name) == chosen_input, not _says(name, "out"))))
    if windows:
        return None
    return Wire(f"{_stem(wanted if not chosen_input or chosen_input.virtual else None)} Out", virtual=True)


def choose_named(wanted: str, outputs: Sequence[str], windows: bool) -> Wire | None:
    found = matches(wanted, outputs, windows)
    return Wire(found[0]) if found else None if windows else Wire(wanted, virtual=True)


def _candidates(wanted: str | None, ports: Sequence[str], windows: bool, unless: str) -> list[str]:
    """Unasked, a cable whose name gives it the other direction is not taken: its partner is yet to be added."""
    if wanted:
        return matches(wanted, ports, windows)
    if not windows:
        return []
    cables = matches(DEFAULT_NAME, ports, windows) or matches("loopMIDI", ports, windows)
    return [name for name in cables if not _says(name, unless)]


def _says(name: str, word: str) -> bool:
    return bool(re.search(rf"\b{word}(put)?\b", name, re.IGNORECASE))


def _stem(wanted: str | None) -> str:
    return re.sub(r"\s+(in|out)$", "", (wanted or DEFAULT_NAME).strip(), flags=re.IGNORECASE)
