"""The musical settings of a song or of one section."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from typing import Any

from hcdmg.presets.controls import CONTROLS, PARTS
from hcdmg.presets.values import Number

STYLE_CONTROLS = ("style", "prompt", "blend")  # three ways to name one thing
STEPS = Number("steps", 1, 256, whole=True, auto=True)
REROLLS = Number("rerolls", 0, 2**31, whole=True)


def _check(settings: Any, prefix: str, others: dict[str, Number]) -> None:
    for name in (each.name for each in fields(settings)):
        value = getattr(settings, name)
        if name in PARTS and not prefix:  # not the control `chords`
            continue
        if name in others:
            value = others[name].read(value)
        elif prefix + name in CONTROLS and value is not None:
            control = CONTROLS[prefix + name]
            value = control.read(value) if len(control.values) > 1 else control.read([value])[0]
        object.__setattr__(settings, name, value)


@dataclass(frozen=True)
class PartSettings:
    mute: bool = False
    level: float = 1.0
    density: float = 0.5
    lock: bool = False
    rerolls: int = 0

    def __post_init__(self) -> None:
        _check(self, f"{PARTS[0]}/", {"rerolls": REROLLS})


@dataclass(frozen=True)
class Settings:
    """None leaves a value to the style. `prompt` overrides `blend`, which overrides `style`."""

    style: str = "free"
    prompt: str = ""
    blend: tuple[str, str, float] | None = None
    density: float | None = None
    swing: float | None = None
    adventure: float | None = None
    humanize: float | None = None
    seed: int = 0
    key: int | str | None = None  # a name is stored as `12 × minor + tonic`
    steps: int | None = None
    drums: PartSettings = field(default_factory=PartSettings)
    bass: PartSettings = field(default_factory=PartSettings)
    chords: PartSettings = field(default_factory=PartSettings)
    pad: PartSettings = field(default_factory=PartSettings)
    like: str = ""  # the path of a MIDI file
    energy: float | None = None

    def __post_init__(self) -> None:
        _check(self, "", {"steps": STEPS})

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Settings:
        parts: dict[str, Any] = {part: PartSettings(**stored[part]) for part in PARTS}
        return cls(**stored | parts)

    @property
    def parts(self) -> tuple[PartSettings, ...]:
        return self.drums, self.bass, self.chords, self.pad

    @property
    def levels(self) -> tuple[float, ...]:
        return tuple(0.0 if part.mute else part.level for part in self.parts)

    def with_parts(self, **values: Any) -> Settings:
        """A copy in which every part has these values."""
        parts: dict[str, Any] = {part: replace(getattr(self, part), **values) for part in PARTS}
        return replace(self, **parts)

    def differences(self, also: Collection[str] = ()) -> dict[str, Any]:
        """By control, the values that are not the defaults, and those of the fields `also`."""
        names = [each.name for each in fields(self) if each.name not in PARTS]
        names += [f"{part}/{each.name}" for part in PARTS for each in fields(PartSettings)]
        names.sort(key=lambda name: name == "prompt")  # it overrides the other ways to name a style
        defaults = Settings()
        return {name: self.get(name) for name in names if name in also or self.get(name) != defaults.get(name)}

    def get(self, control: str) -> Any:
        part, _, name = control.rpartition("/")
        return getattr(getattr(self, part) if part else self, name)

    def set(self, control: str, value: Any) -> Settings:
        """A copy with one control changed, such as `swing` or `bass/mute`. The latest way to name a style wins."""
        part, _, name = control.rpartition("/")
        if part:
            return replace(self, **{part: replace(getattr(self, part), **{name: value})})
        overridden: dict[str, Any] = {"prompt": "", "blend": None} if name in STYLE_CONTROLS else {}
        return replace(self, **overridden | {name: value})
