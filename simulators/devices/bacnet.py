"""A BACnet/IP server on a socket: the devices at one address, and a router to those that have a `network`."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

from bacpypes3.apdu import AbortPDU, ComplexAckPDU, ErrorPDU, RejectPDU, SimpleAckPDU
from bacpypes3.basetypes import EngineeringUnits, ErrorCode, Reliability
from bacpypes3.primitivedata import (
    BitString,
    Boolean,
    CharacterString,
    Enumerated,
    ObjectIdentifier,
    Unsigned,
)

from controller.field.bacnet import wire
from controller.field.bacnet.objects import UNITS
from controller.field.bacnet.wire import Garbled, Reference, Tags
from controller.schema.endpoints import Endpoint
from controller.schema.points import Device
from controller.schema.protocols.bacnet import LOWEST_PRIORITY
from controller.schema.units import unit_named
from simulators.devices.plant_room import Frame, PlantRoom

OBJECT_ERROR, PROPERTY_ERROR = 1, 2  # classes of error
NO_SUCH_NETWORK = b"\x01\x80\x03\x01"  # a router's Reject-Message-To-Network, less the network's number
PRIORITIES = range(1, LOWEST_PRIORITY + 1)


class BacnetServer(asyncio.DatagramProtocol):
    def __init__(self, endpoint: Endpoint, devices: dict[str, Device], inside: PlantRoom) -> None:
        self._endpoint, self._devices, self._inside, self._faults = endpoint, devices, inside, inside.faults
        self._at = {
            (d.network, d.mac_bytes) if d.network else None: name for name, d in reversed(devices.items())
        }

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        at = (self._endpoint.host, self._endpoint.port)
        with closing((await asyncio.get_running_loop().create_datagram_endpoint(lambda: self, at))[0]):
            yield

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def _send(self, data: bytes, to: Any) -> None:
        if not self._transport.is_closing():
            self._transport.sendto(data, to)

    def datagram_received(self, data: bytes, addr: Any) -> None:
        with suppress(Garbled), self._inside.lock:
            _, station, _, request = wire.unframe(data)
            if request is None or request.apduType != wire.CONFIRMED:
                return
            if station in self._at:
                self._answer(self._at[station], request, station, addr)
            elif station and station[0] not in [at[0] for at in self._at if at]:
                self._send(wire.UNICAST + b"\0\x0a" + NO_SUCH_NETWORK + station[0].to_bytes(2), addr)

    def _answer(self, device: str, request: Any, station: wire.Station | None, to: Any) -> None:
        service, invoke_id, faults = request.apduService, request.apduInvokeID, self._faults
        references, frame = self._heard(device, service, Tags(request.pduData) if request.pduData else None)
        targets = {device, *frame.points}
        if faults.strike("silent", targets):
            return
        if faults.strike("abort", targets):
            reply = AbortPDU(True, invoke_id, "out-of-resources")
        elif fault := faults.strike("exception", targets):
            reply = _error(service, invoke_id, fault.value)
        elif not references or (service == wire.READ_MULTIPLE and faults.strike("single-reads", targets)):
            reply = RejectPDU(invoke_id, "unrecognized-service")
        elif service == wire.WRITE:
            reply = self._write(frame, references[0], invoke_id)
        else:
            reply = self._read(device, service, references, invoke_id)
            faults.sampled(frame.points)
        if frame.values and faults.strike("unanswered", targets):
            return
        sent = wire.frame(reply, source=station)
        if (lost := faults.on("long-lost", [device])) and len(sent) > lost.value:
            return
        if late := faults.strike("late", targets):
            asyncio.get_running_loop().call_later(late.value, self._send, sent, to)
        else:
            self._send(sent, to)

    def _heard(self, device: str, service: int, tags: Tags | None) -> tuple[list[Reference], Frame]:
        references, values, priority = [], [], 0
        if tags and service in (wire.READ, wire.WRITE):
            references.append(tags.reference(tags.object(), 1))
            if service == wire.WRITE:
                values, priority = tags.enclosed(3), tags.whole(4) or LOWEST_PRIORITY
        while tags and service == wire.READ_MULTIPLE and tags.left():
            name = tags.object()
            references += [tags.reference(name, 0) for _ in tags.within(1)]
        objects = self._inside.wiring.objects[device]
        points = frozenset().union(*(objects[r.object].points for r in references if r.object in objects))
        name = references[0].object if references else ""
        frame = Frame(
            self._inside.clock(), device, service, name, priority, len(references), tuple(values), points
        )
        self._inside.record(frame, service == wire.WRITE)
        return references, frame

    def _write(self, frame: Frame, reference: Reference, invoke_id: int) -> Any:
        found, value = self._inside.wiring.objects[frame.device].get(frame.table), [*frame.values, ""][0]
        if not found:
            return _error(wire.WRITE, invoke_id, "unknown-object")
        if "input" in frame.table or reference.property != "present-value" or frame.address not in PRIORITIES:
            return _error(wire.WRITE, invoke_id, "write-access-denied")
        if value is not None and not isinstance(value, float if "analog" in frame.table else int):
            return _error(wire.WRITE, invoke_id, "invalid-data-type")
        self._inside.take(frame)
        return SimpleAckPDU(wire.WRITE, invoke_id)

    def _read(self, device: str, service: int, references: list[Reference], invoke_id: int) -> Any:
        def result(reference: Reference) -> list[Any]:
            found = self._property(device, reference)
            outcome = (
                wire.enclose(5, _error_tags(found)) if isinstance(found, str) else wire.enclose(4, found)
            )
            return wire.property_tags(reference, 2) + outcome

        reply = ComplexAckPDU(service, invoke_id)
        reply.apduSeg = reply.apduMor = False
        if service == wire.READ_MULTIPLE:
            reply.put_data(wire.by_object(references, result))
        elif isinstance(found := self._property(device, references[0]), str):
            return _error(service, invoke_id, found)
        else:
            reply.put_data(wire.encoded(wire.place_tags(references[0]) + wire.enclose(3, found)))
        small = self._faults.on("small-replies", [device])
        if 3 + len(reply.pduData) > (small.value if small else wire.LONGEST_APDU):
            return AbortPDU(True, invoke_id, "segmentation-not-supported")
        return reply

    def _property(self, device: str, reference: Reference) -> list[Any] | str:
        name, key, element = reference
        objects, own = self._inside.wiring.objects[device], f"device,{self._devices[device].id}"
        if name == own:
            known = {
                "object-name": CharacterString(device),
                "max-apdu-length-accepted": Unsigned(wire.LONGEST_APDU),
            }
            if key == "object-list":
                names = [own, *objects]
                return _of_array(names, element, lambda each: ObjectIdentifier(each).encode()[0])
            return list(known[key].encode()) if key in known else "unknown-property"
        if not (found := objects.get(name)):
            return "unknown-object"
        broken = math.isnan(found.value) or bool(self._faults.on("unreliable", found.points))
        away = bool(self._faults.on("out-of-service", found.points))
        match key:
            case "present-value":
                return [wire.value_tag(name, 0.0 if math.isnan(found.value) else found.value)]
            case "priority-array" if found.commandable:
                return _of_array(
                    [*map(found.slots.get, PRIORITIES)], element, lambda v: wire.value_tag(name, v)
                )
            case "status-flags":
                value = BitString([0, int(broken), 0, int(away)])
            case "reliability":
                value = Reliability("no-sensor" if broken else "no-fault-detected")
            case "out-of-service":
                value = Boolean(away)
            case "object-name":
                value = CharacterString(found.name)
            case "units" if name.startswith("analog"):
                spelt = (
                    theirs for theirs, ours in UNITS.items() if unit_named(ours) == unit_named(found.unit)
                )
                value = EngineeringUnits(next(spelt, "no-units"))
            case _:
                return "unknown-property"
        return list(value.encode())


def _of_array(items: list[Any], element: int | None, tag: Any) -> list[Any] | str:
    if element == 0:
        return list(Unsigned(len(items)).encode())
    chosen = items if element is None else items[element - 1 : element]
    return [tag(each) for each in chosen] or "invalid-array-index"


def _error_tags(code: str | int) -> list[Any]:
    kind = OBJECT_ERROR if code == "unknown-object" else PROPERTY_ERROR
    return [*Enumerated(kind).encode(), *ErrorCode(code).encode()]


def _error(service: int, invoke_id: int, code: str | int) -> Any:
    reply = ErrorPDU(service, invoke_id)
    reply.put_data(wire.encoded(_error_tags(code)))
    return reply
