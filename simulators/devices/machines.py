"""One actuator as a machine: what it makes of its registers, and what it reports back."""

import math
from typing import cast

from controller.schema.actuators import Actuator
from controller.schema.points import Write
from controller.schema.protocols.bacnet import to_raw
from simulators.devices.drives import Drive
from simulators.devices.faults import Faults
from simulators.devices.wiring import Wiring

MISSED_REFRESHES = 3
FIRE_PRIORITY = 2


class Machine:
    def __init__(self, name: str, actuator: Actuator, wiring: Wiring, faults: Faults) -> None:
        self.name, self.actuator, self._wiring, self._faults = name, actuator, wiring, faults
        self.level = 0  # what it truly does
        self.has_slots = actuator.writes[0].relinquishes
        self._overrides: dict[int, int] = {}  # levels, by priority
        self._started = False  # a drive that has been through its start sequence
        self._words: list[float] = []  # the last few that its control word has held
        self.written_s = math.inf
        self._drive = next((Drive(write, wiring) for write in self._writes if write.control_word), None)

    @property
    def _writes(self) -> list[Write]:
        return cast(list[Write], self._wiring.actual[f"{self.name}.write"])

    def drive_to(self, level: int) -> None:
        """As the PLC does over its own wires, with no sequence to keep and no watchdog to feed."""
        for write in self._writes:
            self._wiring.put(write, write.values[level])
        self._started, self.written_s = level > 0, math.inf
        if self._drive:
            self._drive.inhibited = False
        self.obey()

    def override(self, on_fire: bool) -> None:
        """Command it as a fire system and an operator would on BACnet, and take back what no longer holds."""
        wanted = {
            fault.value: self.level
            for fault in self._faults
            if (fault.kind, fault.target) == ("overridden", self.name)
        }
        wanted = {priority: self._overrides.get(priority, level) for priority, level in wanted.items()}
        wanted |= {FIRE_PRIORITY: 0} if on_fire else {}
        for write in self._writes:
            for priority in self._overrides | wanted:
                raw = to_raw(write, write.values[wanted[priority]]) if priority in wanted else None
                self._wiring.object_of(write).command(raw, priority)
        self._overrides = wanted

    def watch(self, at_s: float) -> bool:
        """Fall to level 0 if nobody has written for too long, and say whether that happened."""
        reverts, refresh = self._faults.on("reverts", [self.name]), self.actuator.refresh
        patience_s = reverts.value if reverts else MISSED_REFRESHES * (refresh or math.inf)
        if starved := bool(at_s - self.written_s > patience_s):
            self.drive_to(0)
        return starved

    def obey(self) -> None:
        """Go to the level that is nearest to what the registers hold. The last write counts most."""
        if self._faults.on("hand", [self.name]):
            return
        held = [(write, self._wiring.value(write)) for write in reversed(self._writes)]
        level = min(
            range(self.actuator.level_count),
            key=lambda level: [abs(write.values[level] - value) for write, value in held],
        )
        if self._drive:
            level *= self._drive.turns()
        elif control := next(((write, value) for write, value in held if write.start), None):
            level *= self._runs(*control)
        stuck = self._faults.on("stuck", [self.name])
        self.level = min(level, int(stuck.value or 0)) if stuck and not self.actuator.setpoints else level

    def report(self, compressor: bool) -> None:
        show, name, feedback = self._wiring.show, self.name, self.actuator.feedback
        if self._drive:
            self._drive.show_status(self.level > 0)
        told = any(fault.target == f"{name}.feedback" for fault in self._faults)
        if feedback and (told or not (self._drive and self._drive.is_status(feedback))):
            show(f"{name}.feedback", feedback.values[self.level])
        show(f"{name}.running", compressor)
        show(f"{name}.available", not self._faults.on("hand", [name]))

    def _runs(self, control: Write, word: float) -> bool:
        if self._words[-1:] != [word]:
            self._words = [*self._words[-len(control.start) :], word]
        stepped_through = self._words[:-1] == list(control.start) or self._words[1:] == list(control.start)
        self._started = word in control.values[1:] and (self._started or stepped_through)
        return self._started
