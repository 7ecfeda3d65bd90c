"""The history as arrays: a row each minute and at each change, standing until the next."""

from dataclasses import dataclass

import numpy as np

from controller.core import Array
from controller.journal.entries import InCharge
from controller.journal.layout import HIGHEST, IN_CHARGE, LOWEST

MODULES = {
    "hottest_module": f"module_temperatures{HIGHEST}",
    "coldest_module": f"module_temperatures{LOWEST}",
    "mean_module": "module_temperatures",
}


@dataclass(frozen=True)
class History:
    """Each array has an entry for each row. NaN is unknown, or a point that the site did not have then."""

    at: Array
    lasts_s: Array  # 0 for the last row before a gap
    in_charge: Array  # an index into IN_CHARGE
    decision: Array  # the id of the row of `decisions` that stood
    readings: dict[str, Array]
    levels: dict[str, Array]  # observed
    compressors: dict[str, Array]  # 1 while a unit on a setpoint runs

    def under(self, who: InCharge) -> Array:
        return self.in_charge == IN_CHARGE.index(who)

    def reading(self, name: str) -> Array:
        """By a sensor's name, or the name of a field of the core's `Readings`."""
        return self.readings.get(MODULES.get(name, name), np.full(len(self.at), np.nan, np.float32))

    def columns(self) -> dict[str, Array]:
        """Everything under the names that `export` writes and `fit` reads."""
        names = {stored: name for name, stored in MODULES.items()}
        readings = {names.get(stored, stored): values for stored, values in self.readings.items()}
        return readings | self.levels | {f"{unit}.running": on for unit, on in self.compressors.items()}
