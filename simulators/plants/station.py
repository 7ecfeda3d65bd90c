"""An underground platform: dust from the trains, CO2, heat and moisture."""

import math
from typing import NamedTuple

import numpy as np

from controller.core import Array, Namespace
from controller.core.equipment import Bank
from controller.core.moist_air import humidity_ratio, relative_humidity
from controller.core.snapshot import Readings
from controller.schema.values import MINUTES_A_DAY
from controller.site import Site
from simulators.plants.plant import AIR_KG_M3, STEP_S, Plant, State, has_compressor, power_law
from simulators.weather import Weather

REFERENCE_BLOWERS_M3_S = 32.0
# For each kW of nameplate: m³/s recirculated (twice), kW of heat, kg/h of water (twice)
CAPACITY_PER_KW = {"cooling": 1 / 3, "fan": 0.5, "heating": 1.0, "humidifier": 4 / 3, "dehumidifier": 2.0}
OUTDOOR_CO2, COIL_DEW_POINT_C = 420.0, 12.0
TIMETABLE = {0: 0.4, 0.5: 0.1, 5: 0.1, 6: 0.6, 8: 1.6, 10: 0.9, 16: 0.9, 18: 1.6, 20: 1.0, 23: 0.6, 24: 0.4}


class StationParameters(NamedTuple):
    capacity: Array  # [bank] at the top level, in the units of CAPACITY_PER_KW; a blower's is m³/s
    draw: Array  # [bank] power as a share of the nameplate's
    differential: Array  # [bank] K, of a unit that holds a setpoint
    fine_caught: Array  # [bank] by its filter
    coarse_caught: Array
    activity: Array  # [half hour of the day] of trains and passengers; the sources below are at 1
    volume_m3: Array = 30000.0
    heat_mass: Array = 150000.0  # kJ/K
    lining_mass: Array = 2e6
    lining_kw_k: Array = 0.0  # at 0, the linings are simply part of `heat_mass`
    air_kg: Array = 36000.0
    fine_ug_s: Array = 300.0
    coarse_ug_s: Array = 800.0
    co2_ml_s: Array = 3000.0
    heat_kw: Array = 100.0
    water_kg_s: Array = 0.008
    seepage_kg_s: Array = 0.0  # from the ground, trains or none
    lights_kw: Array = 0.0  # and other heat, trains or none
    draught_m3_s: Array = 1.0  # unfiltered outdoor air with no trains
    piston_m3_s: Array = 4.0  # and what the trains push in
    ground_kw_k: Array = 40.0
    ground_c: Array = 21.0
    ground_swing_k: Array = 6.0
    ground_coldest_day: Array = 40.0  # of the year
    weekend: Array = 0.75
    fine_settles_h: Array = 0.2
    coarse_settles_h: Array = 1.5
    cooling_kj_m3: Array = 7.0  # of the air that an air conditioner recirculates
    drying_kg_m3: Array = 0.0008
    gust: Array = 0.131  # the quarter-hourly wander of the dust sources
    # The rest are an air handler's.
    fan_heat: Array = 0.0  # the share of the fans' power that warms the air
    chilled_water_c: Array = 7.0
    coil_contact: Array = 0.85  # the share of the air that touches the coil
    valve_curve: Array = 1.4  # cooling goes as this power of the valve's nameplate kW
    pump_share: Array = 0.15  # of the top nameplate kW, drawn whenever the valve is open
    chiller_per_k: Array = 0.02  # the chiller draws this share more for each kelvin outdoors


class Platform(NamedTuple):
    air_c: Array
    water: Array
    fine: Array  # PM2.5
    coarse: Array  # PM10 less PM2.5
    co2: Array
    gust: Array  # the logarithm of how much dustier than usual the trains are
    lining_c: Array


class Treatment(NamedTuple):
    """What the equipment does to the platform's air."""

    blown: Array  # [bank] m³/s from outdoors, through its filter
    recirculated: Array  # [bank] m³/s
    heat_kw: Array
    water_kg_s: Array
    kw: Array  # [bank]


class Station(Plant):
    DUSTY, PREDICTED = True, ("pm10", "pm25", "co2", "room_temperature", "room_humidity")
    PRIOR = {
        "capacity": 0.2, "draw": 0.2, "fine_caught": 0.4, "coarse_caught": 0.4, "activity": 0.3,
        "volume_m3": 0.7, "heat_mass": 1, "air_kg": 1, "fine_ug_s": 1, "coarse_ug_s": 1, "co2_ml_s": 1,
        "heat_kw": 1, "water_kg_s": 1, "draught_m3_s": 1, "piston_m3_s": 1, "ground_kw_k": 1,
        "ground_c": 0.2, "ground_swing_k": 0.5, "weekend": 0.3, "seepage_kg_s": 1.5, "lining_mass": 1,
        "lining_kw_k": 1.5, "lights_kw": 1, "ground_coldest_day": 0.7,
        "fine_settles_h": 0.7, "coarse_settles_h": 0.7, "cooling_kj_m3": 0.5, "drying_kg_m3": 0.7,
    }  # fmt: skip
    VARIED = (
        *("capacity", "volume_m3", "heat_mass", "fine_ug_s", "coarse_ug_s", "co2_ml_s", "heat_kw"),
        *("piston_m3_s", "ground_kw_k", "fine_settles_h", "coarse_settles_h"),
    )

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._kw = self.per_step(_kw)
        self._packaged = self.per_bank(lambda bank: has_compressor(bank.actuator))
        self._moves = self._packaged + self.per_bank(lambda bank: bank.actuator.role in ("blower", "fan"))
        self._coil_water = float(humidity_ratio(np, COIL_DEW_POINT_C, 100.0))

    def _from_nameplates(self) -> StationParameters:
        capacity = self.nameplate_capacity
        ones = np.ones(len(capacity))
        fine, coarse = np.transpose([bank.actuator.caught for bank in self.equipment.banks])
        activity = np.interp(np.arange(48) / 2, list(TIMETABLE), list(TIMETABLE.values()))
        params = StationParameters(capacity, ones, self.band_k, fine, coarse, activity)
        self._most_outdoor_m3_s = self.outdoor_air(np, params, self.first_step + self.tops, capacity).sum()
        scale = self._most_outdoor_m3_s / REFERENCE_BLOWERS_M3_S or 1.0
        extensive = StationParameters._fields[6 : StationParameters._fields.index("ground_c")]
        return params._replace(**{name: getattr(params, name) * scale for name in extensive})

    def _output(self, bank: Bank, level: int) -> float:
        unit = bank.actuator
        if unit.flow:
            return sum(unit.flow[each] for each in bank.spread(level))
        if _follows_fan_law(bank):
            return sum(_speeds(bank, level)) * power_law(unit.kw[-1], (15, 8), (22, 12))
        return CAPACITY_PER_KW[unit.role] * (bank.kw(level) - bank.kw(0))

    def _treat(
        self, xp: Namespace, params: StationParameters, room: Platform, step: Array, now: Weather
    ) -> Treatment:
        output = xp.asarray(self._share)[step] * params.capacity
        blown, chilled_m3_s = self.outdoor_air(xp, params, step, output), (output * self._packaged).sum()
        dried_kg_s = params.drying_kg_m3 * chilled_m3_s * (room.water > self._coil_water)
        return Treatment(
            blown,
            output * self._moves - blown,
            self.total("heating", output) - params.cooling_kj_m3 * chilled_m3_s,
            (self.total("humidifier", output) - self.total("dehumidifier", output)) / 3600 - dried_kg_s,
            xp.asarray(self._kw)[step] * params.draw,
        )

    def _first_room(self, xp: Namespace, params: StationParameters, now: Weather) -> Platform:
        # Linings take days to settle, so they start near where the season's heat balance leaves them.
        ground_c, aired_kw_k = _ground_c(xp, params, now), AIR_KG_M3 * self._most_outdoor_m3_s / 3
        spare_kw = params.heat_kw + params.lights_kw + aired_kw_k * (now.outdoor_temperature - ground_c)
        settled_c = ground_c + spare_kw / (params.ground_kw_k + aired_kw_k + 1e-9)
        coldest_c, warmest_c = self.site.limits.temperature or (0, 40)
        air_c = xp.where(params.lining_kw_k > 0, xp.clip(settled_c, coldest_c + 1, warmest_c - 2), ground_c)
        outdoor_water = humidity_ratio(xp, now.outdoor_temperature, now.outdoor_humidity)
        water = xp.minimum(outdoor_water, humidity_ratio(xp, air_c, 70.0))
        return Platform(*(xp.asarray(value) for value in (air_c, water, 30.0, 20.0, 500.0, 0.0, air_c)))

    def advance(
        self,
        xp: Namespace,
        params: StationParameters,
        state: State,
        working: Array,
        now: Weather,
        noise: Array,
    ) -> tuple[Platform, Array]:
        air_c, water, fine, coarse, co2, gust, lining_c = state.room
        treated = self._treat(xp, params, state.room, self.first_step + working, now)
        blown, recirculated = treated.blown, treated.recirculated

        half_hour, past = now.minute_of_week % MINUTES_A_DAY // 30, now.minute_of_week % 30 / 30
        timetable = xp.asarray(params.activity)
        activity = timetable[half_hour] * (1 - past) + timetable[(half_hour + 1) % 48] * past
        activity = activity * (1 + (now.minute_of_week >= 5 * MINUTES_A_DAY) * (params.weekend - 1))
        gust = gust + (now.minute_of_week % 15 == 0) * (params.gust * noise[-1] - 0.1 * gust)
        raised = activity * xp.exp(gust - 0.045)
        outdoor_m3_s = blown.sum() + params.draught_m3_s + params.piston_m3_s * activity

        def dust(inside: Array, outside: Array, source: Array, caught: Array, settles_h: Array) -> Array:
            entering = source * raised + (outdoor_m3_s - (blown * caught).sum()) * outside
            leaving_m3_s = outdoor_m3_s + (recirculated * caught).sum() + settles_h * params.volume_m3 / 3600
            return inside + STEP_S * (entering - leaving_m3_s * inside) / params.volume_m3

        from_lining_kw = params.lining_kw_k * (lining_c - air_c)
        heat_kw = (
            params.ground_kw_k * (_ground_c(xp, params, now) - air_c)
            + params.heat_kw * activity
            + params.lights_kw
            + AIR_KG_M3 * outdoor_m3_s * (now.outdoor_temperature - air_c)
            + treated.heat_kw
            + from_lining_kw
        )
        outdoor_water = humidity_ratio(xp, now.outdoor_temperature, now.outdoor_humidity)
        water_kg_s = (
            params.water_kg_s * activity
            + AIR_KG_M3 * outdoor_m3_s * (outdoor_water - water)
            + params.seepage_kg_s
            + treated.water_kg_s
        )
        air_c = air_c + STEP_S * heat_kw / params.heat_mass
        water = xp.maximum(water + STEP_S * water_kg_s / params.air_kg, 1e-5)
        outdoor_coarse = xp.maximum(now.outdoor_pm10 - now.outdoor_pm25, 0.0)
        room = Platform(
            air_c,
            xp.minimum(water, humidity_ratio(xp, air_c, 100.0)),
            dust(fine, now.outdoor_pm25, params.fine_ug_s, params.fine_caught, params.fine_settles_h),
            dust(coarse, outdoor_coarse, params.coarse_ug_s, params.coarse_caught, params.coarse_settles_h),
            co2
            + STEP_S * (params.co2_ml_s * activity + outdoor_m3_s * (OUTDOOR_CO2 - co2)) / params.volume_m3,
            gust,
            lining_c - STEP_S * from_lining_kw / params.lining_mass,
        )
        return room, treated.kw.sum()

    def truth(self, xp: Namespace, params: StationParameters, state: State, now: Weather) -> Readings:
        room = state.room
        return Readings(
            room_temperature=room.air_c,
            room_humidity=relative_humidity(xp, room.air_c, room.water),
            outdoor_temperature=now.outdoor_temperature,
            outdoor_humidity=now.outdoor_humidity,
            pm25=room.fine,
            pm10=room.fine + room.coarse,
            co2=room.co2,
            outdoor_pm25=now.outdoor_pm25,
            outdoor_pm10=now.outdoor_pm10,
        )


def _ground_c(xp: Namespace, params: StationParameters, now: Weather) -> Array:
    season = xp.cos(2 * math.pi * (now.day_of_year - params.ground_coldest_day) / 365)
    return params.ground_c - params.ground_swing_k * season


def _speeds(bank: Bank, level: int) -> list[float]:
    """Of each running blower, to the nearest 5 %, by the fan law: power is 0.1 + 0.9·speed³ of the top's."""
    kw = bank.actuator.kw
    shares = [kw[unit_level] / (kw[-1] or 1) for unit_level in bank.spread(level) if unit_level]
    return [round(20 * max((share - 0.1) / 0.9, 0.03) ** (1 / 3)) / 20 for share in shares]


def _follows_fan_law(bank: Bank) -> bool:
    unit = bank.actuator
    return not unit.flow and (unit.role == "blower" or (unit.role == "fan" and unit.level_count > 2))


def _kw(bank: Bank, level: int) -> float:
    if _follows_fan_law(bank):
        return sum(bank.actuator.kw[-1] * (0.1 + 0.9 * speed**3) for speed in _speeds(bank, level))
    return bank.kw(level)
