"""Modbus TCP and RTU, as the site file knows them."""

from collections.abc import Hashable, Iterator, Mapping

from controller.schema.protocols.modbus.codec import decode, encode, markers
from controller.schema.protocols.modbus.keys import ModbusDevice, ModbusOutput, ModbusPoint
from controller.schema.protocols.protocol import Protocol
from controller.schema.quantities import SENSORS
from controller.schema.values import Faults, forbid

NUMBERED_FROM = {"discrete": 10001, "input": 30001, "holding": 40001}
REGISTER_KEYS = ("type", "order", "byte", "bit", "sign_bit", "scale_address")


class Modbus(Protocol[ModbusPoint, ModbusDevice]):
    title, device_is = "Modbus", "a Modbus unit"
    ports = {"tcp": 502, "rtu+tcp": 502, "rtu": 0}
    forms = "tcp://HOST:502, rtu+tcp://HOST:PORT, rtu:///dev/ttyUSB0?baud=9600&parity=N"
    keys, located_by = (ModbusOutput, ModbusDevice), ("table", "address")

    def check_point(self, point: ModbusPoint) -> Faults:
        if point.table is None or point.address is None:
            yield "address" if point.table else "table", "a Modbus point needs it"
        given = point.model_fields_set
        if point.is_bits:
            yield from forbid(
                given, (*REGISTER_KEYS, "invalid"), f"is for registers, and a {point.table} is one bit"
            )
        elif point.is_measurement and point.type is None and point.bit is None:
            yield "type", 'a sensor must say, such as "int16": a wrong guess shows only in the first frost'
        for key, place in (("bit", point.bit), ("sign_bit", point.sign_bit)):
            if place is not None and (place >= point.bits or point.register_type.startswith("float")):
                yield key, f"a {point.register_type} has no bit {place}"
        if (point.bits == 8) != bool(point.byte):
            yield "byte", 'a single byte needs both byte = "high" or "low", and type = "uint8" or "int8"'
        if point.byte:
            yield from forbid(given, ("order", "bit"), "cannot go with `byte`")
        if point.model is None:
            yield from forbid(given, ("occurrence",), "goes with a SunSpec `model`")
        elif point.table != "holding":
            yield "table", 'SunSpec models are in "holding" registers'
        if point.bit is not None:
            yield from forbid(given, ("sign_bit", "scale_address"), "cannot go with `bit`")
        if point.sign_bit is not None and not point.register_type.startswith("u"):
            yield "sign_bit", "it needs an unsigned `type`"
        if point.addresses.step < point.width:
            yield "stride", f"a {point.register_type} takes {point.width} registers, so values would overlap"
        if (last := point.addresses[-1] + point.width - 1) > 65535:
            yield "address", f"the point would end at {last}, and the last address is 65535"
        if point.scale_address is not None and any(
            0 <= point.scale_address - a < point.width for a in point.addresses
        ):
            yield "scale_address", "it is one of the value's own registers"
        markers(point)
        if not isinstance(point, ModbusOutput):
            return
        if point.table not in ("coil", "holding"):
            yield "table", 'only "coil" and "holding" can be written'
        if point.function not in (None, *point.functions):
            yield "function", f"this point is written with {' or '.join(map(str, point.functions))}"
        if point.bit is not None and point.width > 1:
            yield "bit", "a bit can be written only in a 16-bit register"

    def check_device(self, device: ModbusDevice, scheme: str) -> Faults:
        if device.id > 255:
            yield "id", "a Modbus unit is at most 255"
        for read in device.fixed_reads:
            if read.address + read.count > 65536 or (read.count > 125 and read.table in ("input", "holding")):
                yield "fixed_reads", "one request holds at most 125 registers, and ends by 65535"
        if scheme != "tcp" and not 1 <= device.id <= 247:
            yield "id", "on an RTU line it is from 1 to 247; 0 would write to every unit"

    def where(self, point: ModbusPoint) -> str:
        last = f"–{point.addresses[-1]}" * (point.count > 1)
        model = f"model {point.model}{f' ({point.occurrence})' * (point.occurrence > 1)} at"
        part = f" {point.byte} byte" if point.byte else f" bit {point.bit}" * (point.bit is not None)
        return f"{model if point.model else point.table} {point.address}{last}{part}"

    def details(self, point: ModbusPoint) -> Iterator[str]:
        if point.type:
            yield point.type + f" {point.order}" * (point.width > 1 or point.order != "ABCD")
        if point.scale_address is not None:
            yield f"× 10 to the power in {point.scale_address}"

    def advice(self, device: ModbusDevice, points: Mapping[str, ModbusPoint], active: bool) -> Iterator[str]:
        for key, point in points.items():
            known = SENSORS.get(key.removeprefix("sensors."))
            unsigned = str(point.type).startswith("u") and point.sign_bit is None and point.offset >= 0
            if known and known.unit == "°C" and unsigned and point.conversion[1] > -40:
                yield f'{key} is unsigned, so it cannot go below zero. Most temperatures are "int16".'
        # A manual that puts the table in front does so for every point, and its maps begin near the start.
        # SunSpec, with its scale registers, really does live at 40000, and a Danfoss drive at 49999.
        counted = {
            key: (point.addresses[0], NUMBERED_FROM[point.table])
            for key, point in points.items()
            if point.table in NUMBERED_FROM
        }
        offsets = [address - first for address, first in counted.values()]
        scaled = any(point.scale_address is not None for point in points.values())
        if not scaled and max(offsets, default=0) < 9998 and any(0 <= offset < 9000 for offset in offsets):
            key, (address, first) = next(each for each in counted.items() if each[1][0] >= each[1][1])
            cure = f"If the manual counts from {first}, write {address - first}; `probe` will show."
            yield f"{key} is at {address} on the wire. {cure}"
        line = device.url.partition("://")[2].partition("?")[0]
        if device.url.startswith("rtu") and not active:
            yield f"An RS-485 line takes one master. Do not poll {line} while the legacy controller does."
        if line.startswith(("/dev/ttyUSB", "/dev/ttyACM")):
            yield f"{line} may be renamed when it is plugged in again. Use its name in /dev/serial/by-id."

    def is_binary(self, output: ModbusPoint) -> bool:
        return output.is_bits or output.bit is not None or bool(output.byte)

    def held(self, output: ModbusPoint, value: float) -> float | None:
        return decode(output, encode(output, value))

    def claims(self, output: ModbusPoint) -> set[Hashable]:
        bits = range(16 * output.width) if output.bit is None else [output.bit]
        if output.byte:
            bits = range(8) if output.byte == "low" else range(8, 16)
        return {
            (output.table, output.model or 0, output.occurrence, output.addresses[0] + bit // 16, bit % 16)
            for bit in bits
        }
