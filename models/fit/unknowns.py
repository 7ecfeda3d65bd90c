"""What a fit may change, and how far it expects to.

Each unknown is a step from a usual value, on a scale that cannot cross zero (nor one, for a share). So no log
can make cooling warm a room, or a filter add dust.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from controller.core import Array
from models.fit.history import History
from simulators.plants import Plant, Sizes

# For each size, the standard deviation of its logarithm before the log is seen
DOUBT = {
    "battery-room": {
        "capacity": 0.3, "draw": 0.2, "module_mass": 1, "air_mass": 1, "air_kg": 1,
        "lining_mass": 1, "lining_kw_k": 1.5, "module_kw_k": 1, "wall_kw_k": 1, "leak_kg_s": 1,
        "idle_heat_kw": 1, "linear_heat_kw": 1, "square_heat_kw": 1, "sun_k": 1,
        "coil_contact": 0.7, "own_fan_kg_kj": 0.4, "own_fan_kw_kw": 1.5, "derating": 1, "uprating": 1,
        "efficiency": 0.3, "least_condensing_c": 0.2, "steam_heat_kw": 1,
        "module_spread": 0.7, "module_lead_k_kw": 1.5,
    },
    "station": {
        "capacity": 0.2, "draw": 0.2, "fine_caught": 0.4, "coarse_caught": 0.4, "activity": 0.3,
        "volume_m3": 0.7, "heat_mass": 1, "air_kg": 1, "fine_ug_s": 1, "coarse_ug_s": 1, "co2_ml_s": 1,
        "heat_kw": 1, "water_kg_s": 1, "draught_m3_s": 1, "piston_m3_s": 1, "ground_kw_k": 1,
        "ground_c": 0.2, "ground_swing_k": 0.5, "weekend": 0.3,
        "fine_settles_h": 0.7, "coarse_settles_h": 0.7, "cooling_kj_m3": 0.5, "drying_kg_m3": 0.7,
    },
}  # fmt: skip
OF_POWER = ("draw", "efficiency", "least_condensing_c", "own_fan_kw_kw")
SHARES = ("fine_caught", "coarse_caught", "coil_contact")
# The generic room does without these, and a scale that cannot reach zero cannot start there.
WHEN_ZERO = {
    "lining_kw_k": 0.5, "own_fan_kw_kw": 0.01, "derating": 0.002, "uprating": 0.005,
    "module_lead_k_kw": 0.003,
}  # fmt: skip

# A battery room is pulled back to its readings only over hours, so the fit answers for long simulations.
# A station's dust wanders by itself and its controller answers, which would bias such a fit: there the
# pull is fitted too, as a Kalman filter's would be.
PULLED_BACK_MINUTES = 240
FITTED_PULLS = {"fine": 0.5, "coarse": 0.5, "co2": 0.5, "gust_by_fine": 0.3, "gust_by_coarse": 0.3}
FITTED_PULLS |= {"fine_by_coarse": 0.1, "coarse_by_fine": 0.1}  # a gust raises both
MOST_GUST_PULL = 2.0


class Guess(NamedTuple):
    sizes: Sizes
    pulls: dict[str, Array]  # the share of each quantity's error that a reading corrects


class Unknowns:
    """A vector of zeros is the usual plant, and each entry is in standard deviations."""

    def __init__(self, plant: Plant, history: History) -> None:
        kind = plant.site.site.kind
        # With no meter, nothing can correct the nameplates, so they are taken as true.
        fixed: tuple[str, ...] = () if "hvac_power" in history.logged else OF_POWER
        # With no fan to command, only the product of this and `own_fan_kg_kj` shows.
        fixed += () if plant.equipment.with_role("fan") else ("coil_contact",)
        self._doubt = {name: doubt for name, doubt in DOUBT[kind].items() if name not in fixed}
        self._dusty = kind == "station"
        unset = {
            name: size
            for name, size in WHEN_ZERO.items()
            if name in self._doubt and not getattr(plant.sizes, name)
        }
        self._usual = plant.sizes._replace(**unset)
        self._slow_pull = 1 - np.exp(-history.stride_minutes / PULLED_BACK_MINUTES)
        # The timetable has a value for each half hour, and is stretched by one unknown for each hour.
        counts = [24 if name == "activity" else np.size(getattr(self._usual, name)) for name in self._doubt]
        self._ends = np.cumsum(counts)
        self.count = int(self._ends[-1]) + self._dusty * len(FITTED_PULLS)

    def guess(self, vector: Array) -> Guess:
        *parts, pull_steps = jnp.split(vector, self._ends)
        sizes = {}
        for (name, doubt), steps in zip(self._doubt.items(), parts, strict=True):
            usual = getattr(self._usual, name)
            if name == "activity":
                steps = jnp.column_stack([steps, (steps + jnp.roll(steps, -1)) / 2])
            factor = jnp.exp(doubt * steps).reshape(np.shape(usual))
            sizes[name] = _share(usual, factor) if name in SHARES else usual * factor
        pulls = dict.fromkeys(("air_c", "water", "module_c"), self._slow_pull)
        if self._dusty:
            for (name, usual), step in zip(FITTED_PULLS.items(), pull_steps, strict=True):
                pulls[name] = _share(usual, jnp.exp(step)) * (MOST_GUST_PULL if "gust" in name else 1)
        return Guess(self._usual._replace(**sizes), pulls)


def _share(usual: Array, odds_factor: Array) -> Array:
    return usual * odds_factor / (1 - usual + usual * odds_factor)
