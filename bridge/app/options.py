"""The options that hcdmg-bridge and hcdmg-arrange share, derived from the table of controls."""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from hcdmg.engine.runtime.options import BEATS, PICKUP, PLAYED_AT
from hcdmg.engine.song.changes import Change
from hcdmg.presets import BUILT_IN, CONTROLS, PARTS, ControlError, Library
from hcdmg.presets.controls import MOST_BARS
from hcdmg.presets.settings import STEPS
from hcdmg.presets.values import Number, Switch, Value

SETTINGS = [control for control in CONTROLS.values() if control.changes]


class InOrder(argparse.Action):
    """Adds to the list `changes`, since an option after --section means something else than before it."""

    def __call__(
        self, _: argparse.ArgumentParser, options: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        is_switch = self.nargs == 0
        options.changes = [*options.changes, (self.dest, not (flag or "").startswith("--no-") if is_switch else value)]


def reader(value: Value) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            return value.read(text)
        except ControlError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read


def by_part(value: Value) -> Callable[[str], tuple[str, Any]]:
    def read(text: str) -> tuple[str, Any]:
        part, _, rest = text.partition("=")
        if part.lower() not in PARTS or not rest:
            raise argparse.ArgumentTypeError(f"give PART={value.name.upper()}, where PART is {', '.join(PARTS)}")
        return part.lower(), reader(value)(rest)

    return read


def add_shared_options(parser: argparse.ArgumentParser, bars: str, tempo: str) -> None:
    parser.set_defaults(changes=[])
    add = parser.add_argument_group("music").add_argument
    change = partial(add, action=InOrder, default=argparse.SUPPRESS)
    for control in (*SETTINGS, *(CONTROLS[name] for name in ("chords", "form", "intro"))):
        flags, (value, *others) = ["--" + control.name.replace("/", "-")], control.values
        text = f"a preset: {', '.join(BUILT_IN)}, or your own" if control.name == "style" else control.help
        shape: dict[str, Any] = {"type": reader(value), "metavar": "0..1" if control.glides else value.name.upper()}
        if others:
            shape = {"nargs": len(control.values), "metavar": tuple(control.usage.split())}
        elif isinstance(value, Switch):
            flags, shape = [*flags, "--no-" + flags[0][2:]], {"nargs": 0}
        change(*flags, dest=control.name, help=text[0].lower() + text[1:].replace("With none", "With auto"), **shape)
    change(
        "--reroll", nargs="?", const="", type=str.lower, metavar="PART", help="other notes for this part, or for all"
    )
    change("--section", metavar="9-16|NAME", help="confine the options that follow to these bars, or to each chorus")
    change("--steps", type=reader(STEPS), metavar="N", help="denoising steps in each stage")
    add("--bars", type=reader(Number("bars", 1, MOST_BARS, whole=True)), metavar="N", help=bars)
    add("--tempo", type=reader(CONTROLS["tempo"].values[0]), metavar="BPM", help=tempo)
    add("--metre", type=reader(CONTROLS["metre"].values[0]), help="such as 3/4 or 6/8")
    add = parser.add_argument_group("where the bars are").add_argument
    add("--beats", choices=BEATS, default="auto", help="auto takes the file's unless the notes clearly have others")
    add("--pickup", type=reader(PICKUP), metavar="BEATS", help="the first note is so many beats before a downbeat")
    add("--played-at", type=reader(PLAYED_AT), metavar="BPM", help="find the beats, at about this tempo")
    add = parser.add_argument_group("model").add_argument
    add("--model", type=Path, metavar="DIR", help="a folder written by hcdmg-export")
    add(
        "--device", choices=("auto", "cpu", "cuda"), default="auto", help="auto takes CUDA where it loads and is faster"
    )


def chosen_changes(options: argparse.Namespace, library: Library) -> list[Change]:
    """With each preset by its name. Of several ways to name a style in one place, the strongest goes last."""
    changes: list[Change] = []
    for name, value in options.changes:
        if name == "style":
            value = library.name_of(value)
        elif name == "blend":
            one, other, amount = CONTROLS["blend"].read(value)
            value = library.name_of(one), library.name_of(other), amount
        elif name == "reroll" and value not in ("", *PARTS):
            raise ControlError(f"--reroll takes one of {', '.join(PARTS)}, not {value!r}")
        changes.append((name, value))
    groups = list(accumulate(name == "section" for name, _ in changes))
    strength = {"section": -1, "prompt": 1, "blend": 2}
    return [
        change
        for _, change in sorted(zip(groups, changes, strict=True), key=lambda own: (own[0], strength.get(own[1][0], 0)))
    ]
