from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from simulators.weather import CHICAGO, by_minute, generate

NEW_YEAR = datetime(2023, 1, 1, tzinfo=ZoneInfo("Asia/Seoul"))


def test_a_year_is_plausible_and_chicago_is_colder():
    korea, chicago = generate(NEW_YEAR, 365), generate(NEW_YEAR, 365, climate=CHICAGO)
    assert korea.outdoor_temperature[korea.day_of_year < 32].mean() < 6
    assert 23 < korea.outdoor_temperature[abs(korea.day_of_year - 205) < 15].mean() < 31
    assert chicago.outdoor_temperature.mean() < korea.outdoor_temperature.mean() - 2
    assert 5 < korea.outdoor_humidity.min() < korea.outdoor_humidity.max() <= 100
    assert (korea.outdoor_pm10 >= korea.outdoor_pm25).all()
    assert not korea.solar[korea.minute_of_week % 1440 < 240].any()


def test_the_seed_decides_the_weather():
    one, same, other = (generate(NEW_YEAR, 2, seed).outdoor_temperature for seed in (1, 1, 2))
    assert (one == same).all()
    assert (one != other).any()


def test_the_battery_gives_back_each_evening_what_it_took():
    weather = generate(NEW_YEAR, 200)
    assert weather.battery_power.reshape(-1, 1440).sum(axis=1) == pytest.approx(0, abs=1e-5)
    assert [weather.state_of_charge.min(), weather.state_of_charge.max()] == pytest.approx([10, 90], abs=0.01)


def test_the_clock_is_local_through_a_change_to_summer_time():
    start = datetime(2023, 3, 26, tzinfo=UTC).timestamp()
    columns = {"outdoor_temperature": [0, np.nan, 12], "outdoor_humidity": [50, 50, 50]}
    weather = by_minute(start + 3600 * np.arange(3), columns, ZoneInfo("Europe/Paris"))
    assert (weather.minute_of_week[[59, 60]] - 6 * 1440).tolist() == [119, 180]
    assert weather.outdoor_temperature[60] == 6
