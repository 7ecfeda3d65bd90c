"""One site's controller, a tick at a time. It opens no device and writes no file."""

from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from controller.core import Array
from controller.core.rota import Rota
from controller.core.rulebook import Rulebook
from controller.core.snapshot import Snapshot
from controller.core.supervisor import guard_equipment, observe, supervise
from controller.core.timers import resting_s
from controller.decide.decision import Decision
from controller.decide.interlocks import Interlocks
from controller.decide.proposer import Proposer, check_names
from controller.decide.readings import freeze
from controller.decide.saved import Saved, SavedUnit, restore_memory, save_memory
from controller.decide.wording import Grounds
from controller.errors import Refused
from controller.site import Site, load_site
from controller.site.values import MINUTES_A_DAY

__all__ = ["Controller", "Decision"]


class Controller:
    def __init__(self, site: Site, *, rested: bool = True) -> None:
        """Everything starts off. Unless `rested`, nothing may start until its `min_off` has passed.

        An unusable policy file does not raise here: `rules` controls, and `policy_refusal` says why.
        """
        self.site, self.book = site, Rulebook(site)
        self._memory = self.book.first_memory(rested)
        self._proposer = Proposer(self.book)
        self._interlocks = Interlocks(site.interlocks)
        self._rotas = {
            bank.name: Rota(bank, rested) for bank in self.book.equipment.banks if bank.actuator.group
        }
        self._levels = self._running = dict.fromkeys(site.actuators, 0)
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
        elapsed_s: float | None = None,
        equipment_only: bool = False,
    ) -> Decision:
        """Run one tick.

        `running`: the observed levels. A unit that is left out did as last decided; one that is `None`
        cannot be seen, and is left alone. `propose` stands in for the policy, and `hold` for some of its
        levels. `compressors`: whether each unit on a setpoint is running. `locked` units are left as they
        are, and `broken` levels are avoided. `elapsed_s` replaces the difference between calls' `now`.
        With `equipment_only`, `hold` is laid over what runs, and neither the policy nor a limit has a say.
        """
        book, equipment = self.book, self.book.equipment
        elapsed_s = self._elapse(now, elapsed_s)
        locked = {*locked, *self._see(running)}
        for rota in self._rotas.values():
            rota.observe(self._running, elapsed_s, observed=running is not None)
        reach = {name: rota.reach(locked, broken or {}) for name, rota in self._rotas.items()}
        local = now.astimezone(self.site.site.timezone).timetuple()
        snapshot = Snapshot(
            readings=freeze(readings, self.site.sensors),
            elapsed_s=elapsed_s,
            minute_of_week=local.tm_wday * MINUTES_A_DAY + local.tm_hour * 60 + local.tm_min,
            day_of_year=local.tm_yday,
            running=np.array(equipment.bank_levels(self._running)),
            observed=running is not None,
            compressors=self._compressors(compressors) if compressors else None,
            usable=self._usable(locked, broken or {}, reach) if locked or broken or reach else None,
        )
        self._interlocks.observe(readings)
        tripped, unreadable = self.latched, sorted(self._interlocks.unreadable)
        in_control = not tripped and not unreadable

        memory = observe(np, book, self._memory, snapshot)
        decided = self._proposer.tick(memory, snapshot)
        proposed, trouble = self._proposal(propose)
        held = self._held(hold) if hold else None
        if equipment_only:
            verdict = guard_equipment(np, book, memory, snapshot, self._held(hold or {}))
        else:
            memory, verdict = supervise(np, book, memory, snapshot, proposed, self._proposer.by_rules, held)
        from_rules = bool(trouble) or (propose is None and not self._proposer.policy)
        if from_rules or equipment_only or not in_control:
            memory = memory._replace(
                chosen=np.full_like(memory.chosen, -1)
            )  # no policy answers for this tick
        self._memory = memory

        wish = self._unit_levels(proposed, reach, {}, exact=True)
        levels = self._unit_levels(verdict.levels, reach, hold or {}) | {u: self._running[u] for u in locked}
        self._levels = levels if in_control else self._running
        source: Literal["policy", "rules", "hold"] = (
            "hold" if hold else "rules" if from_rules or memory.trust.benched_s > 0 else "policy"
        )
        grounds = Grounds(book, memory, snapshot, verdict, proposed, held, trouble, tripped, unreadable)
        return Decision(dict(self._levels), wish, in_control, decided, source, grounds)

    @property
    def latched(self) -> list[str]:
        return sorted(self._interlocks.tripped)

    def doubt(self, units: Collection[str]) -> None:
        """These actuators may have run and stopped unseen: each level that they are not at rests anew."""
        equipment, timers = self.book.equipment, self._memory.timers
        lone = np.array([name in units for name in equipment.names])[equipment.step_bank]
        timers = timers._replace(turning_s=np.where(lone & ~timers.turning, 0.0, timers.turning_s))
        self._memory = self._memory._replace(timers=timers)
        for rota in self._rotas.values():
            rota.doubt(units)

    def resume(self) -> None:
        """Let go of latched interlocks. One that is still true trips again at the next tick."""
        self._interlocks.tripped.clear()

    def resting_s(self, actuator: str, level: int) -> float:
        """As of the last tick, how long until the actuator may be raised to this level."""
        if group := self.site.actuators[actuator].group:
            return max(self._rotas[group].resting_s[actuator][: level + 1])
        equipment = self.book.equipment
        steps = (equipment.step_bank == equipment.names.index(actuator)) & (equipment.step_level <= level)
        return float(resting_s(np, self.book.timers, self._memory.timers)[steps].max())

    def save(self) -> Saved:
        units = {
            unit: SavedUnit(level=level, run_s=rota.run_s[unit], resting_s=rota.resting_s[unit])
            for rota in self._rotas.values()
            for unit, level in rota.levels.items()
        }
        return save_memory(self.book, self._memory, self.latched, units)

    def restore(self, saved: Saved) -> None:
        """Take up saved timers and latches. Time counts again from the next tick's `elapsed_s`."""
        self._memory = restore_memory(self.book, saved)
        self._interlocks.tripped = {*saved.tripped} & self.site.interlocks.keys()
        for name, rota in self._rotas.items():
            self._rotas[name] = rota = Rota(rota.bank, rested=False)
            for unit in rota.levels.keys() & saved.units.keys():
                kept = saved.units[unit]
                rota.run_s[unit] = kept.run_s
                if len(kept.resting_s) == len(rota.resting_s[unit]):
                    rota.levels[unit], rota.resting_s[unit] = kept.level, kept.resting_s

    def _elapse(self, now: datetime, given_s: float | None) -> float:
        if now.tzinfo is None:
            raise Refused("`now` has no time zone; pass an aware datetime")
        last_s, self._last_tick_s = self._last_tick_s, now.timestamp()
        if given_s is None:
            given_s = 0.0 if last_s is None else self._last_tick_s - last_s
        return max(0.0, given_s)

    def _see(self, running: Mapping[str, int | None] | None) -> list[str]:
        """Settle what is running, and return the units that cannot be seen."""
        before, self._running = self._running, dict(self._levels)
        unseen = []
        for unit, level in (running or {}).items():
            if unit not in before:
                raise Refused(f"running: no actuator is named {unit!r}; there are {', '.join(before)}")
            if level is not None and level in range(self.site.actuators[unit].level_count):
                self._running[unit] = int(level)
            else:  # the cautious guess is that it runs: its rest then counts from when it is seen to stand
                self._running[unit] = max(before[unit], self._levels[unit])
                unseen.append(unit)
        return unseen

    def _compressors(self, given: Mapping[str, bool | None]) -> Array:
        equipment = self.book.equipment
        last = self._memory.timers.turning[equipment.step_level == 1]
        seen = [given.get(name) for name in equipment.names]
        return np.array([was if now is None else bool(now) for was, now in zip(last, seen, strict=True)])

    def _usable(
        self,
        locked: Collection[str],
        broken: Mapping[str, Collection[int]],
        reach: dict[str, dict[str, range]],
    ) -> Array:
        usable: list[bool] = []
        for bank in self.book.equipment.banks:
            name, levels = bank.name, range(bank.top + 1)
            if name in reach:
                least, most = (sum(span[end] for span in reach[name].values()) for end in (0, -1))
                usable += [least <= level <= most for level in levels]
            elif name in locked:
                usable += [level == self._running[name] for level in levels]
            else:
                usable += [level not in broken.get(name, ()) for level in levels]
        return np.array(usable)

    def _proposal(self, given: Mapping[str, Any] | None) -> tuple[Array, str | None]:
        if given is None:
            return self._proposer.levels, self._proposer.trouble
        check_names(self.book, given)
        banks = self.book.equipment.banks
        try:
            levels = [given.get(b.name, sum(given.get(unit, 0) for unit in b.units)) for b in banks]
        except TypeError:
            levels = [None] * len(banks)
        if all(level in range(bank.top + 1) for bank, level in zip(banks, levels, strict=True)):
            return np.array(levels, int), None
        return (
            self._proposer.by_rules,
            f"The rules stand in for the policy: {dict(given)} is no set of levels.",
        )

    def _held(self, hold: Mapping[str, int]) -> Array:
        check_names(self.book, hold)
        held = []
        for bank in self.book.equipment.banks:
            by_unit = sum(hold.get(unit, self._running[unit]) for unit in bank.units)
            held.append(hold.get(bank.name, by_unit if hold.keys() & {*bank.units} else -1))
        return np.minimum(held, [bank.top for bank in self.book.equipment.banks])

    def _unit_levels(
        self, levels: Array, reach: dict[str, dict[str, range]], hold: Mapping[str, int], exact: bool = False
    ) -> dict[str, int]:
        """With `exact`, a group's level is shown in full even where its units cannot give it now."""
        by_unit = self.book.equipment.unit_levels(levels)
        for name, rota in self._rotas.items():
            level = int(levels[self.book.equipment.names.index(name)])
            dealt = rota.assign(level, reach[name], hold)
            if not exact or sum(dealt.values()) == level:
                by_unit |= dealt
        return by_unit
