"""From a checkpoint to a model folder of ONNX graphs."""

import hcdmg.engine  # noqa: F401  It turns telemetry off, which must come before ONNX Runtime is imported.
