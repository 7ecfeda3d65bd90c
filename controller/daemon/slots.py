"""Units that are commanded at a priority, as on BACnet. To hand one back is to relinquish its slot."""

from collections.abc import Mapping

from controller.daemon.gate import Gate
from controller.daemon.unit import Unit
from controller.field.driver import Written
from controller.field.poll import Poll


class PrioritySlots:
    def __init__(self, units: Mapping[str, Unit], gate: Gate) -> None:
        self._units, self._gate = [unit for unit in units.values() if unit.relinquishes], gate
        self.troubles: dict[str, str] = {}  # by alarm key
        self._readable: set[str] = set()

    @property
    def any_filled(self) -> bool:
        return any(unit.in_slot for unit in self._units)

    def observe(self, poll: Poll) -> bool:
        """Whether something else has just emptied them all, as the building system's watchdog does."""
        had_any, self._readable = self.any_filled, {*poll.slots}
        for unit in self._units:
            if unit.name in poll.slots:
                unit.in_slot = is_filled(poll, unit.name)
        return had_any and not self.any_filled

    def fill(self, poll: Poll) -> None:
        """Command what already runs. So nothing moves on a takeover, or when a higher priority lets go."""
        for unit in self._units:
            slot = poll.slots.get(unit.name, (None,))
            unit.in_slot = unit.in_slot or None  # from now on, a write may have filled it
            if unit.command or not (None in slot or (unit.overridden and slot != unit.outputs)):
                self.troubles.pop(f"slot:{unit.name}", None)
            elif written := self._gate.fill_slot(unit):
                unit.in_slot = self._judge(unit, written, "cannot be commanded") or None

    def relinquish(self) -> None:
        """A device that answers neither the poll nor one write is left until the next scan."""
        failures: set[str] = set()
        for unit in self._units:
            worst = Written("confirmed")
            for write in reversed(unit.actuator.writes) if unit.in_slot is not False else ():
                silent = write.device in failures and unit.name not in self._readable
                if silent:
                    written = Written("refused", f"{write.device} does not answer")
                else:
                    written = self._gate.relinquish(write)
                if written.outcome != "confirmed":
                    worst = written
                    failures.add(write.device)
            if self._judge(unit, worst, "is not relinquished"):
                unit.in_slot = False

    def _judge(self, unit: Unit, written: Written, failure: str) -> bool:
        self.troubles.pop(key := f"slot:{unit.name}", None)
        if written.outcome != "confirmed":
            self.troubles[key] = f"{unit.name} {failure}: {written.detail}."
        return written.outcome == "confirmed"


def is_filled(poll: Poll, name: str) -> bool:
    return any(value is not None for value in poll.slots[name])
