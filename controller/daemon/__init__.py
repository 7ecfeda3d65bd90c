"""The running daemon, from the outside in:

service   the process: signals, reloads, systemd, and the `metronome`
loop      one tick: `control`, then `alarms`, the journal and the live views
control   look at the field and each `unit`, take the operator's `orders`, and ask the controller
writer    `handover`, then each move in its `sequence`; never built in shadow
gate      the one place that writes
keeper    the timers, kept true across restarts in the `state` file
"""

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
