"""What depends on the time of the week: required ventilation and the price of energy."""

import numpy as np

from controller.core import Array
from controller.core.equipment import Equipment
from controller.site.actuators import Requirement
from controller.site.schema import Site
from controller.site.values import DAYS, MINUTES_A_DAY, Weekly

MINUTES_A_WEEK = 7 * MINUTES_A_DAY


def minutes_in(span: Weekly, early: int = 0) -> Array:
    """[minute of the week] whether the span covers it, if it began `early` minutes sooner."""
    start, end = span.hours
    length = (end - start) % MINUTES_A_DAY or MINUTES_A_DAY
    covered = np.zeros(MINUTES_A_WEEK, bool)
    for day in span.days:
        first = DAYS.index(day) * MINUTES_A_DAY + start
        covered[np.arange(first - early, first + length) % MINUTES_A_WEEK] = True
    return covered


def prices(site: Site) -> Array:
    """[minute of the week] the price of a kWh. Without a tariff it is 1, so that cost is energy."""
    price = np.ones(MINUTES_A_WEEK)
    for rate in site.tariff:
        price[minutes_in(rate)] = rate.price
    return price


class Requirements:
    def __init__(self, site: Site, equipment: Equipment) -> None:
        self.rows = site.require
        due, shortfall = [], []
        for row in self.rows:
            units = [
                unit
                for bank in equipment.banks
                for unit in bank.units
                if {unit, bank.name} & {*row.actuators}
            ]
            # It begins early by the longest wait for a start, so that no timer can make it late.
            wait_s = max(
                max(site.actuators[unit].min_off, 3600 / (site.actuators[unit].starts_per_hour or np.inf))
                for unit in units
            )
            wait_s = (wait_s + site.site.stagger * len(units) if row.at_least else 0) + 2 * site.site.tick
            due.append(minutes_in(row, early=int(np.ceil(wait_s / 60))))
            modes = [equipment.unit_levels(mode) for mode in equipment.modes]
            shortfall.append([_shortfall(row, [mode[unit] for unit in units]) for mode in modes])
        self.due = np.array(due, float).reshape(-1, MINUTES_A_WEEK).T  # [minute of the week, row]
        self.shortfall = np.array(shortfall, float).reshape(-1, len(equipment.modes))  # [row, mode]


def _shortfall(row: Requirement, levels: list[int]) -> int:
    """Level steps by which these units miss the requirement."""
    short = sum(max(0, (row.at_least or 0) - level) for level in sorted(levels)[-row.count :])
    over = 0 if row.at_most is None else sum(max(0, level - row.at_most) for level in levels)
    return short + over
