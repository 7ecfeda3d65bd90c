"""The limits of the room, as rows of one table in order of priority. Each names the effect it demands."""

from dataclasses import dataclass

import numpy as np

from controller.core import Array, Namespace
from controller.core.effects import EffectTable
from controller.core.equipment import Equipment
from controller.core.moist_air import dew_point
from controller.core.snapshot import Readings
from controller.schema import Site

MARGIN_SHARE = 0.1  # dust and CO2 sensors are good to about a tenth of the reading
OPPOSED = 1e6  # taken off the effect of a mode that runs the opposite equipment: more than any effect
COLDEST_ROOM_C = 5.0  # not even several hot modules take the room below this
DEW_GAP = "gap from the dew point to the coldest module"

_AIR = ("blower", "damper")
_HEAT = ("cooling", "heating", *_AIR)
_WATER = ("humidifier", "dehumidifier", *_HEAT)


@dataclass(frozen=True)
class Limit:
    name: str
    quantity: str  # a key of `measure`
    unit: str
    sign: int  # 1 for a ceiling, -1 for a floor
    bound: float
    margin: float  # the rule acts this far inside the bound
    hysteresis: float  # and lets go this much further in
    effect: str  # a key of `effects`
    roles: tuple[str, ...]  # the equipment that goes to its `fallback` while the quantity is unknown
    against: str = ""  # the output that does the opposite, and so is part of no remedy
    bounded: bool = False  # its remedy may cool the room as far as the room's floor, and no further
    blind_demand: int = 0  # while the quantity is unknown
    modulates: bool = (
        False  # its remedy is a valve, which may cycle in a band that would wear a compressor out
    )

    @property
    def differential(self) -> float:
        """From a stage's start to its stop under `rules`. Cooling runs on a little, to save starts."""
        return self.hysteresis * (1.3 if self.effect == "heat" else 1.0)


def measure(xp: Namespace, r: Readings) -> dict[str, Array]:
    """Each limited quantity. NaN in any of its inputs makes it NaN."""
    return {
        "hottest module": r.hottest_module,
        "coldest module": r.coldest_module,
        DEW_GAP: r.coldest_module - dew_point(xp, r.room_temperature, r.room_humidity),
        "room temperature": r.room_temperature,
        "CO2": r.co2,
        "room humidity": r.room_humidity,
        "PM2.5": r.pm25,
        "PM10": r.pm10,
    }


def limits_of(site: Site) -> list[Limit]:
    given = site.limits
    kelvin, percent = given.temperature_accuracy, given.humidity_accuracy
    driest, dampest = given.humidity or (0, 100)
    cool, warm = ("heat", _HEAT, "heating_kw"), ("cold", _HEAT, "cooling_kw")
    air, damp = "room temperature", "room humidity"

    valves = {unit.coil for unit in site.actuators.values() if unit.role == "cooling"} == {"chilled-water"}

    rows = []
    if given.temperature:
        band_k, warmest = 0.05 if valves else 0.7, given.temperature[1]
        rows += [Limit("too warm", air, "°C", 1, warmest, kelvin, band_k, *cool, modulates=valves)]
        rows += [Limit("too cold", air, "°C", -1, given.temperature[0], kelvin, 0.3, *warm)]
    if cells := given.module_band:
        rows += [Limit("hottest module", "hottest module", "°C", 1, cells[1], kelvin, 1, *cool, True, 1)]
        rows += [Limit("coldest module", "coldest module", "°C", -1, cells[0], kelvin, 1, *warm)]
    if (gap := given.dew_point_margin) is not None:
        rows += [Limit("dew point", DEW_GAP, "K", -1, gap, kelvin, 0.5, "water", _WATER, "steam_kw", True, 1)]
    if given.co2 is not None:
        rows += [_ceiling("CO2", "ppm", given.co2, _AIR)]
    if dampest < 100:
        dry, band_rh = ("humidity", _WATER, "steam_kw", True), 0.3 if valves else 1
        rows += [Limit("too humid", damp, "%RH", 1, dampest, percent, band_rh, *dry, modulates=valves)]
    if driest > 0:
        rows += [Limit("too dry", damp, "%RH", -1, driest, percent, 0.2, "dryness", _WATER, "drying_kw")]
    dust = {"PM2.5": given.pm25, "PM10": given.pm10}
    return rows + [_ceiling(name, "µg/m³", top, (*_AIR, "filter")) for name, top in dust.items() if top]


def _ceiling(name: str, unit: str, bound: float, roles: tuple[str, ...]) -> Limit:
    return Limit(name, name, unit, 1, bound, MARGIN_SHARE * bound, MARGIN_SHARE * bound, name, roles)


class LimitTable:
    """The rows as arrays, so that they are evaluated together."""

    def __init__(self, site: Site, equipment: Equipment, effects: EffectTable) -> None:
        self.rows = rows = limits_of(site)
        self.modes = len(equipment.modes)
        self.sign, self.bound, self.margin, self.hysteresis, self.bounded, self.blind_demand = (
            np.array([getattr(row, field) for row in rows])
            for field in ("sign", "bound", "margin", "hysteresis", "bounded", "blind_demand")
        )
        self.sign, self.bound, self.hysteresis = (
            1.0 * each for each in (self.sign, self.bound, self.hysteresis)
        )
        self.differential = np.array([row.differential for row in rows])
        self.modulates = np.array([row.modulates for row in rows], bool)
        self.has_valves = bool(self.modulates.any())
        # The other end of a band, or the row itself.
        self.opposite = np.array([_other_end(rows, row) for row in rows], int)
        outputs, none = effects.outputs._asdict(), 0 * effects.outputs.cooling_kw
        self.against = OPPOSED * np.array(
            [outputs.get(row.against, none) > 0 for row in rows]
        )  # [row, column]
        most = {"heat": "cooling_kw", "cold": "heating_kw", "dryness": "steam_kw"}
        self.nameplate = np.array(
            [outputs.get(most.get(row.effect, ""), none).max() or np.inf for row in rows]
        )
        # A coil cools the air sooner than it dries it, so hard drying raises %RH at first.
        self.gentle = np.array([0.5 if row.effect in ("humidity", "water") else 1 for row in rows])
        self.serves = np.array([_serving(equipment, row.roles) for row in rows])  # [row, bank]
        self.room_floor, self.humidity_floor, self.humidity_ceiling, self.module_ceiling = (
            np.array([row.name == name for row in rows])
            for name in ("too cold", "too dry", "too humid", "hottest module")
        )
        # Long runs and a wide deadband spare a compressor. For steam or a valve they only cost energy.
        self.cycles_freely = self.humidity_floor | self.modulates
        self.humidity = np.array([row.quantity == "room humidity" for row in rows])
        self.needs_air = np.array([row.quantity in ("room temperature", DEW_GAP) for row in rows])
        self.floor_c = max((self.bound + self.margin)[self.room_floor], default=-np.inf)
        self.ceiling_c = (
            site.limits.temperature[1] - site.limits.temperature_accuracy if site.limits.temperature else 0
        )
        self.airs_and_steams = effects.ventilates and effects.humidifies and bool(site.limits.temperature)
        self.above_freezing_k = max(self.floor_c - COLDEST_ROOM_C, 0.0)

    def excess(self, xp: Namespace, readings: Readings) -> Array:
        """For each row, how far past its bound the room is."""
        measures = measure(xp, readings)
        return (xp.asarray([measures[row.quantity] for row in self.rows]) - self.bound) * self.sign


def _other_end(rows: list[Limit], row: Limit) -> int:
    ends = [other for other in rows if other.quantity == row.quantity and other is not row]
    return rows.index(ends[0] if ends else row)


def _serving(equipment: Equipment, roles: tuple[str, ...]) -> list[bool]:
    """[bank] those with these roles, and what they need."""
    names = set()
    for bank in equipment.banks:
        unit = bank.actuator
        if unit.role in roles or ("filter" in roles and any(unit.caught)):
            names |= {bank.name, unit.fan, *unit.needs}
    return [name in names for name in equipment.names]
