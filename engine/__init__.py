"""The engine. `Arranger` gives a melody a band."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hcdmg.engine.runtime.arranger import Arranger

from hcdmg.engine.errors import UserError

__all__ = ["Arranger", "UserError"]

# Both libraries report on their use unless these are set before they are imported. Child processes inherit them.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> Any:
    # Imported on demand, so that the bridge's playing process never loads ONNX Runtime.
    if name != "Arranger":
        raise AttributeError(name)
    from hcdmg.engine.runtime.arranger import Arranger

    return Arranger
