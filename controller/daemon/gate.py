"""The one gate. Every write passes here, whoever asked: policy, operator, refresh, release or commissioning.

An actuator is written only if, at that moment,
1. `authority` allows it, which it never does while an interlock is tripped, latched or unreadable;
2. the unit is available, can be seen, and is not locked out;
3. no `min_off` bars the level;
4. the timers have been saved, so that a restart knows of the write;
5. each interlock's contact, read once more, is still clear. One that is not is latched at once.
"""

from controller.daemon.authority import INTERLOCKED, Authority
from controller.daemon.clock import Clock
from controller.daemon.retainer import Retainer
from controller.daemon.unit import Command, Unit
from controller.field.driver import Written
from controller.field.field import Field
from controller.schema.points import Interlock, Output
from controller.state.equipment import Values
from controller.state.orders import Orders

START_STEP_S = 0.1  # a drive needs a moment in each state of its start sequence


class Gate:
    def __init__(self, field: Field, authority: Authority, retainer: Retainer, clock: Clock) -> None:
        site = field.site
        if site.site.mode == "shadow":
            raise PermissionError("there is no gate in shadow")
        self._field, self._authority, self._retainer, self._clock = field, authority, retainer, clock
        self._orders, self._tick_s = Orders(site), site.site.tick
        self._contacts = {name: each for name, each in site.interlocks.items() if isinstance(each, Interlock)}
        self.contacts_clear = True  # as far as this scan has seen

    def move(self, unit: Unit, level: int, values: Values) -> bool:
        """Write what differs, in order. False if the move is not allowed."""
        if not self._allows(unit, level):
            return False
        starting = level > 0 and unit.seen == 0
        # While an earlier command may yet land, or if nothing differs, the read-back is no guide.
        everything = unit.command is not None or unit.holds(values)
        writes = [
            (write, value, write.start if starting else ())
            for write, value, found in zip(unit.actuator.writes, values, unit.outputs, strict=True)
            if value is not None and (everything or value != found or (starting and write.start))
        ]
        self._retainer.before_writing(unit, sum(1 + len(start) for *_, start in writes))
        if not self._clear():
            return False

        results = []
        for write, value, start in writes:
            results.append(self._write(unit, write, value, start))
            if results[-1].outcome == "refused" and level > unit.at_most:
                break  # a start goes no further, but a stop tries every write
        refusal = next((result.detail for result in results if result.outcome == "refused"), "")
        at_s = self._clock.monotonic()
        command = Command(level, values, at_s + unit.patience_s * (not refusal), refusal)
        unit.told(command, read_back=all(result.outcome == "confirmed" for result in results))
        return True

    def refresh(self, unit: Unit) -> None:
        """Feed a device's own watchdog with what it already holds. It never starts anything."""
        every_s, level = unit.actuator.refresh, unit.at_most
        if every_s is None or self._clock.monotonic() + self._tick_s < unit.written_s + every_s:
            return
        values = unit.command.values if unit.command else unit.outputs
        stands = not unit.command.refusal if unit.command else unit.asked == level
        if stands and self._allows(unit, level) and self._clear():
            for write, value in zip(unit.actuator.writes, values, strict=True):
                if value is not None:
                    self._retainer.count(unit.name, 1)
                    self._write(unit, write, value, ())

    def fill_slot(self, unit: Unit) -> Written | None:
        """Command a unit to stay as it is. `None` if that is not allowed."""
        values = [value for value in unit.outputs if value is not None]
        if len(values) < len(unit.outputs) or not (self._allows(unit, 0) and self._clear()):
            return None
        self._retainer.before_writing(unit, len(values))
        results = [self._write(unit, *each, ()) for each in zip(unit.actuator.writes, values, strict=True)]
        return next((result for result in results if result.outcome != "confirmed"), results[0])

    def relinquish(self, output: Output) -> Written:
        """It takes our command away and gives none, so nothing bars it: not a fire, and not a lockout."""
        return self._field.relinquish(output)

    def signal(self, output: Output, value: float, *, read_back: bool = True) -> Written:
        """`remote`, the heartbeat and the alarm output move nothing, so an interlock does not bar them."""
        return self._field.write(output, value, read_back=read_back)

    def _allows(self, unit: Unit, level: int) -> bool:
        return (
            self._authority.may_write
            and self.contacts_clear
            and unit.available is True
            and unit.seen is not None
            and not self._orders.stands("lockout", unit.name)
            and self._retainer.controller.min_off_remaining_s(unit.name, level) <= 0
        )

    def _clear(self) -> bool:
        for name, contact in self._contacts.items() if self.contacts_clear else ():
            if (found := self._field.contact(contact)) is not False:
                self.contacts_clear = False
                if found:  # it may be a pulse that no poll will see
                    self._retainer.controller.interlocks.tripped.add(name)
                    self._retainer.save()
                    self._authority.change("trip", INTERLOCKED)
                break
        return self.contacts_clear

    def _write(self, unit: Unit, write: Output, value: float, start: tuple[float, ...]) -> Written:
        unit.written_s = self._clock.monotonic()
        for step in start:
            if (written := self._field.write(write, step, read_back=False)).outcome != "confirmed":
                return Written("refused", written.detail)
            self._clock.sleep(START_STEP_S)
            if not self._clear():
                return Written("refused", "an interlock tripped during its start")
        return self._field.write(write, value)
