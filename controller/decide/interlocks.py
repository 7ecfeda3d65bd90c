"""Interlocks: while one is tripped, latched or unreadable, Airwarden does not control the equipment."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np

from controller.schema.points import Interlock, Threshold

InterlockState = Literal["tripped", "cleared", "unreadable"]  # cleared: only its latch still holds

SENTENCES: dict[InterlockState, str] = {
    "tripped": "has tripped, so Airwarden {} not control the equipment.",
    "cleared": "has tripped, and has since cleared. When it is safe, run `airwarden resume`.",
    "unreadable": "cannot be read, so Airwarden {} not control the equipment.",
}
GONE = "has tripped, and the site file no longer has that name. When it is safe, run `airwarden resume`."


class Interlocks:
    def __init__(self, declared: Mapping[str, Interlock | Threshold], shadow: bool = False) -> None:
        self._declared, self._does = declared, "would" if shadow else "does"
        self.tripped: set[str] = set()  # a latching one stays here until `resume`, even if it is renamed
        self.states: dict[str, InterlockState] = {}  # of those that stand
        self.inhibits: dict[str, str] = {}  # the daemon's own reasons to stay out, by alarm key

    def observe(self, readings: Mapping[str, Any]) -> dict[str, str]:
        """Why Airwarden may not control the equipment, by alarm key."""
        before, self.states = self.states, dict.fromkeys(sorted(self.tripped), "tripped")
        for name, interlock in self._declared.items():
            found = _is_true(name, interlock, readings)
            if found:
                self.tripped.add(name)
                self.states[name] = "tripped"
            elif name not in self.tripped:
                self.states |= {name: "unreadable"} if found is None else {}
            elif found is None:
                self.states[name] = before.get(name, "tripped")
            elif interlock.latch:
                self.states[name] = "cleared"
            else:
                self.tripped.remove(name)
                del self.states[name]
        said = {name: SENTENCES[s] if name in self._declared else GONE for name, s in self.states.items()}
        causes = {
            f"interlock:{n}": f"The interlock {n} {text.format(self._does)}" for n, text in said.items()
        }
        return causes | self.inhibits


def _is_true(name: str, interlock: Interlock | Threshold, readings: Mapping[str, Any]) -> bool | None:
    """An absent reading is clear. Of several values, each one counts."""
    source, above = (interlock.sensor, interlock.above) if isinstance(interlock, Threshold) else (name, None)
    given = readings.get(source, False if above is None else above)
    each = given if isinstance(given, list | tuple | np.ndarray) else [given]
    good = [value for value in each if isinstance(value, Real | np.bool_) and value == value]
    return any(bool(value) if above is None else float(value) > above for value in good) if good else None
