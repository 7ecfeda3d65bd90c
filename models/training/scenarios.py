"""The plants and the weather in which a policy is trained."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from controller.core import Array
from controller.schema.values import MINUTES_A_DAY
from models.fit.history import MinuteHistory
from models.fit.room import FittedRoom
from models.fit.saving import spread_days
from simulators.forecasts import UNRECORDED, Forecasts
from simulators.plants import Parameters, Plant
from simulators.timetables import TIMETABLES, any_hours, on_timetable
from simulators.weather import KOREA, Weather, any_climate, battery_duty, generate

PLANTS, MOST_OFF, YEARS, TIMETABLE_DAYS = 256, 0.35, 6, 14
TIMETABLE_SHARES = {"solar": 0.5, "any hours": 0.29, "night": 0.08, "two cycles": 0.08, "idle": 0.05}
COPIES, UNEXPLAINED = 4, 0.04  # each fitted plant is varied again, for what the fit has wrong in all of them
# A log's samples blur how fast the air answers, and one week's trains and crowds are not the next one's.
WANDERING = {("air_mass",): 0.25, ("fine_ug_s", "coarse_ug_s"): 0.35, ("heat_kw",): 0.25}
SHIFTS_K = (0, -3, 3, -2, 2, -1, 1, 0)  # at the same %RH, so the dew point moves too
SPELLS, SPELL_DAYS, FAMILIAR_SPELL_DAYS = 12, 15, 5
LOAD = ("battery_power", "state_of_charge", "price")
MOST_ABSENT = 0.9  # a forecast that the logged days lack more often than this cannot be learnt


class Scenarios(NamedTuple):
    seed: int
    plants: Sequence[Parameters]
    weather: Sequence[Weather]
    forecasts: Sequence[str] = ()  # those that the policy may be given
    absent: float = 0.1  # the share of the time for which each is missing
    recorded: Sequence[Forecasts] = ()  # for each stretch of weather, what a journal says was expected


def generic(plant: Plant, seed: int, local: Sequence[Weather] = ()) -> Scenarios:
    """Plants mostly like this one, some a third off, in `local` weather or years of several climates.

    A battery's timetable is not known, so it has many, and the policy is ready to be told its schedule.
    """
    rng, site = np.random.default_rng(seed), plant.site
    plants = [plant.varied(rng, by) for by in MOST_OFF * np.linspace(0, 1, PLANTS) ** 3]
    years = local or [
        generate(
            datetime(2001 + year, 1, 1, tzinfo=site.site.timezone),
            364,
            int(rng.integers(2**31)),
            KOREA if year % 2 else any_climate(rng),
        )
        for year in range(YEARS)
    ]
    if plant.DUSTY:
        return Scenarios(seed, plants, years, list(site.forecasts))
    spells = [spell for year in years for spell in _on_timetables(year, rng)]
    if site.forecasts:
        return Scenarios(seed, plants, spells, list(site.forecasts))
    return Scenarios(seed, plants, spells, ["battery_power"], absent=0.55)


def _on_timetables(weather: Weather, rng: np.random.Generator) -> Iterator[Weather]:
    solar_duty = battery_duty(weather.solar, weather.minute_of_week % MINUTES_A_DAY)
    if not np.array_equal(solar_duty["battery_power"], weather.battery_power):
        yield weather  # its file gave the battery's own power
        return
    for at in range(0, weather.minutes, length := TIMETABLE_DAYS * MINUTES_A_DAY):
        spell = weather.at(slice(at, at + length))
        name = rng.choice(list(TIMETABLE_SHARES), p=list(TIMETABLE_SHARES.values()))
        yield spell if name == "solar" else on_timetable(spell, TIMETABLES.get(name, any_hours(rng)))


def fitted(room: FittedRoom, seed: int, local: Sequence[Weather] = ()) -> Scenarios:
    """The logged days, also warmer and colder; a generated spell for each month; and any `local` weather.

    The battery's load and the prices are always those of logged days. Whatever comes from a logged day
    brings its recorded forecasts with it.
    """
    rng, history, site = np.random.default_rng(seed), room.history, room.plant.site
    plants = [room.plant.varied(rng, UNEXPLAINED, params) for params in room.fit.ensemble * COPIES]
    plants = [_wandered(rng, params) for params in plants]
    days = spread_days(history.whole_days())
    logged, expected, spells = history.weather(days), history.expected(days), []
    for place, shift_k in enumerate(SHIFTS_K):
        shifted = logged._replace(outdoor_temperature=logged.outdoor_temperature + shift_k)
        told = {name: x + shift_k * (name == "outdoor_temperature") for name, x in expected.items()}
        spells.append(_with_load(shifted, told, history, np.roll(days, place, axis=0)))
    daily_c = history.strides.weather.outdoor_temperature[days].mean(axis=(1, 2))
    for spell in range(SPELLS):
        start = datetime(2023, 1, 2, tzinfo=site.site.timezone) + timedelta(spell * 365 // SPELLS)
        generated = generate(start, SPELL_DAYS, int(rng.integers(2**31)), any_climate(rng))
        if abs(daily_c - generated.outdoor_temperature.mean()).min() <= max(SHIFTS_K):
            generated = generated.at(slice(FAMILIAR_SPELL_DAYS * MINUTES_A_DAY))
        spells.append(_with_load(generated, {}, history, rng.choice(days, SPELL_DAYS)))
    weather, recorded = zip(*spells, *(_with_load(each, {}, history, days) for each in local), strict=True)
    names = [name for name in site.forecasts if np.isnan(expected.get(name, 0)).mean() <= MOST_ABSENT]
    return Scenarios(seed, plants, weather, names, recorded=recorded)


def _wandered(rng: np.random.Generator, params: Parameters) -> Parameters:
    for names, most in WANDERING.items():
        by = rng.uniform(1 - most, 1 + most)
        params = params._replace(
            **{name: by * getattr(params, name) for name in names if name in params._fields}
        )
    return params


def _with_load(
    weather: Weather, told: Forecasts, history: MinuteHistory, days: Array
) -> tuple[Weather, Forecasts]:
    """The weather and its recorded forecasts, each with the load of these logged days."""
    load, expected = history.weather(days), history.expected(days)
    minute = np.unwrap(weather.minute_of_week % MINUTES_A_DAY, period=MINUTES_A_DAY) % load.minutes
    unrecorded = np.broadcast_to(UNRECORDED, weather.minutes)
    return (
        weather._replace(**{name: getattr(load, name)[minute] for name in LOAD}),
        {name: x[minute] if name in LOAD else told.get(name, unrecorded) for name, x in expected.items()},
    )
