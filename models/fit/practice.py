"""The rooms and the weather in which a site's own policy practises."""

from datetime import datetime, timedelta

import numpy as np

from models.fit.room import FittedRoom
from models.fit.saving import spread_days
from simulators.plants import Sizes
from simulators.weather import Weather, any_climate, generate

COPIES, UNEXPLAINED = 4, 0.08  # each fitted plant is varied again, for what the fit has wrong in all of them
SPELLS, SPELL_DAYS, LOGGED_DAYS = 12, 15, 270


def rooms(room: FittedRoom, rng: np.random.Generator) -> list[Sizes]:
    return [room.plant.varied(rng, UNEXPLAINED, sizes) for sizes in room.fit.ensemble * COPIES]


def weather(room: FittedRoom, rng: np.random.Generator) -> list[Weather]:
    """Mostly the logged days. Generated ones, with the logged load, stand in for other seasons."""
    history = room.history
    days = spread_days(history.whole_days())
    logged = history.weather(days)
    spells = []
    for spell in range(SPELLS):
        start = datetime(2023, 1, 2, tzinfo=room.plant.site.site.timezone) + timedelta(spell * 365 // SPELLS)
        generated = generate(start, SPELL_DAYS, int(rng.integers(2**31)), any_climate(rng))
        load = history.weather(rng.choice(days, SPELL_DAYS))
        duty = {
            name: np.resize(getattr(load, name), generated.minutes)
            for name in ("battery_power", "state_of_charge")
        }
        spells.append(generated._replace(**duty))
    return [logged] * round(LOGGED_DAYS / len(days)) + spells
