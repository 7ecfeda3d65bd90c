"""The keys of Modbus units and points."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from controller.schema.protocols.protocol import AnyPoint, Numbered
from controller.schema.values import Seconds, Table

RegisterTable = Literal["coil", "discrete", "input", "holding"]
RegisterType = Literal[
    "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"
]
# For each table: the function that reads it, then those that write one address and several.
FUNCTIONS = {"coil": (1, 5, 15), "discrete": (2,), "holding": (3, 6, 16), "input": (4,)}
Address = Annotated[int, Field(ge=0, le=65535)]


class ModbusPoint(AnyPoint):
    table: RegisterTable | None = None
    """Manuals call these 0x, 1x, 3x and 4x, in this order."""
    address: Address | None = None
    """As on the wire, counting from 0. What a manual calls 40001 is holding register 0."""
    type: RegisterType | None = None
    """A sensor in registers must say. For any other point it is uint16 unless given."""
    order: Literal["ABCD", "CDAB", "BADC", "DCBA"] = "ABCD"
    """ABCD is high byte first. CDAB reverses the words, BADC the bytes in each word, and DCBA both."""
    byte: Literal["high", "low"] | None = None
    """For an int8 or a uint8: its half of the register."""
    bit: int | None = Field(None, ge=0)
    """Only this bit of the register, 0 being the lowest."""
    sign_bit: int | None = Field(None, ge=1)
    """For an unsigned `type` in sign-and-magnitude: the bit that means minus."""
    stride: int | None = Field(None, ge=1, le=65535)
    """Registers from the start of one value to the start of the next."""
    scale_address: Address | None = None
    """A register that holds a power of ten to multiply by, as in SunSpec."""
    model: int | None = Field(None, ge=1, le=65534)
    """A SunSpec model, which is found by walking the device's blocks. `address` and `scale_address` then
    count from the model's ID register, and `table` may be left out."""
    occurrence: int = Field(1, ge=1, le=256)
    """Which block, if the device has that model more than once."""

    @model_validator(mode="before")
    @classmethod
    def _models_are_holding_registers(cls, given: Any) -> Any:
        return {"table": "holding"} | given if isinstance(given, dict) and "model" in given else given

    @property
    def register_type(self) -> RegisterType:
        return self.type or "uint16"

    @property
    def width(self) -> int:
        """Registers in one value."""
        return max(1, self.bits // 16)

    @property
    def bits(self) -> int:
        return 8 if self.register_type.endswith("8") else int(self.register_type[-2:])

    @property
    def addresses(self) -> range:
        """The first address of each value."""
        first, step = self.address or 0, self.stride or self.width
        return range(first, first + step * self.count, step)

    @property
    def is_bits(self) -> bool:
        return self.table in ("coil", "discrete")


class ModbusOutput(ModbusPoint):
    function: Literal[5, 6, 15, 16] | None = None
    """The Modbus function that writes it. Unless given: 5 for a coil, 6 for one register, 16 for more."""

    @property
    def functions(self) -> tuple[int, ...]:
        """Those that could write it, the usual one first."""
        return FUNCTIONS[self.table or "holding"][2 if self.width > 1 else 1 :]


class FixedRead(Table):
    """A request that a device takes only whole, such as coils 0 to 7 of a relay board."""

    table: RegisterTable
    """As for a point."""
    address: Address
    """The first."""
    count: int = Field(ge=1, le=2000)
    """How many coils or registers."""


class ModbusDevice(Numbered):
    connect_delay: Seconds = Field(0.0, le=10)
    """A pause after each connection, for a device that ignores a request that comes at once."""
    read_across: int = Field(0, ge=0, le=123)
    """One request may span gaps of this many unused addresses. Many devices refuse that."""
    most_registers: int = Field(125, ge=4, le=125)
    """The longest read that the device accepts."""
    fixed_reads: tuple[FixedRead, ...] = Field((), max_length=64)
    """A point inside one of these is always read with exactly that request."""

    def fixed_read(self, table: str, start: int, end: int) -> range | None:
        for read in self.fixed_reads:
            if read.table == table and read.address <= start and end <= read.address + read.count:
                return range(read.address, read.address + read.count)
        return None
