"""All that a command line or a Python call says about one arrangement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import reduce
from typing import Any

from hcdmg.engine.music.chart import typed_bars
from hcdmg.engine.runtime.request import TrackNames
from hcdmg.engine.song.changes import Change, split_at_section
from hcdmg.presets import CONTROLS, PARTS, ControlError, PartSettings, Settings
from hcdmg.presets.values import Number, means_auto

ACTIONS = ("intro", "form", "chords", "reroll")
BEATS = ("auto", "file", "find")
PICKUP, PLAYED_AT = Number("pickup", 0, 32), Number("played_at", 40, 240)


@dataclass(frozen=True)
class Options:
    changes: Sequence[Change] = ()
    track: TrackNames = None
    chord_track: str | int | None = None
    keep: Mapping[str, str | int] = field(default_factory=dict)  # a track for each part
    bars: int | None = None
    loop: bool = False
    tempo: float | None = None
    metre: str | None = None
    beats: str = "auto"
    pickup: float | None = None
    played_at: float | None = None

    def __post_init__(self) -> None:
        for name in ("tempo", "metre"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, *CONTROLS[name].read([value]))
        for name, kind in (("pickup", PICKUP), ("played_at", PLAYED_AT)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, kind.read(value))
        if self.beats not in BEATS:
            raise ControlError(f"beats is one of {', '.join(BEATS)}, not {self.beats!r}")
        if self.beats == "file" and self.played_at:
            raise ControlError("--played-at is for finding the beats, and --beats file keeps the file's; give one")
        for part in (*self.keep, *(value for name, value in self.changes if name == "reroll" and value)):
            if part not in PARTS:
                raise ControlError(f"a part is one of {', '.join(PARTS)}, not {part!r}")

    @classmethod
    def of(cls, settings: Settings | None, **keywords: Any) -> Options:
        """From this class's fields, those of `Settings`, the `ACTIONS`, and `sections` with such keywords for each."""
        own = {each.name: keywords.pop(each.name) for each in fields(cls)[1:] if each.name in keywords}
        return cls(
            _changes_of(settings or Settings(), keywords),
            **{name: value for name, value in own.items() if value is not None},
        )

    @property
    def _of_whole_song(self) -> list[Change]:
        return split_at_section(self.changes)[0]

    @property
    def settings(self) -> Settings:
        """What a new song starts with."""
        own = [change for change in self._of_whole_song if _is_stored(change)]
        return reduce(lambda settings, change: settings.set(*change), own, Settings())

    @property
    def further_changes(self) -> list[Change]:
        whole, in_sections = split_at_section(self.changes)
        return [*(change for change in whole if not _is_stored(change)), *in_sections]

    @property
    def bars_of_chords(self) -> int:
        """How long a backing track would be."""
        texts = [text for name, text in self._of_whole_song if name == "chords" and not means_auto(text)]
        return max(((first or 0) + len(bars) for first, bars in map(typed_bars, texts)), default=0)


def _is_stored(change: Change) -> bool:
    return change[0] not in ACTIONS and not change[0].endswith("/mute")


def _changes_of(settings: Settings, controls: Mapping[str, Any]) -> list[Change]:
    """From Python's keywords. `chords` is the part if it is given `PartSettings`."""
    actions = {
        name: controls[name] for name in ACTIONS if name in controls and not isinstance(controls[name], PartSettings)
    }
    stored = {name: value for name, value in controls.items() if name not in (*actions, "sections")}
    changes = list(replace(settings, **stored).differences(also=stored).items())
    for name, value in actions.items():
        if value is not None and value is not False:
            values = value if isinstance(value, list | tuple) else ["" if value is True else value]
            changes += [(name, each) for each in values]
    for section, own in controls.get("sections", {}).items():
        changes += [("section", str(section)), *_changes_of(Settings(), own)]
    return changes
