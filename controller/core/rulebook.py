"""Everything the core knows of a site, worked out once, and what it remembers between ticks."""

from typing import NamedTuple

import numpy as np

from controller.core import Array
from controller.core.effects import EffectTable
from controller.core.equipment import Equipment
from controller.core.limit_state import LimitState, first_limit_state
from controller.core.limits import LimitTable
from controller.core.policy_monitor import PolicyMonitor, first_monitor
from controller.core.reading_checks import Checked, Checks, CheckTable, conclude, first_checks
from controller.core.remedies import Remedies, first_remedies
from controller.core.setpoints import SetpointTable
from controller.core.snapshot import Readings, Snapshot
from controller.core.tariff import Tariff
from controller.core.timers import Timers, TimerTable, first_timers
from controller.core.timetable import Requirements
from controller.schema import Site


class Memory(NamedTuple):
    timers: Timers
    checks: Checks
    checked: Checked
    remedies: Remedies
    limits: LimitState
    monitor: PolicyMonitor
    dust: Array  # [fine or coarse, column] the effects on it, as `rules` smooths them
    been_inside: Array  # [limit] a room that was handed over outside a limit is not the policy's fault
    chosen: Array  # [bank] the last tick's result, or -1 where a hold or a fallback had a hand in it


class Rulebook:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.equipment = equipment = Equipment(site.actuators)
        self.timers = TimerTable(equipment)
        self.effects = EffectTable(site, equipment)
        self.checks = CheckTable(site, self.effects)
        self.limits = LimitTable(site, equipment, self.effects)
        self.setpoints = SetpointTable(site, equipment)
        self.requirements = Requirements(site, equipment)
        self.tariff = Tariff(site)
        self.fallback = np.array(
            equipment.bank_levels({name: unit.fallback for name, unit in site.actuators.items()})
        )
        self.power_rank = np.unique(equipment.kw.round(6), return_inverse=True)[1]
        self.hands_back_for_smoke = site.handover.has_plc
        mixing = {unit.fan for unit in site.actuators.values()}
        self.spreads_smoke = np.array(
            [
                bank.actuator.role in ("blower", "damper") or bank.name in mixing or any(bank.actuator.caught)
                for bank in equipment.banks
            ],
            int,
        )

    def first_memory(self, rested: bool = True) -> Memory:
        """Everything off. Unless `rested`, it may have stopped a moment ago and waits out `min_off`."""
        checks, limits, modes = (
            first_checks(),
            first_limit_state(self.limits),
            self.equipment.modes,
        )
        return Memory(
            first_timers(self.timers, rested),
            checks,
            conclude(np, self.checks, checks, Snapshot(Readings(), 0.0, 0, 1, modes[0])),
            first_remedies(self.limits),
            limits,
            first_monitor(),
            dust=np.full((2, len(self.equipment.grid) * self.effects.dusty), np.nan),
            been_inside=limits.known,
            chosen=modes[0] - 1,
        )
