"""What the site file needs to know of a protocol, and the keys that every protocol's tables share."""

from collections.abc import Hashable, Iterator, Mapping
from typing import ClassVar, Generic, TypeVar

from pydantic import Field

from controller.schema.units import unit_named
from controller.schema.values import Faults, Name, Number, Seconds, Table

# Nothing in a plant room is this small or this large: such a float is a marker, or has its words swapped.
TINIEST, HUGEST = 1e-12, 1e20


class AnyPoint(Table):
    is_measurement: ClassVar[bool] = False
    is_output: ClassVar[bool] = False

    device: Name
    """One of `[devices]`."""
    scale: Number = 1
    """The value is raw × `scale` + `offset`, in `unit`."""
    offset: Number = 0
    """Added after scaling."""
    unit: Name | None = None
    """C, F or K; % or fraction; kW, W or MW; ug/m3 or mg/m3; ppm. The first of each is the default.
    `hvac_power` may also be a counter of kWh, Wh or MWh. An extra sensor may have any unit as a label."""
    count: int = Field(1, ge=1, le=2000)
    """So many values: registers in a row, or a JSON list."""
    invalid: tuple[int | float, ...] = Field((), max_length=16)
    """Raw values that mean "no sensor". Unless given, a sensor's are 0x8000 and 0x7FFF if it is an int16,
    0xFFFF if a uint16, and likewise for wider integers."""

    @property
    def conversion(self) -> tuple[float, float]:
        """Gain and shift from a raw number. Only a sensor is converted: a level keeps its device's unit."""
        unit = unit_named(self.unit if self.is_measurement else None)
        return self.scale * unit.gain, self.offset * unit.gain + unit.shift


class AnyDevice(Table):
    url: str = Field(max_length=1000)
    """`tcp://HOST:502`, `rtu+tcp://HOST:PORT`, `rtu:///dev/PORT?baud=9600&parity=N&stopbits=1`,
    `bacnet://HOST:47808`, `mqtt://HOST:1883`, `mqtts://HOST:8883`, `http://HOST/PATH` or
    `https://HOST/PATH?QUERY`."""
    timeout: Seconds = Field(1.0, gt=0, le=30)
    """For a connection, and for each reply. For HTTP it is 10 s unless given."""


class Numbered(AnyDevice):
    id: int = Field(1, ge=0, le=2**22 - 2)
    """The Modbus unit, or the BACnet device's instance."""
    request_gap: Seconds = Field(0.0, le=5)
    """A pause after each reply, for a device that cannot take requests back to back."""


P = TypeVar("P", bound=AnyPoint)
D = TypeVar("D", bound=AnyDevice)


class Protocol(Generic[P, D]):
    title: str  # in lower case, it names the folder in `controller.field` that holds the driver
    device_is: str
    ports: dict[str, int]  # the usual one for each URL scheme
    forms: str  # of its URLs
    keys: tuple[type[Table], ...]  # the tables that hold its own keys
    located_by: tuple[str, ...]  # a point that has any of these keys is one of its points
    polled = True  # a value is asked for in each scan, rather than awaited
    has_paths = False  # a URL may go on after its port
    relinquishes = False  # a command stands in a slot of our own, until it is taken out again

    def check_point(self, point: P) -> Faults:
        yield from ()

    def check_device(self, device: D, scheme: str) -> Faults:
        yield from ()

    def where(self, point: P) -> str:
        """Within its device. An output's is stored as its identity, so the form must not change."""
        raise NotImplementedError

    def details(self, point: P) -> Iterator[str]:
        """How its raw value is read, for `check` to show."""
        yield from ()

    def advice(self, device: D, points: Mapping[str, P], active: bool) -> Iterator[str]:
        """What is allowed, but is more often a slip than a choice. The points go by their keys."""
        yield from ()

    def is_binary(self, output: P) -> bool:
        return False

    def held(self, output: P, value: float) -> float | None:
        """What an output reads back as after this is written, or `ValueError` if it does not fit."""
        raise NotImplementedError

    def claims(self, output: P) -> set[Hashable]:
        """The parts of its device that an output occupies."""
        return {self.where(output)}
