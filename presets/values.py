"""The kinds of value that a control takes. Each reads what a sender meant, or says what is allowed."""

import math
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

LONGEST_TEXT, LONGEST_CHART, LONGEST_PATH = 400, 8000, 4096


class ControlError(ValueError):
    """A value that its control does not take."""


def means_auto(text: str) -> bool:
    return text.strip().lower() in ("", "auto")


@dataclass(frozen=True)
class Value:
    name: str

    @property
    def allowed(self) -> str:
        raise NotImplementedError

    def _read(self, value: Any) -> Any:
        raise NotImplementedError

    def read(self, value: Any) -> Any:
        try:
            return self._read(value)
        except ValueError, TypeError, OverflowError:
            raise ControlError(f"{self.name} must be {self.allowed}, not {repr(value)[:40]}") from None


@dataclass(frozen=True)
class Number(Value):
    low: float = 0
    high: float = 1
    whole: bool = False
    auto: bool = False  # "auto" reads as None: the style decides

    @property
    def allowed(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        return f"{kind} from {self.low:.10g} to {self.high:.10g}" + ", or auto" * self.auto

    def _read(self, value: Any) -> float | None:
        if self.auto and str(value).strip().lower() in ("auto", "none"):
            return None
        number = round(float(value), 6)  # OSC carries single precision
        if isinstance(value, bytes) or not self.low <= number <= self.high or (self.whole and number % 1):
            raise ValueError
        return int(number) if self.whole else number


@dataclass(frozen=True)
class Switch(Value):
    allowed = "1 or 0"

    def _read(self, value: Any) -> bool:
        words = {"on": 1, "true": 1, "off": 0, "false": 0}
        number = float(words.get(str(value).strip().lower(), value))
        if not math.isfinite(number):
            raise ValueError
        return number >= 0.5


@dataclass(frozen=True)
class Text(Value):
    longest: int = LONGEST_TEXT

    @property
    def allowed(self) -> str:
        return f"text of at most {self.longest:,} characters"

    def _read(self, value: Any) -> str:
        if not isinstance(value, str | int | float) or len(str(value)) > self.longest:
            raise ValueError
        return f"{value:g}" if isinstance(value, float) else str(value).strip()


@dataclass(frozen=True)
class File(Text):
    """Reads to an absolute path, so that a song finds its file from any folder."""

    allowed = "a file's path"

    def _read(self, value: Any) -> str:
        if not isinstance(value, str | PathLike) or "\0" in (text := str(value).strip()) or len(text) > LONGEST_PATH:
            raise ValueError
        return text and str(Path(text).absolute()).rstrip()


@dataclass(frozen=True)
class Key(Value):
    """Reads to `12 × minor + tonic`, which may also be given as such."""

    allowed = "a key such as C, F#m or Bb minor, or auto"

    def _read(self, value: Any) -> int | None:
        if value is None or isinstance(value, int | float) or value.strip().lower() == "auto":
            key = Number(self.name, 0, 23, whole=True, auto=True).read(value)
            return None if key is None else int(key)
        match = re.fullmatch(r"([a-g])([#♯b♭]?) ?(m|min|minor)?(maj|major)?", str(value).strip().lower())
        if not match:
            raise ValueError
        accidental = {"": 0, "#": 1, "♯": 1}.get(match[2], -1)
        return ("c d ef g a b".index(match[1]) + accidental) % 12 + 12 * bool(match[3])

    def read(self, value: Any) -> Any:
        return super().read(str(value) if isinstance(value, bytes | list | tuple) else value)


@dataclass(frozen=True)
class TimeSignature(Value):
    allowed = "a metre such as 4/4, 3/4 or 6/8"

    def _read(self, value: Any) -> str:
        match = re.fullmatch(r"([1-9]|1[0-6])(?: ?/ ?| )(2|4|8)", str(value).strip())
        if not match:
            raise ValueError
        return f"{match[1]}/{match[2]}"
