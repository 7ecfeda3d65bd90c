"""Numbers as people read them."""

import math

UNKNOWN = "–"


def number(value: float | None, decimals: int = 1) -> str:
    if value is None or math.isnan(value):
        return UNKNOWN
    return f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float) -> str:
    """A share that is nearly none, or nearly all, never reads as none or all."""
    if math.isnan(share):
        return UNKNOWN
    near = min(share, 1 - share)
    if near < 1e-9:
        return f"{100 * share:.0f} %"
    return f"{min(max(100 * share, 0.01), 99.99):.{2 if near < 0.01 else 1}f} %"


def span(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    seconds = max(seconds, 0.0)
    units = (("days", 86400, 2), ("h", 3600, 2), ("min", 60, 1.5), ("s", 1, 0))
    name, length = next((name, length) for name, length, least in units if seconds >= least * length)
    return f"{seconds / length:.0f} {name}"
