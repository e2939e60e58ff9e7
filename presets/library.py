"""Presets: one TOML file a style, built in or in the user's config folder."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from hcdmg.presets.controls import CONTROLS, PARTS
from hcdmg.presets.settings import Settings
from hcdmg.presets.values import ControlError, Number, Text

BROAD_STYLES = ("free", "classical", "jazz", "rock", "electronic", "pop", "ambient", "cinematic")
# The genres that are known by their rhythm, in the order in which model folders store them. Each has a preset.
GROOVES = (
    *("reggae", "ska", "bossa", "disco", "house", "synthpop", "country", "trap", "hiphop"),
    *("reggaeton", "metal", "funk", "motown", "gospel", "blues", "swing", "doowop", "waltz"),
)
BUILT_IN = BROAD_STYLES + GROOVES
FADERS = ("density", "swing", "adventure", "humanize")
KEYS = ("base", "prompt", *FADERS, "groove", "instruments", "traits")
LARGEST_FILE = 64 * 1024


@dataclass(frozen=True, eq=False)
class Preset:
    prompt: str
    density: float = 0.5
    swing: float | None = None  # None follows the style and the melody
    adventure: float = 0.4
    humanize: float = 0.3
    groove: str = ""  # one of GROOVES, whose rhythm the band must have
    instruments: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # General MIDI programs from 0, by part
    traits: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # the range that each is drawn within

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Preset:
        """JSON has lists for the tuples."""
        tables: dict[str, Any] = {
            table: {name: tuple(values) for name, values in stored[table].items()}
            for table in ("instruments", "traits")
        }
        return cls(**stored | tables)


def user_folder() -> Path:
    import platformdirs

    return platformdirs.user_config_path("hcdmg", appauthor=False) / "presets"


class Library:
    """The built-in presets, then the user's by name. A faulty file is reported when it is asked for."""

    def __init__(self, traits: Collection[str], folder: Path | None = None) -> None:
        self.built_in: dict[str, Preset] = {}
        for name in BUILT_IN:
            self.built_in[name] = read_preset(Path(__file__).parent / "styles" / f"{name}.toml", traits, self.built_in)
        self._presets: dict[str, Preset | str] = dict(self.built_in)
        for path in sorted((folder or user_folder()).glob("[!.]*.[tT][oO][mM][lL]")):
            try:
                self._presets[path.stem.lower()] = read_preset(path, traits, self.built_in)
            except ControlError as error:
                self._presets[path.stem.lower()] = str(error)
        self.names = list(self._presets)
        self.faults = [fault for fault in self._presets.values() if isinstance(fault, str)]
        self.stand_ins: dict[str, Preset] = {}

    def stand_in(self, name: str, stored: Preset | None) -> None:
        """A song's own copy of a preset, or else `free`, takes the place of one that is gone or faulty."""
        if isinstance(self._presets.get(name), Preset):
            return
        self._presets[name] = self.stand_ins[name] = stored or self.built_in["free"]
        self.names = list(self._presets)
        instead = "the song's copy of it" if stored else "free"
        self.faults.append(f"The preset {name!r} is gone, so {instead} stands in")

    def name_of(self, style: str) -> str:
        """`style` is a name in any letter case, or an index."""
        name = style.lower()
        if name not in self._presets and name.isdecimal() and int(name) < len(self.names):
            name = self.names[int(name)]
        _only("style", [name], self.names)
        if isinstance(fault := self._presets[name], str):
            raise ControlError(fault)
        return name

    def __getitem__(self, style: str) -> Preset:
        return cast(Preset, self._presets[self.name_of(style)])

    def mix(self, settings: Settings) -> list[tuple[Preset, float]]:
        """The presets that `settings` name, with their weights, the strongest first."""
        if settings.prompt:
            return [(_typed(settings.prompt), 1.0)]
        if not settings.blend:
            return [(self[settings.style], 1.0)]
        one, other, amount = settings.blend
        return sorted([(self[one], 1 - amount), (self[other], amount)], key=lambda pair: -pair[1])

    def needs_encoder(self, settings: Settings) -> bool:
        """The built-in prompts ship with their embeddings."""
        shipped = {preset.prompt for preset in self.built_in.values()}
        return any(preset.prompt not in shipped for preset, _ in self.mix(settings))

    def faders(self, settings: Settings) -> Preset:
        """The strongest preset, with the user's faders in place of its own."""
        moved = {name: value for name in FADERS if (value := getattr(settings, name)) is not None}
        return replace(self.mix(settings)[0][0], **moved)


@lru_cache(32)
def _typed(prompt: str) -> Preset:
    return Preset(prompt)


def read_preset(path: Path, traits: Collection[str], bases: Mapping[str, Preset]) -> Preset:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ControlError(f"larger than the limit of {LARGEST_FILE // 1024} kB")
        return _preset(tomllib.loads(path.read_text("utf-8-sig")), traits, bases)
    except UnicodeDecodeError as error:
        raise ControlError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (ValueError, OSError, RecursionError) as error:
        raise ControlError(f"{path}: {error}") from error


def _preset(table: dict[str, Any], traits: Collection[str], bases: Mapping[str, Preset]) -> Preset:
    _only("key", table, KEYS)
    if "base" in table:
        _only("base", [name := Text("base").read(table["base"]).lower()], bases)
        preset = bases[name]
    elif not (preset := Preset(Text("prompt").read(table.get("prompt", "")))).prompt:
        raise ControlError(f"needs a prompt, or a base out of {', '.join(bases)}")
    values = {key: CONTROLS[key].read([table[key]])[0] for key in ("prompt", *FADERS) if key in table}
    if "groove" in table:
        _only("groove", [groove := Text("groove").read(table["groove"]).lower()], GROOVES)
        values["groove"] = groove
    instruments = {
        part: tuple(Number(f"instruments.{part}", 1, 128, whole=True).read(number) - 1 for number in _listed(programs))
        for part, programs in _section(table, "instruments", PARTS[1:]).items()
    }
    ranges = {name: _range(f"traits.{name}", value) for name, value in _section(table, "traits", traits).items()}
    return replace(
        preset,
        **{key: value for key, value in values.items() if value not in (None, "") or key == "swing"},
        instruments={part: programs for part, programs in {**preset.instruments, **instruments}.items() if programs},
        traits={**preset.traits, **ranges},
    )


def _only(kind: str, names: Collection[str], allowed: Collection[str]) -> None:
    for name in names:
        if name not in allowed:
            raise ControlError(f"unknown {kind} {name!r}; allowed: {', '.join(allowed)}")


def _section(table: dict[str, Any], name: str, allowed: Collection[str]) -> dict[str, Any]:
    """A table's entries, with TOML's dotted keys joined up again."""
    section = table.get(name, {})
    if not isinstance(section, dict):
        raise ControlError(f"{name} must be a table with keys out of {', '.join(allowed)}")
    flat: dict[str, Any] = {}
    for key, value in section.items():
        flat |= {f"{key}.{inner}": each for inner, each in value.items()} if isinstance(value, dict) else {key: value}
    _only(f"key in [{name}]", flat, allowed)
    return flat


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _range(name: str, value: Any) -> tuple[float, float]:
    limits = [Number(name, -127, 127).read(limit) for limit in _listed(value)]
    if not 1 <= len(limits) <= 2 or limits[0] > limits[-1]:
        raise ControlError(f"{name} must be a number or [lowest, highest]")
    return limits[0], limits[-1]
