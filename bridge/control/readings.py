"""The value that a surface shows for each setting."""

from typing import Any

from hcdmg.engine.music.keys import KEY_NAMES
from hcdmg.presets import CONTROLS, Library, Settings
from hcdmg.presets.library import FADERS


def shown_settings(settings: Settings, library: Library) -> dict[str, Any]:
    """By control. A fader that the style decides stands where the style has it."""
    faders = library.faders(settings)
    values = {name: settings.get(name) for name, control in CONTROLS.items() if control.changes}
    values |= {name: float(getattr(faders, name) or 0) for name in FADERS}
    return values | {
        "key": KEY_NAMES[settings.key] if isinstance(settings.key, int) else "auto",
        "energy": 0.5 if settings.energy is None else settings.energy,
    }
