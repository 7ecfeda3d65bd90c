"""The built-in `rules` policy: run nothing that is not called for.

Against heat and damp the supervisor's limit rules are its thermostat. It adds only what they would do too
late or too often: keeping dust low on average, and parking a setpoint where the unit holds the band itself.
"""

from controller.core import Array, Namespace
from controller.core.equipment import Bank
from controller.core.limits import measure
from controller.core.rulebook import Rulebook
from controller.core.snapshot import Snapshot

SETPOINT_UNDER_LIMIT_K = 1.5  # room for the unit's own differential and the supervisor's margin
FIRST_FILTER_AT, LAST_FILTER_AT = 0.37, 0.47  # PM2.5 + PM10, as a share of their two ceilings


def propose(xp: Namespace, book: Rulebook, snapshot: Snapshot) -> Array:
    """A level for each bank. A comparison with an unknown reading is false, which calls for nothing."""
    limits, readings, banks = book.site.limits, snapshot.readings, book.equipment.banks
    levels: list[Array] = [0] * len(banks)
    # One unit leads and the others wait a setpoint higher: together they would cycle twice as fast.
    for place, index in enumerate(i for i, bank in enumerate(banks) if bank.actuator.setpoints):
        levels[index] = max(0, _parked(banks[index], limits.temperature) - (place > 0))
    if limits.pm25 is not None and limits.pm10 is not None:
        fine = measure(xp, readings, book.limits.catches)["PM2.5"]
        dust = (readings.pm25 + readings.pm10) / (limits.pm25 + limits.pm10)
        filters = [
            i for i, bank in enumerate(banks) if bank.actuator.filters and bank.actuator.role != "blower"
        ]
        steps = [index for index in filters for _ in range(banks[index].top)]
        for place, index in enumerate(steps):
            share = FIRST_FILTER_AT + (LAST_FILTER_AT - FIRST_FILTER_AT) * place / max(len(steps) - 1, 1)
            levels[index] = levels[index] + (dust > share)
        for index in book.equipment.with_role("blower"):
            levels[index] = (fine.outdoor < fine.indoor) * len(banks[index].units)
    return xp.minimum(xp.asarray(levels), xp.asarray([bank.top for bank in banks]))


def _parked(bank: Bank, band: tuple[float, float] | None) -> int:
    setpoints = bank.actuator.setpoints_c
    if band is None:
        return 0
    return min(sum(setpoint > band[1] - SETPOINT_UNDER_LIMIT_K for setpoint in setpoints), bank.top)
