"""Taking the equipment and giving it back: the PLC, interlocks, `release` levels and the trial."""

from datetime import timedelta

import pytest

from controller.evidence.turns import turn
from tests.daemon.stepped import QUIET, actuator_writes, early_starts, feedback, without_plc


def test_remote_is_taken_only_after_good_readings(stepped):
    site = stepped(start=False)
    with site.sim.inject("reads", "room_temperature", None):
        site.start().run(120)
        assert not site.sim.writes
        assert "good readings" in site.alarms["not-in-control"]
    site.run(40)
    assert site.sim.in_charge == "remote"
    assert [*site.sim.writes[0].points, *site.sim.writes[1].points] == ["heartbeat", "remote"]
    assert "not-in-control" not in site.alarms


def test_what_runs_goes_on_running_through_a_takeover(stepped):
    site = stepped(changes=QUIET, start=False)
    site.sim.poke("hvac", "holding", 0, 2, 1)
    site.site.site.state_dir.mkdir()
    site.hold(cooling=2, fan=1, heater=0, humidifier=0)
    site.start().run(60)
    assert site.sim.in_charge == "remote"
    assert not actuator_writes(site.rig)


def test_nothing_moves_in_the_tick_that_sets_remote(stepped):
    site = stepped(changes=QUIET, start=False)
    site.site.site.state_dir.mkdir()
    site.hold(fan=2)
    site.start()
    assert (site.sim.in_charge, actuator_writes(site.rig)) == ("remote", [])
    site.run(10)
    assert site.written("fan") == [2]


def test_stale_outputs_are_set_to_what_runs_before_remote_is(stepped):
    site = stepped(changes=QUIET | feedback("fan", 20, [0, 1, 2]), start=False)
    site.sim.inject("reads", "fan.feedback", 2)  # the PLC runs it by its own wires
    site.start().until(lambda: site.sim.in_charge == "remote")
    first = site.sim.writes[0]
    assert "fan" in first.points
    assert first.values == (2,)


def test_a_lost_sensor_brings_the_fallback(stepped):
    site = stepped()
    site.reach(heater=1, fan=1)
    site.sim.inject("exception", "room_temperature", 4)
    site.until(lambda: site.sim.levels == {"cooling": 1, "fan": 2, "heater": 0, "humidifier": 0}, 400)
    assert any(key.startswith("blind:") for key in site.alarms)


def test_without_a_plc_a_start_with_no_reading_at_all_brings_the_fallback(stepped):
    site = stepped(changes=without_plc(), start=False)
    site.sim.inject("reads", "room_temperature", None)
    site.start().until(lambda: (site.sim.levels["cooling"], site.sim.levels["fan"]) == (1, 2), 400)


def test_a_fire_stays_latched_through_a_crash_until_resume(stepped):
    site = stepped(changes={"actuators.fan.refresh": "20s"})
    site.reach(fan=2)
    with site.sim.inject("trip", "fire"):
        fire_s = site.monotonic()
        site.run(10)
        assert site.sim.in_charge == "plc"
    site.run(60)
    site.kill()
    site.start().run(60)
    assert {*(name for frame in site.sim.writes if frame.at_s > fire_s for name in frame.points)} == {
        "remote"
    }
    assert {"interlock:fire", "not-in-control"} <= site.alarms.keys()

    site.orders.give("resume")
    site.run(40)
    assert site.sim.in_charge == "remote"
    assert not site.alarms


def test_a_fire_between_the_poll_and_the_write_stops_the_write(stepped, monkeypatch):
    site = stepped(changes=QUIET)
    site.reach(cooling=0, fan=0, heater=0, humidifier=0)
    before, poll = actuator_writes(site.rig), site.daemon.field.poll
    monkeypatch.setattr(site.daemon.field, "poll", lambda: (poll(), site.sim.inject("trip", "fire"))[0])
    site.hold(fan=2)
    assert site.run(10).levels["fan"] == 2
    assert actuator_writes(site.rig) == before


def test_an_unreadable_interlock_hands_back_and_clears_by_itself(stepped):
    site = stepped()
    with site.sim.inject("exception", "fire", 4):
        site.run(10)
        assert site.sim.in_charge == "plc"
        assert "cannot be read" in site.alarms["interlock:fire"]
    site.run(10)
    assert site.sim.in_charge == "remote"


def test_control_returns_after_an_outage_and_no_timer_is_trusted_across_it(stepped):
    site = stepped(changes=QUIET)
    site.reach(cooling=0, fan=1)
    site.run(400)
    with site.sim.inject("down", "hvac"):
        site.hold(cooling=1)
        site.run(100)
        site.sim.poke("hvac", "holding", 0, 1)
        site.run(100)
        site.sim.poke("hvac", "holding", 0, 0)
        assert site.sim.in_charge == "plc"
        assert "device:hvac" in site.alarms
    site.until(lambda: site.sim.levels["cooling"] == 1 and not site.alarms)
    assert not early_starts(site.rig)


def test_a_plc_that_will_not_give_up_the_equipment_gets_no_write_and_raises_an_alarm(stepped):
    site = stepped(start=False)
    site.sim.inject("ignored", "remote")
    site.start().hold(fan=2)
    site.run(60)
    assert not actuator_writes(site.rig)
    assert {"remote", "not-in-control"} <= site.alarms.keys()


def test_a_stop_leaves_each_unit_at_its_release_level_but_never_inside_min_off(stepped):
    site = stepped(changes=QUIET | without_plc())
    site.reach(cooling=1, fan=1, heater=1)
    site.reach(cooling=0)
    site.stop()
    assert site.sim.levels == {"cooling": 0, "fan": 2, "heater": 0, "humidifier": 0}
    assert "Minimum off time" in site.events("not released")[0]["text"]


def test_the_setpoint_that_was_found_is_put_back_even_after_a_crash(stepped):
    site = stepped("container", start=False)
    site.sim.poke("north", "holding", 6, 243)
    site.start().until(lambda: site.written("ac_north"), 7200)
    site.kill()
    site.start().run(400)
    site.stop()
    assert site.sim.peek("north", "holding", 6) == 243


@pytest.mark.parametrize("example", ["container", "drive-station"])
def test_the_alarm_output_is_true_only_while_all_is_well(stepped, example):
    site = stepped(example)
    site.run(700)
    assert site.written("alarm")[-1] == 1
    written = len(site.written("alarm"))
    with site.sim.inject("exception", "fire", 4):
        site.run(30)
    site.run(60)
    site.stop()
    assert site.written("alarm")[written:] == [0, 1, 0]


def test_a_trial_hands_over_at_each_block_and_writes_nothing_in_the_legacy_turns(stepped):
    changes = {"site.mode": "trial", "site.tick": "1min", "trial.block": "1d"}
    site = stepped(changes=changes, thermostat=True)
    sides = []
    for _ in range(6):
        site.wall_step += timedelta(days=1)
        site.run(60)
        began_s = site.monotonic()
        site.run(600)
        sides.append(turn(site.site, site.now()).who)
        assert site.sim.in_charge == {"daemon": "remote", "legacy": "plc"}[sides[-1]]
        assert any(frame.at_s > began_s for frame in site.sim.writes) == (sides[-1] == "daemon")
        assert "not-in-control" not in site.alarms
    assert {*sides} == {"daemon", "legacy"}


def test_shadow_follows_what_runs_writes_nothing_and_warns_of_a_remote_left_set(stepped):
    site = stepped(changes={"site.mode": "shadow", "actuators.fan.refresh": "20s"})
    site.hold(cooling=1)
    site.sim.poke("hvac", "holding", 0, 1)
    site.run(400)
    site.sim.poke("hvac", "holding", 0, 0)
    assert "Minimum off time" in " ".join(site.run(10).reasons)

    site.sim.inject("deaf-plc")
    site.sim.poke("hvac", "coil", 10, 1)
    site.run(10)
    assert "`remote` is set" in site.alarms["remote"]
    for fault in [
        ("trip", "fire"),
        ("down", "hvac"),
        ("exception", "hvac", 6),
        ("reads", "room_temperature", 60),
    ]:
        with site.sim.inject(*fault):
            site.run(100)
    site.stop()
    assert not site.sim.writes
