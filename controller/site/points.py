"""Devices, and the points that are read from them and written to them."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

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
    invalid: tuple[float, ...] = ()
    topic: str | None = None
    json_path: str | tuple[str, ...] | None = Field(None, alias="json")
    scale: float = 1
    offset: float = 0
    unit: str | None = None
    max_age: Seconds | None = None
    flat_for: Seconds | None = None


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
