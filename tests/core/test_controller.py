import math
from datetime import timedelta

import pytest

from controller.decide.saved import Saved
from controller.errors import Refused
from tests.core.rooms import BATTERY_ROOM, CALM, MONDAY, Room, of, station, unit

OFF, COOL_1, FULL = {}, {"cooling": 1, "fan": 1}, {"cooling": 4, "fan": 2}


class TestInterlocks:
    def test_a_fire_outranks_every_limit_and_stays_latched_until_resumed(self):
        room = Room()
        room.tick(COOL_1)
        for fire in (True, False):
            assert room.tick(OFF, fire=fire, module_temperatures=[80.0], hold={"fan": 2}) == COOL_1
            assert (room.last.in_control, room.rules) == (False, ["interlock"])
        room.controller.resume()
        room.tick(OFF, fire=False)
        assert room.last.in_control

    def test_its_state_follows_the_contact_and_a_lost_contact_changes_nothing(self):
        room, states = Room(), []
        for fire in (None, True, None, False, None, True):
            room.tick(fire=fire)
            states.append(room.controller.interlocks.states["fire"])
        assert states == ["unreadable", "tripped", "tripped", "cleared", "cleared", "tripped"]

    def test_a_latch_that_is_restored_stands_though_its_contact_is_lost_or_renamed(self):
        room = Room()
        room.controller.interlocks.tripped = {"fire", "old_name"}
        room.tick(fire=None)
        assert room.controller.interlocks.states == {"fire": "tripped", "old_name": "tripped"}
        assert "no longer has that name" in room.last.alarms["interlock:old_name"]

    def test_resuming_does_not_clear_a_fire_that_still_burns(self):
        room = Room()
        room.tick(fire=1)
        room.controller.resume()
        room.tick(fire=1)
        assert not room.last.in_control

    @pytest.mark.parametrize("given", [{"fire": None}, {"fire": math.nan}, {"fire": "no"}, {"local": True}])
    def test_an_unreadable_interlock_or_a_local_switch_clears_by_itself(self, given):
        room = Room()
        assert room.tick(COOL_1, **given) == {}
        assert room.last.conditions[f"interlock:{min(given)}"].severity == "critical"
        assert room.tick(COOL_1) == COOL_1

    def test_dust_so_high_that_it_is_smoke_trips_a_threshold(self):
        room = station(interlocks={"smoke": {"sensor": "pm10", "above": 800}})
        in_control = []
        for dust in (800.0, None, 20.0, 801.0, 20.0):
            room.tick(pm10=dust)
            in_control.append(room.last.in_control)
        assert in_control == [True, False, True, False, False]


class TestPolicyMonitor:
    @staticmethod
    def flip_until_suspended(room):
        for minute in range(5000):
            room.tick(FULL if minute // 15 % 2 else OFF)
            if room.last.source == "rules":
                return minute
        return None

    @staticmethod
    def hours_suspended(room):
        room.tick_s, since = 600, room.now
        while room.tick(COOL_1) == {}:
            assert "short-cycling" in room.last.conditions["policy:benched"].cause
        room.tick_s = 60
        return (room.now - since) / timedelta(hours=1)

    def test_a_policy_that_short_cycles_is_suspended_for_longer_each_time(self):
        room = Room()
        assert 150 < self.flip_until_suspended(room) < 180
        spells = [self.hours_suspended(room)]
        for _ in range(2):
            self.flip_until_suspended(room)
            spells.append(self.hours_suspended(room))
        assert spells == pytest.approx([1, 4, 14], rel=0.1)

    def test_steady_cycling_within_the_allowance_is_not(self):
        room = Room(tick_s=720)
        assert all(room.tick(wish) == wish for wish in [COOL_1, OFF] * 200)

    def test_a_policy_that_lets_the_room_leave_a_limit_is_suspended(self):
        room = Room()
        room.follow("room_temperature", [24.4, *[25.05] * 5], OFF)
        assert room.last.source == "policy"
        room = Room(BATTERY_ROOM | {"more": unit("cooling", range(9))})
        room.follow("room_temperature", [24.4, *[25.05] * 6], OFF)
        assert "leave its limits" in room.last.conditions["policy:benched"].cause
        room.ticks(61, OFF)
        assert room.last.source == "policy"
        room.ticks(30, OFF)
        room.follow("room_temperature", [24.4, *[25.05] * 3], OFF)
        assert room.last.source == "rules"  # it was on probation

    @pytest.mark.parametrize(
        ("first", "then", "given"),
        [
            (25.05, 25.05, {}),  # handed over outside the limit
            (24.0, 40.0, {}),  # at full capacity
            (24.0, 25.05, {"running": {"cooling": 0, "more": 0}}),  # in shadow
            (24.0, 25.05, {"hold": {"humidifier": 0}}),
            (24.0, 25.05, {"fire": True}),
        ],
    )
    def test_it_is_not_blamed_for_what_is_not_its_doing(self, first, then, given):
        room = Room(BATTERY_ROOM | {"more": unit("cooling", range(9))})
        room.follow("room_temperature", [first, *[then] * 12], OFF, module_temperatures=[34.0], **given)
        assert "policy:benched" not in room.last.conditions

    @pytest.mark.parametrize("level", [math.nan, 5, -1, 0.5, None, "1"])
    def test_the_rules_stand_in_for_a_proposal_that_is_no_level(self, level):
        room = Room()
        assert room.tick({"cooling": level, "fan": 1}) == {}
        assert (room.last.source, "policy" in room.last.conditions) == ("rules", True)


class TestHolds:
    def test_a_hold_brings_what_it_needs_and_leaves_the_rest_to_the_policy(self):
        room = Room()
        assert room.tick({"humidifier": 1, "fan": 1}, hold={"cooling": 3}) == {
            "cooling": 3,
            "fan": 2,
            "humidifier": 1,
        }
        assert (room.last.source, room.rules) == ("hold", ["needs", "hold"])

    def test_a_hold_of_level_0_stops_what_needs_it(self):
        assert Room().tick(FULL, hold={"fan": 0}) == {}

    def test_a_hold_is_still_supervised(self):
        assert "heater" not in Room().tick(OFF, hold={"heater": 1}, room_temperature=26.0)

    def test_handing_back_a_fan_stops_what_needs_it(self):
        room = Room()
        room.tick({"cooling": 2, "fan": 1})
        assert not any(
            room.controller.step(MONDAY, CALM, hold={"fan": 0}, equipment_only=True).levels.values()
        )

    def test_a_hold_that_is_overruled_is_told_why(self):
        room = Room(rested=False)
        assert room.tick(OFF, hold={"cooling": 1}) == {}
        assert "min_off" in room.rules

    def test_handing_back_heeds_the_timers_but_not_the_limits(self):
        room = Room()
        room.tick({"cooling": 2, "fan": 2})
        hot = CALM | {"room_temperature": 30.0}
        story = [
            room.controller.step(MONDAY, hot, hold={"cooling": level}, equipment_only=True).levels
            for level in (0, 1)
        ]
        assert (of("cooling", story), of("fan", story)) == ([0, 0], [2, 2])


class TestTime:
    def test_the_policy_is_asked_first_and_then_once_in_each_interval(self):
        room, asked = Room(tick_s=420), []
        for tick in range(10):
            room.tick()
            asked += [tick * 7] * room.last.decided
        assert asked == [0, 21, 35, 49, 63]

    def test_a_step_back_counts_as_no_time(self):
        room = Room()
        room.tick(COOL_1)
        room.tick(OFF)
        room.now -= timedelta(hours=1)
        assert of("cooling", room.ticks(6, COOL_1)) == [0, 0, 0, 0, 0, 1]

    def test_a_time_without_a_zone_and_an_unknown_actuator_are_refused(self):
        controller = Room().controller
        with pytest.raises(Refused, match="time zone"):
            controller.step(MONDAY.replace(tzinfo=None), CALM)
        for option in ("propose", "hold", "running"):
            with pytest.raises(Refused, match="'colling'"):
                controller.step(MONDAY, CALM, **{option: {"colling": 1}})


class TestSaving:
    @staticmethod
    def restarted(room, actuators=BATTERY_ROOM, **settings):
        again = Room(actuators, **settings)
        again.controller.restore(Saved.model_validate_json(room.controller.save().model_dump_json()))
        return again

    def test_timers_and_latches_outlast_a_restart(self):
        room = Room()
        room.tick(COOL_1)
        room.ticks(4, OFF)
        room.tick(OFF, fire=True)
        room = self.restarted(room)
        room.tick(COOL_1)
        assert not room.last.in_control
        room.controller.resume()
        assert room.tick(COOL_1) == COOL_1

    def test_an_actuator_that_is_new_to_the_site_file_rests_first(self):
        room = self.restarted(Room(), BATTERY_ROOM | {"spare": unit("cooling", min_off="5min")})
        assert room.tick(COOL_1 | {"spare": 1}) == COOL_1

    def test_a_group_keeps_its_run_hours(self):
        pair = {name: unit("blower", group="pair", min_off="1min") for name in "ab"}
        room = station(pair, tick_s=3600)
        assert room.ticks(3, {"pair": 1})[-1] == {"a": 1}
        room.ticks(3, OFF)
        assert self.restarted(room, pair, kind="station").tick({"pair": 1}) == {"b": 1}
