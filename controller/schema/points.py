"""Devices, and the points that are read from them and written to them."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field, model_validator

from controller.schema.drives import DriveProfile, word_faults
from controller.schema.endpoints import Endpoint, endpoint_of
from controller.schema.protocols import PROTOCOLS, DeviceKeys, OutputKeys, PointKeys
from controller.schema.protocols.protocol import AnyDevice, AnyPoint, Protocol
from controller.schema.values import ConfigError, Faults, Name, Number, Seconds, Table

SENSOR_KEYS = ("count", "stride", "flat_for", "full_scale", "volts", "aggregate")
KWH_IN = {"wh": 0.001, "kwh": 1.0, "mwh": 1000.0}
SHARED_KEYS = {*AnyPoint.model_fields, *AnyDevice.model_fields}
KEYS_OF = {
    each: {key for table in each.keys for key in table.model_fields} - SHARED_KEYS for each in PROTOCOLS
}


def _keys_of_other_protocols(table: Table, own: Protocol[Any, Any], what: str) -> Faults:
    for other, keys in KEYS_OF.items():
        for key in sorted(keys & table.model_fields_set - KEYS_OF[own]):
            yield key.removesuffix("_path"), f"it is for {other.title}, and this is {what}"


class Point(PointKeys):
    """Where a value lives: Modbus registers (`table`, `address`), a BACnet `object`, an MQTT `topic`, or
    `json` alone at an HTTP address."""

    is_measurement = True

    max_age: Seconds | None = Field(None, gt=0)
    """How long the last good value stands. Unless given: 11 min on MQTT (5 min for an interlock), over two
    fetches by HTTP, 1 min for a polled sensor, and at least three ticks;
    any other polled point counts only in the poll that read it."""
    flat_for: Seconds | None = Field(None, gt=0)
    """Raise an alarm when the value has not changed at all for this long."""
    full_scale: Number | None = None
    """Raise an alarm at this value and above. Unless given, 999 µg/m³ for dust."""
    volts: Annotated[float, Field(gt=0, le=1e6)] | Name | None = None
    """For a power that is read as a current, with unit = "A": the name of the sensor that has its voltage,
    or a fixed number."""
    aggregate: Literal["max", "min"] | None = None
    """In `module_temperatures`: the battery's own figure for its hottest or coldest cell. While that is lost,
    the other does not stand in for it."""

    def faults(self) -> Faults:
        yield from _keys_of_other_protocols(self, self.protocol, f"a point on {self.protocol.device_is}")
        yield from self.protocol.check_point(self)
        if abs(self.scale) < 1e-20:
            yield "scale", "it cannot be 0"

    @property
    def protocol(self) -> Protocol[Any, Any]:
        for each in PROTOCOLS:
            if not self.model_fields_set.isdisjoint(each.located_by):
                return each
        ways = (
            f"`{p.located_by[0]}` for {p.title}" for p in PROTOCOLS if p.located_by[0] not in self.WITHOUT
        )
        raise ConfigError("table", f"a point must say where it is: {', '.join(ways)}")

    @property
    def kwh_per_count(self) -> float | None:
        return KWH_IN.get((self.unit or "").lower())

    @property
    def polled(self) -> bool:
        return self.protocol.polled

    @property
    def place(self) -> str:
        """Where it is, in words."""
        return f"{self.device} {self.protocol.where(self)} {'.'.join(self.json_keys)}".rstrip()


class Output(Point, OutputKeys):
    """A coil, holding register or BACnet object that Airwarden may write. It is read back, too."""

    is_output = True
    is_measurement = False
    WITHOUT = (*SENSOR_KEYS, "topic", "json", "timestamp", "scale_address", "invalid", "max_age")

    @property
    def relinquishes(self) -> bool:
        return self.protocol.relinquishes


class Write(Output):
    """One write of a level."""

    values: tuple[Number, ...] = ()
    """The value to write at each level, in `unit`. With `setpoints`, leave it out."""
    start: tuple[Number, ...] = Field((), max_length=16)
    """Written in order before the value when the unit starts from level 0, for a drive's control word."""
    control_word: DriveProfile | None = None
    """For a drive's control word: its profile. `check` then refuses words that would not start or stop the
    drive, and the simulated drive follows that maker's manual."""

    def faults(self) -> Faults:
        yield from super().faults()
        if self.control_word:
            if self.table != "holding" or self.bits != 16 or self.bit is not None:
                yield "control_word", "a control word is one whole holding register"
            yield from word_faults(self.control_word, self.values, self.start)


class Feedback(Point):
    """What the equipment is seen to do."""

    is_measurement = False
    WITHOUT = SENSOR_KEYS

    values: tuple[Number, ...] = ()
    """The reading at each level; the nearest counts. A run contact on two speeds is [0, 1, 1]."""


class Contact(Point):
    """A yes-or-no point: anything but 0 is true. MQTT may also say true, ON, Online or the opposite."""

    is_measurement = False
    WITHOUT = (*SENSOR_KEYS, "scale", "offset", "unit", "scale_address", "sign_bit")

    when: tuple[Number, ...] = Field((), max_length=64)
    """True only at these values, for a status code or a multi-state object."""
    invert: bool = False
    """True when it reads 0, as with a normally closed contact or a fault flag."""


class Device(DeviceKeys):
    """A Modbus unit, a BACnet device, an MQTT broker or an HTTP address.

    Devices at one address share one connection.
    """

    healthy: Contact | None = None
    """While this is false or unreadable, so is everything else on the device: for a gateway that keeps
    answering after its unit is unplugged, or a sensor's last will."""
    alarms: dict[Name, Contact] = Field({}, max_length=250)
    """The device's own alarms, by name. Each raises a warning while it is true. Here and in `healthy`,
    `device` may be left out."""

    @model_validator(mode="before")
    @classmethod
    def _login_leaves_the_url(cls, given: Any) -> Any:
        """So that `url` is safe to show."""
        if not (isinstance(given, dict) and isinstance(given.get("url"), str)):
            return given
        try:
            endpoint_of(given["url"])
        except ValueError as error:
            raise ConfigError("url", str(error)) from None
        parts = urlsplit(given["url"].strip())
        login = {"username": parts.username, "password": parts.password}
        url = given["url"].strip().replace(parts.netloc, parts.netloc.rpartition("@")[2], 1)
        secrets = {key: unquote(text) for key, text in login.items() if text}
        if parts.query and endpoint_of(url).protocol.has_paths:
            url, secrets["query"] = url.split("?", 1)
        return secrets | given | {"url": url}

    def faults(self) -> Faults:
        yield from _keys_of_other_protocols(self, self.protocol, self.protocol.device_is)
        yield from self.protocol.check_device(self, self.endpoint.scheme)

    @property
    def endpoint(self) -> Endpoint:
        return endpoint_of(self.url)

    @property
    def protocol(self) -> Protocol[Any, Any]:
        return self.endpoint.protocol

    def claims(self, output: Output) -> set[Hashable]:
        """No two outputs may share any of these."""
        return {(str(self.endpoint), self.id, part) for part in self.protocol.claims(output)}


def with_defaults(point: Any, **keys: Any) -> Any:
    """A point's table, or a list of them, with these keys unless it gives its own."""
    if isinstance(point, list):
        return [with_defaults(each, **keys) for each in point]
    return keys | point if isinstance(point, dict) else point


def with_own_names(devices: Any) -> Any:
    """`[devices]`, with each one's `healthy` and `alarms` on that device unless they say otherwise."""
    for name, device in devices.items() if isinstance(devices, dict) else ():
        if isinstance(device, dict):
            own = {"healthy": with_defaults(device["healthy"], device=name)} if "healthy" in device else {}
            if isinstance(alarms := device.get("alarms"), dict):
                own["alarms"] = {alarm: with_defaults(point, device=name) for alarm, point in alarms.items()}
            devices = devices | {name: device | own}
    return devices


class Interlock(Contact):
    """While it is true or unreadable, Airwarden gives up control and writes no level."""

    latch: bool = True
    """It stays tripped until `airwarden resume`. A local/remote switch may opt out."""


class Threshold(Table):
    """An interlock that trips on a sensor's reading, such as dust so high that it is smoke."""

    sensor: Name
    """One of `[sensors]`. Of a list, any value trips it."""
    above: Number
    """In °C, %, kW, µg/m³ or ppm, whatever the sensor's own `unit`."""
    latch: bool = True
    """It stays tripped until `airwarden resume`."""


class Handover(Table):
    """How the PLC knows who is in charge."""

    remote: Output | None = None
    """1 while Airwarden is in charge, and 0 once it has handed back."""
    heartbeat: Output | None = None
    """Changes at every tick while Airwarden is in charge. When it stands still, the PLC must take over."""

    @property
    def has_plc(self) -> bool:
        """Whether something is told to take the equipment when Airwarden lets go."""
        return bool(self.remote or self.heartbeat)


class Alarms(Table):
    """How alarms reach the control room."""

    output: Output | None = None
    """1 while all is well. Never written in shadow."""
