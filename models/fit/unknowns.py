"""What a fit may change, and how far it expects to.

Each unknown is a step from a usual value, on a scale that cannot cross zero (nor one, for a share). So no log
can make cooling warm a room, or a filter add dust.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from controller.core import Array
from models.fit.history import MinuteHistory
from simulators.plants import Parameters, Plant

# These stay under a ceiling. A log of one setpoint cannot show `uprating`, so it has a typical unit's.
CEILINGS = dict.fromkeys(("fine_caught", "coarse_caught", "coil_contact", "pump_share"), 1.0)
CEILINGS |= {"uprating": 0.01}
# The generic room does without these, and a scale that cannot reach zero cannot start there.
WHEN_ZERO = {
    "lining_kw_k": 0.5, "own_fan_kw_kw": 0.01, "derating": 0.002, "uprating": 0.009,
    "module_lead_k_kw": 0.003, "wet_spread": 0.0004, "seepage_kg_s": 0.002, "lights_kw": 10.0,
}  # fmt: skip

# A log hides the minute at which a thermostat switched. An observer that corrects that error too slowly
# favours a plant that steadies itself. A station's dust, heat and moisture wander by themselves, so their
# gains are fitted too, as a Kalman filter's would be.
OBSERVER_MINUTES = 30
FITTED_GAINS = {"fine": 0.5, "coarse": 0.5, "co2": 0.5, "gust_by_fine": 0.3, "gust_by_coarse": 0.3}
FITTED_GAINS |= {"water": 0.5, "air_c": 0.5}
FITTED_GAINS |= {"fine_by_coarse": 0.1, "coarse_by_fine": 0.1}  # a gust raises both
MOST_GUST_GAIN = 2.0


class Guess(NamedTuple):
    params: Parameters
    gains: dict[str, Array]  # the share of each quantity's error that a reading corrects


class Unknowns:
    """A vector of zeros is the usual plant, and each entry is in standard deviations."""

    def __init__(self, plant: Plant, history: MinuteHistory) -> None:
        # With no fan to command, only the product of this and `own_fan_kg_kj` shows.
        fixed = () if plant.equipment.with_role("fan") else ("coil_contact",)
        self._prior = {name: spread for name, spread in plant.PRIOR.items() if name not in fixed}
        self._dusty = plant.DUSTY
        unset = {
            name: size
            for name, size in WHEN_ZERO.items()
            if name in self._prior and not getattr(plant.params, name)
        }
        self._usual = plant.params._replace(**unset)
        self._slow_gain = 1 - np.exp(-history.stride_minutes / OBSERVER_MINUTES)
        # The timetable has a value for each half hour, and is stretched by one unknown for each hour.
        counts = [24 if name == "activity" else np.size(getattr(self._usual, name)) for name in self._prior]
        self._ends = np.cumsum(counts)
        self.count = int(self._ends[-1]) + self._dusty * len(FITTED_GAINS)

    def guess(self, vector: Array) -> Guess:
        *parts, gain_steps = jnp.split(vector, self._ends)
        params = {}
        for (name, spread), steps in zip(self._prior.items(), parts, strict=True):
            usual = getattr(self._usual, name)
            if name == "activity":
                steps = jnp.column_stack([steps, (steps + jnp.roll(steps, -1)) / 2])
            factor = jnp.exp(spread * steps).reshape(np.shape(usual))
            most = CEILINGS.get(name)
            params[name] = most * _share(np.minimum(usual / most, 1), factor) if most else usual * factor
        gains = dict.fromkeys(("air_c", "water", "module_c"), self._slow_gain)
        if self._dusty:
            for (name, usual), step in zip(FITTED_GAINS.items(), gain_steps, strict=True):
                gains[name] = _share(usual, jnp.exp(step)) * (MOST_GUST_GAIN if "gust" in name else 1)
        return Guess(self._usual._replace(**params), gains)


def _share(usual: Array, odds_factor: Array) -> Array:
    return usual * odds_factor / (1 - usual + usual * odds_factor)
