"""The scan cycle: read, observe, decide, retain, settle who has the equipment, and write."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from controller.daemon.authority import INTERLOCKED, Authority
from controller.daemon.clock import Clock, why_unset
from controller.daemon.logs import Note
from controller.daemon.overrides import Overrides
from controller.daemon.release import ReleaseSequence, Targets, owed, short_of
from controller.daemon.retainer import Retainer
from controller.daemon.sequencer import Sequencer
from controller.daemon.slots import is_filled
from controller.daemon.unit import Unit
from controller.daemon.writer import Writer
from controller.decide.conditions import AlarmCondition, graded
from controller.decide.controller import Controller
from controller.decide.decision import Decision
from controller.field.field import Field
from controller.field.forecasts import Slots
from controller.field.poll import Poll
from controller.figures import span
from controller.state.retained import Recalled

LONGEST_STOP_S = 30.0  # a stop waits for units to settle and take their turn, but for no timer
RELEASE_POLL_S = 0.25

Forecasts = Mapping[str, Slots] | None
Levels = dict[str, int | None]


class Scan(NamedTuple):
    poll: Poll
    decision: Decision


class ScanCycle:
    def __init__(
        self, controller: Controller, clock: Clock, note: Note, recalled: Recalled | None = None
    ) -> None:
        """The caller holds the site's locks."""
        self.site = site = controller.site
        self._clock, shadow = clock, site.site.mode == "shadow"
        self.authority = Authority(shadow, site.handover.has_plc, note)
        self.retainer, self.overrides = Retainer(controller, clock, recalled), Overrides(site, note)
        self.units = {name: Unit(site, name, note) for name in site.actuators}
        self.field = Field(
            site, writable=not shadow, clock=clock.monotonic, wall=lambda: clock.now().timestamp()
        )
        self.writer = None if shadow else Writer(self.field, self.authority, self.retainer, self.units, clock)
        self._release: ReleaseSequence | None = None  # while it is not our turn
        self._clock_fault = ""

    def why_clock_unset(self) -> str:
        return why_unset(self._clock.now(), self.retainer.state.latest_s)

    def adopt(self, controller: Controller) -> None:
        """Go on with another policy or other limits for the same wiring, without letting go."""
        self.site = controller.site
        self.retainer.adopt(controller)
        if self.writer:
            self.writer.sequencer = Sequencer(self.site, self.units)

    def scan(
        self, our_turn: bool = True, targets: Targets | None = None, forecasts: Forecasts = None
    ) -> Scan:
        """`targets` stand in for the policy and the limits."""
        poll = self.field.poll()
        targets = self._observe(poll, our_turn, self._clock.monotonic()) or targets
        locked = [name for name in self.units if self.is_locked(name)]
        running = {name: None if unit.seen is None else unit.at_most for name, unit in self.units.items()}
        decision = self._decide(poll, running, locked, targets, forecasts)
        self.retainer.keep(self.units, (running, poll.running, decision.in_control), due=decision.decided)
        if self.writer:
            self._authorise(self.writer, poll, decision, locked)
            self.writer.act(poll, decision.levels, targets, locked)
            self.field.sharing = not self.authority.holds  # the PLC may need a device's only connection
            if self.field.sharing:
                self.field.hang_up()
        return Scan(poll, decision)

    def release(self, wait: bool = False, show: Callable[[Scan], None] = lambda _: None) -> list[str]:
        """Hand the equipment back, and say what could not be done. With `wait`, sit out the timers."""
        if not (writer := self.writer):
            return []
        deadline_s = time.monotonic() + LONGEST_STOP_S
        poll, decision = last = self.scan(our_turn=False)
        while self.authority.may_write:
            moving = any(u.command or u.seen not in (None, decision.levels[n]) for n, u in self.units.items())
            if not (wait or (moving and time.monotonic() < deadline_s)):
                writer.let_go(poll.remote, "it is stopping.")
                break
            show(last)
            time.sleep(min(RELEASE_POLL_S, self.site.site.tick))
            poll, decision = last = self.scan(our_turn=False)
        if writer.troubles.keys() - {"alarm-output"}:  # one lost message must not leave the equipment ours
            writer.let_go(None)
        writer.handshake.signal_alarm(False, poll.alarm_output)
        for name, unit in self.units.items():  # with what has been confirmed since the poll
            poll.levels[name], poll.outputs[name] = unit.seen if unit.proven else None, unit.outputs
        show(last)
        return [
            f"{name} is not at its `release`, but at {self.units[name].where()}. "
            f"{self.inhibit_reason(name, level, decision)}"
            for name, level in short_of(self._release.targets if self._release else {}, self.units).items()
        ] + [*writer.troubles.values()]

    def inhibit_reason(self, name: str, level: int, decision: Decision) -> str:
        """Why a unit does not go to the level of its target."""
        if not decision.in_control:
            return " ".join(decision.reasons)
        causes = [condition.cause for _, condition in self.units[name].conditions(self._clock.monotonic())]
        if name in self.overrides.lockouts:
            causes.append(f"It is locked out: {self.overrides.lockouts[name]}")
        elif left_s := self.retainer.controller.min_off_remaining_s(name, level):
            causes.append(f"Minimum off time: {name} may not start for another {span(left_s)}.")
        rules = [text for rule, text in decision.overrides if rule not in ("hold", "needs", "policy", "rota")]
        return " ".join(causes or rules) or "It is waiting for other units to start or stop first."

    def conditions(self, poll: Poll) -> dict[str, AlarmCondition]:
        found = graded("warning", poll.alarms) | self.overrides.conditions
        for part in filter(None, (*self.units.values(), self.retainer, self.writer)):
            found.update(part.conditions(self._clock.monotonic()))
        if poll.remote and not self.writer:
            cause = "`remote` is set, but in shadow Airwarden controls nothing: clear it at the PLC."
            found["remote"] = AlarmCondition("critical", cause)
        for name in (name for name in poll.slots if not self.writer and is_filled(poll, name)):
            cause = (
                f"A command for {name} stands at Airwarden's priority, but in shadow it controls nothing. "
                "Relinquish it at the building system, or run `airwarden release` in active mode."
            )
            found[f"slot:{name}"] = AlarmCondition("critical", cause)
        if self._clock_fault:
            cause = f"The clock is not set: {self._clock_fault}. Timetables take their strictest value."
            found["clock"] = AlarmCondition("critical" if self.site.require else "warning", cause)
        if self.authority.state in ("shadow", "interlocked") and not self.authority.has_plc:
            short = short_of(owed(self.units, self.retainer.state, None), self.units)
            if left := ", ".join(f"{name} at {self.units[name].where()}" for name in short):
                cause = f"Airwarden may not write, and no PLC takes over. These are not put back: {left}."
                found["stranded"] = AlarmCondition("critical", cause)
        return found

    def close(self) -> None:
        self.retainer.close()
        self.field.close()

    def is_locked(self, name: str) -> bool:
        """Whether a unit is to be left as it is, while the others make up for it."""
        unit = self.units[name]
        unfit = unit.seen is None or not unit.is_free or unit.is_stuck(self._clock.monotonic())
        return unfit or name in self.overrides.lockouts

    def _observe(self, poll: Poll, our_turn: bool, at_s: float) -> Targets:
        """Take in the operator's orders, the PLC and each unit. It returns what a release has yet to do."""
        if resume := self.overrides.update(self._clock.now(), at_s):
            self.retainer.resume(resume.at.timestamp())
        state, self._clock_fault = self.retainer.state, self.why_clock_unset()
        if our_turn:
            self._release = None
        elif self.writer and not self._release:
            self._release = ReleaseSequence(
                self.site, self.units, state, owed(self.units, state, poll.remote), at_s
            )
        if self.writer:
            self.writer.observe(poll, at_s)
        targets = self._release.targets if self._release and not self._release.finished else {}
        for unit in self.units.values():
            unit.observe(poll, at_s, ours=self.authority.holds or bool(targets))
            if resume:
                unit.failures.clear()
        return targets

    def _decide(
        self, poll: Poll, running: Levels, locked: list[str], targets: Targets | None, forecasts: Forecasts
    ) -> Decision:
        at_s = self._clock.monotonic()
        return self.retainer.controller.step(
            self._clock.now(),
            poll.readings,
            running=running,
            compressors=poll.running,
            locked=locked,
            broken={
                name: unit.broken(at_s) for name, unit in self.units.items() if unit.failures or unit.dropped
            },
            hold=self.overrides.holds if targets is None else self._within_reach(targets, locked),
            forecasts=forecasts,
            equipment_only=targets is not None,
            clock_set=not self._clock_fault,
            unwatched=self.retainer.unwatched(self.units, at_s),
            elapsed_s=self.retainer.elapsed_s(at_s),
        )

    def _authorise(self, writer: Writer, poll: Poll, decision: Decision, locked: list[str]) -> None:
        release, at_s = self._release, self._clock.monotonic()
        due = decision.in_control and release is not None and release.goes_on(locked, at_s)
        interlock = ""
        if not decision.in_control:
            interlock = (
                INTERLOCKED
                if self.retainer.controller.interlocks.states
                else "a critical alarm forbids it to write."
            )
        cause = self.authority.advance(interlock, not release, due, self._lack(writer, poll, decision, at_s))
        if cause in ("trip", "let go"):
            writer.let_go(poll.remote)

    def _lack(self, writer: Writer, poll: Poll, decision: Decision, at_s: float) -> str:
        if all(unit.seen is None for unit in self.units.values()):
            return "none of the equipment can be seen."
        if self.authority.holds:
            return ""
        if writer.slots.any_filled:
            return "commands from before are still to be relinquished."
        for name in self.overrides.lockouts if poll.remote is False else ():
            unit = self.units[name]  # a PLC obeys the outputs from the moment that `remote` is set
            if unit.seen is not None and (unit.asked or 0) > unit.seen:
                return (
                    f"{name} is locked out, and a takeover would start it, because its outputs are still at "
                    f"{unit.where()}. Clear them at the PLC, or lift the lockout."
                )
        if decision.blind:
            return "it is waiting for good readings."
        steady = all(unit.is_steady(at_s) for unit in self.units.values())
        return "" if steady else "it is waiting for the equipment to settle."

    def _within_reach(self, targets: Targets, locked: list[str]) -> dict[str, int]:
        """A unit of a group that cannot go to its target yet stays, or another would start in its place."""
        levels = {name: level for name, (level, _) in targets.items()}
        for name, level in levels.items():
            waits = name in locked or self.retainer.controller.min_off_remaining_s(name, level)
            if waits and self.units[name].actuator.group:
                levels[name] = self.units[name].at_most
        return levels
