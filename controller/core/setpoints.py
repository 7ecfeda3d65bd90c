"""Units that cycle by themselves about a setpoint: where each level would hold the room if left alone."""

import numpy as np

from controller.core import Array, Namespace
from controller.core.equipment import Bank, Equipment
from controller.schema import Site

PARKED_INSIDE_K = 1.0  # a parked unit starts this far inside its limit, so before the supervisor would act


class SetpointTable:
    def __init__(self, site: Site, equipment: Equipment) -> None:
        self._coldest_c, self._warmest_c = site.limits.temperature or (-np.inf, np.inf)
        self._hottest_c = (site.limits.module_band or (0, np.inf))[1]
        banks = {index: bank for index, bank in enumerate(equipment.banks) if bank.actuator.setpoints}
        # With no PLC, a unit stays where it is if this computer dies or an interlock trips.
        self.guarded = bool(banks) and not site.handover.has_plc
        swings = []  # [unit, lowest or highest, mode]
        for index, bank in banks.items():
            by_level = np.sort([bank.actuator.stops_c, bank.actuator.starts_c], axis=0)
            shares = np.array([bank.spread(level) for level in range(bank.top + 1)])
            swings += [by_level[:, levels] for levels in shares[equipment.modes[:, index]].T]
        lowest_c, self._highest_c = np.reshape(swings, (-1, 2, len(equipment.modes))).swapaxes(0, 1)
        self._too_low_k = np.maximum(self._coldest_c - lowest_c, 0)

        # One unit leads and the others wait a setpoint behind: together they would cycle twice as fast.
        self.parked, led = np.zeros(len(equipment.banks), int), set()
        for index, bank in banks.items():
            role, lead = bank.actuator.role, self._first_in_time(bank)
            self.parked[index] = max(0, len(bank.units) * (lead - 1) + (role not in led))
            led.add(role)
        self.unparked = np.maximum(self.parked - equipment.modes, 0).sum(axis=1)  # [mode] level steps short

    def _first_in_time(self, bank: Bank) -> int:
        """A unit's lowest level at which it starts well inside the limit."""
        unit = bank.actuator
        limit_c = self._warmest_c if unit.role == "cooling" else self._coldest_c
        late = sum(unit.cools * (start_c - limit_c) > -PARKED_INSIDE_K for start_c in unit.starts_c)
        return min(late, unit.level_count - 1)

    def unsafe_k(self, xp: Namespace, module_rise_k: Array) -> Array:
        """[mode] how far past a limit its units would let the room or the modules go, if left alone."""
        warmest_c = xp.minimum(self._warmest_c, self._hottest_c - module_rise_k)
        return (xp.maximum(self._highest_c - warmest_c, 0.0) + self._too_low_k).sum(axis=0)
