"""The Modbus driver: the units on one line."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from controller.field.driver import Fault, Unreachable, Written
from controller.field.modbus import sunspec
from controller.field.modbus.blocks import Block, Plan
from controller.field.modbus.clues import in_hex, neighbours, other_readings
from controller.field.modbus.line import ExceptionReply, Line
from controller.field.polling import PollingDriver
from controller.field.sources import Source
from controller.schema.points import Output, Point
from controller.schema.protocols.modbus.codec import Decoder, decode, encode

WALK_EVERY_S = 600.0


class ModbusDriver(PollingDriver[Block]):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._line = Line(list(self.devices.values()), self.writable)
        self._places = {
            c: (s.point, a) for s in self.sources for c, a in zip(s.cells, s.point.addresses, strict=True)
        }
        self._plan = plan = Plan(self.devices, self._places)
        points = [point for point, _ in self._places.values()]
        self._decoder = Decoder(points, [*plan.word_at.values()], [*plan.exponent_at.values()])
        self._image = np.zeros(plan.size, ">u2")
        self._walked: dict[str, tuple[float, sunspec.Models]] = {}  # when, and what was found
        self.plan(plan.blocks)

    def fetch(self, request: Block) -> None:
        start, end = request.start, request.end
        words = self._read(request.area, start, end - start)
        self._image[request.origin + start : request.origin + end] = words

    def values(self) -> np.ndarray:
        return self._decoder(self._image)

    def read(self, point: Point) -> float | None:
        exponent = 0
        if point.scale_address is not None:
            exponent = self._words(point.model_copy(update={"address": point.scale_address, "type": None}))[0]
        return decode(point, self._words(point), exponent)

    def write(self, output: Output, value: float, read_back: bool) -> Written:
        function = output.function or output.functions[0]
        try:
            shared = output.bit is not None or output.byte
            words = encode(output, value, word=self._words(output)[0] if shared else 0)
            address = self._on_wire(output, output.addresses[0], output.width)
        except (Fault, ValueError) as fault:
            return Written("refused", f"{output.place} was not written: {fault}")
        doubt = ""
        try:
            self._line.write(self.devices[output.device], function, address, words)
        except Unreachable as fault:
            return Written("refused", f"{output.place} was not written: {fault}")
        except Fault as fault:
            # A gateway that heard no answer, or a unit that is still working, may yet have carried it out.
            if isinstance(fault, ExceptionReply) and fault.code not in (5, 11):
                others = {*output.functions} - {function} if fault.code in (1, 2) else ()
                hint = "".join(f"; some devices want `function = {other}`" for other in others)
                return Written("refused", f"{output.place} refuses {value:g}: {fault}{hint}")
            doubt = f"{output.place} did not acknowledge {value:g}: {fault}"
        if not read_back:
            return Written("unknown", doubt) if doubt else Written("confirmed")
        try:
            back = self._words(output)
        except Fault as fault:
            return Written("unknown", doubt or f"{output.place} cannot be read back: {fault}")
        if back == words or (found := decode(output, back)) == decode(output, words):
            return Written("confirmed")
        return Written("unknown", doubt or f"{output.place} acknowledged {value:g}, but reads {found}")

    def raw(self, source: Source, cell: int) -> str:
        return in_hex(source.point, self._kept(cell))

    def clues(self, cell: int) -> Iterator[str]:
        point, address = self._places[cell]
        yield from other_readings(point, self._kept(cell))
        yield from neighbours(self._words, point, address)

    def hang_up(self) -> None:
        self._line.close()

    def _words(self, point: Point) -> list[int]:
        return list(self._read(point, point.addresses[0], point.width))

    def _read(self, area: Point, start: int, count: int) -> Sequence[int]:
        device, table = self.devices[area.device], str(area.table)
        try:
            address = self._on_wire(area, start, count)
            asked = device.fixed_read(table, address, address + count) or range(address, address + count)
            words = self._line.read(device, table, asked.start, len(asked))
            return words[address - asked.start :][:count]
        except Fault as fault:
            if fault.may_pass:  # it may be restarting, with new firmware
                self._walked.pop(area.device, None)
            elif isinstance(fault, ExceptionReply) and area.is_bits and fault.code < 4:
                fault.args = (f"{fault}; a board that is only read whole needs `fixed_reads`",)
            raise

    def _on_wire(self, area: Point, start: int, count: int) -> int:
        if area.model is None:
            return start
        name, now = area.device, self.clock()
        if name not in self._walked or now > self._walked[name][0] + WALK_EVERY_S:
            self._walked[name] = now, sunspec.walk(partial(self._line.read, self.devices[name], "holding"))
        return sunspec.locate(self._walked[name][1], area.model, area.occurrence, start, count)

    def _kept(self, cell: int) -> list[int]:
        at, width = self._plan.word_at[cell], self._places[cell][0].width
        return [] if cell in self.unread else list(self._image[at : at + width].tolist())


DRIVER = ModbusDriver
