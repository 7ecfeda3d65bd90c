"""The first writes to a site, with someone watching. They pass the same gate and rules as any other."""

import time
from graphlib import TopologicalSorter

from controller.commissioning import inspection
from controller.commissioning.attendant import Attendant, Stopped
from controller.commissioning.steering import Steering
from controller.daemon.scan import ScanCycle
from controller.daemon.unit import Unit
from controller.daemon.writer import Writer
from controller.field.poll import Poll
from controller.journal import Step
from controller.views.wording import level_name

MESSAGES_S = 300.0  # how long a silent MQTT sensor is waited for
METER_TICKS = 9  # and how long the meter has to show a change


class Commissioner:
    def __init__(self, cycle: ScanCycle, writer: Writer, attendant: Attendant) -> None:
        self._cycle, self._writer, self._attendant, self._site = cycle, writer, attendant, cycle.site
        self._steering = Steering(cycle, writer, attendant)
        outputs = [write for unit in self._site.actuators.values() for write in unit.writes]
        self._priorities = {self._site.devices[o.device].priority or 0 for o in outputs if o.relinquishes}
        self.steps: list[Step] = []
        self.complete = True  # nothing was left out, but for what required ventilation forbids

    def run(self, watchdog_s: float, alarm_only: bool) -> None:
        """It stops at the first failure, because wiring that is wrong in one place cannot be trusted."""
        try:
            if alarm_only:
                self._alarm()
                return
            self._readings()
            if self._priorities:
                self._fire_priority()
            self._take()
            for unit in self._dependents_first():
                self._levels(unit)
            if self._site.alarms.output:
                self._alarm()
            if self._site.handover.heartbeat:
                self._heartbeat(watchdog_s)
        except Stopped as stop:
            self.complete = False
            self._attendant.say(f"\n{stop}")
        finally:
            if left := self._steering.leave():
                self.steps.append(Step(step="putting back", passed=False, detail=left))
                self._attendant.say(f"FAILED  putting back: {left}")

    def _alarm(self) -> None:
        if not self._wants("alarm output", "Test the alarm output, first with no alarm and then with one?"):
            return
        field, handshake = self._cycle.field, self._writer.handshake
        found, fault = field.poll().alarm_output, ""
        try:
            for well, shows in ((True, "no alarm"), (False, "an alarm")):
                if not fault:
                    handshake.signal_alarm(well, field.poll().alarm_output)
                    fault = handshake.troubles.get("alarm-output", "")
                if not fault and not self._agrees(f"Does the control room show {shows} from Airwarden?"):
                    fault = f"The control room did not show {shows}."
        finally:
            handshake.signal_alarm(bool(found), field.poll().alarm_output)
        self._judge("alarm output", fault, "The control room saw it clear, and then saw the alarm.")

    def _readings(self) -> None:
        field, site = self._cycle.field, self._site
        poll = field.poll()
        spoken = {source.name for source in field.sources if source.kwh_per_count or not source.point.polled}
        for _ in self._attendant.waiting(MESSAGES_S):
            poll = field.poll()
            silent = [name for name in inspection.unknown(site, poll) if name in spoken]
            if poll.alarms or not silent:
                break
            self._attendant.mention(f"Waiting for a message from {', '.join(silent)}.")
        self._attendant.say("\n".join(inspection.shown(site, poll)))
        fault = " ".join(inspection.odd_readings(site, poll))
        if not fault and not self._agrees("Do these agree with the instruments, and with what is running?"):
            fault = "They do not agree with the instruments: `airwarden probe` shows the raw words."
        self._judge("readings", fault, "They agree with the instruments.")

    def _fire_priority(self) -> None:
        """Nothing on the wire shows this before there is a fire."""
        ours = min(self._priorities)
        agreed = self._agrees(f"Do all fire and smoke commands outrank priority {ours}, with a lower number?")
        fault = f"Have the building system give them at priority 1 or 2, or priority {ours} would block them."
        self._judge("fire priority", fault * (not agreed), f"The operator confirms that they outrank {ours}.")

    def _take(self) -> None:
        if not self._agrees("The room's limits are not enforced during this test. Take control now?"):
            raise Stopped("Nothing was written.")
        self._judge("takeover", self._steering.take(), "Airwarden is in control.")

    def _levels(self, unit: Unit) -> None:
        """Up first and then down, so that no level has to wait for its own `min_off`."""
        name, found, top = unit.name, unit.at_most, unit.actuator.level_count - 1
        cycle, steering = self._cycle, self._steering
        if cycle.is_locked(name):
            self.complete = False
            self._skip(name, cycle.inhibit_reason(name, found, steering.scan().decision))
            return
        others = f" (this may move {', '.join(names)} too)" if (names := steering.companions(unit)) else ""
        for level in [*range(found + 1, top + 1), *range(min(found, top - 1), -1, -1)]:
            step = f"{name} at level {level}"
            if not self._wants(step, f"Move {name} to {level_name(unit.actuator, level)}{others}?"):
                continue
            before = steering.scan().poll
            (after, decision), short = steering.move(unit, level)
            if not short:
                self._witness(step, unit, level, before)
            elif not unit.failures and any(reason.rule == "require" for reason in decision.overrides):
                self._skip(step, "The site file requires another level during these hours.")
            else:
                self._judge(
                    step, f"{cycle.inhibit_reason(name, level, decision)} {inspection.strays(after, name)}"
                )
        steering.put_back(patient=False)

    def _witness(self, step: str, unit: Unit, level: int, before: Poll) -> None:
        """The outputs read back, but only feedback, the meter or the operator can say what moved."""
        actuator = unit.actuator
        telling = actuator.feedback and actuator.feedback.values.count(actuator.feedback.values[level]) == 1
        for _ in self._attendant.waiting(max(unit.patience_s, METER_TICKS * self._site.site.tick, 2.0)):
            after = self._steering.scan().poll
            fault = inspection.odd_feedback(self._cycle.field, unit.name, level)
            if not (fault or telling):
                fault = inspection.odd_power(self._site, before, after)
            if not fault:
                break
        does = f"running at level {level}" if level else "stopped"
        if actuator.role == "damper" or actuator.coil == "chilled-water":
            does = f"in the position for {level_name(actuator, level)}"
        if actuator.setpoints:
            does = f"showing a setpoint of {actuator.setpoints[level]:g}"
        if not (fault or telling or self._agrees(f"Look at {unit.name}. Is it {does}?")):
            fault = "The operator did not see it: check `address`, `values` and `scale`."
        self._judge(step, fault, "Its feedback confirms it." if telling else "The operator saw it.")

    def _heartbeat(self, watchdog_s: float) -> None:
        other = self._site.other_controller
        if not self._wants("heartbeat", f"Stop the heartbeat, to see {other} take over?"):
            return
        self._steering.put_back()
        authority, began_s = self._cycle.authority, time.monotonic()
        self._attendant.say(f"  The heartbeat has stopped. Waiting for up to {watchdog_s:g} s.")

        def is_ours() -> bool:
            self._writer.observe(self._cycle.field.poll(), time.monotonic())
            return authority.holds or self._writer.slots.any_filled

        for _ in self._attendant.waiting(watchdog_s):
            if not is_ours():
                break
        if self._site.handover.remote or self._priorities:
            taken = not is_ours()
        else:
            taken = self._attendant.agrees(f"Has {other} taken over?", lambda: None)
        if taken:
            self._writer.let_go(False, f"{other} has taken over.")
        what = f"priority {min(self._priorities)} of each output" if self._priorities else "`remote`"
        subject = f"The{other.removeprefix('the')}"
        fault = f"{subject} ignores the heartbeat: it did not take over and clear {what} in {watchdog_s:g} s."
        self._judge(
            "heartbeat",
            fault * (not taken),
            f"{subject} took over within {time.monotonic() - began_s:.0f} s.",
        )

    def _dependents_first(self) -> list[Unit]:
        units, banks = self._cycle.units, self._site.banks
        needed_by = {bank: [u.bank for u in units.values() if bank in u.actuator.needs] for bank in banks}
        return [units[name] for bank in TopologicalSorter(needed_by).static_order() for name in banks[bank]]

    def _agrees(self, question: str) -> bool:
        return self._attendant.agrees(question, lambda: self._cycle.authority.holds and self._steering.scan())

    def _wants(self, step: str, question: str) -> bool:
        if not (wanted := self._agrees(question)):
            self.complete = False
            self._skip(step, "The operator left it out.")
        return wanted

    def _skip(self, step: str, why: str) -> None:
        self.steps.append(Step(step=step, passed=None, detail=why))
        self._attendant.say(f"  skipped  {step}: {why}")

    def _judge(self, step: str, fault: str, otherwise: str = "") -> None:
        self.steps.append(Step(step=step, passed=not fault, detail=fault.strip() or otherwise))
        if fault:
            raise Stopped(f"FAILED  {step}: {fault.strip()}")
        self._attendant.say(f"  passed  {step}: {otherwise}")
