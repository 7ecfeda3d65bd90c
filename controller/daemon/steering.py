"""Moving units by hand for commissioning, and putting them back as they were found."""

import time
from collections.abc import Collection

from controller.daemon.aim import Aim, longest_wait_s, short_of
from controller.daemon.attendant import Attendant, Stopped
from controller.daemon.control import Control, Round
from controller.daemon.unit import Unit
from controller.daemon.writer import Writer


class Steering:
    def __init__(self, control: Control, writer: Writer, attendant: Attendant) -> None:
        self._control, self._writer, self._attendant, self._units = control, writer, attendant, control.units
        self._longest_s = longest_wait_s(control.site, control.units)
        self._aim: Aim = {}
        self._found: Aim = {}
        self._warned: set[str] = set()

    def take(self) -> str:
        """Take the equipment in the normal way, or say why not."""

        def is_waiting() -> bool:
            poll, _ = self._control.tick(aim={})
            for name, unit in self._units.items():
                if (level := poll.levels[name]) is not None:
                    outputs = poll.outputs[name] if poll.commanded[name] == level else unit.values_at[level]
                    self._found[name] = (level, outputs)
            settling = not all(unit.is_steady(time.monotonic()) for unit in self._units.values())
            return not self._control.ours and (settling or not self._writer.why_not)

        self._attendant.wait_while(is_waiting, self._longest_s)
        troubles = [*self._writer.handover.troubles.values(), f"It is not in control: {self._writer.why_not}"]
        return "" if self._control.ours else troubles[0]

    def tick(self) -> Round:
        last = self._control.tick(aim=self._aim)
        if not self._control.ours:
            raise Stopped(
                f"Airwarden is no longer in control: {self._writer.why_not or 'the PLC took over.'}"
            )
        for key, concern in last.decision.concerns.items():
            if key.startswith("limit:") and key not in self._warned:
                self._warned.add(key)
                self._attendant.say(f"\n  Take care: {concern.cause}")
        return last

    def move(self, unit: Unit, level: int) -> tuple[Round, list[str]]:
        """Others stay as they were found, but for those that the rules may have to move to make way."""
        related = {unit.bank, *unit.actuator.needs}
        related |= {other.name for other in self._units.values() if unit.bank in other.actuator.needs}
        for row in self._control.site.require:
            if {unit.name, unit.bank} & {*row.actuators}:
                related |= {*row.actuators}
        self._aim = {n: found for n, found in self._found.items() if not {n, self._units[n].bank} & related}
        self._aim[unit.name] = (level, unit.values_at[level])
        return self._reach([unit.name], patient=True)

    def put_back(self, patient: bool = True) -> tuple[Round, list[str]]:
        """Unless `patient`, a unit that must rest first is left for later."""
        self._aim = self._found
        for unit in self._units.values():
            unit.failures.clear()
        return self._reach(self._found, patient)

    def leave(self) -> str:
        """Put everything back and let go. It returns what is not as it was found."""
        left = ""
        if self._control.ours:
            self._attendant.say("Putting everything back. If that has to wait, Ctrl-C leaves at once.")
            try:
                (_, decision), short = self.put_back()
                left = " ".join(f"{name}: {self._control.hindrance(name, decision)}" for name in short)
            except Stopped as stop:
                short = short_of(self._found, self._units)
                left = f"{', '.join(short)} may not be as found. {stop}" if short else ""
            self._writer.settle_up(self._found)
        elif short_of(self._found, self._units) and self._writer.why_not:
            left = f"Nothing more may be written: {self._writer.why_not}"
        if self._found:
            self._writer.let_go(self._control.field.poll().remote, "commissioning is over.")
        return " ".join([left, *self._writer.handover.troubles.values()]).strip()

    def _reach(self, names: Collection[str], patient: bool) -> tuple[Round, list[str]]:
        """Tick until these units are at their aim, or will not get there. It returns those that are not."""
        control, units, until_s = self._control, self._units, time.monotonic() + self._longest_s
        while True:
            _, decision = last = self.tick()
            at_s, short = time.monotonic(), short_of({name: self._aim[name] for name in names}, units)
            hopeful = [
                name for name in short if not (units[name].failures or control.is_locked(units[name], at_s))
            ]
            moving = any(
                units[name].command or decision.levels[name] == self._aim[name][0] for name in hopeful
            )
            resting = any(control.keeper.controller.resting_s(name, self._aim[name][0]) for name in hopeful)
            timed = resting or any(reason.rule in ("min_off", "run_on") for reason in decision.overrides)
            if not (moving or (patient and timed and hopeful)) or at_s > until_s:
                return last, short
            if not moving:
                self._attendant.mention(control.hindrance(hopeful[0], decision))
            self._attendant.pause()
