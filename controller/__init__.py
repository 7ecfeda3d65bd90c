"""The daemon: site file, pure core, field buses, journal, operator views and command line."""

import os
from typing import TYPE_CHECKING, Any

# Linux builds of onnxruntime report home unless this is set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from controller.decide.controller import Controller
    from controller.decide.decision import Decision

__all__ = ["Controller", "Decision"]


def __getattr__(name: str) -> Any:
    """Load NumPy and the rest on first use, so that `--help` answers at once."""
    if name in __all__:
        from controller.decide import controller

        return getattr(controller, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
