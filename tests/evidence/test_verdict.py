import shutil
from datetime import timedelta

import pytest

from controller.evidence import findings
from controller.evidence.record import Record
from controller.evidence.saving import Range, ShadowSaving
from controller.evidence.verdict import judge
from controller.journal import Commissioning, Step
from tests.journal.story import START, Story, alarm, site_file

SLOW = {"site.tick": "5min"}  # so that a fortnight takes few ticks
DAY = 1440


@pytest.fixture(scope="module")
def fortnight(tmp_path_factory):
    story = Story(site_file(tmp_path_factory.mktemp("fortnight"), SLOW))
    story.journal.commissioned(Commissioning(at=START, passed=True, steps=[]))
    story.run(14 * DAY + 30, every_s=900).journal.close()
    return story


@pytest.fixture
def story(tmp_path, fortnight):
    """A fortnight of shadow with nothing against it."""
    shutil.copytree(fortnight.path.parent, tmp_path, dirs_exist_ok=True)
    story = Story(tmp_path / "site.toml", fortnight.now + timedelta(minutes=1))
    estimated(story, 10, 20)
    return story


def estimated(story, low, high):
    percent = Range(low=low, best=(low + high) / 2, high=high)
    ShadowSaving(percent=percent, since=START, until=story.now, policy="rules").save(story.site)


def verdict(story):
    found = judge(Record(story.site))
    return f"{found.answer}: {found.checks[0].title}: {found.checks[0].text}"


@pytest.mark.parametrize(("low", "high", "answer"), [(10, 20, "ready"), (-2, 9, "not yet"), (-9, -1, "no")])
def test_the_verdict_follows_the_whole_range_of_the_saving(story, low, high, answer):
    estimated(story, low, high)
    assert verdict(story).startswith(f"{answer}: Saving")


def test_an_estimate_for_other_limits_is_not_used(story):
    changed = Story(site_file(story.path.parent, SLOW | {"limits.temperature": [18, 28]}))
    assert "[train] extra" in verdict(changed)


def test_an_estimate_is_worked_out_again_after_a_day(story):
    assert not Record(story.site).wants_replay
    assert Record(story.run(DAY + 60, every_s=900).site).wants_replay


def test_one_day_is_not_enough_however_good_it_looks(tmp_path):
    story = Story(site_file(tmp_path, SLOW)).run(DAY, every_s=900)
    estimated(story, 10, 20)
    assert verdict(story).startswith("not yet: Record")


def test_days_without_the_daemon_are_not_yet(story):
    assert "did not run" in verdict(story.restart(after_s=2 * 86400).run(2))


def test_a_sensor_that_a_limit_needs_must_be_mended_first(story):
    assert verdict(story.run(600, every_s=900, readings={"outdoor_humidity": None})).startswith("ready")
    story.run(600, every_s=900, readings={"room_humidity": None})
    assert verdict(story).startswith("not yet: Readings: Lately the daemon could not read room_humidity")


def test_a_room_outside_its_limits_under_the_daemon_is_a_no(story):
    assert verdict(story.run(DAY + 60, every_s=900, in_charge="daemon")).startswith("ready")
    story.run(60, every_s=900, in_charge="daemon", readings={"room_temperature": 27.0})
    assert verdict(story).startswith("no: Limits")


def test_a_critical_alarm_counts_until_it_clears_and_not_until_the_daemon_stops(story):
    story = story.run(2, alarms=alarm(start=story.now)).restart(after_s=60)
    assert "fire has tripped" in verdict(story)
    assert verdict(story.run(2)).startswith("ready")


def test_the_latest_commissioning_is_the_one_that_counts(story):
    failed = Step(step="fan to 2", passed=False, detail="The heater came on.")
    story.journal.commissioned(Commissioning(at=story.now, passed=False, steps=[failed]))
    assert verdict(story).startswith("no: Commissioning: It failed at “fan to 2”. The heater came on.")


def test_the_tables_add_up_what_happened(tmp_path):
    tariff = [{"price": 0.1}, {"price": 0.3, "hours": "09:00-09:30"}]  # START is 09:00 in Seoul
    story = Story(site_file(tmp_path, {"sensors.hvac_power": None, "tariff": tariff}))
    off = {"propose": {"cooling": 0}}
    story.run(30, running={"cooling": 2, "fan": 1}, **off).run(15, **off)
    story.run(15, readings={"room_temperature": 25.5, "outdoor_humidity": None}, **off).run(1, **off)
    story.restart(after_s=600).run(1, running={"cooling": 3, "fan": 2})
    record = Record(story.site)
    legacy, history = record.sides["legacy"], record.history

    assert (24 * legacy.days, legacy.kw, legacy.cost_per_h) == pytest.approx((1, 3.35 / 2, 0.3 * 3.35 / 2))
    assert (legacy.outside["too warm"], legacy.outside["too cold"]) == (0.25, 0)
    assert (legacy.wear["cooling"], legacy.wear["fan"]) == ((0.5, 3), (0.5, 1))
    assert findings.agreement(record.series, record.outcomes)["cooling"] == (0.25, 0.5, 0.25)
    assert findings.overrides(history, record.outcomes)["too warm"][:2] == (0.25, 1)
    assert findings.quality(history, ["outdoor_humidity"]) == {"outdoor_humidity": (0.75, 1, 900)}
    assert findings.gaps(history) == [(story.now.timestamp(), 600)]


def test_a_unit_on_a_setpoint_counts_while_its_compressor_runs(tmp_path):
    story = Story(site_file(tmp_path, {"sensors.hvac_power": None}, example="container"))
    unit, *others = story.site.actuators
    for runs in (False, True, None, True, False, True):
        story.run(10, running={unit: 2}, compressors={unit: runs} | dict.fromkeys(others, False))
    assert Record(story.site).sides["legacy"].wear[unit] == (pytest.approx(29 / 60), 2)
