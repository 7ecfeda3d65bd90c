"""BACnet/IP, as the site file knows it."""

import re
import struct
from collections.abc import Iterator, Mapping
from ipaddress import IPv4Address
from typing import Annotated

from pydantic import AfterValidator, Field

from controller.schema.protocols.protocol import AnyPoint, Numbered, Protocol
from controller.schema.values import Faults, nearest

TYPES = {
    f"{kind}-{use}": short + use[0]
    for kind, short in (("analog", "a"), ("binary", "b"), ("multi-state", "ms"))
    for use in ("input", "output", "value")
}
LAST_INSTANCE = 2**22 - 2
RESERVED_PRIORITIES = {1: "manual life safety", 2: "automatic life safety", 6: "minimum on and off times"}
OPERATOR_PRIORITY, LOWEST_PRIORITY = 8, 16


def _object(text: str) -> str:
    """Tools spell it "analog-input,1", "analogInput:1" or "AI 1"."""
    found = re.fullmatch(r"([a-z][a-z _-]*?)[ ,:_-]*([0-9]{1,7})", text.strip().lower())
    if not found or int(found[2]) > LAST_INSTANCE:
        raise ValueError(f'write a type and an instance up to {LAST_INSTANCE}, like "analog-input,1"')
    letters = re.sub("[ _-]", "", found[1])
    for kind, short in TYPES.items():
        if letters in (kind.replace("-", ""), short):
            return f"{kind},{int(found[2])}"
    raise ValueError(f"{found[1]!r} is not a type of object that can be used; {nearest(found[1], TYPES)}")


class BacnetPoint(AnyPoint):
    object: Annotated[str, Field(max_length=100), AfterValidator(_object)] | None = None
    """A BACnet object's type and instance, like "analog-input,1". It may be analog, binary or multi-state."""


class BacnetDevice(Numbered):
    priority: int | None = Field(None, ge=1, le=LOWEST_PRIORITY)
    """The BACnet priority of Airwarden's commands, which nothing else may use. 1, 2 and 6 are refused."""
    network: int | None = Field(None, ge=1, le=65534)
    """For a BACnet device behind the router at `url`: its network number."""
    mac: Annotated[int, Field(ge=0, le=254)] | str | None = None
    """Its address on that network: a number on MS/TP, or text like "10.0.0.7:47808" or "0x0000000004d2"."""
    local_port: int | None = Field(None, ge=1, le=65535)
    """The UDP port to send from, for a BACnet device that answers to one port only. Unless given, any."""

    @property
    def mac_bytes(self) -> bytes:
        if not isinstance(self.mac, str):
            return bytes([self.mac or 0])
        if found := re.fullmatch(r"0x((?:[0-9a-f]{2}){1,7})", self.mac.lower()):
            return bytes.fromhex(found[1])
        host, _, port = self.mac.partition(":")
        return IPv4Address(host).packed + int(port or 47808).to_bytes(2)


class Bacnet(Protocol[BacnetPoint, BacnetDevice]):
    title, device_is, relinquishes = "BACnet", "a BACnet device", True
    ports, forms = {"bacnet": 47808}, "bacnet://HOST:47808"
    keys, located_by = (BacnetPoint, BacnetDevice), ("object",)

    def check_point(self, point: BacnetPoint) -> Faults:
        if "count" in point.model_fields_set:
            yield "count", "it is for registers and JSON; give a list of objects instead"
        if point.is_output and "input" in str(point.object):
            yield "object", "an input cannot be written; name an output or a value"
        if "state" in str(point.object) and getattr(point, "when", None) == ():
            yield "when", "states count from 1, so say in which it is true, like when = [2]"

    def check_device(self, device: BacnetDevice, scheme: str) -> Faults:
        if "id" not in device.model_fields_set:
            yield "id", "a BACnet device needs its instance number, which is checked against it"
        if device.url.count(":") > 2:
            yield "url", "BACnet/IP takes an IPv4 address"
        if device.priority in RESERVED_PRIORITIES:
            use = RESERVED_PRIORITIES[device.priority]
            yield "priority", f"{device.priority} is kept for {use}; use a free one, like 10"
        if (device.network is None) != (device.mac is None):
            yield "mac" if device.network else "network", "a device behind a router needs it too"
        try:
            _ = device.mac_bytes
        except (ValueError, OverflowError):
            yield "mac", 'write it like 5, "10.0.0.7:47808" or "0x0000000004d2"'

    def where(self, point: BacnetPoint) -> str:
        return str(point.object)

    def advice(self, device: BacnetDevice, points: Mapping[str, BacnetPoint], active: bool) -> Iterator[str]:
        if device.priority == LOWEST_PRIORITY:
            yield "The building system's sequence usually writes at priority 16. Take a free one, like 10."
        elif device.priority and device.priority <= OPERATOR_PRIORITY:
            yield f"An operator's command, at priority 8, cannot override Airwarden's at {device.priority}."

    def is_binary(self, output: BacnetPoint) -> bool:
        return "binary" in str(output.object)

    def held(self, output: BacnetPoint, value: float) -> float | None:
        return from_raw(output, to_raw(output, value))


def to_raw(point: BacnetPoint, value: float) -> float:
    """The present value that stands for a value, or `ValueError`."""
    gain, shift = point.conversion
    raw, kind = round((value - shift) / gain, 9), str(point.object)
    if kind.startswith("binary") and raw not in (0, 1):
        raise ValueError(f"a binary object takes 0 or 1, and not {raw:g}")
    if kind.startswith("multi") and not (raw == round(raw) and 1 <= raw < 2**32):
        raise ValueError(f"a multi-state object takes whole numbers from 1, and not {raw:g}")
    if abs(raw) > 1e38:
        raise ValueError(f"{value:g} does not fit an analog object")
    return float(struct.unpack("f", struct.pack("f", raw))[0]) if kind.startswith("analog") else raw


def from_raw(point: BacnetPoint, raw: float) -> float:
    """A REAL has seven digits: 24.6 comes back as 24.600000381."""
    gain, shift = point.conversion
    return round(float(f"{raw:.7g}") * gain + shift, 9)
