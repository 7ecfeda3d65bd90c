"""A day of trend log, then four days of journal in which it is 10 °C outdoors and the forecast says more."""

from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from controller.journal import Tick, journal_path
from models.fit.room import read_room
from models.training.environment import SiteEnvironment
from models.training.scenarios import fitted
from simulators.forecasts import forecast
from tests.journal.story import CALM, START, Story, alarm, site_file

AIR, LOAD, HOUR = "outdoor_temperature", "battery_power", timedelta(hours=1)
SAID_C = {0: 15.0, 12: 18.0, 48: 30.0}  # by the hour at which it came; each reaches 30 hours ahead
LATE_FROM = 60  # until then, the source repeats itself


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    folder, feed = tmp_path_factory.mktemp("room"), {"device": "weather", "max_age": "2h"}
    feeds = {f"forecasts.{name}": feed | {"topic": name} for name in (AIR, LOAD)}
    story = Story(site_file(folder, feeds | {"site.timezone": "UTC"}))
    off = dict.fromkeys(story.site.actuators, 0)
    for minute in range(0, 4 * 1440 + 10, 5):
        now, said = START + timedelta(minutes=minute), SAID_C.get(minute / 60)
        given = {AIR: [(now, now + 30 * HOUR, said)]} if said else None
        decision = story.controller.step(now, CALM, running=off, forecasts=given)
        late = alarm(f"forecast:{AIR}", start=START + LATE_FROM * HOUR) if minute >= 60 * LATE_FROM else {}
        story.journal.record(Tick(now, decision, "legacy", CALM, off, alarms=late))
    story.journal.close()
    row = {"room_temperature": 22.5, AIR: 10, "outdoor_humidity": 60, LOAD: -100} | off
    times = (START - timedelta(days=2, minutes=-minute) for minute in range(0, 1440, 5))
    lines = [["time", *row], *([time.isoformat(), *map(str, row.values())] for time in times)]
    (folder / "trend.csv").write_text("\n".join(map(",".join, lines)))
    logged = read_room(story.site, [folder / "trend.csv", journal_path(story.site)])
    return SimpleNamespace(**vars(logged), fit=SimpleNamespace(ensemble=[logged.plant.params]))


def test_a_journal_gives_what_was_known_six_hours_before_and_a_trend_log_the_weather_with_errors(room):
    days = room.history.whole_days()
    told = forecast(room.history.weather(days), [AIR, LOAD], 0, recorded=room.history.expected(days))
    assert 0 < abs(told[AIR][:1440] - 10).max() < 4
    assert np.isfinite(told[LOAD][:1440]).all()
    by_hour = np.repeat([np.nan, 15, 18, np.nan, 30, np.nan], [6, 12, 24, 12, 12, 30])
    assert told[AIR][1440:] == pytest.approx(by_hour.repeat(60), nan_ok=True)
    assert np.isnan(told[LOAD][1440:]).all()
    assert f"in the journal, {AIR} was forecast 6 hours ahead 50% of the time" in room.notes


def test_training_keeps_the_recorded_error_in_warmer_and_colder_copies_of_the_days(room, monkeypatch):
    monkeypatch.setattr(SiteEnvironment, "_survey", lambda _: None)
    arrays = SiteEnvironment(room.plant, fitted(room, 0)).arrays
    missed_k = np.asarray(arrays.forecasts[AIR] - arrays.weather.outdoor_temperature)
    copies, generated = missed_k[: 8 * 5 * 1440].reshape(8, 5, 24, 60), missed_k[8 * 5 * 1440 :]
    assert np.nanmedian(copies[:, 2, :18]) == 8
    assert np.nanquantile(copies[:, 3, 6:18], [0.3, 0.7]).tolist() == [20, 20]
    assert np.isnan(copies[:, 4]).mean() > 0.7
    assert np.nanmedian(abs(generated)) < 1
    assert np.isnan(arrays.forecasts[LOAD]).mean() > 0.7


def test_a_forecast_that_never_came_is_left_out_of_training(room):
    journal_alone = room.history.part(np.arange(room.history.per_day, len(room.history)))
    assert fitted(SimpleNamespace(**vars(room) | {"history": journal_alone}), 0).forecasts == [AIR]
