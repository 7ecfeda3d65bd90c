"""The running daemon. `loop` is one tick, `gate` makes every write, and `service` keeps it ticking."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from controller.daemon.loop import Daemon

__all__ = ["Daemon"]


def __getattr__(name: str) -> Any:
    """The operator's commands use this package too, and should not wait for the field buses to load."""
    if name in __all__:
        from controller.daemon import loop

        return getattr(loop, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
