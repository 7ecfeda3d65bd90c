"""What helps against each kind of trouble, as a ladder: a rule climbs it one rung at a time."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from controller.core import Array
from controller.core.equipment import Equipment


class When(Enum):
    ALWAYS = auto()
    AIR_HELPS = auto()  # outdoor air would move the reading away from the limit
    AIR_HARMS = auto()
    ROOM_COOL = auto()


@dataclass(frozen=True)
class Rung:
    met: Array  # [grid] the combinations of levels that satisfy it
    banks: list[int]
    when: When = When.ALWAYS
    last_resort: bool = False  # costly: climbed to only when the limit is about to be passed


class Remedies:
    def __init__(self, equipment: Equipment, warmest_c: float) -> None:
        self._equipment = equipment
        # A setpoint at or above `warmest_c` does not cool until it is too late, so it counts as off.
        too_high = [
            sum(setpoint >= warmest_c for setpoint in bank.actuator.setpoints_c[1:-1])
            for bank in equipment.banks
        ]
        self._effort = np.maximum(equipment.grid - too_high, 0)

    def cool(self) -> list[Rung]:
        return [*self._none("heating"), *self._blow(), *self._more("cooling")]

    def warm(self) -> list[Rung]:
        return [*self._none("cooling"), *self._none("blower", When.AIR_HARMS), *self._more("heating")]

    def dry(self, closed_room: bool) -> list[Rung]:
        first = [*self._none("humidifier"), *self._blow(), *self._more("dehumidifier")]
        reheat = self._more("heating", When.ROOM_COOL)
        if not closed_room:  # outdoor air brings more water than a coil removes, so cooling only raises %RH
            return [*first, *self._none("cooling"), *reheat]
        if self._equipment.with_role("dehumidifier"):
            return [*first, *reheat]
        return [*first, *reheat, *self._condense()]

    def reheat(self) -> list[Rung]:
        """A coil cools the air sooner than it dries it, so for a while %RH rises. Warmth stops that."""
        return [replace(rung, last_resort=True) for rung in self._more("heating")]

    def moisten(self) -> list[Rung]:
        """Without cooling a room warms and its %RH falls, so it stops only if nothing can put water back."""
        first = [*self._none("dehumidifier"), *self._none("blower", When.AIR_HARMS)]
        steam = self._more("humidifier")
        return [*first, *steam, *self._none("heating"), *([] if steam else self._none("cooling"))]

    def ventilate(self) -> list[Rung]:
        return self._more("blower")

    def clean(self) -> list[Rung]:
        filtering = [
            index
            for index, bank in enumerate(self._equipment.banks)
            if bank.actuator.filters and bank.actuator.role != "blower"
        ]
        return [*self._blow(), *self._rising(filtering)]

    def _blow(self) -> list[Rung]:
        return [*self._none("blower", When.AIR_HARMS), *self._more("blower", When.AIR_HELPS)]

    def _condense(self) -> list[Rung]:
        """Slow air makes a cold coil: cool as far as the lowest fan allows, and no further."""
        equipment, grid = self._equipment, self._equipment.grid
        cooling, fans = equipment.with_role("cooling"), equipment.with_role("fan")
        cools = equipment.valid & self._effort[:, cooling].any(axis=1)
        if not cools.any():
            return []
        airflow = grid[:, fans].sum(axis=1)
        slow = airflow <= airflow[cools].min()
        stages = [Rung(rung.met & slow, cooling + fans) for rung in self._rising(cooling)]
        stages = [rung for rung in stages if (rung.met & cools).any()]
        # Units with their own fans are no colder in company: more than two only chill the room.
        return stages[-1:] if fans else stages[:2]

    def _none(self, role: str, when: When = When.ALWAYS) -> list[Rung]:
        banks = self._equipment.with_role(role)
        return [Rung(~self._effort[:, banks].any(axis=1), banks, when)] if banks else []

    def _more(self, role: str, when: When = When.ALWAYS) -> list[Rung]:
        return self._rising(self._equipment.with_role(role), when)

    def _rising(self, banks: list[int], when: When = When.ALWAYS) -> list[Rung]:
        total = self._effort[:, banks].sum(axis=1)
        return [Rung(total >= steps, banks, when) for steps in range(1, total.max() + 1)]
