"""The options that hcdmg-bridge and hcdmg-arrange share, derived from the table of controls."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import Bars
from hcdmg.presets import BUILT_IN, CONTROLS, ControlError, Library
from hcdmg.presets.controls import MOST_BARS
from hcdmg.presets.settings import STEPS
from hcdmg.presets.values import Number, Switch, Value

# A lock keeps notes from one change to the next, so it means nothing before there are any.
SETTINGS = [control for control in CONTROLS.values() if control.changes and control.field != "lock"]


def reader(value: Value) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            return value.read(text)
        except ControlError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read


def add_shared_options(parser: argparse.ArgumentParser, bars: str, tempo: str) -> None:
    add = parser.add_argument_group("music").add_argument
    for control in SETTINGS:
        flag, (value, *others) = "--" + control.name.replace("/", "-"), control.values
        text = f"a preset: {', '.join(BUILT_IN)}, or your own" if control.name == "style" else control.help
        shape: dict[str, Any] = {"type": reader(value), "metavar": "0..1" if control.glides else value.name.upper()}
        if others:
            shape = {"nargs": len(control.values), "metavar": tuple(control.usage.split())}
        elif isinstance(value, Switch):
            shape = {"action": argparse.BooleanOptionalAction}
        add(flag, dest=control.name, default=argparse.SUPPRESS, help=text[0].lower() + text[1:], **shape)
    add("--steps", type=reader(STEPS), default=argparse.SUPPRESS, metavar="N", help="denoising steps in each stage")
    add("--bars", type=reader(Number("bars", 1, MOST_BARS, whole=True)), metavar="N", help=bars)
    add("--tempo", type=reader(CONTROLS["tempo"].values[0]), metavar="BPM", help=tempo)
    add("--metre", type=reader(CONTROLS["metre"].values[0]), help="such as 3/4 or 6/8")
    add = parser.add_argument_group("model").add_argument
    add("--model", type=Path, metavar="DIR", help="a folder written by hcdmg-export")
    add(
        "--device", choices=("auto", "cpu", "cuda"), default="auto", help="auto takes CUDA where it loads and is faster"
    )


def chosen_settings(options: argparse.Namespace, library: Library) -> dict[str, Any]:
    """The settings that were given, by control name, in the order in which they must be applied."""
    given = {name: getattr(options, name) for name in ("steps", *(each.name for each in SETTINGS)) if name in options}
    if "style" in given:
        given["style"] = library.name_of(given["style"])
    if "blend" in given:
        one, other, amount = CONTROLS["blend"].read(given["blend"])
        given["blend"] = (library.name_of(one), library.name_of(other), amount)
    return given


def apply_options(song: Song, given: dict[str, Any], bars: Bars | None) -> None:
    """A mute lasts for this run, or a song that was once recorded without its drums would never get them back."""
    mutes = [name for name, value in given.items() if name.endswith("/mute") and value and not bars]
    song.change({name: value for name, value in given.items() if name not in mutes}, bars)
    song.mute_for_now(mutes)
