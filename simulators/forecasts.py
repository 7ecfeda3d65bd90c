"""Forecasts of simulated weather: what will happen, with errors, and at times wrong or missing."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from controller.core import Array
from controller.core.forecast import MINUTES_AHEAD
from controller.schema.values import MINUTES_A_DAY
from simulators.weather import Weather

Forecasts: TypeAlias = dict[str, Array]  # for each minute, the value that was expected; NaN for none
UNRECORDED = np.inf  # in recorded forecasts: no journal says what was expected of this minute

# Standard deviations. Prices are published the day before, and have none.
ERRORS = {"outdoor_temperature": 1.0, "outdoor_humidity": 7.0}
RELATIVE_ERRORS = {"battery_power": 0.15, "solar": 0.25, "outdoor_pm25": 0.35, "outdoor_pm10": 0.35}
ERROR_LASTS_MINUTES, OUTAGE_DAYS = 240, 3


def forecast(
    weather: Weather,
    names: Iterable[str],
    seed: int,
    wrong: float = 0,
    absent: float = 0,
    recorded: Forecasts | None = None,
) -> Forecasts:
    """What was `recorded`, and for the other minutes the weather with errors.

    On a `wrong` share of the days it is that of another time. For an `absent` share there is none.
    """
    rng, minute = np.random.default_rng(seed), np.arange(weather.minutes)
    day, knots = minute // MINUTES_A_DAY, np.arange(0, weather.minutes + 1, ERROR_LASTS_MINUTES)
    days, found = day[-1] + 1, {}
    for name in names:
        error = np.interp(minute, knots, rng.standard_normal(len(knots)))
        shift = rng.integers(weather.minutes, size=days) * (rng.random(days) < wrong)
        meant = (minute + shift[day]) % weather.minutes
        values = getattr(weather, name)[meant]
        values = values * np.exp(RELATIVE_ERRORS.get(name, 0) * error) + ERRORS.get(name, 0) * error
        if recorded and name in recorded:
            values = np.where(recorded[name][meant] == UNRECORDED, values, recorded[name][meant])
        found[name] = np.where((rng.random(days) < absent)[day // OUTAGE_DAYS], np.nan, values)
    return found


def ahead_of(forecasts: Forecasts, minute: Array) -> dict[str, Array]:
    """What a policy is told at one of the weather's minutes. After the end, the weather begins again."""
    return {name: values[(minute + MINUTES_AHEAD) % len(values)] for name, values in forecasts.items()}
