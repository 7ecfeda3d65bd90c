"""Everything behind the ports: the room, its machines, the PLC and their registers. It holds no socket."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from controller.schema.points import Interlock
from controller.site import Site
from simulators.devices.faults import Faults
from simulators.devices.machines import Machine
from simulators.devices.plc import Plc
from simulators.devices.room import Room
from simulators.devices.wiring import Wiring

MOST_KEPT = 100_000  # of each record, so that a simulator can run for ever
VOLTS = 600.0


class Frame(NamedTuple):
    """A request as it came off the wire. On BACnet: its service, first object and priority."""

    at_s: float
    device: str
    function: int
    table: str
    address: int
    size: int  # registers or bits
    values: tuple[Any, ...]  # of a write. `None` relinquishes
    points: frozenset[str]  # the points that it touches, and their actuators


class Change(NamedTuple):
    """A machine truly went to a level."""

    at_s: float
    actuator: str
    level: int


class PlantRoom:
    def __init__(
        self,
        site: Site,
        room: Room,
        thermostat: bool,
        clock: Callable[[], float],
        now: Callable[[], datetime],
    ) -> None:
        self._site, self.room, self._thermostat, self.clock = site, room, thermostat, clock
        self.lock, self.faults = threading.RLock(), Faults()
        self.wiring = wiring = Wiring(site, self.faults, now)
        self.plc = Plc(site, wiring, self.faults)
        self.machines = {
            name: Machine(name, unit, wiring, self.faults) for name, unit in site.actuators.items()
        }
        self.frames: deque[Frame] = deque(maxlen=MOST_KEPT)
        self.writes: deque[Frame] = deque(maxlen=MOST_KEPT)
        self.changes: deque[Change] = deque(maxlen=MOST_KEPT)
        self.levels = dict.fromkeys(site.actuators, 0)
        self._total_kwh = 100.0
        self._lagging: list[tuple[float, Frame]] = []
        for name, level in self.plc.wants(room).items():
            self.machines[name].drive_to(level if thermostat or site.actuators[name].setpoints else 0)
        self._report()
        room.meter(self.levels)
        self.refresh()

    def pass_minute(self) -> None:
        self.room.pass_minute(self.levels, [fault.target for fault in self.faults if fault.kind == "stuck"])
        if "hvac_power" in self._site.sensors:
            self._total_kwh += self.room.readings()["hvac_power"] / 60
        if self._thermostat:
            wanted = self.plc.wants(self.room)
            for name, level in wanted.items():
                # On BACnet the sequence never stops. Its commands have the lowest priority.
                if self.machines[name].has_slots or (self.plc.in_charge and not self._on_fire()):
                    self.machines[name].drive_to(level)
        self._show()

    def watch(self) -> None:
        """Let the devices' own timers run."""
        at_s = self.clock()
        while self._lagging and self._lagging[0][0] <= at_s:
            self.store(self._lagging.pop(0)[1])
        if self.plc.watch(at_s):
            self.refresh()
        if [machine for machine in self.machines.values() if machine.watch(at_s)]:
            self._report()

    def refresh(self) -> None:
        """After a fault has come or gone."""
        self.wiring.rewire()
        on_fire = self._on_fire()
        for machine in self.machines.values():
            if machine.has_slots:
                machine.override(on_fire)
            elif on_fire and not machine.actuator.setpoints:
                machine.drive_to(0)
            machine.obey()
        self._show()

    def record(self, frame: Frame, is_write: bool) -> None:
        with self.lock:
            self.frames.append(frame)
            if is_write:
                self.writes.append(frame)

    def carry_out(self, frame: Frame) -> Sequence[int] | None:
        """The words read or written, or `None` if there is no such address."""
        with self.lock:
            table = self.wiring.tables[frame.device][frame.table]
            fixed = self._site.devices[frame.device].fixed_read(frame.table, frame.address, frame.address + 1)
            if fixed and not frame.values and fixed != range(frame.address, frame.address + frame.size):
                return None
            try:
                words = [table[address] for address in range(frame.address, frame.address + frame.size)]
            except KeyError:
                return None
            if frame.values:
                self.take(frame)
            elif self.faults:
                self.faults.sampled(frame.points)
            return frame.values or words

    def store(self, frame: Frame) -> None:
        if found := self.wiring.objects[frame.device].get(frame.table):
            found.command(frame.values[0], frame.address)
        else:
            self.wiring.tables[frame.device][frame.table].update(enumerate(frame.values, frame.address))
        written = [machine for name, machine in self.machines.items() if f"{name}.write" in frame.points]
        before = (self.plc.in_charge, dict(self.levels))
        self.plc.written(self.clock(), actuator=bool(written))
        for machine in written:
            machine.written_s = self.clock()
        if written:
            for machine in self.machines.values() if self.faults else written:
                machine.obey()
            self._report()
        if before != (self.plc.in_charge, self.levels):
            self.room.meter(self.levels)
            self._show_sensor("hvac_power", self.room.readings().get("hvac_power"))

    def take(self, frame: Frame) -> None:
        faults, targets = self.faults, {frame.device, *frame.points}
        if clamp := faults.strike("clamped", targets):
            frame = frame._replace(
                values=tuple(word and type(word)(min(word, clamp.value)) for word in frame.values)
            )
        if faults.strike("ignored", targets) or faults.on("unplugged", targets):
            return
        if lag := faults.strike("lag", targets):
            self._lagging.append((frame.at_s + lag.value, frame))
        else:
            self.store(frame)

    def _on_fire(self) -> bool:
        tripped = (self._site.interlocks[fault.target] for fault in self.faults if fault.kind == "trip")
        return any(isinstance(interlock, Interlock) and interlock.latch for interlock in tripped)

    def _show(self) -> None:
        readings, show, on = self.room.readings(), self.wiring.show, self.faults.on
        for name, interlock in self._site.interlocks.items():
            if isinstance(interlock, Interlock):
                show(name, bool(on("trip", [name])))
            elif on("trip", [name]):
                readings[interlock.sensor] = 1.5 * interlock.above
        for name in self._site.sensors:
            value = readings.get(name, 0.0)
            self._show_sensor(name, value if value == value else 0.0)
        for name, device in self._site.devices.items():
            for alarm in device.alarms:
                show(f"{name}.alarms.{alarm}", False)
            show(f"{name}.healthy", not on("unplugged", [name]))
        self._report()

    def _show_sensor(self, name: str, value: Any) -> None:
        """A power is shown as the site file reads it: as it is, as a counter, or as a current."""
        for point in self.wiring.declared.get(name, [])[:1]:
            if name == "hvac_power" and point.kwh_per_count:
                value = self._total_kwh / point.kwh_per_count
            elif point.volts is not None and value is not None:
                value = 1000 * value / (VOLTS if isinstance(point.volts, str) else point.volts)
            self.wiring.show(name, VOLTS if point.unit == "V" else value)

    def _report(self) -> None:
        for name, machine in self.machines.items():
            machine.report(self.room.compressors.get(name, machine.level > 0))
            if machine.level != self.levels[name]:
                self.levels[name] = machine.level
                self.changes.append(Change(self.clock(), name, machine.level))
