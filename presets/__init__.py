"""What a user can set: the table of controls, the settings that they change, and the styles."""

from hcdmg.presets.controls import CONTROLS, PARTS
from hcdmg.presets.library import BROAD_STYLES, BUILT_IN, Library, Preset
from hcdmg.presets.settings import PartSettings, Settings
from hcdmg.presets.values import ControlError

__all__ = [
    "BROAD_STYLES",
    "BUILT_IN",
    "CONTROLS",
    "PARTS",
    "ControlError",
    "Library",
    "PartSettings",
    "Preset",
    "Settings",
]
