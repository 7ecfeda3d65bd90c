"""The BACnet/IP driver: the devices at one address, or behind the router there."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby

import numpy as np

from controller.field.bacnet import objects
from controller.field.bacnet.link import Link
from controller.field.bacnet.listing import listing
from controller.field.bacnet.objects import NO_SUCH_PROPERTY, Found
from controller.field.bacnet.peer import Peer, batches
from controller.field.bacnet.wire import Reference
from controller.field.driver import Declined, Fault, Samples, Slot, Spikes, Unreachable, Written, number
from controller.field.payloads import Unusable
from controller.field.polling import PollingDriver, Request
from controller.field.sources import Source
from controller.schema.points import Device, Output, Point, Write
from controller.schema.protocols.bacnet import from_raw, to_raw
from controller.schema.units import Conversion

FORGET_EVERY_S = 3600.0  # what a device has said of itself, such as its objects' units
NOT_COMMANDABLE = "{} has no priority array, so a command to it could not be taken back"


class BacnetDriver(PollingDriver[Request]):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._link = Link(list(self.devices.values()), self.writable)
        self._peers = {name: Peer(self._link, device) for name, device in self.devices.items()}
        self._standard = {source.point: source.standard_unit for source in self.sources}
        self._values = dict.fromkeys(self.source_of, math.nan)
        self._found: dict[int, Found] = {}
        self._doubts: dict[int, str] = {}
        self._slots: dict[int, Slot] = {}
        self._rooms: list[int] = []  # that the requests were planned for
        self._forgot_at = self.clock()

    def sample(self, samples: Samples, spikes: Spikes) -> None:
        due = samples.now - self._forgot_at > FORGET_EVERY_S
        self._forgot_at = samples.now if due else self._forgot_at
        for name in self._peers if due else self.silent:
            self._peers[name].forget()
        if (rooms := [peer.room for peer in self._peers.values()]) != self._rooms:
            self._rooms = rooms
            self.plan(list(self._requests()))
        self._doubts, self._slots = {}, {}
        super().sample(samples, spikes)
        samples.failed |= self._doubts
        samples.slots |= self._slots

    def fetch(self, request: Request) -> None:
        peer, points = self._peers[request.device], [self.source_of[cell].point for cell in request.cells]
        found, priority = self._read(peer, points), peer.device.priority
        for point, cell in zip(points, request.cells, strict=True):
            self._found[cell] = found
            self._doubts.pop(cell, None)
            if point.is_output and priority and (slot := objects.slot(found, point, priority)):
                self._slots[cell] = slot
            try:
                self._values[cell] = self._value(found, point)
            except Unusable as why:
                self._values[cell], self._doubts[cell] = math.nan, str(why)

    def values(self) -> np.ndarray:
        return np.fromiter(self._values.values(), float)

    def read(self, point: Point) -> float | None:
        try:
            value = self._value(self._read(self._peers[point.device], [point]), point)
        except Unusable as why:
            raise Declined(str(why)) from None
        return None if math.isnan(value) else value

    def write(self, output: Output, value: float, read_back: bool) -> Written:
        try:
            raw = to_raw(output, value)
            self._learn(self._peers[output.device], [output])
            self._conversion(output)
        except (Fault, Unusable, ValueError) as fault:
            return Written("refused", f"{output.place} was not written: {fault}")
        return self._command(output, raw, read_back)

    def relinquish(self, output: Output) -> Written:
        """A slot that is left goes on commanding, so a device that answers polls is asked twice."""
        for _ in range(1 if output.device in self.silent else 2):
            try:
                self._learn(self._peers[output.device], [output])
            except Fault as fault:
                written = Written("refused", f"{output.place} was not relinquished: {fault}")
                continue
            written = (
                self._command(output, None, True) if self._is_commandable(output) else Written("confirmed")
            )
            if written.outcome != "unknown":
                break
        return written

    def raw(self, source: Source, cell: int) -> str:
        name, found = str(source.point.object), {} if cell in self.unread else self._found[cell]
        if not isinstance(raw := objects.first(found, name, "present-value"), int | float):
            return ""
        unit = objects.unit_of(self._peers[source.point.device].facts, name)
        said = [f"{number(raw)} {unit}".removesuffix(" no-units")]
        if slot := self._slots.get(cell):
            holds = "is empty" if slot.value is None else f"holds {number(slot.value)}"
            said.append(f"priority {self._peers[source.point.device].device.priority} {holds}")
            said += [f"overridden at priority {slot.overridden_at}"] * bool(slot.overridden_at)
        return ", ".join(said)

    @classmethod
    def listing(cls, name: str, device: Device) -> Iterator[str]:
        with closing(Link([device], writable=False)) as link:
            yield from listing(Peer(link, device), name)

    def hang_up(self) -> None:
        self._link.close()

    def _requests(self) -> Iterator[Request]:
        def group(source: Source) -> tuple[str, int]:
            return source.point.device, source.urgency

        for (name, _), sources in groupby(sorted(self.sources, key=group), group):
            for batch in batches(list(sources), lambda s: properties_polled(s.point), self._peers[name].room):
                yield Request(name, str(batch[0].point.object), [source.cells[0] for source in batch])

    def _learn(self, peer: Peer, points: Sequence[Point]) -> None:
        peer.meet()
        if new := [each for point in points for each in _lasting(point) if each not in peer.facts]:
            for reference, result in peer.read(new).items():
                if isinstance(result, list) or result == NO_SUCH_PROPERTY:  # any other error may pass
                    peer.facts[reference] = result

    def _read(self, peer: Peer, points: Sequence[Point]) -> Found:
        self._learn(peer, points)
        found = peer.read(
            [r for point in points for r in properties_polled(point) if peer.facts.get(r) != NO_SUCH_PROPERTY]
        )
        peer.facts |= {
            r: each for r, each in found.items() if each == NO_SUCH_PROPERTY and r.property != "present-value"
        }
        return found

    def _value(self, found: Found, point: Point) -> float:
        raw, unit = objects.present_value(found, str(point.object)), self._conversion(point)
        if point.invalid and float(f"{raw:.7g}") in point.invalid:
            return math.nan
        return round(unit.of(from_raw(point, raw)), 9)

    def _conversion(self, point: Point) -> Conversion:
        name, facts = str(point.object), self._peers[point.device].facts
        if any(reference not in facts for reference in _lasting(point)):
            raise Unusable(f"the device has no {name}, or does not say what its unit or priority array is")
        if isinstance(point, Write) and not self._is_commandable(point):
            raise Unusable(NOT_COMMANDABLE.format(name))
        return objects.conversion(point, self._standard.get(point), objects.unit_of(facts, name))

    def _is_commandable(self, output: Point) -> bool:
        facts = self._peers[output.device].facts
        return facts.get(Reference(str(output.object), "priority-array")) != NO_SUCH_PROPERTY

    def _command(self, output: Output, raw: float | None, read_back: bool) -> Written:
        """Our own slot confirms it. The present value may be another's, from a higher priority."""
        peer, name = self._peers[output.device], str(output.object)
        wanted = None if raw is None else from_raw(output, raw)
        what, doubt = "the relinquish" if wanted is None else f"{wanted:g}", ""
        try:
            self._link.write(peer.device, name, raw)
        except (Unreachable, Declined) as fault:
            return Written("refused", f"{output.place} does not take {what}: {fault}")
        except Fault as fault:
            doubt = f"{output.place} did not acknowledge {what}: {fault}"
        if not read_back or (doubt and output.device in self.silent):
            return Written("unknown", doubt) if doubt else Written("confirmed")
        try:
            if not self._is_commandable(output):
                found = self.read(output)
            elif slot := objects.slot(
                peer.read([Reference(name, "priority-array")]), output, peer.device.priority or 0
            ):
                found = slot.value
            else:
                raise Fault("its priority array gives an error")
        except Fault as fault:
            return Written("unknown", doubt or f"{output.place} cannot be read back: {fault}")
        if found == wanted:
            return Written("confirmed")
        shown = "nothing" if found is None else f"{found:g}"
        return Written("unknown", doubt or f"{output.place} acknowledged {what}, but holds {shown}")


def properties_polled(point: Point) -> list[Reference]:
    keys = ("present-value", "status-flags", "reliability", "priority-array")[: 3 + point.is_output]
    return [Reference(str(point.object), key) for key in keys]


def _lasting(point: Point) -> list[Reference]:
    keys = ["units"] * str(point.object).startswith("analog") + ["priority-array"] * point.is_output
    return [Reference(str(point.object), key) for key in keys]


DRIVER = BacnetDriver
