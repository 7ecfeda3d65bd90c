"""Moving units by hand for commissioning, and putting them back as they were found."""

import time
from collections.abc import Collection

from controller.commissioning.attendant import Attendant, Stopped
from controller.daemon.release import Targets, longest_wait_s, short_of
from controller.daemon.scan import Scan, ScanCycle
from controller.daemon.unit import Unit
from controller.daemon.writer import Writer


class Steering:
    def __init__(self, cycle: ScanCycle, writer: Writer, attendant: Attendant) -> None:
        self._cycle, self._writer, self._attendant, self._units = cycle, writer, attendant, cycle.units
        self._authority, self._longest_s = cycle.authority, longest_wait_s(cycle.site, cycle.units)
        self._targets: Targets = {}
        self._found: Targets = {}
        self._warned: set[str] = set()

    def take(self) -> str:
        """Take the equipment in the normal way, or say why not."""
        for _ in self._attendant.waiting(self._longest_s):
            poll, _ = self._cycle.scan(targets={})
            for name, unit in self._units.items():
                if (level := poll.levels[name]) is not None:
                    outputs = poll.outputs[name] if poll.commanded[name] == level else unit.values_at[level]
                    self._found[name] = (level, outputs)
            settling = not all(unit.is_steady(time.monotonic()) for unit in self._units.values())
            if self._authority.holds or (self._authority.why_not and not settling):
                break
        troubles = self._writer.troubles.values()
        return "" if self._authority.holds else next(iter(troubles), self._authority.why_not)

    def scan(self) -> Scan:
        last = self._cycle.scan(targets=self._targets)
        if not self._authority.holds:
            raise Stopped(
                f"Airwarden is no longer in control: {self._authority.why_not or 'the PLC took over.'}"
            )
        for key, condition in last.decision.conditions.items():
            if key.startswith("limit:") and key not in self._warned:
                self._warned.add(key)
                self._attendant.say(f"\n  Take care: {condition.cause}")
        return last

    def companions(self, unit: Unit) -> list[str]:
        """The units that `needs` may move to make way for this one."""
        return [
            name
            for name, other in self._units.items()
            if other.bank in unit.actuator.needs or unit.bank in other.actuator.needs
        ]

    def move(self, unit: Unit, level: int) -> tuple[Scan, dict[str, int]]:
        free = self.companions(unit)
        self._targets = {name: found for name, found in self._found.items() if name not in free}
        self._targets[unit.name] = (level, unit.values_at[level])
        return self._reach([unit.name], patient=True)

    def put_back(self, patient: bool = True) -> tuple[Scan, dict[str, int]]:
        """Unless `patient`, a unit that must rest first is left for later."""
        self._targets = self._found
        for unit in self._units.values():
            unit.failures.clear()
        return self._reach(self._found, patient)

    def leave(self) -> str:
        """Put everything back and let go. It returns what is not as it was found."""
        left = ""
        if self._authority.holds or (self._found and not self._authority.has_plc):
            self._attendant.say("Putting everything back. If that has to wait, Ctrl-C leaves at once.")
            try:
                (_, decision), short = self.put_back()
                left = " ".join(
                    f"{name}: {self._cycle.inhibit_reason(name, at, decision)}" for name, at in short.items()
                )
            except Stopped as stop:
                short = short_of(self._found, self._units)
                left = f"{', '.join(short)} may not be as found. {stop}" if short else ""
            self._cycle.retainer.state.owe_only(short_of(self._found, self._units))
        elif short_of(self._found, self._units) and self._authority.why_not:
            left = f"Nothing more may be written: {self._authority.why_not}"
        if self._found:
            self._writer.let_go(self._cycle.field.poll().remote, "commissioning is over.")
        return " ".join([left, *self._writer.troubles.values()]).strip()

    def _reach(self, names: Collection[str], patient: bool) -> tuple[Scan, dict[str, int]]:
        """Scan until these units are at their target, or never will be. It returns those that are not."""
        cycle, units, until_s = self._cycle, self._units, time.monotonic() + self._longest_s
        min_off_remaining_s, was_timing = cycle.retainer.controller.min_off_remaining_s, True
        while True:
            _, decision = last = self.scan()
            at_s, short = time.monotonic(), short_of({name: self._targets[name] for name in names}, units)
            able = [(n, level) for n, level in short.items() if not (units[n].failures or cycle.is_locked(n))]
            moving = any(units[name].command or decision.levels[name] == level for name, level in able)
            timing = any(min_off_remaining_s(name, level) for name, level in able)
            timed = timing or was_timing or any(r.rule in ("min_off", "run_on") for r in decision.overrides)
            if not (moving or (patient and timed and able)) or at_s > until_s:
                return last, short
            if timing or not (moving or was_timing):
                self._attendant.mention(cycle.inhibit_reason(*able[0], decision))
            was_timing = timing  # a unit of a group is asked for one tick after its rest has ended
            self._attendant.pause()
