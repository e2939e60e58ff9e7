"""A form as people type it."""

import re

from hcdmg.presets import ControlError
from hcdmg.presets.controls import MOST_BARS
from hcdmg.presets.values import means_auto

_START = re.compile(r"(?:^|[\s,;])(\d{1,9})\s*[:=]")


def typed_form(text: str) -> tuple[tuple[int, str], ...]:
    """From "1:verse 9:chorus", each section's first bar from 0, and its name."""
    if means_auto(text):
        return ()
    before, *rest = _START.split(text)
    named = {int(bar) - 1: name.strip(" ,;\t\n") for bar, name in zip(rest[::2], rest[1::2], strict=True)}
    if before.strip() or not all(named.values()) or not all(0 <= bar < MOST_BARS for bar in named):
        raise ControlError(
            f"give each section's first bar, from 1, and its name, as in 1:verse 9:chorus, not {text[:40]!r}"
        )
    return tuple(sorted(named.items()))
