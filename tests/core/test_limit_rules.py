import math

import numpy as np
import psychrolib
import pytest

from controller.core.moist_air import dew_point, humidity_ratio, relative_humidity
from tests.core.rooms import AIR_HANDLER, BATTERY_ROOM, STATION, Room, of, station, unit

OFF = {}
HEAT, STEAM = {"heater": 1, "fan": 1}, {"humidifier": 1, "fan": 1}
DRYING = {"cooling": 2, "fan": 1}


def test_a_calm_room_is_left_to_the_policy():
    room = Room()
    wish = {"cooling": 3, "fan": 2, "heater": 1, "humidifier": 1}
    assert room.ticks(5, wish) == [wish] * 5
    assert (room.last.reasons, room.last.conflicts, room.last.conditions) == ([], [], {})


@pytest.mark.parametrize(
    ("name", "inside", "at_margin", "proposal", "result", "rule"),
    [
        ("room_temperature", 24.4, 24.5, HEAT, {"cooling": 1, "fan": 1}, "too warm"),
        ("room_temperature", 20.6, 20.5, DRYING, HEAT, "too cold"),
        ("room_humidity", 57.9, 58.0, OFF, DRYING, "too humid"),
        ("room_humidity", 42.1, 42.0, OFF, STEAM, "too dry"),
        ("module_temperatures", [24, 34.4], [24, 34.5], OFF, {"cooling": 1, "fan": 1}, "hottest module"),
        ("module_temperatures", [14.1, 19], [14.0, 19], OFF, DRYING, "dew point"),
    ],
)
def test_a_rule_acts_at_its_margin(name, inside, at_margin, proposal, result, rule):
    assert Room().tick(proposal, **{name: inside}) == proposal
    room = Room()
    assert room.tick(proposal, **{name: at_margin}) == result
    assert room.rules == [rule]


def test_the_rise_of_humidity_that_comes_from_cooling_calls_for_no_more_cooling():
    def most(kelvin_a_minute):
        room = Room({"cooling": unit("cooling", (0, 2, 4, 6, 8)), "heater": unit("heating")})
        room.tick(OFF, room_temperature=24.0, room_humidity=58.0)
        story = [
            room.tick(OFF, room_temperature=24 - kelvin_a_minute * at, room_humidity=58 + 0.45 * min(at, 4))
            for at in range(1, 8)
        ]
        return max(of("cooling", story)), max(of("heater", story))

    assert most(0.2) == (1, 0)
    assert most(0.0) == (4, 0)


def test_a_humidity_reading_that_is_lost_while_the_room_is_dried_spoils_no_other_limit():
    room = Room()
    room.ticks(3, OFF, room_humidity=59.0)
    with np.errstate(invalid="raise"):
        assert room.tick(OFF, room_humidity=None, room_temperature=25.4)["cooling"] > 0


def test_a_dry_spell_does_not_keep_the_humidifier_on_for_longer_afterwards():
    room = Room()
    room.follow("room_humidity", [41, 39, 39, 41, 41, 39, 39, 41], OFF)
    assert of("humidifier", room.ticks(30, OFF, room_humidity=42.5))[-1] == 0


def test_a_humidifier_may_stop_after_a_minute():
    story = Room().follow("room_humidity", [42.0, 42.4], OFF)
    assert of("humidifier", story) == [1, 0]


def test_a_valve_holds_the_room_at_the_margin_and_closes_within_a_minute():
    room = station(AIR_HANDLER)
    warmest = room.controller.site.limits.temperature[1] - 0.5
    rising = [warmest - 0.3, warmest - 0.2, warmest - 0.1, warmest, warmest + 0.1]
    story = room.follow(
        "room_temperature", [*rising, warmest - 0.2], {"supply": 1}, outdoor_temperature=warmest
    )
    assert of("valve", story) == [0, 0, 0, 0, 1, 0]


def test_a_valve_opens_further_only_when_the_room_is_further_past_the_margin():
    def most(past_k):
        room = station(AIR_HANDLER)
        air_c = room.controller.site.limits.temperature[1] - 0.5 + past_k
        story = room.ticks(12, {"supply": 1}, room_temperature=air_c, outdoor_temperature=air_c)
        return max(of("valve", story))

    assert (most(0.1), most(0.3)) == (1, 2)


def test_the_humidifier_may_not_run_at_the_margin_of_the_humidity_limit_or_the_dew_point():
    assert of("humidifier", [Room().tick(STEAM, room_humidity=rh) for rh in (57.9, 58.0)]) == [1, 0]
    assert of("humidifier", [Room().tick(STEAM, module_temperatures=[t]) for t in (14.1, 14.0)]) == [1, 0]


@pytest.mark.parametrize(
    ("make", "name", "value", "words"),
    [
        (Room, "room_temperature", 25.3, "room temperature is 25.3 °C, past its upper limit of 25 °C"),
        (Room, "room_temperature", 20.2, "room temperature is 20.2 °C, close to its lower limit of 20 °C"),
        (Room, "room_humidity", 61, "room humidity is 61.0 %RH, past its upper limit of 60 %RH"),
        (Room, "room_humidity", 39, "room humidity is 39.0 %RH, past its lower limit of 40 %RH"),
        (Room, "module_temperatures", [36], "hottest module is 36.0 °C, past its upper limit of 35 °C"),
        (Room, "module_temperatures", [13], "coldest module is 1.4 K, past its lower limit of 2 K"),
        (station, "co2", 950, "CO2 is 950.0 ppm, close to its upper limit of 1000 ppm"),
        (station, "pm10", 120, "PM10 is 120.0 µg/m³, past its upper limit of 100 µg/m³"),
    ],
)
def test_a_reason_gives_the_reading_and_the_limit(make, name, value, words):
    room = make()
    room.tick(OFF, **{name: value})
    assert [reason.endswith(f" {words}.") for reason in room.last.reasons] == [True]
    assert not any(room.last.proposed.values())


@pytest.mark.parametrize(
    ("make", "name", "at_margin", "holding", "clear"),
    [
        (Room, "module_temperatures", 34.5, 33.6, 33.4),
        (Room, "room_temperature", 20.5, 20.75, 20.85),
        (Room, "room_humidity", 42.0, 42.15, 42.25),
        (station, "pm10", 90.0, 81.0, 79.0),
    ],
)
def test_a_rule_lets_go_with_hysteresis(make, name, at_margin, holding, clear):
    story = make().follow(name, [at_margin] + [holding] * 30 + [clear] * 30, OFF)
    assert story[30]
    assert not story[-1]


def test_a_site_may_declare_a_single_limit():
    room = Room(limits={"humidity": [0, 60]})
    assert room.tick(OFF, room_temperature=-5.0, room_humidity=1.5) == {}
    assert room.tick(OFF, room_temperature=-5.0, room_humidity=58.0)["cooling"] == 2
    assert Room(limits={"humidity": [0, 60]}).tick(OFF, room_humidity=58.0) == DRYING
    assert Room(limits={"module_temperature": 35}).tick(STEAM, room_humidity=100.0) == STEAM


@pytest.mark.parametrize("tick_s", [10, 60])
def test_a_rule_looks_two_minutes_ahead_whatever_the_tick(tick_s):
    room = Room(tick_s=tick_s)
    ramp = np.arange(21.0, 25, 0.2 * tick_s / 60)
    first = of("cooling", room.follow("room_temperature", ramp, OFF)).index(1)
    assert 24.09 < ramp[first] < 24.21


def test_a_rule_climbs_while_the_reading_does_not_improve():
    story = Room().ticks(11, OFF, room_temperature=24.6)
    assert of("cooling", story) == [1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4]


def test_a_rule_stays_on_its_rung_while_the_reading_improves():
    story = Room().follow("room_temperature", np.linspace(24.9, 24.6, 10), OFF)
    assert of("cooling", story) == [1] * 10


def test_a_rule_starts_above_what_already_runs():
    assert Room().tick(OFF, running=DRYING, room_temperature=24.6)["cooling"] == 3


def test_far_past_a_limit_there_is_no_waiting():
    assert [Room().tick(OFF, room_temperature=t)["cooling"] for t in (25.4, 25.6, 26.1, 28)] == [1, 2, 3, 4]


def test_waiting_for_a_timer_does_not_wind_a_rule_up():
    room = Room()
    room.tick(DRYING, room_temperature=23.7)
    room.tick(OFF, room_temperature=23.7)
    story = room.follow("room_temperature", [24.1, 24.4, 24.5, 24.5, 24.5], OFF)
    assert of("cooling", story) == [0, 0, 0, 0, 1]


def test_a_rule_lets_go_one_rung_at_a_time_and_only_well_inside_the_band():
    room = Room()
    room.ticks(4, OFF, room_temperature=24.6)
    assert of("cooling", room.ticks(20, OFF, room_temperature=23.85))[-1] == 2
    assert of("cooling", room.ticks(6, OFF, room_temperature=23.75)) == [1, 1, 1, 0, 0, 0]


def test_close_to_a_limit_the_policy_may_shed_only_one_stage():
    room = Room()
    room.ticks(2, {"cooling": 3, "fan": 2}, room_temperature=24.0)
    assert of("cooling", room.ticks(5, OFF, room_temperature=24.0)) == [2] * 5


def test_after_a_breach_a_rule_holds_on_for_longer_until_that_is_forgotten():
    room = Room()
    room.follow("room_temperature", [24.6, *[25.2] * 3], OFF)
    assert room.ticks(30, OFF, room_temperature=23.6)[-1].get("cooling")
    assert room.ticks(30, OFF, room_temperature=23.5)[-1] == {}
    room.tick_s = 86400
    room.ticks(9, OFF, room_temperature=24.6)
    assert room.ticks(9, OFF, room_temperature=23.75)[-1] == {}


def test_after_a_breach_nothing_may_push_the_humidity_towards_that_limit():
    room = Room()
    for _ in range(4):
        room.follow("room_humidity", [59.0, 61.0, 61.0, 59.0, 59.0, 59.0], OFF)
    assert "humidifier" not in room.ticks(30, STEAM, room_humidity=52.0)[-1]
    assert room.ticks(30, STEAM, room_humidity=49.0)[-1] == STEAM


class TestHotModules:
    ONE = (*[24.0] * 6, 40.0, *[24.0] * 9)

    def test_one_gets_all_the_cooling_that_the_band_allows_and_a_critical_alarm_that_names_it(self):
        room = Room(probes=16)
        falling = [22.5, 22.0, 21.6, *np.arange(21.3, 20.45, -0.05).round(2)]
        story = room.follow("room_temperature", falling, OFF, module_temperatures=self.ONE)
        cooling = of("cooling", story)
        assert (cooling[0], sorted(set(cooling)), cooling[-1]) == (4, [0, 1, 2, 3, 4], 0)
        assert cooling == sorted(cooling, reverse=True)
        alone = Room(probes=1)
        alone.tick(module_temperatures=[40.0])
        assert (
            "module 1 of module_temperatures: hot module or faulty probe"
            in alone.last.alarms["limit:hottest module"]
        )
        severity, cause = room.last.conditions["suspect:module_temperatures"]
        assert (severity, "module 7" in cause, "hot module or faulty probe" in cause) == (
            "critical",
            True,
            True,
        )

    def test_not_even_several_freeze_the_room(self):
        hot = {"module_temperatures": [45.0, 45.0, *[6.0] * 14]}
        assert of("cooling", [Room(probes=16).tick(OFF, room_temperature=t, **hot) for t in (6.0, 5.0)]) == [
            4,
            0,
        ]

    def test_cooling_that_was_shed_restarts_only_well_above_the_floor(self):
        rising = [20.5, *[20.9] * 12, 21.15, 21.25]
        story = Room(probes=16).follow("room_temperature", rising, OFF, module_temperatures=self.ONE)
        assert of("cooling", story)[-3:] == [0, 0, 1]

    def test_one_does_not_keep_a_cold_room_from_being_heated(self):
        room = Room(probes=16)
        assert room.tick(OFF, module_temperatures=self.ONE, room_temperature=19.0) == HEAT
        assert [*room.last.alarms] == [
            "suspect:module_temperatures",
            "limit:too cold",
            "limit:hottest module",
        ]

    @pytest.mark.parametrize(("second", "levels"), [(32.4, HEAT), (32.5, {"cooling": 4, "fan": 2})])
    def test_several_get_full_cooling_even_in_a_cold_room(self, second, levels):
        room = Room(probes=16)
        assert (
            room.tick(OFF, module_temperatures=[45.0, second, *[24.0] * 14], room_temperature=19.0) == levels
        )
        assert room.last.conditions["limit:hottest module"].severity == "critical"


class TestColdModules:
    def test_freezing_cells_are_heated_with_a_critical_alarm_though_only_a_ceiling_was_given(self):
        room = Room(limits={"temperature": [-10, 25], "module_temperature": 35})
        assert room.tick(OFF, module_temperatures=[-3.0, -2.0], room_temperature=-2.0) == HEAT
        assert room.last.conditions["limit:coldest module"].severity == "critical"

    def test_their_floor_may_be_given_and_is_kept_only_inside_the_rooms_band(self):
        limits = {"temperature": [10, 25], "module_temperature": [20, 35]}
        assert Room(limits=limits).tick(OFF, module_temperatures=[20.5, 22.0]) == HEAT
        assert "heater" not in Room(limits=limits).tick(
            OFF, module_temperatures=[19.0], room_temperature=24.6
        )

    def test_a_lone_freezing_reading_is_critical_though_control_doubts_it(self):
        room = Room(probes=16)
        assert room.tick(OFF, module_temperatures=[-3.0, *[24.0] * 15]) == {}
        assert room.last.conditions["limit:coldest module"].severity == "critical"

    def test_two_values_may_be_the_ends_of_a_wide_spread(self):
        room = Room()
        room.tick(module_temperatures=[31.0, 22.5])
        assert [*room.last.alarms] == ["module-spread"]

    def test_a_wide_spread_is_a_warning(self):
        room = Room()
        for hottest, alarms in ((29.0, []), (29.1, ["module-spread"])):
            room.tick(module_temperatures=[21.0, 23.0, 27.0, hottest])
            assert [*room.last.alarms] == alarms
        assert "8.1 K, from 21 to 29.1 °C" in room.last.alarms["module-spread"]


def test_the_dew_point_beats_dry_air():
    assert "humidifier" not in Room().tick(STEAM, module_temperatures=[8.0], room_humidity=38.0)


def test_a_warm_room_beats_drying_on_the_low_fan():
    assert Room().tick(OFF, room_temperature=27.0, room_humidity=59.0) == {"cooling": 4, "fan": 2}


class TestDrying:
    def test_a_closed_room_is_dried_on_the_lowest_fan(self):
        assert Room().tick({"cooling": 2, "fan": 2}, room_humidity=59.0) == DRYING

    @pytest.mark.parametrize("wrong", [{"room_humidity": 100.0}, {"module_temperatures": [5.0]}])
    def test_drying_stops_at_the_rooms_floor(self, wrong):
        falling = np.arange(22.5, 20.45, -0.05).round(2)
        cooling = of("cooling", Room().follow("room_temperature", falling, OFF, **wrong))
        assert (cooling[0] >= 2, cooling[-1]) == (True, 0)

    def test_a_chilled_water_coil_is_a_stations_dehumidifier(self):
        monsoon = {
            "room_temperature": 26.0,
            "room_humidity": 78.0,
            "outdoor_temperature": 31.0,
            "outdoor_humidity": 80.0,
        }
        units = {"supply": unit("blower", (0, 2, 6, 15)), "valve": unit("cooling", (0, 10, 20, 30))}
        room = station(units, limits={"temperature": [5, 28], "humidity": [0, 70]})
        assert room.ticks(4, OFF, **monsoon)[::3] == [{"valve": 2}, {"valve": 3}]
        assert room.tick(OFF, hold={"valve": 3}, **monsoon) == {"valve": 3}

    def test_past_the_limit_it_does_not_wait_to_see_if_stopping_the_humidifier_is_enough(self):
        assert Room().tick(STEAM, running=STEAM, room_humidity=60.5) == DRYING

    def test_reheat_is_kept_for_when_the_limit_is_passed(self):
        room = Room()
        assert room.ticks(15, OFF, room_humidity=59.0)[-1] == DRYING
        assert room.tick(OFF, room_humidity=60.5) == DRYING | HEAT

    def test_a_dehumidifier_comes_before_cooling_and_is_stopped_in_dry_air(self):
        units = BATTERY_ROOM | {"dryer": unit("dehumidifier")}
        assert Room(units).tick(OFF, room_humidity=59.0) == {"dryer": 1}
        assert Room(units).tick({"dryer": 1}, room_humidity=41.0) == STEAM

    def test_units_with_their_own_fans_join_one_at_a_time_up_to_two(self):
        room = Room({"cooling": unit("cooling", (0, 1, 2, 3, 4))})
        assert of("cooling", room.ticks(10, OFF, room_humidity=59.0)) == [1] * 3 + [2] * 7

    def test_a_station_is_dried_by_not_cooling_it(self):
        assert station().tick({"ac_1": 1}, room_humidity=94.0, outdoor_humidity=None) == {}

    def test_air_that_is_too_dry_loses_its_heating_but_may_still_be_cooled(self):
        story = Room().ticks(10, DRYING | HEAT, room_humidity=39.9)
        assert [story[0], story[-1]] == [DRYING | HEAT | STEAM, DRYING | STEAM]

    def test_dry_air_with_no_humidifier_loses_its_cooling(self):
        assert Room({"cooling": unit("cooling")}).tick({"cooling": 1}, room_humidity=41.0) == OFF


class TestOutdoorAir:
    @pytest.mark.parametrize(
        ("trouble", "better", "worse"),
        [
            ({"room_temperature": 31.6}, {"outdoor_temperature": 25.0}, {"outdoor_temperature": 32.0}),
            (
                {"room_humidity": 94.0},
                {"outdoor_humidity": 50.0},
                {"outdoor_temperature": 22.5, "outdoor_humidity": 99.0},
            ),
            ({"pm25": 46.0}, {"outdoor_pm25": 50.0}, {"outdoor_pm25": 67.0}),
            ({"pm10": 91.0}, {"outdoor_pm10": 150.0}, {"outdoor_pm10": 295.0}),
        ],
    )
    def test_a_blower_is_used_only_when_the_air_it_brings_is_better(self, trouble, better, worse):
        blowers = {name: STATION[name] for name in ("big", "small")}
        assert station(blowers).tick(OFF, **trouble, **better) == {"small": 1}
        assert station(blowers).tick({"big": 2}, **trouble, **worse) == {}

    def test_a_blower_has_no_filter_unless_one_is_declared(self):
        smog = {"pm25": 52.0, "pm10": 70.0, "outdoor_pm25": 68.0, "outdoor_pm10": 150.0}
        assert station({"plain": unit("blower", (0, 6))}).ticks(10, **smog)[-1] == {}
        assert station({"filtered": unit("blower", (0, 6), catches=(0.6, 0.9))}).tick(**smog) == {
            "filtered": 1
        }

    def test_a_warm_room_is_cooled_by_its_compressors_while_outdoor_air_would_dry_it_out(self):
        room = Room(BATTERY_ROOM | {"vent": unit("blower", (0, 0.1, 0.7))})
        story = room.ticks(15, OFF, room_temperature=24.7, room_humidity=41.0, outdoor_temperature=-5.0)
        assert (min(of("cooling", story)), max(of("vent", story))) == (1, 0)

    def test_the_delay_before_cooling_does_not_depend_on_a_blowers_number_of_levels(self):
        def cooling(levels):
            room = Room(BATTERY_ROOM | {"vent": unit("blower", np.linspace(0, 0.7, levels).tolist())})
            return of("cooling", room.ticks(15, OFF, room_temperature=24.7, outdoor_temperature=20.0))

        assert [np.flatnonzero(cooling(levels))[0] <= 3 for levels in (2, 4, 11)] == [True] * 3

    def test_dry_air_is_shut_out_of_a_cool_room_that_would_be_too_dry_once_it_warms(self):
        def vent(air_c, modules_c):
            room = Room(BATTERY_ROOM | {"vent": unit("blower")})
            air = {"room_temperature": air_c, "room_humidity": 45.0, "module_temperatures": [modules_c]}
            return room.tick({"vent": 1}, **air).get("vent", 0)

        assert (vent(22.1, 24.0), vent(21.8, 24.0), vent(21.8, 23.0)) == (1, 0, 1)

    def test_a_damper_mixes_outdoor_air_into_its_fans(self):
        room = station(AIR_HANDLER)
        stale = room.ticks(12, {"supply": 1}, co2=1050.0)[-1]
        assert stale == {"supply": 2, "damper": 2}
        smog = {"pm25": 60.0, "outdoor_pm25": 300.0, "outdoor_pm10": 400.0}
        assert station(AIR_HANDLER).ticks(12, {"supply": 1, "damper": 2}, **smog)[-1] == {"supply": 2}

    @pytest.mark.parametrize(
        ("trouble", "better", "worse"),
        [
            ({"module_temperatures": [34.6]}, {"outdoor_temperature": 22.0}, {"outdoor_temperature": 30.0}),
            ({"module_temperatures": [13.9]}, {"outdoor_humidity": 75.0}, {"outdoor_humidity": 85.0}),
            ({"room_temperature": 20.4}, {"outdoor_temperature": 21.0}, {"outdoor_temperature": 15.0}),
            ({"room_humidity": 41.0}, {"outdoor_humidity": 70.0}, {"outdoor_humidity": 40.0}),
        ],
    )
    def test_a_battery_rooms_blower_may_run_only_on_air_that_helps(self, trouble, better, worse):
        rooms = [Room(BATTERY_ROOM | {"vent": unit("blower")}) for _ in range(2)]
        story = [
            room.tick({"vent": 1}, **trouble, **air) for room, air in zip(rooms, (better, worse), strict=True)
        ]
        assert of("vent", story) == [1, 0]

    def test_a_filter_on_a_blower_does_not_make_dirty_air_welcome(self):
        room = station(STATION | {"big": STATION["big"] | {"filters": True}})
        assert room.ticks(20, {"big": 1}, pm25=47.0, outdoor_pm25=500.0)[-1] == {"ac_1": 1, "ac_2": 1}
        assert not room.last.conflicts

    def test_unknown_outdoor_air_is_neither_called_for_nor_shut_out(self):
        levels = station().tick({"big": 1}, pm25=200.0, outdoor_pm25=None)
        assert levels == {"big": 1, "ac_1": 1, "ac_2": 1}

    def test_cold_air_is_shut_out_of_a_cold_station(self):
        assert station().tick({"big": 2, "ac_1": 1}, room_temperature=3.2, outdoor_temperature=-10.0) == {}

    def test_carbon_dioxide_beats_dust(self):
        assert station().tick(OFF, co2=900.0, pm25=46.0, outdoor_pm25=500.0).get("small") == 1

    def test_only_units_with_filters_clean_the_air(self):
        actuators = STATION | {"ac_1": STATION["ac_1"] | {"filters": False}}
        assert station(actuators).tick(OFF, pm25=200.0, outdoor_pm25=500.0) == {"ac_2": 1}


def test_of_equally_near_modes_the_one_with_least_power_is_taken():
    for actuators in (STATION, dict(reversed(STATION.items()))):
        assert station(actuators).tick(OFF, co2=910.0) == {"small": 1}
        assert station(actuators).tick({"big": 2, "ac_1": 1}, co2=910.0) == {"big": 2, "ac_1": 1}


def test_of_two_equal_units_the_one_that_runs_is_kept():
    for name, other in (("ac_1", "ac_2"), ("ac_2", "ac_1")):
        room = station()
        assert room.tick(OFF, room_temperature=31.9, outdoor_temperature=35.0, locked=[other]) == {name: 1}
        assert room.tick(OFF, room_temperature=31.7, outdoor_temperature=35.0) == {name: 1}


class TestReasons:
    def test_after_a_glitch_only_the_limit_that_binds_is_given(self):
        room = Room()
        assert room.follow("room_temperature", [19.0, 40.0, 19.0], OFF)[-1] == HEAT
        assert room.last.reasons == ["The room temperature is 19.0 °C, past its lower limit of 20 °C."]
        assert room.last.conflicts == []

    def test_a_timer_that_holds_a_remedy_back_is_named_after_the_limit(self):
        room = Room()
        room.tick({"cooling": 4, "fan": 2})
        room.tick({"cooling": 1, "fan": 1})
        assert room.tick(OFF, room_temperature=27.0)["cooling"] == 1
        assert room.rules == ["too warm", "min_off"]
        assert room.last.conflicts[0].text.endswith("cooling may not start for another 4 min.")
        assert [*room.last.alarms] == ["limit:too warm"]

    def test_several_hot_modules_are_one_reason(self):
        room = Room()
        room.tick(OFF, module_temperatures=[36.0, 37.0])
        assert room.rules == ["hottest module"]

    def test_a_rule_that_is_letting_go_does_not_say_that_the_limit_is_near(self):
        room = Room()
        room.follow("room_temperature", [24.6, 24.2, 24.0], OFF)
        assert "24.0 °C, and the equipment is easing off" in room.last.reasons[0]
        room = Room()
        room.follow("room_temperature", [22.0, 23.0, 24.0], OFF)
        assert "24.0 °C, heading for its upper limit" in room.last.reasons[0]

    def test_a_unit_that_is_out_of_service_is_given_as_the_cause_in_place_of_capacity(self):
        units = {name: unit("cooling", (0, 1, 2, 3)) for name in ("north", "south")}
        room = Room(units)
        assert room.ticks(3, OFF, room_temperature=31.0, running={"north": None})[-1] == {"south": 3}
        cause = room.last.alarms["capacity:too warm"]
        assert ("north" in cause, "full capacity" in cause) == (True, False)


def test_outside_a_limit_at_full_capacity_is_critical():
    room = Room()
    room.tick(OFF, room_temperature=25.2)
    assert {key: condition.severity for key, condition in room.last.conditions.items()} == {
        "limit:too warm": "warning"
    }
    room.ticks(12, OFF, room_temperature=25.2)
    assert room.last.conditions["capacity:too warm"].severity == "critical"


class TestUnknownReadings:
    @pytest.mark.parametrize("bad", [None, math.nan, math.inf, -math.inf, "24.0", True, -3276.8])
    def test_the_fallback_replaces_the_proposal(self, bad):
        room = Room()
        assert room.tick(HEAT | STEAM, room_temperature=bad) == {"cooling": 1, "fan": 2}
        assert room.last.blind
        assert room.last.conditions["blind:room temperature"].severity == "critical"
        assert all(key.startswith("blind:") for key in room.last.conditions)

    def test_the_modules_bound_the_fallback_of_a_lost_air_reading(self):
        room = Room()
        assert room.tick(OFF, room_temperature=None, module_temperatures=[22.0, 22.0]) == {
            "heater": 1,
            "fan": 2,
        }
        assert "room temperature is taken to be 20.0 °C" in room.last.reasons[0]
        assert (room.last.blind, room.last.limits[0][1]) == (True, None)

    def test_it_replaces_a_hold_too(self):
        assert "heater" not in Room().tick(OFF, room_temperature=None, hold={"heater": 1})

    def test_it_passes_through_the_rules_that_can_still_see(self):
        assert Room().tick(OFF, room_temperature=None, module_temperatures=[50.0])["cooling"] == 4
        assert Room().tick(OFF, room_humidity=None, room_temperature=19.0) == {"heater": 1, "fan": 2}

    def test_it_leaves_alone_the_actuators_that_do_not_serve_the_limit(self):
        assert station().tick({"ac_1": 1, "big": 2}, co2=None) == {"ac_1": 1, "big": 1, "small": 1}

    def test_one_good_module_keeps_the_module_limits_sighted(self):
        room = Room()
        assert room.tick(OFF, module_temperatures=[None, math.nan, 25.0]) == {}
        assert room.tick(OFF, module_temperatures=[25.1, None, 61.2])["cooling"] == 4

    def test_an_unknown_dew_point_keeps_the_humidifier_off_even_in_dry_air(self):
        assert "humidifier" not in Room().tick(STEAM, module_temperatures=[None], room_humidity=30.0)

    def test_while_the_modules_are_unknown_nothing_heats_and_cooling_keeps_its_fallback(self):
        for air_c in (19.0, 10.6):
            story = Room().ticks(
                5, HEAT, room_temperature=air_c, module_temperatures=None, hold={"heater": 1}
            )
            assert story[-1] == {"cooling": 1, "fan": 2}

    def test_except_against_frost_when_it_is_not_warm_outside(self):
        frost = {"room_temperature": 9.0, "module_temperatures": None}
        assert Room().tick(OFF, **frost) == {"heater": 1, "fan": 2}
        assert Room().tick(OFF, **frost, outdoor_temperature=18.1) == {"cooling": 1, "fan": 2}

    def test_a_reading_that_returns_brings_no_false_trend(self):
        room = Room()
        story = room.follow("room_temperature", [21.0, None, 24.0], OFF)
        assert (story[-1], room.last.blind) == ({}, False)


def test_the_dew_point_agrees_with_psychrolib():
    psychrolib.SetUnitSystem(psychrolib.SI)
    for air, humidity in [(15, 60), (25, 40), (35, 95)]:
        ratio = humidity_ratio(np, air, humidity)
        assert dew_point(np, air, humidity) == pytest.approx(
            psychrolib.GetTDewPointFromRelHum(air, humidity / 100), abs=0.05
        )
        assert ratio == pytest.approx(
            psychrolib.GetHumRatioFromRelHum(air, humidity / 100, 101325), rel=0.004
        )
        assert relative_humidity(np, air, ratio) == pytest.approx(humidity)


def test_the_dew_point_holds_at_the_edges_of_humidity():
    assert -70 < dew_point(np, 25.0, 0.0) < -40
    assert dew_point(np, 25.0, 100.0) == dew_point(np, 25.0, 100.3) == pytest.approx(25)
    assert math.isnan(dew_point(np, 25.0, math.nan))
    room = Room()
    room.follow("room_humidity", [0.0, 100.0, 100.3], OFF)
    assert not room.last.blind
