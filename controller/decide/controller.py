"""One site's controller, a tick at a time. It opens no device and writes no file."""

from calendar import timegm
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from controller.core import Array, rules_policy
from controller.core.holidays import Calendar
from controller.core.probes import compare_probes
from controller.core.reading_checks import first_checks
from controller.core.rulebook import Rulebook
from controller.core.snapshot import Snapshot
from controller.core.supervisor import guard_equipment, observe, rules_stand_in, supervise
from controller.core.timers import let_groups_make_up, min_off_remaining_s
from controller.decide.decision import Decision
from controller.decide.dispatch import Dispatch
from controller.decide.forecasts import KnownForecasts
from controller.decide.interlocks import Interlocks
from controller.decide.saved import Saved, restore_memory, save_memory
from controller.decide.wording import Trace
from controller.errors import Refused
from controller.policies.proposer import Proposer
from controller.site import Site, load_site


class Controller:
    def __init__(self, site: Site, *, rested: bool = True, shadow: bool = False) -> None:
        """Everything starts off. Unless `rested`, nothing may start until its `min_off` has passed.

        An unusable policy file does not raise here: `rules` controls, and `policy_refusal` says why.
        `shadow` changes only the sentences, which then say what Airwarden would do.
        """
        self.site, self.book, self._shadow = site, Rulebook(site), shadow
        self._memory = self.book.first_memory(rested)
        self._proposer = Proposer(self.book)
        self.interlocks = Interlocks(site.interlocks, shadow)
        self._dispatch = Dispatch(self.book, rested)
        self._forecasts = KnownForecasts(site)
        self._calendar = Calendar(site)
        self._last_tick_s: float | None = None

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Raises `Refused` for a bad site file, or a policy that does not fit it."""
        controller = cls(load_site(path))
        if controller.policy_refusal:
            raise Refused(controller.policy_refusal)
        return controller

    @property
    def policy_refusal(self) -> str | None:
        return self._proposer.refusal

    def step(
        self,
        now: datetime,
        readings: Mapping[str, Any],
        *,
        running: Mapping[str, int | None] | None = None,
        propose: Mapping[str, Any] | None = None,
        hold: Mapping[str, int] | None = None,
        compressors: Mapping[str, bool | None] | None = None,
        locked: Collection[str] = (),
        broken: Mapping[str, Collection[int]] | None = None,
        unwatched: Collection[str] = (),
        elapsed_s: float | None = None,
        equipment_only: bool = False,
        clock_set: bool = True,
        forecasts: Mapping[str, Sequence[tuple[datetime, datetime, float | None]]] | None = None,
    ) -> Decision:
        """Run one tick.

        `running`: the observed levels. A unit that is left out did as last decided; one that is `None`
        cannot be seen, and is left alone. `propose` stands in for the policy, and `hold` for some of its
        levels. `compressors`: whether each unit on a setpoint is running. `locked` units are left as they
        are, and `broken` levels are avoided. `elapsed_s` replaces the difference between calls' `now`.
        `unwatched` units may have run and stopped unseen, so each level that they are not at rests anew.
        With `equipment_only`, `hold` is laid over what runs, and neither the policy nor a limit has a say.
        Unless `clock_set`, timetables take their strictest value.
        `forecasts`: (start, end, value) slots, given when they are new, and kept until they run out.
        """
        book, dispatch, proposer = self.book, self._dispatch, self._proposer
        elapsed_s, hold = self._elapse(now, elapsed_s), hold or {}
        dispatch.observe(running, compressors or {}, locked, broken or {}, unwatched, elapsed_s)
        interlocks = self.interlocks.observe(readings)
        probes = compare_probes(readings, self.site, book.checks.module_kinds)
        outlook = self._forecasts.step(now, elapsed_s, forecasts)
        local = now.astimezone(self.site.site.timezone).timetuple()
        snapshot = Snapshot(
            readings=probes.readings,
            elapsed_s=elapsed_s,
            minute_of_week=int(self._calendar.minute_of_week(timegm(local) // 60)),
            day_of_year=local.tm_yday,
            running=np.array(book.equipment.bank_levels(dispatch.running)),
            observed=running is not None,
            compressors=self._compressors(compressors) if compressors else None,
            usable=dispatch.usable(),
            required=dispatch.required(hold),
            modules_left_out=probes.modules_left_out,
            several_hot=probes.several_hot,
            clock_set=clock_set,
            ahead=outlook.ahead,
        )
        memory = observe(np, book, self._memory, snapshot)
        if unwatched:
            lone = np.array([name in unwatched for name in book.equipment.names])[book.equipment.step_bank]
            changed_s = np.where(lone & ~memory.timers.running, 0.0, memory.timers.changed_s)
            memory = memory._replace(timers=memory.timers._replace(changed_s=changed_s))
        if dispatch.groups:
            decided_last = np.array(book.equipment.bank_levels(dispatch.decided))
            memory = memory._replace(timers=let_groups_make_up(book.timers, memory.timers, decided_last))

        in_control = not interlocks and not (book.hands_back_for_smoke and memory.checks.smoke_s > 0)
        decided = proposer.tick(memory, snapshot)
        proposed, trouble = self._proposal(propose)
        from_rules, stood_in = proposed is None, bool(rules_stand_in(memory))
        by_rules = rules_policy.propose(np, book, memory, snapshot) if from_rules or stood_in else proposed
        proposed = by_rules if proposed is None else proposed
        held = dispatch.held(hold) if hold or equipment_only else None
        if equipment_only:
            selection = guard_equipment(np, book, memory, snapshot, held)
        else:
            memory, selection = supervise(np, book, memory, snapshot, proposed, by_rules, held)
        if from_rules or equipment_only or not in_control:  # no policy answers for this tick
            memory = memory._replace(chosen=np.full_like(memory.chosen, -1))
        self._memory = memory

        return Decision(
            levels=dispatch.carry_out(selection.levels if in_control else None, hold),
            proposed=dispatch.wish(proposed),
            in_control=in_control,
            decided=decided,
            source="hold" if hold else "rules" if from_rules or stood_in else "policy",
            outlook=outlook,
            trace=Trace(
                book,
                memory,
                snapshot,
                selection,
                proposed,
                held,
                trouble,
                interlocks,
                probes,
                dispatch.unavailable,
                proposer.drift.alarm if proposer.drift else None,
                self._shadow,
            ),
        )

    @property
    def latched(self) -> list[str]:
        return sorted(self.interlocks.tripped)

    def resume(self) -> None:
        """Let go of latched interlocks. One that is still true trips again at the next tick.

        Suspect readings and smoke are taken to have been checked, and must show themselves anew.
        """
        self.interlocks.tripped.clear()
        checks, anew = self._memory.checks, first_checks()
        learnt = {} if checks.disagree else {"balance": checks.balance, "module_rise_k": checks.module_rise_k}
        self._memory = self._memory._replace(checks=anew._replace(**learnt))

    def min_off_remaining_s(self, actuator: str, level: int) -> float:
        """As of the last tick, how long until the actuator may be raised to this level."""
        if group := self.site.actuators[actuator].group:
            return max(self._dispatch.groups[group].min_off_remaining_s[actuator][: level + 1])
        equipment = self.book.equipment
        steps = (equipment.step_bank == equipment.names.index(actuator)) & (equipment.step_level <= level)
        return float(min_off_remaining_s(np, self.book.timers, self._memory.timers)[steps].max())

    def save(self) -> Saved:
        return save_memory(self.book, self._memory, self.latched, self._dispatch.save())

    def restore(self, saved: Saved) -> None:
        """Take up saved timers and latches. Time counts again from the next tick's `elapsed_s`."""
        self._memory = restore_memory(self.book, saved)
        self.interlocks.tripped = {*saved.tripped}
        self._dispatch.restore(saved.units)

    def _elapse(self, now: datetime, given_s: float | None) -> float:
        if now.tzinfo is None:
            raise Refused("`now` has no time zone; pass an aware datetime")
        last_s, self._last_tick_s = self._last_tick_s, now.timestamp()
        if given_s is None:
            given_s = 0.0 if last_s is None else self._last_tick_s - last_s
        return max(0.0, given_s)

    def _compressors(self, given: Mapping[str, bool | None]) -> Array:
        equipment = self.book.equipment
        last = self._memory.timers.running[equipment.step_level == 1]
        seen = [
            {given.get(unit) for unit in bank.units} for bank in equipment.banks
        ]  # a group runs if any does
        return np.array([any(now) or (was and None in now) for was, now in zip(last, seen, strict=True)])

    def _proposal(self, given: Mapping[str, Any] | None) -> tuple[Array | None, str | None]:
        """The proposed levels, or None to leave it to `rules`, with why if a policy should have answered."""
        if given is None:
            return self._proposer.levels, self._proposer.trouble
        if (levels := self._dispatch.proposal(given)) is not None:
            return levels, None
        return None, f"The rules stand in for the policy: {dict(given)} names no mode."
