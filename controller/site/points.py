"""Devices, and the points that are read from them and written to them."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from controller.site.endpoints import Endpoint, endpoint_of
from controller.site.units import unit_named
from controller.site.values import Seconds, Table

RegisterTable = Literal["coil", "discrete", "input", "holding"]
RegisterType = Literal["int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


class Point(Table):
    """Where a value lives: Modbus registers (`table`, `address`) or an MQTT `topic`."""

    device: str
    table: RegisterTable | None = None
    address: int | None = None
    type: RegisterType | None = None
    order: Literal["ABCD", "CDAB", "BADC", "DCBA"] = "ABCD"
    bit: int | None = None
    count: int = 1
    stride: int | None = None
    scale_address: int | None = None  # a register that holds the power of ten
    invalid: tuple[int | float, ...] = ()
    topic: str | None = None
    json_path: str | tuple[str, ...] | None = Field(None, alias="json")
    scale: float = 1
    offset: float = 0
    unit: str | None = None
    max_age: Seconds | None = None
    flat_for: Seconds | None = None
    full_scale: float | None = None
    sign_bit: int | None = None
    timestamp: str | tuple[str, ...] | None = None

    @property
    def register_type(self) -> RegisterType:
        return self.type or "uint16"

    @property
    def width(self) -> int:
        """Registers in one value."""
        return int(self.register_type[-2:]) // 16

    @property
    def addresses(self) -> range:
        """The first address of each value."""
        first, step = self.address or 0, self.stride or self.width
        return range(first, first + step * self.count, step)

    @property
    def json_keys(self) -> tuple[str, ...]:
        return tuple(self.json_path.split(".")) if isinstance(self.json_path, str) else self.json_path or ()

    @property
    def is_measurement(self) -> bool:
        return type(self) is Point

    @property
    def conversion(self) -> tuple[float, float]:
        """Gain and shift from a raw number. Only a sensor is converted: a level keeps its device's unit."""
        unit = unit_named(self.unit if self.is_measurement else None)
        return self.scale * unit.gain, self.offset * unit.gain + unit.shift


class Output(Point):
    """A coil or holding register that the gate may write."""

    function: Literal[5, 6, 15, 16] | None = None


class Write(Output):
    """One write of a level: `values` has a value for each level."""

    values: tuple[float, ...] = ()
    start: tuple[float, ...] = ()  # written in order before the value, when the unit starts from level 0


class Feedback(Point):
    """What the equipment is seen to do: `values` has the reading for each level."""

    values: tuple[float, ...] = ()


class Contact(Point):
    """A yes-or-no point."""

    invert: bool = False  # a normally closed contact


class Device(Table):
    url: str
    id: int = 1
    timeout: Seconds = 1.0
    connect_delay: Seconds = 0.0
    request_gap: Seconds = 0.0
    username: str | None = None
    password: SecretStr | None = None
    ca_file: Path | None = None
    healthy: Contact | None = None
    read_across: int = 0
    most_registers: int = 125
    cert_file: Path | None = None
    key_file: Path | None = None

    @property
    def endpoint(self) -> Endpoint:
        return endpoint_of(self.url)


class Interlock(Contact):
    """While it is true, the equipment is not ours."""

    latch: bool = True


class Threshold(Table):
    """An interlock that trips on a sensor's reading."""

    sensor: str
    above: float
    latch: bool = True


class Handover(Table):
    remote: Output | None = None
    heartbeat: Output | None = None


class Alarms(Table):
    output: Output | None = None  # true while all is well
