"""The faults that the simulated devices can show. Each part of the simulator acts out its own kinds."""

import difflib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from controller.errors import Refused
from controller.schema.points import Point
from controller.site import Site

Target = Literal["device", "device or point", "point", "actuator", "interlock", "nothing"]


class FaultKind(NamedTuple):
    target: Target
    value: str  # what the fault's value is, if it takes one
    effect: str


KINDS = {
    "down": FaultKind("device", "", "its port refuses, its serial line vanishes, or its broker stops"),
    "silent": FaultKind("device or point", "", "requests are ignored, and nothing is published"),
    "late": FaultKind("device or point", "seconds", "the reply is held back"),
    "exception": FaultKind(
        "device or point", "code", "it gives this Modbus exception or BACnet error; HTTP, 503"
    ),
    "unanswered": FaultKind("device or point", "", "a write is carried out but gets no reply"),
    "short": FaultKind("device or point", "", "a reply holds one register too few"),
    "chatter": FaultKind("device", "", "another master's request and reply come before ours"),
    "crossed": FaultKind("device", "", "replies go to the newest connection"),
    "zero-id": FaultKind("device", "", "every reply has transaction id 0"),
    "swapped-id": FaultKind("device", "", "every reply has the bytes of its transaction id swapped"),
    "echo": FaultKind("device", "", "the RS-485 adapter echoes each request"),
    "stray": FaultKind("device", "", "a stray byte comes before each reply, and another after it"),
    "hangs-up": FaultKind("device", "", "it closes the connection after each reply"),
    "one-connection": FaultKind("device", "", "a second connection is closed at once"),
    "warm-up": FaultKind("device", "seconds", "a new connection is ignored for so long"),
    "gap": FaultKind("device", "seconds", "a request so soon after a reply is ignored"),
    "only-function": FaultKind("device or point", "code", "other write functions get exception 1"),
    "abort": FaultKind("device or point", "", "BACnet requests are aborted"),
    "single-reads": FaultKind("device", "", "a BACnet multiple read is rejected"),
    "small-replies": FaultKind("device", "bytes", "a BACnet read with a longer reply is aborted"),
    "long-lost": FaultKind("device", "bytes", "a longer BACnet reply is lost on the way"),
    "unreliable": FaultKind("point", "", "its BACnet object reports a fault"),
    "out-of-service": FaultKind("point", "", "its BACnet object is out of service"),
    "overridden": FaultKind("actuator", "priority", "someone holds it where it is, at this BACnet priority"),
    "reads": FaultKind("point", "values", "it shows this value, or these values, whatever is true"),
    "raw": FaultKind("point", "words", "it shows these registers, or this MQTT payload"),
    "frozen": FaultKind("point", "", "it keeps the value that it has"),
    "scaled": FaultKind("point", "factor", "the device's scale is not the site file's"),
    "swapped": FaultKind("point", "point", "the two are wired to each other's address"),
    "ignored": FaultKind("device or point", "", "a write is acknowledged and dropped"),
    "clamped": FaultKind("device or point", "most", "a register takes no word above this"),
    "lag": FaultKind("device or point", "seconds", "a write takes effect so much later"),
    "reverts": FaultKind("actuator", "seconds", "it falls to level 0 so long after the last write"),
    "stuck": FaultKind("actuator", "level", "it does not run above this level"),
    "hand": FaultKind("actuator", "", "it is switched to Hand: not `available`, and deaf to its registers"),
    "unplugged": FaultKind("device", "", "its gateway answers with old values, and is not `healthy`"),
    "trip": FaultKind("interlock", "", "the interlock trips; `trip fire` is a fire"),
    "deaf-plc": FaultKind("nothing", "", "the PLC ignores the heartbeat"),
}


@dataclass(eq=False)
class InjectedFault(AbstractContextManager["InjectedFault"]):
    """It lasts until `clear`, the end of a `with` block, or until it has struck `times` times."""

    kind: str
    target: str
    value: Any
    times: int | None
    _clear: Callable[["InjectedFault"], None] = field(repr=False)

    def clear(self) -> None:
        self._clear(self)

    def struck(self) -> None:
        if self.times is not None:
            self.times -= 1
            if self.times == 0:
                self.clear()

    def __exit__(self, *_: object) -> None:
        self.clear()


class Faults(list[InjectedFault]):
    """The faults that are in force."""

    def on(self, kind: str, targets: Collection[str]) -> InjectedFault | None:
        return next((fault for fault in self[::-1] if fault.kind == kind and fault.target in targets), None)

    def strike(self, kind: str, targets: Collection[str]) -> InjectedFault | None:
        """As `on`, but this counts towards the fault's `times`."""
        if fault := self.on(kind, targets):
            fault.struck()
        return fault

    def sampled(self, points: Collection[str]) -> None:
        """These points have been read or published once more."""
        for fault in self[:]:
            if KINDS[fault.kind].target == "point" and fault.target in points:
                fault.struck()


def checked(
    site: Site, points: Mapping[str, Sequence[Point]], kind: str, target: str, value: Any
) -> tuple[str, Any]:
    """The target and the value, or `Refused`. Where a point is wanted, an actuator stands for its `write`."""
    _one_of(KINDS, kind, "there is no such kind of fault")
    wanted = KINDS[kind]
    names: Collection[str] = {
        "device": site.devices,
        "device or point": [*site.devices, *site.actuators, *points],
        "point": [*site.actuators, *points],
        "actuator": site.actuators,
        "interlock": site.interlocks,
        "nothing": [""],
    }[wanted.target]
    _one_of(names, target, f"`{kind}` needs a target from this site: {wanted.target}")
    if wanted.target == "point" and target not in points:
        target = f"{target}.write"
    if kind == "raw" and not points[target][0].polled and value is not None:
        return target, value
    if wanted.value == "point":
        _one_of(names, str(value), f"`{kind}` needs a second point")
        value = value if value in points else f"{value}.write"
        if len({tuple((p.polled, p.count) for p in points[name]) for name in (target, value)}) > 1:
            raise Refused(f"{target} and {value} are too unlike to be swapped")
    elif wanted.value and not _suits(wanted.value, value):
        raise Refused(f"`{kind} {target}` must be followed by its {wanted.value}")
    return target, value


def _suits(wanted: str, value: Any) -> bool:
    each = value if isinstance(value, list | tuple) else [value]
    if wanted == "values":
        return all(number is None or isinstance(number, int | float) for number in each)
    if wanted == "words":
        return all(isinstance(word, int) and 0 <= word <= 0xFFFF for word in each)
    if wanted == "level" and value is None:
        return True
    if wanted == "priority":
        return isinstance(value, int) and 1 <= value <= 15
    if wanted in ("code", "most", "level"):
        return isinstance(value, int) and 0 <= value <= (0xFF if wanted == "code" else 0xFFFF)
    return isinstance(value, int | float) and 0 < value < 1e9


def _one_of(names: Collection[str], name: str, complaint: str) -> None:
    if name not in names:
        nearest = difflib.get_close_matches(name, names, 3, 0)
        raise Refused(f"{name!r}: {complaint}" + f"; try {', '.join(nearest)}" * any(nearest))
