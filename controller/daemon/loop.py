"""The daemon, a tick at a time: the scan, then alarms, then the record. Someone else keeps the time."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from datetime import datetime
from pathlib import Path

from controller.daemon.alarms import Annunciator
from controller.daemon.clock import Clock, SystemClock
from controller.daemon.forecasts import ForecastInbox
from controller.daemon.logs import log
from controller.daemon.scan import Scan, ScanCycle
from controller.decide.conditions import AlarmCondition, graded
from controller.decide.controller import Controller
from controller.decide.decision import Decision
from controller.errors import Refused
from controller.evidence.turns import turn
from controller.field.field import Field
from controller.field.poll import Poll
from controller.journal import InCharge, Journal, Tick
from controller.site import Site
from controller.state.equipment import claim_outputs, outputs_of, successor
from controller.state.lock import claim_state, open_state_dir
from controller.views.publishers import Publishers

WIRING = ("devices", "sensors", "actuators", "interlocks", "handover", "alarms")
SLOW_SCANS, SLOW_SCAN_S = 3, 1.0  # so many in a row, each longer than this and than a tick, are an alarm


class Daemon(AbstractContextManager["Daemon"]):
    def __init__(self, site: Site, clock: Clock | None = None, path: Path | None = None) -> None:
        """Raises `Refused` if the site is already running. `path` is its file, to tell it from a copy."""
        self._clock = clock or SystemClock()
        controller = Controller(site, rested=False, shadow=site.site.mode == "shadow")
        with ExitStack() as held:
            held.enter_context(claim_state(site))
            self._outputs = held.enter_context(claim_outputs(site))
            self._journal, self._publishers = Journal(site), Publishers(site)
            self._forecasts = ForecastInbox(site, self._clock)
            held.callback(lambda: self._forecasts.close())  # a reload replaces it
            self._cycle = ScanCycle(controller, self._clock, self._note)
            self._cycle.retainer.state.site_file = os.path.abspath(path) if path else ""
            self._held = held.pop_all()
        self.alarms = Annunciator()
        self.summary = "Starting."
        self._reload_trouble: str | None = None
        self._reloading: tuple[Controller, Callable[[], None]] | None = None
        self._scan_s, self._slow_scans = 0.0, 0
        settings = site.site
        text = f"Started in {settings.mode} mode, on the policy {settings.policy}."
        self._note("start", text, site=settings.name, mode=settings.mode, policy=settings.policy)

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def site(self) -> Site:
        return self._cycle.site

    @property
    def controller(self) -> Controller:
        return self._cycle.retainer.controller

    @property
    def field(self) -> Field:
        return self._cycle.field

    def tick(self) -> Decision:
        if self._reloading:
            try:
                self._reload_when_stopped(*self._reloading)
            except Refused as refusal:
                self.refuse_reload(refusal)
        cycle, site, now, began_s = self._cycle, self.site, self._clock.now(), self._clock.monotonic()
        interlocks = self.controller.interlocks.states
        not_ours = self._why_not_our_turn(now)
        poll, decision = cycle.scan(not not_ours, forecasts=self._forecasts.collect())
        self._scan_s = self._clock.monotonic() - began_s
        self._slow_scans = (self._slow_scans + 1) * (self._scan_s > max(SLOW_SCAN_S, site.site.tick))

        anew = [
            f"interlock:{name}"
            for name, state in self.controller.interlocks.states.items()
            if state != "cleared" and interlocks.get(name, state) != state
        ]
        conditions = self._own_conditions() | self._forecasts.explained(decision.conditions)
        self.alarms.update(now, conditions | cycle.conditions(poll), anew)
        if cycle.writer:
            cycle.writer.handshake.signal_alarm(not self.alarms.critical, poll.alarm_output)

        in_charge, self.summary = self._who(decision, not_ours)
        tick = self._described(poll, decision, in_charge)
        if self._journal.record(tick):
            _log_decision("decision", tick)
        elif decision.decided:
            _log_decision("not in the journal", tick)
        self._publishers.show(tick)
        return decision

    def reload(self, site: Site, accepted: Callable[[], None] = lambda: None) -> None:
        """Go on with a new site file and the same timers. If it raises `Refused`, nothing has changed.

        Units that the new file drops are stopped first, over the next ticks. Then it calls `accepted`.
        """
        old, controller = self.site, Controller(site, rested=False, shadow=site.site.mode == "shadow")
        if controller.policy_refusal:
            raise Refused(controller.policy_refusal)
        if (site.site.name, site.site.state_dir) != (old.site.name, old.site.state_dir):
            raise Refused("site.name and site.state_dir cannot change while the daemon runs; restart it")
        open_state_dir(site)
        ForecastInbox(site, self._clock).close()  # it may refuse a certificate
        outputs = outputs_of(site)
        for name, addresses in outputs_of(old).items():
            unit = self._cycle.units[name]
            unit.dropped = not (unit.actuator.setpoints or successor(name, addresses, outputs))
        self._reload_when_stopped(controller, accepted)

    def refuse_reload(self, refusal: Refused) -> None:
        self._keep_all_units()
        self._reload_trouble = f"The new site file is refused, and the old one stays in use: {refusal}"
        self._note("reload refused", self._reload_trouble)

    def close(self) -> None:
        with self._held:
            try:
                self._hand_back()
            finally:
                self._cycle.close()
                self._note("stop", "Stopped.")
                self._journal.close()
                self._publishers.close()

    def _reload_when_stopped(self, controller: Controller, accepted: Callable[[], None]) -> None:
        site, cycle, at_s = controller.site, self._cycle, self._clock.monotonic()
        dropped = [unit for unit in cycle.units.values() if unit.dropped and unit.seen is not None]
        running = [unit.name for unit in dropped if not unit.has_run_on(at_s)]
        if running and cycle.authority.holds:
            self._reloading = (controller, accepted)
            self._reload_trouble = f"The new site file drops {', '.join(running)}, which must stop first."
            return
        if _is_rewired(cycle.site, site):
            self._rewire(controller)
        else:
            cycle.adopt(controller)
        self._journal.close()
        self._publishers.reload(site)
        self._forecasts.close()
        self._forecasts = ForecastInbox(site, self._clock)
        self._journal, self._reload_trouble, self._reloading = Journal(site), None, None
        self._note("reload", f"Reloaded in {site.site.mode} mode, on the policy {site.site.policy}.")
        accepted()

    def _keep_all_units(self) -> None:
        self._reloading = None
        for unit in self._cycle.units.values():
            unit.dropped = False

    def _rewire(self, controller: Controller) -> None:
        """The equipment is handed back through the wiring that took it."""
        self._outputs.close()
        try:  # whatever would refuse the new wiring does so before we let go
            Field(controller.site).close()
            claim_outputs(controller.site).close()
        except Refused:
            self._keep_all_units()
            raise
        finally:
            self._outputs.enter_context(claim_outputs(self.site))
        for unit in (unit for unit in self._cycle.units.values() if unit.dropped and not unit.at_most):
            self._cycle.retainer.state.as_found.pop(unit.name, None)
        self._hand_back()
        recalled = self._cycle.retainer.pass_on()
        self._cycle.close()
        self._outputs.close()
        self._cycle = ScanCycle(controller, self._clock, self._note, recalled)
        self._outputs.enter_context(claim_outputs(controller.site))

    def _hand_back(self) -> None:
        def show(scan: Scan) -> None:
            verb = "is handing" if self._cycle.authority.may_write else "has handed"
            in_charge, self.summary = self._who(scan.decision, f"Airwarden {verb} the equipment back.")
            self._publishers.show(self._described(*scan, in_charge))

        for text in self._cycle.release(show=show):
            self._note("not released", text)

    def _own_conditions(self) -> dict[str, AlarmCondition]:
        troubles = {
            "journal": self._journal.trouble,
            "views": self._publishers.trouble,
            "reload": self._reload_trouble,
        }
        if self._slow_scans >= SLOW_SCANS:
            troubles["slow-scan"] = (
                f"A scan takes {self._scan_s:.1f} s, and `tick` is {self.site.site.tick:g} s. "
                "Mend the device that is slow, or lengthen `tick`."
            )
        return graded("warning", troubles)

    def _why_not_our_turn(self, now: datetime) -> str:
        if self.site.site.mode != "trial":
            return ""
        if self._cycle.why_clock_unset():
            return "The trial waits, because the clock is not set."
        ours = turn(self.site, now).who == "daemon"
        return "" if ours else "In this block of the trial, it is the legacy controller's turn."

    def _who(self, decision: Decision, not_ours: str) -> tuple[InCharge, str]:
        authority = self._cycle.authority
        if not decision.in_control:
            return "interlock", " ".join(decision.reasons)
        if authority.state == "interlocked":
            return "interlock", "An interlock has just tripped, so Airwarden is not in control."
        if authority.state == "shadow":
            return "legacy", "In shadow: Airwarden decides, and writes nothing."
        if not_ours:
            return "legacy", not_ours
        if authority.holds:
            return "daemon", "Airwarden is in control."
        return "legacy", f"Airwarden is not in control: {authority.why_not or 'it is about to take over.'}"

    def _described(self, poll: Poll, decision: Decision, in_charge: InCharge) -> Tick:
        orders = self._cycle.overrides
        return Tick(
            at=self._clock.now(),
            decision=decision,
            in_charge=in_charge,
            readings=poll.readings | decision.readings,
            running=poll.levels,
            compressors=poll.running,
            problems=poll.problems,
            alarms=self.alarms.active,
            why=self.summary,
            ages_s=poll.ages,
            hold=orders.holds,
            hold_left_s=orders.hold_left_s(self._clock.monotonic()),
            locked=orders.lockouts,
            min_off_remaining_s=self.controller.min_off_remaining_s,
            writes=self._cycle.retainer.state.writes,
            authority=self._cycle.authority.state,
            scan_s=self._scan_s,
            interlocks=self.controller.interlocks.states,
            available=poll.available,
            outputs=poll.outputs,
            overridden=poll.overridden,
        )

    def _note(self, kind: str, text: str, **detail: object) -> None:
        self._journal.note(self._clock.now(), kind, text=text, **detail)
        log.info(kind, text=text, **detail)


def _is_rewired(old: Site, new: Site) -> bool:
    same = (new.site.mode, new.site.tick) == (old.site.mode, old.site.tick)
    return not same or any(getattr(new, table) != getattr(old, table) for table in WIRING)


def _log_decision(event: str, tick: Tick) -> None:
    made = tick.decision
    log.info(
        event,
        at=tick.at.isoformat(),
        in_charge=tick.in_charge,
        source=made.source,
        proposed=made.proposed,
        levels=made.levels,
        reasons=made.reasons,
    )
