"""The checks on readings, one at a time. `test_wrong_readings.py` has them on a simulated room."""

import numpy as np
import pytest

from controller import Controller
from controller.decide.saved import Saved
from tests.core.rooms import AIR_HANDLER, BATTERY_ROOM, PLC, STATION_LIMITS, Room, of, station, unit

OFF, HEAT, STEAM = {}, {"heater": 1, "fan": 1}, {"humidifier": 1, "fan": 1}
AIR, HUMIDITY, MODULES = "suspect:room_temperature", "suspect:room_humidity", "suspect:module_temperatures"


def minutes_until(room, key, limit, propose=OFF, **readings):
    """A reading may be a function of the minute."""
    for minute in range(0, limit, room.tick_s // 60):
        room.tick(propose, **{name: r(minute) if callable(r) else r for name, r in readings.items()})
        if key in room.last.alarms:
            return minute
    return None


class TestProbesOfOneQuantity:
    @pytest.mark.parametrize(
        ("name", "probes", "used", "named"),
        [
            ("room_temperature", [22.0, 45.0, 23.0], 23.0, "probe 2 reads 45 °C"),
            ("room_temperature", [22.0, 25.0, 21.0], 22.0, None),
            ("room_temperature", [22.0, 24.0], 24.0, None),
            ("room_temperature", [20.0, 23.1], 20.0, "probe 1 reads 20 °C, probe 2 reads 23.1 °C"),
            ("room_temperature", [None, 24.0, "x"], 24.0, None),
            ("room_humidity", [41.0, 55.0], 41.0, None),
            ("room_humidity", [50.0, 66.0, 49.0], 50.0, "probe 2 reads 66 %RH"),
            ("pm10", [20.0, 46.0], 46.0, "probe 1 reads 20 µg/m³, probe 2 reads 46 µg/m³"),
            ("pm10", [150.0, 80.0], 150.0, None),
            ("co2", [None, None], None, None),
        ],
    )
    def test_three_give_their_median_and_two_the_more_cautious(self, name, probes, used, named):
        room = Room()
        room.tick(**{name: probes})
        assert (room.last.readings, room.last.suspect) == ({name: used}, [name] * bool(named))
        if named:
            severity, cause = room.last.conditions[f"suspect:{name}"]
            assert (severity, f": {named}. The value taken is {used:g}" in cause) == ("warning", True)


class TestModulesAgainstTheirPeers:
    def test_a_lone_cold_probe_is_named_and_dries_nothing(self):
        room = Room(probes=16)
        assert room.tick(OFF, module_temperatures=[24.0] * 15 + [0.0]) == {}
        assert room.last.conditions[MODULES].severity == "warning"
        assert "module 16 reads 0 °C. The others read about 24.0 °C" in room.last.alarms[MODULES]

    def test_the_air_is_a_peer_for_two_probes(self):
        assert Room().tick(OFF, module_temperatures=[0.0, 24.0]) == {}

    def test_two_cold_probes_are_believed(self):
        assert Room(probes=16).tick(OFF, module_temperatures=[24.0] * 14 + [12.0, 12.0])["cooling"] == 2

    @pytest.mark.parametrize(
        ("reading", "suspect"), [(31.0, False), (31.1, True), (17.0, False), (16.9, True)]
    )
    def test_a_probe_is_apart_beyond_seven_kelvin(self, reading, suspect):
        room = Room(probes=16)
        room.tick(OFF, module_temperatures=[24.0] * 15 + [reading])
        assert (MODULES in room.last.alarms) == suspect


class TestAirAgainstModules:
    @staticmethod
    def settled(probes=16, **settings):
        """An idle room whose sensors have shown that they resolve a tenth of a kelvin."""
        room = Room(probes=probes, tick_s=300, **settings)
        for tick in range(72):
            air = 22.5 + 0.1 * (tick % 2)
            room.tick(OFF, room_temperature=air, module_temperatures=[air + 0.5] * probes, battery_power=0.0)
        assert not room.last.alarms
        return room

    @staticmethod
    def wobbling(minute):
        return 22.5 + 0.8 * (minute // 30 % 2)

    @staticmethod
    def air_used(room):
        return room.last.limits[0][1]

    def test_modules_that_drift_from_the_air_warn_and_then_outvote_it(self):
        room = self.settled()
        drift = {"room_temperature": self.wobbling, "battery_power": 0.0}
        first = minutes_until(room, AIR, 900, **drift, module_temperatures=lambda m: [23.4 + m / 200] * 16)
        assert 300 < first < 480
        assert (room.last.conditions[AIR].severity, self.air_used(room)) == ("warning", self.wobbling(first))
        for minute in range(first, first + 240, 5):
            modules = 23.4 + minute / 200
            room.tick(
                OFF,
                room_temperature=self.wobbling(minute),
                module_temperatures=[modules] * 16,
                battery_power=0.0,
            )
        assert (room.last.conditions[AIR].severity, room.last.source) == ("critical", "rules")
        assert self.air_used(room) == pytest.approx(modules - 2)

    def test_one_probe_does_not_outvote_the_air_so_control_goes_halfway(self):
        room = self.settled(probes=1)
        minutes_until(
            room,
            "",
            900,
            room_temperature=self.wobbling,
            battery_power=0.0,
            module_temperatures=lambda m: [23.4 + m / 150],
        )
        assert "halfway" in room.last.alarms[AIR]
        assert self.air_used(room) == pytest.approx((self.wobbling(895) + 21.4 + 895 / 150) / 2)

    def test_an_air_reading_that_stands_still_loses_to_one_probe_that_moves(self):
        room = self.settled(probes=1)
        minutes_until(room, "", 600, battery_power=0.0, module_temperatures=lambda m: [23.0 + m / 100])
        assert self.air_used(room) == pytest.approx(21 + 595 / 100)

    @pytest.mark.parametrize("modules", [2.4, 75.0])
    def test_modules_that_all_jump_together_lose_to_the_air(self, modules):
        room = self.settled()
        wrong = {"module_temperatures": [modules] * 16, "battery_power": 0.0}
        assert minutes_until(room, MODULES, 90, **wrong) < 60
        room.ticks(6, OFF, **wrong)
        assert (self.air_used(room), room.last.conditions[MODULES].severity) == (22.5, "critical")
        assert room.ticks(3, OFF, **wrong, room_temperature=20.4)[-1] == HEAT

    def test_modules_that_stand_still_while_the_air_moves_lose_too(self):
        room = self.settled()
        wrong = {"module_temperatures": [23.0] * 16, "battery_power": 0.0}
        assert minutes_until(room, MODULES, 600, room_temperature=lambda m: 22.5 + m / 60, **wrong) < 240
        assert room.last.suspect == ["module_temperatures"]

    def test_air_that_reads_well_above_modules_that_are_cooling_is_wrong_at_once(self):
        room = self.settled()
        found = minutes_until(
            room, AIR, 60, room_temperature=26.0, module_temperatures=lambda m: [23.0 - m / 20] * 16
        )
        assert (found <= 20, self.air_used(room)) == (True, pytest.approx(21 - found / 20))

    def test_a_gap_that_no_idle_room_has_is_found_from_the_first_reading(self):
        idle = {"module_temperatures": [29.0] * 16, "battery_power": 0.0}
        assert minutes_until(Room(probes=16, tick_s=300), "suspect:module_temperatures", 600, **idle) < 240

    def test_one_wild_sample_is_soon_forgotten(self):
        room, calm = self.settled(), {"module_temperatures": [23.0] * 16, "battery_power": 0.0}
        room.tick_s = 60
        room.tick(OFF, room_temperature=3276.7, **calm)
        assert minutes_until(room, AIR, 120, **calm) is None

    def test_a_load_explains_a_gap_and_so_may_one_that_is_not_measured(self):
        for power in (600.0, None):
            loaded = {"module_temperatures": [29.0] * 16, "battery_power": power}
            room = Room(probes=16, tick_s=300)
            room.ticks(300, OFF, **loaded)
            assert not room.last.alarms

    def test_the_alarm_outlasts_a_restart_and_ends_once_the_readings_agree_or_on_resume(self):
        room, wrong = self.settled(), {"module_temperatures": [23.0] * 16, "battery_power": 0.0}
        room.ticks(24, OFF, room_temperature=10.0, **wrong)
        again = Room(probes=16, tick_s=300)
        again.controller.restore(Saved.model_validate_json(room.controller.save().model_dump_json()))
        assert again.tick(OFF, room_temperature=10.0, **wrong) == {}
        assert again.last.suspect == ["room_temperature"]
        again.controller.resume()
        assert again.tick(OFF, room_temperature=10.0, **wrong) == HEAT
        room.ticks(12, OFF, **wrong)
        assert room.last.suspect
        room.ticks(60, OFF, **wrong)
        assert not room.last.alarms


class TestRemediesWithNoEffect:
    def test_frost_heating_stops_after_an_hour_and_a_half_and_resumes_if_the_reading_moves(self):
        room, frost = Room(), {"room_temperature": 5.0, "module_temperatures": None}
        assert minutes_until(room, AIR, 200, **frost) == 91
        assert room.tick(OFF, **frost) == {"cooling": 1, "fan": 2}
        assert room.last.conditions[AIR].severity == "critical"
        assert "heater" in room.ticks(10, OFF, room_temperature=3.0, module_temperatures=None)[-1]

    def test_a_fast_tick_finds_it_as_soon(self):
        room = Room(tick_s=10)
        story = room.ticks(600, OFF, room_temperature=5.0, module_temperatures=None)
        assert 90 <= of("heater", story).index(0) / 6 <= 92

    def test_frost_heating_goes_on_while_the_reading_follows_it(self):
        slowly = {"room_temperature": lambda minute: 5.0 + minute / 50, "module_temperatures": None}
        assert minutes_until(Room(), AIR, 240, **slowly) is None

    @pytest.mark.parametrize(
        ("stuck", "remedy", "minutes"), [(30.0, "humidifying", 151), (75.0, "drying", 151)]
    )
    def test_humidifying_and_drying_stop_with_an_alarm(self, stuck, remedy, minutes):
        room = Room()
        assert minutes_until(room, HUMIDITY, 400, room_humidity=stuck) == minutes
        assert f"{remedy} has no effect" in room.last.alarms[HUMIDITY]
        assert room.tick(STEAM, room_humidity=stuck) == {"cooling": 1, "fan": 2}
        room.ticks(10, OFF, room_humidity=stuck + 6)
        assert HUMIDITY not in room.last.alarms

    @pytest.mark.parametrize("course", [lambda minute: -minute / 150, lambda minute: np.sin(minute / 10) / 2])
    def test_a_reading_that_wanders_or_moves_the_wrong_way_shows_no_effect(self, course):
        air = {"room_temperature": lambda minute: 8 + course(minute), "module_temperatures": None}
        assert minutes_until(Room(), AIR, 200, **air) == 91
        assert (
            minutes_until(Room(), HUMIDITY, 200, room_humidity=lambda minute: 35 + 3 * course(minute)) == 151
        )

    def test_equipment_that_holds_its_own_against_a_load_is_not_stopped(self):
        bitter = {"room_temperature": 9.0, "outdoor_temperature": -20.0, "module_temperatures": None}
        assert minutes_until(Room(tick_s=600), AIR, 900, **bitter) is None
        platform = station(AIR_HANDLER, tick_s=600, limits={"humidity": [0, 80], "co2": 1000})
        assert minutes_until(platform, HUMIDITY, 900, room_humidity=84.0, outdoor_humidity=None) is None
        assert platform.last.levels["valve"]

    def test_air_that_nothing_cools_must_follow_the_modules_even_with_the_load_unknown(self):
        room, warming = Room(probes=16, tick_s=300), lambda minute: [24.0 + minute / 60] * 16
        assert 260 < minutes_until(room, AIR, 600, module_temperatures=warming) < 300
        assert room.last.levels["cooling"] == 4

    def test_a_sensor_that_is_mended_or_checked_is_believed_again(self):
        room = Room()
        assert room.follow("room_humidity", [100.0, 100.0, 35.0], OFF)[-1].get("humidifier")
        minutes_until(room, HUMIDITY, 200, room_humidity=35.0)
        assert "humidifier" not in room.tick(OFF, room_humidity=35.0)
        room.controller.resume()
        assert "humidifier" in room.ticks(5, OFF, room_humidity=35.0)[-1]
        after_a_gap = Room(tick_s=8 * 3600).follow("room_humidity", [50.0, 18.0], OFF)
        assert after_a_gap[-1] == STEAM

    def test_a_humidifier_that_cycles_on_noise_alone_is_kept_on_to_prove_the_reading(self):
        room = Room()
        story = room.follow("room_humidity", [41.9, 42.6, 42.6, 42.6, 42.6, 42.6] * 160, OFF)
        assert sum(of("humidifier", story[:720])) == 120  # two hours of steam, a minute at a time
        assert of("humidifier", story[740:840]) == [1] * 100
        assert HUMIDITY in room.last.alarms

    def test_one_that_another_controller_cycles_raises_nothing(self):
        room = Room(tick_s=300)
        for tick in range(400):
            room.tick(room_humidity=45.0, running={"cooling": 0, "fan": 1, "humidifier": int(tick % 4 > 0)})
            assert not room.last.alarms

    def test_cooling_is_never_stopped(self):
        room = Room({"cooling": unit("cooling")}, tick_s=600)
        assert room.ticks(200, OFF, room_temperature=30.0, module_temperatures=None)[-1] == {"cooling": 1}

    @pytest.mark.parametrize(("after", "suspect"), [(19.9, True), (20.0, False)])
    def test_humidity_that_drops_faster_than_a_room_can_dry_starts_no_humidifier(self, after, suspect):
        room = Room()
        story = room.follow("room_humidity", [50.0, *[after] * 5], OFF)
        assert ("humidifier" not in story[-1], HUMIDITY in room.last.alarms) == (suspect, suspect)
        room.tick(OFF, room_humidity=50.0)
        assert not room.last.alarms


class TestSmoke:
    def test_it_raises_no_blower_or_filter_until_the_air_has_been_clean_for_half_an_hour(self):
        room = station()
        room.tick({"small": 1})
        story = room.follow(
            "pm25", [999.0, *[20.0] * 10, None, 500.0, *[20.0] * 19], {"big": 2, "small": 2, "ac_1": 1}
        )
        assert story[:-1] == [{"small": 1}] * 31
        assert story[-1]["small"] == 2

    def test_it_is_a_critical_alarm_and_outranks_required_ventilation(self):
        room = station(AIR_HANDLER, require=[{"actuators": ["supply"], "at_least": 1}])
        assert room.tick({"supply": 1, "damper": 2}, pm25=501.0) == {}
        assert (room.last.in_control, room.rules[0], room.last.conditions["smoke"].severity) == (
            True,
            "smoke",
            "critical",
        )

    def test_it_hands_back_to_a_plc_without_a_latch(self):
        room = station(handover=PLC)
        room.tick(pm25=999.0)
        assert (room.last.in_control, room.rules[0], room.controller.latched) == (False, "smoke", [])
        room.ticks(30)
        assert (room.last.in_control, room.last.alarms) == (True, {})

    @pytest.mark.parametrize("dust", [{"pm10": 999.0}, {"outdoor_pm25": 999.0}, {"pm25": 500.0}])
    def test_coarse_or_outdoor_dust_is_not_smoke(self, dust):
        room = station(handover=PLC)
        room.tick(**dust)
        assert (room.last.in_control, "smoke" in room.last.alarms) == (True, False)

    def test_one_probe_of_three_is_enough(self):
        assert station().tick({"big": 2}, pm25=[900.0, 120.0, 60.0]) == {}

    def test_a_sensor_that_then_dies_waits_for_resume(self):
        room = station(handover=PLC)
        room.follow("pm25", [999.0, *[None] * 60])
        assert (room.last.in_control, "airwarden resume" in room.last.alarms["smoke"]) == (False, True)
        room.controller.resume()
        room.tick(pm25=None)
        assert room.last.in_control

    def test_it_does_not_outlive_its_sensor_in_the_site_file(self):
        room = station(handover=PLC)
        room.tick(pm25=999.0)
        site = room.controller.site
        sensors = {name: point for name, point in site.sensors.items() if name != "pm25"}
        saved, room.controller = (
            room.controller.save(),
            Controller(site.model_copy(update={"sensors": sensors})),
        )
        room.controller.restore(saved)
        room.tick()
        assert (room.last.in_control, "smoke" in room.last.alarms) == (True, False)

    def test_its_level_can_be_set_and_a_closed_rooms_own_fan_is_not_held(self):
        room = station(limits=STATION_LIMITS | {"smoke": 800})
        room.tick(pm25=700.0)
        assert "smoke" not in room.last.alarms
        assert Room(BATTERY_ROOM).tick(OFF, pm25=999.0, room_temperature=28.0)["cooling"] == 4


def test_while_the_clock_is_not_set_required_air_is_due_at_every_hour():
    rows = [
        {"actuators": ["big"], "at_least": 1, "hours": "06:00-22:00"},
        {"actuators": ["big", "small"], "at_most": 0, "hours": "02:00-04:00"},
    ]
    room = station(require=rows)
    assert room.tick({"small": 1}) == {"small": 1}
    assert room.tick({"small": 1}, clock_set=False) == {"big": 1}
    assert "the clock is not set" in room.last.reasons[0]
