"""What a policy may look at, by name and in plain units. A policy file lists the ones that it takes."""

import math

import numpy as np

from controller.core import Array, Namespace
from controller.core.forecast import MINUTES_AHEAD, forecast_features
from controller.core.moist_air import dew_point
from controller.core.rulebook import Memory, Rulebook
from controller.core.snapshot import Snapshot
from controller.core.timers import min_off_remaining_s
from controller.core.timetable import MINUTES_A_WEEK
from controller.schema.values import MINUTES_A_DAY

# Choices turn on small differences, which the seasons' swing would hide. Those features stop at these sizes.
CLOSE_K, CLOSE_MARGINS = 4.0, 5.0
QUARTER_HOUR = np.arange(15)


def features(xp: Namespace, book: Rulebook, memory: Memory, snapshot: Snapshot) -> dict[str, Array]:
    """A feature is NaN if a reading behind it is unknown."""
    readings, minute = snapshot.readings, snapshot.minute_of_week
    hour = minute % MINUTES_A_DAY / 60
    season = 2 * math.pi * snapshot.day_of_year / 365
    rates = book.tariff.price(xp, minute + MINUTES_AHEAD, snapshot.day_of_year)
    dew_c = dew_point(xp, readings.room_temperature, readings.room_humidity)
    outdoor_dew_c = dew_point(xp, readings.outdoor_temperature, readings.outdoor_humidity)
    due = xp.asarray(book.requirements.due)[(minute + QUARTER_HOUR) % MINUTES_A_WEEK]
    named = {
        **readings._asdict(),
        "dew_point": dew_c,
        "outdoor_dew_point": outdoor_dew_c,
        "outdoors_cooler_k": xp.clip(
            readings.room_temperature - readings.outdoor_temperature, -CLOSE_K, CLOSE_K
        ),
        "outdoors_drier_k": xp.clip(dew_c - outdoor_dew_c, -CLOSE_K, CLOSE_K),
        "air_required": xp.minimum(due @ book.requirements.asks_air, 1.0).mean(),
        "modules_over_air": readings.mean_module - readings.room_temperature,
        "battery_load": xp.abs(readings.battery_power),
        "hour": hour,
        "hour_sin": xp.sin(2 * math.pi * hour / 24),
        "hour_cos": xp.cos(2 * math.pi * hour / 24),
        "weekend": (minute >= 5 * MINUTES_A_DAY) * 1.0,
        "season_sin": xp.sin(season),
        "season_cos": xp.cos(season),
        "price": rates[0] / book.tariff.typical,
        "price_in_2h": rates[MINUTES_AHEAD.tolist().index(120)] / book.tariff.typical,
        **forecast_features(xp, snapshot.ahead, readings._asdict() | {"price": rates}),
    }
    rest_s = min_off_remaining_s(xp, book.timers, memory.timers)
    for index, name in enumerate(book.equipment.names):
        named[f"level:{name}"] = snapshot.running[index] * 1.0
        named[f"resting_s:{name}"] = (rest_s * (book.equipment.step_bank == index)).max()
    per_hour = memory.limits.trend * 3600
    margins = xp.clip(memory.limits.slow / book.limits.margin, -CLOSE_MARGINS, 1)
    for index, row in enumerate(book.limits.rows):
        named[f"demand:{row.name}"] = memory.limits.demand[index] * 1.0
        named[f"near:{row.name}"] = margins[index]
        named[f"trend:{row.name}"] = per_hour[index]
    return named
