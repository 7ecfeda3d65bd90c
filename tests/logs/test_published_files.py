"""Files as their publishers export them. Each expected value was read off the file's own text."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from models.logs import read_log, read_weather

RAW = Path(__file__).parents[3] / "shared/data/raw"
pytestmark = pytest.mark.skipif(not RAW.is_dir(), reason="the published files are not here")


@pytest.fixture
def published(site):
    def read(name, reader=lambda path, site: read_log(site, path), more=""):
        mapping = (Path(__file__).parent / "mappings" / f"{name}.toml").read_text()
        return reader(RAW / f"{name}.csv.gz", site(mapping + more))

    return read


def at(log, stamp):
    time_s = datetime.fromisoformat(stamp).timestamp()
    for run in log.runs:
        for row in np.flatnonzero(run.time_s == time_s):
            return {name: x[row] for name, x in (run.readings | run.levels).items() if np.isfinite(x[row])}
    return {}


def test_a_platform_newest_first_with_decimal_commas(published):
    log = published("ratp-auber")
    last = {"pm10": 34, "pm25": 18, "co2": 512, "room_temperature": 19.8, "room_humidity": 44.4}
    assert at(log, "2025-11-17T00:00+01:00") == last
    assert at(log, "2024-10-27T03:00+01:00") == {"room_temperature": 21.5, "room_humidity": 63.6}  # <5 and ND
    assert at(log, "2023-03-14T10:00+01:00") == {"pm10": 183, "pm25": 92, "co2": 651}  # 0.1 °C underground
    assert "pm10" not in at(log, "2023-01-23T00:00+01:00")  # 39 in one row, 46 in another
    assert min(np.nanmin(run.readings["room_temperature"], initial=99) for run in log.runs) > 5


def test_a_platform_unsorted_with_date_and_time_apart(published):
    log = published("ratp-chatelet-old-format")
    assert at(log, "2013-03-04T13:00Z") == {
        "pm10": 98,
        "co2": 683,
        "room_temperature": 16,
        "room_humidity": 38.8,
    }
    assert at(log, "2015-11-02T08:00Z")["pm10"] == 176


def test_outdoor_dust_with_a_row_of_units_and_hours_to_24(published):
    log = published("airparif-paris-centre")
    assert at(log, "2011-07-21T01:00Z") == {"outdoor_pm10": 7}
    assert at(log, "2017-08-14T00:00Z") == {"outdoor_pm25": 12, "outdoor_pm10": 14}


def test_a_room_whose_days_are_apart_and_whose_cooling_is_an_energy(published):
    log = published("robod-room1")
    assert (log.step_s, len(log.runs), sum(len(run.time_s) for run in log.runs)) == (300, 8, 29 * 288)
    assert at(log, "2021-09-07T00:05+08:00")["room_temperature"] == 26.44833374
    kwh = np.concatenate([run.duty["cooling"] @ [0, 0.75, 1.5, 2.25, 3] for run in log.runs])
    assert kwh[120] == approx(2.0)


def test_a_trend_in_fahrenheit_through_a_clock_change_with_states_on_change(published):
    log = published("trend-rooftop-unit")
    assert [len(run.time_s) for run in log.runs] == [2024]
    assert at(log, "2026-01-01T00:00-05:00")["outdoor_temperature"] == approx((38.7 - 32) / 1.8)
    assert at(log, "2026-03-08T13:00-04:00")["room_temperature"] == approx((81.1 - 32) / 1.8)
    fan = [at(log, f"2026-01-02T{hour:02}:00-05:00").get("fan") for hour in (5, 6, 17, 18, 19)]
    assert fan == [None, 1, 1, 0, 0]


def test_korean_weather_with_sunshine_in_megajoules(published):
    weather = published("kma-portal-seoul-2017", read_weather)
    assert weather.at(0).time == datetime.fromisoformat("2017-01-01T02:00+09:00")
    assert weather.minutes == 8759 * 60 + 1
    assert weather.at(0)[:3] == (-0.3, 81, 0)
    assert weather.at(600)[:3] == approx((4, 69, 0.86e6 / 3600))


def test_solar_plants_with_hour_24_and_blank_days(published):
    log = published("korean-pv-plants", more='hvac_power = "dangjin_warehouse"')
    assert [len(run.time_s) for run in log.runs] == [25632]
    assert at(log, "2021-02-01T00:00+09:00") == {"battery_power": 0, "hvac_power": 0}
    assert at(log, "2018-03-01T12:00+09:00")["battery_power"] == 550
    assert at(log, "2018-03-17T01:00+09:00") == {"battery_power": 0}


def test_a_typical_year(site):
    weather = read_weather(RAW / "chicago-tmy3.epw.gz", site())
    assert weather.minutes == 8759 * 60 + 1
    assert weather.at(-1)[:3] == (-6.1, 81, 0)
    assert weather.outdoor_temperature.mean() == approx(9.99, abs=0.01)
