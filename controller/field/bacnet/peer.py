"""One BACnet device as we know it: that it is the right one, and how much it can answer at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from controller.field.bacnet.link import Aborted, Link
from controller.field.bacnet.wire import LONGEST_APDU, Reference, Result
from controller.field.driver import Declined, Fault, Unreachable
from controller.schema.points import Device

USUAL_APDU = 480  # of MS/TP, until the device has said
HEAD_BYTES, OBJECT_BYTES = 4, 7  # of a reply, and of each object in it
PROPERTY_BYTES = {"priority-array": 84, "object-name": 64, "object-list": 13}  # the others fit in ten

T = TypeVar("T")


class Peer:
    def __init__(self, link: Link, device: Device) -> None:
        self._link, self.device = link, device
        self.room = USUAL_APDU  # in a reply. With none, properties are read one by one
        self.met = False
        self._most, self._proven, self._unanswered = LONGEST_APDU, 0, 0  # two sizes of reply, and a count
        self.facts: dict[Reference, Result] = {}  # what seldom changes, such as units

    def forget(self) -> None:
        self.met, self.facts = False, {}

    def meet(self) -> None:
        """A changed address must not lead commands to another device that has the same objects."""
        if not self.met:
            device = self.device
            size = self._one(Reference(f"device,{device.id}", "max-apdu-length-accepted"))
            if size == "unknown-object":
                raise Fault(f"{device.endpoint} is not device {device.id}; check `id` and `url`")
            given = size[0] if isinstance(size, list) and size and isinstance(size[0], int) else USUAL_APDU
            self.room, self.met = min(given, self._most), True

    def read(self, references: Sequence[Reference]) -> dict[Reference, Result]:
        """In as few requests as fit. A device that refuses one gets smaller ones, down to single reads."""
        self.meet()
        found: dict[Reference, Result] = {}
        while left := [reference for reference in dict.fromkeys(references) if reference not in found]:
            for batch in batches(left, lambda reference: [reference], self.room):
                unproven = len(batch) > 1 and reply_bytes(batch) > self._proven
                try:
                    found.update(zip(batch, self._link.read(self.device, tuple(batch)), strict=True))
                except (Aborted, Declined) as refusal:
                    if len(batch) == 1:
                        raise
                    found[batch[0]] = self._one(batch[0])  # if this fails too, size is not the trouble
                    self.room = 0 if str(refusal) == "unrecognized-service" else reply_bytes(batch) // 2
                    break
                except Fault as fault:
                    if unproven and not isinstance(fault, Unreachable):
                        self._went_unanswered(reply_bytes(batch))
                    raise
                if unproven:
                    self._proven, self._unanswered = reply_bytes(batch), 0
        return found

    def _went_unanswered(self, size: int) -> None:
        """Some devices ignore a multiple read, and some routers drop a long reply, without a word."""
        self._unanswered += 1
        if self._unanswered > 1:
            self.room = self._most = size // 2
            self._unanswered = 0

    def _one(self, reference: Reference) -> Result:
        return self._link.read(self.device, (reference,))[0]


def reply_bytes(references: Sequence[Reference]) -> int:
    objects = len({reference.object for reference in references})
    return OBJECT_BYTES * objects + sum(PROPERTY_BYTES.get(each.property, 10) for each in references)


def batches(
    items: Sequence[T], references: Callable[[T], Sequence[Reference]], room: int
) -> Iterator[list[T]]:
    """Runs of items whose properties fit one reply. An item that is too large goes alone."""
    batch: list[T] = []
    used, last = HEAD_BYTES, ""
    for item in items:
        own = references(item)
        size = reply_bytes(own)
        shared = OBJECT_BYTES * (own[0].object == last)
        if batch and used + size - shared > room:
            yield batch
            batch, used, shared = [], HEAD_BYTES, 0
        batch.append(item)
        used, last = used + size - shared, own[-1].object
    if batch:
        yield batch
