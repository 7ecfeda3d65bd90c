import pytest

from controller.errors import Refused
from models.logs import read_weather


@pytest.fixture
def weather(site, tmp_path):
    def read(text, name="weather.csv"):
        (tmp_path / name).write_text(text)
        notes = []
        return read_weather(tmp_path / name, site(), notes.append), "\n".join(notes)

    return read


def test_a_short_hole_is_interpolated_and_told(weather, table):
    series, notes = weather(
        table("outdoor_temperature,outdoor_humidity", ["0,50", "1,50", None, "3,50", "4,50"], 60)
    )
    assert series.outdoor_temperature[[0, 30, 120, 240]].tolist() == [0, 0.5, 2, 4]
    assert "outdoor_temperature: 1 hole" in notes
    assert "there is no solar" in notes


@pytest.mark.parametrize("hole", [None, "5,"])
def test_a_long_hole_is_never_bridged(weather, table, hole):
    series, notes = weather(
        table("outdoor_temperature,outdoor_humidity", ["0,50"] * 30 + [hole] * 7 + ["9,50"] * 49, 60)
    )
    assert series.minutes == 48 * 60 + 1
    assert set(series.outdoor_temperature) == {9}
    assert "only 2024-03-14 13:00 to 2024-03-16 13:00 is used" in notes


def test_sunshine_that_is_blank_at_night_is_refused_with_the_fix(weather, table):
    days = (["5,50,"] * 12 + ["5,50,300"] * 12) * 3
    with pytest.raises(Refused, match=r"holes in solar.*blank = 0"):
        weather(table("outdoor_temperature,outdoor_humidity,solar", days, 60))


def test_a_typical_year_runs_on_from_month_to_month(weather):
    header = (
        "LOCATION,Town,,,,,42,-88,-6.0,200\n" + "COMMENTS\n" * 6 + "DATA PERIODS,1,1,Data,Sunday,1/1,12/31\n"
    )
    rows = [(1986, 1, 31, 23, 1.0), (1986, 1, 31, 24, 2.0), (1977, 2, 1, 1, 99.9), (1977, 2, 1, 2, 4.0)]
    body = "".join("{},{},{},{},0,?,{},0,70,99000,0,0,250,15\n".format(*row) for row in rows)
    series, notes = weather(header + body, "town.EPW")
    assert series.outdoor_temperature[::60].tolist() == [1, 2, 3, 4]
    assert (series.day_of_year[60], series.minute_of_week[60] % 1440, series.solar[0]) == (32, 0, 15)
    assert "dropped 1 value of outdoor_temperature" in notes
