"""BACnet/IP frames, on the codecs of bacpypes3. The driver and the simulator both use them."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import Any, NamedTuple

from bacpypes3.apdu import APDU
from bacpypes3.basetypes import ErrorCode, PropertyIdentifier
from bacpypes3.npdu import NPDU
from bacpypes3.pdu import PDU, PDUData, RemoteStation
from bacpypes3.primitivedata import (
    ClosingTag,
    ContextTag,
    Enumerated,
    Null,
    ObjectType,
    OpeningTag,
    Real,
    TagClass,
    TagList,
    TagNumber,
    Unsigned,
)

CONFIRMED, SIMPLE_ACK, COMPLEX_ACK, ERROR, REJECT, ABORT = 0, 2, 3, 5, 6, 7  # kinds of APDU
READ, READ_MULTIPLE, WRITE = 12, 14, 15  # services
UNICAST = b"\x81\x0a"
LONGEST_APDU = 1476
INSTANCE_BITS = 22

Station = tuple[int, bytes]  # a network's number, and an address on it


class Reference(NamedTuple):
    object: str  # like "analog-input,1"
    property: str
    element: int | None = None  # of an array


Result = list[Any] | str  # a property's values, or the name of the error that came instead


class Garbled(Exception):
    """The bytes are not what BACnet allows."""


class Packet(NamedTuple):
    source: Station | None
    destination: Station | None
    network_message: int | None
    apdu: Any


def frame(apdu: Any, *, source: Station | None = None, destination: Station | None = None) -> bytes:
    npdu = NPDU(apdu.encode().pduData)
    npdu.pduExpectingReply, npdu.pduNetworkPriority, npdu.npduHopCount = apdu.apduType == CONFIRMED, 0, 255
    npdu.npduSADR, npdu.npduDADR = (RemoteStation(*at) if at else None for at in (source, destination))
    data = bytes(npdu.encode().pduData)
    return UNICAST + (4 + len(data)).to_bytes(2) + data


def unframe(data: bytes) -> Packet:
    if data[:2] != UNICAST or int.from_bytes(data[2:4]) != len(data):
        raise Garbled
    try:
        npdu = NPDU.decode(PDU(data[4:]))
        apdu = APDU.decode(PDU(npdu.pduData)) if npdu.npduNetMessage is None else None
        source, destination = (
            at and (at.addrNet, bytes(at.addrAddr)) for at in (npdu.npduSADR, npdu.npduDADR)
        )
    except Exception as error:  # bacpypes3 has no one class for bytes that it cannot decode
        raise Garbled from error
    return Packet(source, destination, npdu.npduNetMessage, apdu)


def encoded(tags: Sequence[Any]) -> bytes:
    return bytes(TagList(list(tags)).encode().pduData)


def decoded(data: bytes | bytearray) -> list[Any]:
    try:
        return list(TagList.decode(PDUData(data)))
    except Exception as error:
        raise Garbled from error


def context(number: int, whole: int) -> Any:
    return ContextTag(number, whole.to_bytes(max(1, (whole.bit_length() + 7) // 8)))


def enclose(number: int, tags: Iterable[Any]) -> list[Any]:
    return [OpeningTag(number), *tags, ClosingTag(number)]


def by_object(references: Sequence[Reference], tags: Callable[[Reference], list[Any]]) -> bytes:
    """The data of a multiple read, or of its reply: each object once, with the tags of its properties."""
    data = []
    for name, own in groupby(references, lambda reference: reference.object):
        data += [object_tag(name), *enclose(1, chain.from_iterable(map(tags, own)))]
    return encoded(data)


def place_tags(reference: Reference) -> list[Any]:
    """What a single read or a write begins with."""
    return [object_tag(reference.object), *property_tags(reference, 1)]


def object_tag(name: str) -> Any:
    kind, _, instance = name.partition(",")
    return ContextTag(0, (ObjectType(kind) << INSTANCE_BITS | int(instance)).to_bytes(4))


def property_tags(reference: Reference, first: int) -> list[Any]:
    element = [] if reference.element is None else [context(first + 1, reference.element)]
    return [context(first, int(PropertyIdentifier(reference.property))), *element]


def value_tag(name: str, raw: float | None) -> Any:
    """A present value, in the type that its object takes. `None` relinquishes."""
    if raw is None:
        return Null(()).encode()[0]
    whole = Enumerated if name.startswith("binary") else Unsigned
    return (Real(raw) if name.startswith("analog") else whole(int(raw))).encode()[0]


@lru_cache(maxsize=4096)
def read_request(references: tuple[Reference, ...]) -> tuple[int, bytes]:
    """The service and its data. One property is asked for by the single read, which every device has."""
    if len(references) == 1:
        return READ, encoded(place_tags(references[0]))
    return READ_MULTIPLE, by_object(references, lambda reference: property_tags(reference, 0))


def write_request(name: str, raw: float | None, priority: int) -> bytes:
    place = place_tags(Reference(name, "present-value"))
    return encoded([*place, *enclose(3, [value_tag(name, raw)]), context(4, priority)])


def results(service: int, data: bytes | bytearray) -> dict[Reference, Result]:
    """What the acknowledgement of a read holds, by the object and property that it names itself."""
    tags = Tags(data)
    if service == READ:
        reference = tags.reference(tags.object(), 1)
        return {reference: tags.enclosed(3)}
    found: dict[Reference, Result] = {}
    while tags.left():
        name = tags.object()
        for _ in tags.within(1):
            if (reference := tags.reference(name, 2)) in found:
                raise Garbled
            found[reference] = (
                error_name(tags.enclosed(5)) if tags.next_is(TagClass.opening, 5) else tags.enclosed(4)
            )
    return found


def error_name(class_and_code: Sequence[Any]) -> str:
    if len(class_and_code) != 2 or not isinstance(class_and_code[1], int):
        raise Garbled
    return named(ErrorCode, class_and_code[1])


@lru_cache(maxsize=1024)
def named(enumeration: Any, number: int) -> str:
    """Its name in the standard, or else the number."""
    return str(enumeration(number)) if 0 <= number < 2**32 else "?"


def value_of(tag: Any) -> Any:
    """A bit string is a list, an object is its name, and what has no use here is `NotImplemented`."""
    kind, data = tag.tag_number if tag.tag_class == TagClass.application else None, tag.tag_data
    if kind == TagNumber.null:
        return None
    if kind in (TagNumber.unsigned, TagNumber.enumerated, TagNumber.integer) and 0 < len(data) <= 8:
        return int.from_bytes(data, signed=kind == TagNumber.integer)
    if (kind, len(data)) in ((TagNumber.real, 4), (TagNumber.double, 8)):
        return struct.unpack(">f" if len(data) == 4 else ">d", data)[0]
    if kind == TagNumber.bitString and data and data[0] < 8:
        return [byte >> 7 - bit & 1 for byte in data[1:] for bit in range(8)][: -data[0] or None]
    if kind == TagNumber.objectIdentifier:
        return _object_name(bytes(data))
    if kind == TagNumber.characterString and data:
        return bytes(data[1:]).decode(
            {3: "utf-32-be", 4: "utf-16-be", 5: "latin-1"}.get(data[0], "utf-8"), "replace"
        )
    return NotImplemented


def _object_name(data: bytes) -> str:
    if len(data) != 4:
        raise Garbled
    kind, instance = divmod(int.from_bytes(data), 2**INSTANCE_BITS)
    return f"{named(ObjectType, kind)},{instance}"


class Tags:
    """A service's data, taken from the front. Anything unexpected is `Garbled`."""

    def __init__(self, data: bytes | bytearray) -> None:
        self._tags = decoded(data)[::-1]

    def left(self) -> bool:
        return bool(self._tags)

    def next_is(self, kind: int, number: int) -> bool:
        return bool(self._tags) and (self._tags[-1].tag_class, self._tags[-1].tag_number) == (kind, number)

    def take(self, kind: int, number: int) -> bytes:
        if not self.next_is(kind, number):
            raise Garbled
        return bytes(self._tags.pop().tag_data)

    def whole(self, number: int) -> int | None:
        """An optional number."""
        given = self.next_is(TagClass.context, number)
        return int.from_bytes(self.take(TagClass.context, number)) if given else None

    def object(self) -> str:
        return _object_name(self.take(TagClass.context, 0))

    def reference(self, name: str, first: int) -> Reference:
        identifier = int.from_bytes(self.take(TagClass.context, first))
        return Reference(name, named(PropertyIdentifier, identifier), self.whole(first + 1))

    def within(self, number: int) -> Iterator[None]:
        """Yields until the closing tag is next. The caller takes something each time."""
        self.take(TagClass.opening, number)
        while not self.next_is(TagClass.closing, number):
            if not self._tags:
                raise Garbled
            yield
        self._tags.pop()

    def enclosed(self, number: int) -> list[Any]:
        return [value_of(self._tags.pop()) for _ in self.within(number)]
