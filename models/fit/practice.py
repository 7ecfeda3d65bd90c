"""The rooms and the weather in which a site's own policy practises."""

from datetime import datetime, timedelta

import numpy as np

from models.fit.room import FittedRoom
from models.fit.saving import spread_days
from simulators.plants import Sizes
from simulators.weather import Weather, any_climate, generate

COPIES, UNEXPLAINED = 4, 0.04  # each fitted plant is varied again, for what the fit has wrong in all of them
SHIFTS_K = (0, -4, 4, -2, 2, -1, 1, 0)
SPELLS, SAME_SEASON_DAYS = 12, 45
SPELL_DAYS, SPELL_DAYS_IF_LOGGED = 15, 5


def rooms(room: FittedRoom, rng: np.random.Generator) -> list[Sizes]:
    return [room.plant.varied(rng, UNEXPLAINED, sizes) for sizes in room.fit.ensemble * COPIES]


def weather(room: FittedRoom, rng: np.random.Generator) -> list[Weather]:
    """The logged days, also warmer, colder and with an earlier day's load; and a spell for each month."""
    history = room.history
    days = spread_days(history.whole_days())
    logged = history.weather(days)
    spells = [
        _with_load(logged, history.weather(np.roll(days, place, axis=0)))._replace(
            outdoor_temperature=logged.outdoor_temperature + shift_k
        )
        for place, shift_k in enumerate(SHIFTS_K)
    ]
    for day in np.arange(SPELLS) * 365 // SPELLS:
        apart = abs((logged.day_of_year - day + 182) % 365 - 182).min()
        length = SPELL_DAYS if apart > SAME_SEASON_DAYS else SPELL_DAYS_IF_LOGGED
        start = datetime(2023, 1, 2, tzinfo=room.plant.site.site.timezone) + timedelta(int(day))
        generated = generate(start, length, int(rng.integers(2**31)), any_climate(rng))
        spells.append(_with_load(generated, history.weather(rng.choice(days, length))))
    return spells


def _with_load(weather: Weather, other: Weather) -> Weather:
    return weather._replace(
        battery_power=np.resize(other.battery_power, weather.minutes),
        state_of_charge=np.resize(other.state_of_charge, weather.minutes),
    )
